#include "apply/tables/congestion.h"

#include "plan/congestion.h"

G_STATIC_ASSERT((int)CC_DATA_SIZE == BLOCK_SIZE_MAX);

static const struct finding_kind limited = {
	"congestion_control_limited", SEVERITY_NOTICE,
	"Check its firmware's settings, or ask less of it in the cc_* keys"
};

struct devices {
	struct device {
		uint8_t table_cap;
		bool lacks_it;
	} * endpoints;
};

static struct device *device_at(const struct table *table, uint32_t port)
{
	return &((struct devices *)table->own)->endpoints[table->fabric->ports[port].endpoint];
}

static struct cc_device describe(const struct table *table, uint32_t port)
{
	return (struct cc_device){ fabric_on_switch(table->fabric, port),
				   device_at(table, port)->table_cap };
}

static bool plan_write(const struct table *table, uint32_t port, uint32_t index,
		       struct cc_write *write)
{
	struct cc_device device = describe(table, port);

	return index && cc_plan_write(table_config(table), &device, index - 1, write);
}

static bool is_in_service(const struct table *table, uint32_t port)
{
	return published_port_in_service(table->ledger->published, port);
}

static uint32_t count_to_read(const struct table *table, uint32_t port)
{
	return fabric_is_end_port(table->fabric, port) && !device_at(table, port)->lacks_it;
}

static uint32_t count_blocks(const struct table *table, uint32_t port)
{
	struct cc_write write;
	uint32_t count = count_to_read(table, port);

	while (count && table_knows_block(table, port, 0) && plan_write(table, port, count, &write))
		count++;
	return count;
}

static enum wish want_setting(const struct table *table, uint32_t port, uint32_t index,
			      uint8_t *data)
{
	struct cc_write write;

	if (!table_knows_block(table, port, 0))
		return WISH_LATER;
	if (!plan_write(table, port, index, &write))
		return WISH_NOTHING;
	memcpy(data, write.data, CC_DATA_SIZE);
	return WISH_DATA;
}

static void prepare_write(struct table *table, struct block *block)
{
	struct cc_write write = { 0 };

	plan_write(table, block->port, block->index, &write);
	block->attribute = write.attribute;
	block->modifier = write.modifier;
}

static void note_limit(struct table *table, uint32_t port, const char *what)
{
	struct context *context = table->ledger->context;

	findings_raise(context->findings, &limited, port, context->now_us, "%s %s",
		       fabric_port_label(table->fabric, port).text, what);
}

static void record_info(struct table *table, const struct block *block, const uint8_t *reply)
{
	struct cc_info info;

	if (block->is_write)
		return;
	cc_info_decode(&info, reply);
	device_at(table, block->port)->table_cap = info.table_cap;

	struct cc_device device = describe(table, block->port);

	if (cc_plan_left_out(table_config(table), &device))
		note_limit(table, block->port, "has room for only the start of cc_cct");
	else
		findings_close(table->ledger->context->findings, &limited, block->port);
}

static bool note_if_not_kept(struct table *table, const struct block *block, const uint8_t *reply)
{
	struct cc_write write = { block->attribute, block->modifier };

	memcpy(write.data, block->data, CC_DATA_SIZE);
	if (!cc_write_was_kept(&write, reply))
		note_limit(table, block->port, "does not keep its congestion control settings");
	return true;
}

static bool note_if_lacking(struct table *table, const struct block *block,
			    enum step_failure failure)
{
	const struct fabric_node *node = fabric_node_of(table->fabric, block->port);

	if (failure != STEP_UNSUPPORTED || block->is_write)
		return false;
	device_at(table, block->port)->lacks_it = true;
	/* An aggregation node sends no traffic of its own. */
	if (node_kind(node) != ENDPOINT_AGGREGATION)
		note_limit(table, block->port, "has no congestion control");
	return true;
}

static void forget_device(struct table *table, uint32_t port, bool gone)
{
	if (!fabric_is_end_port(table->fabric, port))
		return;
	*device_at(table, port) = (struct device){ 0 };
	if (gone)
		findings_close(table->ledger->context->findings, &limited, port);
}

static void init_devices(struct table *table)
{
	CONTEXT_COLUMN(table->ledger->context, BY_ENDPOINT,
		       ((struct devices *)table->own)->endpoints);
}

const struct table_kind congestion_table = {
	.mgmt_class = MAD_CLASS_CONGESTION,
	.attribute = CC_ATTR_INFO,
	.scope = EACH_PORT,
	.lost_on = LOST_WITH_PORT,
	.depends_on = PLAN_SETTINGS,
	.extends = true,
	.is_ready = is_in_service,
	.blocks = count_blocks,
	.blocks_to_read = count_to_read,
	.want = want_setting,
	.prepare = prepare_write,
	.record = record_info,
	.forget = forget_device,
	.tolerates = note_if_not_kept,
	.failed = note_if_lacking,
	.own_size = sizeof(struct devices),
	.init = init_devices,
};
