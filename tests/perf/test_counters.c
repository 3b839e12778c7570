/* The performance manager inside a real core, on the simulator. */
#include "support/check.h"

#include <math.h>

#include "base/rng.h"
#include "perf/perf.h"
#include "support/scenario.h"

enum { SWEEP_S = 10 };

struct rig {
	struct scenario *scenario;
	struct manager *manager;
	struct sim *sim;
};

static struct rig rig_new(void)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	return (struct rig){ scenario, NULL, scenario->sim };
}

static void start(struct rig *rig, const char *more)
{
	g_autofree char *config =
		g_strdup_printf("perfmgr TRUE\nperfmgr_sweep_time_s %d\n%s", SWEEP_S, more);

	rig->manager = scenario_start(rig->scenario, NULL, config, NULL);
	assert_settles(rig->scenario);
	scenario_run_for(rig->scenario, SECONDS(1));
}

static struct rig rig_start(const char *more)
{
	struct rig rig = rig_new();

	start(&rig, more);
	return rig;
}

static void sweep(const struct rig *rig, unsigned count)
{
	scenario_run_for(rig->scenario, SECONDS(count * SWEEP_S));
}

static struct sim_node *device(const struct rig *rig, const char *name)
{
	return sim_node(rig->sim, scenario_node(rig->scenario, name));
}

static uint32_t port_of(const struct rig *rig, const char *name)
{
	const struct sim_port *port = sim_port(rig->sim, scenario_port(rig->scenario, name));
	const struct fabric *fabric = sm_fabric(rig->manager->sm);
	uint32_t node = fabric_find_node(fabric, sim_node(rig->sim, port->node)->info.node_guid);

	return fabric->nodes[node].first_port + port->number;
}

static bool was_read(const struct rig *rig, const char *name)
{
	return perf_reading(sm_perf(rig->manager->sm), port_of(rig, name),
			    &(struct perf_reading){ 0 });
}

static struct perf_reading reading_of(const struct rig *rig, const char *name)
{
	struct perf_reading reading;

	assert_true(perf_reading(sm_perf(rig->manager->sm), port_of(rig, name), &reading));
	return reading;
}

static struct perf_status status_of(const struct rig *rig)
{
	return perf_status(sm_perf(rig->manager->sm));
}

static unsigned count_findings(const struct rig *rig, const char *kind)
{
	g_autoptr(GPtrArray) list = findings_list(sm_findings(rig->manager->sm));
	unsigned count = 0;

	for (unsigned i = 0; i < list->len; i++)
		count += strcmp(((struct finding *)list->pdata[i])->kind->name, kind) == 0;
	return count;
}

static void add(const struct rig *rig, const char *name, enum counter counter, uint64_t rise)
{
	uint32_t port = scenario_port(rig->scenario, name);

	sim_set_counter(rig->sim, port, counter, sim_counter(rig->sim, port, counter) + rise);
}

/* However capable the agent, a total is what was counted, as long as no counter sticks. */
TEST(totals_survive_clears_on_every_kind_of_agent)
{
	static const struct {
		uint16_t capabilities;
		uint32_t capabilities2, counters;
	} agents[] = {
		{ 0, 0, COUNTERS_ERRORS | COUNTERS_TRAFFIC },
		{ PERF_CAP_EXTENDED_TOTALS | PERF_CAP_XMIT_WAIT, 0,
		  BIT(COUNTER_XMIT_WAIT + 1) - 1 },
		{ PERF_CAP_EXTENDED | PERF_CAP_XMIT_WAIT, 0, BIT(COUNTER_COUNT) - 1 },
		{ PERF_CAP_EXTENDED | PERF_CAP_XMIT_WAIT, PERF_CAP2_EXTENDED_ERRORS,
		  BIT(COUNTER_COUNT) - 1 },
	};

	for (unsigned kind = 0; kind < G_N_ELEMENTS(agents); kind++) {
		struct rig rig = rig_new();
		struct rng rng = { kind };
		uint64_t expected[COUNTER_COUNT] = { 0 };

		device(&rig, "S1")->perf_capabilities = agents[kind].capabilities;
		device(&rig, "S1")->perf_capabilities2 = agents[kind].capabilities2;
		start(&rig, "");
		for (unsigned round = 0; round < 20; round++) {
			for (unsigned i = 0; i < COUNTER_COUNT; i++) {
				bool wide = agents[kind].capabilities &&
					    BIT(i) & (COUNTERS_TRAFFIC | COUNTERS_BY_CAST);
				uint64_t rise = wide ? rng_next(&rng) >> 20
						     : rng_below(&rng, counter_limit(i) / 4 + 1);

				add(&rig, "S1:2", i, rise);
				expected[i] += agents[kind].counters & BIT(i) ? rise : 0;
			}
			sweep(&rig, 1);
		}
		assert_int_equal(reading_of(&rig, "S1:2").counters, agents[kind].counters);
		assert_memory_equal(reading_of(&rig, "S1:2").totals, expected, sizeof(expected));
		assert_int_equal(status_of(&rig).clears > 0, !agents[kind].capabilities2);
		assert_int_equal(status_of(&rig).outside_clears, 0);
		assert_int_equal(sim_stats(rig.sim)->refused, 0);
		scenario_free(rig.scenario);
	}
}

TEST(rates_are_in_bytes_and_unknown_when_a_counter_sticks)
{
	struct rig rig = rig_new();

	device(&rig, "H2")->perf_capabilities = 0;
	start(&rig, "");
	scenario_do(rig.scenario, "rate H1 PortXmitData 1000000000");
	scenario_do(rig.scenario, "rate H2 PortXmitData 1000000000");
	sweep(&rig, 2);
	assert_in_range((uint64_t)reading_of(&rig, "H1").transmit_bytes, 3990000000, 4010000000);
	assert_true(isnan(reading_of(&rig, "H2").transmit_bytes));
	assert_int_equal(status_of(&rig).saturations, 2);
	scenario_free(rig.scenario);
}

TEST(an_outside_clear_does_not_lower_a_total)
{
	struct rig rig = rig_start("");

	scenario_do(rig.scenario, "counter H1 PortRcvData 5000");
	sweep(&rig, 1);
	scenario_do(rig.scenario, "counter H1 PortRcvData 30");
	sweep(&rig, 1);
	assert_int_equal(reading_of(&rig, "H1").totals[COUNTER_RCV_DATA], 5030);
	assert_int_equal(log_capture_count(&rig.manager->log, "something else cleared"), 1);

	perf_reset_counters(sm_perf(rig.manager->sm), sim_now(rig.sim));
	add(&rig, "H1", COUNTER_RCV_DATA, 7);
	sweep(&rig, 1);
	assert_int_equal(reading_of(&rig, "H1").totals[COUNTER_RCV_DATA], 7);
	scenario_free(rig.scenario);
}

TEST(only_new_errors_make_a_finding_which_outlasts_a_lull)
{
	struct rig rig = rig_new();

	scenario_do(rig.scenario, "counter S0:3 SymbolErrorCounter 9000");
	start(&rig, "");
	add(&rig, "S0:3", COUNTER_SYMBOL_ERRORS, 1);
	sweep(&rig, 2);
	assert_int_equal(count_findings(&rig, "link_errors"), 0);

	add(&rig, "S0:3", COUNTER_SYMBOL_ERRORS, 500);
	sweep(&rig, 3);
	assert_int_equal(count_findings(&rig, "link_errors"), 1);
	assert_int_equal(log_capture_count(&rig.manager->log, "SymbolErrorCounter +500"), 1);
	sweep(&rig, 3);
	assert_int_equal(count_findings(&rig, "link_errors"), 0);
	scenario_free(rig.scenario);
}

TEST(a_new_cable_starts_with_a_clean_record)
{
	struct rig rig = rig_start("");

	add(&rig, "S0:3", COUNTER_RCV_ERRORS, 5);
	sweep(&rig, 1);
	assert_int_equal(count_findings(&rig, "link_errors"), 1);
	scenario_do(rig.scenario, "cut S0:3");
	assert_settles(rig.scenario);
	add(&rig, "S0:3", COUNTER_SYMBOL_ERRORS, 60000);
	scenario_do(rig.scenario, "restore S0:3");
	assert_settles(rig.scenario);
	sweep(&rig, 2);
	assert_int_equal(count_findings(&rig, "link_errors"), 0);
	scenario_free(rig.scenario);
}

TEST(congestion_and_discards_are_found_while_they_last)
{
	struct rig rig = rig_start("");

	scenario_do(rig.scenario, "rate S0:3 PortXmitWait 100000000");
	scenario_do(rig.scenario, "rate S0:4 PortXmitWait 100000");
	scenario_do(rig.scenario, "rate S1:3 PortXmitDiscards 2");
	sweep(&rig, 2);
	assert_int_equal(count_findings(&rig, "link_congested"), 1);
	assert_int_equal(count_findings(&rig, "link_discards"), 1);
	assert_int_equal(log_capture_count(&rig.manager->log, "PortXmitWait +"), 0);
	scenario_do(rig.scenario, "rate S0:3 PortXmitWait 0");
	scenario_do(rig.scenario, "rate S1:3 PortXmitDiscards 0");
	sweep(&rig, 2);
	assert_int_equal(
		count_findings(&rig, "link_congested") + count_findings(&rig, "link_discards"), 0);
	scenario_free(rig.scenario);
}

/* 1% of what an EDR link sends in 180 s is more than 32 bits can hold. */
TEST(a_wait_counter_that_fills_up_counts_as_congestion)
{
	struct rig rig = rig_start("perfmgr_sweep_time_s 180");

	scenario_do(rig.scenario, "rate S0:3 PortXmitWait 1000000000");
	scenario_run_for(rig.scenario, SECONDS(400));
	assert_int_equal(count_findings(&rig, "link_congested"), 1);
	scenario_free(rig.scenario);
}

TEST(a_slow_link_is_found_with_polling_off)
{
	struct rig rig = rig_new();

	rig.manager = scenario_start(rig.scenario, NULL, NULL, NULL);
	sweep(&rig, 1);
	assert_int_equal(count_findings(&rig, "link_slow"), 0);
	scenario_do(rig.scenario, "degrade S0:3 1xEDR");
	scenario_do(rig.scenario, "degrade H3 4xQDR");
	sweep(&rig, 1);
	assert_int_equal(count_findings(&rig, "link_slow"), 2);
	assert_int_equal(
		log_capture_count(&rig.manager->log, "4x QDR, though both ends can do 4x EDR"), 1);
	scenario_do(rig.scenario, "degrade H3 4xEDR");
	sweep(&rig, 1);
	assert_int_equal(count_findings(&rig, "link_slow"), 1);
	assert_int_equal(sim_stats(rig.sim)->general_mads, 0);
	scenario_free(rig.scenario);
}

TEST(redirections_are_followed_only_if_allowed)
{
	for (unsigned allowed = 0; allowed < 2; allowed++) {
		struct rig rig = rig_new();

		device(&rig, "S1")->perf_redirect_qp = 77;
		start(&rig, allowed ? "" : "perfmgr_redir FALSE");
		sweep(&rig, 2);
		assert_int_equal(was_read(&rig, "S1:1"), allowed);
		assert_int_equal(count_findings(&rig, "counters_unread"), !allowed);
		scenario_free(rig.scenario);
	}
}

TEST(adapters_can_be_left_out_and_absent_nodes_kept)
{
	struct rig rig = rig_start("perfmgr_ignore_cas TRUE\nperfmgr_rm_nodes FALSE");

	assert_false(was_read(&rig, "H1"));
	scenario_do(rig.scenario, "unplug S4");
	sweep(&rig, 2);
	assert_true(was_read(&rig, "S4:1"));
	manager_configure(rig.manager, &(struct settings_texts){
					       .config = "perfmgr TRUE\nperfmgr_sweep_time_s 5" });
	sweep(&rig, 2);
	assert_true(was_read(&rig, "H1"));
	assert_false(was_read(&rig, "S4:1"));
	scenario_free(rig.scenario);
}

static struct sim_fault lose_perf(G_GNUC_UNUSED void *context, const struct sim_transit *transit)
{
	return (struct sim_fault){ .lose = transit->header.mgmt_class == MAD_CLASS_PERF };
}

/* In virtual time, so the two runs can be compared exactly. */
TEST(a_window_full_of_dead_queries_does_not_delay_a_repair)
{
	uint64_t repair_us[2];

	for (unsigned polling = 0; polling < 2; polling++) {
		struct rig rig = rig_start("perfmgr_max_outstanding_queries 3");

		sim_set_fault_hook(rig.sim, lose_perf, NULL);
		if (polling)
			perf_sweep(sm_perf(rig.manager->sm));
		scenario_run_for(rig.scenario, MS(100));
		assert_int_equal(status_of(&rig).outstanding, 3 * polling);
		scenario_do(rig.scenario, "cut S1:3");
		assert_settles(rig.scenario);
		repair_us[polling] = sm_status(rig.manager->sm).counters.last_repair_us;
		scenario_free(rig.scenario);
	}
	assert_true(repair_us[0] > 0);
	assert_int_equal(repair_us[0], repair_us[1]);
}

static struct sim_fault spoil_perf(void *context, const struct sim_transit *transit)
{
	if (transit->header.mgmt_class != MAD_CLASS_PERF)
		return (struct sim_fault){ 0 };

	unsigned roll = rng_below(context, 16);

	return (struct sim_fault){ .send_error = roll == 0,
				   .lose_reply = roll == 1,
				   .duplicate_reply = roll == 2,
				   .bad_status = roll == 3   ? MAD_STATUS_BUSY
						 : roll == 4 ? MAD_STATUS_REDIRECT
							     : 0,
				   .reply_delay_us = roll == 5 ? SECONDS(4) : 0 };
}

TEST(faulty_replies_never_enter_a_total)
{
	struct rig rig = rig_start("");
	struct rng rng = { 1 };

	sim_set_fault_hook(rig.sim, spoil_perf, &rng);
	for (unsigned round = 0; round < 40; round++) {
		add(&rig, "S2:4", COUNTER_XMIT_PACKETS, 1000);
		sweep(&rig, 1);
	}
	sim_set_fault_hook(rig.sim, NULL, NULL);
	sweep(&rig, 3);
	assert_true(status_of(&rig).failures > 0);
	assert_int_equal(reading_of(&rig, "S2:4").totals[COUNTER_XMIT_PACKETS], 40000);
	assert_int_equal(
		count_findings(&rig, "link_errors") + count_findings(&rig, "counters_unread"), 0);
	scenario_free(rig.scenario);
}

/* Takes the place of every agent, of congestion control too. */
static struct sim_fault divert(void *requests, const struct sim_transit *transit)
{
	bool ours = transit->header.mgmt_class == MAD_CLASS_PERF ||
		    transit->header.mgmt_class == MAD_CLASS_CONGESTION;

	if (ours)
		g_array_append_vals(requests, &transit->header, 1);
	return (struct sim_fault){ .lose = ours };
}

static void answer_with_noise(const struct rig *rig, struct mad_header header, struct rng *rng)
{
	static const uint16_t statuses[] = {
		0, 0, 0, 0, 0, MAD_STATUS_REDIRECT, MAD_STATUS_BAD_ATTRIBUTE, MAD_STATUS_BAD_VALUE
	};
	uint8_t mad[MAD_SIZE];

	for (unsigned i = 0; i < MAD_SIZE; i++)
		mad[i] = i == PERF_DATA_OFFSET + 1 ? rng_below(rng, 3) : rng_next(rng);
	header.method = MAD_GET_RESPONSE;
	header.status = statuses[rng_below(rng, G_N_ELEMENTS(statuses))];
	mad_header_encode(&header, mad);
	sm_receive(rig->manager->sm, &(struct packet){ .length = MAD_SIZE, .mad = mad },
		   sim_now(rig->sim));
}

TEST(sweeps_end_whatever_agents_answer)
{
	struct rig rig = rig_new();
	g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct mad_header));
	struct rng rng = { 2 };

	sim_set_fault_hook(rig.sim, divert, requests);
	rig.manager = scenario_start(
		rig.scenario, NULL,
		"perfmgr TRUE\nperfmgr_sweep_time_s 1\ncongestion_control TRUE\ncc_cct 0:1", NULL);
	for (unsigned round = 0; round < 3000; round++) {
		scenario_run_for(rig.scenario, MS(10));
		for (unsigned i = 0; i < requests->len; i++)
			answer_with_noise(&rig, g_array_index(requests, struct mad_header, i),
					  &rng);
		g_array_set_size(requests, 0);
	}
	assert_in_range(status_of(&rig).sweeps, 29, 30);
	assert_true(was_read(&rig, "H1"));
	assert_null(scenario_audit(rig.scenario));
	scenario_free(rig.scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_survive_clears_on_every_kind_of_agent),
		cmocka_unit_test(rates_are_in_bytes_and_unknown_when_a_counter_sticks),
		cmocka_unit_test(an_outside_clear_does_not_lower_a_total),
		cmocka_unit_test(only_new_errors_make_a_finding_which_outlasts_a_lull),
		cmocka_unit_test(a_new_cable_starts_with_a_clean_record),
		cmocka_unit_test(congestion_and_discards_are_found_while_they_last),
		cmocka_unit_test(a_wait_counter_that_fills_up_counts_as_congestion),
		cmocka_unit_test(a_slow_link_is_found_with_polling_off),
		cmocka_unit_test(redirections_are_followed_only_if_allowed),
		cmocka_unit_test(adapters_can_be_left_out_and_absent_nodes_kept),
		cmocka_unit_test(a_window_full_of_dead_queries_does_not_delay_a_repair),
		cmocka_unit_test(faulty_replies_never_enter_a_total),
		cmocka_unit_test(sweeps_end_whatever_agents_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
