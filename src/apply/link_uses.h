/* Routes may use every link that works, but for those that are drained, flapping or failing. */
#pragma once

#include "apply/ledger.h"

struct graph *link_uses_graph(const struct ledger *ledger, const struct drain_list *drains);

/* A port, or for port 0 its switch, as the drain list names it. */
struct link_end link_uses_name(const struct fabric *fabric, uint32_t port);

/* Whether the port's link was drained by itself, at either end; for port 0, the switch. */
bool link_uses_drained(const struct fabric *fabric, const struct drain_list *drains, uint32_t port);
