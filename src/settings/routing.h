/*
 * What the operator asked of routing: the engines to try, their options and the contents of the
 * files they read. Immutable once loaded, reference-counted, and so safe on any thread.
 */
#pragma once

#include "base/base.h"

struct config;

enum engine_id {
	ENGINE_AUTO,
	ENGINE_MINHOP,
	ENGINE_UPDN,
	ENGINE_DNUP,
	ENGINE_FTREE,
	ENGINE_DOR,
	ENGINE_LASH,
	ENGINE_TORUS,
	ENGINE_SSSP,
	ENGINE_DFSSSP,
	ENGINE_NUE,
	ENGINE_FILE,
	ENGINE_COUNT,
};

struct routing_settings {
	/* As listed, without repeats; at least one. `auto` follows them unless no_fallback. */
	enum engine_id engines[ENGINE_COUNT];
	unsigned engine_count;
	bool no_fallback;
	bool allow_credit_loops;
	bool qos; /* SL2VL tables are programmed, so an engine may use more than one VL */

	bool avoid_throttled_links;
	bool count_switch_lids; /* routes to switches count as load */
	bool port_shifting;
	bool ordered_no_scatter; /* ports in the order file are exempt from scatter_seed */
	bool mesh_analysis;
	uint32_t scatter_seed; /* 0 for none */
	unsigned lash_start_vl;
	unsigned auto_max_vls;
	unsigned nue_max_vls; /* 0 for all that the fabric has */
	bool nue_include_switches;

	/* The files, each NULL if not given. routing/hints.h applies them to a graph. */
	GHashTable *roots, *compute_nodes, *io_nodes,
		*order;	 /* guid_maps to the place in the file */
	GHashTable *ids; /* see config/routing/lists.h */
	GHashTable *hop_weights, *ignored_ports, *port_orders;
	struct table_file *lfts, *lid_matrix;
	struct torus_config *torus;

	char *digest; /* of the files */
};

/* The name that the configuration and the log use; a static string. */
const char *engine_name(enum engine_id engine);

/* The defaults with this list of engines (NULL for `auto`), for the caller to adjust before use. */
struct routing_settings *routing_settings_new(const char *engines, GPtrArray *notices,
					      GError **error);

/* Reads the files that the config names. `notices` (strings) gets what the operator should know. */
struct routing_settings *routing_settings_load(const struct config *config, GPtrArray *notices,
					       GError **error);
struct routing_settings *routing_settings_ref(const struct routing_settings *settings);
void routing_settings_unref(struct routing_settings *settings);

/* Whether both would give the same routes. */
bool routing_settings_equal(const struct routing_settings *a, const struct routing_settings *b);
