/* What the tables that are fields of SwitchInfo have in common: discovery keeps their contents. */
#pragma once

#include "apply/ledger.h"

static inline void switch_info_record(struct table *table, const struct block *block,
				      const uint8_t *reply)
{
	reads_switch_was_set(table->ledger->reads, table->fabric->ports[block->port].node, reply);
}

static inline bool switch_info_failed(struct table *table, const struct block *block,
				      G_GNUC_UNUSED enum step_failure failure)
{
	reads_switch_set_failed(table->ledger->reads, table->fabric->ports[block->port].node);
	return false;
}
