#include "apply/tables/lft.h"

#include "apply/tables/guest_routes.h"
#include "apply/tables/switch_info.h"

struct lfts {
	struct switch_lft {
		struct lft_row *row; /* its contents, in the blocks that are known */
		/* The plan's row that it was last found to hold, under the guests of this serial.
		 */
		struct lft_row *base;
		uint64_t guest_serial;
		bool is_private, top_first, in_transition;
	} * switches;
	bool saw_foreign;
	struct guest_routes guests;
};

static struct switch_lft *lft_of(const struct table *lft, uint32_t node)
{
	return &((struct lfts *)lft->own)->switches[lft->fabric->nodes[node].sw];
}

static struct guest_routes *guests_of(const struct table *lft)
{
	return &((struct lfts *)lft->own)->guests;
}

static uint32_t node_of(const struct table *table, uint32_t port)
{
	return table->fabric->ports[port].node;
}

static uint32_t blocks_up_to(unsigned top)
{
	return top ? top / LFT_BLOCK_LIDS + 1 : 0;
}

static bool knows_up_to(const struct table *lft, uint32_t node, unsigned top)
{
	return table_knows(lft, port_of(lft->fabric, node, 0), blocks_up_to(top));
}

bool lft_is_known(const struct table *lft, uint32_t node)
{
	return knows_up_to(lft, node, switch_info_of(lft->fabric, node)->lft_top);
}

/* The top is not lowered when the highest LID leaves: that would cost a Set on every switch. */
static unsigned wanted_top(const struct table *lft, uint32_t node)
{
	const struct plan *plan = lft->ledger->plan;
	unsigned held = switch_info_of(lft->fabric, node)->lft_top;
	unsigned needed = MAX(plan->routes->graph->lid_top, guests_of(lft)->top);

	return plan->interim || (held > needed && lft_is_known(lft, node)) ? held : needed;
}

static bool holds_row(const struct table *lft, uint32_t node)
{
	return lft_of(lft, node)->base == plan_row(lft->ledger->plan, lft->fabric, node) &&
	       lft_of(lft, node)->guest_serial == guests_of(lft)->serial &&
	       knows_up_to(lft, node, wanted_top(lft, node));
}

bool lft_is_current(const struct table *lft, uint32_t node)
{
	return plan_has_switch(lft->ledger->plan, lft->fabric, node) &&
	       survey_switch(lft->ledger->survey, node)->info_fresh && holds_row(lft, node) &&
	       switch_info_of(lft->fabric, node)->lft_top == wanted_top(lft, node);
}

bool lft_is_in_transition(const struct table *lft, uint32_t node)
{
	return lft_of(lft, node)->in_transition;
}

void lft_set_in_transition(struct table *lft, uint32_t node, bool in_transition)
{
	lft_of(lft, node)->in_transition = in_transition;
}

bool lft_saw_foreign_entries(const struct table *lft)
{
	return ((const struct lfts *)lft->own)->saw_foreign;
}

void lft_accept_foreign_entries(struct table *lft)
{
	((struct lfts *)lft->own)->saw_foreign = false;
}

static const uint8_t *block_of(const struct lft_row *row, uint32_t block)
{
#define DROP_8 LFT_DROP, LFT_DROP, LFT_DROP, LFT_DROP, LFT_DROP, LFT_DROP, LFT_DROP, LFT_DROP
	static const uint8_t dropped[LFT_BLOCK_LIDS] = { DROP_8, DROP_8, DROP_8, DROP_8,
							 DROP_8, DROP_8, DROP_8, DROP_8 };

	return row && block < row->blocks ? row->ports + block * LFT_BLOCK_LIDS : dropped;
}

static bool same_block(const struct lft_row *row, uint32_t block, const uint8_t *ports)
{
	return memcmp(block_of(row, block), ports, LFT_BLOCK_LIDS) == 0;
}

/* Whether the block still holds the base, under the guests as they are now. */
static bool is_as_found(const struct table *lft, uint32_t node, uint32_t block)
{
	const struct switch_lft *held = lft_of(lft, node);

	return held->base && block < GUEST_BLOCKS &&
	       guests_of(lft)->changed[block] <= held->guest_serial &&
	       table_knows_block(lft, port_of(lft->fabric, node, 0), block);
}

struct lft_row *lft_share(struct table *lft, uint32_t node)
{
	struct switch_lft *held = lft_of(lft, node);
	struct lft_row *row = NULL;

	if (!guests_of(lft)->top || !held->row) {
		held->is_private = false;
		return lft_row_ref(held->row);
	}
	for (uint32_t block = 0; block < held->row->blocks; block++) {
		uint8_t ports[LFT_BLOCK_LIDS];

		if (is_as_found(lft, node, block))
			continue;
		memcpy(ports, block_of(held->row, block), LFT_BLOCK_LIDS);
		guest_routes_take_off(guests_of(lft), block, ports);
		if (same_block(held->base, block, ports))
			continue;
		if (!row)
			row = lft_row_copy(held->base, MAX(held->row->blocks,
							   held->base ? held->base->blocks : 0));
		memcpy(row->ports + block * LFT_BLOCK_LIDS, ports, LFT_BLOCK_LIDS);
	}
	return row ? row : lft_row_ref(held->base);
}

/* Guests. */

static bool forwards(const struct table *lft, uint32_t node, unsigned lid)
{
	return lid <= switch_info_of(lft->fabric, node)->lft_top &&
	       survey_switch_is_live(lft->ledger->survey, node);
}

static bool may_follow(const struct table *lft, const GArray *switches, unsigned lid,
		       unsigned host_lid)
{
	FOR_INDICES(node, switches)
		if (lid <= switch_info_of(lft->fabric, node)->lft_top &&
		    !(table_knows_block(lft, port_of(lft->fabric, node, 0), lid / LFT_BLOCK_LIDS) &&
		      guest_route_fits(lft_of(lft, node)->row, lid, host_lid)))
			return false;
	return true;
}

enum guest_routing lft_follow_guests(struct table *lft)
{
	const struct fabric *fabric = lft->fabric;
	const struct address_plan *addresses = lft->ledger->plan->addresses;
	struct guest_routes *guests = guests_of(lft);
	enum guest_routing result = GUESTS_ROUTED;
	g_autoptr(GArray) live = indices_new();

	FOR_SWITCHES(node, fabric)
		if (forwards(lft, node, 0))
			g_array_append_val(live, node);
	for (uint32_t endpoint = 0; addresses && endpoint < addresses->count; endpoint++) {
		struct planned_address address = address_plan_of(addresses, fabric, endpoint);
		unsigned host_lid =
			plan_address(lft->ledger->plan, fabric, fabric_port_of(fabric, endpoint))
				.lid;

		if (!fabric->endpoints[endpoint].vport) {
			for (unsigned i = 0; address.lid && i < 1U << address.lmc; i++)
				guest_routes_set(guests, address.lid + i, 0, addresses->lid_top);
		} else if (address.lid && host_lid && guests->host_lid[address.lid] != host_lid) {
			bool follows = !guest_lid_is_routed(guests, address.lid) &&
				       may_follow(lft, live, address.lid, host_lid);

			if (!follows)
				result = MAX(result,
					     guests->host_lid[address.lid] == GUEST_LID_DROPPED
						     ? GUESTS_HELD_UP
						     : GUESTS_MOVING);
			guest_routes_set(guests, address.lid,
					 follows ? host_lid : GUEST_LID_DROPPED,
					 addresses->lid_top);
		}
	}
	return result;
}

void lft_drop_astray_guests(struct table *lft)
{
	struct guest_routes *guests = guests_of(lft);

	FOR_SWITCHES(node, lft->fabric) {
		for (uint32_t block = 0; block < blocks_up_to(guests->top); block++) {
			unsigned first = block * LFT_BLOCK_LIDS;

			if (is_as_found(lft, node, block) || !forwards(lft, node, first))
				continue;
			for (unsigned lid = first; lid < first + LFT_BLOCK_LIDS; lid++)
				if (guest_lid_is_routed(guests, lid) &&
				    !guest_route_fits(lft_of(lft, node)->row, lid,
						      guests->host_lid[lid])) {
					guest_routes_set(guests, lid, GUEST_LID_DROPPED,
							 guests->top);
					agenda_want(lft->ledger->agenda);
				}
		}
	}
}

uint16_t lft_host_of_guest(const struct table *lft, uint16_t lid)
{
	return guest_lid_is_routed(guests_of(lft), lid) ? guests_of(lft)->host_lid[lid] : 0;
}

/* The descriptor. */

static uint32_t count_to_read(const struct table *lft, uint32_t port)
{
	const struct survey *survey = lft->ledger->survey;
	uint32_t node = node_of(lft, port);

	if (!survey_switch(survey, node)->info_fresh || !survey_switch_is_live(survey, node) ||
	    !vendor_trusts_lft(lft->ledger->reads->vendor, node))
		return 0;
	return blocks_up_to(switch_info_of(lft->fabric, node)->lft_top);
}

static uint32_t count_blocks(const struct table *lft, uint32_t port)
{
	const struct plan *plan = lft->ledger->plan;
	uint32_t node = node_of(lft, port);

	if (!plan_has_switch(plan, lft->fabric, node) || holds_row(lft, node) ||
	    (survey_switch_is_live(lft->ledger->survey, node) ? !lft_of(lft, node)->in_transition
							      : !!plan->interim))
		return 0;
	return blocks_up_to(wanted_top(lft, node));
}

static enum wish want_block(const struct table *lft, uint32_t port, uint32_t index, uint8_t *data)
{
	uint32_t node = node_of(lft, port);
	const struct lft_row *row = plan_row(lft->ledger->plan, lft->fabric, node);

	if (lft_of(lft, node)->base == row && is_as_found(lft, node, index))
		return WISH_NOTHING;
	memcpy(data, block_of(row, index), LFT_BLOCK_LIDS);
	if (index < GUEST_BLOCKS)
		guest_routes_lay_over(guests_of(lft), row, index, data);
	return WISH_DATA;
}

static void count_write(struct table *lft, G_GNUC_UNUSED struct block *block)
{
	lft->ledger->context->counters.lft_writes++;
}

/* As many blocks as the row will come to have, so that it is copied only once. */
static uint32_t room_for(const struct table *lft, uint32_t node, const struct block *block)
{
	const struct plan *plan = lft->ledger->plan;
	const struct lft_row *held = lft_of(lft, node)->row;
	unsigned top = block->is_write && plan->routes
			       ? MAX(plan->routes->graph->lid_top, guests_of(lft)->top)
			       : switch_info_of(lft->fabric, node)->lft_top;

	return MAX(MAX(blocks_up_to(top), block->index + 1), held ? held->blocks : 0);
}

/* A switch may refuse, or not keep, what lies above its top, which then has to rise first. */
static void note_rejected(struct table *lft, const struct block *block)
{
	uint32_t node = node_of(lft, block->port);

	lft_of(lft, node)->top_first |= (block->index + 1) * LFT_BLOCK_LIDS - 1 >
					switch_info_of(lft->fabric, node)->lft_top;
}

static bool block_failed(struct table *lft, const struct block *block, enum step_failure failure)
{
	uint32_t node = node_of(lft, block->port);

	/* A block that straddles the top is in use, so its refusal has some other cause. */
	if (block->is_write && failure == STEP_REFUSED &&
	    block->index >= blocks_up_to(switch_info_of(lft->fabric, node)->lft_top))
		note_rejected(lft, block);
	return false;
}

static void record_block(struct table *lft, const struct block *block, const uint8_t *reply)
{
	uint32_t node = node_of(lft, block->port);
	struct switch_lft *held = lft_of(lft, node);

	if (block->is_write && memcmp(reply, block->data, LFT_BLOCK_LIDS) != 0)
		note_rejected(lft, block);
	if (same_block(held->row, block->index, reply))
		return;
	if (held->base && !(block->is_write && block->index < GUEST_BLOCKS &&
			    guests_of(lft)->changed[block->index] > held->guest_serial &&
			    plan_has_switch(lft->ledger->plan, lft->fabric, node) &&
			    held->base == plan_row(lft->ledger->plan, lft->fabric, node)))
		g_clear_pointer(&held->base, lft_row_unref);
	if (!held->is_private || held->row->blocks <= block->index) {
		struct lft_row *shared = held->row;

		held->row = lft_row_copy(shared, room_for(lft, node, block));
		held->is_private = true;
		lft_row_unref(shared);
	}
	memcpy(held->row->ports + block->index * LFT_BLOCK_LIDS, reply, LFT_BLOCK_LIDS);
	((struct lfts *)lft->own)->saw_foreign |= !block->is_write;
}

static void held_block(const struct table *lft, uint32_t port, uint32_t index, uint8_t *data)
{
	memcpy(data, block_of(lft_of(lft, node_of(lft, port))->row, index), LFT_BLOCK_LIDS);
}

static void forget_row(struct table *lft, uint32_t port, bool gone)
{
	struct switch_lft *held = lft_of(lft, node_of(lft, port));

	g_clear_pointer(&held->row, lft_row_unref);
	g_clear_pointer(&held->base, lft_row_unref);
	held->is_private = false;
	if (gone)
		*held = (struct switch_lft){ 0 };
}

/* Once the switch holds the plan's row, the private copy can go, unless guests are in it. */
static void share_row(struct table *lft, uint32_t port)
{
	const struct plan *plan = lft->ledger->plan;
	uint32_t node = node_of(lft, port);
	struct switch_lft *held = lft_of(lft, node);

	if (!plan_has_switch(plan, lft->fabric, node) || holds_row(lft, node))
		return;

	const struct lft_row *row = plan_row(plan, lft->fabric, node);
	uint32_t blocks = blocks_up_to(wanted_top(lft, node));
	uint8_t wanted[LFT_BLOCK_LIDS];

	if (!table_knows(lft, port, blocks))
		return;
	for (uint32_t block = 0; block < blocks; block++)
		if (want_block(lft, port, block, wanted) == WISH_DATA &&
		    !same_block(held->row, block, wanted))
			return;
	table_truncate(lft, port, blocks);
	lft_row_unref(held->base);
	held->base = lft_row_ref(row);
	held->guest_serial = guests_of(lft)->serial;
	if (guests_of(lft)->top)
		return;
	lft_row_unref(held->row);
	held->row = lft_row_ref(row);
	held->is_private = false;
}

static void review_switch(struct table *lft, uint32_t port)
{
	uint32_t node = node_of(lft, port);

	share_row(lft, port);
	if (!lft->ledger->plan->interim && plan_has_switch(lft->ledger->plan, lft->fabric, node) &&
	    holds_row(lft, node))
		vendor_lft_rewritten(lft->ledger->reads->vendor, node);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	if (event->kind == EVENT_WRITING_ENDED)
		memset(guests_of(owner), 0, sizeof(struct guest_routes));
}

static void init_lfts(struct table *lft)
{
	context_listen(lft->ledger->context, on_event, lft);
	CONTEXT_COLUMN(lft->ledger->context, BY_SWITCH, ((struct lfts *)lft->own)->switches);
}

const struct table_kind lft_table = {
	.attribute = ATTR_LFT,
	.scope = EACH_SWITCH,
	.lost_on = LOST_WITH_SWITCH,
	.extends = true,
	.blocks = count_blocks,
	.blocks_to_read = count_to_read,
	.want = want_block,
	.prepare = count_write,
	.record = record_block,
	.held = held_block,
	.forget = forget_row,
	.failed = block_failed,
	.review = review_switch,
	.own_size = sizeof(struct lfts),
	.init = init_lfts,
};

static uint32_t count_if_idle(void *owner, uint32_t port)
{
	const struct table *lft = owner;

	return survey_switch_is_live(lft->ledger->survey, node_of(lft, port))
		       ? 0
		       : table_count_writes(owner, port);
}

const struct source_kind idle_lft_source = { EACH_SWITCH, table_next_write, count_if_idle,
					     table_review_node };

/* LinearFDBTop goes together with LifeTimeValue, which some switches do not keep. */

static uint32_t count_top(const struct table *top, uint32_t port)
{
	const struct table *lft = ledger_table(top->ledger, &lft_table);
	uint32_t node = node_of(top, port);

	return plan_has_switch(top->ledger->plan, top->fabric, node) &&
	       survey_switch(top->ledger->survey, node)->info_fresh &&
	       (lft_of(lft, node)->top_first || holds_row(lft, node));
}

static void encode_top(unsigned lft_top, unsigned life_time, uint8_t *data)
{
	switch_info_encode(&(struct switch_info){ .lft_top = lft_top, .life_time = life_time },
			   data);
}

static enum wish want_top(const struct table *top, uint32_t port, G_GNUC_UNUSED uint32_t index,
			  uint8_t *data)
{
	if (!top->ledger->plan->routes)
		return WISH_LATER;
	encode_top(wanted_top(ledger_table(top->ledger, &lft_table), node_of(top, port)),
		   table_config(top)->packet_life_time, data);
	return WISH_DATA;
}

static void held_top(const struct table *top, uint32_t port, G_GNUC_UNUSED uint32_t index,
		     uint8_t *data)
{
	const struct switch_info *info = switch_info_of(top->fabric, node_of(top, port));

	encode_top(info->lft_top, info->life_time, data);
}

static void prepare_top(struct table *top, struct block *block)
{
	struct switch_info set =
		reads_switch_unchanged(top->ledger->reads, node_of(top, block->port));
	struct switch_info wanted;

	switch_info_decode(&wanted, block->data);
	set.lft_top = wanted.lft_top;
	set.life_time = wanted.life_time;
	switch_info_encode(&set, block->data);
}

static bool kept_top(struct table *top, const struct block *block,
		     G_GNUC_UNUSED const uint8_t *reply)
{
	struct switch_info sent;

	switch_info_decode(&sent, block->data);
	return switch_info_of(top->fabric, node_of(top, block->port))->lft_top == sent.lft_top;
}

const struct table_kind lft_top_table = {
	.attribute = ATTR_SWITCH_INFO,
	.scope = EACH_SWITCH,
	.lost_on = LOST_WITH_SWITCH,
	.observed = true,
	.blocks = count_top,
	.want = want_top,
	.prepare = prepare_top,
	.record = switch_info_record,
	.held = held_top,
	.tolerates = kept_top,
	.failed = switch_info_failed,
};
