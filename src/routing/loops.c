#include "routing/loops.h"

static uint32_t next_switch(const struct lft_set *tables, const struct graph *graph, uint32_t sw,
			    unsigned lid)
{
	unsigned port = lft_row_port(lft_set_row(tables, sw), lid);

	return port > graph->switches[sw].port_count ? NO_INDEX
						     : graph_port(graph, sw, port)->cabled;
}

/* Each walk leaves its number on the switches that it passes, and ends where it meets any walk. */
bool lft_set_has_loop(const struct lft_set *tables, const struct graph *graph)
{
	g_autofree uint32_t *passed_by = g_new0(uint32_t, graph->switch_count + 1);
	uint32_t walk = 0;

	for (unsigned lid = 1; lid <= graph->lid_top; lid++) {
		uint32_t first_walk = walk + 1;

		for (uint32_t start = 0; start < graph->switch_count; start++) {
			uint32_t sw = start;

			for (walk++; sw != NO_INDEX && passed_by[sw] < first_walk;
			     sw = next_switch(tables, graph, sw, lid))
				passed_by[sw] = walk;
			if (sw != NO_INDEX && passed_by[sw] == walk)
				return true;
		}
	}
	return false;
}
