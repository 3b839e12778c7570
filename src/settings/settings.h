/*
 * Everything the operator configured, loaded as a whole. Immutable and reference-counted, so safe
 * on any thread; a reload replaces it. Loading reads and writes files, so it is not for the core.
 */
#pragma once

#include "config/config.h"
#include "config/policy.h"

struct storage;

struct settings {
	struct config *config;
	struct policy *policy; /* partitions, QoS policy, prefix routes and node names */
	struct routing_settings *routing;
	/* Why the stored policy is in force instead of the files, and what to do; else NULL. */
	char *fallback;
	GPtrArray *warnings; /* strings: settings that cancel each other */

	bool unstored; /* the policy could not be written to the cache folder; the core tries again
			*/

	struct tenants *tenants; /* made at run time; none until settings_with_tenants */
	struct settings *files;	 /* owns all the rest, if these came from settings_with_tenants */
};

/*
 * For a start. Takes over `config`, even on failure. A policy file that is broken, or had rules and
 * is now empty or gone, gives way to the policy in `storage`, if there is one; a good policy is
 * stored there unless this is a dry run. `storage` may be NULL.
 * `notices` (strings) gets what should be logged, but not `warnings` or `fallback`, which the core
 * raises as findings.
 */
struct settings *settings_load(struct config *config, struct storage *storage, GPtrArray *notices,
			       GError **error);

/*
 * Reads every file again, with the flags of the start. Any fault refuses the whole reload. Keys
 * that need a restart keep their running values, and a notice names them. Here the notices
 * include the warnings, for the operator who waits.
 */
struct settings *settings_reload(const struct settings *running, struct storage *storage,
				 GPtrArray *notices, GError **error);

/* The same with nothing stored, and with this partition file in place of the configured, if given.
 */
struct settings *settings_try(const struct settings *running, const char *partition_file,
			      GPtrArray *notices, GError **error);

/* Lines (strings) that say what differs; none if nothing does. */
GPtrArray *settings_changes(const struct settings *before, const struct settings *after);

/* The contents of files, for settings that come from no disk. NULL stands for no file. */
struct settings_texts {
	const char *config, *partitions, *qos_policy, *prefix_routes, *node_names;
};

/* `notices` may be NULL. Only routing files that the config text names are read from disk. */
struct settings *settings_from_texts(const struct settings_texts *texts, GPtrArray *notices,
				     GError **error);

/* The same settings with a copy of these tenants. It costs nothing, whatever their number. */
struct settings *settings_with_tenants(const struct settings *settings,
				       const struct tenants *tenants);

/* A partition of the file, or else a tenant; NULL if neither. Ignores the membership bit. */
const struct partition *settings_find_partition(const struct settings *settings, uint16_t pkey);

/* Whether the tenant store says who holds this key: it has or had the tenant, and the file not. */
bool settings_key_is_tenants(const struct settings *settings, uint16_t key);

struct settings *settings_ref(const struct settings *settings);
void settings_unref(struct settings *settings);
