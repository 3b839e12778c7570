#include "sm/paths.h"

#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/pass.h"
#include "sm/probes.h"

static bool is_local(const struct sm *sm, uint32_t port)
{
	return fabric_end_port(sm->fabric, port) == sm->fabric->own_port;
}

uint32_t paths_last_exit(const struct sm *sm, uint32_t port)
{
	uint32_t node = port_at(sm, port)->node;
	uint32_t entry = is_switch(sm, node) ? sm->nodes[node].via : port;

	return is_local(sm, port) || entry == NO_INDEX ? NO_INDEX : port_at(sm, entry)->peer;
}

bool paths_reach(const struct sm *sm, uint32_t port)
{
	uint32_t exit = paths_last_exit(sm, port);

	if (exit == NO_INDEX)
		return is_local(sm, port);
	return is_local(sm, exit) || sm->nodes[port_at(sm, exit)->node].via != NO_INDEX;
}

uint32_t paths_port_of_node(const struct sm *sm, uint32_t node)
{
	unsigned last = is_switch(sm, node) ? 0 : node_at(sm, node)->info.port_count;

	for (unsigned number = 0; number <= last; number++)
		if (paths_reach(sm, port_of(sm, node, number)))
			return port_of(sm, node, number);
	return NO_INDEX;
}

bool paths_route(const struct sm *sm, uint32_t port, bool beyond, struct smp_route *route)
{
	uint8_t backwards[SMP_HOPS_MAX];
	unsigned hops = 0;

	if (beyond)
		backwards[hops++] = port_at(sm, port)->number;
	while (port != NO_INDEX && !is_local(sm, port)) {
		port = paths_last_exit(sm, port);
		if (port == NO_INDEX || hops == SMP_HOPS_MAX)
			return false;
		backwards[hops++] = port_at(sm, port)->number;
	}
	route->hops = hops;
	for (unsigned hop = 1; hop <= hops; hop++)
		route->ports[hop] = backwards[hops - hop];
	return true;
}

uint32_t paths_near_end(const struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	return peer != NO_INDEX && paths_last_exit(sm, port) == peer ? peer : port;
}

bool paths_intact(const struct sm *sm, const struct smp_route *route, bool beyond)
{
	uint32_t port = sm->fabric->own_port;

	for (unsigned hop = 1; hop <= route->hops; hop++) {
		if (port == NO_INDEX ||
		    route->ports[hop] >= port_slots(sm, port_at(sm, port)->node))
			return false;

		uint32_t exit = port_of(sm, port_at(sm, port)->node, route->ports[hop]);

		if (beyond && hop == route->hops)
			return port_is_up(sm, exit);
		port = port_at(sm, exit)->peer;
	}
	return !route->hops || port != NO_INDEX;
}

uint32_t paths_find_stray(const struct sm *sm, const struct smp_route *route, bool beyond,
			  const uint8_t *entries)
{
	uint32_t port = sm->fabric->own_port;

	if (!paths_intact(sm, route, beyond))
		return NO_INDEX;
	for (unsigned hop = 1; hop + beyond <= route->hops; hop++) {
		uint32_t exit = port_of(sm, port_at(sm, port)->node, route->ports[hop]);

		port = port_at(sm, exit)->peer;
		if (entries[hop] && entries[hop] != port_at(sm, port)->number &&
		    !sm->ports[exit].probe.misreports)
			return exit;
	}
	return NO_INDEX;
}

static void enter(struct sm *sm, GQueue *frontier, uint32_t exit)
{
	uint32_t entry = port_at(sm, exit)->peer;

	if (entry == NO_INDEX || !fabric_on_switch(sm->fabric, entry) || is_local(sm, entry))
		return;

	uint32_t node = port_at(sm, entry)->node;

	if (sm->nodes[node].via != NO_INDEX)
		return;
	sm->nodes[node].via = entry;
	g_queue_push_tail(&frontier[sm->nodes[node].silent], GUINT_TO_POINTER(node));
}

/* Breadth first, and through a silent switch only where there is no other way. */
static void search(struct sm *sm)
{
	GQueue frontier[2] = { G_QUEUE_INIT, G_QUEUE_INIT };
	uint32_t own = sm->fabric->own_port;

	if (fabric_on_switch(sm->fabric, own))
		g_queue_push_tail(&frontier[0], GUINT_TO_POINTER(port_at(sm, own)->node));
	else
		enter(sm, frontier, own);
	while (frontier[0].length || frontier[1].length) {
		uint32_t node = GPOINTER_TO_UINT(g_queue_pop_head(&frontier[!frontier[0].length]));

		for (unsigned number = 1; number < port_slots(sm, node); number++)
			enter(sm, frontier, port_of(sm, node, number));
	}
}

/* What could not be done while a switch was out of reach is to be done now. */
static void resume(struct sm *sm, uint32_t node)
{
	discovery_visit(sm, node);
	pass_want_node(sm, node);
	for (unsigned number = 1; number < port_slots(sm, node); number++) {
		uint32_t peer = port_at(sm, port_of(sm, node, number))->peer;

		if (peer != NO_INDEX && !fabric_on_switch(sm->fabric, peer)) {
			discovery_visit(sm, port_at(sm, peer)->node);
			pass_want_node(sm, port_at(sm, peer)->node);
		}
	}
}

static void recompute(struct sm *sm)
{
	const struct fabric *fabric = sm->fabric;
	g_autofree uint32_t *before = g_new(uint32_t, fabric->switch_count + 1);

	sm->paths_stale = false;
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		before[sw] = sm->nodes[fabric->switches[sw].node].via;
		sm->nodes[fabric->switches[sw].node].via = NO_INDEX;
	}
	search(sm);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t node = fabric->switches[sw].node, via = sm->nodes[node].via;

		if (via != NO_INDEX && before[sw] == NO_INDEX)
			resume(sm, node);
		if (via != NO_INDEX && sm->nodes[node].silent)
			probes_request(sm, port_at(sm, via)->peer);
	}
}

void paths_refresh(struct sm *sm)
{
	if (sm->paths_stale && sm->fabric->own_port != NO_INDEX)
		recompute(sm);
	if (sm->steps_doubted) {
		sm->steps_doubted = false;
		steps_abandon(sm, false);
	}
}

void paths_suspect(struct sm *sm, uint32_t port)
{
	for (unsigned hop = 0; hop < SMP_HOPS_MAX; hop++) {
		port = paths_last_exit(sm, port);
		if (port == NO_INDEX)
			return;
		discovery_reread_port(sm, port);
	}
}
