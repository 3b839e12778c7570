#include "sm/mastership/peers.h"

#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/mastership/election.h"
#include "sm/paths.h"

enum {
	/* Weft keeps this in the low bits of its ActCount, which need only rise. */
	WEFT_MARK = 0x57,
	MARK_SPAN = 0x100,
	SAMPLES = 3,
	GIVE_UP_AFTER = 3,
	WEFT_SILENCE_MS = 1500,
	FAST_POLL_MS = 300,
	RETRY_MS = 50,
	DOUBT_S = 20,
};

static const struct finding_kind foreign_manager = {
	"foreign_manager", SEVERITY_WARNING,
	"It is ignored, so the subnet may have two masters; give both the same sm_key or stop one"
};

static struct peer *peer_at(const struct sm *sm, unsigned position)
{
	return &g_array_index(sm->election->peers, struct peer, position);
}

struct peer *peers_find(const struct sm *sm, uint32_t port)
{
	for (unsigned i = 0; i < sm->election->peers->len; i++)
		if (peer_at(sm, i)->port == port)
			return peer_at(sm, i);
	return NULL;
}

static void publish(struct sm *sm)
{
	g_array_set_size(sm->fabric->managers, 0);
	for (unsigned i = 0; i < sm->election->peers->len; i++) {
		struct fabric_manager manager = { peer_at(sm, i)->port, peer_at(sm, i)->info };

		if (peer_at(sm, i)->heard)
			g_array_append_val(sm->fabric->managers, manager);
	}
	sm->election->deadline_us = sm->now_us;
}

void election_port_gone(struct sm *sm, uint32_t port)
{
	struct peer *peer = peers_find(sm, port);

	if (!peer)
		return;
	g_array_remove_index(sm->election->peers, peer - peer_at(sm, 0));
	findings_close(sm->findings, &foreign_manager, port);
	publish(sm);
}

void election_port_seen(struct sm *sm, uint32_t port)
{
	struct peer peer = { port, .heard_us = sm->now_us, .due_us = sm->now_us };

	/* A dry run may share its port with the master. */
	if (!(port_at(sm, port)->info.capabilities & CAP_IS_SM) ||
	    (port == sm->fabric->own_port && !sm->host.dry_run) || sm->config->ignore_other_sm) {
		election_port_gone(sm, port);
	} else if (!peers_find(sm, port)) {
		g_array_append_val(sm->election->peers, peer);
		publish(sm);
	}
}

void election_poll(struct sm *sm, uint32_t port)
{
	struct peer *peer = peers_find(sm, port);

	if (peer)
		peer->due_us = sm->election->deadline_us = sm->now_us;
}

void election_poll_all(struct sm *sm)
{
	for (unsigned i = 0; i < sm->election->peers->len; i++)
		election_poll(sm, peer_at(sm, i)->port);
}

uint32_t peers_next_activity(uint32_t activity_count)
{
	return (activity_count / MARK_SPAN + 1) * MARK_SPAN + WEFT_MARK;
}

bool peers_have_set_pace(const struct sm *sm)
{
	return config_is_set(sm->config, "sminfo_polling_timeout") ||
	       config_is_set(sm->config, "polling_retry_number");
}

static bool polls_fast(const struct sm *sm, const struct peer *peer)
{
	return peer->weft_answers >= 2 && !peers_have_set_pace(sm);
}

bool peer_is_lost(const struct sm *sm, const struct peer *peer)
{
	if (polls_fast(sm, peer))
		return peer->failures && sm->now_us - peer->heard_us >= MS(WEFT_SILENCE_MS);
	return peer->failures >= MAX(sm->config->polling_retry_number, 1);
}

static bool is_leader(const struct sm *sm, const struct peer *peer)
{
	return sm->state == SM_STANDBY &&
	       endpoint_at(sm, peer->port)->guid == sm->election->leader_guid;
}

/* It may have been only our route to the former master that failed. */
static bool was_lost(const struct sm *sm, const struct peer *peer)
{
	return sm->election->leader_lost &&
	       endpoint_at(sm, peer->port)->guid == sm->election->leader_guid;
}

/* IsSM shows a live process, which may be writing. We do not begin beside it for a while. */
static bool is_in_doubt(const struct sm *sm, const struct peer *peer)
{
	return !peer->heard && !was_lost(sm, peer) && !sm->may_write && !sm->host.dry_run &&
	       sm->state != SM_STANDBY && sm->now_us - peer->heard_us < SECONDS(DOUBT_S);
}

/* A master waits for the periodic check, unless the peer is in a state that cannot last. */
static uint64_t poll_interval_us(const struct sm *sm, const struct peer *peer)
{
	bool passing = peer->info.state == SM_DISCOVERING || peer->info.state == SM_MASTER;

	if (!is_leader(sm, peer)) {
		if (peer->failures >= GIVE_UP_AFTER)
			return is_in_doubt(sm, peer) ? MS(FAST_POLL_MS) : NEVER;
		if (peer->failures)
			return MS(RETRY_MS);
		return passing && !peer->foreign && sm->state != SM_STANDBY && !sm->host.dry_run
			       ? MS(FAST_POLL_MS)
			       : NEVER;
	}
	if (polls_fast(sm, peer) ||
	    (!peer->failures && (peer->answers < SAMPLES || peer->info.state != SM_MASTER)))
		return MS(FAST_POLL_MS);
	return MS(MAX(sm->config->sminfo_polling_timeout, 1));
}

static void end_poll(struct sm *sm, struct peer *peer, const struct step *step)
{
	uint64_t interval_us = poll_interval_us(sm, peer);

	peer->asking = false;
	if (interval_us != NEVER)
		peer->due_us = earliest(peer->due_us, step->started_us + interval_us);
	publish(sm);
}

static bool record_poll(struct sm *sm, const struct step *step, const uint8_t *data)
{
	struct peer *peer = peers_find(sm, step->port);
	struct sm_info info;

	sm_info_decode(&info, data);
	if (info.state > SM_MASTER)
		return false;
	if (!peer)
		return true;

	bool marked = info.activity_count % MARK_SPAN == WEFT_MARK &&
		      info.activity_count != peer->info.activity_count;

	info.guid = endpoint_at(sm, step->port)->guid;
	peer->foreign = sm->config->sm_key && info.sm_key != sm->config->sm_key;
	peer->weft_answers = marked ? peer->weft_answers + 1 : 0;
	peer->idle_answers = info.state == SM_MASTER || info.state == SM_DISCOVERING
				     ? 0
				     : peer->idle_answers + 1;
	peer->info = info;
	peer->heard = true;
	peer->heard_us = sm->now_us;
	peer->answers++;
	peer->failures = 0;
	if (peer->foreign)
		findings_raise(sm->findings, &foreign_manager, peer->port, sm->now_us,
			       "the subnet manager on %s has another SM_Key",
			       fabric_port_label(sm->fabric, peer->port).text);
	else
		findings_close(sm->findings, &foreign_manager, peer->port);
	end_poll(sm, peer, step);
	return true;
}

static bool excuse_poll(struct sm *sm, const struct step *step, enum smp_outcome outcome)
{
	struct peer *peer = peers_find(sm, step->port);

	if (!peer)
		return true;
	if (outcome == SMP_ABANDONED || outcome == SMP_SEND_FAILED) {
		peer->due_us = sm->now_us + MS(RETRY_MS);
	} else {
		peer->failures++;
		peer->timed_out = outcome == SMP_TIMEOUT;
		if (peer->timed_out)
			paths_suspect(sm, step->port);
		/* If its process has ended, the port has lost IsSM. */
		if (peer->failures >= GIVE_UP_AFTER && is_in_doubt(sm, peer))
			discovery_reread_port(sm, step->port);
	}
	end_poll(sm, peer, step);
	return true;
}

/* A Get's payload is free, so it tells a Weft master who asks. */
static void send_poll(struct sm *sm, struct peer *peer)
{
	static const struct step_kind kind = { MAD_GET, ATTR_SM_INFO, record_poll,
					       .excuse = excuse_poll };
	struct step step = { &kind, peer->port, .in_background = true };
	struct sm_info own = election_own_info(sm);

	own.sm_key = 0;
	if (!sm->host.dry_run)
		sm_info_encode(&own, step.request.data);
	peer->asking = true;
	peer->due_us = NEVER;
	step_send(sm, &step);
}

uint64_t peers_run(struct sm *sm)
{
	uint64_t next_us = NEVER;

	for (unsigned i = 0; i < sm->election->peers->len; i++) {
		struct peer *peer = peer_at(sm, i);

		if (!peer->asking && peer->due_us <= sm->now_us)
			send_poll(sm, peer);
		if (!peer->asking)
			next_us = earliest(next_us, peer->due_us);
		if (peer->failures && peer->heard_us + MS(WEFT_SILENCE_MS) > sm->now_us)
			next_us = earliest(next_us, peer->heard_us + MS(WEFT_SILENCE_MS));
		if (peer->offer_us > sm->now_us)
			next_us = earliest(next_us, peer->offer_us);
	}
	return next_us;
}

bool peers_are_known(const struct sm *sm)
{
	for (unsigned i = 0; i < sm->election->peers->len; i++) {
		const struct peer *peer = peer_at(sm, i);

		if (!peer->heard && peer->failures < (was_lost(sm, peer) ? 1 : GIVE_UP_AFTER))
			return false;
	}
	return true;
}

bool peers_are_in_doubt(const struct sm *sm)
{
	for (unsigned i = 0; i < sm->election->peers->len; i++)
		if (is_in_doubt(sm, peer_at(sm, i)))
			return true;
	return false;
}

bool sm_info_outranks(const struct sm_info *a, const struct sm_info *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}

bool peer_outranks_us(const struct sm *sm, const struct peer *peer)
{
	struct sm_info own = election_own_info(sm);

	return peer && sm_info_outranks(&peer->info, &own);
}

struct peer *peers_best(const struct sm *sm, unsigned states)
{
	struct peer *best = NULL;

	for (unsigned i = 0; i < sm->election->peers->len; i++) {
		struct peer *peer = peer_at(sm, i);

		if (peer->heard && !peer->foreign && peer->failures < GIVE_UP_AFTER &&
		    states & BIT(peer->info.state) &&
		    (!best || sm_info_outranks(&peer->info, &best->info)))
			best = peer;
	}
	return best;
}
