/*
 * These are the groups, levels and rules inside a QoS policy. Only its reader and its matcher see
 * them.
 */
#pragma once

#include "config/qos_match.h"
#include "config/qos_policy.h"

struct qos_policy {
	const struct partitions *partitions;
	GPtrArray *groups, *levels;
	GPtrArray *rules; /* in the order of matching */
	const struct qos_level *default_level;
	struct qos_index *index; /* once the whole file is read */
};

struct qos_policy *qos_policy_new(const struct partitions *partitions);

/* Each is empty, and belongs to the policy. */
struct qos_group *qos_policy_add_group(struct qos_policy *policy);
struct qos_level *qos_policy_add_level(struct qos_policy *policy);
struct qos_rule *qos_policy_add_rule(struct qos_policy *policy, unsigned line);

/* One line of qos-ulps: a rule with a level of its own, or else the default level. */
bool qos_policy_read_ulp(struct qos_policy *policy, char *line, unsigned number, GError **error);
