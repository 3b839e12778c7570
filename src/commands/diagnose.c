/* `weft diagnose` says whether the fabric is slowing some hosts, or a job. */
#include "report/diagnose.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "sm/sm.h"

static bool holds_key(const struct fabric_endpoint *endpoint, uint16_t pkey)
{
	for (unsigned i = 0; pkey && i < endpoint->pkeys.count; i++)
		if ((endpoint->pkeys.keys[i] & PKEY_DEFAULT) == pkey)
			return true;
	return false;
}

/* The adapters' ports that hold the key, or last did. Fails the call if there are none. */
static GArray *find_tenant(struct call *call)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct target));
	g_autoptr(GError) error = NULL;
	uint64_t pkey = 0;

	if (!argument_number(call->arguments, "tenant", UINT16_MAX, &pkey, &error)) {
		call_fail_with(call, error);
		return NULL;
	}
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (!fabric_on_switch(fabric, port) && fabric_is_end_port(fabric, port) &&
		    holds_key(fabric_endpoint_at(fabric, port), pkey & PKEY_DEFAULT))
			g_array_append_vals(targets,
					    &(struct target){ fabric->ports[port].node, port }, 1);
	if (targets->len)
		return g_steal_pointer(&targets);
	call_refuse(call, ERROR_NOT_FOUND, "no host holds the P_Key 0x%04" PRIx64, pkey);
	return NULL;
}

/* The snapshot is of the whole fabric, since the routes may cross any of it. */
static void diagnose(struct call *call)
{
	struct snapshot *snapshot = call->state;

	if (argument_text(call->arguments, "tenant"))
		snapshot->targets = find_tenant(call);
	else
		snapshot->targets = call_find_nodes(call, "hosts", NAMING_LOOSE);
	if (snapshot->targets)
		snapshot_run(call, report_diagnose, snapshot_answer);
}

void handle_diagnose(struct call *call)
{
	if (!json_object_get(call->arguments, "hosts") == !argument_text(call->arguments, "tenant"))
		call_fail_usage(call, "name either some hosts or a --tenant");
	else if (snapshot_needs_master(call))
		snapshot_await(call, NAMING_LOOSE, SNAPSHOT_READINGS | SNAPSHOT_HISTORY, diagnose);
}
