#include "apply/link_uses.h"

#include "plan/graph_build.h"

enum { SICK_AFTER_MS = 300 };

struct link_end link_uses_name(const struct fabric *fabric, uint32_t port)
{
	return (struct link_end){ fabric_node_of(fabric, port)->info.node_guid,
				  fabric->ports[port].number };
}

bool link_uses_drained(const struct fabric *fabric, const struct drain_list *drains, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	return drains->drained->len &&
	       (drain_list_is_drained(drains, link_uses_name(fabric, port)) ||
		(peer != NO_INDEX && drain_list_is_drained(drains, link_uses_name(fabric, peer))));
}

/* A switch without a LID could not report changes, so routes stay away from it. */
static bool is_routable(const struct ledger *ledger, uint32_t port)
{
	const struct fabric *fabric = ledger->fabric;

	return port_is_up(fabric, port) &&
	       (!fabric_on_switch(fabric, port) ||
		plan_address(ledger->plan, fabric, fabric_end_port(fabric, port)).lid);
}

static enum link_use use_at_end(const struct ledger *ledger, const struct drain_list *drains,
				uint32_t port, bool active)
{
	const struct fabric *fabric = ledger->fabric;

	if (link_uses_drained(fabric, drains, port) ||
	    link_uses_drained(fabric, drains, fabric_end_port(fabric, port)))
		return USE_DRAINED;
	if (flaps_hold(ledger->reads->presence->flaps, port))
		return active ? USE_AVOID : USE_IDLE;
	/* Routes would lead nowhere if they waited for a link that a failing switch cannot raise.
	 */
	return !active && failing_age_us(ledger->agenda->failing, fabric->ports[port].node) >
				       MS(SICK_AFTER_MS)
		       ? USE_AVOID
		       : USE_FREELY;
}

static enum link_use use_of(const struct ledger *ledger, const struct drain_list *drains,
			    uint32_t port)
{
	const struct fabric *fabric = ledger->fabric;
	const struct fabric_port *near = &fabric->ports[port];

	if (!is_routable(ledger, port))
		return USE_NONE;
	if (!near->number)
		return USE_FREELY;
	if (near->peer == NO_INDEX || !is_routable(ledger, near->peer))
		return USE_NONE;
	if (!port_is_isl(fabric, port))
		return USE_FREELY;

	enum link_state far_state = port_state(fabric, near->peer);
	bool active = near->info.state == LINK_ACTIVE && far_state == LINK_ACTIVE;
	enum link_use use = use_at_end(ledger, drains, port, active);
	enum link_use far_use = use_at_end(ledger, drains, near->peer, active);

	use = MAX(use, far_use);
	/* One Active end is enough for packets to cross. */
	return use == USE_IDLE && MAX(near->info.state, far_state) == LINK_ACTIVE ? USE_AVOID : use;
}

struct graph *link_uses_graph(const struct ledger *ledger, const struct drain_list *drains)
{
	const struct fabric *fabric = ledger->fabric;
	g_autofree uint8_t *uses = g_new(uint8_t, fabric->port_count);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		uses[port] = peer < port ? uses[peer] : use_of(ledger, drains, port);
	}
	return graph_build(fabric, ledger->plan->settings->config, uses);
}
