#include "routing/repair/repair.h"

#include "routing/layers.h"
#include "routing/repair/base.h"
#include "routing/repair/tables.h"
#include "settings/routing.h"

/* Whether an earlier graph of the fabric had every switch and inter-switch link of the net. */
static bool had_all(const struct graph *old, const struct net *net)
{
	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t sw = net->nodes[node].sw;

		if (sw >= old->switch_count || !old->switches[sw].present ||
		    old->switches[sw].guid != net->graph->switches[sw].guid)
			return false;
		FOR_CHANNELS(channel, net, node) {
			unsigned number = net->channels[channel].port;

			if (number > old->switches[sw].port_count)
				return false;

			const struct graph_port *now = graph_port(net->graph, sw, number);
			const struct graph_port *then = graph_port(old, sw, number);

			if (then->peer != now->peer || then->peer_port != now->peer_port)
				return false;
		}
	}
	return true;
}

/* Whether a channel is as much faster or slower than the usual one as it was in another net. */
static bool keeps_pace(const struct net *net, uint32_t channel, const struct graph *old,
		       uint32_t old_usual_mbps)
{
	const struct channel *own = &net->channels[channel];
	uint64_t then = graph_port(old, net->nodes[own->from].sw, own->port)->rate_mbps;

	return MAX(then, 1) * net->usual_rate_mbps == (uint64_t)own->rate_mbps * old_usual_mbps;
}

/*
 * Whether the balance is off because an inter-switch link came back at another rate, or changed it
 * while nothing else happened. Beside a loss or a new host, such a change must not move routes that
 * work.
 */
static bool rates_changed(const struct routes *previous, const struct net *net)
{
	const struct repair_base *base = previous->repair_base;
	const struct graph *old = previous->graph;
	bool alone = net->channel_count == base->channel_count &&
		     net->graph->endpoint_count == old->endpoint_count;

	for (uint32_t i = 0; i < net->channel_count; i++) {
		uint32_t sw = net->nodes[net->channels[i].from].sw;
		unsigned port = net->channels[i].port;
		bool stayed = sw < old->switch_count && old->switches[sw].present &&
			      port <= old->switches[sw].port_count &&
			      graph_port(old, sw, port)->peer != NO_INDEX;

		if (stayed ? alone && !keeps_pace(net, i, old, base->usual_rate_mbps)
			   : !keeps_pace(net, i, base->home_graph, base->home_usual_rate_mbps))
			return true;
	}
	return false;
}

/* Repairs with the least scope that succeeds, up to `most`. */
static struct routes *repair_gently(struct repair_request *request, enum repair_scope most)
{
	struct routes *routes = routes_new(request->net->graph);

	request->scope = REPAIR_KEEP_ALL;
	if (request->verified && repair_tables(request, routes))
		return routes;
	request->verified = NULL;
	for (; request->scope <= most; request->scope++)
		if (repair_tables(request, routes))
			return routes;
	routes_unref(routes);
	return NULL;
}

/* For routes that never fitted on one VL: shortest paths, in the layers they had if possible. */
static struct routes *repair_by_shortest(struct repair_request *request,
					 const struct levels *levels)
{
	const struct vl_plan *vls = request->previous->vls;
	struct routes *routes = routes_new(request->net->graph);

	request->scope = REPAIR_IGNORE_LOOPS;
	repair_tables(request, routes);
	if (!vls)
		return routes;

	/* nue was told how many VLs to use; the others take what they need. */
	bool capped = strcmp(request->previous->engine, engine_name(ENGINE_NUE)) == 0;
	struct layer_options options = {
		.first_vl = __builtin_ctz(vls->used_sls),
		.vl_limit = MIN(capped ? vls->count : LAYERS_MAX, routes->graph->isl_vls),
		.previous = vls,
		.rank = levels->is_tree ? request->rank : NULL,
	};

	routes->vls = layers_assign(request->net, routes, &options);
	if (!routes->vls)
		g_clear_pointer(&routes, routes_unref);
	return routes;
}

/* The hosts in their old order, which MPI jobs may rely on, and then the newcomers. */
static void inherit_host_order(const struct routes *previous, const struct net *net,
			       struct routes *routes)
{
	const struct graph *graph = net->graph;
	g_autofree bool *listed = g_new0(bool, graph->endpoint_count + 1);

	routes->host_order = g_new(uint32_t, net->host_count + 1);
	for (uint32_t i = 0; i < previous->host_count + net->target_count; i++) {
		const struct graph_endpoint *host =
			i < previous->host_count
				? net_owner(net,
					    previous->graph->endpoints[previous->host_order[i]].lid)
				: net_target(net, i - previous->host_count);

		if (host && endpoint_is_host(host) && !listed[host - graph->endpoints]) {
			listed[host - graph->endpoints] = true;
			routes->host_order[routes->host_count++] = host - graph->endpoints;
		}
	}
}

static void inherit(const struct routes *previous, const struct net *net, struct routes *routes)
{
	uint32_t count = net->graph->switch_count;

	routes->engine = previous->engine;
	inherit_host_order(previous, net, routes);
	if (previous->roots) {
		routes->roots = g_new0(bool, count);
		memcpy(routes->roots, previous->roots, MIN(count, previous->graph->switch_count));
	}
}

/* Repairs the previous tables after those routes that may have gone back home. */
static struct routes *repair_restored(struct repair_request *request, const struct levels *levels,
				      bool isl_returned)
{
	const struct routes *previous = request->previous;
	struct lft_set tables =
		repair_base_restore(previous->repair_base, request->net, &previous->lfts,
				    !isl_returned, request->threads);
	struct routes *routes;

	request->tables = &tables;
	if (previous->vls || previous->repair_base->credit_loop)
		routes = repair_by_shortest(request, levels);
	else
		routes = repair_gently(request,
				       isl_returned ? REPAIR_KEEP_ORDERED : REPAIR_KEEP_ALL);
	request->tables = &previous->lfts;
	lft_set_clear(&tables);
	return routes;
}

struct routes *repair_previous(const struct routing_request *request, const struct levels *levels,
			       GPtrArray *notices)
{
	const struct net *net = levels->net;
	const struct routes *previous = request->previous;
	const struct repair_base *base = previous->repair_base;

	if (!base || base->rerun || !had_all(base->home_graph, net) ||
	    rates_changed(previous, net) ||
	    !routing_settings_equal(base->settings, request->settings))
		return NULL;

	bool isl_returned = !had_all(previous->graph, net);
	g_autofree uint32_t *rank = repair_base_rank(base, net, isl_returned);
	struct repair_request repair = { .net = net,
					 .rank = rank,
					 .previous = previous,
					 .verified = repair_base_verified(previous),
					 .threads = request->threads };
	struct routes *routes = repair_restored(&repair, levels, isl_returned);

	if (!routes && !previous->vls) {
		routes = repair_gently(&repair, REPAIR_KEEP_ORDERED);
		if (routes && repair.scope != REPAIR_KEEP_ALL)
			g_ptr_array_add(
				notices,
				g_strdup("some working routes moved as well, since the "
					 "repair would otherwise have closed a credit loop"));
	}
	if (routes) {
		inherit(previous, net, routes);
		repair_base_continue(routes, net, base, rank);
	}
	return routes;
}

/* Whether at least half of the switches were set up for this fabric and these LIDs. */
static bool worth_keeping(const struct net *net, const struct lft_set *tables)
{
	uint32_t set_up = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct net_node *own = &net->nodes[node];
		bool delivers = false;

		for (uint32_t target = own->first_target; target < own->end_target; target++)
			delivers |= lft_row_port(lft_set_row(tables, own->sw),
						 net_target(net, target)->lid) ==
				    net_target(net, target)->port;
		set_up += delivers;
	}
	return set_up * 2 >= net->node_count;
}

struct routes *repair_installed(const struct routing_request *request, const struct levels *levels,
				GPtrArray *notices)
{
	const struct net *net = levels->net;
	const struct routing_settings *settings = request->settings;

	if (!request->installed || !worth_keeping(net, request->installed))
		return NULL;

	/* Under other settings, what looks like a credit loop may be a routing on several VLs. */
	bool one_vl = settings->engines[0] == ENGINE_AUTO && !settings->qos;
	g_autofree uint32_t *rank = g_memdup2(levels->rank, net->node_count * sizeof(*rank));
	struct repair_request repair = { .net = net,
					 .tables = request->installed,
					 .only_needed = true,
					 .rank = rank,
					 .threads = request->threads };
	struct routes *routes =
		repair_gently(&repair, one_vl ? REPAIR_KEEP_ORDERED : REPAIR_KEEP_ALL);

	if (routes) {
		if (repair.scope != REPAIR_KEEP_ALL)
			g_ptr_array_add(notices, g_strdup("the installed routes could deadlock; "
							  "those to blame were moved"));
		routes->engine = "adopted";
		levels_order_hosts(levels, routes);
		repair_base_start(routes, net, settings, rank);
	}
	return routes;
}
