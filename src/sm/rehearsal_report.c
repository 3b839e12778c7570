/* What a dry run tells the operator: Weft's role, what it would change, and how the routes rate. */
#include "routing/rating.h"
#include "sm/core.h"
#include "sm/mastership/election.h"
#include "sm/rehearsal.h"
#include "sm/trouble.h"

enum { PATIENCE_S = 6 };

struct rating_job {
	struct job job;
	struct rehearsal *rehearsal;
	struct routes *installed;
	struct routing_settings *settings;
	unsigned threads;
	const char *title; /* of the installed routes; NULL if there are none */
	GPtrArray *lines;
};

/* The changes that running jobs could notice come first, and are named even if there are none. */
static const struct headline {
	uint16_t attribute;
	const char *field, *title;
	bool always;
} headlines[] = {
	{ ATTR_PORT_INFO, "lid", "LIDs", true },
	{ ATTR_LFT, NULL, "Forwarding tables", true },
	{ ATTR_PKEY_TABLE, NULL, "P_Key tables", true },
	{ ATTR_PORT_INFO, "reset", "Links to reset", true },
	{ ATTR_PORT_INFO, "state", "Ports to activate" },
	{ ATTR_PORT_INFO, "sm_lid", "The master's LID" },
	{ ATTR_PORT_INFO, "client_reregister", "Requests to register again" },
	{ ATTR_SL2VL, NULL, "SL2VL tables, written unread" },
	{ ATTR_VL_ARBITRATION, NULL, "VL arbitration tables, written unread" },
};

void rehearsal_begin(struct sm *sm, const struct peer *leader)
{
	struct sm_info own = election_own_info(sm);
	const char *outcome = "stand by";

	sm->rehearsal->patience_us = sm->now_us + SECONDS(PATIENCE_S);
	if (!leader) {
		sm->rehearsal->role =
			g_strdup(sm->config->ignore_other_sm
					 ? "Weft would become master, since ignore_other_sm is set."
					 : "No master that Weft would heed answers, so it would "
					   "become master.");
		return;
	}

	struct label place = fabric_port_label(sm->fabric, leader->port);

	if (!leader->heard) {
		sm->rehearsal->role = g_strdup_printf(
			"The master on %s does not answer; Weft would stand by at first.",
			place.text);
		return;
	}
	if (leader->port == sm->fabric->own_port)
		outcome = "have to replace it on this port";
	else if (sm_info_outranks(&own, &leader->info))
		outcome = "take over";
	sm->rehearsal->role =
		g_strdup_printf("The %s on %s has priority %u; with priority %u Weft would %s.",
				leader->info.state == SM_MASTER ? "master" : "manager", place.text,
				leader->info.priority, own.priority, outcome);
}

static void rate(const char *title, const struct routes *routes, struct rating_job *job)
{
	struct rating rating;

	rating_measure(routes, job->threads, &rating);
	g_ptr_array_add(
		job->lines,
		g_strdup_printf("%s: %s, %" PRIu64 " unreachable pairs, bandwidth %.3f", title,
				rating.verdict.credit_loop ? "a credit loop" : "no credit loop",
				rating.unreachable_pairs, rating.bandwidth));
	rating_clear(&rating);
}

static void run_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;
	struct lft_set blank = lft_set_new(job->installed->lfts.count);
	struct routing_request request = { job->installed->graph, job->settings, NULL, &blank, true,
					   job->threads };
	struct routing_result fresh = { 0 };

	if (job->title)
		rate(job->title, job->installed, job);
	else
		g_ptr_array_add(job->lines, g_strdup("Installed routes: none in use"));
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
	if (sm->rehearsal->rated)
		return;

	struct rating_job *job = g_new(struct rating_job, 1);

	*job = (struct rating_job){ { run_rating, finish_rating, free_rating },
				    sm->rehearsal,
				    routes_new(request->graph),
				    routing_settings_ref(request->settings),
				    request->threads,
				    .lines = g_ptr_array_new_with_free_func(g_free) };
	for (uint32_t sw = 0; sw < request->installed->count; sw++) {
		job->installed->lfts.rows[sw] = lft_row_ref(request->installed->rows[sw]);
		if (request->installed->rows[sw])
			job->title = rehearsal_effect(sm->rehearsal, ATTR_PORT_INFO, "lid")
					     ? "Installed routes, on one lane and with the new LIDs"
					     : "Installed routes, on one lane";
	}
	sm->rehearsal->rated = sm->rehearsal->rating = true;
	sm->host.jobs->submit(sm->host.jobs, JOB_COMPUTE, &job->job);
}

/* Whether some link's probes have failed, but not yet often enough for a finding. */
static bool has_open_verdict(const struct sm *sm)
{
	for (uint32_t port = 0; port < sm->fabric->port_count; port++) {
		const struct probe_state *probe = &sm->ports[port].probe;

		if (probe->strikes && !probe->mute && !probe->duplicate)
			return true;
	}
	return false;
}

bool rehearsal_is_busy(const struct sm *sm)
{
	return sm->rehearsal &&
	       (sm->rehearsal->rating || (sm->now_us < sm->rehearsal->patience_us &&
					  (has_open_verdict(sm) || troubles_are_open(sm))));
}

static char *describe(const char *title, const struct effect *effect)
{
	if (!effect)
		return g_strdup_printf("  %s: none", title);

	unsigned ports = g_hash_table_size(effect->ports);
	bool whole = effect->attribute == ATTR_LFT || effect->attribute == ATTR_SWITCH_INFO;
	const char *const units[2][2] = { { "ports", "port" }, { "switches", "switch" } };
	char blocks[32] = "";

	if (!effect->field)
		g_snprintf(blocks, sizeof(blocks), "%u block%s on ", effect->writes,
			   effect->writes == 1 ? "" : "s");
	return g_strdup_printf("  %s: %s%u %s (%s)", title, blocks, ports, units[whole][ports == 1],
			       effect->examples->str);
}

/* A dry run knows no groups, so its multicast writes are not those of a real start. */
static bool is_told_elsewhere(const struct effect *effect)
{
	for (size_t i = 0; i < G_N_ELEMENTS(headlines); i++)
		if (headlines[i].attribute == effect->attribute &&
		    g_strcmp0(headlines[i].field, effect->field) == 0)
			return true;
	return effect->attribute == ATTR_MFT || g_strcmp0(effect->field, "mft_top") == 0;
}

static void list_effects(const struct sm *sm, GPtrArray *lines)
{
	const GArray *effects = sm->rehearsal->effects;

	g_ptr_array_add(lines, g_strdup("As master it would change:"));
	for (size_t i = 0; i < G_N_ELEMENTS(headlines); i++) {
		const struct effect *effect =
			rehearsal_effect(sm->rehearsal, headlines[i].attribute, headlines[i].field);

		if (effect || headlines[i].always)
			g_ptr_array_add(lines, describe(headlines[i].title, effect));
	}
	for (unsigned i = 0; i < effects->len; i++) {
		const struct effect *effect = &g_array_index(effects, struct effect, i);
		g_autofree char *title =
			g_strjoin(" ", smp_attribute_name(effect->attribute), effect->field, NULL);

		if (!is_told_elsewhere(effect))
			g_ptr_array_add(lines, describe(title, effect));
	}
	if (!sm->config->disable_multicast)
		g_ptr_array_add(lines,
				g_strdup("  Multicast tables: rebuilt from the hosts' groups"));
	if (sm->config->congestion_control)
		g_ptr_array_add(lines, g_strdup("  Congestion control: written unread"));
}

GPtrArray *sm_dry_run_report(const struct sm *sm)
{
	const struct rehearsal *rehearsal = sm->rehearsal;
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) findings = findings_list(sm->findings);

	if (rehearsal->role) {
		g_ptr_array_add(lines, g_strdup(rehearsal->role));
		list_effects(sm, lines);
	}
	for (unsigned i = 0; i < rehearsal->ratings->len; i++)
		g_ptr_array_add(lines, g_strdup(rehearsal->ratings->pdata[i]));
	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		g_ptr_array_add(lines, g_strdup_printf("%s: %s. %s",
						       severity_name(finding->kind->severity),
						       finding->text, finding->kind->remedy));
	}
	g_ptr_array_add(lines, g_strdup("This was a dry run: nothing was written."));
	return lines;
}
