/* Answers other managers' SMInfo requests. They bypass the port's own agent and its M_Key check. */
#include "sm/core.h"
#include "sm/mastership/election.h"
#include "sm/mastership/role.h"

enum { PROTECTION_HIDES_KEY = 1, PROTECTION_DROPS_GET = 2 };

/* The sminfo tool sends SM_Key 0. Anyone who can send a Set can also read the key. */
static bool may_obey(const struct sm *sm, uint32_t control, const struct sm_info *sender)
{
	if (sm->election->stopping || sm->config->ignore_other_sm ||
	    (sm->config->sm_key && sender->sm_key && sender->sm_key != sm->config->sm_key) ||
	    sender->state != (control == SM_ACKNOWLEDGE ? SM_STANDBY : SM_MASTER))
		return false;
	switch (control) {
	case SM_HANDOVER:
		return sm->state != SM_NOT_ACTIVE;
	case SM_ACKNOWLEDGE:
		return true;
	case SM_DISABLE:
	case SM_GO_STANDBY:
		return sm->state == SM_STANDBY || sm->state == SM_NOT_ACTIVE;
	case SM_DISCOVER:
		return sm->state == SM_STANDBY || sm->state == SM_DISCOVERING;
	default:
		return false;
	}
}

static void obey(struct sm *sm, uint32_t control, const struct sm_info *sender)
{
	if (control == SM_HANDOVER)
		role_take_over(sm, sender->guid);
	else if (control == SM_DISABLE)
		role_deactivate(sm);
	else if ((control == SM_GO_STANDBY && sm->state == SM_NOT_ACTIVE) ||
		 (control == SM_DISCOVER && sm->state == SM_STANDBY))
		role_discover(sm);
}

/* As the port holds it; as configured if the port has not been read, or hid its key. */
static struct port_info own_protection(const struct sm *sm)
{
	uint32_t own = sm->fabric->own_port;
	struct port_info info = { .m_key_protection = sm->config->m_key_protection_level };
	bool known = own != NO_INDEX && port_at(sm, own)->known;

	if (known)
		info = port_at(sm, own)->info;
	if (!known || (!info.m_key && info.m_key_protection == PROTECTION_HIDES_KEY))
		info.m_key = sm->config->m_key;
	return info;
}

void election_receive(struct sm *sm, const struct smp *smp, const struct mad_address *source)
{
	struct port_info own = own_protection(sm);
	bool wrong_key = own.m_key && smp->m_key != own.m_key;
	struct smp reply = *smp;
	struct sm_info sender;

	if (wrong_key && (smp->method == MAD_SET || own.m_key_protection >= PROTECTION_DROPS_GET)) {
		sm->counters.bad_packets++;
		return;
	}
	sm_info_decode(&sender, smp->data);
	reply.method = MAD_GET_RESPONSE;
	reply.status = smp->mgmt_class == MAD_CLASS_SM_DIRECTED ? MAD_STATUS_RETURNING : 0;
	memset(reply.data, 0, sizeof(reply.data));
	if (smp->attribute != ATTR_SM_INFO) {
		reply.status |= MAD_STATUS_BAD_ATTRIBUTE;
		smp_send_unanswered(sm, &reply, source);
		return;
	}
	if (smp->method == MAD_SET && may_obey(sm, smp->modifier, &sender))
		obey(sm, smp->modifier, &sender);
	else if (smp->method == MAD_SET)
		reply.status |= MAD_STATUS_BAD_VALUE;
	else
		election_heard_from(sm, &sender);
	sm->election->activity_count = peers_next_activity(sm->election->activity_count);

	struct sm_info info = election_own_info(sm);

	if (wrong_key && own.m_key_protection == PROTECTION_HIDES_KEY)
		info.sm_key = 0;
	sm_info_encode(&info, reply.data);
	smp_send_unanswered(sm, &reply, source);
}
