/*
 * The policy is the set of files that say who may talk to whom, and how. It does not change once
 * parsed, so any thread may read it.
 */
#pragma once

#include "config/qos_policy.h"

/* 0 stands for any prefix, or any router. */
struct prefix_route {
	uint64_t prefix, router_guid;
};

enum policy_file {
	POLICY_PARTITIONS,
	POLICY_QOS,
	POLICY_PREFIX_ROUTES,
	POLICY_NAMES,
	POLICY_FILES
};

/* What a policy is made from. Each text is "" where there is no file. */
struct policy_source {
	char *paths[POLICY_FILES], *texts[POLICY_FILES];
	bool qos; /* while it is off, the QoS policy is not even parsed */
};

struct policy {
	struct partitions *partitions;
	struct qos_policy *qos; /* never NULL; empty while QoS is off */
	GArray *prefix_routes;	/* struct prefix_route, in the file's order: the first match wins */
	GHashTable *node_names;
	struct policy_source source;
};

/* Copies the source. */
struct policy *policy_parse(const struct policy_source *source, GPtrArray *notices, GError **error);
void policy_free(struct policy *policy);

/* The printable name that the node name map gives, or NULL. */
const char *policy_node_name(const struct policy *policy, uint64_t node_guid);

/* Whether the file holds anything but comments. */
bool policy_text_has_rules(const char *text);

void policy_source_clear(struct policy_source *source);
