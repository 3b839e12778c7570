/*
 * The congestion control settings of switches and adapters. A port's first block is its
 * CongestionInfo, which is read, and the others are the writes that the cc_* keys ask for.
 */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind congestion_table;
