#include "sm/mft.h"

#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/multicast.h"

enum { BLOCKS_MAX = 512, POSITION_SHIFT = 28, TOP_REFUSALS = 2 };

/* A cell is one block at one position: block * positions + position. */
struct mft_state {
	GHashTable *wanted;   /* by cell: 32 masks */
	GHashTable *ceilings; /* likewise: all that it may hold, whichever Sets got through */
	uint64_t *known, *touched;
	bool any_touched;
};

static const uint16_t no_ports[MFT_BLOCK_LIDS];

static unsigned positions_of(const struct sm *sm, uint32_t node)
{
	return sm->fabric->switches[node_at(sm, node)->sw].mft_positions;
}

static struct mft_state *state_of(const struct sm *sm, uint32_t node)
{
	struct mft_state **state = &switch_at(sm, node)->mft;

	if (!*state) {
		*state = g_new0(struct mft_state, 1);
		(*state)->wanted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		(*state)->ceilings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		(*state)->known = g_new0(uint64_t, BLOCKS_MAX / 64 * positions_of(sm, node));
		(*state)->touched = g_new0(uint64_t, BLOCKS_MAX / 64 * positions_of(sm, node));
	}
	return *state;
}

void mft_forget(struct sm *sm, uint32_t node)
{
	struct mft_state *state = switch_at(sm, node)->mft;

	g_hash_table_remove_all(sm->fabric->switches[node_at(sm, node)->sw].mft);
	switch_at(sm, node)->mft_top_set = 0;
	switch_at(sm, node)->began_blank = !switch_info_at(sm, node)->lft_top;
	if (!state)
		return;
	memset(state->known, 0, BLOCKS_MAX / 8 * positions_of(sm, node));
	g_hash_table_remove_all(state->ceilings);
}

void mft_free(struct sm *sm, uint32_t node)
{
	struct mft_state *state = switch_at(sm, node)->mft;

	mft_forget(sm, node);
	if (!state)
		return;
	g_hash_table_unref(state->wanted);
	g_hash_table_unref(state->ceilings);
	g_free(state->known);
	g_free(state->touched);
	g_clear_pointer(&switch_at(sm, node)->mft, g_free);
}

void mft_want(struct sm *sm, uint32_t node, uint16_t mlid, unsigned port, bool forwards)
{
	struct mft_state *state = state_of(sm, node);
	unsigned index = mlid - LID_MULTICAST_MIN;
	unsigned cell = index / MFT_BLOCK_LIDS * positions_of(sm, node) + port / MFT_POSITION_PORTS;
	uint16_t *masks = g_hash_table_lookup(state->wanted, GUINT_TO_POINTER(cell));
	uint16_t bit = BIT(port % MFT_POSITION_PORTS);

	if (!masks) {
		masks = g_new0(uint16_t, MFT_BLOCK_LIDS);
		g_hash_table_insert(state->wanted, GUINT_TO_POINTER(cell), masks);
	}
	masks[index % MFT_BLOCK_LIDS] =
		(masks[index % MFT_BLOCK_LIDS] & ~bit) | (forwards ? bit : 0);
	bit_put(state->touched, cell, true);
	state->any_touched = true;
}

static uint32_t count_cells(const struct sm *sm, uint32_t node)
{
	unsigned capacity =
		(switch_info_at(sm, node)->mft_cap + MFT_BLOCK_LIDS - 1) / MFT_BLOCK_LIDS;

	return MIN(multicast_blocks(sm), capacity) * positions_of(sm, node);
}

/* What the cell should hold at this stage, if it does not hold that already. */
static bool differs(const struct sm *sm, uint32_t node, uint32_t cell, bool pruning,
		    uint16_t *masks)
{
	const struct mft_state *state = state_of(sm, node);
	unsigned positions = positions_of(sm, node);

	if (bit_get(state->known, cell) && !bit_get(state->touched, cell))
		return false;

	const uint16_t *wanted = g_hash_table_lookup(state->wanted, GUINT_TO_POINTER(cell));
	const uint16_t *held =
		fabric_mft(sm->fabric, node_at(sm, node)->sw, cell / positions, cell % positions);

	wanted = wanted ? wanted : no_ports;
	held = held ? held : no_ports;
	for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
		masks[i] = pruning ? wanted[i] & held[i] : wanted[i];
	return !bit_get(state->known, cell) || memcmp(masks, held, sizeof(no_ports)) != 0;
}

static bool record_cell(struct sm *sm, const struct step *step, G_GNUC_UNUSED const uint8_t *data)
{
	uint32_t node = port_at(sm, step->port)->node;
	unsigned positions = positions_of(sm, node);
	uint16_t masks[MFT_BLOCK_LIDS];

	word_block_decode(masks, step->request.data);
	fabric_set_mft(sm->fabric, node_at(sm, node)->sw, step->index / positions,
		       step->index % positions, masks);
	g_hash_table_remove(state_of(sm, node)->ceilings, GUINT_TO_POINTER(step->index));
	bit_put(state_of(sm, node)->known, step->index, true);
	bit_put(state_of(sm, node)->touched, step->index, true);
	state_of(sm, node)->any_touched = true;
	return true;
}

/* Every port that the cell may hold; NULL if there is no telling. */
static const uint16_t *ceiling_of(const struct sm *sm, uint32_t node, uint32_t cell)
{
	const struct mft_state *state = state_of(sm, node);
	unsigned positions = positions_of(sm, node);
	const uint16_t *masks = g_hash_table_lookup(state->ceilings, GUINT_TO_POINTER(cell));

	if (bit_get(state->known, cell))
		masks = fabric_mft(sm->fabric, node_at(sm, node)->sw, cell / positions,
				   cell % positions);
	else if (!masks && !switch_at(sm, node)->began_blank)
		return NULL;
	return masks ? masks : no_ports;
}

static void forget_cell(struct sm *sm, const struct step *step)
{
	uint32_t node = port_at(sm, step->port)->node;
	const uint16_t *before = ceiling_of(sm, node, step->index);

	if (before) {
		uint16_t *masks = g_new(uint16_t, MFT_BLOCK_LIDS);

		word_block_decode(masks, step->request.data);
		for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
			masks[i] |= before[i];
		g_hash_table_insert(state_of(sm, node)->ceilings, GUINT_TO_POINTER(step->index),
				    masks);
	}
	bit_put(state_of(sm, node)->known, step->index, false);
}

static bool next_cell(struct sm *sm, uint32_t node, uint32_t cell, bool pruning, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_MFT, record_cell, forget_cell };
	unsigned positions = positions_of(sm, node);
	uint16_t masks[MFT_BLOCK_LIDS];

	/* A cell whose pruning just failed is left to the retry. */
	if (!differs(sm, node, cell, pruning, masks) ||
	    (!pruning && !bit_get(state_of(sm, node)->known, cell)))
		return false;
	step->kind = &kind;
	step->port = port_of(sm, node, 0);
	step->index = cell;
	step->request.modifier = cell % positions << POSITION_SHIFT | cell / positions;
	word_block_encode(masks, step->request.data);
	sm->counters.mft_writes++;
	return true;
}

static bool next_prune(struct sm *sm, uint32_t node, uint32_t cell, struct step *step)
{
	return next_cell(sm, node, cell, true, step);
}

static bool next_grow(struct sm *sm, uint32_t node, uint32_t cell, struct step *step)
{
	return next_cell(sm, node, cell, false, step);
}

static void settle_cells(struct sm *sm, uint32_t node)
{
	struct mft_state *state = state_of(sm, node);
	uint16_t masks[MFT_BLOCK_LIDS];

	state->any_touched = false;
	for (uint32_t cell = 0; cell < count_cells(sm, node); cell++) {
		if (!bit_get(state->touched, cell))
			continue;
		if (differs(sm, node, cell, false, masks)) {
			state->any_touched = true;
			continue;
		}
		bit_put(state->touched, cell, false);
		if (memcmp(masks, no_ports, sizeof(no_ports)) == 0)
			g_hash_table_remove(state->wanted, GUINT_TO_POINTER(cell));
	}
}

bool mft_is_known(const struct sm *sm, uint32_t node)
{
	for (uint32_t cell = 0, count = count_cells(sm, node); cell < count; cell++)
		if (!bit_get(state_of(sm, node)->known, cell))
			return false;
	return true;
}

static uint16_t trunk_mask(const struct sm *sm, uint32_t node, unsigned position)
{
	unsigned first = position * MFT_POSITION_PORTS;
	uint16_t mask = 0;

	for (unsigned bit = 0; bit < MFT_POSITION_PORTS && first + bit < port_slots(sm, node);
	     bit++)
		if (port_is_trunk(sm, port_of(sm, node, first + bit)))
			mask |= BIT(bit);
	return mask;
}

bool mft_is_harmless(const struct sm *sm, uint32_t node)
{
	for (uint32_t cell = 0, count = count_cells(sm, node); cell < count; cell++) {
		const uint16_t *ceiling = ceiling_of(sm, node, cell);
		const uint16_t *wanted =
			g_hash_table_lookup(state_of(sm, node)->wanted, GUINT_TO_POINTER(cell));
		uint16_t trunks = trunk_mask(sm, node, cell % positions_of(sm, node));

		for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
			if ((ceiling ? ceiling[i] : UINT16_MAX) & trunks &
			    ~(wanted ? wanted[i] : 0))
				return false;
	}
	return true;
}

bool mft_needs_pruning(const struct sm *sm, uint32_t node)
{
	uint16_t masks[MFT_BLOCK_LIDS];

	for (uint32_t cell = 0, count = count_cells(sm, node); cell < count; cell++)
		if (differs(sm, node, cell, true, masks))
			return true;
	return false;
}

/* The top rises a block at a time, so that a new group rarely costs a Set on every switch. 0: none.
 */
static unsigned top_to_set(const struct sm *sm, uint32_t node)
{
	const struct switch_state *state = switch_at(sm, node);
	const struct switch_info *info = switch_info_at(sm, node);
	unsigned groups = MIN(multicast_blocks(sm) * MFT_BLOCK_LIDS, info->mft_cap);
	unsigned top = MIN(LID_MULTICAST_MIN + groups - 1, LID_MULTICAST_MAX);

	if (!sm->config->use_mfttop || !groups || state->mft_top_refusals >= TOP_REFUSALS ||
	    state->info != FRESH || info->mft_top == top || state->mft_top_set == top ||
	    !(port_at(sm, port_of(sm, node, 0))->info.capabilities & CAP_MULTICAST_TOP))
		return 0;
	return top;
}

bool mft_needs_work(const struct sm *sm, uint32_t node)
{
	return state_of(sm, node)->any_touched || !mft_is_known(sm, node) || top_to_set(sm, node);
}

static bool record_top(struct sm *sm, const struct step *step, const uint8_t *data)
{
	switch_at(sm, port_at(sm, step->port)->node)->mft_top_set = step->index;
	return switch_info_record(sm, step, data);
}

/* Some switches advertise the field and refuse it. */
static bool count_refusal(struct sm *sm, const struct step *step, enum smp_outcome outcome)
{
	switch_at(sm, port_at(sm, step->port)->node)->mft_top_refusals += outcome == SMP_BAD_STATUS;
	return false;
}

static bool next_top(struct sm *sm, uint32_t node, G_GNUC_UNUSED uint32_t index, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SWITCH_INFO, record_top,
					       switch_info_forget, count_refusal };
	struct switch_info info = switch_info_unchanged(sm, node);

	step->kind = &kind;
	step->port = port_of(sm, node, 0);
	step->index = info.mft_top = top_to_set(sm, node);
	switch_info_encode(&info, step->request.data);
	return info.mft_top && mft_is_known(sm, node);
}

const struct source mft_prune_source = { count_cells, next_prune };
const struct source mft_grow_source = { count_cells, next_grow, settle_cells };
const struct source mft_top_source = { once_for_switch, next_top };
