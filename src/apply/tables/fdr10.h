/* FDR10, which is switched on and off through Mellanox's extended PortInfo. */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind fdr10_table;
