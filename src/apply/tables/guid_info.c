#include "apply/tables/guid_info.h"

#include "sa/sa.h"

enum { BLOCKS_MAX = 32 };

struct aliases {
	bool *ever; /* by endpoint: it has had one */
};

static bool *had_alias(const struct table *table, uint32_t port)
{
	return &((struct aliases *)table->own)->ever[table->fabric->ports[port].endpoint];
}

void guid_info_follow_sa(struct table *table)
{
	for (uint32_t port; sa_take_changed_aliases(table->ledger->sa, &port);) {
		*had_alias(table, port) = true;
		agenda_want_node(table->ledger->agenda, table->fabric->ports[port].node);
	}
}

static uint32_t count_blocks(const struct table *table, uint32_t port)
{
	return fabric_is_end_port(table->fabric, port) && *had_alias(table, port) &&
			       survey_is_ready(table->ledger->survey, port)
		       ? BLOCKS_MAX
		       : 0;
}

static enum wish want_block(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	uint64_t guids[GUID_BLOCK_GUIDS];

	if (!sa_alias_block(table->ledger->sa, port, index, guids))
		return WISH_NOTHING;
	guid_block_encode(guids, data);
	return WISH_DATA;
}

/* The first entry is the port's own GUID, which cannot be set, and which some devices omit. */
static bool kept_aliases(G_GNUC_UNUSED struct table *table, const struct block *block,
			 const uint8_t *reply)
{
	size_t own = sizeof(uint64_t);

	return !block->index && memcmp(block->data + own, reply + own, SMP_DATA_SIZE - own) == 0;
}

static void init_aliases(struct table *table)
{
	CONTEXT_COLUMN(table->ledger->context, BY_ENDPOINT, ((struct aliases *)table->own)->ever);
}

const struct table_kind guid_info_table = {
	.attribute = ATTR_GUID_INFO,
	.scope = EACH_PORT,
	.lost_on = LOST_WITH_PORT,
	.blocks = count_blocks,
	.want = want_block,
	.tolerates = kept_aliases,
	.own_size = sizeof(struct aliases),
	.init = init_aliases,
};
