#include "sm/tenancy.h"

#include "apply/link_uses.h"
#include "base/error.h"
#include "sa/sa.h"
#include "state/drain_store.h"

/* Reading all tenants costs their number, and a standby has no use for each single change. */
enum { STANDBY_READ_GAP_MS = 1000 };

static const struct finding_kind tenant_conflict = {
	"tenant_conflict", SEVERITY_ERROR,
	"A tenant grants nothing while the partition file has its P_Key"
};

/* The plan must follow before the caller unreferences the result, which was in force until now. */
static struct settings *publish(struct tenancy *tenancy)
{
	struct settings *former = (struct settings *)tenancy->context->settings;

	tenancy->context->settings = settings_with_tenants(former, tenancy->tenants);
	return former;
}

static void check_conflicts(struct tenancy *tenancy)
{
	struct context *context = tenancy->context;
	g_autoptr(GError) conflict = NULL;

	if (tenant_store_check_policy(tenancy->tenants, context->settings->policy, &conflict))
		findings_close(context->findings, &tenant_conflict, NO_INDEX);
	else
		findings_raise(context->findings, &tenant_conflict, NO_INDEX, context->now_us, "%s",
			       conflict->message);
}

void tenancy_follow_reload(struct tenancy *tenancy)
{
	settings_unref(publish(tenancy));
	check_conflicts(tenancy);
}

static void read_tenants(struct tenancy *tenancy)
{
	const struct documents *documents = tenancy->archive->documents;
	unsigned unreadable;

	tenants_free(tenancy->tenants);
	tenancy->tenants = tenant_store_read(documents, &unreadable);
	tenancy->tenant_merges = documents_merge_count(documents, TENANTS_DOCUMENT);
	tenancy->read_us = tenancy->context->now_us;
	if (unreadable)
		log_error(
			tenancy->context->log,
			"%u entries of the tenant store cannot be read, and grant nothing; a later "
			"release may have written them",
			unreadable);
	tenancy_follow_reload(tenancy);
}

void tenancy_init(struct tenancy *tenancy, struct archive *archive, struct store *store)
{
	*tenancy = (struct tenancy){ archive->context, archive, store };
	read_tenants(tenancy);
	drain_store_read(archive->documents, store->drains);
	tenancy->drain_merges = documents_merge_count(archive->documents, DRAINS_DOCUMENT);
}

void tenancy_clear(struct tenancy *tenancy)
{
	tenants_free(tenancy->tenants);
}

static void touch(struct tenancy *tenancy, const GArray *guids, uint16_t lost_pkey, bool at_once)
{
	for (unsigned i = 0; i < guids->len; i++)
		rekeying_touch(&tenancy->apply->parts.rekeying, g_array_index(guids, uint64_t, i),
			       lost_pkey, at_once);
}

static void put_in_force(struct tenancy *tenancy, const struct tenant_change *change,
			 const struct tenant_effect *effect, bool at_once)
{
	struct parts *parts = &tenancy->apply->parts;
	struct settings *former = publish(tenancy);

	planner_follow_tenants(&parts->planner);
	settings_unref(former);
	touch(tenancy, effect->removed, change->pkey, at_once);
	touch(tenancy, effect->changed, change->pkey, at_once);
	touch(tenancy, effect->added, 0, at_once);

	/* Asking again for index 0 takes it from the port's other tenants. */
	for (unsigned i = 0; i < change->member_count; i++)
		if (change->members[i].index0)
			rekeying_touch(&parts->rekeying, change->members[i].guid, 0, at_once);
	if (effect->created || effect->deleted || effect->options_changed)
		sa_refresh_partition(parts->ledger.sa, change->pkey, tenancy->context->now_us);
	if (findings_find(tenancy->context->findings, &tenant_conflict, NO_INDEX))
		check_conflicts(tenancy);
}

bool tenancy_change(struct tenancy *tenancy, const struct tenant_change *change, bool dry_run,
		    bool at_once, struct tenant_effect *effect, GError **error)
{
	g_autoptr(GError) refusal = NULL;

	if (!tenant_store_check(tenancy->tenants, tenancy->context->settings->policy, change,
				&refusal) ||
	    !inheritance_admits_tenant(&tenancy->apply->parts.inheritance, change->pkey, &refusal))
		return error_set_code(error, ERROR_REFUSED, "%s", refusal->message);
	if (dry_run) {
		struct tenants *copy = tenants_copy(tenancy->tenants);

		tenant_store_apply(copy, NULL, change, effect);
		tenants_free(copy);
		return true;
	}
	tenant_store_apply(tenancy->tenants, tenancy->archive->documents, change, effect);
	put_in_force(tenancy, change, effect, at_once);
	return true;
}

static void follow_drains(struct tenancy *tenancy)
{
	store_save(tenancy->store);
	tenancy->apply->parts.router.graph_stale = true;
	agenda_want(&tenancy->apply->parts.agenda);
}

void tenancy_drain(struct tenancy *tenancy, uint32_t port, bool drained)
{
	const struct fabric *fabric = tenancy->context->fabric;
	struct documents *documents = tenancy->archive->documents;
	uint32_t peer = fabric->ports[port].peer;

	drain_store_set(documents, tenancy->store->drains, link_uses_name(fabric, port), drained);
	if (!drained && peer != NO_INDEX)
		drain_store_set(documents, tenancy->store->drains, link_uses_name(fabric, peer),
				false);
	follow_drains(tenancy);
}

uint64_t tenancy_run(struct tenancy *tenancy, bool is_standby)
{
	struct documents *documents = tenancy->archive->documents;
	uint64_t due_us = is_standby ? tenancy->read_us + MS(STANDBY_READ_GAP_MS) : 0;

	tenancy->apply->parts.inheritance.tenants_are_current = tenancy->archive->is_current;
	if (tenancy->drain_merges != documents_merge_count(documents, DRAINS_DOCUMENT)) {
		tenancy->drain_merges = documents_merge_count(documents, DRAINS_DOCUMENT);
		drain_store_read(documents, tenancy->store->drains);
		follow_drains(tenancy);
	}
	if (tenancy->tenant_merges == documents_merge_count(documents, TENANTS_DOCUMENT))
		return NEVER;
	if (tenancy->context->now_us < due_us)
		return due_us;
	read_tenants(tenancy);
	apply_follow_tenants(tenancy->apply);
	return NEVER;
}
