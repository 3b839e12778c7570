#include "election/moves.h"

#include "discovery/doubts.h"

enum {
	SURVEY_KEEPS_S = 1,
	CONTEST_S = 15, /* how long a worse master may keep us from configuring */
};

static const struct finding_kind rival_master = {
	"rival_master", SEVERITY_WARNING,
	"It is asked to hand over; if it does not, stop it or check its ignore_other_sm"
};

void move_contest(struct election *election, const struct remote_sm *rival)
{
	struct context *context = election->context;

	if (!rival) {
		findings_close(context->findings, &rival_master, NO_INDEX);
	} else if (!election->contested) {
		election->contested_until_us = context->now_us + SECONDS(CONTEST_S);
		handover_trap_soon(&election->handover);
		findings_raise(context->findings, &rival_master, NO_INDEX, context->now_us,
			       "the manager on %s is master too, and ranks below this one",
			       fabric_port_label(context->fabric, rival->port).text);
	}
	election->contested = rival;
}

void move_stop_writing(struct election *election)
{
	emit(election->context, EVENT_WRITING_ENDED, &election->stopping);
	election->handover.offering = false;
	election->handover.reminders = 0;
	election->owed_doubt = DOUBT_NOTHING;
	election->claimant_guid = 0;
	move_contest(election, NULL);
}

/* Another master may have changed anything, so a survey starts from nothing. */
void move_survey(struct election *election)
{
	move_stop_writing(election);
	election->survey_us = NEVER;
	election->surveyed_us = 0;
	discovery_restart(election->role.discovery);
}

void move_discover(struct election *election)
{
	role_enter(&election->role, SM_DISCOVERING, NULL);
	move_survey(election);
}

void move_deactivate(struct election *election)
{
	move_stop_writing(election);
	role_enter(&election->role, SM_NOT_ACTIVE,
		   g_strdup("This manager is inactive until another tells it to stand by"));
}

/*
 * A manager that hands over to a master was master too, and may have written anything. But any host
 * can say so. If its port shows no manager, only the switches are asked whom they name as master.
 */
static void doubt_sender(struct election *election, uint64_t guid)
{
	const struct fabric *fabric = election->context->fabric;
	uint32_t port = fabric_find_port(fabric, guid);

	if (port == NO_INDEX || !fabric->ports[port].known ||
	    remote_sms_find(&election->sms, port)) {
		election->owed_doubt = DOUBT_ALL;
		return;
	}
	election->owed_doubt = MAX(election->owed_doubt, DOUBT_SWITCHES);
	election->claimant_guid = guid;
	survey_reread_port(election->survey, port);
}

void move_take_over(struct election *election, uint64_t from_guid)
{
	struct role *role = &election->role;

	if (role->state == SM_MASTER) {
		if (role_may_write(role))
			doubt_sender(election, from_guid);
		remote_sms_poll(&election->sms, NO_INDEX);
		return;
	}
	role->leader_guid = from_guid;
	role->leader_lost = false;
	election->acknowledge = true;
	emit(election->context, EVENT_MASTER_SEEN, &from_guid);
	role_enter(role, SM_MASTER, NULL);
	move_survey(election);
}

char *move_explain(const struct election *election, const struct remote_sm *leader)
{
	const struct fabric *fabric = election->context->fabric;
	const char *name = fabric_node_of(fabric, leader->port)->name;
	const char *reason = "it is master already and has not handed over";

	if (!leader->heard)
		return g_strdup_printf(
			"Standing by for \"%s\", which the ports name as their master "
			"but which does not answer yet",
			name);
	if (leader->info.priority > election->role.priority)
		reason = "its priority is higher";
	else if (remote_sm_outranks_us(&election->sms, leader))
		reason = "at equal priority its GUID is lower";
	return g_strdup_printf("Standing by for the manager on %s \"%s\" (GUID " GUID_FORMAT
			       ", priority %u against our %u): %s",
			       fabric_on_switch(fabric, leader->port) ? "switch" : "host", name,
			       leader->info.guid, leader->info.priority, election->role.priority,
			       reason);
}

void move_stand_by(struct election *election, struct remote_sm *leader)
{
	struct context *context = election->context;
	struct role *role = &election->role;

	move_stop_writing(election);
	role->leader_guid = fabric_endpoint_at(context->fabric, leader->port)->guid;
	role->leader_lost = election->leaderless = false;
	election->watch_us = context->now_us + MS(ELECTION_WATCH_MS);
	handover_trap_soon(&election->handover);
	emit(context, EVENT_MASTER_SEEN, &role->leader_guid);
	leader->failures = leader->idle_answers = 0;
	leader->took_over = false;
	leader->heard_us = leader->due_us = context->now_us;
	role_enter(role, SM_STANDBY, move_explain(election, leader));
	standby_begin(&election->standby);
}

void move_begin_writing(struct election *election)
{
	struct context *context = election->context;
	const struct remote_sm *former = remote_sms_leader(&election->sms);

	if (election->acknowledge && former)
		handover_tell(&election->handover, former->port, SM_ACKNOWLEDGE);
	election->acknowledge = election->leaderless = false;
	if (context->config->honor_guid2lid_file && election->role.leader_guid)
		store_reload_lids(election->standby.store);
	/* A manager that we waited for in vain may have been writing, which leaves no mark. */
	if (election->surveyed_us &&
	    context->now_us - election->surveyed_us > SECONDS(SURVEY_KEEPS_S))
		doubt_all_tables(election->survey);
	emit(context, EVENT_WRITING_BEGAN, NULL);
}
