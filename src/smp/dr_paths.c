#include "smp/dr_paths.h"

static void on_event(void *owner, const struct fabric_event *event)
{
	struct dr_paths *paths = owner;

	if (event->kind == EVENT_NODE_ARRIVED || event->kind == EVENT_NODE_LEFT)
		paths->nodes[event->node] = (struct dr_node){ NO_INDEX };
	paths->cut |= event->kind == EVENT_LINK_DOWN;
}

void dr_paths_init(struct dr_paths *paths, struct context *context)
{
	*paths = (struct dr_paths){ context, context->fabric };
	CONTEXT_COLUMN(context, BY_NODE, paths->nodes);
	context_listen(context, on_event, paths);
}

static bool is_local(const struct fabric *fabric, uint32_t port)
{
	return fabric_end_port(fabric, port) == fabric->own_port;
}

uint32_t dr_paths_last_exit(const struct dr_paths *paths, uint32_t port)
{
	const struct fabric *fabric = paths->fabric;
	uint32_t node = fabric->ports[port].node;
	uint32_t entry = is_switch(fabric, node) ? paths->nodes[node].via : port;

	return is_local(fabric, port) || entry == NO_INDEX ? NO_INDEX : fabric->ports[entry].peer;
}

bool dr_paths_reach(const struct dr_paths *paths, uint32_t port)
{
	const struct fabric *fabric = paths->fabric;
	uint32_t exit = dr_paths_last_exit(paths, port);

	if (exit == NO_INDEX)
		return is_local(fabric, port);
	return is_local(fabric, exit) || paths->nodes[fabric->ports[exit].node].via != NO_INDEX;
}

uint32_t dr_paths_port_of_node(const struct dr_paths *paths, uint32_t node)
{
	FOR_PORTS(port, paths->fabric, node) {
		if (dr_paths_reach(paths, port))
			return port;
		if (is_switch(paths->fabric, node))
			break;
	}
	return NO_INDEX;
}

bool dr_paths_find(const struct dr_paths *paths, uint32_t port, bool beyond, struct dr_path *path)
{
	const struct fabric *fabric = paths->fabric;
	uint8_t backwards[SMP_HOPS_MAX];
	unsigned hops = 0;

	if (beyond)
		backwards[hops++] = fabric->ports[port].number;
	while (port != NO_INDEX && !is_local(fabric, port)) {
		port = dr_paths_last_exit(paths, port);
		if (port == NO_INDEX || hops == SMP_HOPS_MAX)
			return false;
		backwards[hops++] = fabric->ports[port].number;
	}
	path->hops = hops;
	for (unsigned hop = 1; hop <= hops; hop++)
		path->ports[hop] = backwards[hops - hop];
	return true;
}

uint32_t dr_paths_near_end(const struct dr_paths *paths, uint32_t port)
{
	uint32_t peer = paths->fabric->ports[port].peer;

	return peer != NO_INDEX && dr_paths_last_exit(paths, port) == peer ? peer : port;
}

bool dr_paths_exits(const struct dr_paths *paths, const struct step *step,
		    uint32_t exits[SMP_HOPS_MAX + 1])
{
	const struct fabric *fabric = paths->fabric;
	const struct dr_path *path = &step->path;
	uint32_t port = fabric->own_port;

	for (unsigned hop = 1; hop <= path->hops; hop++) {
		if (port == NO_INDEX ||
		    path->ports[hop] > fabric_node_of(fabric, port)->info.port_count)
			return false;
		exits[hop] = port_of(fabric, fabric->ports[port].node, path->ports[hop]);
		if (step->kind->goes_beyond && hop == path->hops)
			return port_is_up(fabric, exits[hop]);
		port = fabric->ports[exits[hop]].peer;
	}
	return !path->hops || port != NO_INDEX;
}

void dr_paths_link_found(struct dr_paths *paths, uint32_t peer)
{
	const struct fabric *fabric = paths->fabric;
	uint32_t node = fabric->ports[peer].node;

	if (!is_switch(fabric, node) || dr_paths_reach(paths, peer))
		return;
	/* A switch that was cut off brings back whatever hangs on it. */
	paths->stale |= fabric->ports[port_of(fabric, node, 0)].known;
	paths->nodes[node].via = paths->stale ? NO_INDEX : peer;
}

void dr_paths_link_lost(struct dr_paths *paths, uint32_t port)
{
	const struct fabric *fabric = paths->fabric;

	paths->stale |= port_is_isl(fabric, port) || port == fabric->own_port ||
			fabric->ports[port].peer == fabric->own_port;
	paths->cut = true;
}

void dr_paths_silence(struct dr_paths *paths, uint32_t node)
{
	paths->nodes[node].silent = true;
	paths->stale |= is_switch(paths->fabric, node);
}

static void enter(struct dr_paths *paths, GQueue *frontier, uint32_t exit)
{
	const struct fabric *fabric = paths->fabric;
	uint32_t entry = fabric->ports[exit].peer;

	if (entry == NO_INDEX || !fabric_on_switch(fabric, entry) || is_local(fabric, entry))
		return;

	uint32_t node = fabric->ports[entry].node;

	if (paths->nodes[node].via != NO_INDEX)
		return;
	paths->nodes[node].via = entry;
	g_queue_push_tail(&frontier[paths->nodes[node].silent], GUINT_TO_POINTER(node));
}

/* Breadth first, with the silent switches last. */
static void search(struct dr_paths *paths)
{
	const struct fabric *fabric = paths->fabric;
	GQueue frontier[2] = { G_QUEUE_INIT, G_QUEUE_INIT };
	uint32_t own = fabric->own_port;

	if (fabric_on_switch(fabric, own))
		g_queue_push_tail(&frontier[0], GUINT_TO_POINTER(fabric->ports[own].node));
	else
		enter(paths, frontier, own);
	while (frontier[0].length || frontier[1].length) {
		uint32_t node = GPOINTER_TO_UINT(g_queue_pop_head(&frontier[!frontier[0].length]));

		FOR_LINK_PORTS(port, fabric, node)
			enter(paths, frontier, port);
	}
}

static void announce_reachable(struct dr_paths *paths, uint32_t node)
{
	const struct fabric *fabric = paths->fabric;

	emit_node(paths->context, EVENT_NODE_REACHABLE, node);
	FOR_LINK_PORTS(port, fabric, node)
		if (port_faces_end(fabric, port))
			emit_node(paths->context, EVENT_NODE_REACHABLE,
				  fabric->ports[fabric->ports[port].peer].node);
}

void dr_paths_refresh(struct dr_paths *paths)
{
	const struct fabric *fabric = paths->fabric;

	if (!paths->stale || fabric->own_port == NO_INDEX)
		return;

	g_autofree bool *was_reached = g_new(bool, fabric->switch_count + 1);

	paths->stale = false;
	FOR_SWITCHES(node, fabric) {
		was_reached[fabric->nodes[node].sw] = paths->nodes[node].via != NO_INDEX;
		paths->nodes[node].via = NO_INDEX;
	}
	search(paths);
	FOR_SWITCHES(node, fabric) {
		uint32_t via = paths->nodes[node].via;

		if (via != NO_INDEX && !was_reached[fabric->nodes[node].sw])
			announce_reachable(paths, node);
		if (via != NO_INDEX && paths->nodes[node].silent)
			emit_port(paths->context, EVENT_LINK_UNCONFIRMED, fabric->ports[via].peer);
	}
}
