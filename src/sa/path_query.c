#include "sa/path_query.h"

#include "sa/aliases.h"
#include "sa/groups.h"
#include "sa/trust.h"
#include "sa/values.h"

enum { HOP_LIMIT_ROUTED = 255, MULTIPATH_PATHS_MAX = 127 };

/* One end of a path, as the query names it. */
struct end {
	uint8_t gid[GID_SIZE]; /* zero where it is the endpoint's own */
	uint64_t guest;	       /* its GUID, if it is one */
	uint32_t endpoint;
	uint16_t lid;
	uint8_t lid_count;
	bool beyond_router;
};

/* The paths from each source to each destination. */
struct path_plan {
	struct path_record wanted;
	uint64_t mask;
	uint32_t per_pair, in_all; /* the most paths */
	uint32_t source_count, destination_count;
	uint64_t tried;	   /* paths, found or not */
	struct end ends[]; /* the sources, then the destinations */
};

static struct end whole_endpoint(const struct fabric *fabric, uint32_t endpoint)
{
	return (struct end){ .guest = fabric->endpoints[endpoint].vport
					      ? fabric->endpoints[endpoint].guid
					      : 0,
			     .endpoint = endpoint,
			     .lid = fabric_endpoint_lid(fabric, endpoint),
			     .lid_count = 1U << fabric->endpoints[endpoint].lmc };
}

static uint32_t find_router(struct sa *sa, uint64_t prefix)
{
	const GArray *routes = sa->view->settings->policy->prefix_routes;
	const struct fabric *fabric = sa->view->fabric;
	const struct graph *graph = sa->view->routes->graph;

	path_floor_update(&sa->floor, graph);
	for (guint i = 0; i < routes->len; i++) {
		const struct prefix_route *route = &g_array_index(routes, struct prefix_route, i);
		uint32_t endpoint = sa_endpoint_of_guid(sa, route->router_guid);

		if (route->prefix && route->prefix != prefix)
			continue;
		for (uint32_t e = sa->floor.first_router;
		     !route->router_guid && endpoint == NO_INDEX && e < graph->endpoint_count; e++)
			if (graph->endpoints[e].kind == ENDPOINT_ROUTER)
				endpoint = sa_endpoint_of_guid(sa, graph->endpoints[e].guid);
		if (endpoint != NO_INDEX && fabric_endpoint_type(fabric, endpoint) == NODE_ROUTER)
			return endpoint;
	}
	return NO_INDEX;
}

/* `gid` is NULL if the query gives none, and `lid` negative. */
static enum sa_status resolve(const struct sa_request *request, const uint8_t *gid, int lid,
			      bool is_destination, struct end *end)
{
	const struct sa *sa = request->sa;
	const struct fabric *fabric = sa->view->fabric;
	bool remote = gid && !sa_prefix_is_local(sa, gid_prefix(gid));
	uint32_t endpoint = NO_INDEX;

	/* The usual source needs no search. A guest means itself, though it shares the LID. */
	if (gid ? !remote && gid_guid(gid) == fabric->endpoints[request->endpoint].guid
		: !is_destination && lid == fabric_endpoint_lid(fabric, request->endpoint))
		endpoint = request->endpoint;
	else if (!gid)
		endpoint = fabric_endpoint_of_lid(fabric, lid);
	else if (!remote)
		endpoint = sa_endpoint_of_guid(sa, gid_guid(gid));
	else if (is_destination)
		endpoint = find_router(request->sa, gid_prefix(gid));
	if (!endpoint_is_addressed(sa, endpoint) || trust_hides(request, endpoint))
		return gid ? SA_INVALID_GID : SA_NO_RECORDS;

	*end = whole_endpoint(fabric, endpoint);
	end->beyond_router = remote;
	if (gid)
		memcpy(end->gid, gid, GID_SIZE);
	if (lid < 0)
		return SA_OK;
	end->lid = lid;
	end->lid_count = 1;
	return fabric_endpoint_of_lid(fabric, lid) == fabric_lid_owner(fabric, endpoint)
		       ? SA_OK
		       : SA_NO_RECORDS;
}

/* A table takes time, in which the endpoint may leave, or a guest's be given to another. */
static bool is_visible(const struct sa_request *request, const struct end *end)
{
	const struct fabric *fabric = request->sa->view->fabric;

	return endpoint_is_addressed(request->sa, end->endpoint) &&
	       fabric_endpoint_of_lid(fabric, end->lid) ==
		       fabric_lid_owner(fabric, end->endpoint) &&
	       (!end->guest || end->guest == fabric->endpoints[end->endpoint].guid) &&
	       request_sees(request, end->endpoint);
}

static bool is_alias(const struct sa *sa, const struct end *end)
{
	return sa->counters.aliases && sa_endpoint_of_alias(sa, gid_guid(end->gid)) != NO_INDEX;
}

static void name_end(const struct sa *sa, const struct end *end, uint8_t *gid)
{
	const struct fabric *fabric = sa->view->fabric;

	if (gid_is_zero(end->gid))
		gid_make(gid, sa_config(sa)->subnet_prefix, fabric->endpoints[end->endpoint].guid);
	else
		memcpy(gid, end->gid, GID_SIZE);
}

/*
 * Makes the pair's path number `index`, of lid_count x lid_count. Those that share no LID come
 * first, and are preferred.
 */
static bool make_path(struct sa *sa, const struct path_plan *plan, const struct end *from,
		      const struct end *to, unsigned index, uint8_t *record)
{
	unsigned fewer = MIN(from->lid_count, to->lid_count);
	unsigned more = MAX(from->lid_count, to->lid_count);
	unsigned round = index / fewer, few = index % fewer, many = (few + round) % more;
	bool from_has_fewer = from->lid_count == fewer;
	struct path_end source = { from->endpoint, from->lid + (from_has_fewer ? few : many) };
	struct path_end destination = { to->endpoint, to->lid + (from_has_fewer ? many : few) };
	struct path_record path;

	path_floor_update(&sa->floor, sa->view->routes->graph);
	if (path_find_between(&sa->floor, sa->view, source, destination, &plan->wanted, plan->mask,
			      &path) != PATH_FOUND)
		return false;
	name_end(sa, from, path.sgid);
	name_end(sa, to, path.dgid);
	path.preference = round > 0;
	if (is_alias(sa, from) || is_alias(sa, to))
		path.hop_limit = MAX(path.hop_limit, sa_config(sa)->aguid_default_hop_limit);
	if (to->beyond_router)
		path.hop_limit = HOP_LIMIT_ROUTED;
	path_record_encode(&path, record);
	return true;
}

/* Pairs go along the diagonals, so that the first few share neither end. */
static void visit_pair(struct sa_table *table, uint64_t pair)
{
	struct path_plan *plan = table->plan;
	uint32_t source = pair % plan->source_count;
	const struct end *from = &plan->ends[source];
	const struct end *to =
		&plan->ends[plan->source_count +
			    (pair / plan->source_count + source) % plan->destination_count];
	uint32_t stop = MIN((uint64_t)table->count + plan->per_pair, plan->in_all);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!is_visible(&table->request, from) || !is_visible(&table->request, to))
		return;
	for (unsigned i = 0;
	     i < (unsigned)from->lid_count * to->lid_count && table->count < stop && !table->status;
	     i++) {
		table->work += 2;
		plan->tried++;
		if (make_path(table->request.sa, plan, from, to, i, record))
			sa_table_add(table, record);
	}
	if (table->count == plan->in_all)
		table->end = 0;

	/* With LMC, a query that no path satisfies could hold up all other tables for seconds. */
	if (!table->status && !request_fits(&table->request, plan->tried))
		table->status = SA_NO_RESOURCES;
}

static struct path_plan *plan_copy(const struct path_plan *head)
{
	struct path_plan *plan =
		g_malloc0(sizeof(*plan) +
			  (head->source_count + head->destination_count) * sizeof(struct end));

	*plan = *head;
	return plan;
}

static void answer(const struct sa_request *request, struct path_plan *plan)
{
	struct sa_table *table = sa_table_new(
		request, 0, visit_pair, (uint64_t)plan->source_count * plan->destination_count);

	table->plan = plan;
	sa_table_answer(table);
}

/* Returns how many there are. `ends` may be NULL. */
static uint32_t list_guests(const struct sa *sa, struct end *ends)
{
	const struct fabric *fabric = sa->view->fabric;
	uint32_t count = 0;

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++) {
		if (!fabric_is_guest(fabric, endpoint))
			continue;
		if (ends)
			ends[count] = whole_endpoint(fabric, endpoint);
		count++;
	}
	return count;
}

static uint32_t count_ends(const struct sa *sa, const struct end *named)
{
	return named ? 1
		     : sa->view->routes->graph->endpoint_count + sa->counters.aliases +
			       list_guests(sa, NULL);
}

/* `named` is NULL for every port, guest and alias. */
static void list_ends(const struct sa *sa, const struct end *named, struct end *ends)
{
	const struct graph *graph = sa->view->routes->graph;

	if (named) {
		*ends = *named;
		return;
	}
	for (uint32_t e = 0; e < graph->endpoint_count; e++)
		*ends++ = (struct end){ .endpoint = fabric_endpoint_of_lid(sa->view->fabric,
									   graph->endpoints[e].lid),
					.lid = graph->endpoints[e].lid,
					.lid_count = graph_lid_count(&graph->endpoints[e]) };
	ends += list_guests(sa, ends);

	g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(struct registered_aliases));

	aliases_list(sa, blocks);
	for (guint b = 0; b < blocks->len; b++) {
		const struct registered_aliases *block =
			&g_array_index(blocks, struct registered_aliases, b);

		for (unsigned i = !block->block; i < GUID_BLOCK_GUIDS; i++) {
			if (!block->guids[i])
				continue;
			*ends = whole_endpoint(sa->view->fabric,
					       sa_endpoint_of_alias(sa, block->guids[i]));
			gid_make(ends++->gid, sa_config(sa)->subnet_prefix, block->guids[i]);
		}
	}
}

static void answer_many(const struct sa_request *request, struct path_plan *head,
			const struct end *from, const struct end *to)
{
	head->source_count = count_ends(request->sa, from);
	head->destination_count = count_ends(request->sa, to);
	if (!request_fits(request, (uint64_t)head->source_count * head->destination_count)) {
		sa_reply_status(request, SA_NO_RESOURCES);
		return;
	}

	struct path_plan *plan = plan_copy(head);

	sa_client_charge(request->sa, request->endpoint,
			 (plan->source_count + plan->destination_count) / WORK_PER_QUERY);
	list_ends(request->sa, from, plan->ends);
	list_ends(request->sa, to, plan->ends + plan->source_count);
	answer(request, plan);
}

/* What nearly every host asks, answered without a table. */
static void answer_one(const struct sa_request *request, const struct path_plan *plan,
		       const struct end *from, const struct end *to)
{
	uint8_t record[RECORD_SIZE_MAX] = { 0 };
	unsigned count = is_visible(request, from) && is_visible(request, to)
				 ? MAX(from->lid_count, to->lid_count)
				 : 0;

	for (unsigned i = 0; i < count; i++) {
		if (make_path(request->sa, plan, from, to, i, record)) {
			sa_reply_record(request, record);
			return;
		}
	}
	sa_reply_status(request, SA_NO_RECORDS);
}

static bool group_suits(const struct member_record *group, const struct path_plan *plan)
{
	const struct path_record *wanted = &plan->wanted;
	uint64_t mask = plan->mask;

	return (!(mask & PATH_MASK_DLID) || wanted->dlid == group->mlid) &&
	       (!(mask & PATH_MASK_PKEY) || !pkey_partition(wanted->pkey ^ group->pkey)) &&
	       (!(mask & PATH_MASK_SL) || wanted->sl == group->sl) &&
	       selection_allows(
		       selection_of(mask, PATH_MASK_MTU, wanted->mtu_selector, wanted->mtu),
		       group->mtu) &&
	       selection_allows(selection_of(mask, PATH_MASK_RATE, wanted->rate_selector,
					     sa_rate_mbps(wanted->rate)),
				sa_rate_mbps(group->rate));
}

static void answer_from_group(const struct sa_request *request, const struct path_plan *plan,
			      const struct end *from)
{
	const struct group *found = groups_find(request->sa, plan->wanted.dgid);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!found || !request_sees_partition(request, found->record.pkey)) {
		sa_reply_status(request, SA_INVALID_GID);
		return;
	}

	const struct member_record *group = &found->record;
	struct sa_table *table = sa_table_new(request, 0, NULL, 0);
	struct path_record path = {
		.dlid = group->mlid,
		.flow_label = group->flow_label,
		.hop_limit = group->hop_limit,
		.traffic_class = group->traffic_class,
		.pkey = group->pkey,
		.sl = group->sl,
		.mtu = group->mtu,
		.rate = group->rate,
		.life = group->life,
	};

	path.mtu_selector = path.rate_selector = path.life_selector = SELECT_EXACTLY;
	memcpy(path.dgid, group->mgid, GID_SIZE);
	if (from) {
		path.slid = from->lid;
		name_end(request->sa, from, path.sgid);
	}
	path_record_encode(&path, record);
	if (group_suits(group, plan) && (!from || is_visible(request, from)))
		sa_table_add(table, record);
	sa_table_answer(table);
}

static enum sa_status check_values(const struct path_plan *plan)
{
	const struct path_record *wanted = &plan->wanted;
	struct selection mtu =
		selection_of(plan->mask, PATH_MASK_MTU, wanted->mtu_selector, wanted->mtu);
	struct selection rate =
		selection_of(plan->mask, PATH_MASK_RATE, wanted->rate_selector, wanted->rate);

	if (mtu.selector != SELECT_BEST && (wanted->mtu < MTU_256 || wanted->mtu > MTU_4096))
		return SA_INVALID;
	return rate.selector != SELECT_BEST && !sa_rate_mbps(wanted->rate) ? SA_INVALID : SA_OK;
}

/* Inline, or GCC drops the call as having no effect. */
__attribute__((always_inline)) static inline void prefetch_port(const struct fabric *fabric,
								uint32_t endpoint)
{
	enum { CACHE_LINE = 64 };
	const struct fabric_port *port = fabric_port_under(fabric, endpoint);

	for (size_t at = 0; at < sizeof(*port); at += CACHE_LINE)
		__builtin_prefetch((const char *)port + at);
	__builtin_prefetch((const char *)(port + 1) - 1);
}

/* On a large fabric a query mostly waits for memory, so both its ends are fetched at once. */
void paths_prefetch(const struct sa_request *request)
{
	const struct sa *sa = request->sa;
	const struct fabric *fabric = sa->view->fabric;
	uint32_t from = fabric_endpoint_of_lid(fabric, request->address.lid);
	struct path_record wanted;

	if (from >= sa->clients->len)
		return;
	prefetch_port(fabric, from);
	__builtin_prefetch(&sa->clients->pdata[from]);
	path_record_decode(&wanted, request->data);

	uint32_t to = request_has(request, PATH_MASK_DGID)
			      ? fabric_find_endpoint(fabric, gid_guid(wanted.dgid))
			      : fabric_endpoint_of_lid(fabric, wanted.dlid);

	if (to == NO_INDEX)
		return;
	prefetch_port(fabric, to);
	__builtin_prefetch(sa->clients->pdata[from]);
	__builtin_prefetch(fabric->endpoints[from].pkeys.keys);
	__builtin_prefetch(fabric->endpoints[to].pkeys.keys);
}

void paths_query(const struct sa_request *request)
{
	struct path_plan plan = { .mask = request->header.mask,
				  .per_pair = UINT32_MAX,
				  .in_all = UINT32_MAX };
	const struct path_record *wanted = &plan.wanted;
	uint64_t mask = plan.mask;
	struct end source, destination;
	const struct end *from = mask & (PATH_MASK_SGID | PATH_MASK_SLID) ? &source : NULL;
	const struct end *to = mask & (PATH_MASK_DGID | PATH_MASK_DLID) ? &destination : NULL;

	path_record_decode(&plan.wanted, request->data);

	bool to_group = mask & PATH_MASK_DGID && gid_is_multicast(wanted->dgid);
	enum sa_status status = check_values(&plan);

	if (!status && from)
		status = resolve(request, mask & PATH_MASK_SGID ? wanted->sgid : NULL,
				 mask & PATH_MASK_SLID ? wanted->slid : -1, false, &source);
	if (!status && to && !to_group)
		status = resolve(request, mask & PATH_MASK_DGID ? wanted->dgid : NULL,
				 mask & PATH_MASK_DLID ? wanted->dlid : -1, true, &destination);
	if (request->header.method == MAD_GET)
		plan.per_pair = 1;
	else if (mask & PATH_MASK_PATH_COUNT && wanted->path_count)
		plan.per_pair = wanted->path_count;

	if (status)
		sa_reply_status(request, status);
	else if (to_group)
		answer_from_group(request, &plan, from);
	else if (request->header.method == MAD_GET && from && to)
		answer_one(request, &plan, from, to);
	else
		answer_many(request, &plan, from, to);
}

/* A MultiPathRecord's first 16 components are a PathRecord's, from raw traffic to lifetime. */
static struct path_plan multipath_plan(const struct multipath_record *asked, uint64_t mask)
{
	enum { SHARED_COMPONENTS = 0xffff, PATH_MASK_SHIFT = 6 };
	struct path_plan plan = {
		.wanted = { .service_id =
				    (uint64_t)asked->service_id_high << 56 | asked->service_id_low,
			    .flow_label = asked->flow_label,
			    .traffic_class = asked->traffic_class,
			    .reversible = asked->reversible,
			    .pkey = asked->pkey,
			    .qos_class = asked->qos_class,
			    .sl = asked->sl,
			    .mtu_selector = asked->mtu_selector,
			    .mtu = asked->mtu,
			    .rate_selector = asked->rate_selector,
			    .rate = asked->rate,
			    .life_selector = asked->life_selector,
			    .life = asked->life },
		.mask = (mask & SHARED_COMPONENTS) << PATH_MASK_SHIFT,
		.source_count = asked->source_count,
		.destination_count = asked->destination_count,
	};
	uint32_t pairs = MAX(plan.source_count * plan.destination_count, 1);

	if (mask & MULTIPATH_MASK_SERVICE_ID)
		plan.mask |= PATH_MASK_SERVICE_ID;
	plan.in_all = plan.mask & PATH_MASK_PATH_COUNT && asked->path_count ? asked->path_count
									    : MULTIPATH_PATHS_MAX;
	plan.per_pair = (plan.in_all + pairs - 1) / pairs;
	return plan;
}

void paths_query_multi(const struct sa_request *request)
{
	struct multipath_record asked;

	multipath_record_decode(&asked, request->data);

	struct path_plan head = multipath_plan(&asked, request->header.mask);
	struct path_plan *plan = plan_copy(&head);
	size_t count = head.source_count + head.destination_count;
	const uint8_t *gids = request->data + multipath_record_layout.wire_size;
	enum sa_status status = check_values(plan);

	if (!request_has(request, MULTIPATH_MASK_COUNTS))
		status = SA_MISSING_COMPONENTS;
	else if (!head.source_count || !head.destination_count ||
		 multipath_record_layout.wire_size + count * GID_SIZE > request->data_size)
		status = SA_INVALID;
	for (size_t i = 0; !status && i < count; i++)
		status = resolve(request, gids + i * GID_SIZE, -1, i >= head.source_count,
				 &plan->ends[i]);
	if (status) {
		sa_reply_status(request, status);
		g_free(plan);
	} else {
		answer(request, plan);
	}
}
