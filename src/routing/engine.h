/*
 * What a routing engine receives and returns. An engine is a pure function on a worker thread, and
 * is not trusted: routing_run verifies what it gives.
 *
 * The shared parts: net.h (nodes, channels, distances), order.h (the up/down turn rule), ways.h
 * (legal next hops), spread.h (balancing), cdg.h (channel dependencies), tree.h and parallel.h.
 */
#pragma once

#include "routing/auto/levels.h"

struct engine_input {
	const struct net *net; /* has at least one node */
	const struct routing_settings *settings;
	const struct routes *previous; /* may be NULL, or come from another engine */
	unsigned threads;
	GPtrArray *notices;  /* strings for the log */
	GPtrArray *warnings; /* strings that hold as long as the routes do */
	const struct routing_hints *hints;
	const struct levels *levels;
	const uint32_t *rank; /* the order of routes that the new ones must mix with; may be NULL */
};

/*
 * An engine fills in `routes`, which come from net_blank_routes, or says why it cannot.
 *
 * Entries left at LFT_DROP are completed afterwards, by turns that add no credit loop (with `vls`
 * set, only those for the LIDs of switches). `tree_ports` and `host_order` are also supplied if
 * left NULL, but an engine that sets `vls` must set `tree_ports` too.
 */
typedef bool engine_route(const struct engine_input *input, struct routes *routes, GError **error);

/* Each is described in docs/engines.md. */
engine_route auto_route, fat_tree_route, minhop_route, dor_route, updn_route, dnup_route,
	lash_route, sssp_route, dfsssp_route, nue_route, torus_route, file_route;
