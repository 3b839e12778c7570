/* Holds a QoS policy's groups, levels and rules. */
#include "config/qos_rules.h"

#include "config/qos_index.h"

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
	qos_index_free(policy->index);
	g_ptr_array_unref(policy->groups);
	g_ptr_array_unref(policy->levels);
	g_ptr_array_unref(policy->rules);
	g_free(policy);
}

struct qos_group *qos_policy_add_group(struct qos_policy *policy)
{
	struct qos_group *group = g_new0(struct qos_group, 1);

	group->index = policy->groups->len;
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

const struct qos_level *qos_policy_match(const struct qos_policy *policy,
					 const struct qos_query *query)
{
	const struct qos_rule *rule = qos_index_find(policy->index, policy->partitions, query);

	return rule ? rule->level : policy->default_level;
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
