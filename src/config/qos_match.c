#include "config/qos_match.h"

struct qos_trial qos_trial_begin(const struct partitions *partitions, const struct qos_query *query)
{
	return (struct qos_trial){ query,
				   { { &query->source, partitions, query->tenants },
				     { &query->destination, partitions, query->tenants } } };
}

void qos_trial_end(struct qos_trial *trial)
{
	for (unsigned end = 0; end < G_N_ELEMENTS(trial->ends); end++)
		g_clear_pointer(&trial->ends[end].grants, g_array_unref);
}

const GArray *qos_end_grants(struct qos_end *end)
{
	if (end->grants)
		return end->grants;
	end->grants = g_array_sized_new(FALSE, FALSE, sizeof(struct partition_grant), 8);
	partitions_of_port(end->partitions, end->port, end->grants);
	if (end->tenants)
		partitions_add_tenants(end->partitions, end->tenants, end->port->guid, end->grants);
	return end->grants;
}

const char *qos_end_name(struct qos_end *end)
{
	if (!*end->name && end->port->description)
		g_snprintf(end->name, sizeof(end->name), "%s/P%u", end->port->description,
			   end->port->number);
	return end->name;
}

static bool is_member_of_any(const GArray *pkeys, struct qos_end *end)
{
	const GArray *grants = qos_end_grants(end);

	for (unsigned i = 0; i < grants->len; i++)
		if (ranges_contain(pkeys, g_array_index(grants, struct partition_grant, i).pkey))
			return true;
	return false;
}

static bool group_holds(const struct qos_group *group, struct qos_end *end)
{
	const struct policy_port *port = end->port;

	if (((unsigned)port->type < QOS_NODE_TYPES && (group->node_types & 1U << port->type)) ||
	    (group->self && port->is_sm) || ranges_contain(group->guids, port->guid))
		return true;
	if (g_hash_table_size(group->port_names) &&
	    g_hash_table_contains(group->port_names, qos_end_name(end)))
		return true;
	return group->pkeys->len && is_member_of_any(group->pkeys, end);
}

static bool groups_allow(const GPtrArray *groups, struct qos_end *end)
{
	for (unsigned i = 0; i < groups->len; i++)
		if (group_holds(groups->pdata[i], end))
			return true;
	return !groups->len;
}

static bool ranges_allow(const GArray *ranges, bool given, uint64_t value)
{
	return !ranges->len || (given && ranges_contain(ranges, value));
}

bool qos_rule_matches(const struct qos_rule *rule, struct qos_trial *trial)
{
	const struct qos_query *query = trial->query;
	struct qos_end *source = &trial->ends[0], *destination = &trial->ends[1];

	return ranges_allow(rule->pkeys, query->has_pkey, query->pkey & PKEY_DEFAULT) &&
	       ranges_allow(rule->service_ids, query->has_service_id, query->service_id) &&
	       ranges_allow(rule->classes, query->has_qos_class, query->qos_class) &&
	       groups_allow(rule->destinations, destination) &&
	       (groups_allow(rule->sources, source) ||
		(rule->either_end && groups_allow(rule->sources, destination)));
}
