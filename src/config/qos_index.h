/*
 * Finds the few QoS rules that a query could match, so that a policy with a rule for each of
 * thousands of tenants costs a path query little more than an empty one. Immutable once built.
 */
#pragma once

#include "config/qos_match.h"

struct qos_index;

/* The groups and the rules, in the order of matching, are complete and outlive the index. */
struct qos_index *qos_index_new(const GPtrArray *groups, const GPtrArray *rules);
void qos_index_free(struct qos_index *index);

/* The first rule that matches, or NULL. */
const struct qos_rule *qos_index_find(const struct qos_index *index,
				      const struct partitions *partitions,
				      const struct qos_query *query);
