#include "election/election.h"

#include "config/security.h"
#include "discovery/doubts.h"

enum {
	OWN_PORT_POLL_MS = 500,
	SEARCH_GAP_S = 5,
	REMINDER_GAP_S = 2,
	REMINDERS_MAX = 20,
	STOP_MS = 900,
	DOUBT_BURST = 4,
	DOUBT_GAP_S = 10,
};

static const struct finding_kind own_port_down = {
	"own_port_down", SEVERITY_ERROR, "Check its cable; Weft starts again when the link is up"
};

/* While we were cut off, a standby may have taken over and cleared every PortStateChange. */
static void on_event(void *owner, const struct fabric_event *event)
{
	struct election *election = owner;

	if (event->kind == EVENT_LINK_RESET && event->port == election->context->fabric->own_port &&
	    role_may_write(&election->role) && election->sms.list->len)
		doubt_all_tables(election->survey);
}

struct election *election_new(struct discovery *discovery, struct requester *requester,
			      struct store *store)
{
	struct context *context = discovery->survey.context;
	struct election *election = g_new(struct election, 1);

	*election =
		(struct election){ context,
				   &discovery->survey,
				   { context, discovery, .priority = context->config->sm_priority },
				   .handover.sms = &election->sms,
				   .survey_us = NEVER,
				   .stop_us = NEVER };
	remote_sms_init(&election->sms, &election->role);
	standby_init(&election->standby, &election->sms, requester, store);
	cabling_init(&election->cabling, requester, store);
	context_listen(context, on_event, election);
	return election;
}

void election_free(struct election *election)
{
	cabling_clear(&election->cabling);
	standby_clear(&election->standby);
	remote_sms_clear(&election->sms);
	g_free(election->role.note);
	g_free(election);
}

void election_heard_from(struct election *election, const struct sm_info *sender)
{
	const struct context *context = election->context;
	struct discovery *discovery = election->role.discovery;
	uint32_t port = fabric_find_port(context->fabric, sender->guid);
	const struct remote_sm *remote = remote_sms_find(&election->sms, port);

	if (election->role.state != SM_MASTER || context->config->ignore_other_sm ||
	    !sender->guid || !config_allows_sm(context->config, sender->guid) ||
	    sender->state == SM_NOT_ACTIVE)
		return;
	if (remote) {
		if (remote->failures || remote->info.state != sender->state ||
		    remote->info.priority != sender->priority)
			remote_sms_poll(&election->sms, port);
	} else if (port != NO_INDEX && context->fabric->ports[port].known) {
		survey_reread_port(election->survey, port);
	} else if (role_may_write(&election->role) && sender->state != SM_DISCOVERING &&
		   discovery_is_complete(discovery) && context->now_us >= election->search_us) {
		/* It is behind a link whose news it took from us, by clearing PortStateChange. */
		election->search_us = context->now_us + SECONDS(SEARCH_GAP_S);
		periodic_check_start(&discovery->periodic, true);
	}
}

void election_start(struct election *election)
{
	if (election->context->config->sm_inactive && !election->role.dry_run)
		move_deactivate(election);
	else
		move_discover(election);
}

/* A master that is busy routing may not answer, but the ports still name it. */
static struct remote_sm *silent_master(const struct election *election)
{
	const struct fabric *fabric = election->context->fabric;
	uint16_t sm_lid = fabric->ports[fabric->own_port].info.sm_lid;

	FOR_REMOTE_SMS(remote, &election->sms)
		if (!remote->heard && remote->timed_out && sm_lid &&
		    fabric->ports[remote->port].info.lid == sm_lid &&
		    !(election->role.leader_lost && remote == remote_sms_leader(&election->sms)))
			return remote;
	return NULL;
}

struct remote_sm *election_find_leader(const struct election *election)
{
	struct remote_sm *master = remote_sms_best(&election->sms, BIT(SM_MASTER));
	struct remote_sm *candidate = remote_sms_best(
		&election->sms, BIT(SM_DISCOVERING) | (election->leaderless ? 0 : BIT(SM_STANDBY)));

	if (master)
		return master;
	return remote_sm_outranks_us(&election->sms, candidate) ? candidate
								: silent_master(election);
}

static bool is_surveyed(const struct election *election)
{
	return !role_may_write(&election->role) &&
	       discovery_is_complete(election->role.discovery) &&
	       remote_sms_are_known(&election->sms);
}

/* The master may be behind a link that is not confirmed yet. */
bool election_can_choose(const struct election *election)
{
	return is_surveyed(election) && !election->own_port_down && !election->awaits_cabling &&
	       election->context->fabric->ports[election->context->fabric->own_port].known &&
	       !probes_await_claims(&election->role.discovery->probes);
}

static void run_discovering(struct election *election)
{
	struct remote_sm *leader = election_find_leader(election);

	if (leader)
		move_stand_by(election, leader);
	else if (!remote_sms_are_in_doubt(&election->sms))
		role_enter(&election->role, SM_MASTER, NULL);
}

/*
 * A master may give either port a new LID or M_Key. And its own loses IsSM the moment its process
 * ends, which the port tells even of a manager that is too busy to be polled often.
 */
static void watch_ports(struct election *election, const struct remote_sm *master)
{
	if (election->context->now_us < election->watch_us)
		return;
	election->watch_us = election->context->now_us + MS(ELECTION_WATCH_MS);
	survey_reread_port(election->survey, election->context->fabric->own_port);
	survey_reread_port(election->survey, master->port);
}

static void follow_contest(struct election *election, const struct remote_sm *rival)
{
	bool ended = election->contested && !rival;

	move_contest(election, rival);
	if (rival) {
		watch_ports(election, rival);
		handover_send_trap(&election->handover, rival);
	}
	if (ended && role_may_write(&election->role))
		doubt_other_master(election->survey);
	else if (ended)
		move_survey(election);
}

static uint64_t doubt_allowed_us(const struct election *election)
{
	uint64_t burst_us = (DOUBT_BURST - 1) * SECONDS(DOUBT_GAP_S);

	return MAX(election->doubts_paid_until_us, burst_us) - burst_us;
}

/* A few at once, and then one at a time: those that come meanwhile are put off, never dropped. */
static void pay_doubts(struct election *election)
{
	const struct fabric *fabric = election->context->fabric;
	uint64_t now_us = election->context->now_us;

	if (election->claimant_guid &&
	    remote_sms_find(&election->sms, fabric_find_port(fabric, election->claimant_guid))) {
		election->claimant_guid = 0;
		election->owed_doubt = DOUBT_ALL;
	}
	if (!election->owed_doubt || now_us < doubt_allowed_us(election))
		return;
	election->doubts_paid_until_us =
		MAX(election->doubts_paid_until_us, now_us) + SECONDS(DOUBT_GAP_S);
	if (election->owed_doubt == DOUBT_ALL)
		doubt_other_master(election->survey);
	else
		FOR_SWITCHES(node, fabric)
			survey_reread_port(election->survey, port_of(fabric, node, 0));
	election->owed_doubt = DOUBT_NOTHING;
}

static void yield_to(struct election *election, struct remote_sm *master)
{
	bool told = master->took_over, wrote = role_may_write(&election->role);

	move_stand_by(election, master);
	election->handover.reminders = wrote && !told ? REMINDERS_MAX : 0;
	election->remind_us = election->context->now_us + SECONDS(REMINDER_GAP_S);
	if (!told)
		handover_tell(&election->handover, master->port, SM_HANDOVER);
}

/*
 * A better manager takes over once it stands by. An OpenSM that has just started need not get that
 * far: its first discovery then finds us standing by, which saves it a second.
 */
static struct remote_sm *find_successor(const struct remote_sms *sms)
{
	struct remote_sm *best = remote_sms_best(sms, BIT(SM_STANDBY) | BIT(SM_DISCOVERING));

	if (!remote_sm_outranks_us(sms, best))
		return NULL;
	if (best->info.state == SM_STANDBY || (best->answers == 1 && !best->weft_answers))
		return best;
	best = remote_sms_best(sms, BIT(SM_STANDBY));
	return remote_sm_outranks_us(sms, best) ? best : NULL;
}

static void run_master(struct election *election)
{
	struct remote_sms *sms = &election->sms;
	struct remote_sm *rival = remote_sms_best(sms, BIT(SM_MASTER));

	if (remote_sm_outranks_us(sms, rival)) {
		yield_to(election, rival);
		return;
	}
	if (!is_surveyed(election) && !role_may_write(&election->role))
		return;
	follow_contest(election, rival);
	if (election->context->fabric->own_port == NO_INDEX)
		return;

	struct remote_sm *successor = rival ? NULL : find_successor(sms);

	if (successor)
		handover_offer(&election->handover, successor);
	if (!role_may_write(&election->role) && !election_is_contested(election) &&
	    !remote_sms_are_in_doubt(sms) && (!successor || handover_is_refused(successor)))
		move_begin_writing(election);
}

/* Until it hears, the master trusts tables that we may have overwritten. */
static void remind(struct election *election, const struct remote_sm *master)
{
	uint64_t now_us = election->context->now_us;

	if (!election->handover.reminders || now_us < election->remind_us || master->failures ||
	    master->heard_us != now_us)
		return;
	election->remind_us = now_us + SECONDS(REMINDER_GAP_S);
	election->handover.reminders--;
	handover_tell(&election->handover, master->port, SM_HANDOVER);
}

static void run_standby(struct election *election)
{
	struct remote_sms *sms = &election->sms;
	struct remote_sm *leader = remote_sms_leader(sms);

	if (!leader || leader->foreign || remote_sm_is_lost(sms, leader) ||
	    leader->idle_answers >= 2) {
		election->role.leader_lost = !leader || leader->failures;
		election->leaderless = true;
		log_info(election->context->log, "The manager that this one stood by for %s",
			 election->role.leader_lost ? "is gone" : "is not master");
		move_discover(election);
		return;
	}
	/* An operator who sets the pace may want a master's restart to go unnoticed. */
	if (!remote_sms_have_set_pace(sms) ||
	    (!leader->failures && leader->heard_us == election->context->now_us))
		watch_ports(election, leader);
	if (!leader->heard || leader->info.state != SM_MASTER)
		return;
	role_enter(&election->role, SM_STANDBY, move_explain(election, leader));
	remind(election, leader);
	if (!remote_sm_outranks_us(sms, leader))
		handover_send_trap(&election->handover, leader);
}

/* Returns whether our own port is known to be up. */
static bool follow_own_port(struct election *election)
{
	struct context *context = election->context;
	const struct fabric *fabric = context->fabric;

	if (context->now_us >= election->survey_us)
		move_survey(election);
	if (fabric->own_port == NO_INDEX || !fabric->ports[fabric->own_port].known)
		return false;
	if (port_is_up(fabric, fabric->own_port)) {
		if (election->own_port_down)
			log_system(context->log, "SM port is up");
		findings_close(context->findings, &own_port_down, NO_INDEX);
		election->own_port_down = false;
		return true;
	}
	if (election->survey_us != NEVER)
		return false;
	if (!election->own_port_down) {
		log_system(context->log, "SM port is down");
		findings_raise(context->findings, &own_port_down, NO_INDEX, context->now_us,
			       "the manager's own port, %s, is down",
			       fabric_port_label(fabric, fabric->own_port).text);
	}
	election->own_port_down = true;
	election->survey_us = context->now_us + MS(OWN_PORT_POLL_MS);
	move_stop_writing(election);
	role_enter(&election->role, SM_DISCOVERING, g_strdup("The manager's own port is down"));
	return false;
}

static void decide(struct election *election)
{
	if (!election->surveyed_us && discovery_is_complete(election->role.discovery))
		election->surveyed_us = election->context->now_us;
	if (election->role.state == SM_DISCOVERING && election_can_choose(election))
		run_discovering(election);
	if (election->role.state == SM_MASTER)
		run_master(election);
	else if (election->role.state == SM_STANDBY)
		run_standby(election);
}

/* Until a master has configured our port there is nobody to ask, so the port is watched. */
static void follow_cabling(struct election *election)
{
	struct cabling *cabling = &election->cabling;
	uint64_t retry_us = cabling->retry_us;

	election->awaits_cabling = cabling_run(cabling);
	if (cabling->has_news)
		move_survey(election);
	else if (retry_us && retry_us != cabling->retry_us)
		survey_reread_port(election->survey, election->context->fabric->own_port);
	cabling->has_news = false;
}

void election_run(struct election *election)
{
	if (election->role.state == SM_NOT_ACTIVE) {
		handover_at_stop(&election->handover);
		return;
	}
	bool is_up = follow_own_port(election);

	election->awaits_cabling = false;
	if (is_up && election->role.state == SM_DISCOVERING)
		follow_cabling(election);
	if (is_up && !election->role.dry_run)
		decide(election);
	pay_doubts(election);
	remote_sms_run(&election->sms);
}

uint64_t election_deadline(const struct election *election)
{
	const struct context *context = election->context;
	const uint64_t times_us[] = { election->handover.trap_us, election->contested_until_us,
				      election->watch_us,
				      election->awaits_cabling ? election->cabling.retry_us : NEVER,
				      election->owed_doubt ? doubt_allowed_us(election) : NEVER };
	uint64_t next_us = earliest(remote_sms_deadline(&election->sms), election->survey_us);

	if (election->role.state == SM_NOT_ACTIVE)
		return if_ahead(context, election->stop_us);
	for (size_t i = 0; i < G_N_ELEMENTS(times_us); i++)
		next_us = earliest(next_us, if_ahead(context, times_us[i]));
	return next_us;
}

void election_stop(struct election *election)
{
	if (election->stopping)
		return;
	election->stopping = true;
	election->handover.needs_successor = election->role.state == SM_MASTER;
	election->stop_us = election->context->now_us + MS(STOP_MS);
	move_stop_writing(election);
	election->role.state = SM_NOT_ACTIVE;
	handover_at_stop(&election->handover);
}

bool election_has_stopped(const struct election *election)
{
	return election->stopping &&
	       (election->context->now_us >= election->stop_us ||
		(!election->handover.offering && !store_is_busy(election->standby.store)));
}

void election_set_priority(struct election *election, uint8_t priority)
{
	election->role.priority = priority;
	handover_trap_soon(&election->handover);
	remote_sms_poll(&election->sms, NO_INDEX);
}

bool election_is_contested(const struct election *election)
{
	return election->contested && election->context->now_us < election->contested_until_us;
}
