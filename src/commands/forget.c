/* `weft forget` accepts that nodes or cables are gone for good, and clears cables' records. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "monitor/monitor.h"
#include "report/describe.h"

enum { CABLES_LISTED = 2000 };

static void await_findings(struct call *call)
{
	if (monitor_is_current(call->host->monitor) || !sm_status(call->host->sm).subnet_up)
		call_reply(call, g_steal_pointer(&call->state));
	else
		call_await_turns(call, NEVER, await_findings);
}

static void free_result(void *result)
{
	json_decref(result);
}

/* Returns how many of the ports had lost a cable. */
static unsigned forget_cables(struct call *call, const GArray *ports, json_t *list)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	unsigned count = 0;

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), far = port_far_end(fabric, port);

		if (far == NO_INDEX || fabric->ports[port].peer != NO_INDEX)
			continue;
		if (count++ < CABLES_LISTED)
			json_array_append_new(list, json_pack("{so so}", "from",
							      describe_port(fabric, port), "to",
							      describe_port(fabric, far)));
		monitor_forget(call->host->monitor, port);
	}
	return count;
}

static void record(struct call *call, uint32_t port)
{
	g_autofree char *text = g_strdup_printf(
		"forgot %s", port == NO_INDEX
				     ? "all that is gone"
				     : fabric_port_label(sm_fabric(call->host->sm), port).text);

	log_info(call->host->log, "%s %s", call->caller->who, text);
	recorder_add_order(call->host->recorder, HISTORY_FORGET, call->caller->who, port, text);
}

void handle_forget(struct call *call)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	bool all = argument_flag(call->arguments, "all");
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t)), targets = NULL;

	if (all == (json_object_get(call->arguments, "node") != NULL))
		call_fail_usage(call, "name what to forget, or else give --all");
	else if (snapshot_needs_master(call) && !all)
		targets = call_find_nodes(call, "node", NAMING_STRICT);
	if (call->answered)
		return;
	for (uint32_t port = 0; all && port < fabric->port_count; port++)
		g_array_append_val(ports, port);
	if (all)
		record(call, NO_INDEX);
	for (unsigned i = 0; targets && i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);

		names_list_ports(fabric, target, ports);
		record(call, target->port == NO_INDEX ? fabric->nodes[target->node].first_port
						      : target->port);
	}

	json_t *cables = json_array();
	unsigned count = forget_cables(call, ports, cables);

	call_set_state(call,
		       json_pack("{si so sb}", "forgotten", count, "cables", cables,
				 "records_cleared", !all),
		       free_result);
	call_await_turns(call, call->host->now_us, await_findings);
}
