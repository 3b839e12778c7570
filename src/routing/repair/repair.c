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

/* Whether some inter-switch link has another rate than the one that the engine balanced for. */
static bool rates_changed(const struct repair_base *base, const struct net *net)
{
	for (uint32_t i = 0; i < net->channel_count; i++)
		if (!keeps_pace(net, i, base->home_graph, base->home_usual_rate_mbps))
			return true;
	return false;
}

/* Whether at least half of the switches are ones that the engine has seen. */
static bool is_familiar(const struct graph *home, const struct net *net)
{
	uint32_t known = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		known += net->nodes[node].sw < home->switch_count &&
			 home->switches[net->nodes[node].sw].present;
	return known * 2 >= net->node_count;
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

/* auto and nue were told how many VLs to use; the others take what they need. */
static unsigned vls_allowed(const struct routes *routes)
{
	if (g_str_equal(routes->engine, engine_name(ENGINE_AUTO)))
		return routes->repair_base->settings->auto_max_vls;
	return g_str_equal(routes->engine, engine_name(ENGINE_NUE)) ? routes->vls->count
								    : LAYERS_MAX;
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

	struct layer_options options = {
		.first_vl = __builtin_ctz(vls->used_sls),
		.vl_limit = MIN(vls_allowed(request->previous), routes->graph->isl_vls),
		.previous = vls,
		.rank = levels->is_tree ? request->rank : NULL,
	};

	if (request->verified)
		routes->vls = layers_extend(request->net, routes, request->rank, request->verified,
					    options.vl_limit);
	if (!routes->vls)
		routes->vls = layers_assign(request->net, routes, &options);
	if (!routes->vls)
		g_clear_pointer(&routes, routes_unref);
	return routes;
}

void repair_inherit(const struct routes *previous, const struct levels *levels,
		    const uint32_t *rank, struct routes *routes)
{
	uint32_t count = levels->net->graph->switch_count;

	routes->engine = previous->engine;
	levels_order_hosts(levels, routes);
	if (previous->roots) {
		routes->roots = g_new0(bool, count);
		memcpy(routes->roots, previous->roots, MIN(count, previous->graph->switch_count));
	}
	repair_base_continue(routes, levels->net, previous->repair_base, rank);
}

/* Repairs the previous tables, with the home entries of the switches and LIDs that have returned.
 */
static struct routes *repair_welcomed(struct repair_request *request, const struct levels *levels)
{
	const struct routes *previous = request->previous;
	struct lft_set tables = repair_base_welcome(previous->repair_base, request->net,
						    &previous->lfts, request->threads);
	struct routes *routes;

	request->tables = &tables;
	if (previous->vls || previous->repair_base->credit_loop)
		routes = repair_by_shortest(request, levels);
	else
		routes = repair_gently(request, REPAIR_KEEP_ALL);
	request->tables = &previous->lfts;
	lft_set_clear(&tables);
	return routes;
}

static unsigned find_chores(const struct routes *previous, const struct net *net)
{
	const struct repair_base *base = previous->repair_base;
	bool gained = !had_all(previous->graph, net);
	unsigned chores = gained ? CHORE_GO_HOME : 0;

	if (!had_all(base->home_graph, net) || rates_changed(base, net))
		chores |= CHORE_BALANCE;
	if (gained || net->channel_count != base->channel_count)
		chores |= CHORE_RELIEVE;
	if (base->jobs && (chores || net->graph->endpoint_count >= previous->graph->endpoint_count))
		chores |= CHORE_CHECK_JOBS;
	return chores;
}

struct routes *repair_previous(const struct routing_request *request, const struct routes *previous,
			       const struct levels *levels, GPtrArray *notices)
{
	const struct net *net = levels->net;
	const struct repair_base *base = previous->repair_base;

	if (!base || base->rerun || !is_familiar(base->home_graph, net) ||
	    !routing_settings_equal(base->settings, request->settings))
		return NULL;

	unsigned chores = find_chores(previous, net);
	g_autofree uint32_t *rank = repair_base_rank(base, net, chores & CHORE_GO_HOME);
	struct repair_request repair = { .net = net,
					 .rank = rank,
					 .previous = previous,
					 .verified = repair_base_verified(previous),
					 .threads = request->threads };
	struct routes *routes = repair_welcomed(&repair, levels);

	if (!routes && !previous->vls) {
		routes = repair_gently(&repair, REPAIR_KEEP_ORDERED);
		if (routes && repair.scope != REPAIR_KEEP_ALL)
			g_ptr_array_add(
				notices,
				g_strdup("some working routes moved as well, since the "
					 "repair would otherwise have closed a credit loop"));
	}
	if (routes) {
		repair_inherit(previous, levels, rank, routes);
		routes->repair_base->chores |= chores;
		routes->repair_base->wear.repairs += !!(chores & CHORE_RELIEVE);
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
