/* A dry run touches nothing, and its report is what a real start then does. */
#include "state/cache.h"
#include "support/rivals.h"

#define FABRIC "fattree2 4"

static struct sim_fault allow_only_gets(void *context, const struct sim_transit *transit)
{
	const struct manager *manager = context;

	if (transit->client && transit->client == manager->client)
		assert_int_equal(transit->header.method, MAD_GET);
	return (struct sim_fault){ 0 };
}

static bool has_settled(void *context)
{
	const struct manager *manager = context;

	return sm_status(manager->sm).settled;
}

static char *rehearse(struct scenario *scenario, const char *where, const char *config,
		      const char *partitions)
{
	struct manager *manager = scenario_add(
		scenario, where,
		&(struct settings_texts){ .config = config, .partitions = partitions });
	const struct port_info *own = &sim_port(scenario->sim, manager->port)->info;
	uint32_t capabilities = own->capabilities;

	manager->host.dry_run = true;
	sim_set_fault_hook(scenario->sim, allow_only_gets, manager);
	manager_start(manager);
	assert_true(scenario_run_until(scenario, has_settled, manager, SECONDS(20)));
	assert_int_equal(own->capabilities, capabilities);
	assert_null(manager->host.storage->read(manager->host.storage, GUID2LID_FILE, NULL));

	g_autoptr(GPtrArray) lines = sm_dry_run_report(manager->sm);

	manager_kill(manager);
	sim_set_fault_hook(scenario->sim, NULL, NULL);
	g_ptr_array_add(lines, NULL);
	return g_strjoinv("\n", (char **)lines->pdata);
}

#define assert_says(report, ...)                                       \
	do {                                                           \
		g_autofree char *text = g_strdup_printf(__VA_ARGS__);  \
		if (!strstr(report, text))                             \
			fail_msg("no \"%s\" in:\n%s\n", text, report); \
	} while (0)

static struct scenario *live_fabric(const char *fabric, const char *config, const char *partitions)
{
	struct scenario *scenario = scenario_new(fabric);

	scenario_start(scenario, "H0", config, partitions);
	assert_true(scenario_settle(scenario, SECONDS(5)));
	return scenario;
}

/* Starts a real manager, which must come to rule; gives how many Sets of this kind it took. */
static unsigned real_sets(struct scenario *scenario, const char *config, const char *partitions,
			  enum smp_attribute attribute)
{
	*sim_stats(scenario->sim) = (struct sim_stats){ 0 };

	struct manager *manager = scenario_start(scenario, "H7", config, partitions);

	assert_rules(manager);
	return sim_count(scenario->sim, MAD_SET, attribute);
}

TEST(beside_a_master_nothing_that_jobs_notice_would_change)
{
	struct scenario *scenario = live_fabric(FABRIC, "sm_priority 3", NULL);
	g_autofree char *better = rehearse(scenario, "H7", "sm_priority 4", NULL);
	g_autofree char *worse = rehearse(scenario, "H7", NULL, NULL);
	g_autofree char *beside = rehearse(scenario, "H0", NULL, NULL);

	assert_says(better, "\"H0\" port 1 has priority 3; with priority 4 Weft would take over");
	assert_says(better, "LIDs: none\n  Forwarding tables: none\n  P_Key tables: none\n"
			    "  Links to reset: none\n  The master's LID: 14 ports");
	assert_says(better, "Installed routes, on one VL: no credit loop, 0 unreachable pairs");
	assert_says(better, "Weft's own routes (auto): no credit loop, 0 unreachable pairs");
	assert_says(worse, "would stand by");
	assert_says(beside, "replace it on this port");
	assert_null(strstr(beside, "The master's LID"));
	scenario_free(scenario);
}

TEST(an_unconfigured_fabric_is_rehearsed_to_the_end)
{
	struct scenario *scenario = scenario_new(FABRIC);
	g_autofree char *report = rehearse(scenario, "H7", "qos TRUE", NULL);

	assert_int_equal(sim_stats(scenario->sim)->sets, 0);
	assert_says(report, "would become master");
	assert_says(report, "LIDs: 14 ports");
	assert_says(report, "Ports to activate: 32 ports");
	assert_says(report, "Installed routes: none in use");
	assert_says(report, "Forwarding tables: %u blocks on 6 switches",
		    real_sets(scenario, "qos TRUE", NULL, ATTR_LFT));
	assert_says(report, "SL2VL tables, written unread: %" PRIu64 " blocks",
		    sim_count(scenario->sim, MAD_SET, ATTR_SL2VL));
	assert_null(strstr(report, "error:"));
	scenario_free(scenario);
}

TEST(a_credit_loop_is_reported_with_the_blocks_that_would_remove_it)
{
	struct scenario *scenario = live_fabric(
		"torus 5 5 1 1", "routing_engine minhop\nallow_credit_loops TRUE", NULL);
	g_autofree char *report = rehearse(scenario, "H7", "sm_priority 1", NULL);

	assert_says(report, "Installed routes, on one VL: a credit loop");
	assert_says(report, "because the installed routes have a credit loop");
	assert_says(report, "Weft's own routes (auto): no credit loop");
	assert_says(report, "Forwarding tables: %u blocks",
		    real_sets(scenario, "sm_priority 1", NULL, ATTR_LFT));
	scenario_free(scenario);
}

TEST(adaptive_routing_is_reported_with_the_blocks_that_would_end_it)
{
	struct scenario *scenario = live_fabric(FABRIC " --devices ndr", "max_op_vls 2", NULL);

	scenario_do(scenario, "adaptive all");

	g_autofree char *report = rehearse(scenario, "H7", "sm_priority 1", NULL);

	assert_says(report, "warning: switches with adaptive routing or fast recovery on: 6");
	assert_says(report, "Installed routes: adaptive, so not rated");
	assert_says(report, "because switches route adaptively");
	assert_says(report, "Links to reset: none");
	assert_null(strstr(report, "error:"));
	assert_says(report, "Forwarding tables: %u blocks on 6 switches",
		    real_sets(scenario, "sm_priority 1", NULL, ATTR_LFT));
	scenario_free(scenario);
}

TEST(a_differing_policy_is_kept_on_takeover_but_not_on_replacement)
{
	struct scenario *scenario = live_fabric(FABRIC, NULL, "Default=0x7fff : ALL, SELF=full;");
	g_autofree char *takeover = rehearse(scenario, "H7", "sm_priority 1", NULL);
	g_autofree char *replacement = rehearse(scenario, "H0", NULL, PARTITIONS_OPEN_RULE);

	assert_says(takeover, "error: this manager's partitions differ");
	assert_says(takeover, "P_Key tables: %u blocks on 2 ports (\"H7\" port 1",
		    real_sets(scenario, "sm_priority 1", NULL, ATTR_PKEY_TABLE));
	assert_says(replacement, "P_Key tables: 20 blocks");
	scenario_free(scenario);
}

TEST(changes_that_stop_traffic_are_named_and_keys_are_not)
{
	struct scenario *scenario = live_fabric(FABRIC, NULL, NULL);
	g_autofree char *report =
		rehearse(scenario, "H7", "lmc 1\nmax_op_vls 1\nm_key 987654", NULL);

	assert_null(strstr(report, "LIDs: none"));
	assert_says(report, "with the new LIDs");
	assert_says(report, "Links to reset: 7 ports"); /* never the manager's own */
	assert_says(report, "PortInfo m_key: 14 ports");
	assert_null(strstr(report, "987654"));
	scenario_free(scenario);
}

TEST(it_ends_with_a_mute_host_or_with_its_own_port_down)
{
	struct scenario *scenario = scenario_new(FABRIC);

	scenario_do(scenario, "mute H3");
	scenario_do(scenario, "cut H6");

	g_autofree char *mute = rehearse(scenario, "H7", NULL, NULL);
	g_autofree char *down = rehearse(scenario, "H6", NULL, NULL);

	assert_says(mute, "LIDs: 12 ports");
	assert_says(mute, "gives no NodeInfo");
	assert_says(down, "own port, \"H6\" port 1, is down");
	assert_null(strstr(down, "would"));
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(beside_a_master_nothing_that_jobs_notice_would_change),
		cmocka_unit_test(an_unconfigured_fabric_is_rehearsed_to_the_end),
		cmocka_unit_test(a_credit_loop_is_reported_with_the_blocks_that_would_remove_it),
		cmocka_unit_test(adaptive_routing_is_reported_with_the_blocks_that_would_end_it),
		cmocka_unit_test(a_differing_policy_is_kept_on_takeover_but_not_on_replacement),
		cmocka_unit_test(changes_that_stop_traffic_are_named_and_keys_are_not),
		cmocka_unit_test(it_ends_with_a_mute_host_or_with_its_own_port_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
