/* Runs routing from the text of a config file, and looks at the paths that result. */
#pragma once

#include "routing/routing.h"
#include "settings/routing.h"

/* A key of the config file, and the text of the file that it is to name. */
struct keyed_file {
	const char *key, *text;
};

#define FILES(...) ((const struct keyed_file[]){ __VA_ARGS__, { NULL } })

/* `files` may be NULL. Each is named after its key in messages. */
struct routing_settings *engine_settings(const char *config, const struct keyed_file *files,
					 GPtrArray *notices, GError **error);

/* Routes afresh. Bad settings fail the test. */
void engine_run(const struct graph *graph, const char *config, const struct keyed_file *files,
		struct routing_result *result);

/* The routes of this engine, which must not give way, and must pass the slow check. */
struct routes *engine_routes(const struct graph *graph, const char *engine, const char *config,
			     const struct keyed_file *files);

/* By description, such as "S3" or "H0". */
const struct graph_endpoint *named_endpoint(const struct graph *graph, const char *name);
uint32_t named_switch(const struct graph *graph, const char *name);

/* The switch that a LID is sent to next; NO_INDEX where it is delivered or dropped. */
uint32_t next_switch(const struct routes *routes, uint32_t sw, unsigned lid);

/* The switches from one endpoint to another, as in "S0 S4 S1". */
void assert_path(const struct routes *routes, const char *from, const char *to, const char *path);

/* Whether every path between adapters is as short as the fabric allows. */
bool routes_are_shortest(const struct routes *routes);
bool routes_same_tables(const struct routes *a, const struct routes *b);
