#include "sm/election.h"

#include "sm/changes.h"
#include "sm/checks.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/inheritance.h"
#include "sm/install.h"
#include "sm/multicast.h"
#include "sm/pass.h"
#include "sm/peers.h"
#include "sm/probes.h"
#include "sm/serving.h"
#include "sm/standby.h"
#include "sm/store.h"

enum {
	PROD_MS = 1000,
	OWN_PORT_POLL_MS = 500,
	CONTEST_S = 15, /* how long a worse master may keep us from configuring */
	HANDOVER_RETRY_MS = 500,
	STOP_MS = 900,
	NOTICE_INFORMATIONAL = 4,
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
	return (struct sm_info){ sm->host.transport->port_guid, sm->config->sm_key,
				 sm->election->activity_count, sm->election->priority, sm->state };
}

static void enter(struct sm *sm, enum sm_state state, char *note)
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

static void stop_writing(struct sm *sm)
{
	sm->may_write = sm->subnet_up = false;
	serving_stop(sm);
	steps_abandon(sm, true);
	walkers_stop(sm);
	pass_cancel(sm);
	install_reset(sm);
	multicast_stop(sm);
	sm->election->contested = sm->election->handing_over = false;
	findings_close(sm->findings, &rival_master, NO_INDEX);
}

/* Another master may have changed anything, so a survey starts from nothing. */
static void survey(struct sm *sm)
{
	stop_writing(sm);
	changes_remove_all(sm);
	walkers_stop(sm);
	sm->election->survey_us = NEVER;
	probes_start(sm);
}

void election_discover(struct sm *sm)
{
	enter(sm, SM_DISCOVERING, NULL);
	survey(sm);
}

void election_deactivate(struct sm *sm)
{
	stop_writing(sm);
	enter(sm, SM_NOT_ACTIVE,
	      g_strdup("This manager is inactive until another tells it to stand by"));
}

void election_take_over(struct sm *sm, uint64_t from_guid)
{
	if (sm->state == SM_MASTER)
		return;
	sm->election->leader_guid = from_guid;
	sm->election->acknowledge = true;
	inheritance_expect(sm, from_guid);
	enter(sm, SM_MASTER, NULL);
	survey(sm);
}

void election_start(struct sm *sm)
{
	sm->election->priority = sm->config->sm_priority;
	if (sm->config->sm_inactive && !sm->host.dry_run)
		election_deactivate(sm);
	else
		election_discover(sm);
}

static bool outranks_us(const struct sm *sm, const struct peer *peer)
{
	struct sm_info own = election_own_info(sm);

	return peer && sm_info_outranks(&peer->info, &own);
}

static char *explain_leader(const struct sm *sm, const struct peer *peer)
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
	else if (outranks_us(sm, peer))
		reason = "at equal priority its GUID is lower";
	return g_strdup_printf("Standing by for the manager on %s \"%s\" (GUID " GUID_FORMAT
			       ", priority %u against our %u): %s",
			       fabric_on_switch(sm->fabric, peer->port) ? "switch" : "host", name,
			       peer->info.guid, peer->info.priority, sm->election->priority,
			       reason);
}

static void stand_by(struct sm *sm, struct peer *leader)
{
	struct election *election = sm->election;

	stop_writing(sm);
	election->leader_guid = port_at(sm, leader->port)->guid;
	election->leader_lost = election->vacancy = false;
	election->prod_us = sm->now_us;
	leader->failures = leader->idle_answers = 0;
	leader->heard_us = leader->due_us = sm->now_us;
	enter(sm, SM_STANDBY, explain_leader(sm, leader));
	standby_begin(sm);
}

/* Trap 144 makes a master look at us again. */
static void prod(struct sm *sm, const struct peer *master)
{
	const struct port_info *own = &port_at(sm, sm->fabric->own_port)->info;
	struct local_change_details details = { own->lid,
						.capabilities = own->capabilities | CAP_IS_SM };
	struct notice notice = { true, NOTICE_INFORMATIONAL,
				 fabric_node_of(sm->fabric, sm->fabric->own_port)->info.type,
				 TRAP_LOCAL_CHANGE, own->lid };
	struct smp smp = { MAD_BASE_VERSION, MAD_CLASS_SM,	SMP_CLASS_VERSION,
			   MAD_TRAP,	     .tid = sm->now_us, .attribute = ATTR_NOTICE };
	struct mad_address address = { port_at(sm, master->port)->info.lid, .sl = own->sm_sl };

	sm->election->prod_us = sm->now_us + MS(PROD_MS);
	local_change_details_encode(&details, notice.details);
	notice_encode(&notice, smp.data);
	if (lid_is_unicast(own->lid) && lid_is_unicast(address.lid))
		smp_send_unanswered(sm, &smp, &address);
	/* The master may have moved us or itself. */
	discovery_reread_port(sm, sm->fabric->own_port);
	discovery_reread_port(sm, master->port);
}

static bool record_control(struct sm *sm, const struct step *step,
			   G_GNUC_UNUSED const uint8_t *data)
{
	struct peer *peer = peers_find(sm, step->port);

	if (step->request.modifier != SM_HANDOVER)
		return true;
	sm->election->handing_over = false;
	sm->election->deadline_us = sm->now_us;
	if (peer)
		peer->info.state = SM_MASTER;
	return true;
}

static bool excuse_control(struct sm *sm, const struct step *step,
			   G_GNUC_UNUSED enum smp_outcome outcome)
{
	sm->election->handing_over = false;
	election_poll(sm, step->port);
	return true;
}

static void send_control(struct sm *sm, uint32_t port, enum sm_control control)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SM_INFO, record_control,
					       .excuse = excuse_control };
	struct step step = { &kind, port, .request.modifier = control, .in_background = true };
	struct sm_info info = election_own_info(sm);

	info.state = control == SM_ACKNOWLEDGE ? SM_STANDBY : SM_MASTER;
	sm_info_encode(&info, step.request.data);
	step_send(sm, &step);
}

static void hand_over(struct sm *sm, const struct peer *peer)
{
	struct election *election = sm->election;

	if (election->handing_over || sm->now_us < election->handover_retry_us)
		return;
	log_info(sm->host.log, "Handing over to the manager on %s",
		 fabric_port_label(sm->fabric, peer->port).text);
	election->handing_over = true;
	election->handover_retry_us = sm->now_us + MS(HANDOVER_RETRY_MS);
	send_control(sm, peer->port, SM_HANDOVER);
}

static void begin_writing(struct sm *sm)
{
	struct election *election = sm->election;
	uint32_t former = fabric_find_port(sm->fabric, election->leader_guid);

	if (election->acknowledge && former != NO_INDEX && peers_find(sm, former))
		send_control(sm, former, SM_ACKNOWLEDGE);
	election->acknowledge = election->vacancy = false;
	if (sm->config->honor_guid2lid_file && election->leader_guid)
		store_reload_lids(sm);
	sm->may_write = true;
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++)
		discovery_visit(sm, sm->fabric->switches[sw].node);
	checks_schedule(sm);
	pass_want_all(sm);
}

/* A master that is busy routing may not answer, but the ports still name it. */
static struct peer *silent_master(const struct sm *sm)
{
	uint16_t sm_lid = port_at(sm, sm->fabric->own_port)->info.sm_lid;

	for (unsigned i = 0; i < sm->election->peers->len; i++) {
		struct peer *peer = &g_array_index(sm->election->peers, struct peer, i);
		const struct fabric_port *port = port_at(sm, peer->port);

		if (!peer->heard && peer->timed_out && sm_lid && port->info.lid == sm_lid &&
		    !(sm->election->leader_lost && port->guid == sm->election->leader_guid))
			return peer;
	}
	return NULL;
}

static void run_discovering(struct sm *sm)
{
	struct peer *leader = peers_best(sm, BIT(SM_MASTER));
	struct peer *candidate =
		peers_best(sm, BIT(SM_DISCOVERING) | (sm->election->vacancy ? 0 : BIT(SM_STANDBY)));

	if (sm->host.dry_run) {
		if (leader)
			inheritance_expect(sm, leader->info.guid);
		begin_writing(sm);
		return;
	}
	if (!leader)
		leader = outranks_us(sm, candidate) ? candidate : silent_master(sm);
	if (leader)
		stand_by(sm, leader);
	else
		enter(sm, SM_MASTER, NULL);
}

static void follow_contest(struct sm *sm, const struct peer *rival)
{
	struct election *election = sm->election;

	if (rival && !election->contested) {
		election->contested_until_us = sm->now_us + SECONDS(CONTEST_S);
		findings_raise(sm->findings, &rival_master, NO_INDEX, sm->now_us,
			       "the manager on %s is master too, and ranks below this one",
			       fabric_port_label(sm->fabric, rival->port).text);
	}
	if (rival && sm->now_us >= election->prod_us)
		prod(sm, rival);
	if (!rival && election->contested) {
		findings_close(sm->findings, &rival_master, NO_INDEX);
		if (!sm->may_write) {
			survey(sm);
			return;
		}
		changes_distrust_all(sm);
	}
	election->contested = rival;
}

static void run_master(struct sm *sm, bool surveyed)
{
	struct peer *rival = peers_best(sm, BIT(SM_MASTER));
	struct peer *standby = peers_best(sm, BIT(SM_STANDBY));

	/* The manager that has just handed over may still say that it is master. */
	if (outranks_us(sm, rival) && !(sm->election->acknowledge && rival->answers < 2 &&
					rival->info.guid == sm->election->leader_guid)) {
		uint32_t port = rival->port;

		stand_by(sm, rival);
		send_control(sm, port, SM_HANDOVER);
		return;
	}
	if (!surveyed && !sm->may_write)
		return;
	follow_contest(sm, rival);
	if (sm->fabric->own_port == NO_INDEX)
		return;
	if (!rival && outranks_us(sm, standby))
		hand_over(sm, standby);
	else if (!sm->may_write && !election_is_contested(sm))
		begin_writing(sm);
}

static void run_standby(struct sm *sm)
{
	struct election *election = sm->election;
	uint32_t port = fabric_find_port(sm->fabric, election->leader_guid);
	struct peer *leader = port == NO_INDEX ? NULL : peers_find(sm, port);

	if (!leader || leader->foreign || peer_is_lost(sm, leader) || leader->idle_answers >= 2) {
		election->leader_lost = !leader || leader->failures;
		election->vacancy = true;
		log_info(sm->host.log, "The manager that this one stood by for %s",
			 election->leader_lost ? "is gone" : "is not master");
		election_discover(sm);
		return;
	}
	if (leader->heard && leader->info.state == SM_MASTER) {
		inheritance_expect(sm, election->leader_guid);
		if (sm->now_us >= election->prod_us)
			prod(sm, leader);
		/* A worse manager only makes itself known, once. */
		if (outranks_us(sm, leader))
			election->prod_us = NEVER;
	}
}

static bool follow_own_port(struct sm *sm)
{
	struct election *election = sm->election;
	uint32_t own = sm->fabric->own_port;

	if (sm->now_us >= election->survey_us)
		survey(sm);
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
	stop_writing(sm);
	enter(sm, SM_DISCOVERING, g_strdup("The manager's own port is down"));
	return false;
}

static void decide(struct sm *sm)
{
	bool surveyed = !sm->may_write && discovery_is_complete(sm) && peers_are_known(sm);

	if (sm->state == SM_DISCOVERING && surveyed)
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
		election->deadline_us = if_ahead(sm, election->stop_us);
		return;
	}
	if (follow_own_port(sm))
		decide(sm);

	uint64_t next_us = earliest(peers_run(sm), election->survey_us);

	next_us = earliest(next_us, if_ahead(sm, election->prod_us));
	next_us = earliest(next_us, if_ahead(sm, election->contested_until_us));
	election->deadline_us = earliest(next_us, if_ahead(sm, election->handover_retry_us));
}

void election_stop(struct sm *sm)
{
	struct election *election = sm->election;
	const struct peer *heir = peers_best(sm, BIT(SM_STANDBY));
	bool was_master = sm->state == SM_MASTER;

	if (election->stopping)
		return;
	if (!heir)
		heir = peers_best(sm, BIT(SM_DISCOVERING));
	election->stopping = true;
	election->stop_us = election->deadline_us = sm->now_us + MS(STOP_MS);
	election->handover_retry_us = 0;
	stop_writing(sm);
	sm->state = SM_NOT_ACTIVE;
	if (was_master && heir)
		hand_over(sm, heir);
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
