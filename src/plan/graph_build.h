/* From the observed fabric to the immutable graph that routing works on. Pure. */
#pragma once

#include "config/config.h"
#include "fabric/fabric.h"
#include "routing/graph.h"

/* From USE_AVOID on, routes take a link only where nothing better joins its two sides. */
enum link_use {
	USE_NONE, /* no link; for port 0, the switch cannot be routed */
	USE_FREELY,
	USE_AVOID, /* it may be Active, or made so */
	USE_IDLE,  /* it is to stay inactive */
	USE_DRAINED,
};

/* `uses` has an enum link_use for each port of the fabric, equal at both ends of a link. */
struct graph *graph_build(const struct fabric *fabric, const struct config *config,
			  const uint8_t *uses);

/* A copy of the graph, with the names that the fabric's nodes have now. */
struct graph *graph_with_names(const struct graph *graph, const struct fabric *fabric);

/* Whether both would be routed alike. Names may differ. */
bool graph_equal(const struct graph *a, const struct graph *b);
