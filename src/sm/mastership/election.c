#include "sm/mastership/election.h"

#include "sm/changes.h"
#include "sm/checks.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/mastership/handover.h"
#include "sm/mastership/inheritance.h"
#include "sm/mastership/peers.h"
#include "sm/mastership/role.h"
#include "sm/mastership/standby.h"
#include "sm/probes.h"
#include "sm/rehearsal.h"

enum {
	OWN_PORT_POLL_MS = 500,
	CONTEST_S = 15, /* how long a worse master may keep us from configuring */
	SEARCH_GAP_S = 5,
	REMINDER_GAP_S = 2,
	REMINDERS_MAX = 20,
	STOP_MS = 900,
};

static const struct finding_kind own_port_down = {
	"own_port_down", SEVERITY_ERROR, "Check its cable; Weft starts again when the link is up"
};
static const struct finding_kind rival_master = {
	"rival_master", SEVERITY_WARNING,
	"It is asked to hand over; if it does not, stop it or check its ignore_other_sm"
};

struct election *election_new(void)
{
	struct election *election = g_new0(struct election, 1);

	election->peers = g_array_new(FALSE, FALSE, sizeof(struct peer));
	election->survey_us = election->stop_us = NEVER;
	return election;
}

void election_free(struct election *election)
{
	g_array_unref(election->peers);
	g_free(election->note);
	g_free(election);
}

struct sm_info election_own_info(const struct sm *sm)
{
	/* A Weft master hands over only to a standby, so this gives the first copy time. */
	bool warming = sm->state == SM_STANDBY && sm->standby->warming;

	return (struct sm_info){ sm->host.transport->port_guid, sm->config->sm_key,
				 sm->election->activity_count, sm->election->priority,
				 warming ? SM_DISCOVERING : sm->state };
}

void election_heard_from(struct sm *sm, const struct sm_info *sender)
{
	uint32_t port = fabric_find_port(sm->fabric, sender->guid);
	const struct peer *peer = peers_find(sm, port);

	if (sm->state != SM_MASTER || sm->config->ignore_other_sm || !sender->guid ||
	    sender->state == SM_NOT_ACTIVE)
		return;
	if (peer) {
		if (peer->failures || peer->info.state != sender->state ||
		    peer->info.priority != sender->priority)
			election_poll(sm, port);
	} else if (port != NO_INDEX && port_at(sm, port)->known) {
		discovery_reread_port(sm, port);
	} else if (sm->may_write && sender->state != SM_DISCOVERING && discovery_is_complete(sm) &&
		   sm->now_us >= sm->election->search_us) {
		/* It is behind a link whose news it took from us, by clearing the change bit. */
		sm->election->search_us = sm->now_us + SECONDS(SEARCH_GAP_S);
		checks_start(sm, true);
	}
}

void election_start(struct sm *sm)
{
	sm->election->priority = sm->config->sm_priority;
	if (sm->config->sm_inactive && !sm->host.dry_run)
		role_deactivate(sm);
	else
		role_discover(sm);
}

/* A master that is busy routing may not answer, but the ports still name it. */
static struct peer *silent_master(const struct sm *sm)
{
	uint16_t sm_lid = port_at(sm, sm->fabric->own_port)->info.sm_lid;

	for (unsigned i = 0; i < sm->election->peers->len; i++) {
		struct peer *peer = &g_array_index(sm->election->peers, struct peer, i);
		const struct fabric_port *port = port_at(sm, peer->port);

		if (!peer->heard && peer->timed_out && sm_lid && port->info.lid == sm_lid &&
		    !(sm->election->leader_lost &&
		      endpoint_at(sm, peer->port)->guid == sm->election->leader_guid))
			return peer;
	}
	return NULL;
}

static void run_discovering(struct sm *sm)
{
	struct peer *leader = peers_best(sm, BIT(SM_MASTER));
	struct peer *candidate =
		peers_best(sm, BIT(SM_DISCOVERING) | (sm->election->vacancy ? 0 : BIT(SM_STANDBY)));

	if (!leader)
		leader = peer_outranks_us(sm, candidate) ? candidate : silent_master(sm);
	if (sm->host.dry_run) {
		/* A manager on our own port has to stop first, and leaves nothing to inherit. */
		if (leader && leader->port != sm->fabric->own_port)
			inheritance_expect(sm, endpoint_at(sm, leader->port)->guid);
		rehearsal_begin(sm, leader);
		role_begin_writing(sm);
	} else if (leader) {
		role_stand_by(sm, leader);
	} else if (!peers_are_in_doubt(sm)) {
		role_enter(sm, SM_MASTER, NULL);
	}
}

/*
 * A master may give either port a new LID or M_Key. And its own loses IsSM the moment its process
 * ends, which the port tells even of a manager that is too busy to be polled often.
 */
static void watch_ports(struct sm *sm, const struct peer *master)
{
	if (sm->now_us < sm->election->watch_us)
		return;
	sm->election->watch_us = sm->now_us + MS(ELECTION_WATCH_MS);
	discovery_reread_port(sm, sm->fabric->own_port);
	discovery_reread_port(sm, master->port);
}

void election_end_contest(struct sm *sm)
{
	sm->election->contested = false;
	findings_close(sm->findings, &rival_master, NO_INDEX);
}

static void follow_contest(struct sm *sm, const struct peer *rival)
{
	struct election *election = sm->election;

	if (rival && !election->contested) {
		election->contested_until_us = sm->now_us + SECONDS(CONTEST_S);
		handover_prod_soon(sm);
		findings_raise(sm->findings, &rival_master, NO_INDEX, sm->now_us,
			       "the manager on %s is master too, and ranks below this one",
			       fabric_port_label(sm->fabric, rival->port).text);
	}
	if (rival) {
		watch_ports(sm, rival);
		handover_prod(sm, rival);
	}
	if (!rival && election->contested) {
		findings_close(sm->findings, &rival_master, NO_INDEX);
		if (!sm->may_write) {
			role_survey(sm);
			return;
		}
		changes_distrust_all(sm);
	}
	election->contested = rival;
}

static void yield_to(struct sm *sm, struct peer *master)
{
	bool told = master->took_over, wrote = sm->may_write;

	role_stand_by(sm, master);
	sm->election->reminders = wrote && !told ? REMINDERS_MAX : 0;
	sm->election->remind_us = sm->now_us + SECONDS(REMINDER_GAP_S);
	if (!told)
		handover_tell(sm, master->port, SM_HANDOVER);
}

/*
 * A better manager takes over once it stands by. An OpenSM that has just started need not get that
 * far: its first discovery then finds us standing by, which saves it a second.
 */
static struct peer *find_heir(const struct sm *sm)
{
	struct peer *best = peers_best(sm, BIT(SM_STANDBY) | BIT(SM_DISCOVERING));

	if (!peer_outranks_us(sm, best))
		return NULL;
	if (best->info.state == SM_STANDBY || (best->answers == 1 && !best->weft_answers))
		return best;
	best = peers_best(sm, BIT(SM_STANDBY));
	return peer_outranks_us(sm, best) ? best : NULL;
}

static void run_master(struct sm *sm, bool surveyed)
{
	struct peer *rival = peers_best(sm, BIT(SM_MASTER));

	if (peer_outranks_us(sm, rival)) {
		yield_to(sm, rival);
		return;
	}
	if (!surveyed && !sm->may_write)
		return;
	follow_contest(sm, rival);
	if (sm->fabric->own_port == NO_INDEX)
		return;

	struct peer *heir = rival ? NULL : find_heir(sm);

	if (heir)
		handover_offer(sm, heir);
	if (!sm->may_write && !election_is_contested(sm) && !peers_are_in_doubt(sm) &&
	    (!heir || handover_is_refused(heir)))
		role_begin_writing(sm);
}

/* Until it hears, the master trusts tables that we may have overwritten. */
static void remind(struct sm *sm, const struct peer *master)
{
	struct election *election = sm->election;

	if (!election->reminders || sm->now_us < election->remind_us || master->failures ||
	    master->heard_us != sm->now_us)
		return;
	election->remind_us = sm->now_us + SECONDS(REMINDER_GAP_S);
	election->reminders--;
	handover_tell(sm, master->port, SM_HANDOVER);
}

static void run_standby(struct sm *sm)
{
	struct election *election = sm->election;
	struct peer *leader = peers_find(sm, fabric_find_port(sm->fabric, election->leader_guid));

	if (!leader || leader->foreign || peer_is_lost(sm, leader) || leader->idle_answers >= 2) {
		election->leader_lost = !leader || leader->failures;
		election->vacancy = true;
		log_info(sm->host.log, "The manager that this one stood by for %s",
			 election->leader_lost ? "is gone" : "is not master");
		role_discover(sm);
		return;
	}
	/* An operator who sets the pace may want a master's restart to go unnoticed. */
	if (!peers_have_set_pace(sm) || (!leader->failures && leader->heard_us == sm->now_us))
		watch_ports(sm, leader);
	if (!leader->heard || leader->info.state != SM_MASTER)
		return;
	role_enter(sm, SM_STANDBY, role_explain(sm, leader));
	remind(sm, leader);
	if (!peer_outranks_us(sm, leader))
		handover_prod(sm, leader);
}

static bool follow_own_port(struct sm *sm)
{
	struct election *election = sm->election;
	uint32_t own = sm->fabric->own_port;

	if (sm->now_us >= election->survey_us)
		role_survey(sm);
	if (sm->fabric->own_port == NO_INDEX || !port_at(sm, own)->known)
		return false;
	if (port_is_up(sm, own)) {
		if (election->own_port_down) {
			log_system(sm->host.log, "SM port is up");
			findings_close(sm->findings, &own_port_down, NO_INDEX);
		}
		election->own_port_down = false;
		return true;
	}
	if (election->survey_us != NEVER)
		return false;
	if (!election->own_port_down) {
		log_system(sm->host.log, "SM port is down");
		findings_raise(sm->findings, &own_port_down, NO_INDEX, sm->now_us,
			       "the manager's own port, %s, is down",
			       fabric_port_label(sm->fabric, own).text);
	}
	election->own_port_down = true;
	election->survey_us = sm->now_us + MS(OWN_PORT_POLL_MS);
	role_stop_writing(sm);
	role_enter(sm, SM_DISCOVERING, g_strdup("The manager's own port is down"));
	return false;
}

static void decide(struct sm *sm)
{
	bool surveyed = !sm->may_write && discovery_is_complete(sm) && peers_are_known(sm);

	if (!sm->election->surveyed_us && discovery_is_complete(sm))
		sm->election->surveyed_us = sm->now_us;
	/* The master may be behind a link that is not confirmed yet. */
	if (sm->state == SM_DISCOVERING && surveyed && !probes_await_claims(sm))
		run_discovering(sm);
	if (sm->state == SM_MASTER)
		run_master(sm, surveyed);
	else if (sm->state == SM_STANDBY)
		run_standby(sm);
}

static uint64_t if_ahead(const struct sm *sm, uint64_t time_us)
{
	return time_us > sm->now_us ? time_us : NEVER;
}

void election_run(struct sm *sm)
{
	struct election *election = sm->election;

	if (sm->state == SM_NOT_ACTIVE) {
		handover_bequeath(sm);
		election->deadline_us = if_ahead(sm, election->stop_us);
		return;
	}
	if (follow_own_port(sm))
		decide(sm);

	uint64_t next_us = earliest(peers_run(sm), election->survey_us);

	next_us = earliest(next_us, if_ahead(sm, election->prod_us));
	next_us = earliest(next_us, if_ahead(sm, election->contested_until_us));
	election->deadline_us = earliest(next_us, if_ahead(sm, election->watch_us));
}

void election_stop(struct sm *sm)
{
	struct election *election = sm->election;

	if (election->stopping)
		return;
	election->stopping = true;
	election->needs_heir = sm->state == SM_MASTER;
	election->stop_us = election->deadline_us = sm->now_us + MS(STOP_MS);
	role_stop_writing(sm);
	sm->state = SM_NOT_ACTIVE;
	handover_bequeath(sm);
}

void election_set_priority(struct sm *sm, uint8_t priority)
{
	sm->election->priority = priority;
	handover_prod_soon(sm);
	election_poll_all(sm);
}

bool election_is_contested(const struct sm *sm)
{
	return sm->election->contested && sm->now_us < sm->election->contested_until_us;
}

uint32_t election_master_port(const struct sm *sm)
{
	uint32_t port = fabric_find_port(sm->fabric, sm->election->leader_guid);
	const struct peer *peer = sm->state == SM_STANDBY ? peers_find(sm, port) : NULL;

	return peer && (!peer->heard || peer->info.state == SM_MASTER) ? port : NO_INDEX;
}
