#include "election/handover.h"

enum {
	FIRST_RETRY_MS = 500,
	REFUSED_AFTER = 2,
	LAST_RETRY_MS = 10000,
	FIRST_TRAP_GAP_MS = 500,
	/* OpenSM ignores a trap from its tenth repeat until it has stayed away for ten seconds. */
	LAST_TRAP_GAP_MS = 12000,
	NOTICE_INFORMATIONAL = 4,
};

static struct sender *sender_of(const struct handover *handover)
{
	return handover->sms->role->discovery->survey.sender;
}

static void send_control(struct handover *handover, const struct step_kind *kind, uint32_t port,
			 enum sm_control control)
{
	struct step step = { kind, handover, port, control, .in_background = true };
	struct sm_info info = role_own_info(handover->sms->role);

	info.state = control == SM_ACKNOWLEDGE ? SM_STANDBY : SM_MASTER;
	sm_info_encode(&info, step.data);
	sender_send(sender_of(handover), &step);
}

static bool record_told(void *owner, const struct step *step, G_GNUC_UNUSED const uint8_t *data)
{
	struct handover *handover = owner;

	if (step->modifier == SM_HANDOVER)
		handover->reminders = 0;
	remote_sms_poll(handover->sms, step->port);
	return true;
}

static bool fail_told(void *owner, const struct step *step, G_GNUC_UNUSED enum step_failure failure)
{
	remote_sms_poll(((struct handover *)owner)->sms, step->port);
	return true;
}

void handover_tell(struct handover *handover, uint32_t port, enum sm_control control)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SM_INFO, record_told, fail_told };

	send_control(handover, &kind, port, control);
}

static bool record_offer(void *owner, const struct step *step, G_GNUC_UNUSED const uint8_t *data)
{
	struct handover *handover = owner;
	struct remote_sm *successor = remote_sms_find(handover->sms, step->port);

	handover->offering = handover->needs_successor = false;
	if (successor) {
		successor->info.state = SM_MASTER;
		successor->took_over = true;
		successor->refusals = 0;
	}
	return true;
}

bool handover_is_refused(const struct remote_sm *successor)
{
	return successor->refusals >= REFUSED_AFTER;
}

/* Perhaps only the reply was lost, which the next poll shows. */
static bool fail_offer(void *owner, const struct step *step, enum step_failure failure)
{
	struct handover *handover = owner;
	struct remote_sm *successor = remote_sms_find(handover->sms, step->port);
	uint64_t now_us = handover->sms->context->now_us;

	handover->offering = false;
	if (!successor || (failure == STEP_VOID && !sender_of(handover)->outage))
		return true;
	successor->offer_gap_ms = ++successor->refusals == 1
					  ? FIRST_RETRY_MS
					  : MIN(2 * successor->offer_gap_ms, LAST_RETRY_MS);
	successor->offer_us = now_us + MS(successor->offer_gap_ms);
	remote_sms_poll(handover->sms, step->port);
	return true;
}

static void send_offer(struct handover *handover, const struct remote_sm *successor)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SM_INFO, record_offer, fail_offer };
	const struct context *context = handover->sms->context;

	if (!successor->refusals)
		log_info(context->log, "Handing over to the manager on %s",
			 fabric_port_label(context->fabric, successor->port).text);
	handover->offering = true;
	send_control(handover, &kind, successor->port, SM_HANDOVER);
}

void handover_offer(struct handover *handover, struct remote_sm *successor)
{
	if (!handover->offering && handover->sms->context->now_us >= successor->offer_us)
		send_offer(handover, successor);
}

/* What was last heard may be out of date, so any manager is worth a try, the likeliest first. */
static struct remote_sm *next_successor(const struct handover *handover)
{
	const struct remote_sms *sms = handover->sms;
	struct remote_sm *successor = remote_sms_find(
		sms, fabric_find_port(sms->context->fabric, handover->preferred_guid));

	if (!successor || !successor->heard || successor->foreign ||
	    successor->info.state != SM_STANDBY)
		successor = remote_sms_best(sms, BIT(SM_STANDBY));
	if (!successor)
		successor = remote_sms_best(sms, BIT(SM_DISCOVERING));
	FOR_REMOTE_SMS(remote, sms)
		if (!successor && !remote->foreign && !remote->offered_at_stop)
			successor = remote;
	return successor;
}

void handover_at_stop(struct handover *handover)
{
	while (handover->needs_successor && !handover->offering) {
		struct remote_sm *successor = next_successor(handover);

		handover->needs_successor = successor;
		if (!successor)
			return;
		successor->heard = false;
		successor->offered_at_stop = true;
		send_offer(handover, successor);
	}
}

void handover_trap_soon(struct handover *handover)
{
	handover->trap_us = handover->sms->context->now_us;
	handover->trap_gap_ms = FIRST_TRAP_GAP_MS;
}

void handover_send_trap(struct handover *handover, const struct remote_sm *master)
{
	const struct context *context = handover->sms->context;
	const struct fabric *fabric = context->fabric;
	const struct port_info *own = &fabric->ports[fabric->own_port].info;
	struct local_change_details details = { own->lid,
						.capabilities = own->capabilities | CAP_IS_SM };
	struct notice notice = { true, NOTICE_INFORMATIONAL,
				 fabric_node_of(fabric, fabric->own_port)->info.type,
				 TRAP_LOCAL_CHANGE, own->lid };
	struct smp smp = { MAD_BASE_VERSION, MAD_CLASS_SM,	     SMP_CLASS_VERSION,
			   MAD_TRAP,	     .tid = context->now_us, .attribute = ATTR_NOTICE };
	struct mad_address address = { fabric->ports[master->port].info.lid, .sl = own->sm_sl };

	if (context->now_us < handover->trap_us)
		return;
	handover->trap_us = context->now_us + MS(handover->trap_gap_ms);
	handover->trap_gap_ms = MIN(2 * handover->trap_gap_ms, LAST_TRAP_GAP_MS);
	local_change_details_encode(&details, notice.details);
	notice_encode(&notice, smp.data);
	if (lid_is_unicast(own->lid) && lid_is_unicast(address.lid))
		sender_post(sender_of(handover), &smp, &address);
}
