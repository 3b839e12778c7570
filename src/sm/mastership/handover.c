#include "sm/mastership/handover.h"

#include "sm/core.h"
#include "sm/mastership/election.h"

enum {
	FIRST_RETRY_MS = 500,
	REFUSED_AFTER = 2,
	LAST_RETRY_MS = 10000,
	FIRST_PROD_GAP_MS = 500,
	/* OpenSM ignores a trap from its tenth repeat until it has stayed away for ten seconds. */
	LAST_PROD_GAP_MS = 12000,
	NOTICE_INFORMATIONAL = 4,
};

static void send_control(struct sm *sm, const struct step_kind *kind, uint32_t port,
			 enum sm_control control)
{
	struct step step = { kind, port, .request.modifier = control, .in_background = true };
	struct sm_info info = election_own_info(sm);

	info.state = control == SM_ACKNOWLEDGE ? SM_STANDBY : SM_MASTER;
	sm_info_encode(&info, step.request.data);
	step_send(sm, &step);
}

static bool record_told(struct sm *sm, const struct step *step, G_GNUC_UNUSED const uint8_t *data)
{
	if (step->request.modifier == SM_HANDOVER)
		sm->election->reminders = 0;
	election_poll(sm, step->port);
	return true;
}

static bool excuse_told(struct sm *sm, const struct step *step,
			G_GNUC_UNUSED enum smp_outcome outcome)
{
	election_poll(sm, step->port);
	return true;
}

void handover_tell(struct sm *sm, uint32_t port, enum sm_control control)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SM_INFO, record_told,
					       .excuse = excuse_told };

	send_control(sm, &kind, port, control);
}

static bool record_offer(struct sm *sm, const struct step *step, G_GNUC_UNUSED const uint8_t *data)
{
	struct peer *heir = peers_find(sm, step->port);

	sm->election->handing_over = sm->election->needs_heir = false;
	if (heir) {
		heir->info.state = SM_MASTER;
		heir->took_over = true;
		heir->refusals = 0;
	}
	return true;
}

bool handover_is_refused(const struct peer *heir)
{
	return heir->refusals >= REFUSED_AFTER;
}

/* Perhaps only the reply was lost, which the next poll shows. */
static bool excuse_offer(struct sm *sm, const struct step *step, enum smp_outcome outcome)
{
	struct peer *heir = peers_find(sm, step->port);

	sm->election->handing_over = false;
	if (!heir || outcome == SMP_ABANDONED)
		return true;
	heir->refusals++;
	heir->offer_gap_ms =
		heir->refusals == 1 ? FIRST_RETRY_MS : MIN(2 * heir->offer_gap_ms, LAST_RETRY_MS);
	heir->offer_us = sm->now_us + MS(heir->offer_gap_ms);
	election_poll(sm, step->port);
	return true;
}

static void send_offer(struct sm *sm, const struct peer *heir)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SM_INFO, record_offer,
					       .excuse = excuse_offer };

	if (!heir->refusals)
		log_info(sm->host.log, "Handing over to the manager on %s",
			 fabric_port_label(sm->fabric, heir->port).text);
	sm->election->handing_over = true;
	send_control(sm, &kind, heir->port, SM_HANDOVER);
}

void handover_offer(struct sm *sm, struct peer *heir)
{
	if (!sm->election->handing_over && sm->now_us >= heir->offer_us)
		send_offer(sm, heir);
}

/* What was last heard may be out of date, so any peer is worth a try, the likeliest first. */
static struct peer *next_heir(const struct sm *sm)
{
	struct peer *heir = peers_best(sm, BIT(SM_STANDBY));

	if (!heir)
		heir = peers_best(sm, BIT(SM_DISCOVERING));
	for (unsigned i = 0; !heir && i < sm->election->peers->len; i++) {
		struct peer *peer = &g_array_index(sm->election->peers, struct peer, i);

		if (!peer->foreign && !peer->bequeathed)
			heir = peer;
	}
	return heir;
}

void handover_bequeath(struct sm *sm)
{
	struct election *election = sm->election;

	while (election->needs_heir && !election->handing_over) {
		struct peer *heir = next_heir(sm);

		election->needs_heir = heir;
		if (!heir)
			return;
		heir->heard = false;
		heir->bequeathed = true;
		send_offer(sm, heir);
	}
}

void handover_prod_soon(struct sm *sm)
{
	sm->election->prod_us = sm->now_us;
	sm->election->prod_gap_ms = FIRST_PROD_GAP_MS;
}

void handover_prod(struct sm *sm, const struct peer *master)
{
	struct election *election = sm->election;
	const struct port_info *own = &port_at(sm, sm->fabric->own_port)->info;
	struct local_change_details details = { own->lid,
						.capabilities = own->capabilities | CAP_IS_SM };
	struct notice notice = { true, NOTICE_INFORMATIONAL,
				 fabric_node_of(sm->fabric, sm->fabric->own_port)->info.type,
				 TRAP_LOCAL_CHANGE, own->lid };
	struct smp smp = { MAD_BASE_VERSION, MAD_CLASS_SM,	SMP_CLASS_VERSION,
			   MAD_TRAP,	     .tid = sm->now_us, .attribute = ATTR_NOTICE };
	struct mad_address address = { port_at(sm, master->port)->info.lid, .sl = own->sm_sl };

	if (sm->now_us < election->prod_us)
		return;
	election->prod_us = sm->now_us + MS(election->prod_gap_ms);
	election->prod_gap_ms = MIN(2 * election->prod_gap_ms, LAST_PROD_GAP_MS);
	local_change_details_encode(&details, notice.details);
	notice_encode(&notice, smp.data);
	if (lid_is_unicast(own->lid) && lid_is_unicast(address.lid))
		smp_send_unanswered(sm, &smp, &address);
}
