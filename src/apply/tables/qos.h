/* The SL2VL and VL arbitration tables. They are never read: what was not written is unknown. */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind sl2vl_table, vlarb_table;

/* Routes that rely on VLs need the tables. Plain QoS does not keep a failing port down. */
bool qos_allows_traffic(struct ledger *ledger, uint32_t port);

/* Whether an inter-switch link of this switch is Active without the SL2VL tables that routes need.
 */
bool qos_vls_lag(struct ledger *ledger, uint32_t node);
