/* The index of QoS rules must find what trying every rule in order finds. */
#include "base/rng.h"
#include "config/qos_rules.h"
#include "settings/settings.h"
#include "support/texts.h"

enum { VALUES = 12, GROUPS = 6, RULES = 14 };

static void write_range(GString *text, const char *name, struct rng *rng)
{
	unsigned first = 1 + rng_below(rng, VALUES);

	g_string_append_printf(text, "%s: %u-%u, %u\n", name, first, first + rng_below(rng, 3),
			       1 + rng_below(rng, VALUES));
}

static void write_group(GString *text, unsigned number, struct rng *rng)
{
	static const char *const types[] = { "CA", "SWITCH", "SELF" };
	unsigned kind = rng_below(rng, 4);

	g_string_append_printf(text, "port-group\nname: g%u\n", number);
	if (kind < 2)
		write_range(text, kind ? "pkey" : "port-guid", rng);
	else if (kind == 2)
		g_string_append_printf(text, "port-name: n%u/P1\n", rng_below(rng, 2));
	else
		g_string_append_printf(text, "node-type: %s\n", types[rng_below(rng, 3)]);
	g_string_append(text, "end-port-group\n");
}

static char *random_policy(struct rng *rng)
{
	static const char *const numbers[] = { "pkey", "service-id", "qos-class" };
	GString *text = g_string_new("port-groups\n");

	for (unsigned i = 0; i < GROUPS; i++)
		write_group(text, i, rng);
	g_string_append(text, "end-port-groups\nqos-levels\n");
	for (unsigned i = 0; i < RULES; i++)
		g_string_append_printf(text, "qos-level\nname: l%u\nsl: %u\nend-qos-level\n", i, i);
	g_string_append(text, "qos-level\nname: default\nsl: 15\nend-qos-level\nend-qos-levels\n"
			      "qos-match-rules\n");
	for (unsigned i = 0; i < RULES; i++) {
		unsigned criteria = 1 + rng_below(rng, 31);

		g_string_append_printf(text, "qos-match-rule\nqos-level-name: l%u\n", i);
		for (unsigned k = 0; k < 5; k++) {
			if (criteria & BIT(k) && k < 3)
				write_range(text, numbers[k], rng);
			else if (criteria & BIT(k))
				g_string_append_printf(text, "%s: g%u\n",
						       k == 3 ? "source" : "destination",
						       rng_below(rng, GROUPS));
		}
		g_string_append(text, "end-qos-match-rule\n");
	}
	g_string_append(text, "end-qos-match-rules\nqos-ulps\nany, target-port-guid 3: 1\n"
			      "any, source-target-port-guid 5: 2\nend-qos-ulps\n");
	return g_string_free(text, FALSE);
}

static struct policy_port random_port(struct rng *rng)
{
	return (struct policy_port){ 1 + rng_below(rng, VALUES), NODE_ADAPTER + rng_below(rng, 2),
				     !rng_below(rng, 6), rng_below(rng, 2) ? "n0" : "n1", 1 };
}

static const struct qos_level *match_slowly(const struct qos_policy *policy,
					    const struct qos_query *query)
{
	for (unsigned i = 0; i < policy->rules->len; i++) {
		const struct qos_rule *rule = policy->rules->pdata[i];
		struct qos_trial trial = qos_trial_begin(policy->partitions, query);
		bool matches = qos_rule_matches(rule, &trial);

		qos_trial_end(&trial);
		if (matches)
			return rule->level;
	}
	return policy->default_level;
}

TEST(the_first_matching_rule_is_found)
{
	unsigned matched = 0;

	for (unsigned seed = 0; seed < 100; seed++) {
		struct rng rng = { seed };
		g_autofree char *text = random_policy(&rng);
		struct settings *settings = settings_from_texts(
			&(struct settings_texts){ "qos TRUE", "a=2: 1, 2, 3; b=7: 3, 9;", text },
			NULL, NULL);

		INVARIANT(settings);
		for (unsigned i = 0; i < 200; i++) {
			const struct qos_policy *policy = settings->policy->qos;
			struct qos_query query = { random_port(&rng) };

			query.destination = random_port(&rng);
			query.has_pkey = rng_below(&rng, 4);
			query.has_service_id = rng_below(&rng, 4);
			query.has_qos_class = rng_below(&rng, 4);
			query.pkey = PKEY_FULL | rng_below(&rng, VALUES);
			query.qos_class = rng_below(&rng, VALUES);
			query.service_id = rng_below(&rng, VALUES);
			assert_ptr_equal(qos_policy_match(policy, &query),
					 match_slowly(policy, &query));
			matched += qos_policy_match(policy, &query) != policy->default_level;
		}
		settings_unref(settings);
	}
	assert_in_range(matched, 2000, 18000);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_first_matching_rule_is_found) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
