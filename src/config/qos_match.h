/* Decides whether one rule of a QoS policy matches one path query. Any thread. */
#pragma once

#include "config/partitions.h"
#include "config/ranges.h"

/* What a path query gave. A rule that asks for a field which the query left out does not match. */
struct qos_query {
	struct policy_port source, destination;
	const struct tenants *tenants; /* for groups that name a P_Key; may be NULL */
	bool has_pkey, has_service_id, has_qos_class;
	uint16_t pkey, qos_class;
	uint64_t service_id;
};

enum { QOS_NODE_TYPES = 8 }; /* bits in a group's node_types */

struct qos_group {
	unsigned index; /* in the policy's list */
	char *name;
	GArray *guids, *pkeys;	/* ranges */
	GHashTable *port_names; /* "description/Pn" */
	unsigned node_types;	/* a bit for each */
	bool self;
};

/* An empty list asks for nothing. */
struct qos_rule {
	unsigned line;
	GArray *pkeys, *service_ids, *classes; /* ranges */
	GPtrArray *sources, *destinations;     /* struct qos_group */
	bool either_end;		       /* `sources` may hold the destination instead */
	const struct qos_level *level;

	/* Until the whole file is read. */
	GPtrArray *source_names, *destination_names;
	char *level_name;
};

/* One end of a query, with what was worked out about it so far. */
struct qos_end {
	const struct policy_port *port;
	const struct partitions *partitions;
	const struct tenants *tenants;
	GArray *grants;
	char name[SMP_DATA_SIZE + sizeof("/P255")];
};

/* A query that is being tried against rules. */
struct qos_trial {
	const struct qos_query *query;
	struct qos_end ends[2]; /* the source and the destination */
};

struct qos_trial qos_trial_begin(const struct partitions *partitions,
				 const struct qos_query *query);
void qos_trial_end(struct qos_trial *trial);

/* The port's struct partition_grant, and its "description/Pn", which is "" if it has none. */
const GArray *qos_end_grants(struct qos_end *end);
const char *qos_end_name(struct qos_end *end);

bool qos_rule_matches(const struct qos_rule *rule, struct qos_trial *trial);
