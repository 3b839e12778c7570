/*
 * Hints are what the operator's routing files say about each switch, port and endpoint of one
 * graph: which are roots, which are compute nodes, and in what order to route them. The run that
 * made them owns them, on any thread.
 */
#pragma once

#include "routing/graph.h"
#include "settings/routing.h"

/* In the order in which destinations are routed. Each class is balanced on its own first. */
enum endpoint_class {
	CLASS_COMPUTE, /* in the compute file; without one, every host that is not in the I/O file
			*/
	CLASS_IO,
	CLASS_OTHER,
	CLASS_SWITCH,
	CLASS_COUNT,
};

struct routing_hints {
	bool *root; /* by switch; an adapter's GUID in the root file names its switch */
	uint32_t root_count;

	/* By endpoint. */
	uint8_t *class;	  /* an enum endpoint_class */
	uint32_t *place;  /* in the order file, or NO_INDEX */
	bool *weightless; /* routes to it do not count as load */

	/* By index into graph->ports. */
	uint8_t *hop_weight; /* 1 unless the weight file says otherwise */
	bool *ignored;	     /* its load is not equalised */
};

/* Appends to `notices`, which may be NULL, the files that name nothing in this fabric. */
void routing_hints_init(struct routing_hints *hints, const struct graph *graph,
			const struct routing_settings *settings, GPtrArray *notices);
void routing_hints_clear(struct routing_hints *hints);

/* Appends a line that names the switches marked in `roots`, if there are any. */
void routing_hints_notice_roots(const struct graph *graph, const bool *roots, const char *source,
				GPtrArray *notices);
