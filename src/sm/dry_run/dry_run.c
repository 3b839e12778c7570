#include "sm/dry_run/dry_run.h"

enum { PATIENCE_S = 6 };

static void on_event(void *owner, const struct fabric_event *event)
{
	struct dry_run *dry_run = owner;

	if (event->kind != EVENT_ROUTING_BEGAN || dry_run->ratings.begun)
		return;
	dry_run->ratings.new_lids =
		effects_find(&dry_run->stand_in->effects, ATTR_PORT_INFO, "lid");
	ratings_start(&dry_run->ratings, event->detail);
}

struct dry_run *dry_run_new(struct stand_in *stand_in, struct election *election,
			    struct job_runner *jobs)
{
	struct dry_run *dry_run = g_new(struct dry_run, 1);

	*dry_run = (struct dry_run){ stand_in, election, { jobs } };
	election->role.dry_run = election->role.discovery->periodic.disabled = true;
	election->role.discovery->vendor.dry_run = true;
	context_listen(election->context, on_event, dry_run);
	return dry_run;
}

void dry_run_free(struct dry_run *dry_run)
{
	g_free(dry_run->role);
	g_free(dry_run);
}

static const char *outcome_of(const struct election *election, const struct remote_sm *leader)
{
	struct sm_info own = role_own_info(&election->role);

	if (!leader)
		return "become master";
	if (leader->heard && leader->port == election->context->fabric->own_port)
		return "replace";
	return leader->heard && sm_info_outranks(&own, &leader->info) ? "take over" : "stand by";
}

static char *describe_role(const struct election *election, const struct remote_sm *leader)
{
	const struct context *context = election->context;
	struct sm_info own = role_own_info(&election->role);
	const char *outcome = outcome_of(election, leader);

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
	dry_run->outcome = outcome_of(election, leader);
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
