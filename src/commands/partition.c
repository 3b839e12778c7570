/* `weft partition` changes one tenant, and waits for the disk, the standbys and the ports. */
#include "apply/rekeying.h"
#include "base/guid_map.h"
#include "base/text.h"
#include "commands/durability.h"
#include "commands/handlers.h"
#include "commands/partition_arguments.h"
#include "fabric/vports.h"
#include "report/describe.h"
#include "sm/sm.h"

enum { TIMEOUT_MAX_S = 3600, GUIDS_PER_LOG_LINE = 16, GUIDS_PER_NOTICE = 8, CLIENT_BYTES = 128 };

struct order {
	struct tenant_change change;
	GArray *members;
	bool by_name;
	struct tenant_effect effect;
	GArray *guids; /* of the ports that must hold the change */
	/* The enum keys_state of the first of them, which a later change may not undo. */
	GArray *settled;
};

static void free_order(void *data)
{
	struct order *order = data;

	g_array_unref(order->members);
	g_array_unref(order->guids);
	g_array_unref(order->settled);
	tenant_effect_clear(&order->effect);
	g_free(order);
}

static json_t *describe_member(const struct fabric *fabric, uint64_t guid)
{
	uint32_t endpoint = fabric_find_endpoint(fabric, guid);

	return json_pack("{so so sb}", "guid", describe_guid(guid), "port",
			 describe_port(fabric, fabric_port_of(fabric, endpoint)), "guest",
			 fabric_is_guest(fabric, endpoint));
}

static json_t *describe_members(const struct fabric *fabric, const GArray *guids)
{
	json_t *members = json_array();

	for (unsigned i = 0; i < guids->len; i++)
		json_array_append_new(members,
				      describe_member(fabric, g_array_index(guids, uint64_t, i)));
	return members;
}

/* A machine's name covers neither its guests nor an adapter that this manager has not seen. */
static void note_unnamed_members(const struct sm *sm, const struct order *order, json_t *notices)
{
	const struct fabric *fabric = sm_fabric(sm);
	const struct tenants *tenants = sm_settings(sm)->tenants;
	g_autoptr(GHashTable) named = guid_map_new();
	g_autoptr(GString) list = g_string_new(NULL);
	unsigned count = 0;

	for (unsigned i = 0; i < order->change.member_count; i++)
		guid_map_set(named, order->change.members[i].guid, i);
	for (const struct tenant_member *member =
		     tenants_next_member(tenants, order->change.pkey, 0);
	     member; member = tenants_next_member(tenants, order->change.pkey, member->guid)) {
		uint32_t port = fabric_port_of(fabric, fabric_find_endpoint(fabric, member->guid));

		if (guid_map_get(named, member->guid) != NO_INDEX ||
		    (port != NO_INDEX &&
		     guid_map_get(named, fabric_endpoint_at(fabric, port)->guid) == NO_INDEX))
			continue;
		if (count++ < GUIDS_PER_NOTICE)
			g_string_append_printf(list, " " GUID_FORMAT, member->guid);
	}
	if (count > GUIDS_PER_NOTICE)
		g_string_append_printf(list, " and %u more", count - GUIDS_PER_NOTICE);
	if (count)
		json_array_append_new(
			notices,
			json_sprintf(
				"a name covers no guest and no port that has not been seen, so "
				"these stay members until they are removed by GUID:%s",
				list->str));
}

static json_t *describe_notices(const struct call *call, const struct order *order)
{
	const struct sm *sm = call->host->sm;
	const struct fabric *fabric = sm_fabric(sm);
	json_t *notices = json_array();

	if (order->change.action < TENANT_REMOVE &&
	    partitions_default_is_open(sm_settings(sm)->policy->partitions))
		json_array_append_new(
			notices,
			json_string("all hosts are full members of the default partition, so "
				    "tenants can still reach each other; make the partition "
				    "file say: Default=0x7fff : ALL=limited, SELF=full ;"));
	for (unsigned i = 0; i < order->change.member_count; i++) {
		uint64_t guid = order->change.members[i].guid;

		if (fabric_find_endpoint(fabric, guid) == NO_INDEX &&
		    fabric_find_node(fabric, guid) != NO_INDEX)
			json_array_append_new(notices,
					      json_sprintf(GUID_FORMAT
							   " is the GUID of a node and of no port",
							   guid));
	}
	if (order->change.action == TENANT_REMOVE && order->by_name)
		note_unnamed_members(sm, order, notices);
	return notices;
}

static json_t *describe_effect(const struct call *call, const struct order *order)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	const struct tenant_effect *effect = &order->effect;

	return json_pack("{so sb sb sb sb so so so so}", "pkey", describe_pkey(order->change.pkey),
			 "dry_run", argument_flag(call->arguments, "dry-run"), "created",
			 effect->created, "deleted", effect->deleted, "options_changed",
			 effect->options_changed, "added", describe_members(fabric, effect->added),
			 "changed", describe_members(fabric, effect->changed), "removed",
			 describe_members(fabric, effect->removed), "notices",
			 describe_notices(call, order));
}

static enum keys_state state_of(const struct call *call, const struct order *order, unsigned index)
{
	if (index < order->settled->len)
		return g_array_index(order->settled, enum keys_state, index);
	return rekeying_state(sm_rekeying(call->host->sm),
			      g_array_index(order->guids, uint64_t, index), order->change.pkey);
}

/* Lists the ports that do not hold the change. False if that matters to any of them. */
static bool describe_ports(const struct call *call, const struct order *order, json_t *ports)
{
	static const char *const names[] = { [KEYS_ABSENT] = "absent",
					     [KEYS_OUT_OF_SERVICE] = "out_of_service",
					     [KEYS_PENDING] = "pending",
					     [KEYS_NO_ROOM] = "no_room" };
	const struct fabric *fabric = sm_fabric(call->host->sm);
	bool installed = true;

	for (unsigned i = 0; i < order->guids->len; i++) {
		uint64_t guid = g_array_index(order->guids, uint64_t, i);
		enum keys_state state = state_of(call, order, i);

		if (state == KEYS_INSTALLED)
			continue;
		installed &= state != KEYS_PENDING && state != KEYS_NO_ROOM;

		json_t *member = describe_member(fabric, guid);
		bool is_down = state == KEYS_ABSENT && member_flag(member, "guest");

		json_object_set_new(member, "state",
				    json_string(is_down ? "guest_down" : names[state]));
		json_array_append_new(ports, member);
	}
	return installed;
}

static void await_outcome(struct call *call)
{
	struct order *order = call->state;
	struct sm *sm = call->host->sm;

	if (sm_status(sm).state != SM_MASTER) {
		call_refuse(
			call, ERROR_NOT_MASTER,
			"this manager stopped being the master; repeat the change on the new one");
		return;
	}
	while (order->settled->len < order->guids->len) {
		enum keys_state state = state_of(call, order, order->settled->len);

		if (state == KEYS_PENDING)
			break;
		g_array_append_val(order->settled, state);
	}
	if (durability_awaits(call, order->settled->len < order->guids->len, await_outcome))
		return;

	json_t *result = describe_effect(call, order), *ports = json_array();
	bool installed = describe_ports(call, order, ports);

	json_object_update_new(result,
			       json_pack("{sb so}", "installed", installed, "ports", ports));
	if (durability_describe(call, result) && installed)
		call_reply(call, result);
	else
		call_reply_bad_news(call, result);
}

static void log_guids(struct log *log, const char *subject, const char *verb, const GArray *guids)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < guids->len; i++) {
		g_string_append_printf(text, " " GUID_FORMAT, g_array_index(guids, uint64_t, i));
		if (i + 1 < guids->len && (i + 1) % GUIDS_PER_LOG_LINE)
			continue;
		log_info(log, "%s: %s%s", subject, verb, text->str);
		g_string_truncate(text, 0);
	}
}

static void log_effect(const struct call *call, const struct order *order)
{
	const struct tenant_effect *effect = &order->effect;
	const char *given = argument_text(call->arguments, "for");
	g_autofree char *client = given ? text_printable(given, CLIENT_BYTES) : NULL;
	struct log *log = call->host->log;
	g_autofree char *subject =
		g_strdup_printf("Tenant 0x%04x, by %s%s%s", order->change.pkey, call->caller->who,
				client ? " for " : "", client ? client : "");

	if (effect->created || effect->options_changed)
		log_info(log, "%s: %s", subject, effect->created ? "created" : "options changed");
	log_guids(log, subject, "added", effect->added);
	log_guids(log, subject, "changed", effect->changed);
	log_guids(log, subject, "removed", effect->removed);
	if (effect->deleted)
		log_info(log, "%s: deleted", subject);
}

/* A repeated `set` or deletion removes nobody, yet must wait for those that the first removed. */
static void list_awaited(const struct call *call, struct order *order)
{
	for (unsigned i = 0; i < order->members->len; i++)
		g_array_append_val(order->guids,
				   g_array_index(order->members, struct tenant_member, i).guid);
	if (order->change.action == TENANT_REPLACE || order->change.action == TENANT_DELETE)
		rekeying_list_leavers(sm_rekeying(call->host->sm), order->change.pkey,
				      order->guids);
}

void handle_partition(struct call *call)
{
	struct order *order = call_set_state(call, g_new0(struct order, 1), free_order);
	struct sm *sm = call->host->sm;
	bool dry_run = argument_flag(call->arguments, "dry-run");
	g_autoptr(GError) error = NULL;
	uint64_t timeout_s = DURABILITY_PATIENCE_S;

	order->members = g_array_new(FALSE, FALSE, sizeof(struct tenant_member));
	order->guids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	order->settled = g_array_new(FALSE, FALSE, sizeof(enum keys_state));
	if (!argument_number(call->arguments, "timeout", TIMEOUT_MAX_S, &timeout_s, &error) ||
	    !partition_read_change(call, &order->change, order->members, &order->by_name, &error) ||
	    !sm_change_tenant(sm, &order->change, dry_run, &order->effect, &error)) {
		call_fail_with(call, error);
		return;
	}
	if (dry_run) {
		call_reply(call, describe_effect(call, order));
		return;
	}
	log_effect(call, order);
	list_awaited(call, order);
	durability_begin(call, SECONDS(timeout_s));
	await_outcome(call);
}
