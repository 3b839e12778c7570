/* The QoS policy, prefix routes and node names. */
#include "config/policy.h"
#include "support/texts.h"

#define LEVEL(name, fields) "qos-level\nname: " name "\n" fields "\nend-qos-level\n"
#define LEVELS(levels) "qos-levels\n" LEVEL("DEFAULT", "sl: 0") levels "end-qos-levels\n"
#define RULE(fields) \
	"qos-match-rules\nqos-match-rule\n" fields "\nend-qos-match-rule\nend-qos-match-rules\n"
#define GROUP(fields) \
	"port-groups\nport-group\nname: My Group\n" fields "\nend-port-group\nend-port-groups\n"
#define ULPS(lines) "qos-ulps\ndefault : 0\n" lines "\nend-qos-ulps\n"

#define GOLD LEVELS(LEVEL("Gold", "sl: 5"))
#define GOLD_IF(criteria) GOLD RULE(criteria "\nqos-level-name: gold")
#define GOLD_FROM(fields) GOLD_IF("source: My Group") GROUP(fields)

static struct policy *parse_file(enum policy_file file, const char *text, GPtrArray *notices,
				 GError **error)
{
	struct policy_source source = { { "p", "q", "r", "n" },
					{ "blue=3: 0xa;", "", "", "" },
					true };

	source.texts[file] = (char *)text;
	return policy_parse(&source, notices, error);
}

static const struct qos_query full_query = {
	.source = { 0xa, NODE_ADAPTER, true, "node 1", 2 },
	.destination = { 0xb, NODE_SWITCH, false, "leaf", 0 },
	.has_pkey = true,
	.has_service_id = true,
	.has_qos_class = true,
	.pkey = 0xffff,
	.qos_class = 8,
	.service_id = 0x1060cbc,
};

static unsigned sl_for(const char *text, const struct qos_query *query)
{
	g_autoptr(GError) error = NULL;
	struct policy *policy = parse_file(POLICY_QOS, text, NULL, &error);

	if (!policy) {
		fail_msg("%s", error->message);
		return SL_COUNT;
	}

	unsigned sl = qos_policy_match(policy->qos, query)->sl;

	policy_free(policy);
	return sl;
}

TEST(each_criterion_matches_and_misses)
{
	static const char *const cases[][2] = {
		{ GOLD_FROM("port-guid: 0x1, 0x9-0xa"), GOLD_FROM("port-guid: 0xb - 0xff") },
		{ GOLD_FROM("port-name: x/P1, node 1/P2"), GOLD_FROM("port-name: node 1/P1") },
		{ GOLD_FROM("partition: blue"), GOLD_FROM("partition: red") },
		{ GOLD_FROM("pkey: 0x8003"), GOLD_FROM("pkey: 4-9") },
		{ GOLD_FROM("node-type: CA"), GOLD_FROM("node-type: SWITCH, ROUTER") },
		{ GOLD_FROM("node-type: self"),
		  GOLD_IF("destination: my group") GROUP("node-type: SELF") },
		{ GOLD_IF("qos-class: 1, 7-9"), GOLD_IF("qos-class: 9") },
		{ GOLD_IF("pkey: 0x7ff0-0x8001"), GOLD_IF("pkey: 0x8001") },
		{ GOLD_IF("service-id: 0x1060cbc\nqos-class: 8"),
		  GOLD_IF("service-id: 0x1060cbc\nqos-class: 7") },
		{ ULPS("iser : 5"), ULPS("rds : 5") },
		{ ULPS("rds, port-num 3000-4000 : 5"), ULPS("sdp, port-num 3260 : 5") },
		{ ULPS("ipoib : 5"), ULPS("ipoib, pkey 0x3 : 5") },
		{ ULPS("srp, target-port-guid 0xb : 5"), ULPS("any, target-port-guid 0xa : 5") },
		{ ULPS("any, source-port-guid 0xa : 5"), ULPS("any, source-port-guid 0xb : 5") },
		{ ULPS("any, source-target-port-guid 0xb : 5"),
		  ULPS("any, source-target-port-guid 0xc : 5") },
		{ ULPS("ANY,service-id 1,0x1060cbc:5"), ULPS("sdp : 5") },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++)
		if (sl_for(cases[i][0], &full_query) != 5 || sl_for(cases[i][1], &full_query) != 0)
			fail_msg("case %u", i);
}

TEST(a_rule_needs_the_fields_that_it_asks_for)
{
	struct qos_query query = full_query;

	query.has_pkey = query.has_service_id = query.has_qos_class = false;
	assert_int_equal(sl_for(ULPS("ipoib : 5\niser : 6"), &query), 0);
	assert_int_equal(sl_for(GOLD_IF("qos-class: 8"), &query), 0);
}

TEST(full_rules_come_before_short_ones_and_the_first_wins)
{
	assert_int_equal(sl_for(ULPS("ipoib : 1\niser : 2"), &full_query), 1);
	assert_int_equal(sl_for(ULPS("ipoib : 1") GOLD_IF("qos-class: 8"), &full_query), 5);
}

TEST(a_level_carries_its_limits)
{
	struct policy *policy = parse_file(
		POLICY_QOS,
		LEVELS(LEVEL("Slow", "sl: 2\r\n  MTU-Limit : 1024 # bytes\nrate-limit: 3\n"
				     "packet-life: 0\npkey: 0x8003")) RULE("qos-level-name: Slow"),
		NULL, NULL);
	const struct qos_level *level = qos_policy_match(policy->qos, &full_query);

	assert_int_equal(level->mtu_limit, 3);
	assert_int_equal(level->rate_limit, 3);
	assert_true(level->has_packet_life);
	assert_true(ranges_contain(level->pkeys, 3));
	assert_int_equal(qos_policy_sls(policy->qos), BIT(0) | BIT(2));
	policy_free(policy);
}

TEST(qos_faults_are_named_with_their_line)
{
	static const char *const cases[][2] = {
		{ LEVELS(LEVEL("A", "sl: 33")), "q:8: '33' is not valid for sl; allowed: 0 to 15" },
		{ LEVELS(LEVEL("A", "sl: 1\nsl: 2")), "once" },
		{ LEVELS(LEVEL("A", "use: x")), "begins on line 6 has no sl" },
		{ LEVELS(LEVEL("default", "sl: 1")), "which no other has" },
		{ LEVELS(LEVEL("A", "mtu: 4")), "unexpected 'mtu'; allowed here: name:" },
		{ "qos-levels\n" LEVEL("A", "sl: 1") "end-qos-levels", "named DEFAULT" },
		{ "\nqos-ulps\ndefault : 0\n", "q:2: end-qos-ulps is missing" },
		{ GOLD RULE("qos-level-name: Tin"), "the level 'Tin'" },
		{ GOLD RULE("pkey: 1"), "has no qos-level-name" },
		{ GOLD_IF("source: Nobody"), "the port group 'Nobody'" },
		{ GOLD_IF("pkey: 0x10000"), "P_Keys and ranges" },
		{ GOLD_FROM("port-name: node 1"), "a node description and a port" },
		{ GOLD_FROM("node-type: HOST"), "CA, SWITCH" },
		{ ULPS("ipoib : 16"), "q:3: '16' is not valid for an SL" },
		{ ULPS("mpi : 1"), "unknown protocol" },
		{ ULPS("srp : 1"), "allowed: target-port-guid" },
		{ ULPS("sdp, port-num 70000 : 1"), "not valid for port-num" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		if (parse_file(POLICY_QOS, cases[i][0], NULL, &error))
			fail_msg("accepted: %s", cases[i][0]);
		assert_contains(error->message, cases[i][1]);
	}
}

TEST(prefix_routes_keep_their_order)
{
	static const struct prefix_route expected[] = { { 0xfec0000000000001, 0x10 },
							{ 0x20, 0 },
							{ 0, 0 } };
	g_autoptr(GError) error = NULL;
	struct policy *policy = parse_file(
		POLICY_PREFIX_ROUTES, "0xFEC0000000000001\t10 # east\r\n\n20 *\n* *", NULL, NULL);

	assert_int_equal(policy->prefix_routes->len, 3);
	assert_memory_equal(policy->prefix_routes->data, expected, sizeof(expected));
	policy_free(policy);
	assert_null(parse_file(POLICY_PREFIX_ROUTES, "* *\n0xfec0\n", NULL, &error));
	assert_contains(error->message, "r:2: expected a prefix");
}

TEST(node_names_are_printable_and_bad_lines_skipped)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = parse_file(POLICY_NAMES,
					   "# racks\n0x1 \"spine #1\" # top\nspine2\n0x2 leaf\x1b\n"
					   "0x3 \"open",
					   notices, NULL);
	g_autofree char *said = texts_join(notices);

	assert_string_equal(policy_node_name(policy, 1), "spine #1");
	assert_string_equal(policy_node_name(policy, 2), "leaf\\x1b");
	assert_null(policy_node_name(policy, 3));
	assert_string_equal(said, "n:3: expected 0xGUID \"name\"; lines skipped: 2\n");
	policy_free(policy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_criterion_matches_and_misses),
		cmocka_unit_test(a_rule_needs_the_fields_that_it_asks_for),
		cmocka_unit_test(full_rules_come_before_short_ones_and_the_first_wins),
		cmocka_unit_test(a_level_carries_its_limits),
		cmocka_unit_test(qos_faults_are_named_with_their_line),
		cmocka_unit_test(prefix_routes_keep_their_order),
		cmocka_unit_test(node_names_are_printable_and_bad_lines_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
