/* Finds forwarding loops in tables that may come from anywhere. It only reads, on any thread. */
#pragma once

#include "routing/routes.h"

/* Whether a packet to some LID can go round in a circle. Takes one step for each entry. */
bool lft_set_has_loop(const struct lft_set *tables, const struct graph *graph);
