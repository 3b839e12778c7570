#include "routing/repair/mend.h"

#include "routing/order.h"
#include "routing/repair/regrow.h"

#include "routing/tree.h"

struct mender {
	const struct mend_request *request;
	struct draft draft;
	uint32_t *senders; /* for each node: the hosts to balance for */
	struct survey survey;
	struct cdg *cdg;
	struct regrow *regrow;
};

static void start_regrow(struct mender *mender)
{
	const struct mend_request *request = mender->request;

	g_clear_pointer(&mender->regrow, regrow_free);
	mender->regrow = regrow_new(&(struct regrow_setup){
		.net = request->net,
		.rank = request->rank,
		.cdg = mender->cdg,
		.survey = &mender->survey,
		.senders = mender->senders,
		.draft = &mender->draft,
	});
}

static bool has_new_host(const struct mend_request *request)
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

static void take_survey(struct mender *mender, const struct precedent *precedent)
{
	struct survey_options options = { .senders = mender->senders,
					  .threads = mender->request->threads };

	survey_clear(&mender->survey);
	precedent_survey(precedent, &mender->survey, mender->request->net, &mender->draft.tables,
			 options);
}

/* Whether a node's routes have the better claim: it had adapters before, or else it has hosts. */
static bool is_senior(const struct mend_request *request, uint32_t node)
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

static void drop_unsafe(struct mender *mender)
{
	const struct net *net = mender->request->net;
	g_autofree bool *senders = g_new(bool, net->node_count);

	for (int round = 0; round < 2; round++) {
		for (uint32_t node = 0; node < net->node_count; node++)
			senders[node] = round ? net->nodes[node].adapters
					      : is_senior(mender->request, node);
		for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
			if (net_owner(net, lid))
				regrow_drop_unsafe(mender->regrow, lid, senders);
		take_survey(mender, NULL);
	}
}

static void drop_forbidden(struct mender *mender)
{
	const struct net *net = mender->request->net;

	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
		if (net_owner(net, lid))
			regrow_drop_forbidden(mender->regrow, lid);
}

static bool find_tree(struct mender *mender, struct routes *routes)
{
	const struct mend_request *request = mender->request;
	const struct routes *previous =
		request->licence == MEND_KEEP_ORDERED ? NULL : request->previous;

	if (routes->tree_count)
		return !mender->cdg || tree_reserve(request->net, routes, mender->cdg);
	if (previous && tree_fit(request->net, request->rank, previous, mender->cdg, routes))
		return true;
	/* A precedent holds turns that no route takes now, so the old tree may fit without it. */
	return !request->precedent &&
	       tree_fit(request->net, request->rank, NULL, mender->cdg, routes);
}

/* Loads the turns of all working routes, and fits the order to them unless they hold a cycle. */
static bool keep_all(struct mender *mender)
{
	const struct mend_request *request = mender->request;
	size_t size = request->net->node_count * sizeof(*request->rank);
	g_autofree uint32_t *fitted = g_memdup2(request->rank, size);

	order_fit(request->net, mender->survey.turns, fitted);
	mender->cdg = cdg_new(request->net, fitted);
	if (!cdg_load(mender->cdg, mender->survey.turns))
		return false;
	memcpy(request->rank, fitted, size);
	return true;
}

/* Fills the dependency graph with a tree and with the routes that stay. */
static bool settle_what_stays(struct mender *mender, struct routes *routes)
{
	const struct mend_request *request = mender->request;

	if (request->licence == MEND_IGNORE_LOOPS)
		return find_tree(mender, routes);
	if (request->licence == MEND_KEEP_ALL)
		return keep_all(mender) && find_tree(mender, routes);

	mender->cdg = cdg_new(request->net, request->rank);
	start_regrow(mender);
	if (request->licence == MEND_KEEP_SAFE) {
		if (!find_tree(mender, routes))
			return false;
		drop_unsafe(mender);
		return true;
	}
	drop_forbidden(mender);
	take_survey(mender, NULL);
	return cdg_load(mender->cdg, mender->survey.turns) && find_tree(mender, routes);
}

/* Whether the tables only leave out routes between switches, as OpenSM's ftree does by design. */
static bool lacks_nothing_needed(const struct mender *mender)
{
	const struct net *net = mender->request->net;
	const struct survey *survey = &mender->survey;

	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++) {
		if (lid_set_has(survey->faults, lid) || lid_set_has(survey->circles, lid))
			return false;
		for (uint32_t node = 0; lid_set_has(survey->strays, lid) && node < net->node_count;
		     node++) {
			unsigned port =
				lft_row_port(mender->draft.tables.rows[net->nodes[node].sw], lid);

			if (!survey_arrives(survey, node, lid) && port != LFT_DROP &&
			    net_channel(net, node, port) == NO_INDEX)
				return false;
		}
	}
	return true;
}

/* Hosts first, since they load the links, and in the net's order, which LIDs do not affect. */
static bool regrow_all(struct mender *mender)
{
	const struct net *net = mender->request->net;

	if (mender->request->frugal && lacks_nothing_needed(mender))
		return true;
	start_regrow(mender);
	for (int hosts = 1; hosts >= 0; hosts--) {
		for (uint32_t target = 0; target < net->target_count; target++) {
			const struct graph_endpoint *owner = net_target(net, target);
			unsigned end = owner->lid + graph_lid_count(owner);

			for (unsigned lid = owner->lid;
			     endpoint_is_host(owner) == hosts && lid < end; lid++)
				if (lid_set_has(mender->survey.strays, lid) &&
				    !regrow_lid(mender->regrow, lid))
					return false;
		}
	}
	return true;
}

bool mend_routes(const struct mend_request *request, struct routes *routes)
{
	bool growing = has_new_host(request);
	g_autofree uint32_t *senders = expect_senders(request->net, growing);
	struct mender mender = { .request = request, .senders = senders };
	bool had_tree = routes->tree_count;

	draft_init(&mender.draft, request->tables, request->net->graph);
	draft_trim(&mender.draft, request->net);
	/* A new host is placed in view of all the load; displaced routes, of their own. */
	take_survey(&mender, growing ? NULL : request->precedent);

	bool mended = settle_what_stays(&mender, routes) && regrow_all(&mender);

	if (mended) {
		lft_set_clear(&routes->lfts);
		routes->lfts = draft_finish(&mender.draft);
	} else if (!had_tree) {
		g_clear_pointer(&routes->tree_ports, g_free);
		routes->tree_count = 0;
	}
	g_clear_pointer(&mender.regrow, regrow_free);
	g_clear_pointer(&mender.cdg, cdg_free);
	survey_clear(&mender.survey);
	draft_clear(&mender.draft);
	return mended;
}
