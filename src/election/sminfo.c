#include "election/sminfo.h"

#include "config/security.h"

enum { PROTECTION_HIDES_KEY = 1, PROTECTION_DROPS_GET = 2 };

/* The sminfo tool sends SM_Key 0. Anyone who can send a Set can also read the key. */
static bool may_obey(const struct election *election, uint32_t control,
		     const struct sm_info *sender)
{
	const struct config *config = election->context->config;
	enum sm_state state = election->role.state;

	if (election->stopping || config->ignore_other_sm ||
	    !config_allows_sm(config, sender->guid) ||
	    (config->sm_key && sender->sm_key && sender->sm_key != config->sm_key) ||
	    sender->state != (control == SM_ACKNOWLEDGE ? SM_STANDBY : SM_MASTER))
		return false;
	switch (control) {
	case SM_HANDOVER:
		return state != SM_NOT_ACTIVE;
	case SM_ACKNOWLEDGE:
		return true;
	case SM_DISABLE:
	case SM_GO_STANDBY:
		return state == SM_STANDBY || state == SM_NOT_ACTIVE;
	case SM_DISCOVER:
		return state == SM_STANDBY || state == SM_DISCOVERING;
	default:
		return false;
	}
}

static void obey(struct election *election, uint32_t control, const struct sm_info *sender)
{
	if (control == SM_HANDOVER)
		move_take_over(election, sender->guid);
	else if (control == SM_DISABLE)
		move_deactivate(election);
	else if ((control == SM_GO_STANDBY && election->role.state == SM_NOT_ACTIVE) ||
		 (control == SM_DISCOVER && election->role.state == SM_STANDBY))
		move_discover(election);
}

/* As the port holds it; as configured if the port has not been read, or hid its key. */
static struct port_info own_protection(const struct context *context)
{
	const struct fabric *fabric = context->fabric;
	struct port_info info = { .m_key_protection = context->config->m_key_protection_level };
	bool known = fabric->own_port != NO_INDEX && fabric->ports[fabric->own_port].known;

	if (known)
		info = fabric->ports[fabric->own_port].info;
	if (!known || (!info.m_key && info.m_key_protection == PROTECTION_HIDES_KEY))
		info.m_key = config_m_key_of(context->config, context->own_guid);
	return info;
}

void sminfo_receive(struct election *election, const struct smp *smp,
		    const struct mad_address *source)
{
	struct port_info own = own_protection(election->context);
	bool wrong_key = own.m_key && smp->m_key != own.m_key;
	struct smp reply = *smp;
	struct sm_info sender;

	if (wrong_key && (smp->method == MAD_SET || own.m_key_protection >= PROTECTION_DROPS_GET)) {
		election->context->counters.bad_packets++;
		return;
	}
	sm_info_decode(&sender, smp->data);
	reply.method = MAD_GET_RESPONSE;
	reply.status = smp->mgmt_class == MAD_CLASS_SM_DIRECTED ? MAD_STATUS_RETURNING : 0;
	memset(reply.data, 0, sizeof(reply.data));
	if (smp->attribute != ATTR_SM_INFO) {
		reply.status |= MAD_STATUS_BAD_ATTRIBUTE;
		sender_post(election->survey->sender, &reply, source);
		return;
	}
	if (smp->method == MAD_SET && may_obey(election, smp->modifier, &sender))
		obey(election, smp->modifier, &sender);
	else if (smp->method == MAD_SET)
		reply.status |= MAD_STATUS_BAD_VALUE;
	else
		election_heard_from(election, &sender);
	election->role.activity_count = remote_sms_next_activity(election->role.activity_count);

	struct sm_info info = role_own_info(&election->role);

	if (wrong_key && own.m_key_protection == PROTECTION_HIDES_KEY)
		info.sm_key = 0;
	sm_info_encode(&info, reply.data);
	sender_post(election->survey->sender, &reply, source);
}
