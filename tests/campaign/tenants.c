/*
 * An orchestrator moves hosts between tenants, on whichever manager it reaches. The campaign knows
 * only what a caller knows: a change that was acknowledged must hold, and any other may or may not.
 */
#include "campaign/trial.h"
#include "election/archive.h"

/* pkey_revoke_timeout_s, and the time to notice and to take a link down. */
#define REVOKED_WITHIN_US SECONDS(7)

struct call {
	struct trial *trial;
	struct manager *manager;
	uint64_t serial;
};

static bool is_acknowledged(void *context)
{
	const struct call *call = context;
	const struct archive *archive = sm_archive(call->manager->sm);
	unsigned copies = 0;

	for (unsigned i = 0; i < replication_count(archive->replication); i++) {
		struct replica replica = replication_replica(archive->replication, i);

		copies += replica_holds(&replica, call->serial);
	}
	return document_file_serial(archive->file) >= call->serial &&
	       copies == manager_count(call->trial) - 1;
}

static void note_wish(struct trial *trial, uint32_t port, unsigned tenant, enum standing standing,
		      bool certain)
{
	struct tenancy_record *record = &trial->ports[port].tenancies[tenant];

	record->standing = standing;
	record->in_doubt = !certain;
	record->granted |= BIT(standing + 1) - 1;
}

static void note_change(struct trial *trial, const struct tenant_change *change, uint32_t port,
			bool certain)
{
	unsigned tenant = change->pkey - FIRST_API_KEY;
	enum standing standing = change->members->limited ? LIMITED_MEMBER : FULL_MEMBER;
	bool clears = change->action == TENANT_REPLACE || change->action == TENANT_DELETE;

	for (uint32_t other = 0; clears && other < sim_port_count(trial->sim); other++)
		note_wish(trial, other, tenant, NO_MEMBER, certain);
	note_wish(trial, port, tenant, change->action >= TENANT_REMOVE ? NO_MEMBER : standing,
		  certain);
}

static void call_api(struct trial *trial, struct manager *manager, enum tenant_action action,
		     unsigned tenant, uint32_t port, uint64_t patience_us)
{
	struct tenant_member member = { trial->ports[port].own_guid, .limited = one_in(trial, 3),
					.index0 = one_in(trial, 3) };
	struct tenant_change change = { action,	      FIRST_API_KEY + tenant,
					TENANT_IPOIB, tenant_default_options(0),
					&member,      1 };
	struct tenant_effect effect = { 0 };

	change.options.ipoib = false;
	trial_tell(trial, "tenant 0x%x: action %u for %s", change.pkey, action,
		   node_of_port(trial, port)->description);
	if (!manager->sm || !sm_change_tenant(manager->sm, &change, false, &effect, NULL))
		return;
	tenant_effect_clear(&effect);
	note_change(trial, &change, port, false);
	trial->may_inherit |= manager_count(trial) > 1;

	struct call call = { trial, manager, documents_serial(sm_archive(manager->sm)->documents) };

	scenario_run_for(trial->scenario, 1);
	if (scenario_run_until(trial->scenario, is_acknowledged, &call, patience_us))
		note_change(trial, &change, port, true);
}

void tenants_change(struct trial *trial, uint32_t port)
{
	struct manager *manager = nth_manager(trial, draw(trial, manager_count(trial)));
	enum tenant_action action = one_in(trial, 2) ? TENANT_ADD : draw(trial, TENANT_DELETE + 1);
	unsigned tenant = draw(trial, API_TENANTS);

	call_api(trial,
		 scenario_master(trial->scenario) ? scenario_master(trial->scenario) : manager,
		 action, tenant, port, draw(trial, 100 << draw(trial, 14)));
}

static uint16_t api_key(unsigned tenant, enum standing standing)
{
	return (FIRST_API_KEY + tenant) | (standing == FULL_MEMBER ? PKEY_FULL : 0);
}

static enum standing standing_of(const struct trial *trial, uint32_t port, unsigned tenant)
{
	if (sim_has_pkey(trial->sim, port, api_key(tenant, FULL_MEMBER)))
		return FULL_MEMBER;
	return sim_has_pkey(trial->sim, port, api_key(tenant, LIMITED_MEMBER)) ? LIMITED_MEMBER
									       : NO_MEMBER;
}

bool tenants_granted(const struct port_history *history, uint16_t key)
{
	unsigned tenant = (key & PKEY_DEFAULT) - FIRST_API_KEY;

	return tenant < API_TENANTS && history->tenancies[tenant].granted &
					       BIT(key & PKEY_FULL ? FULL_MEMBER : LIMITED_MEMBER);
}

char *tenants_check(const struct trial *trial, uint32_t port, uint32_t owner, unsigned *key_count)
{
	for (unsigned tenant = 0; tenant < API_TENANTS; tenant++) {
		const struct tenancy_record *record = &trial->ports[owner].tenancies[tenant];
		enum standing held = standing_of(trial, port, tenant);

		*key_count += held != NO_MEMBER;
		if (!record->in_doubt && held != record->standing)
			return audit_complain(trial->sim, port,
					      "does not hold what was acknowledged for tenant 0x%x",
					      FIRST_API_KEY + tenant);
	}
	return NULL;
}

/* A host that falls silent cannot be made to give up its key, and must not go on using it. */
char *tenants_check_revocation(struct trial *trial, uint32_t port)
{
	struct manager *master = scenario_master(trial->scenario);
	struct sim_node *node = node_of_port(trial, port);
	char *complaint = NULL;

	call_api(trial, master, TENANT_ADD, 0, port, SECONDS(1));
	scenario_run_for(trial->scenario, SECONDS(1));
	if (standing_of(trial, port, 0) == NO_MEMBER)
		return audit_complain(trial->sim, port, "was not given its tenant's key");
	node->mute = one_in(trial, 2);
	call_api(trial, master, TENANT_REMOVE, 0, port, 0);
	scenario_run_for(trial->scenario, node->mute ? REVOKED_WITHIN_US : SECONDS(1));
	if (standing_of(trial, port, 0) != NO_MEMBER &&
	    sim_port(trial->sim, port)->info.state == LINK_ACTIVE)
		complaint = audit_complain(trial->sim, port, "keeps a revoked key past the limit");

	/* From now on it is a breach of safety if the key comes back. */
	trial->ports[port].tenancies[0] = (struct tenancy_record){ NO_MEMBER };
	node->mute = false;
	return complaint;
}
