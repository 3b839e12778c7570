#include "support/damage.h"

#include "plan/offline.h"
#include "topology/topology.h"

enum { TANGLE_PORTS = 12 };

struct graph *topology_graph(const struct topology *topology, unsigned lmc)
{
	struct fabric *fabric = offline_fabric(topology, lmc, NULL);
	struct graph *graph =
		fabric ? offline_graph(fabric, &(struct config){ .max_op_vls = 5 }) : NULL;

	g_clear_pointer(&fabric, fabric_free);
	return graph;
}

static struct graph *finish(struct topology *topology, unsigned lmc)
{
	INVARIANT(topology);

	struct graph *graph = topology_graph(topology, lmc);

	INVARIANT(graph);
	topology_free(topology);
	return graph;
}

struct graph *shape_graph(const char *shape, unsigned lmc)
{
	return finish(topology_generate(shape, NULL), lmc);
}

static uint32_t free_port(const struct topology *topology, uint32_t node, uint32_t except)
{
	for (unsigned number = 1; number <= topology->nodes[node].port_count; number++) {
		uint32_t port = topology_port(topology, node, number);

		if (topology->ports[port].peer == NO_INDEX && port != except)
			return port;
	}
	return NO_INDEX;
}

static void lay_cable(struct topology *topology, uint32_t a, uint32_t b, struct rng *rng)
{
	uint32_t near = free_port(topology, a, NO_INDEX), far = free_port(topology, b, near);

	if (near == NO_INDEX || far == NO_INDEX)
		return;
	topology_connect(topology, near, far);
	if (rng_below(rng, 10) == 0)
		topology->ports[near].width = topology->ports[far].width = WIDTH_1X;
}

static struct topology *tangle(struct rng *rng)
{
	struct topology *topology = topology_new();
	uint32_t count = 1 + rng_below(rng, 14), hosts = rng_below(rng, 2 * count + 1);
	bool aggregation = rng_below(rng, 3) == 0;

	for (uint32_t i = 0; i < count; i++) {
		topology_add_node(topology, NODE_SWITCH, TANGLE_PORTS, rng_next(rng) | 1, "switch");
		if (i)
			lay_cable(topology, i, rng_below(rng, i), rng);
	}
	for (uint32_t i = 0; i < hosts + (aggregation ? count : 0); i++) {
		uint32_t sw = i < hosts ? rng_below(rng, count) : i - hosts;
		const char *name = i < hosts ? "host" : "Aggregation Node";

		lay_cable(topology, topology_add_node(topology, NODE_ADAPTER, 1, 0, name), sw, rng);
	}
	for (uint32_t extra = rng_below(rng, 2 * count); extra > 0; extra--) {
		uint32_t near = rng_below(rng, count);

		lay_cable(topology, near, rng_below(rng, count), rng);
	}
	return topology;
}

/* Puts storage or aggregation nodes on the spare ports of switches, whatever their level. */
static void add_extras(struct topology *topology, struct rng *rng)
{
	unsigned style = rng_below(rng, 3);

	for (uint32_t sw = 0, count = topology->node_count; style && sw < count; sw++) {
		const char *name = style == 1 ? "storage" : "Aggregation Node";

		if (topology->nodes[sw].type == NODE_SWITCH && (style == 2 || !rng_below(rng, 4)))
			lay_cable(topology, topology_add_node(topology, NODE_ADAPTER, 1, 0, name),
				  sw, rng);
	}
}

struct graph *random_graph(struct rng *rng)
{
	static const char *const shapes[] = { "fattree2 6",	 "fattree3 4",
					      "torus 4 3 1 1",	 "torus 5 1 1 2",
					      "dragonfly 3 1 1", "dragonflyplus 3 2",
					      "random 12 4 1" };
	unsigned lmc = rng_below(rng, 4) == 0, pick = rng_below(rng, G_N_ELEMENTS(shapes) + 4);

	if (pick >= G_N_ELEMENTS(shapes))
		return finish(tangle(rng), lmc);

	unsigned cut = 7 * rng_below(rng, 3), seed = rng_below(rng, 1000);
	g_autofree char *shape =
		g_strdup_printf("%s --spare 1 --cut %u --seed %u", shapes[pick], cut, seed);
	struct topology *topology = topology_generate(shape, NULL);

	INVARIANT(topology);
	add_extras(topology, rng);
	return finish(topology, lmc);
}

void damage_init(struct damage *damage, const struct graph *whole)
{
	*damage = (struct damage){ whole, g_new0(bool, whole->port_count + 1),
				   g_new0(bool, whole->port_count + 1),
				   g_new0(bool, whole->switch_count + 1) };
}

void damage_clear(struct damage *damage)
{
	g_free(damage->cut);
	g_free(damage->held_out);
	g_free(damage->dead);
}

static bool flagged(const struct graph *graph, const bool *flags, const struct graph_port *port)
{
	return flags[port - graph->ports] ||
	       (port->peer != NO_INDEX &&
		flags[graph_port(graph, port->peer, port->peer_port) - graph->ports]);
}

static void reach(const struct damage *damage, uint32_t sw, bool *present)
{
	const struct graph *whole = damage->whole;

	if (sw == NO_INDEX || damage->dead[sw] || present[sw])
		return;
	present[sw] = true;
	for (unsigned number = 1; number <= whole->switches[sw].port_count; number++) {
		const struct graph_port *port = graph_port(whole, sw, number);

		if (!flagged(whole, damage->cut, port) && !flagged(whole, damage->held_out, port))
			reach(damage, port->peer, present);
	}
}

static void copy_switch(struct graph *graph, uint32_t to, const struct graph *source, uint32_t from)
{
	graph->switches[to] = source->switches[from];
	g_ref_string_acquire(graph->switches[to].name);
}

static void add_endpoint(struct graph *graph, const struct graph_endpoint *source, uint32_t sw)
{
	struct graph_endpoint *endpoint = &graph->endpoints[graph->endpoint_count];

	*endpoint = *source;
	endpoint->sw = sw;
	g_ref_string_acquire(endpoint->name);
	if (sw != NO_INDEX)
		graph_port(graph, sw, endpoint->port)->endpoint = graph->endpoint_count;
	graph->endpoint_count++;
}

struct graph *damage_graph(const struct damage *damage)
{
	const struct graph *whole = damage->whole;
	struct graph *graph =
		graph_new(whole->switch_count, whole->port_count, whole->endpoint_count);
	g_autofree bool *present = g_new0(bool, whole->switch_count + 1);
	uint32_t first = 0;

	while (first < whole->switch_count && damage->dead[first])
		first++;
	reach(damage, first < whole->switch_count ? first : NO_INDEX, present);
	graph->endpoint_count = 0;
	for (uint32_t sw = 0; sw < whole->switch_count; sw++) {
		copy_switch(graph, sw, whole, sw);
		graph->switches[sw].present = present[sw];
		for (unsigned number = 0; present[sw] && number <= whole->switches[sw].port_count;
		     number++) {
			const struct graph_port *source = graph_port(whole, sw, number);
			struct graph_port *port = graph_port(graph, sw, number);

			if (flagged(whole, damage->cut, source) ||
			    (source->peer != NO_INDEX && !present[source->peer]))
				continue;
			*port = *source;
			if (flagged(whole, damage->held_out, source))
				port->peer = NO_INDEX;
			if (source->endpoint != NO_INDEX)
				add_endpoint(graph, &whole->endpoints[source->endpoint], sw);
		}
	}
	graph_seal(graph);
	return graph;
}

struct graph *shuffled_graph(const struct graph *graph, struct rng *rng)
{
	struct graph *copy =
		graph_new(graph->switch_count, graph->port_count, graph->endpoint_count);
	g_autofree uint32_t *index = g_new0(uint32_t, graph->switch_count + 1);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		uint32_t other = rng_below(rng, sw + 1);

		index[sw] = index[other];
		index[other] = sw;
	}
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		copy_switch(copy, index[sw], graph, sw);
	for (uint32_t i = 0; i < graph->port_count; i++) {
		copy->ports[i] = graph->ports[i];
		if (graph->ports[i].peer != NO_INDEX)
			copy->ports[i].peer = copy->ports[i].cabled = index[graph->ports[i].peer];
	}
	copy->endpoint_count = 0;
	for (uint32_t i = graph->endpoint_count; i-- > 0;) {
		uint32_t sw = graph->endpoints[i].sw;

		add_endpoint(copy, &graph->endpoints[i], sw == NO_INDEX ? sw : index[sw]);
	}
	graph_seal(copy);
	return copy;
}
