#include "sm/rehearsal.h"

#include "routing/rating.h"
#include "sm/core.h"
#include "sm/election.h"
#include "sm/peers.h"

enum { EXAMPLES = 5 };

/* Sets that have the same effect, with the first few ports that would get one. */
struct tally {
	char *effect;
	unsigned count;
	GString *examples;
	uint32_t last_port;
	unsigned example_count;
};

struct rehearsal {
	GPtrArray *tallies;
	GPtrArray *ratings; /* lines */
	bool started, rating;
};

struct rating_job {
	struct job job;
	struct rehearsal *rehearsal;
	struct routes *installed;
	struct routing_settings *settings;
	unsigned threads;
	GPtrArray *lines;
};

static void free_tally(gpointer item)
{
	struct tally *tally = item;

	g_free(tally->effect);
	g_string_free(tally->examples, TRUE);
	g_free(tally);
}

struct rehearsal *rehearsal_new(void)
{
	struct rehearsal *rehearsal = g_new0(struct rehearsal, 1);

	rehearsal->tallies = g_ptr_array_new_with_free_func(free_tally);
	rehearsal->ratings = g_ptr_array_new_with_free_func(g_free);
	return rehearsal;
}

void rehearsal_free(struct rehearsal *rehearsal)
{
	g_ptr_array_unref(rehearsal->tallies);
	g_ptr_array_unref(rehearsal->ratings);
	g_free(rehearsal);
}

static void count(struct sm *sm, uint32_t port, const char *attribute, const char *detail)
{
	g_autofree char *effect = g_strdup_printf("%s%s%s", attribute, *detail ? " " : "", detail);
	GPtrArray *tallies = sm->rehearsal->tallies;
	struct tally *tally = NULL;

	for (unsigned i = 0; i < tallies->len && !tally; i++)
		if (strcmp(((struct tally *)tallies->pdata[i])->effect, effect) == 0)
			tally = tallies->pdata[i];
	if (!tally) {
		tally = g_new(struct tally, 1);
		*tally =
			(struct tally){ g_steal_pointer(&effect), 0, g_string_new(NULL), NO_INDEX };
		g_ptr_array_add(tallies, tally);
	}
	tally->count++;
	if (port == tally->last_port || tally->example_count > EXAMPLES)
		return;
	tally->last_port = port;
	g_string_append_printf(tally->examples, "%s%s", tally->example_count ? ", " : "",
			       tally->example_count == EXAMPLES
				       ? "and more"
				       : fabric_port_label(sm->fabric, port).text);
	tally->example_count++;
}

/* In these fields a Set's 0 means "no change". */
static void pretend_port(struct sm *sm, uint32_t port, uint8_t *reply)
{
	const struct port_info *held = &port_at(sm, port)->info;
	uint8_t before[SMP_DATA_SIZE] = { 0 };
	struct port_info info;

	port_info_decode(&info, reply);
	info.state = info.state ? info.state : held->state;
	info.phys_state = held->phys_state;
	info.link_down_default =
		info.link_down_default ? info.link_down_default : held->link_down_default;
	info.width_enabled = info.width_enabled ? info.width_enabled : held->width_enabled;
	info.speed_enabled = info.speed_enabled ? info.speed_enabled : held->speed_enabled;
	info.ext_speed_enabled =
		info.ext_speed_enabled ? info.ext_speed_enabled : held->ext_speed_enabled;
	info.ext2_speed_enabled = held->ext2_speed_enabled;
	port_info_encode(&info, reply);
	port_info_encode(held, before);
	for (size_t i = 0; i < port_info_layout.field_count; i++) {
		const struct field *field = &port_info_layout.fields[i];

		if (wire_get(before, field->bit_offset, field->bit_width) !=
		    wire_get(reply, field->bit_offset, field->bit_width))
			count(sm, port, "PortInfo", field->name);
	}
}

void rehearsal_pretend(struct sm *sm, const struct step *step, uint8_t *reply)
{
	memcpy(reply, step->request.data, SMP_DATA_SIZE);
	if (step->kind->attribute == ATTR_PORT_INFO)
		pretend_port(sm, step->port, reply);
	else
		count(sm, step->port, smp_attribute_name(step->kind->attribute), "");
}

static void rate(const char *title, const struct routes *routes, struct rating_job *job)
{
	struct rating rating;

	rating_measure(routes, job->threads, &rating);
	g_ptr_array_add(
		job->lines,
		g_strdup_printf("%s: %" PRIu64 " unreachable pairs, %s, bandwidth %.3f", title,
				rating.unreachable_pairs,
				rating.verdict.credit_loop ? "a credit loop" : "no credit loop",
				rating.bandwidth));
	rating_clear(&rating);
}

static void run_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;
	struct lft_set blank = lft_set_new(job->installed->lfts.count);
	struct routing_request request = { job->installed->graph, job->settings, NULL, &blank, true,
					   job->threads };
	struct routing_result fresh = { 0 };

	rate("Installed routes, taken as one lane", job->installed, job);
	routing_run(&request, &fresh);
	if (fresh.routes) {
		g_autofree char *title =
			g_strdup_printf("Weft's own routes (%s)", fresh.routes->engine);

		rate(title, fresh.routes, job);
	}
	routing_result_clear(&fresh);
	lft_set_clear(&blank);
}

static void finish_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;

	g_ptr_array_extend_and_steal(job->rehearsal->ratings, g_steal_pointer(&job->lines));
	job->rehearsal->rating = false;
}

static void free_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;

	routes_unref(job->installed);
	routing_settings_unref(job->settings);
	g_clear_pointer(&job->lines, g_ptr_array_unref);
	g_free(job);
}

void rehearsal_rate(struct sm *sm, const struct routing_request *request)
{
	if (sm->rehearsal->started)
		return;

	struct rating_job *job = g_new(struct rating_job, 1);

	*job = (struct rating_job){ { run_rating, finish_rating, free_rating },
				    sm->rehearsal,
				    routes_new(request->graph),
				    routing_settings_ref(request->settings),
				    request->threads,
				    g_ptr_array_new_with_free_func(g_free) };
	for (uint32_t sw = 0; sw < request->installed->count; sw++)
		job->installed->lfts.rows[sw] = lft_row_ref(request->installed->rows[sw]);
	sm->rehearsal->started = sm->rehearsal->rating = true;
	sm->host.jobs->submit(sm->host.jobs, JOB_COMPUTE, &job->job);
}

bool rehearsal_is_rating(const struct sm *sm)
{
	return sm->rehearsal && sm->rehearsal->rating;
}

static char *describe_master(const struct sm *sm)
{
	const struct peer *master = peers_best(sm, BIT(SM_MASTER));
	struct sm_info own = election_own_info(sm);

	if (!master)
		return g_strdup("No master answers, so Weft would become master.");
	return g_strdup_printf(
		"The master is on %s with priority %u, so with priority %u Weft would %s.",
		fabric_port_label(sm->fabric, master->port).text, master->info.priority,
		own.priority, sm_info_outranks(&own, &master->info) ? "take over" : "stand by");
}

GPtrArray *sm_dry_run_report(const struct sm *sm)
{
	const struct rehearsal *rehearsal = sm->rehearsal;
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) findings = findings_list(sm->findings);

	g_ptr_array_add(lines, describe_master(sm));
	g_ptr_array_add(lines,
			g_strdup(rehearsal->tallies->len ? "As master it would write:"
							 : "As master it would change nothing."));
	for (unsigned i = 0; i < rehearsal->tallies->len; i++) {
		const struct tally *tally = rehearsal->tallies->pdata[i];

		g_ptr_array_add(lines, g_strdup_printf("%8u x %s: %s", tally->count, tally->effect,
						       tally->examples->str));
	}
	for (unsigned i = 0; i < rehearsal->ratings->len; i++)
		g_ptr_array_add(lines, g_strdup(rehearsal->ratings->pdata[i]));
	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		g_ptr_array_add(lines,
				g_strdup_printf("%s: %s", severity_name(finding->kind->severity),
						finding->text));
	}
	return lines;
}
