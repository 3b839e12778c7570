#include "apply/tables/fdr10.h"

enum { FDR10 = 1, QDR = 4, FDR10_ENABLE = 1, GIVE_UP_AFTER_TRIES = 2 };

struct vendor_ports {
	struct vendor_port_info *ports;
	bool *lacking; /* by node */
};

static struct vendor_port_info *info_of(const struct table *table, uint32_t port)
{
	return &((struct vendor_ports *)table->own)->ports[port];
}

static bool *lacks_attribute(const struct table *table, uint32_t port)
{
	return &((struct vendor_ports *)table->own)->lacking[table->fabric->ports[port].node];
}

static uint32_t count_blocks(const struct table *table, uint32_t port)
{
	const struct fabric_port *observed = &table->fabric->ports[port];

	return table_config(table)->fdr10 && observed->number && !*lacks_attribute(table, port) &&
	       node_has_vendor_port_info(&fabric_node_of(table->fabric, port)->info) &&
	       observed->info.speed_supported & QDR && survey_is_ready(table->ledger->survey, port);
}

static uint32_t modifier_of(const struct table *table, uint32_t port, G_GNUC_UNUSED uint32_t index)
{
	return table->fabric->ports[port].number;
}

static enum wish want_speed(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	if (!table_knows_block(table, port, index))
		return WISH_LATER;
	data[0] = table_config(table)->fdr10 == FDR10_ENABLE;
	return info_of(table, port)->speed_supported & FDR10 ? WISH_DATA : WISH_NOTHING;
}

static void held_speed(const struct table *table, uint32_t port, G_GNUC_UNUSED uint32_t index,
		       uint8_t *data)
{
	data[0] = info_of(table, port)->speed_enabled & FDR10;
}

static void prepare_set(struct table *table, struct block *block)
{
	struct vendor_port_info set = *info_of(table, block->port);

	set.state_change_enable = 1;
	set.speed_enabled ^= FDR10;
	block->data[0] = 0;
	vendor_port_info_encode(&set, block->data);
}

static void record_info(struct table *table, const struct block *block, const uint8_t *reply)
{
	vendor_port_info_decode(info_of(table, block->port), reply);
	table->fabric->ports[block->port].fdr10_active =
		info_of(table, block->port)->speed_active & FDR10;
}

/* The attribute is optional, so a device that keeps failing to give it simply lacks it. */
static bool give_up(struct table *table, const struct block *block, enum step_failure failure)
{
	uint32_t node = table->fabric->ports[block->port].node;

	if (block->is_write)
		return false;
	*lacks_attribute(table, block->port) |=
		(failure == STEP_REFUSED || failure == STEP_TIMEOUT) &&
		table->ledger->agenda->failing->nodes[node].tries >= GIVE_UP_AFTER_TRIES;
	return *lacks_attribute(table, block->port);
}

static void forget_info(struct table *table, uint32_t port, bool gone)
{
	*lacks_attribute(table, port) &= !gone;
}

static void init_ports(struct table *table)
{
	struct vendor_ports *own = table->own;

	CONTEXT_COLUMN(table->ledger->context, BY_PORT, own->ports);
	CONTEXT_COLUMN(table->ledger->context, BY_NODE, own->lacking);
}

const struct table_kind fdr10_table = {
	.attribute = ATTR_VENDOR_PORT_INFO,
	.scope = EACH_PORT,
	.lost_on = LOST_WITH_PORT,
	.blocks = count_blocks,
	.blocks_to_read = count_blocks,
	.modifier = modifier_of,
	.want = want_speed,
	.prepare = prepare_set,
	.record = record_info,
	.held = held_speed,
	.forget = forget_info,
	.tolerates = table_tolerates_anything,
	.failed = give_up,
	.own_size = sizeof(struct vendor_ports),
	.init = init_ports,
};
