#include "support/route_check.h"

#include "base/rng.h"
#include "support/check.h"

/* A buffer is an output port on a VL. A packet that holds one and waits for the next is a wait.
 */
struct checker {
	const struct graph *graph;
	const struct lft_set *tables;
	const struct vl_plan *vls;
	GHashTable *waits; /* the held buffer in the upper half, the wanted one in the lower */
	struct route_faults faults;
};

struct packet {
	uint32_t sw;
	unsigned input, sl;
	uint32_t held; /* NO_INDEX when it comes from an adapter */
};

static const struct graph_port *port_at(const struct graph *graph, uint32_t sw, unsigned number)
{
	return number <= graph->switches[sw].port_count ? graph_port(graph, sw, number) : NULL;
}

bool route_arrives(const struct graph *graph, const struct lft_set *tables, uint32_t sw,
		   unsigned lid)
{
	for (uint32_t hops = 0; hops <= graph->switch_count && sw != NO_INDEX; hops++) {
		const struct graph_port *port =
			port_at(graph, sw, lft_row_port(lft_set_row(tables, sw), lid));

		if (!port || port->endpoint != NO_INDEX)
			return port && port->endpoint == graph->endpoint_of_lid[lid];
		sw = port->peer;
	}
	return false;
}

/* Sends a packet out of a port. False if no switch receives it. */
static bool move(struct checker *checker, struct packet *packet, unsigned output)
{
	const struct graph *graph = checker->graph;
	const struct vl_plan *vls = checker->vls;
	const struct graph_port *port = port_at(graph, packet->sw, output);
	unsigned vl = 0;

	if (!port || !output)
		return false;
	if (vls)
		vl = sl2vl_vl(vls->sl2vl(vls, graph, packet->sw, packet->input, output),
			      packet->sl);
	if (vl >= MAX(port->vls, 1)) {
		checker->faults.unreachable++;
		return false;
	}
	if (port->cabled == NO_INDEX || !graph->switches[port->cabled].present)
		return false;

	uint32_t wanted = (port - graph->ports) * SL_COUNT + vl;

	if (packet->held != NO_INDEX)
		g_hash_table_add(checker->waits,
				 GSIZE_TO_POINTER((uint64_t)packet->held << 32 | wanted));
	*packet = (struct packet){ port->cabled, port->peer_port, packet->sl, wanted };
	return true;
}

static void send_unicast(struct checker *checker, struct packet packet, unsigned lid)
{
	for (uint32_t hops = 0; hops <= checker->graph->switch_count; hops++)
		if (!move(checker, &packet,
			  lft_row_port(lft_set_row(checker->tables, packet.sw), lid)))
			return;
}

static bool circles(const struct checker *checker, uint32_t sw, unsigned lid)
{
	const struct graph *graph = checker->graph;

	for (uint32_t hops = 0; hops <= graph->switch_count; hops++) {
		const struct graph_port *port =
			port_at(graph, sw, lft_row_port(lft_set_row(checker->tables, sw), lid));

		if (!port || port->cabled == NO_INDEX || !graph->switches[port->cabled].present)
			return false;
		sw = port->cabled;
	}
	return true;
}

static bool is_adapter(const struct graph_endpoint *endpoint)
{
	return endpoint->kind != ENDPOINT_SWITCH && endpoint->sw != NO_INDEX && endpoint->lid;
}

static void check_lid(struct checker *checker, unsigned lid)
{
	const struct graph *graph = checker->graph;
	const struct vl_plan *vls = checker->vls;
	uint32_t owner = lid <= graph->lid_top ? graph->endpoint_of_lid[lid] : NO_INDEX;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		if (!graph->switches[sw].present)
			continue;
		checker->faults.forwarding_loop |= circles(checker, sw, lid);
		checker->faults.unreachable +=
			owner != NO_INDEX && !route_arrives(graph, checker->tables, sw, lid);
	}
	if (owner == NO_INDEX || !is_adapter(&graph->endpoints[owner]))
		return;
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *source = &graph->endpoints[i];

		for (unsigned sl = 0; is_adapter(source) && i != owner && sl < (vls ? SL_COUNT : 1);
		     sl++) {
			struct packet packet = { source->sw, source->port, 0, NO_INDEX };

			if (sl && !(vls->wanted_sls & BIT(sl)))
				continue;
			packet.sl = vls ? vl_plan_sl(vls, graph, i, lid, sl) : 0;
			send_unicast(checker, packet, lid);
		}
	}
}

static void send_multicast(struct checker *checker, const uint8_t *tree, uint32_t tree_size,
			   struct packet packet, uint32_t hops)
{
	const struct graph *graph = checker->graph;

	checker->faults.forwarding_loop |= hops > graph->switch_count;
	for (unsigned number = 1;
	     hops <= graph->switch_count && number <= graph->switches[packet.sw].port_count;
	     number++) {
		const struct graph_port *port = graph_port(graph, packet.sw, number);
		struct packet copy = packet;

		if (number == packet.input || packet.sw >= tree_size || port->cabled >= tree_size)
			continue;
		if ((tree[packet.sw] == number || tree[port->cabled] == port->peer_port) &&
		    move(checker, &copy, number))
			send_multicast(checker, tree, tree_size, copy, hops + 1);
	}
}

static void check_trees(struct checker *checker, const struct routes *routes)
{
	uint32_t size = routes->graph->switch_count;
	unsigned sls = checker->vls ? checker->vls->multicast_sls | 1 : 1;

	for (uint32_t i = 0; i < checker->graph->endpoint_count; i++) {
		const struct graph_endpoint *source = &checker->graph->endpoints[i];

		for (uint32_t tree = 0; is_adapter(source) && tree < routes->tree_count; tree++)
			for (unsigned sl = 0; sl < SL_COUNT; sl++)
				if (sls & BIT(sl))
					send_multicast(checker,
						       routes->tree_ports + (size_t)tree * size,
						       size,
						       (struct packet){ source->sw, source->port,
									sl, NO_INDEX },
						       0);
	}
}

/* A wait ends if the wanted buffer waits for nothing. Those that never end are a deadlock. */
static bool deadlocks(const struct checker *checker)
{
	unsigned count, before;
	g_autofree void **waits = g_hash_table_get_keys_as_array(checker->waits, &count);
	g_autofree uint32_t *waiting =
		g_new0(uint32_t, (checker->graph->port_count + 1) * SL_COUNT);

	for (unsigned i = 0; i < count; i++)
		waiting[GPOINTER_TO_SIZE(waits[i]) >> 32]++;
	do {
		before = count;
		for (unsigned i = count; i-- > 0;) {
			uint64_t wait = GPOINTER_TO_SIZE(waits[i]);

			if (!waiting[(uint32_t)wait]) {
				waiting[wait >> 32]--;
				waits[i] = waits[--count];
			}
		}
	} while (count < before);
	return count;
}

static unsigned hash_wait(const void *wait)
{
	return rng_mix(GPOINTER_TO_SIZE(wait));
}

static struct route_faults check(struct checker *checker, const struct routes *trees)
{
	unsigned lids = checker->graph->lid_top + 1;

	for (uint32_t sw = 0; sw < checker->tables->count; sw++)
		if (checker->tables->rows[sw])
			lids = MAX(lids, checker->tables->rows[sw]->blocks * LFT_BLOCK_LIDS);
	checker->waits = g_hash_table_new(hash_wait, NULL);
	for (unsigned lid = 1; lid < lids; lid++)
		check_lid(checker, lid);
	if (trees)
		check_trees(checker, trees);
	checker->faults.credit_loop = deadlocks(checker);
	g_hash_table_unref(checker->waits);
	return checker->faults;
}

struct route_faults route_check(const struct routes *routes)
{
	return check(&(struct checker){ routes->graph, &routes->lfts, routes->vls }, routes);
}

struct route_faults route_check_tables(const struct graph *graph, const struct lft_set *tables,
				       const struct routes *trees)
{
	return check(&(struct checker){ graph, tables }, trees);
}

void assert_routes_sound(const struct routes *routes)
{
	assert_non_null(routes);

	struct route_faults faults = route_check(routes);

	assert_int_equal(faults.unreachable, 0);
	assert_false(faults.forwarding_loop);
	assert_false(faults.credit_loop);
}
