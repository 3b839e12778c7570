#include "discovery/discovery.h"

enum { CHECK_AFTER_REPAIR_S = 2 };

static void become_master(struct discovery *discovery)
{
	struct survey *survey = &discovery->survey;

	survey->is_master = true;
	/* A link may have risen since it was read, and another master have cleared the bit. */
	FOR_SWITCHES(node, survey->fabric) {
		survey_reread_down_ports(survey, node);
		survey_visit(survey, node);
	}
	periodic_check_schedule(&discovery->periodic);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct discovery *discovery = owner;

	if (event->kind == EVENT_WRITING_BEGAN) {
		become_master(discovery);
	} else if (event->kind == EVENT_WRITING_ENDED) {
		discovery->survey.is_master = discovery->survey.written = false;
		walkers_stop(discovery->walkers);
	} else if (event->kind == EVENT_ROUTES_INSTALLED) {
		periodic_check_hurry(&discovery->periodic, SECONDS(CHECK_AFTER_REPAIR_S));
	}
}

struct discovery *discovery_new(struct sender *sender, struct walkers *walkers)
{
	struct discovery *discovery = g_new0(struct discovery, 1);

	discovery->walkers = walkers;
	discovery->vports_due_us = NEVER;
	survey_init(&discovery->survey, sender, walker_new(walkers));
	flaps_init(&discovery->flaps, sender->context);
	presence_init(&discovery->presence, &discovery->survey, &discovery->flaps);
	probes_init(&discovery->probes, &discovery->presence);
	vendor_init(&discovery->vendor, &discovery->survey);
	reads_init(&discovery->reads, &discovery->probes, &discovery->vendor);
	discovery->periodic.survey = &discovery->survey;
	context_listen(sender->context, on_event, discovery);
	vports_init(&discovery->vports, &discovery->survey, walker_new_last(walkers));
	traps_init(&discovery->traps, &discovery->periodic, &discovery->vports);
	return discovery;
}

void discovery_free(struct discovery *discovery)
{
	traps_clear(&discovery->traps);
	vports_clear(&discovery->vports);
	probes_clear(&discovery->probes);
	presence_clear(&discovery->presence);
	flaps_clear(&discovery->flaps);
	g_free(discovery);
}

void discovery_restart(struct discovery *discovery)
{
	presence_remove_all(&discovery->presence);
	walkers_stop(discovery->walkers);
	probes_start(&discovery->probes);
}

void discovery_configure(struct discovery *discovery)
{
	for (uint32_t node = 0; node < discovery->survey.fabric->node_count; node++)
		presence_name_node(&discovery->presence, node);
	vports_configure(&discovery->vports);
	periodic_check_schedule(&discovery->periodic);
}

void discovery_run(struct discovery *discovery, bool active)
{
	if (active) {
		sender_run(discovery->survey.sender);
		probes_run(&discovery->probes);
	}
	flaps_run(&discovery->flaps);
	traps_run(&discovery->traps);
	periodic_check_run(&discovery->periodic);
}

uint64_t discovery_deadline(const struct discovery *discovery, bool active)
{
	uint64_t retry_us = earliest(sender_deadline(discovery->survey.sender),
				     probes_deadline(&discovery->probes));

	retry_us = earliest(retry_us, discovery->vports_due_us);
	return earliest(
		earliest(active ? retry_us : NEVER, periodic_check_deadline(&discovery->periodic)),
		earliest(discovery->flaps.deadline_us, discovery->traps.deadline_us));
}

static bool has_read_all(const struct discovery *discovery)
{
	return discovery->survey.fabric->own_port != NO_INDEX &&
	       walker_is_idle(discovery->survey.walker) && !discovery->probes.first_tries;
}

void discovery_conclude(struct discovery *discovery)
{
	if (has_read_all(discovery)) {
		presence_remove_unreachable(&discovery->presence);
		vendor_conclude(&discovery->vendor);
	}
	discovery->vports_due_us = vports_run(&discovery->vports);
	sender_refresh(discovery->survey.sender);
}

bool discovery_is_complete(const struct discovery *discovery)
{
	const struct sender *sender = discovery->survey.sender;

	return has_read_all(discovery) && !sender->paths.stale &&
	       !failing_is_patient(&sender->failing);
}

bool discovery_has_no_failures(const struct discovery *discovery)
{
	const struct sender *sender = discovery->survey.sender;

	return !sender->failing.open->len && !sender->outage &&
	       !probes_are_failing(&discovery->probes);
}
