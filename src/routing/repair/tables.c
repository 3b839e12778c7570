#include "routing/repair/tables.h"

#include "routing/order.h"
#include "routing/repair/lid_router.h"

#include "routing/tree.h"

struct repairer {
	const struct repair_request *request;
	struct draft draft;
	uint32_t *senders; /* for each node: the hosts to balance for */
	struct survey survey;
	struct cdg *cdg;
	struct lid_router *router;
};

static void start_router(struct repairer *repairer)
{
	const struct repair_request *request = repairer->request;

	g_clear_pointer(&repairer->router, lid_router_free);
	repairer->router = lid_router_new(&(struct lid_router_setup){
		.net = request->net,
		.rank = request->rank,
		.cdg = repairer->cdg,
		.survey = &repairer->survey,
		.senders = repairer->senders,
		.draft = &repairer->draft,
	});
}

static bool has_new_host(const struct repair_request *request)
{
	for (uint32_t target = 0; target < request->net->target_count; target++) {
		const struct graph_endpoint *host = net_target(request->net, target);

		if (endpoint_is_host(host) &&
		    lft_row_port(lft_set_row(request->tables, host->sw), host->lid) != host->port)
			return true;
	}
	return false;
}

/* Routes to a new host stay when others follow it, so they allow for a host on every free port. */
static uint32_t *expect_senders(const struct net *net, bool growing)
{
	uint32_t *senders = net_hosts(net);

	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct net_node *own = &net->nodes[node];

		for (unsigned number = 1;
		     growing && number <= net->graph->switches[own->sw].port_count; number++) {
			const struct graph_port *port = graph_port(net->graph, own->sw, number);

			senders[node] += port->cabled == NO_INDEX && port->endpoint == NO_INDEX;
		}
	}
	return senders;
}

static void take_survey(struct repairer *repairer, const struct verified_tables *verified)
{
	struct survey_options options = { .senders = repairer->senders,
					  .threads = repairer->request->threads };

	survey_clear(&repairer->survey);
	survey_incremental(verified, &repairer->survey, repairer->request->net,
			   &repairer->draft.tables, options);
}

/* Whether a node's routes have the better claim: it had adapters before, or else it has hosts. */
static bool is_senior(const struct repair_request *request, uint32_t node)
{
	const struct net_node *own = &request->net->nodes[node];
	const struct graph *old = request->previous ? request->previous->graph : NULL;

	if (!old || !own->adapters)
		return own->hosts;
	for (unsigned port = 1; own->sw < old->switch_count && old->switches[own->sw].present &&
				port <= old->switches[own->sw].port_count;
	     port++)
		if (graph_port(old, own->sw, port)->endpoint != NO_INDEX)
			return true;
	return false;
}

static void drop_unsafe(struct repairer *repairer)
{
	const struct net *net = repairer->request->net;
	g_autofree bool *senders = g_new(bool, net->node_count);

	for (int round = 0; round < 2; round++) {
		for (uint32_t node = 0; node < net->node_count; node++)
			senders[node] = round ? net->nodes[node].adapters
					      : is_senior(repairer->request, node);
		for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
			if (net_owner(net, lid))
				lid_router_drop_unsafe(repairer->router, lid, senders);
		take_survey(repairer, NULL);
	}
}

static void drop_forbidden(struct repairer *repairer)
{
	const struct net *net = repairer->request->net;

	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
		if (net_owner(net, lid))
			lid_router_drop_forbidden(repairer->router, lid);
}

static bool find_tree(struct repairer *repairer, struct routes *routes)
{
	const struct repair_request *request = repairer->request;
	const struct routes *previous =
		request->scope == REPAIR_KEEP_ORDERED ? NULL : request->previous;

	if (routes->tree_count)
		return !repairer->cdg || tree_reserve(request->net, routes, repairer->cdg);
	if (previous && tree_fit(request->net, request->rank, previous, repairer->cdg, routes))
		return true;
	/* Verified tables hold turns that no route takes now, so the old tree may fit without it.
	 */
	return !request->verified &&
	       tree_fit(request->net, request->rank, NULL, repairer->cdg, routes);
}

/* Loads the turns of all working routes, and fits the order to them unless they hold a cycle. */
static bool keep_all(struct repairer *repairer)
{
	const struct repair_request *request = repairer->request;
	size_t size = request->net->node_count * sizeof(*request->rank);
	g_autofree uint32_t *fitted = g_memdup2(request->rank, size);

	order_fit(request->net, repairer->survey.turns, fitted);
	repairer->cdg = cdg_new(request->net, fitted);
	if (!cdg_load(repairer->cdg, repairer->survey.turns))
		return false;
	memcpy(request->rank, fitted, size);
	return true;
}

/* Fills the dependency graph with a tree and with the routes that stay. */
static bool settle_what_stays(struct repairer *repairer, struct routes *routes)
{
	const struct repair_request *request = repairer->request;

	if (request->scope == REPAIR_IGNORE_LOOPS)
		return find_tree(repairer, routes);
	if (request->scope == REPAIR_KEEP_ALL)
		return keep_all(repairer) && find_tree(repairer, routes);

	repairer->cdg = cdg_new(request->net, request->rank);
	start_router(repairer);
	if (request->scope == REPAIR_KEEP_SAFE) {
		if (!find_tree(repairer, routes))
			return false;
		drop_unsafe(repairer);
		return true;
	}
	drop_forbidden(repairer);
	take_survey(repairer, NULL);
	return cdg_load(repairer->cdg, repairer->survey.turns) && find_tree(repairer, routes);
}

/* Whether the tables only leave out routes between switches, as OpenSM's ftree does by design. */
static bool lacks_nothing_needed(const struct repairer *repairer)
{
	const struct net *net = repairer->request->net;
	const struct survey *survey = &repairer->survey;

	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++) {
		if (lid_set_has(survey->faults, lid) || lid_set_has(survey->circles, lid))
			return false;
		for (uint32_t node = 0; lid_set_has(survey->strays, lid) && node < net->node_count;
		     node++) {
			unsigned port =
				lft_row_port(repairer->draft.tables.rows[net->nodes[node].sw], lid);

			if (!survey_arrives(survey, node, lid) && port != LFT_DROP &&
			    net_channel(net, node, port) == NO_INDEX)
				return false;
		}
	}
	return true;
}

/* Hosts first, since they load the links, and in the net's order, which LIDs do not affect. */
static bool route_strays(struct repairer *repairer)
{
	const struct net *net = repairer->request->net;

	if (repairer->request->only_needed && lacks_nothing_needed(repairer))
		return true;
	start_router(repairer);
	for (int hosts = 1; hosts >= 0; hosts--) {
		for (uint32_t target = 0; target < net->target_count; target++) {
			const struct graph_endpoint *owner = net_target(net, target);
			unsigned end = owner->lid + graph_lid_count(owner);

			for (unsigned lid = owner->lid;
			     endpoint_is_host(owner) == hosts && lid < end; lid++)
				if (lid_set_has(repairer->survey.strays, lid) &&
				    !lid_router_route(repairer->router, lid))
					return false;
		}
	}
	return true;
}

bool repair_tables(const struct repair_request *request, struct routes *routes)
{
	bool growing = has_new_host(request);
	g_autofree uint32_t *senders = expect_senders(request->net, growing);
	struct repairer repairer = { .request = request, .senders = senders };
	bool had_tree = routes->tree_count;

	draft_init(&repairer.draft, request->tables, request->net->graph);
	draft_trim(&repairer.draft, request->net);
	/* A new host is placed in view of all the load; displaced routes, of their own. */
	take_survey(&repairer, growing ? NULL : request->verified);

	bool repaired = settle_what_stays(&repairer, routes) && route_strays(&repairer);

	if (repaired) {
		lft_set_clear(&routes->lfts);
		routes->lfts = draft_finish(&repairer.draft);
	} else if (!had_tree) {
		g_clear_pointer(&routes->tree_ports, g_free);
		routes->tree_count = 0;
	}
	g_clear_pointer(&repairer.router, lid_router_free);
	g_clear_pointer(&repairer.cdg, cdg_free);
	survey_clear(&repairer.survey);
	draft_clear(&repairer.draft);
	return repaired;
}
