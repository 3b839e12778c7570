#include "apply/tables/pkeys.h"

enum { BLOCKS_MAX = 64, KEYS_MAX = BLOCKS_MAX * PKEY_BLOCK_KEYS, KEYS_NAMED = 16 };

static const struct finding_kind pkeys_left_out = {
	"pkeys_left_out", SEVERITY_WARNING,
	"Enforcement stays on, so these partitions do not work there; put the port in fewer"
};

static struct table *table_for(struct ledger *ledger, uint32_t port)
{
	return ledger_table(ledger, fabric_is_end_port(ledger->fabric, port) ? &end_pkeys_table
									     : &facing_pkeys_table);
}

static uint32_t endpoint_behind(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[fabric_is_end_port(fabric, port) ? port : fabric->ports[port].peer]
		.endpoint;
}

bool pkeys_guard_live_end(const struct ledger *ledger, uint32_t port)
{
	return port_faces_end(ledger->fabric, port) &&
	       port_state(ledger->fabric, port) > LINK_INIT &&
	       (survey_is_fresh(ledger->survey, port) ||
		probes_spare_host(ledger->reads->probes, port));
}

static bool end_is_ready(const struct table *table, uint32_t port)
{
	return fabric_is_end_port(table->fabric, port) &&
	       survey_is_ready(table->ledger->survey, port);
}

static bool facing_is_ready(const struct table *table, uint32_t port)
{
	return port_faces_end(table->fabric, port) &&
	       (survey_is_ready(table->ledger->survey, port) ||
		pkeys_guard_live_end(table->ledger, port));
}

static unsigned capacity_of(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;
	unsigned capacity = 0;

	if (fabric_is_end_port(fabric, port))
		capacity = fabric_node_of(fabric, port)->info.partition_cap;
	else if (port_faces_end(fabric, port) &&
		 table_config(table)->part_enforce != PART_ENFORCE_OFF)
		capacity = switch_info_of(fabric, fabric->ports[port].node)->enforcement_cap;
	return MIN(capacity, KEYS_MAX);
}

static uint32_t count_blocks(const struct table *table, uint32_t port)
{
	return (capacity_of(table, port) + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS;
}

bool pkeys_are_read(struct ledger *ledger, uint32_t port)
{
	const struct table *table = table_for(ledger, port);
	uint32_t blocks = count_blocks(table, port);

	return table_knows(table, port, blocks) &&
	       fabric_port_pkeys(ledger->fabric, port)->count >= blocks * PKEY_BLOCK_KEYS;
}

bool pkeys_are_installed(struct ledger *ledger, uint32_t port)
{
	return table_agrees(table_for(ledger, port), port);
}

void pkeys_reconsider(struct ledger *ledger, uint32_t port)
{
	table_reconsider(table_for(ledger, port), port);
}

bool pkeys_exceed_plan(struct ledger *ledger, uint32_t port)
{
	const struct fabric *fabric = ledger->fabric;
	const struct pkey_list *held = fabric_port_pkeys(fabric, port);
	struct pkey_set set = { 0 };
	bool exceeds = false;

	if (pkeys_are_installed(ledger, port) || !count_blocks(table_for(ledger, port), port))
		return false;
	plan_grant(ledger->plan, fabric, endpoint_behind(fabric, port), &set);
	if (!fabric_is_end_port(fabric, port))
		plan_grant_guests(ledger->plan, fabric, fabric->ports[port].peer, set.keys);
	for (unsigned i = 0; i < held->count; i++)
		exceeds |= held->keys[i] & PKEY_DEFAULT && !pkey_set_has(&set, held->keys[i]) &&
			   !pkey_set_has(&set, held->keys[i] | PKEY_FULL);
	pkey_set_clear(&set);
	return exceeds;
}

static uint32_t modifier_of(const struct table *table, uint32_t port, uint32_t index)
{
	unsigned number = table->fabric->ports[port].number;

	return index | (fabric_on_switch(table->fabric, port) ? number << 16 : 0);
}

bool pkey_list_record(struct pkey_list *list, unsigned capacity, unsigned block,
		      const uint8_t *reply)
{
	unsigned count = (capacity + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS * PKEY_BLOCK_KEYS;

	if (block * PKEY_BLOCK_KEYS >= capacity)
		return false;
	if (list->count != count) {
		g_free(list->keys);
		*list = (struct pkey_list){ count, g_new0(uint16_t, count) };
	}
	word_block_decode(list->keys + block * PKEY_BLOCK_KEYS, reply);
	memset(list->keys + capacity, 0, (count - capacity) * sizeof(uint16_t));
	return true;
}

static void record_block(struct table *table, const struct block *block, const uint8_t *reply)
{
	if (pkey_list_record(fabric_port_pkeys(table->fabric, block->port),
			     capacity_of(table, block->port), block->index, reply))
		emit_port(table->ledger->context, EVENT_PKEYS_READ, block->port);
	else
		table_truncate(table, block->port, 0);
}

static void held_block(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	const struct pkey_list *held = fabric_port_pkeys(table->fabric, port);

	if (index * PKEY_BLOCK_KEYS < held->count)
		word_block_encode(held->keys + index * PKEY_BLOCK_KEYS, data);
}

static struct pkey_table held_by(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;
	bool live = fabric_is_end_port(fabric, port)
			    ? survey_end_is_live(table->ledger->survey, port)
			    : port_state(fabric, port) == LINK_ACTIVE;

	return (struct pkey_table){ pkeys_are_read(table->ledger, port)
					    ? fabric_port_pkeys(fabric, port)->keys
					    : NULL,
				    capacity_of(table, port), live };
}

/* Fills whole blocks. */
static void plan_table(const struct table *table, uint32_t port, uint16_t *keys, GArray *left_out)
{
	const struct fabric *fabric = table->fabric;
	struct pkey_table held = held_by(table, port);
	struct pkey_set set = { 0 };
	bool is_end = fabric_is_end_port(fabric, port);

	memset(keys, 0, count_blocks(table, port) * PKEY_BLOCK_KEYS * sizeof(*keys));
	plan_grant(table->ledger->plan, fabric, endpoint_behind(fabric, port), &set);
	if (is_end) {
		pkeys_plan(table_config(table), &set, &held, keys, left_out);
	} else {
		struct pkey_table end = held_by(table, fabric->ports[port].peer);
		g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(uint16_t));

		g_array_set_size(all, end.capacity);
		pkeys_plan(table_config(table), &set, &end, (uint16_t *)all->data, NULL);
		plan_grant_guests(table->ledger->plan, fabric, fabric->ports[port].peer, all);
		pkeys_plan_facing(&(struct pkey_table){ (uint16_t *)all->data, all->len }, &held,
				  keys, left_out);
	}
	pkey_set_clear(&set);
}

static enum wish want_block(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	uint16_t keys[KEYS_MAX];

	if (!pkeys_are_read(table->ledger, port))
		return WISH_LATER;
	plan_table(table, port, keys, NULL);
	word_block_encode(keys + index * PKEY_BLOCK_KEYS, data);
	return WISH_DATA;
}

static void report_left_out(const struct table *table, uint32_t port, const GArray *left_out)
{
	struct context *context = table->ledger->context;

	if (!left_out->len) {
		findings_close(context->findings, &pkeys_left_out, port);
		return;
	}

	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(left_out->len, KEYS_NAMED); i++)
		g_string_append_printf(names, " 0x%04x", g_array_index(left_out, uint16_t, i));
	if (left_out->len > KEYS_NAMED)
		g_string_append_printf(names, " and %u more", left_out->len - KEYS_NAMED);
	findings_raise(context->findings, &pkeys_left_out, port, context->now_us,
		       "the table of %s holds only %u P_Keys; left out:%s",
		       fabric_link_label(table->fabric, port).text, capacity_of(table, port),
		       names->str);
}

static void review_port(struct table *table, uint32_t port)
{
	uint16_t keys[KEYS_MAX];

	if (!capacity_of(table, port) || !pkeys_are_read(table->ledger, port))
		return;

	g_autoptr(GArray) left_out = g_array_new(FALSE, FALSE, sizeof(uint16_t));

	plan_table(table, port, keys, left_out);
	report_left_out(table, port, left_out);
}

#define PKEY_TABLE(readiness)                                                                    \
	{                                                                                        \
		.attribute = ATTR_PKEY_TABLE, .scope = EACH_PORT, .lost_on = LOST_WITH_PORT,     \
		.depends_on = PLAN_SETTINGS | PLAN_INHERITED, .is_ready = (readiness),           \
		.blocks = count_blocks, .blocks_to_read = count_blocks, .modifier = modifier_of, \
		.want = want_block, .record = record_block, .held = held_block,                  \
		.review = review_port,                                                           \
	}

const struct table_kind end_pkeys_table = PKEY_TABLE(end_is_ready);
const struct table_kind facing_pkeys_table = PKEY_TABLE(facing_is_ready);
