#include "sm/dry_run/dry_run.h"

enum { PATIENCE_S = 6 };

static void on_event(void *owner, const struct fabric_event *event)
{
	struct dry_run *dry_run = owner;

	if (event->kind == EVENT_ROUTING_BEGAN && !dry_run->ratings.begun)
		ratings_start(&dry_run->ratings, event->detail,
			      effects_find(&dry_run->stand_in->effects, ATTR_PORT_INFO, "lid"));
}

struct dry_run *dry_run_new(struct stand_in *stand_in, struct election *election,
			    struct job_runner *jobs)
{
	struct dry_run *dry_run = g_new(struct dry_run, 1);

	*dry_run = (struct dry_run){ stand_in,
				     election,
				     { jobs, g_ptr_array_new_with_free_func(g_free) } };
	election->role.dry_run = election->role.discovery->checks.disabled = true;
	election->role.discovery->vendor.dry_run = true;
	context_listen(election->context, on_event, dry_run);
	return dry_run;
}

void dry_run_free(struct dry_run *dry_run)
{
	g_ptr_array_unref(dry_run->ratings.lines);
	g_free(dry_run->role);
	g_free(dry_run);
}

static char *describe_role(const struct election *election, const struct remote_sm *leader)
{
	const struct context *context = election->context;
	struct sm_info own = role_own_info(&election->role);
	const char *outcome = "stand by";

	if (!leader)
		return g_strdup(context->config->ignore_other_sm
					? "Weft would become master, since ignore_other_sm is set."
					: "No master that Weft would heed answers, so it would "
					  "become master.");

	struct label place = fabric_port_label(context->fabric, leader->port);

	if (!leader->heard)
		return g_strdup_printf(
			"The master on %s does not answer; Weft would stand by at first.",
			place.text);
	if (leader->port == context->fabric->own_port)
		outcome = "have to replace it on this port";
	else if (sm_info_outranks(&own, &leader->info))
		outcome = "take over";
	return g_strdup_printf("The %s on %s has priority %u; with priority %u Weft would %s.",
			       leader->info.state == SM_MASTER ? "master" : "manager", place.text,
			       leader->info.priority, own.priority, outcome);
}

void dry_run_run(struct dry_run *dry_run)
{
	struct election *election = dry_run->election;
	struct context *context = election->context;

	if (!election_can_choose(election))
		return;

	const struct remote_sm *leader = election_find_leader(election);

	g_free(dry_run->role);
	dry_run->role = describe_role(election, leader);
	dry_run->patience_us = context->now_us + SECONDS(PATIENCE_S);
	/* A manager on our own port has to stop first, and leaves nothing to inherit. */
	if (leader && leader->port != context->fabric->own_port)
		emit(context, EVENT_MASTER_SEEN,
		     &fabric_endpoint_at(context->fabric, leader->port)->guid);
	move_begin_writing(election);
}

bool dry_run_is_busy(const struct dry_run *dry_run)
{
	const struct discovery *discovery = dry_run->election->role.discovery;

	return dry_run->ratings.running ||
	       (dry_run->election->context->now_us < dry_run->patience_us &&
		(probes_await_verdict(&discovery->probes) ||
		 discovery->survey.sender->failing.open->len));
}

GPtrArray *dry_run_report(const struct dry_run *dry_run)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) findings = findings_list(dry_run->election->context->findings);

	if (dry_run->role) {
		g_ptr_array_add(lines, g_strdup(dry_run->role));
		effects_describe(&dry_run->stand_in->effects, lines);
	}
	for (unsigned i = 0; i < dry_run->ratings.lines->len; i++)
		g_ptr_array_add(lines, g_strdup(dry_run->ratings.lines->pdata[i]));
	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		g_ptr_array_add(lines, g_strdup_printf("%s: %s. %s",
						       severity_name(finding->kind->severity),
						       finding->text, finding->kind->remedy));
	}
	g_ptr_array_add(lines, g_strdup("This was a dry run: nothing was written."));
	return lines;
}
