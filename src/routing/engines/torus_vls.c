/*
 * SL bits 0 to 2 say which datelines a path would cross in the whole torus, and bit 3 is the QoS
 * level. Between switches, VL bit 0 is the SL's bit for the cable's dimension, bit 1 marks the
 * hop after a turn against dimension order, and bit 2 is the QoS level.
 */
#include "routing/engines/torus.h"

enum { SL_QOS = 8, NO_DIMENSION = TORUS_DIMENSIONS };

struct torus_vls {
	struct vl_plan base;
	uint32_t radix[TORUS_DIMENSIONS];
	bool ring[TORUS_DIMENSIONS];
	struct torus_point *point;			    /* by switch */
	uint8_t *dimension;				    /* by index into the graph's ports */
	uint64_t sl2vl[NO_DIMENSION + 1][NO_DIMENSION + 1]; /* by the input's and the output's */
};

static uint8_t torus_path_sl(const struct vl_plan *base, uint32_t from, uint32_t to,
			     uint8_t wanted_sl)
{
	const struct torus_vls *plan = (const struct torus_vls *)base;
	unsigned sl = wanted_sl & SL_QOS;

	for (unsigned d = 0; from != NO_INDEX && to != NO_INDEX && d < TORUS_DIMENSIONS; d++)
		sl |= torus_crosses_dateline(plan->radix[d], plan->ring[d], plan->point[from].at[d],
					     plan->point[to].at[d])
		      << d;
	return sl;
}

static uint64_t torus_sl2vl(const struct vl_plan *base, const struct graph *graph, uint32_t sw,
			    unsigned input, unsigned output)
{
	const struct torus_vls *plan = (const struct torus_vls *)base;

	if (sw == NO_INDEX)
		return plan->sl2vl[NO_DIMENSION][NO_DIMENSION];

	const uint8_t *dimension = plan->dimension + graph->switches[sw].first_port;

	return plan->sl2vl[dimension[input]][dimension[output]];
}

static uint64_t make_sl2vl(const struct graph *graph, unsigned vls, unsigned in, unsigned out)
{
	uint64_t table = 0;

	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		unsigned level = sl / SL_QOS, vl = graph->end_vls > 1 ? level : 0;

		if (out != NO_DIMENSION)
			vl = (sl >> out & 1) | (in != NO_DIMENSION && in > out) << 1 | level << 2;
		table = sl2vl_with_vl(table, sl, vl % vls);
	}
	return table;
}

static void torus_vls_free(struct vl_plan *base)
{
	struct torus_vls *plan = (struct torus_vls *)base;

	g_free(plan->point);
	g_free(plan->dimension);
	g_free(plan);
}

struct vl_plan *torus_vls_new(const struct torus *torus, unsigned vls)
{
	const struct net *net = torus->net;
	const struct graph *graph = net->graph;
	struct torus_vls *plan = g_new0(struct torus_vls, 1);
	unsigned sl_bits = SL_QOS;

	plan->base = (struct vl_plan){
		.count = MIN(vls, 8),
		.wanted_sls = BIT(0) | BIT(SL_QOS),
		.multicast_sls = BIT(0) | BIT(SL_QOS),
		.path_sl = torus_path_sl,
		.sl2vl = torus_sl2vl,
		.free = torus_vls_free,
	};
	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		plan->radix[d] = torus->radix[d];
		plan->ring[d] = torus->ring[d];
		sl_bits |= torus->ring[d] << d;
	}
	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		plan->base.used_sls |= !(sl & ~sl_bits) << sl;
	for (unsigned in = 0; in <= NO_DIMENSION; in++)
		for (unsigned out = 0; out <= NO_DIMENSION; out++)
			plan->sl2vl[in][out] = make_sl2vl(graph, plan->base.count, in, out);
	plan->point = g_new0(struct torus_point, graph->switch_count);
	for (uint32_t node = 0; node < net->node_count; node++)
		plan->point[net->nodes[node].sw] = torus->point[node];
	plan->dimension = g_malloc(graph->port_count);
	for (uint32_t port = 0; port < graph->port_count; port++) {
		uint32_t channel = net->channel_of_port[port];

		plan->dimension[port] =
			channel == NO_INDEX ? NO_DIMENSION : torus->direction[channel] / 2;
	}
	return &plan->base;
}

const struct torus_point *torus_vls_point(const struct vl_plan *plan, uint32_t sw)
{
	if (!plan || plan->path_sl != torus_path_sl)
		return NULL;
	return &((const struct torus_vls *)plan)->point[sw];
}
