#include "sm/partitions.h"

#include "sm/addresses.h"
#include "sm/core.h"
#include "sm/mastership/inheritance.h"

enum { BLOCKS_MAX = 64, KEYS_MAX = BLOCKS_MAX * PKEY_BLOCK_KEYS, KEYS_NAMED = 16 };

static const struct finding_kind pkeys_left_out = {
	"pkeys_left_out", SEVERITY_WARNING,
	"Enforcement stays on, so these partitions do not work there; put the port in fewer"
};
static const struct finding_kind index0_waits = {
	"index0_waits", SEVERITY_NOTICE,
	"A live key is never moved; restart the port's link to apply it"
};

static bool is_facing(const struct sm *sm, uint32_t port)
{
	return !fabric_is_end_port(sm->fabric, port) && port_at(sm, port)->peer != NO_INDEX &&
	       !port_is_trunk(sm, port);
}

bool partitions_guard_live_end(const struct sm *sm, uint32_t port)
{
	return is_facing(sm, port) && port_is_fresh(sm, port) &&
	       port_at(sm, port)->info.state > LINK_INIT;
}

static bool awaits_keys(const struct sm *sm, uint32_t port)
{
	return !sm->ports[port].pkeys_ready &&
	       (port_is_ready(sm, port) || partitions_guard_live_end(sm, port));
}

static unsigned node_capacity(const struct sm *sm, uint32_t node, bool end_port)
{
	unsigned capacity = node_at(sm, node)->info.partition_cap;

	if (!end_port)
		capacity = sm->config->part_enforce == PART_ENFORCE_OFF
				   ? 0
				   : switch_info_at(sm, node)->enforcement_cap;
	return MIN(capacity, KEYS_MAX);
}

static unsigned capacity_of(const struct sm *sm, uint32_t port)
{
	bool is_end = fabric_is_end_port(sm->fabric, port);

	return is_end || is_facing(sm, port) ? node_capacity(sm, port_at(sm, port)->node, is_end)
					     : 0;
}

static unsigned blocks_for(unsigned capacity)
{
	return (capacity + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS;
}

/* Sources count this many blocks for each port of the node. */
static unsigned stride_of(const struct sm *sm, uint32_t node)
{
	unsigned external = is_switch(sm, node) ? node_capacity(sm, node, false) : 0;
	unsigned blocks = blocks_for(MAX(node_capacity(sm, node, true), external));

	return MAX(blocks, 1);
}

static uint32_t count_blocks(const struct sm *sm, uint32_t node)
{
	return port_slots(sm, node) * stride_of(sm, node);
}

bool partitions_are_read(const struct sm *sm, uint32_t port)
{
	unsigned blocks = blocks_for(capacity_of(sm, port));

	return !blocks || !(~sm->ports[port].pkeys_known & UINT64_MAX >> (64 - blocks));
}

static bool record_block(struct sm *sm, const struct step *step, const uint8_t *data)
{
	struct pkey_list *held = fabric_port_pkeys(sm->fabric, step->port);
	unsigned capacity = capacity_of(sm, step->port), first = step->index * PKEY_BLOCK_KEYS;
	unsigned count = blocks_for(capacity) * PKEY_BLOCK_KEYS;

	if (first >= capacity)
		return true;
	if (held->count != count) {
		g_free(held->keys);
		held->keys = g_new0(uint16_t, count);
		held->count = count;
		sm->ports[step->port].pkeys_known = 0;
	}
	word_block_decode(held->keys + first, data);
	memset(held->keys + capacity, 0, (count - capacity) * sizeof(uint16_t));
	sm->ports[step->port].pkeys_known |= BIT(step->index);
	sm->ports[step->port].pkeys_confirmed = false;
	sm->pkeys_rewritten |= published_port_in_service(&sm->published, step->port);
	return step->kind->method == MAD_GET ||
	       memcmp(data, step->request.data, 2 * MIN(capacity - first, PKEY_BLOCK_KEYS)) == 0;
}

static void forget_block(struct sm *sm, const struct step *step)
{
	sm->ports[step->port].pkeys_known &= ~BIT(step->index);
	sm->ports[step->port].pkeys_ready = false;
}

/* Points the step at a block; false if the port has no such block or cannot be asked now. */
static bool aim(const struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	unsigned stride = stride_of(sm, node);

	INVARIANT(stride > 0);

	unsigned number = index / stride;

	step->port = port_of(sm, node, number);
	step->index = index % stride;
	step->request.modifier = step->index | (is_switch(sm, node) ? number << 16 : 0);
	return awaits_keys(sm, step->port) && step->index < blocks_for(capacity_of(sm, step->port));
}

static bool next_read(struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PKEY_TABLE, record_block,
					       forget_block };

	step->kind = &kind;
	return aim(sm, node, index, step) &&
	       !(sm->ports[step->port].pkeys_known & BIT(step->index));
}

static struct pkey_table held_by(const struct sm *sm, uint32_t port)
{
	bool live = fabric_is_end_port(sm->fabric, port)
			    ? addresses_in_use(sm, port)
			    : port_at(sm, port)->info.state == LINK_ACTIVE;

	return (struct pkey_table){ partitions_are_read(sm, port)
					    ? fabric_port_pkeys(sm->fabric, port)->keys
					    : NULL,
				    capacity_of(sm, port), live };
}

/* Fills whole blocks. Returns false if indx0 has to wait. */
static bool plan_table(const struct sm *sm, uint32_t port, uint16_t *table, GArray *left_out)
{
	struct pkey_table held = held_by(sm, port);
	struct pkey_set set = { 0 };
	bool is_end = fabric_is_end_port(sm->fabric, port), whole = true;

	memset(table, 0, blocks_for(held.capacity) * PKEY_BLOCK_KEYS * sizeof(*table));
	inheritance_grant(sm, is_end ? port : port_at(sm, port)->peer, &set);
	if (is_end) {
		whole = pkeys_plan(sm->config, &set, &held, table, left_out);
	} else {
		struct pkey_table end = held_by(sm, port_at(sm, port)->peer);
		uint16_t end_table[KEYS_MAX];

		pkeys_plan(sm->config, &set, &end, end_table, NULL);
		end.keys = end_table;
		pkeys_plan_facing(&end, &held, table, left_out);
	}
	pkey_set_clear(&set);
	return whole;
}

static bool next_write(struct sm *sm, uint32_t node, uint32_t index, bool ends, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_PKEY_TABLE, record_block,
					       forget_block };
	uint16_t table[KEYS_MAX];

	if (!aim(sm, node, index, step) || fabric_is_end_port(sm->fabric, step->port) != ends ||
	    !partitions_are_read(sm, step->port))
		return false;
	plan_table(sm, step->port, table, NULL);

	unsigned first = step->index * PKEY_BLOCK_KEYS;

	step->kind = &kind;
	word_block_encode(table + first, step->request.data);
	return memcmp(table + first, fabric_port_pkeys(sm->fabric, step->port)->keys + first,
		      SMP_DATA_SIZE) != 0;
}

static void report_left_out(struct sm *sm, uint32_t port, const GArray *left_out)
{
	if (!left_out->len) {
		findings_close(sm->findings, &pkeys_left_out, port);
		return;
	}

	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(left_out->len, KEYS_NAMED); i++)
		g_string_append_printf(names, " 0x%04x", g_array_index(left_out, uint16_t, i));
	if (left_out->len > KEYS_NAMED)
		g_string_append_printf(names, " and %u more", left_out->len - KEYS_NAMED);
	findings_raise(sm->findings, &pkeys_left_out, port, sm->now_us,
		       "the table of %s holds only %u P_Keys; left out:%s",
		       fabric_link_label(sm->fabric, port).text, capacity_of(sm, port), names->str);
}

static void review_port(struct sm *sm, uint32_t port)
{
	unsigned capacity = capacity_of(sm, port);
	uint16_t table[KEYS_MAX];

	sm->ports[port].pkeys_ready = !capacity;
	if (!capacity)
		return;

	g_autoptr(GArray) left_out = g_array_new(FALSE, FALSE, sizeof(uint16_t));

	if (plan_table(sm, port, table, left_out))
		findings_close(sm->findings, &index0_waits, port);
	else
		findings_raise(sm->findings, &index0_waits, port, sm->now_us,
			       "%s does not have the indx0 key first yet",
			       fabric_port_label(sm->fabric, port).text);
	report_left_out(sm, port, left_out);
	sm->ports[port].pkeys_ready = memcmp(table, fabric_port_pkeys(sm->fabric, port)->keys,
					     capacity * sizeof(*table)) == 0;
}

static void review(struct sm *sm, uint32_t node, bool ends)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);

		if (awaits_keys(sm, port) &&
		    (ends ? fabric_is_end_port(sm->fabric, port) : is_facing(sm, port)) &&
		    partitions_are_read(sm, port))
			review_port(sm, port);
	}
}

static bool next_end(struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	return next_write(sm, node, index, true, step);
}

static bool next_facing(struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	return next_write(sm, node, index, false, step);
}

static void review_ends(struct sm *sm, uint32_t node)
{
	review(sm, node, true);
}

static void review_facing(struct sm *sm, uint32_t node)
{
	review(sm, node, false);
}

const struct source pkey_read_source = { count_blocks, next_read };
const struct source pkey_end_source = { count_blocks, next_end, review_ends };
const struct source pkey_facing_source = { count_blocks, next_facing, review_facing };
