/*
 * What a routing engine receives and returns. An engine is a pure function on a worker thread, and
 * is not trusted: routing_run verifies what it gives.
 *
 * The shared parts: net.h (nodes, channels, distances), order.h (the up/down turn rule), ways.h
 * (legal next hops), spread.h (balancing), cdg.h (channel dependencies), tree.h and parallel.h.
 */
#pragma once

#include "routing/hints.h"
#include "routing/net.h"

struct engine_input {
	const struct net *net; /* has at least one node */
	const struct routing_settings *settings;
	const struct routes *previous; /* may be NULL, or come from another engine */
	unsigned threads;
	GPtrArray *notices;  /* strings for the log */
	GPtrArray *warnings; /* strings that hold as long as the routes do */
	const struct routing_hints *hints;
};

struct engine {
	const char *name;
	/*
	 * Fills in `routes`, which come from net_blank_routes, or says why it cannot.
	 *
	 * Entries left at LFT_DROP are completed afterwards, by turns that add no credit loop (with
	 * `lanes` set, only those for the LIDs of switches). `tree_ports` and `host_order` are also
	 * supplied if left NULL, but an engine that sets `lanes` must set `tree_ports` too.
	 */
	bool (*route)(const struct engine_input *input, struct routes *routes, GError **error);
	/* Run again on every change, instead of having its tables repaired. */
	bool rerun;
};

extern const struct engine engine_auto;
