/* Holds a QoS policy's groups, levels and rules, and matches queries against them. */
#include "config/qos_rules.h"

static void free_group(void *data)
{
	struct qos_group *group = data;

	g_free(group->name);
	g_array_unref(group->guids);
	g_array_unref(group->pkeys);
	g_hash_table_unref(group->port_names);
	g_free(group);
}

static void free_level(void *data)
{
	struct qos_level *level = data;

	g_free(level->name);
	g_array_unref(level->pkeys);
	g_free(level);
}

static void free_rule(void *data)
{
	struct qos_rule *rule = data;

	g_array_unref(rule->pkeys);
	g_array_unref(rule->service_ids);
	g_array_unref(rule->classes);
	g_ptr_array_unref(rule->sources);
	g_ptr_array_unref(rule->destinations);
	g_ptr_array_unref(rule->source_names);
	g_ptr_array_unref(rule->destination_names);
	g_free(rule->level_name);
	g_free(rule);
}

struct qos_policy *qos_policy_new(const struct partitions *partitions)
{
	struct qos_policy *policy = g_new0(struct qos_policy, 1);

	policy->partitions = partitions;
	policy->groups = g_ptr_array_new_with_free_func(free_group);
	policy->levels = g_ptr_array_new_with_free_func(free_level);
	policy->rules = g_ptr_array_new_with_free_func(free_rule);
	return policy;
}

void qos_policy_free(struct qos_policy *policy)
{
	if (!policy)
		return;
	g_ptr_array_unref(policy->groups);
	g_ptr_array_unref(policy->levels);
	g_ptr_array_unref(policy->rules);
	g_free(policy);
}

struct qos_group *qos_policy_add_group(struct qos_policy *policy)
{
	struct qos_group *group = g_new0(struct qos_group, 1);

	group->guids = ranges_new();
	group->pkeys = ranges_new();
	group->port_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_ptr_array_add(policy->groups, group);
	return group;
}

struct qos_level *qos_policy_add_level(struct qos_policy *policy)
{
	struct qos_level *level = g_new0(struct qos_level, 1);

	level->pkeys = ranges_new();
	g_ptr_array_add(policy->levels, level);
	return level;
}

struct qos_rule *qos_policy_add_rule(struct qos_policy *policy, unsigned line)
{
	struct qos_rule *rule = g_new0(struct qos_rule, 1);

	rule->line = line;
	rule->pkeys = ranges_new();
	rule->service_ids = ranges_new();
	rule->classes = ranges_new();
	rule->sources = g_ptr_array_new();
	rule->destinations = g_ptr_array_new();
	rule->source_names = g_ptr_array_new_with_free_func(g_free);
	rule->destination_names = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(policy->rules, rule);
	return rule;
}

static bool is_member_of_any(const struct qos_policy *policy, const GArray *pkeys,
			     const struct policy_port *port)
{
	g_autoptr(GArray) grants = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));

	partitions_of_port(policy->partitions, port, grants);
	for (unsigned i = 0; i < grants->len; i++)
		if (ranges_contain(pkeys, g_array_index(grants, struct partition_grant, i).pkey))
			return true;
	return false;
}

static bool group_holds(const struct qos_policy *policy, const struct qos_group *group,
			const struct policy_port *port)
{
	if ((port->type <= NODE_ROUTER && (group->node_types & 1U << port->type)) ||
	    (group->self && port->is_sm) || ranges_contain(group->guids, port->guid))
		return true;
	if (port->description && g_hash_table_size(group->port_names)) {
		g_autofree char *name = g_strdup_printf("%s/P%u", port->description, port->number);

		if (g_hash_table_contains(group->port_names, name))
			return true;
	}
	return group->pkeys->len && is_member_of_any(policy, group->pkeys, port);
}

static bool groups_allow(const struct qos_policy *policy, const GPtrArray *groups,
			 const struct policy_port *port)
{
	for (unsigned i = 0; i < groups->len; i++)
		if (group_holds(policy, groups->pdata[i], port))
			return true;
	return !groups->len;
}

static bool ranges_allow(const GArray *ranges, bool given, uint64_t value)
{
	return !ranges->len || (given && ranges_contain(ranges, value));
}

static bool rule_matches(const struct qos_policy *policy, const struct qos_rule *rule,
			 const struct qos_query *query)
{
	return ranges_allow(rule->pkeys, query->has_pkey, query->pkey & PKEY_DEFAULT) &&
	       ranges_allow(rule->service_ids, query->has_service_id, query->service_id) &&
	       ranges_allow(rule->classes, query->has_qos_class, query->qos_class) &&
	       groups_allow(policy, rule->destinations, &query->destination) &&
	       (groups_allow(policy, rule->sources, &query->source) ||
		(rule->either_end && groups_allow(policy, rule->sources, &query->destination)));
}

const struct qos_level *qos_policy_match(const struct qos_policy *policy,
					 const struct qos_query *query)
{
	for (unsigned i = 0; i < policy->rules->len; i++) {
		const struct qos_rule *rule = policy->rules->pdata[i];

		if (rule_matches(policy, rule, query))
			return rule->level;
	}
	return policy->default_level;
}

bool qos_policy_is_empty(const struct qos_policy *policy)
{
	return !policy->default_level;
}

uint16_t qos_policy_sls(const struct qos_policy *policy)
{
	unsigned sls = policy->default_level ? 1U << policy->default_level->sl : 0;

	for (unsigned i = 0; i < policy->rules->len; i++)
		sls |= 1U << ((const struct qos_rule *)policy->rules->pdata[i])->level->sl;
	return sls;
}
