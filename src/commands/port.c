/* `weft port` resets, disables or enables switches' ports, unless that would cut too much off. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "monitor/recorder.h"
#include "report/capacity.h"
#include "report/describe.h"

static const struct action {
	const char *verb, *done;
} actions[] = {
	[PORT_ORDER_RESET] = { "reset", "reset" },
	[PORT_ORDER_DISABLE] = { "disable", "disabled" },
	[PORT_ORDER_ENABLE] = { "enable", "enabled" },
};

enum { PATIENCE_S = 10 };

struct orders {
	enum port_order order;
	GArray *ports;
	uint64_t deadline_us;
	struct sm *given_to; /* NULL unless the orders stand */
};

/* An order that waited on would be carried out on a fabric that it was never checked against. */
static void take_back(struct orders *orders)
{
	for (unsigned i = 0; orders->given_to && i < orders->ports->len; i++)
		sm_order_port(orders->given_to, g_array_index(orders->ports, uint32_t, i),
			      PORT_ORDER_NONE);
	orders->given_to = NULL;
}

static void free_orders(void *state)
{
	struct orders *orders = state;

	take_back(orders);
	g_array_unref(orders->ports);
	g_free(orders);
}

static void await_switches(struct call *call)
{
	struct orders *orders = call->state;
	const struct sm *sm = call->host->sm;
	bool late = call->host->now_us >= orders->deadline_us, all_done = true;

	for (unsigned i = 0; i < orders->ports->len; i++)
		all_done &= !sm_port_order_waits(sm, g_array_index(orders->ports, uint32_t, i));
	if (!late && (!all_done || !sm_status(sm).settled)) {
		call_await_turns(call, orders->deadline_us, await_switches);
		return;
	}

	json_t *ports = json_array();

	for (unsigned i = 0; i < orders->ports->len; i++) {
		uint32_t port = g_array_index(orders->ports, uint32_t, i);
		bool disabled = sm_fabric(sm)->ports[port].info.phys_state == PHYS_DISABLED;
		bool done = !sm_port_order_waits(sm, port) &&
			    disabled == (orders->order == PORT_ORDER_DISABLE);

		all_done &= done;
		json_array_append_new(
			ports,
			json_pack("{so sb ss}", "port", describe_port(sm_fabric(sm), port), "done",
				  done, "state",
				  disabled ? "disabled"
					   : link_state_name(port_state(sm_fabric(sm), port))));
	}
	take_back(orders);
	(all_done ? call_reply : call_reply_bad_news)(
		call, json_pack("{ss so}", "action", actions[orders->order].done, "ports", ports));
}

/* The port to set: that end of the link which the manager reaches without it, and a switch's. */
static uint32_t choose_end(const struct fabric *fabric, const bool *reached, uint32_t port,
			   enum port_order order)
{
	const uint32_t ends[] = { port, port_far_end(fabric, port) };
	uint32_t best = NO_INDEX;

	for (unsigned i = G_N_ELEMENTS(ends); i-- > 0;) {
		if (ends[i] == NO_INDEX || !fabric_on_switch(fabric, ends[i]) ||
		    !reached[fabric_end_port(fabric, ends[i])])
			continue;
		if (order == PORT_ORDER_ENABLE &&
		    fabric->ports[ends[i]].info.phys_state == PHYS_DISABLED)
			return ends[i];
		best = ends[i];
	}
	return best;
}

/*
 * What the manager reaches without the targets' links, which may be NULL, and without those that
 * another order is taking down. With `unplugged`, it must also do without all that is drained.
 */
static bool *reach_without(const struct sm *sm, const GArray *targets, bool unplugged)
{
	const struct fabric *fabric = sm_fabric(sm);
	g_autofree bool *out = g_new(bool, fabric->port_count);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		out[port] = sm_port_order_waits(sm, port) ||
			    (unplugged && sm_is_drained(sm, port)) ||
			    (fabric->ports[port].number && port_state(fabric, port) == LINK_DOWN);
	for (unsigned i = 0; targets && i < targets->len; i++)
		out[names_port(fabric, &g_array_index(targets, struct target, i))] = true;
	return capacity_reach(fabric, out, fabric->own_port);
}

/* Fails the call and returns false if losing the links would part a switch from the manager. */
static bool spares_switches(struct call *call, const GArray *targets, const bool *reached)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	g_autofree bool *sure_before = reach_without(call->host->sm, NULL, true);
	g_autofree bool *sure = reach_without(call->host->sm, targets, true);

	for (uint32_t sw = 0; sw < fabric->switch_count && !call->answered; sw++) {
		uint32_t port0 = switch_port0(fabric, sw);

		if (fabric_node_of(fabric, port0)->present &&
		    (!reached[port0] || (sure_before[port0] && !sure[port0])))
			call_refuse(
				call, ERROR_REFUSED,
				"that would cut the manager off from %s%s; nothing was changed, "
				"and --force does it anyway",
				fabric_port_label(fabric, port0).text,
				reached[port0] ? " once what is drained is unplugged" : "");
	}
	return !call->answered;
}

/* Fails the call and returns false if the orders cannot or must not be carried out. */
static bool choose_ports(struct call *call, const GArray *targets, struct orders *orders)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	bool harmless = orders->order == PORT_ORDER_ENABLE;
	g_autofree bool *reached = reach_without(call->host->sm, harmless ? NULL : targets, false);

	for (unsigned i = 0; i < targets->len; i++) {
		uint32_t named = names_port(fabric, &g_array_index(targets, struct target, i));
		uint32_t port = choose_end(fabric, reached, named, orders->order);

		if (!fabric->ports[named].number)
			call_fail_usage(call, "name a port of %s, as NODE:PORT",
					fabric_port_label(fabric, named).text);
		else if (port == NO_INDEX)
			call_refuse(call, ERROR_REFUSED,
				    "the manager would be cut off from %s, or is already; nothing "
				    "was changed",
				    fabric_port_label(fabric, named).text);
		if (call->answered)
			return false;
		g_array_append_val(orders->ports, port);
	}
	return harmless || argument_flag(call->arguments, "force") ||
	       spares_switches(call, targets, reached);
}

void handle_port(struct call *call)
{
	enum port_order order = PORT_ORDER_RESET;

	while (order <= PORT_ORDER_ENABLE &&
	       g_ascii_strcasecmp(actions[order].verb, argument_text(call->arguments, "action")) !=
		       0)
		order++;
	if (order > PORT_ORDER_ENABLE) {
		call_fail_usage(call, "the action must be reset, disable or enable");
		return;
	}

	g_autoptr(GArray) targets =
		snapshot_needs_master(call) ? call_find_nodes(call, "node", NAMING_STRICT) : NULL;
	struct orders *orders = call_set_state(call, g_new(struct orders, 1), free_orders);

	*orders = (struct orders){ order, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
				   call->host->now_us + SECONDS(PATIENCE_S) };
	if (!targets || !choose_ports(call, targets, orders))
		return;
	for (unsigned i = 0; i < orders->ports->len; i++) {
		uint32_t port = g_array_index(orders->ports, uint32_t, i);
		g_autofree char *text =
			g_strdup_printf("%s %s", actions[order].done,
					fabric_link_label(sm_fabric(call->host->sm), port).text);

		log_info(call->host->log, "%s %s", call->caller->who, text);
		recorder_add_order(call->host->recorder, HISTORY_COMMAND, call->caller->who, port,
				   text);
		sm_order_port(call->host->sm, port, order);
	}
	orders->given_to = call->host->sm;
	call_await_turns(call, orders->deadline_us, await_switches);
}
