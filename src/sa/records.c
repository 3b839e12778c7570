/* Each kind of record has a function that offers those of one end port. */
#include "sa/records.h"

#include "sa/groups.h"

enum { SPEED_BIT_QDR = 4 };

static const struct fabric *fabric_of(const struct sa_table *table)
{
	return table->request.sa->view->fabric;
}

static uint32_t endpoint_behind(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[fabric_end_port(fabric, port)].endpoint;
}

static uint16_t lid_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_endpoint_at(fabric, fabric_end_port(fabric, port))->lid;
}

/* An end port stands for itself or, on a switch, for all the switch's ports. */
static uint32_t ports_end(const struct fabric *fabric, uint32_t end_port)
{
	bool on_switch = fabric_on_switch(fabric, end_port);

	return end_port + 1 + (on_switch ? fabric_node_of(fabric, end_port)->info.port_count : 0);
}

static void offer_node(struct sa_table *table, uint32_t end_port)
{
	const struct fabric_port *port = &fabric_of(table)->ports[end_port];
	const struct fabric_node *node = fabric_node_of(fabric_of(table), end_port);
	struct node_record head = { .lid = lid_of(fabric_of(table), end_port) };
	struct node_info info = node->info;
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	info.port_guid = fabric_endpoint_at(fabric_of(table), end_port)->guid;
	info.local_port = port->number;
	memcpy(head.description, node->description,
	       strnlen((const char *)node->description, SMP_DATA_SIZE));
	node_record_encode(&head, record);
	node_info_encode(&info, record + RECORD_BODY_OFFSET);
	sa_table_offer(table, record);
}

static bool has_wanted_capabilities(const struct sa_table *table, const struct port_info *info)
{
	const struct port_info *wanted = table->plan;

	return (info->capabilities & wanted->capabilities) == wanted->capabilities &&
	       (info->capabilities2 & wanted->capabilities2) == wanted->capabilities2;
}

static void offer_port_info(struct sa_table *table, uint32_t port, uint16_t lid, uint8_t number,
			    const struct port_info *held)
{
	struct port_record asked;

	port_record_decode(&asked, table->query);
	if (!has_wanted_capabilities(table, held) ||
	    (request_has(&table->request, PORT_MASK_PORT) && asked.port != number))
		return;

	bool knows_extended =
		request_has(&table->request, PORT_MASK_OPTIONS) && asked.extended_speeds;
	struct port_info info = *held;
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!table->request.trusted)
		info.m_key = 0;

	/* A reader that knows no extended speed is told of the fastest that it knows. */
	if (!knows_extended && fabric_port_speed(fabric_of(table), port) >= SPEED_FDR) {
		info.speed_active = SPEED_BIT_QDR;
		info.speed_enabled |= SPEED_BIT_QDR;
		info.speed_supported |= SPEED_BIT_QDR;
	}
	port_record_encode(&(struct port_record){ lid, number, knows_extended }, record);
	port_info_encode(&info, record + RECORD_BODY_OFFSET);
	sa_table_offer(table, record);
}

static void offer_port_infos(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);

	for (uint32_t port = end_port; port < ports_end(fabric, end_port); port++)
		if (fabric->ports[port].known)
			offer_port_info(table, port, lid_of(fabric, port),
					fabric->ports[port].number, &fabric->ports[port].info);
}

static void offer_switch_info(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	switch_record_encode(&(struct switch_record){ fabric_endpoint_at(fabric, end_port)->lid },
			     record);
	switch_info_encode(&fabric->switches[fabric_node_of(fabric, end_port)->sw].info,
			   record + RECORD_BODY_OFFSET);
	sa_table_offer(table, record);
}

static void offer_lft_blocks(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);
	const struct routes *routes = table->request.sa->view->routes;
	const struct graph *graph = routes->graph;
	struct lft_record block = { .lid = fabric_endpoint_at(fabric, end_port)->lid };
	uint32_t endpoint =
		block.lid <= graph->lid_top ? graph->endpoint_of_lid[block.lid] : NO_INDEX;
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (endpoint == NO_INDEX || graph->endpoints[endpoint].kind != ENDPOINT_SWITCH)
		return;

	const struct lft_row *row = routes->lfts.rows[graph->endpoints[endpoint].sw];

	for (; block.block * LFT_BLOCK_LIDS <= MAX(graph->lid_top, fabric->lid_top);
	     block.block++) {
		bool is_in_use = block.block < graph_lft_blocks(graph);

		for (unsigned i = 0; i < LFT_BLOCK_LIDS; i++) {
			uint16_t lid = block.block * LFT_BLOCK_LIDS + i;

			block.ports[i] = lft_row_port(row, routed_lid(fabric, lid));
			is_in_use |= block.ports[i] != LFT_DROP;
		}
		lft_record_encode(&block, record);
		if (is_in_use)
			sa_table_offer(table, record);
	}
}

/* Blocks that forward nothing come only when asked for by number. */
static void offer_mft_blocks(struct sa_table *table, uint32_t end_port)
{
	static const uint16_t no_ports[MFT_BLOCK_LIDS];
	const struct fabric *fabric = fabric_of(table);
	uint32_t sw = fabric_node_of(fabric, end_port)->sw;
	unsigned top = groups_highest_mlid(table->request.sa);
	struct mft_record block = { .lid = fabric_endpoint_at(fabric, end_port)->lid };
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!fabric->switches[sw].info.mft_cap)
		return;
	for (; (unsigned)(LID_MULTICAST_MIN + block.block * MFT_BLOCK_LIDS) <= top; block.block++) {
		for (block.position = 0; block.position < fabric->switches[sw].mft_positions;
		     block.position++) {
			const uint16_t *masks = fabric_mft(fabric, sw, block.block, block.position);

			table->work++;
			if (!masks && !request_has(&table->request, MFT_MASK_BLOCK))
				continue;
			word_block_encode(masks ? masks : no_ports, block.masks);
			mft_record_encode(&block, record);
			sa_table_offer(table, record);
		}
	}
}

static void offer_sm_info(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);
	const struct sm_info *known = end_port == table->request.sa->view->own_port
					      ? &table->request.sa->view->self
					      : NULL;
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	for (guint i = 0; !known && i < fabric->managers->len; i++)
		if (g_array_index(fabric->managers, struct fabric_manager, i).port == end_port)
			known = &g_array_index(fabric->managers, struct fabric_manager, i).info;
	if (!known)
		return;

	struct sm_info info = *known;

	info.sm_key = 0; /* the SA key must not unlock the election */
	sm_record_encode(&(struct sm_record){ fabric_endpoint_at(fabric, end_port)->lid }, record);
	sm_info_encode(&info, record + RECORD_BODY_OFFSET);
	sa_table_offer(table, record);
}

static void offer_links(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	for (uint32_t port = end_port; port < ports_end(fabric, end_port); port++) {
		uint32_t peer = fabric->ports[port].peer;

		table->work++;
		if (peer == NO_INDEX ||
		    !endpoint_is_addressed(table->request.sa, endpoint_behind(fabric, peer)))
			continue;
		link_record_encode(&(struct link_record){ .from_lid = lid_of(fabric, port),
							  .from_port = fabric->ports[port].number,
							  .to_port = fabric->ports[peer].number,
							  .to_lid = lid_of(fabric, peer) },
				   record);
		if (record_filter_matches(&table->filter, record) &&
		    request_sees(&table->request, endpoint_behind(fabric, peer)))
			sa_table_add(table, record);
	}
}

/* Only a switch's tables are picked by port number; the table's plan is the filter for others. */
static void offer_by_port(struct sa_table *table, uint32_t port, const uint8_t *record)
{
	if (fabric_on_switch(fabric_of(table), port))
		sa_table_offer(table, record);
	else if (record_filter_matches(table->plan, record))
		sa_table_add(table, record);
}

static void offer_pkeys(struct sa_table *table, uint32_t port, uint16_t lid, uint8_t number,
			const struct pkey_list *pkeys)
{
	struct pkey_record block = { .lid = lid, .port = number };
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	for (; block.block < pkeys->count / PKEY_BLOCK_KEYS; block.block++) {
		word_block_encode(pkeys->keys + block.block * PKEY_BLOCK_KEYS, block.keys);
		pkey_record_encode(&block, record);
		offer_by_port(table, port, record);
	}
}

static void offer_pkey_blocks(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);

	/* Out of service it may hold the key that it woke up with, which a standby would inherit.
	 */
	uint32_t first = end_port + !published_port_in_service(table->request.sa->view, end_port);

	for (uint32_t port = first; port < ports_end(fabric, end_port); port++)
		if (fabric->ports[port].known)
			offer_pkeys(table, port, lid_of(fabric, port), fabric->ports[port].number,
				    fabric_port_pkeys(fabric, port));
}

static void offer_sl2vl_tables(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);
	uint32_t end = ports_end(fabric, end_port);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	/* An adapter's one table has input and output 0. */
	for (uint32_t port = end_port; port < end; port++) {
		struct sl2vl_record row = { .lid = lid_of(fabric, port),
					    .output = port - end_port };

		for (; fabric->ports[port].known && row.input < end - end_port; row.input++) {
			row.table = fabric_sl2vl(fabric, port, row.input);
			sl2vl_record_encode(&row, record);
			offer_by_port(table, port, record);
		}
	}
}

static void offer_vlarb_blocks(struct sa_table *table, uint32_t end_port)
{
	const struct fabric *fabric = fabric_of(table);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	for (uint32_t port = end_port; port < ports_end(fabric, end_port); port++) {
		const struct fabric_port *held = &fabric->ports[port];
		struct vlarb_record block = { lid_of(fabric, port), held->number, 1 };

		for (; held->known && block.block <= VLARB_BLOCKS; block.block++) {
			if (held->qos)
				memcpy(block.entries, &held->qos->vlarb[block.block - 1],
				       sizeof(block.entries));
			vlarb_record_encode(&block, record);
			offer_by_port(table, port, record);
		}
	}
}

/* A guest with a LID of its own looks like an adapter with its physical port's link. */
static void offer_guest_node(struct sa_table *table, const struct fabric_endpoint *guest)
{
	const struct fabric_vport *vport = guest->vport;
	struct node_record head = { .lid = guest->lid };
	struct node_info info = fabric_node_of(fabric_of(table), guest->port)->info;
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	info.system_guid = info.node_guid = vport->node.node_guid;
	info.port_guid = guest->guid;
	info.port_count = vport->node.port_count;
	info.local_port = vport->node.local_port;
	info.partition_cap = vport->node.partition_cap;
	memcpy(head.description, vport->description,
	       strnlen((const char *)vport->description, SMP_DATA_SIZE));
	node_record_encode(&head, record);
	node_info_encode(&info, record + RECORD_BODY_OFFSET);
	sa_table_offer(table, record);
}

static void offer_guest_port_info(struct sa_table *table, const struct fabric_endpoint *guest)
{
	const struct fabric_vport *vport = guest->vport;
	struct port_info info = fabric_of(table)->ports[guest->port].info;

	info.lid = guest->lid;
	info.lmc = 0;
	info.local_port = vport->node.local_port;
	info.state = vport->info.state;
	info.guid_cap = vport->info.guid_cap;
	info.capabilities = vport_port_capabilities(info.capabilities, vport->info.capabilities);
	info.p_key_violations = vport->info.p_key_violations;
	info.q_key_violations = vport->info.q_key_violations;
	offer_port_info(table, guest->port, guest->lid, info.local_port, &info);
}

static void offer_guest_pkeys(struct sa_table *table, const struct fabric_endpoint *guest)
{
	offer_pkeys(table, guest->port, guest->lid, guest->vport->node.local_port, &guest->pkeys);
}

static const struct record_source {
	void (*offer)(struct sa_table *table, uint32_t end_port);
	bool switches_only;
	uint64_t port_components;
	void (*offer_guest)(struct sa_table *table, const struct fabric_endpoint *guest);
} sources[] = {
	[SA_NODE_RECORD] = { offer_node, .offer_guest = offer_guest_node },
	[SA_PORT_INFO_RECORD] = { offer_port_infos, .offer_guest = offer_guest_port_info },
	[SA_SL2VL_RECORD] = { offer_sl2vl_tables, .port_components = SL2VL_MASK_PORTS },
	[SA_SWITCH_INFO_RECORD] = { offer_switch_info, true },
	[SA_LFT_RECORD] = { offer_lft_blocks, true },
	[SA_MFT_RECORD] = { offer_mft_blocks, true },
	[SA_SM_INFO_RECORD] = { offer_sm_info },
	[SA_LINK_RECORD] = { offer_links },
	[SA_PKEY_RECORD] = { offer_pkey_blocks, .port_components = PKEY_MASK_PORT,
			     offer_guest_pkeys },
	[SA_VLARB_RECORD] = { offer_vlarb_blocks, .port_components = VLARB_MASK_PORT },
};

static void visit_lid(struct sa_table *table, uint64_t lid)
{
	const struct record_source *source = &sources[table->request.header.attribute];
	uint32_t endpoint = sa_table_endpoint_at(table, lid);

	if (endpoint == NO_INDEX)
		return;

	const struct fabric_endpoint *end = &fabric_of(table)->endpoints[endpoint];

	if (end->vport && source->offer_guest && sa_config(table->request.sa)->enable_virt_rec_ext)
		source->offer_guest(table, end);
	else if (!end->vport &&
		 (!source->switches_only || fabric_on_switch(fabric_of(table), end->port)))
		source->offer(table, end->port);
}

uint32_t sa_table_endpoint_at(const struct sa_table *table, uint64_t lid)
{
	const struct fabric *fabric = fabric_of(table);
	uint32_t endpoint = fabric_endpoint_of_lid(fabric, lid);

	return endpoint_is_addressed(table->request.sa, endpoint) &&
			       fabric->endpoints[endpoint].lid == lid &&
			       request_sees(&table->request, endpoint)
		       ? endpoint
		       : NO_INDEX;
}

static void narrow(struct sa_table *table, uint32_t endpoint)
{
	table->next = endpoint == NO_INDEX ? 0 : fabric_of(table)->endpoints[endpoint].lid;
	table->end = table->next + 1;
}

struct sa_table *sa_table_over_lids(const struct sa_request *request, uint64_t mask,
				    void (*step)(struct sa_table *table, uint64_t lid))
{
	const struct published *view = request->sa->view;
	struct sa_table *table =
		sa_table_new(request, mask & ~(uint64_t)MASK_LID, step, view->fabric->lid_top + 1);
	struct switch_record head;

	switch_record_decode(&head, request->data);
	if (mask & MASK_LID)
		narrow(table, fabric_endpoint_of_lid(view->fabric, head.lid));
	return table;
}

/* Capability masks that need only be included leave the filter, and become the table's plan. */
static struct sa_table *port_info_table(const struct sa_request *request)
{
	uint64_t mask = request->header.mask, included = 0;
	struct port_info *wanted = g_new(struct port_info, 1);

	if (request->header.modifier & SA_MATCH_CAPABILITIES)
		included |= mask & PORT_MASK_CAPABILITIES;
	if (request->header.modifier & SA_MATCH_CAPABILITIES2)
		included |= mask & PORT_MASK_CAPABILITIES2;
	port_info_decode(wanted, request->data + RECORD_BODY_OFFSET);
	if (!(included & PORT_MASK_CAPABILITIES))
		wanted->capabilities = 0;
	if (!(included & PORT_MASK_CAPABILITIES2))
		wanted->capabilities2 = 0;

	struct sa_table *table = sa_table_over_lids(request, mask & ~included, visit_lid);

	table->plan = wanted;
	return table;
}

static struct sa_table *node_table(const struct sa_request *request)
{
	struct sa_table *table = sa_table_over_lids(request, request->header.mask, visit_lid);
	struct node_info wanted;

	node_info_decode(&wanted, request->data + RECORD_BODY_OFFSET);
	if (!request_has(request, MASK_LID) && request_has(request, NODE_MASK_PORT_GUID))
		narrow(table, fabric_find_endpoint(fabric_of(table), wanted.port_guid));
	return table;
}

/* Any LID of the far port stands for its base LID. */
static struct sa_table *link_table(const struct sa_request *request)
{
	const struct fabric *fabric = request->sa->view->fabric;
	struct sa_request adjusted = *request;
	uint8_t query[SA_DATA_SIZE] = { 0 };
	struct link_record wanted;

	link_record_decode(&wanted, request->data);

	uint32_t far = fabric_endpoint_of_lid(fabric, wanted.to_lid);

	if (far != NO_INDEX)
		wanted.to_lid = fabric->endpoints[far].lid;
	link_record_encode(&wanted, query);
	adjusted.data = query;
	return sa_table_over_lids(&adjusted, request->header.mask, visit_lid);
}

static struct sa_table *plain_table(const struct sa_request *request)
{
	unsigned attribute = request->header.attribute;
	uint64_t ignored = MASK_LID | sources[attribute].port_components;
	struct sa_table *table = sa_table_over_lids(request, request->header.mask, visit_lid);

	table->plan = g_new(struct record_filter, 1);
	record_filter_init(table->plan, attribute, request->header.mask & ~ignored, request->data);
	return table;
}

void records_query(const struct sa_request *request)
{
	unsigned attribute = request->header.attribute;

	if (attribute == SA_PKEY_RECORD && !request->trusted)
		sa_reply_status(request, SA_INVALID);
	else if (attribute == SA_PORT_INFO_RECORD)
		sa_table_answer(port_info_table(request));
	else if (attribute == SA_NODE_RECORD)
		sa_table_answer(node_table(request));
	else if (attribute == SA_LINK_RECORD)
		sa_table_answer(link_table(request));
	else
		sa_table_answer(plain_table(request));
}
