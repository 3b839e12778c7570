/*
 * The QoS policy, from qos-policy.conf, chooses the SL and the limits of a path. It does not change
 * once parsed.
 */
#pragma once

#include "config/qos_match.h"

struct qos_level {
	char *name;
	uint8_t sl;
	uint8_t mtu_limit, rate_limit; /* codes; 0 for no limit */
	bool has_packet_life;
	uint8_t packet_life;
	GArray *pkeys; /* struct range, without membership bits: the path must use one, if any */
};

struct qos_policy;

/* `partitions` must outlive the policy. A text with no section gives a policy with no level. */
struct qos_policy *qos_policy_parse(const char *file, const char *text,
				    const struct partitions *partitions, GPtrArray *notices,
				    GError **error);
void qos_policy_free(struct qos_policy *policy);

/* The level of the first rule that matches, else the default; NULL if the policy is empty. */
const struct qos_level *qos_policy_match(const struct qos_policy *policy,
					 const struct qos_query *query);

bool qos_policy_is_empty(const struct qos_policy *policy);

/* A bit for each SL that some query could be given. */
uint16_t qos_policy_sls(const struct qos_policy *policy);
