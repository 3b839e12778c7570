#include "sm/link_uses.h"

#include "plan/graph_build.h"
#include "sm/core.h"
#include "sm/flaps.h"
#include "sm/store.h"
#include "sm/trouble.h"

enum { SICK_AFTER_MS = 300 };

struct link_end link_uses_name(const struct sm *sm, uint32_t port)
{
	return (struct link_end){ fabric_node_of(sm->fabric, port)->info.node_guid,
				  port_at(sm, port)->number };
}

bool link_uses_drained(const struct sm *sm, uint32_t port)
{
	const struct drain_list *memory = sm->store->memory;
	uint32_t peer = port_at(sm, port)->peer;

	return memory->drained->len &&
	       (drain_list_is_drained(memory, link_uses_name(sm, port)) ||
		(peer != NO_INDEX && drain_list_is_drained(memory, link_uses_name(sm, peer))));
}

/* A switch without a LID could not report changes, so routes stay away from it. */
static bool is_routable(const struct sm *sm, uint32_t port)
{
	uint32_t node = port_at(sm, port)->node;

	return port_is_up(sm, port) &&
	       (!is_switch(sm, node) || sm->ports[port_of(sm, node, 0)].lid);
}

static enum link_use use_at_end(const struct sm *sm, uint32_t port, bool active)
{
	uint32_t node = port_at(sm, port)->node;

	if (link_uses_drained(sm, port) || link_uses_drained(sm, port_of(sm, node, 0)))
		return USE_DRAINED;
	if (flaps_hold(sm, port))
		return active ? USE_AVOID : USE_IDLE;
	/* Routes would lead nowhere if they waited for a link that a failing switch cannot raise.
	 */
	return !active && trouble_age_us(sm, node) > MS(SICK_AFTER_MS) ? USE_AVOID : USE_FREELY;
}

static enum link_use use_of(const struct sm *sm, uint32_t port)
{
	const struct fabric_port *near = port_at(sm, port);

	if (!is_routable(sm, port))
		return USE_NONE;
	if (!near->number)
		return USE_FREELY;
	if (near->peer == NO_INDEX || !is_routable(sm, near->peer))
		return USE_NONE;
	if (!port_is_trunk(sm, port))
		return USE_FREELY;

	enum link_state far_state = port_at(sm, near->peer)->info.state;
	bool active = near->info.state == LINK_ACTIVE && far_state == LINK_ACTIVE;
	enum link_use use = MAX(use_at_end(sm, port, active), use_at_end(sm, near->peer, active));

	/* One Active end is enough for packets to cross. */
	return use == USE_IDLE && MAX(near->info.state, far_state) == LINK_ACTIVE ? USE_AVOID : use;
}

struct graph *link_uses_graph(const struct sm *sm)
{
	g_autofree uint8_t *uses = g_new(uint8_t, sm->fabric->port_count);

	for (uint32_t port = 0; port < sm->fabric->port_count; port++) {
		uint32_t peer = port_at(sm, port)->peer;

		uses[port] = peer < port ? uses[peer] : use_of(sm, port);
	}
	return graph_build(sm->fabric, sm->config, uses);
}
