/* The GUIDInfo blocks that hold the alias GUIDs which hosts have registered with the SA. */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind guid_info_table;

/* Takes the SA's changes to alias GUIDs as work. */
void guid_info_follow_sa(struct table *table);
