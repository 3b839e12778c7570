#include "apply/tables/lft.h"

#include "apply/tables/switch_info.h"

struct lfts {
	struct switch_lft {
		struct lft_row *row; /* its contents, in the blocks that are known */
		bool is_private, top_first, in_transition;
	} * switches;
	bool saw_foreign;
};

static struct switch_lft *lft_of(const struct table *lft, uint32_t node)
{
	return &((struct lfts *)lft->own)->switches[lft->fabric->nodes[node].sw];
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
	unsigned needed = plan->routes->graph->lid_top;

	return plan->interim || (held > needed && lft_is_known(lft, node)) ? held : needed;
}

static bool holds_row(const struct table *lft, uint32_t node)
{
	return lft_of(lft, node)->row == plan_row(lft->ledger->plan, lft->fabric, node) &&
	       knows_up_to(lft, node, wanted_top(lft, node));
}

bool lft_is_current(const struct table *lft, uint32_t node)
{
	return plan_has_switch(lft->ledger->plan, lft->fabric, node) &&
	       survey_switch(lft->ledger->survey, node)->info_fresh && holds_row(lft, node) &&
	       switch_info_of(lft->fabric, node)->lft_top == wanted_top(lft, node);
}

struct lft_row *lft_share(struct table *lft, uint32_t node)
{
	lft_of(lft, node)->is_private = false;
	return lft_row_ref(lft_of(lft, node)->row);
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
	memcpy(data, block_of(plan_row(lft->ledger->plan, lft->fabric, node_of(lft, port)), index),
	       LFT_BLOCK_LIDS);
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
	unsigned top = block->is_write && plan->routes ? plan->routes->graph->lid_top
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
	held->is_private = false;
	if (gone)
		*held = (struct switch_lft){ 0 };
}

/* Once the switch holds the plan's row, the private copy can go. */
static void share_row(struct table *lft, uint32_t port)
{
	const struct plan *plan = lft->ledger->plan;
	uint32_t node = node_of(lft, port);
	struct switch_lft *held = lft_of(lft, node);

	if (!plan_has_switch(plan, lft->fabric, node) ||
	    held->row == plan_row(plan, lft->fabric, node))
		return;

	const struct lft_row *row = plan_row(plan, lft->fabric, node);
	uint32_t blocks = blocks_up_to(wanted_top(lft, node));

	if (!table_knows(lft, port, blocks))
		return;
	for (uint32_t block = 0; block < blocks; block++)
		if (!same_block(held->row, block, block_of(row, block)))
			return;
	table_truncate(lft, port, blocks);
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

static void init_lfts(struct table *lft)
{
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
