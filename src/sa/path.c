#include "sa/path.h"

#include "routing/walk.h"
#include "sa/values.h"

/* Mellanox's first adapter is faster with packets of 1,024 bytes. */
enum { DEVICE_INFINIHOST = 0x5a44, MTU_1024 = 3 };

/* One question, and what is known of its answer so far. */
struct search {
	const struct path_floor *floor; /* or NULL */
	const struct published *view;
	const struct config *config;
	const struct path_record *wanted;
	uint64_t mask;
	struct path_end from, to;
	uint32_t source, destination; /* the physical ports that they hang on */
	uint16_t routed_slid, routed_dlid;
	const struct qos_level *level;
	struct path_record *path;
	uint32_t rate_mbps;
	uint8_t mtu;
	uint16_t usable_sls;
};

const char *path_verdict_text(enum path_verdict verdict)
{
	static const char *const texts[] = {
		[PATH_FOUND] = "there is a path",
		[PATH_NOT_ROUTED] = "the installed routes do not lead there",
		[PATH_NO_WAY_BACK] = "the installed routes do not lead back",
		[PATH_NO_PARTITION] =
			"the two ports share no partition in which one is a full member",
		[PATH_PKEY_NOT_SHARED] = "the two ports cannot talk in that partition",
		[PATH_PKEY_AGAINST_QOS] = "the QoS level allows no partition that the path can use",
		[PATH_SL_UNAVAILABLE] = "the QoS policy or the routing engine needs another SL",
		[PATH_SL_DISCARDED] = "a port on the way maps the SL to VL15, which discards it",
		[PATH_MTU_UNAVAILABLE] = "the links cannot give the MTU asked for",
		[PATH_RATE_UNAVAILABLE] = "the links cannot give the rate asked for",
		[PATH_LIFE_UNAVAILABLE] = "the packet lifetime asked for is not offered",
	};

	return texts[verdict];
}

/* A reported 0 sets no bound. */
static void bound(struct search *search, unsigned mtu, uint32_t rate_mbps)
{
	if (mtu && mtu < search->mtu)
		search->mtu = mtu;
	if (rate_mbps && rate_mbps < search->rate_mbps)
		search->rate_mbps = rate_mbps;
}

static void bound_sls(struct search *search, uint32_t port, unsigned input)
{
	uint64_t table = fabric_sl2vl(search->view->fabric, port, input);

	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		if (sl2vl_vl(table, sl) == VL_MANAGEMENT)
			search->usable_sls &= ~BIT(sl);
}

static void bound_sls_at_switch(struct search *search, uint32_t sw, unsigned input, unsigned output)
{
	const struct fabric *fabric = search->view->fabric;
	uint32_t node = fabric_find_node(fabric, search->view->routes->graph->switches[sw].guid);

	if (node != NO_INDEX && MAX(input, output) <= fabric->nodes[node].info.port_count)
		bound_sls(search, fabric->nodes[node].first_port + output, input);
}

/* Follows a packet through one more switch, if it gets there. */
static bool step(struct search *search, struct walk *walk)
{
	if (!walk_next(walk))
		return false;
	if (walk->output) {
		bound(search, walk->port->mtu, walk->port->rate_mbps);
		if (search->config->qos)
			bound_sls_at_switch(search, walk->sw, walk->input, walk->output);
	}
	return true;
}

void path_floor_update(struct path_floor *floor, const struct graph *graph)
{
	if (floor->graph == graph)
		return;
	graph_unref(floor->graph);
	*floor = (struct path_floor){ graph ? graph_ref(graph) : NULL, UINT32_MAX, MTU_4096 };
	while (graph && floor->first_router < graph->endpoint_count &&
	       graph->endpoints[floor->first_router].kind != ENDPOINT_ROUTER)
		floor->first_router++;
	for (uint32_t sw = 0; graph && sw < graph->switch_count; sw++) {
		for (unsigned number = 1; number <= graph->switches[sw].port_count; number++) {
			const struct graph_port *port = graph_port(graph, sw, number);

			if (port->mtu && (port->cabled != NO_INDEX || port->endpoint != NO_INDEX))
				floor->mtu = MIN(floor->mtu, port->mtu);
			if (port->rate_mbps && port->cabled != NO_INDEX)
				floor->inter_switch_mbps =
					MIN(floor->inter_switch_mbps, port->rate_mbps);
		}
	}
}

static bool discards_any_sl(const struct qos_options *options)
{
	return memchr(options->sl2vl.vls, VL_MANAGEMENT, options->sl2vl.count);
}

static bool route_matters(const struct search *search)
{
	const struct fabric_port *ports = search->view->fabric->ports;
	const struct qos_options *options = search->config->qos_options;

	return !search->floor || search->mtu > search->floor->mtu ||
	       search->rate_mbps > search->floor->inter_switch_mbps ||
	       (!ports[search->source].number && !ports[search->destination].number) ||
	       (search->config->qos &&
		(discards_any_sl(&options[QOS_SWE]) || discards_any_sl(&options[QOS_ANY])));
}

/* The two directions go in step, so that their waits for memory overlap. */
static enum path_verdict walk(struct search *search)
{
	const struct graph *graph = search->view->routes->graph;
	struct path_record *path = search->path;
	uint32_t from = graph_endpoint_of_lid(graph, search->routed_slid),
		 to = graph_endpoint_of_lid(graph, search->routed_dlid);
	bool must_return = search->mask & PATH_MASK_REVERSIBLE && search->wanted->reversible;

	if (from == NO_INDEX || to == NO_INDEX)
		return PATH_NOT_ROUTED;
	path->reversible = true;
	if (from == to || !route_matters(search))
		return PATH_FOUND;

	struct walk out = walk_from(search->view->routes, from, search->routed_dlid);
	struct walk back = walk_from(search->view->routes, to, search->routed_slid);

	if (out.next_sw == NO_INDEX && back.next_sw == NO_INDEX)
		return PATH_FOUND; /* adapters back to back */
	for (bool moved = true; moved;) {
		moved = step(search, &out);
		moved |= step(search, &back);
	}
	path->reversible = walk_arrived(&back);
	if (!walk_arrived(&out))
		return PATH_NOT_ROUTED;
	return must_return && !path->reversible ? PATH_NO_WAY_BACK : PATH_FOUND;
}

static void bound_by_end(struct search *search, uint32_t port)
{
	const struct fabric *fabric = search->view->fabric;
	const struct port_info *info = &fabric->ports[port].info;

	bound(search, info->mtu_cap, 0);

	/* A base port 0 has no link, so its rate counts only where nothing else gives one. */
	if (fabric->ports[port].number || !fabric_is_base_port0(fabric, port) ||
	    search->source == search->destination)
		bound(search, 0,
		      link_rate_mbps(link_speed_active(info, info),
				     link_width_lanes(info->width_active)));
	if (search->config->qos)
		bound_sls(search, port, 0);
	if (search->config->enable_quirks &&
	    fabric_node_of(fabric, port)->info.device_id == DEVICE_INFINIHOST &&
	    selection_highest(selection_of(search->mask, PATH_MASK_MTU,
					   search->wanted->mtu_selector, search->wanted->mtu),
			      MTU_1024) > 0)
		bound(search, MTU_1024, 0);
}

/* A guest chooses its own description, so no rule goes by it. */
static struct policy_port describe_port(const struct published *view, uint32_t endpoint,
					char description[SMP_DATA_SIZE + 1])
{
	const struct fabric *fabric = view->fabric;
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	memcpy(description, fabric_node_of(fabric, end->port)->description, SMP_DATA_SIZE);
	description[SMP_DATA_SIZE] = '\0';
	return (struct policy_port){ .guid = end->guid,
				     .type = fabric_endpoint_type(fabric, endpoint),
				     .is_sm = end->port == view->own_port && !end->vport,
				     .description = end->vport ? NULL : description,
				     .number = fabric->ports[end->port].number };
}

static const struct qos_level *find_level(const struct search *search)
{
	const struct qos_policy *policy = search->view->settings->policy->qos;
	char descriptions[2][SMP_DATA_SIZE + 1];

	if (!search->config->qos || qos_policy_is_empty(policy))
		return NULL;

	struct qos_query query = {
		.source = describe_port(search->view, search->from.endpoint, descriptions[0]),
		.destination = describe_port(search->view, search->to.endpoint, descriptions[1]),
		.tenants = search->view->settings->tenants,
		.has_pkey = search->mask & PATH_MASK_PKEY,
		.has_service_id = search->mask & PATH_MASK_SERVICE_ID,
		.has_qos_class = search->mask & PATH_MASK_QOS_CLASS,
		.pkey = search->wanted->pkey,
		.qos_class = search->wanted->qos_class,
		.service_id = search->wanted->service_id,
	};

	return qos_policy_match(policy, &query);
}

static bool level_allows(const struct qos_level *level, uint16_t pkey)
{
	return !level || !level->pkeys || !level->pkeys->len ||
	       ranges_contain(level->pkeys, pkey_partition(pkey));
}

/* Unasked, the source's first key that will do. A port reaches itself with any of its keys. */
static enum path_verdict choose_pkey(struct search *search)
{
	const struct pkey_list *source =
		&search->view->fabric->endpoints[search->from.endpoint].pkeys;
	const struct pkey_list *destination =
		&search->view->fabric->endpoints[search->to.endpoint].pkeys;
	bool asked = search->mask & PATH_MASK_PKEY;
	enum path_verdict verdict = asked ? PATH_PKEY_NOT_SHARED : PATH_NO_PARTITION;

	for (unsigned i = 0; i < source->count; i++) {
		uint16_t key = source->keys[i];

		if (!pkey_partition(key) || (asked && pkey_partition(key ^ search->wanted->pkey)))
			continue;
		if (source != destination && !pkeys_admit(destination, key))
			continue;
		verdict = PATH_PKEY_AGAINST_QOS;
		if (level_allows(search->level, key)) {
			search->path->pkey = asked ? search->wanted->pkey : key;
			return PATH_FOUND;
		}
	}
	return verdict;
}

static enum path_verdict choose_sl(struct search *search)
{
	const struct routes *routes = search->view->routes;
	struct path_record *path = search->path;
	bool asked = search->mask & PATH_MASK_SL;
	uint8_t sl = 0;

	if (search->level) {
		sl = search->level->sl;
	} else if (asked) {
		sl = search->wanted->sl;
	} else if (search->config->qos) {
		const struct partition *partition =
			settings_find_partition(search->view->settings, path->pkey);

		sl = partition ? partition->sl : 0;
	}
	path->sl = routes_path_sl(routes, graph_endpoint_of_lid(routes->graph, search->routed_slid),
				  search->routed_dlid, sl);
	if (asked && path->sl != search->wanted->sl)
		return PATH_SL_UNAVAILABLE;
	return search->usable_sls & BIT(path->sl) ? PATH_FOUND : PATH_SL_DISCARDED;
}

static enum path_verdict choose_limits(struct search *search)
{
	const struct path_record *wanted = search->wanted;
	const struct qos_level *level = search->level;
	struct path_record *path = search->path;
	unsigned life = level && level->has_packet_life ? level->packet_life
							: search->config->subnet_timeout;
	uint16_t knowledge = search->config->use_original_extended_sa_rates_only
				     ? 0
				     : port_rate_knowledge(search->view->fabric, search->source);
	struct selection rate = selection_of(search->mask, PATH_MASK_RATE, wanted->rate_selector,
					     wanted->rate ? sa_rate_mbps(wanted->rate) : 0);

	if (level)
		bound(search, level->mtu_limit, sa_rate_mbps(level->rate_limit));

	int64_t mtu = selection_highest(
		selection_of(search->mask, PATH_MASK_MTU, wanted->mtu_selector, wanted->mtu),
		search->mtu);
	int64_t mbps = selection_highest(rate, search->rate_mbps);
	int64_t chosen_life = selection_highest(
		selection_of(search->mask, PATH_MASK_LIFE, wanted->life_selector, wanted->life),
		life);

	if (mtu < MTU_256)
		return PATH_MTU_UNAVAILABLE;

	/* Whoever names a rate knows its code. */
	path->rate = rate.selector == SELECT_EXACTLY ? wanted->rate
						     : sa_rate_code(MAX(mbps, 0), knowledge);
	while (rate.selector != SELECT_EXACTLY && path->rate > search->config->max_rate_enum)
		path->rate = sa_rate_code(sa_rate_mbps(path->rate) - 1, knowledge);
	if (mbps <= 0 || !path->rate ||
	    (rate.selector == SELECT_GREATER && sa_rate_mbps(path->rate) <= rate.value))
		return PATH_RATE_UNAVAILABLE;
	if (chosen_life < 0)
		return PATH_LIFE_UNAVAILABLE;

	path->mtu = mtu;
	path->life = search->source == search->destination ? 0 : chosen_life;
	path->mtu_selector = path->rate_selector = path->life_selector = SELECT_EXACTLY;
	return PATH_FOUND;
}

enum path_verdict path_find_between(const struct path_floor *floor, const struct published *view,
				    struct path_end from, struct path_end to,
				    const struct path_record *wanted, uint64_t mask,
				    struct path_record *path)
{
	static const struct path_record anything;
	struct search search = {
		.floor = floor,
		.view = view,
		.config = view->settings->config,
		.wanted = wanted ? wanted : &anything,
		.mask = mask,
		.from = from,
		.to = to,
		.source = fabric_port_of(view->fabric, from.endpoint),
		.destination = fabric_port_of(view->fabric, to.endpoint),
		.routed_slid = routed_lid(view->fabric, from.lid),
		.routed_dlid = routed_lid(view->fabric, to.lid),
		.path = path,
		.rate_mbps = UINT32_MAX,
		.mtu = MTU_4096,
		.usable_sls = UINT16_MAX,
	};
	enum path_verdict verdict;

	*path = (struct path_record){
		.slid = from.lid,
		.dlid = to.lid,
		.service_id = mask & PATH_MASK_SERVICE_ID ? search.wanted->service_id : 0,
		.flow_label = mask & PATH_MASK_FLOW_LABEL ? search.wanted->flow_label : 0,
		.traffic_class = mask & PATH_MASK_TRAFFIC_CLASS ? search.wanted->traffic_class : 0,
		.qos_class = mask & PATH_MASK_QOS_CLASS ? search.wanted->qos_class : 0,
	};
	if (!view->routes || search.source == NO_INDEX || search.destination == NO_INDEX)
		return PATH_NOT_ROUTED;

	if (fabric_is_guest(view->fabric, from.endpoint) ||
	    fabric_is_guest(view->fabric, to.endpoint))
		path->hop_limit = search.config->virt_default_hop_limit;
	bound_by_end(&search, search.source);
	bound_by_end(&search, search.destination);
	search.level = find_level(&search);
	verdict = choose_pkey(&search);
	if (verdict == PATH_FOUND)
		verdict = walk(&search);
	if (verdict == PATH_FOUND)
		verdict = choose_sl(&search);
	return verdict == PATH_FOUND ? choose_limits(&search) : verdict;
}

enum path_verdict path_find(const struct published *view, uint16_t slid, uint16_t dlid,
			    const struct path_record *wanted, uint64_t mask,
			    struct path_record *path)
{
	struct path_end from = { fabric_endpoint_of_lid(view->fabric, slid), slid };
	struct path_end to = { fabric_endpoint_of_lid(view->fabric, dlid), dlid };

	return path_find_between(NULL, view, from, to, wanted, mask, path);
}
