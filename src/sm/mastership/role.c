#include "sm/mastership/role.h"

#include "sm/changes.h"
#include "sm/checks.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/install.h"
#include "sm/mastership/election.h"
#include "sm/mastership/handover.h"
#include "sm/mastership/inheritance.h"
#include "sm/mastership/standby.h"
#include "sm/multicast.h"
#include "sm/pass.h"
#include "sm/probes.h"
#include "sm/serving.h"
#include "sm/store.h"

enum { SURVEY_KEEPS_S = 1 };

void role_enter(struct sm *sm, enum sm_state state, char *note)
{
	static const char *const names[] = { "NOT-ACTIVE", "DISCOVERING", "STANDBY", "MASTER" };

	if (sm->state != state && !sm->host.dry_run)
		log_system(sm->host.log, "Entering %s state", names[state]);
	if (note && g_strcmp0(note, sm->election->note) != 0)
		log_info(sm->host.log, "%s", note);
	sm->state = state;
	g_free(sm->election->note);
	sm->election->note = note;
	sm->election->deadline_us = sm->now_us;
}

void role_stop_writing(struct sm *sm)
{
	sm->may_write = sm->subnet_up = false;
	serving_stop(sm);
	steps_abandon(sm, true);
	walkers_stop(sm);
	pass_cancel(sm);
	install_reset(sm);
	multicast_stop(sm);
	sm->election->handing_over = false;
	sm->election->reminders = 0;
	election_end_contest(sm);
}

/* Another master may have changed anything, so a survey starts from nothing. */
void role_survey(struct sm *sm)
{
	role_stop_writing(sm);
	changes_remove_all(sm);
	walkers_stop(sm);
	sm->election->survey_us = NEVER;
	sm->election->surveyed_us = 0;
	probes_start(sm);
}

void role_discover(struct sm *sm)
{
	role_enter(sm, SM_DISCOVERING, NULL);
	role_survey(sm);
}

void role_deactivate(struct sm *sm)
{
	role_stop_writing(sm);
	role_enter(sm, SM_NOT_ACTIVE,
		   g_strdup("This manager is inactive until another tells it to stand by"));
}

void role_take_over(struct sm *sm, uint64_t from_guid)
{
	/* The sender was master too, and may have written anything or cleared any change bit. */
	if (sm->state == SM_MASTER) {
		if (sm->may_write)
			changes_distrust_all(sm);
		election_poll_all(sm);
		return;
	}
	sm->election->leader_guid = from_guid;
	sm->election->leader_lost = false;
	sm->election->acknowledge = true;
	inheritance_expect(sm, from_guid);
	role_enter(sm, SM_MASTER, NULL);
	role_survey(sm);
}

char *role_explain(const struct sm *sm, const struct peer *peer)
{
	const char *name = fabric_node_of(sm->fabric, peer->port)->name;
	const char *reason = "it is master already and has not handed over";

	if (!peer->heard)
		return g_strdup_printf(
			"Standing by for \"%s\", which the ports name as their master "
			"but which does not answer yet",
			name);
	if (peer->info.priority > sm->election->priority)
		reason = "its priority is higher";
	else if (peer_outranks_us(sm, peer))
		reason = "at equal priority its GUID is lower";
	return g_strdup_printf("Standing by for the manager on %s \"%s\" (GUID " GUID_FORMAT
			       ", priority %u against our %u): %s",
			       fabric_on_switch(sm->fabric, peer->port) ? "switch" : "host", name,
			       peer->info.guid, peer->info.priority, sm->election->priority,
			       reason);
}

void role_stand_by(struct sm *sm, struct peer *leader)
{
	struct election *election = sm->election;

	role_stop_writing(sm);
	election->leader_guid = endpoint_at(sm, leader->port)->guid;
	election->leader_lost = election->vacancy = false;
	election->watch_us = sm->now_us + MS(ELECTION_WATCH_MS);
	handover_prod_soon(sm);
	inheritance_expect(sm, election->leader_guid);
	leader->failures = leader->idle_answers = 0;
	leader->took_over = false;
	leader->heard_us = leader->due_us = sm->now_us;
	role_enter(sm, SM_STANDBY, role_explain(sm, leader));
	standby_begin(sm);
}

void role_begin_writing(struct sm *sm)
{
	struct election *election = sm->election;
	uint32_t former = fabric_find_port(sm->fabric, election->leader_guid);

	if (election->acknowledge && former != NO_INDEX && peers_find(sm, former))
		handover_tell(sm, former, SM_ACKNOWLEDGE);
	election->acknowledge = election->vacancy = false;
	if (sm->config->honor_guid2lid_file && election->leader_guid)
		store_reload_lids(sm);
	/* A manager that we waited for in vain may have been writing, which sets no change bit. */
	if (election->surveyed_us && sm->now_us - election->surveyed_us > SECONDS(SURVEY_KEEPS_S))
		changes_distrust_tables(sm);
	sm->may_write = true;
	/* A link may have risen since it was read, and another master have cleared the change bit.
	 */
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++) {
		checks_reread_idle_ports(sm, sm->fabric->switches[sw].node);
		discovery_visit(sm, sm->fabric->switches[sw].node);
	}
	checks_schedule(sm);
	pass_want_all(sm);
}
