/*
 * nue: searches for each LID's paths inside the channel dependency graph, so that none can close a
 * cycle, and keeps a spanning tree's turns in reserve for the switches that the search cannot
 * reach (Domke, Hoefler and Matsuoka, "Routing on the Dependency Graph", HPDC 2016).
 *
 * A VL belongs to a pair of switches rather than to a destination, so that paths are reversible.
 */
#include "base/rng.h"
#include "routing/auto/levels.h"
#include "routing/engine.h"
#include "routing/engines/balance.h"
#include "routing/engines/centre.h"
#include "routing/engines/heap.h"
#include "routing/layers.h"
#include "routing/spread.h"
#include "routing/tree.h"

/* A hop outweighs any load, which is at most hosts times LIDs. */
#define HOP_COST BIT(31)

struct vl {
	struct cdg *cdg;
	struct turns *refused; /* found to close a cycle, and never tried again */
	size_t mark;	       /* before the LID in hand */
};

struct visit {
	uint64_t cost;
	uint32_t next;	 /* the channel taken or, until settled, the best on offer */
	uint32_t escape; /* the channel along the tree towards the destination */
	uint32_t flows;
	bool settled, pinned; /* a pinned node may only take its escape */
};

struct nue {
	const struct net *net;
	struct routes *routes;
	bool include_switches;
	struct vl vls[LAYERS_MAX];
	unsigned vl_count;
	uint8_t *home_vl; /* of each node; a pair uses that of its later node */
	uint64_t *load;	  /* of each channel */

	/* The search for one LID. */
	uint32_t destination;
	struct visit *visits;
	uint32_t *settled, settled_count; /* nearest first */
	GArray *heap;
	bool *rejected; /* channels whose path did not fit */
};

static struct vl *vl_of(struct nue *nue, uint32_t source)
{
	return &nue->vls[nue->home_vl[MAX(source, nue->destination)]];
}

/* Adds the turns of the path that begins with `channel` and goes on as already settled. */
static bool claim_path(struct nue *nue, uint32_t channel)
{
	const struct channel *channels = nue->net->channels;
	struct vl *vl = vl_of(nue, channels[channel].from);
	size_t mark = cdg_mark(vl->cdg);

	for (uint32_t in = channel, out; channels[in].to != nue->destination; in = out) {
		out = nue->visits[channels[in].to].next;
		if (cdg_has(vl->cdg, in, out))
			continue;
		if (turns_has(vl->refused, in, out) || !cdg_add(vl->cdg, in, out)) {
			turns_add(vl->refused, in, out);
			cdg_undo(vl->cdg, mark);
			return false;
		}
	}
	return true;
}

static void offer(struct nue *nue, uint32_t channel)
{
	const struct channel *link = &nue->net->channels[channel];
	struct visit *visit = &nue->visits[link->from];

	if (visit->settled || nue->rejected[channel] || (visit->pinned && channel != visit->escape))
		return;

	uint64_t cost = nue->visits[link->to].cost + HOP_COST + nue->load[channel];

	if (cost < visit->cost) {
		visit->cost = cost;
		visit->next = channel;
		heap_push(nue->heap, link->from, cost);
	}
}

static void settle(struct nue *nue, uint32_t node)
{
	nue->visits[node].settled = true;
	nue->settled[nue->settled_count++] = node;
	FOR_CHANNELS(channel, nue->net, node)
		offer(nue, nue->net->channels[channel].reverse);
}

static void reject_offer(struct nue *nue, uint32_t node)
{
	nue->rejected[nue->visits[node].next] = true;
	nue->visits[node].cost = UINT64_MAX;
	FOR_CHANNELS(channel, nue->net, node)
		if (nue->visits[nue->net->channels[channel].to].settled)
			offer(nue, channel);
}

static void release_turns(struct nue *nue)
{
	for (unsigned i = 0; i < nue->vl_count; i++)
		cdg_undo(nue->vls[i].cdg, nue->vls[i].mark);
}

/* Dijkstra's search outwards from the destination. True if it reached every node. */
static bool search(struct nue *nue)
{
	const struct net *net = nue->net;
	uint32_t node;
	uint64_t cost;

	for (node = 0; node < net->node_count; node++) {
		nue->visits[node].settled = false;
		nue->visits[node].cost = node == nue->destination ? 0 : UINT64_MAX;
	}
	memset(nue->rejected, 0, net->channel_count * sizeof(*nue->rejected));
	nue->settled_count = 0;
	settle(nue, nue->destination);
	while (heap_pop(nue->heap, &node, &cost)) {
		if (nue->visits[node].settled || nue->visits[node].cost != cost)
			continue;
		if (claim_path(nue, nue->visits[node].next))
			settle(nue, node);
		else
			reject_offer(nue, node);
	}
	release_turns(nue);
	return nue->settled_count == net->node_count;
}

static uint32_t tree_channel(const struct nue *nue, uint32_t node)
{
	return net_channel(nue->net, node, nue->routes->tree_ports[nue->net->nodes[node].sw]);
}

/* Towards the tree's root, except between the root and the destination. */
static void aim_escapes(struct nue *nue)
{
	const struct channel *channels = nue->net->channels;

	for (uint32_t node = 0; node < nue->net->node_count; node++)
		nue->visits[node] = (struct visit){ .escape = tree_channel(nue, node) };
	for (uint32_t up = tree_channel(nue, nue->destination); up != NO_INDEX;
	     up = tree_channel(nue, channels[up].to))
		nue->visits[channels[up].to].escape = channels[up].reverse;
	nue->visits[nue->destination].pinned = true;
}

/* A path that is all on the tree always fits, so every search pins more nodes or is the last. */
static void pin_stranded(struct nue *nue)
{
	struct visit *visits = nue->visits;

	for (uint32_t start = 0; start < nue->net->node_count; start++)
		for (uint32_t node = start; !visits[start].settled && !visits[node].pinned;
		     node = nue->net->channels[visits[node].escape].to)
			visits[node].pinned = true;
}

/* Enters the paths found, but keeps only the turns that traffic will take. */
static void commit(struct nue *nue, unsigned lid, bool loads)
{
	const struct net *net = nue->net;

	for (uint32_t i = nue->settled_count; i-- > 1;) {
		uint32_t node = nue->settled[i];
		struct visit *visit = &nue->visits[node];
		const struct channel *link = &net->channels[visit->next];

		net_row(net, nue->routes, node)[lid] = link->port;
		if (net->nodes[node].adapters || nue->include_switches)
			INVARIANT(claim_path(nue, visit->next));
		visit->flows += loads ? net->nodes[node].hosts : 0;
		nue->visits[link->to].flows += visit->flows;
		nue->load[visit->next] +=
			(uint64_t)visit->flows * net->usual_rate_mbps / link->rate_mbps;
	}
	for (unsigned i = 0; i < nue->vl_count; i++)
		nue->vls[i].mark = cdg_mark(nue->vls[i].cdg);
}

static void route_endpoint(struct nue *nue, const struct graph_endpoint *endpoint, bool loads)
{
	if (endpoint->kind == ENDPOINT_SWITCH && !nue->include_switches)
		return;
	nue->destination = nue->net->node_of_switch[endpoint->sw];
	for (unsigned offset = 0; offset < graph_lid_count(endpoint); offset++) {
		aim_escapes(nue);
		while (!search(nue))
			pin_stranded(nue);
		commit(nue, endpoint->lid + offset, loads);
	}
}

static void open_vls(struct nue *nue, const uint32_t *rank)
{
	const struct net *net = nue->net;

	INVARIANT(nue->vl_count);
	for (unsigned i = 0; i < nue->vl_count; i++) {
		struct vl *vl = &nue->vls[i];

		vl->cdg = cdg_new(net, rank);
		vl->refused = turns_new(net);
		INVARIANT(tree_reserve(net, nue->routes, vl->cdg));
		vl->mark = cdg_mark(vl->cdg);
	}
	/* From the GUID alone, so that no change to the fabric moves a path to another SL. */
	for (uint32_t node = 0; node < net->node_count; node++)
		nue->home_vl[node] = rng_mix(net_switch(net, node)->guid) % nue->vl_count;
	if (nue->vl_count == 1)
		return;
	nue->routes->vls = layers_plan_new(net->graph, 0, nue->vl_count);
	for (uint32_t later = 0; later < net->node_count; later++)
		for (uint32_t node = 0; node < later; node++)
			layers_plan_set(nue->routes->vls, net->nodes[node].sw, net->nodes[later].sw,
					nue->home_vl[later]);
}

static unsigned count_vls(const struct engine_input *input)
{
	unsigned wanted = input->settings->nue_max_vls;

	if (input->settings->qos)
		return MIN(wanted ? wanted : LAYERS_MAX, input->net->graph->isl_vls);
	if (wanted != 1)
		g_ptr_array_add(input->notices, g_strdup("nue uses one VL, as QoS (-Q) is off"));
	return 1;
}

static void search_all(const struct engine_input *input, struct routes *routes)
{
	const struct net *net = input->net;
	g_autofree uint32_t *order = balance_order(net, input->hints);
	g_autofree uint32_t *rank = centre_order(net);
	struct nue nue = {
		.net = net,
		.routes = routes,
		.include_switches = input->settings->nue_include_switches,
		.vl_count = count_vls(input),
		.home_vl = g_new0(uint8_t, net->node_count),
		.load = g_new0(uint64_t, net->channel_count + 1),
		.visits = g_new0(struct visit, net->node_count),
		.settled = g_new0(uint32_t, net->node_count),
		.heap = heap_new(),
		.rejected = g_new0(bool, net->channel_count + 1),
	};

	tree_from_order(net, rank, routes);
	open_vls(&nue, rank);
	for (uint32_t i = 0; i < net->target_count; i++)
		route_endpoint(&nue, &net->graph->endpoints[order[i]],
			       !input->hints->weightless[order[i]]);
	for (unsigned i = 0; i < nue.vl_count; i++) {
		cdg_free(nue.vls[i].cdg);
		turns_free(nue.vls[i].refused);
	}
	g_free(nue.home_vl);
	g_free(nue.load);
	g_free(nue.visits);
	g_free(nue.settled);
	g_array_unref(nue.heap);
	g_free(nue.rejected);
}

bool nue_route(const struct engine_input *input, struct routes *routes,
	       G_GNUC_UNUSED GError **error)
{
	const struct levels *levels = input->levels;
	struct spread_options options = { levels->rank, input->hints, .passes = 2 };

	/* On a fat tree the turns worth having are known beforehand: up, then down. */
	if (levels->is_tree)
		spread_by_load(input->net, &options, routes);
	else
		search_all(input, routes);
	return true;
}
