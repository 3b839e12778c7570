#include "apply/tables/mft.h"

#include "apply/tables/switch_info.h"

enum { POSITION_SHIFT = 28, TOP_REFUSALS = 2 };

/* The ledger's blocks are cells here: one block at one position, or block * positions + position.
 */
struct switch_mft {
	GHashTable *wanted;   /* by cell: 32 masks; NULL until there are any */
	GHashTable *ceilings; /* likewise: all that it may hold, whichever Sets got through */
	GHashTable *touched;  /* the set of known cells that may differ from what is wanted */
	uint8_t top_refusals;
};

static const uint16_t no_ports[MFT_BLOCK_LIDS];

static struct switch_mft *mft_of(const struct table *mft, uint32_t node)
{
	struct switch_mft *state =
		&((struct mfts *)mft->own)->switches[mft->fabric->nodes[node].sw];

	if (!state->wanted) {
		state->wanted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		state->ceilings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		state->touched = g_hash_table_new(NULL, NULL);
	}
	return state;
}

static uint32_t node_of(const struct table *table, uint32_t port)
{
	return table->fabric->ports[port].node;
}

static unsigned positions_of(const struct table *mft, uint32_t node)
{
	return mft->fabric->switches[mft->fabric->nodes[node].sw].mft_positions;
}

static const uint16_t *wanted_masks(const struct table *mft, uint32_t node, uint32_t cell)
{
	const uint16_t *masks =
		g_hash_table_lookup(mft_of(mft, node)->wanted, GUINT_TO_POINTER(cell));

	return masks ? masks : no_ports;
}

static const uint16_t *held_masks(const struct table *mft, uint32_t node, uint32_t cell)
{
	unsigned positions = positions_of(mft, node);
	const uint16_t *masks = fabric_mft(mft->fabric, mft->fabric->nodes[node].sw,
					   cell / positions, cell % positions);

	return masks ? masks : no_ports;
}

void mft_want(struct table *mft, uint32_t node, uint16_t mlid, unsigned port, bool forwards)
{
	struct switch_mft *state = mft_of(mft, node);
	unsigned index = mlid - LID_MULTICAST_MIN;
	unsigned cell =
		index / MFT_BLOCK_LIDS * positions_of(mft, node) + port / MFT_POSITION_PORTS;
	uint16_t *masks = g_hash_table_lookup(state->wanted, GUINT_TO_POINTER(cell));
	uint16_t bit = BIT(port % MFT_POSITION_PORTS);

	if (!masks) {
		masks = g_new0(uint16_t, MFT_BLOCK_LIDS);
		g_hash_table_insert(state->wanted, GUINT_TO_POINTER(cell), masks);
	}
	masks[index % MFT_BLOCK_LIDS] =
		(masks[index % MFT_BLOCK_LIDS] & ~bit) | (forwards ? bit : 0);
	g_hash_table_add(state->touched, GUINT_TO_POINTER(cell));
}

static uint32_t count_cells(const struct table *mft, uint32_t port)
{
	uint32_t node = node_of(mft, port);
	unsigned capacity =
		(switch_info_of(mft->fabric, node)->mft_cap + MFT_BLOCK_LIDS - 1) / MFT_BLOCK_LIDS;

	return MIN(((struct mfts *)mft->own)->blocks, capacity) * positions_of(mft, node);
}

static uint32_t modifier_of(const struct table *mft, uint32_t port, uint32_t cell)
{
	unsigned positions = positions_of(mft, node_of(mft, port));

	return cell % positions << POSITION_SHIFT | cell / positions;
}

/* Fills in what the cell should hold at this stage; false if it is known to hold that. */
static bool differs(const struct table *mft, uint32_t port, uint32_t cell, bool pruning,
		    uint16_t *masks)
{
	uint32_t node = node_of(mft, port);
	bool known = table_knows_block(mft, port, cell);

	if (known && !g_hash_table_contains(mft_of(mft, node)->touched, GUINT_TO_POINTER(cell)))
		return false;

	const uint16_t *wanted = wanted_masks(mft, node, cell), *held = held_masks(mft, node, cell);

	for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
		masks[i] = pruning ? wanted[i] & held[i] : wanted[i];
	return !known || memcmp(masks, held, sizeof(no_ports)) != 0;
}

static enum wish want_cell(const struct table *mft, uint32_t port, uint32_t cell, uint8_t *data)
{
	bool pruning = ((struct mfts *)mft->own)->pruning;
	uint16_t masks[MFT_BLOCK_LIDS];

	/* A cell whose pruning just failed is left to the retry. */
	if (!pruning && !table_knows_block(mft, port, cell))
		return WISH_LATER;
	if (!differs(mft, port, cell, pruning, masks))
		return WISH_NOTHING;
	word_block_encode(masks, data);
	return WISH_DATA;
}

static void count_write(struct table *mft, G_GNUC_UNUSED struct block *block)
{
	mft->ledger->context->counters.mft_writes++;
}

static void record_cell(struct table *mft, const struct block *block, const uint8_t *reply)
{
	uint32_t node = node_of(mft, block->port);
	unsigned positions = positions_of(mft, node);
	uint16_t masks[MFT_BLOCK_LIDS];

	word_block_decode(masks, reply);
	fabric_set_mft(mft->fabric, mft->fabric->nodes[node].sw, block->index / positions,
		       block->index % positions, masks);
	g_hash_table_remove(mft_of(mft, node)->ceilings, GUINT_TO_POINTER(block->index));
	g_hash_table_add(mft_of(mft, node)->touched, GUINT_TO_POINTER(block->index));
}

static void held_cell(const struct table *mft, uint32_t port, uint32_t cell, uint8_t *data)
{
	word_block_encode(held_masks(mft, node_of(mft, port), cell), data);
}

/* Every port that the cell may hold; NULL if there is no telling. */
static const uint16_t *ceiling_of(const struct table *mft, uint32_t port, uint32_t cell)
{
	uint32_t node = node_of(mft, port);
	const uint16_t *masks =
		g_hash_table_lookup(mft_of(mft, node)->ceilings, GUINT_TO_POINTER(cell));

	if (table_knows_block(mft, port, cell))
		return held_masks(mft, node, cell);
	if (!masks && survey_switch(mft->ledger->survey, node)->seen_blank)
		return no_ports;
	return masks;
}

static bool raise_ceiling(struct table *mft, const struct block *block,
			  G_GNUC_UNUSED enum step_failure failure)
{
	const uint16_t *before = ceiling_of(mft, block->port, block->index);

	if (!before)
		return false;

	uint16_t *masks = g_new(uint16_t, MFT_BLOCK_LIDS);

	word_block_decode(masks, block->data);
	for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
		masks[i] |= before[i];
	g_hash_table_insert(mft_of(mft, node_of(mft, block->port))->ceilings,
			    GUINT_TO_POINTER(block->index), masks);
	return false;
}

static void forget_cells(struct table *mft, uint32_t port, bool gone)
{
	uint32_t sw = fabric_node_of(mft->fabric, port)->sw;
	struct switch_mft *state = &((struct mfts *)mft->own)->switches[sw];

	g_hash_table_remove_all(mft->fabric->switches[sw].mft);
	if (!state->wanted)
		return;
	g_hash_table_remove_all(state->ceilings);
	if (!gone)
		return;
	g_hash_table_unref(state->wanted);
	g_hash_table_unref(state->ceilings);
	g_hash_table_unref(state->touched);
	*state = (struct switch_mft){ 0 };
}

static void settle_cells(struct table *mft, uint32_t port)
{
	struct switch_mft *state = mft_of(mft, node_of(mft, port));
	uint32_t count = count_cells(mft, port);
	uint16_t masks[MFT_BLOCK_LIDS];
	GHashTableIter touched;
	gpointer cell;

	if (((struct mfts *)mft->own)->pruning)
		return;
	g_hash_table_iter_init(&touched, state->touched);
	while (g_hash_table_iter_next(&touched, &cell, NULL)) {
		if (GPOINTER_TO_UINT(cell) < count &&
		    differs(mft, port, GPOINTER_TO_UINT(cell), false, masks))
			continue;
		g_hash_table_iter_remove(&touched);
		if (memcmp(wanted_masks(mft, node_of(mft, port), GPOINTER_TO_UINT(cell)), no_ports,
			   sizeof(no_ports)) == 0)
			g_hash_table_remove(state->wanted, cell);
	}
}

static void init_mfts(struct table *mft)
{
	CONTEXT_COLUMN(mft->ledger->context, BY_SWITCH, ((struct mfts *)mft->own)->switches);
}

const struct table_kind mft_table = {
	.attribute = ATTR_MFT,
	.scope = EACH_SWITCH,
	.lost_on = LOST_WITH_SWITCH,
	.extends = true,
	.blocks = count_cells,
	.modifier = modifier_of,
	.want = want_cell,
	.prepare = count_write,
	.record = record_cell,
	.held = held_cell,
	.forget = forget_cells,
	.failed = raise_ceiling,
	.review = settle_cells,
	.own_size = sizeof(struct mfts),
	.init = init_mfts,
};

bool mft_is_known(const struct table *mft, uint32_t node)
{
	uint32_t port = port_of(mft->fabric, node, 0);

	return table_knows(mft, port, count_cells(mft, port));
}

static uint16_t isl_mask(const struct fabric *fabric, uint32_t node, unsigned position)
{
	uint16_t mask = 0;

	FOR_LINK_PORTS(port, fabric, node)
		if (fabric->ports[port].number / MFT_POSITION_PORTS == position &&
		    port_is_isl(fabric, port))
			mask |= BIT(fabric->ports[port].number % MFT_POSITION_PORTS);
	return mask;
}

bool mft_is_harmless(const struct table *mft, uint32_t node)
{
	uint32_t port = port_of(mft->fabric, node, 0);

	for (uint32_t cell = 0, count = count_cells(mft, port); cell < count; cell++) {
		const uint16_t *ceiling = ceiling_of(mft, port, cell);
		const uint16_t *wanted = wanted_masks(mft, node, cell);
		uint16_t isls = isl_mask(mft->fabric, node, cell % positions_of(mft, node));

		for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
			if ((ceiling ? ceiling[i] : UINT16_MAX) & isls & ~wanted[i])
				return false;
	}
	return true;
}

bool mft_needs_pruning(const struct table *mft, uint32_t node)
{
	uint32_t port = port_of(mft->fabric, node, 0);
	uint16_t masks[MFT_BLOCK_LIDS];

	for (uint32_t cell = 0, count = count_cells(mft, port); cell < count; cell++)
		if (differs(mft, port, cell, true, masks))
			return true;
	return false;
}

bool mft_needs_work(const struct table *mft, uint32_t node)
{
	return g_hash_table_size(mft_of(mft, node)->touched) || !mft_is_known(mft, node) ||
	       !table_holds(ledger_table(mft->ledger, &mft_top_table),
			    port_of(mft->fabric, node, 0));
}

/* The top rises a block at a time, so that a new group rarely costs a Set on every switch. */

static unsigned groups_managed(const struct table *mft, uint32_t node)
{
	return MIN(((struct mfts *)mft->own)->blocks * MFT_BLOCK_LIDS,
		   switch_info_of(mft->fabric, node)->mft_cap);
}

static unsigned wanted_top(const struct table *mft, uint32_t node)
{
	return MIN(LID_MULTICAST_MIN + groups_managed(mft, node) - 1, LID_MULTICAST_MAX);
}

/* A switch that refuses may do without the field, but not with a top that cuts groups off. */
static bool does_without_top(const struct table *mft, uint32_t node)
{
	unsigned held = switch_info_of(mft->fabric, node)->mft_top;

	return mft_of(mft, node)->top_refusals >= TOP_REFUSALS &&
	       (!held || held >= wanted_top(mft, node));
}

static uint32_t count_top(const struct table *top, uint32_t port)
{
	const struct table *mft = ledger_table(top->ledger, &mft_table);
	uint32_t node = node_of(top, port);

	return table_config(top)->use_mfttop && groups_managed(mft, node) &&
	       !does_without_top(mft, node) &&
	       survey_switch(top->ledger->survey, node)->info_fresh &&
	       port_capabilities(top->fabric, port) & CAP_MULTICAST_TOP && mft_is_known(mft, node);
}

static enum wish want_top(const struct table *top, uint32_t port, G_GNUC_UNUSED uint32_t index,
			  uint8_t *data)
{
	unsigned wanted = wanted_top(ledger_table(top->ledger, &mft_table), node_of(top, port));

	switch_info_encode(&(struct switch_info){ .mft_top = wanted }, data);
	return WISH_DATA;
}

static void held_top(const struct table *top, uint32_t port, G_GNUC_UNUSED uint32_t index,
		     uint8_t *data)
{
	switch_info_encode(
		&(struct switch_info){
			.mft_top = switch_info_of(top->fabric, node_of(top, port))->mft_top },
		data);
}

static void prepare_top(struct table *top, struct block *block)
{
	struct switch_info set =
		reads_switch_unchanged(top->ledger->reads, node_of(top, block->port));
	struct switch_info wanted;

	switch_info_decode(&wanted, block->data);
	set.mft_top = wanted.mft_top;
	switch_info_encode(&set, block->data);
}

/* Some switches advertise the field, and then refuse it or do not keep it. */
static bool count_refusal(struct table *top, const struct block *block, enum step_failure failure)
{
	uint8_t *refusals =
		&mft_of(ledger_table(top->ledger, &mft_table), node_of(top, block->port))
			 ->top_refusals;

	*refusals += failure == STEP_REFUSED && *refusals < TOP_REFUSALS;
	return switch_info_failed(top, block, failure);
}

const struct table_kind mft_top_table = {
	.attribute = ATTR_SWITCH_INFO,
	.scope = EACH_SWITCH,
	.lost_on = LOST_WITH_SWITCH,
	.observed = true,
	.blocks = count_top,
	.want = want_top,
	.prepare = prepare_top,
	.record = switch_info_record,
	.held = held_top,
	.tolerates = table_tolerates_anything,
	.failed = count_refusal,
};
