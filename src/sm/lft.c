#include "sm/lft.h"

#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/install.h"

bool lft_is_live(const struct sm *sm, uint32_t node)
{
	for (unsigned number = 1; number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);

		if (port_at(sm, port)->known &&
		    (port_at(sm, port)->info.state == LINK_ACTIVE || sm->ports[port].may_be_active))
			return true;
	}
	return false;
}

static uint32_t blocks_up_to(unsigned top)
{
	return top ? top / LFT_BLOCK_LIDS + 1 : 0;
}

static bool knows_blocks(const struct switch_state *state, uint32_t blocks)
{
	for (uint32_t word = 0; word < blocks / 64; word++)
		if (~state->lft_known[word])
			return false;
	return blocks % 64 == 0 || !(~state->lft_known[blocks / 64] & (BIT(blocks % 64) - 1));
}

bool lft_is_known(const struct sm *sm, uint32_t node)
{
	return knows_blocks(switch_at(sm, node), blocks_up_to(switch_info_at(sm, node)->lft_top));
}

void lft_forget(struct sm *sm, uint32_t node)
{
	struct switch_state *state = switch_at(sm, node);

	g_clear_pointer(&state->lft, lft_row_unref);
	state->lft_private = false;
	memset(state->lft_known, 0, sizeof(state->lft_known));
}

struct lft_row *lft_share(struct sm *sm, uint32_t node)
{
	switch_at(sm, node)->lft_private = false;
	return lft_row_ref(switch_at(sm, node)->lft);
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

/* `step->index` is the number of blocks that the row will come to have. */
static bool record_block(struct sm *sm, const struct step *step, const uint8_t *data)
{
	struct switch_state *state = switch_at(sm, port_at(sm, step->port)->node);
	uint32_t block = step->request.modifier;

	bit_put(state->lft_known, block, true);
	if (!same_block(state->lft, block, data)) {
		if (!state->lft_private || state->lft->blocks <= block) {
			struct lft_row *old = state->lft;

			state->lft = lft_row_copy(old, MAX(step->index, old ? old->blocks : 0));
			state->lft_private = true;
			lft_row_unref(old);
		}
		memcpy(state->lft->ports + block * LFT_BLOCK_LIDS, data, LFT_BLOCK_LIDS);
		if (step->kind->method == MAD_GET)
			install_found_foreign(sm);
	}
	if (step->kind->method == MAD_GET || memcmp(data, step->request.data, LFT_BLOCK_LIDS) == 0)
		return true;
	/* The switch may keep nothing above its top, which then has to rise first. */
	state->top_first |= (block + 1) * LFT_BLOCK_LIDS - 1 >
			    switch_info_at(sm, port_at(sm, step->port)->node)->lft_top;
	return false;
}

/* A timeout may have lost only the reply, so the block is neither old nor new. */
static void forget_block(struct sm *sm, const struct step *step)
{
	bit_put(switch_at(sm, port_at(sm, step->port)->node)->lft_known, step->request.modifier,
		false);
}

static uint32_t count_unread(const struct sm *sm, uint32_t node)
{
	if (!is_switch(sm, node) || !sm->may_write || switch_at(sm, node)->info != FRESH ||
	    lft_is_known(sm, node) || !lft_is_live(sm, node))
		return 0;
	return blocks_up_to(switch_info_at(sm, node)->lft_top);
}

static bool next_read(struct sm *sm, uint32_t node, uint32_t block, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_LFT, record_block, forget_block };

	step->kind = &kind;
	step->port = port_of(sm, node, 0);
	step->index = blocks_up_to(switch_info_at(sm, node)->lft_top);
	step->request.modifier = block;
	return !bit_get(switch_at(sm, node)->lft_known, block);
}

/* The top is not lowered when the highest LID leaves: that would cost a Set on every switch. */
static unsigned wanted_top(const struct sm *sm, uint32_t node)
{
	unsigned held = switch_info_at(sm, node)->lft_top,
		 needed = install_plan(sm)->graph->lid_top;

	if (install_is_interim(sm))
		return held;
	return held > needed && lft_is_known(sm, node) ? held : needed;
}

static bool holds(const struct sm *sm, uint32_t node, const struct lft_row *row)
{
	return switch_at(sm, node)->lft == row &&
	       knows_blocks(switch_at(sm, node), blocks_up_to(wanted_top(sm, node)));
}

bool lft_is_current(const struct sm *sm, uint32_t node)
{
	const struct lft_row *row;

	return install_row(sm, node, &row) && switch_at(sm, node)->info == FRESH &&
	       holds(sm, node, row) && switch_info_at(sm, node)->lft_top == wanted_top(sm, node);
}

static uint32_t count_writes(const struct sm *sm, uint32_t node, bool live)
{
	const struct lft_row *row;

	if (!is_switch(sm, node) || !install_row(sm, node, &row) || holds(sm, node, row) ||
	    (lft_is_live(sm, node) ? !live || !switch_at(sm, node)->in_transition
				   : install_is_interim(sm)))
		return 0;
	return blocks_up_to(wanted_top(sm, node));
}

static uint32_t count_live(const struct sm *sm, uint32_t node)
{
	return count_writes(sm, node, true);
}

static uint32_t count_cold(const struct sm *sm, uint32_t node)
{
	return count_writes(sm, node, false);
}

static bool next_write(struct sm *sm, uint32_t node, uint32_t block, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_LFT, record_block, forget_block };
	const struct switch_state *state = switch_at(sm, node);
	const struct lft_row *row;

	if (!install_row(sm, node, &row) || (bit_get(state->lft_known, block) &&
					     same_block(state->lft, block, block_of(row, block))))
		return false;
	step->kind = &kind;
	step->port = port_of(sm, node, 0);
	step->index = MAX(block + 1, row ? row->blocks : 0);
	step->request.modifier = block;
	memcpy(step->request.data, block_of(row, block), LFT_BLOCK_LIDS);
	sm->counters.lft_writes++;
	return true;
}

/* Once the switch holds the row, the private copy can go. */
static void fold(struct sm *sm, uint32_t node)
{
	const struct lft_row *row;

	if (!is_switch(sm, node) || !install_row(sm, node, &row) || switch_at(sm, node)->lft == row)
		return;

	struct switch_state *state = switch_at(sm, node);
	uint32_t blocks = blocks_up_to(wanted_top(sm, node));

	for (uint32_t block = 0; block < blocks; block++)
		if (!bit_get(state->lft_known, block) ||
		    !same_block(state->lft, block, block_of(row, block)))
			return;
	for (uint32_t block = blocks; block < LFT_BLOCKS_MAX; block++)
		bit_put(state->lft_known, block, false);
	lft_row_unref(state->lft);
	state->lft = lft_row_ref(row);
	state->lft_private = false;
}

static bool record_top(struct sm *sm, const struct step *step, const uint8_t *data)
{
	uint32_t node = port_at(sm, step->port)->node;

	switch_info_record(sm, step, data);
	switch_at(sm, node)->life_time_set = true;
	return switch_info_at(sm, node)->lft_top == step->index;
}

static bool next_top(struct sm *sm, uint32_t node, G_GNUC_UNUSED uint32_t index, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SWITCH_INFO, record_top,
					       switch_info_forget };
	const struct switch_state *state = switch_at(sm, node);
	const struct lft_row *row;

	if (!install_row(sm, node, &row) || state->info != FRESH ||
	    !(state->top_first || holds(sm, node, row)))
		return false;

	struct switch_info info = switch_info_unchanged(sm, node);

	step->index = wanted_top(sm, node);
	if (info.lft_top == step->index &&
	    (state->life_time_set || info.life_time == sm->config->packet_life_time))
		return false;
	info.lft_top = step->index;
	info.life_time = sm->config->packet_life_time;
	step->kind = &kind;
	step->port = port_of(sm, node, 0);
	switch_info_encode(&info, step->request.data);
	return true;
}

const struct source lft_read_source = { count_unread, next_read };
const struct source lft_live_source = { count_live, next_write, fold };
const struct source lft_cold_source = { count_cold, next_write, fold };
const struct source lft_top_source = { once_for_switch, next_top };
