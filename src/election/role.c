#include "election/role.h"

#include "config/config.h"

void role_enter(struct role *role, enum sm_state state, char *note)
{
	static const char *const names[] = { "NOT-ACTIVE", "DISCOVERING", "STANDBY", "MASTER" };

	if (role->state != state)
		log_system(role->context->log, "Entering %s state", names[state]);
	if (note && g_strcmp0(note, role->note) != 0)
		log_info(role->context->log, "%s", note);
	role->state = state;
	g_free(role->note);
	role->note = note;
}

uint8_t role_priority(const struct role *role)
{
	uint8_t as_master = role->context->config->master_sm_priority;

	return role->state == SM_MASTER ? MAX(role->priority, as_master) : role->priority;
}

struct sm_info role_own_info(const struct role *role)
{
	/* A Weft master hands over only to a standby, so this gives the first copy time. */
	bool warming = role->state == SM_STANDBY && role->warming;

	return (struct sm_info){ role->context->own_guid, role->context->config->sm_key,
				 role->activity_count, role_priority(role),
				 warming ? SM_DISCOVERING : role->state };
}
