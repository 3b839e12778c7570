/* Bit error rates and firmware versions, read by a real core from the simulator's devices. */
#include "support/check.h"

#include <math.h>

#include "perf/perf.h"
#include "support/scenario.h"

enum { SWEEP_S = 60 };

static struct scenario *start_on(struct scenario *scenario)
{
	scenario_start(scenario, NULL, "perfmgr TRUE\nperfmgr_sweep_time_s 60\n", NULL);
	assert_settles(scenario);
	scenario_run_for(scenario, SECONDS(5));
	return scenario;
}

/* The cable at S0:3, which joins two switches, runs at this speed. */
static struct scenario *fabric_at(enum link_speed speed)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	sim_upgrade_link(scenario->sim, scenario_port(scenario, "S0:3"), WIDTH_4X, speed);
	return scenario;
}

static void sweep(struct scenario *scenario, unsigned count)
{
	scenario_run_for(scenario, SECONDS(count * SWEEP_S));
}

static struct sim_node *device(const struct scenario *scenario, const char *name)
{
	return sim_node(scenario->sim, scenario_node(scenario, name));
}

static struct perf_reading reading_at(const struct scenario *scenario, const char *node,
				      unsigned number)
{
	const struct sm *sm = scenario_master(scenario)->sm;
	uint32_t index = fabric_find_node(sm_fabric(sm), device(scenario, node)->info.node_guid);
	struct perf_reading reading;

	assert_true(perf_reading(sm_perf(sm), sm_fabric(sm)->nodes[index].first_port + number,
				 &reading));
	return reading;
}

static struct ber_rates rates_of_cable(const struct scenario *scenario)
{
	struct perf_reading reading = reading_at(scenario, "S0", 3);

	return ber_rates(&reading.ber);
}

/* The text of the one finding of this kind, or NULL. */
static const char *finding(const struct scenario *scenario, const char *kind)
{
	g_autoptr(GPtrArray) list = findings_list(sm_findings(scenario_master(scenario)->sm));
	const char *text = NULL;

	for (unsigned i = 0; i < list->len; i++) {
		const struct finding *open = list->pdata[i];

		if (strcmp(open->kind->name, kind) == 0) {
			assert_null(text);
			text = open->text;
		}
	}
	return text;
}

#define assert_near(value, expected) assert_true(fabs((value) / (expected)-1) < 0.05)

TEST(the_estimate_is_the_cables_rate_under_every_code)
{
	static const enum link_speed speeds[] = { SPEED_FDR, SPEED_EDR, SPEED_HDR, SPEED_NDR };

	for (size_t i = 0; i < G_N_ELEMENTS(speeds); i++) {
		struct scenario *scenario = start_on(fabric_at(speeds[i]));

		scenario_do(scenario, "ber S0:3 2e-9");
		sweep(scenario, 8);
		assert_near(rates_of_cable(scenario).raw, 2e-9);
		assert_int_equal(reading_at(scenario, "S0", 3).ber.verdict, BER_GOOD);
		assert_null(finding(scenario, "link_ber_high"));
		assert_int_equal(sim_stats(scenario->sim)->refused, 0);
		scenario_free(scenario);
	}
}

TEST(without_correction_every_error_counts)
{
	struct scenario *scenario = fabric_at(SPEED_EDR);

	device(scenario, "S0")->quirks |= SIM_NO_FEC;
	scenario_do(start_on(scenario), "ber S0:3 1e-10");
	sweep(scenario, 8);
	assert_near(rates_of_cable(scenario).effective, 1e-10);
	assert_near(rates_of_cable(scenario).symbol, 1e-10);
	assert_non_null(finding(scenario, "link_errors"));
	assert_null(finding(scenario, "link_ber_high"));
	scenario_free(scenario);
}

/* At 1.5e-4 the corrections fill a 32-bit counter in about a minute, and still no data is lost. */
TEST(a_failing_cable_is_named_before_it_loses_data)
{
	struct scenario *scenario = fabric_at(SPEED_NDR);

	scenario_do(scenario, "ber all 1e-8");
	sweep(start_on(scenario), 4);
	scenario_do(scenario, "ber S0:3 2e-7");
	sweep(scenario, 4);
	assert_null(finding(scenario, "link_ber_rising"));
	scenario_do(scenario, "ber S0:3 5e-6");
	sweep(scenario, 3);
	assert_non_null(strstr(finding(scenario, "link_ber_rising"), "\"S0\" port 3"));
	assert_null(finding(scenario, "link_ber_high"));
	scenario_do(scenario, "ber S0:3 1.5e-4");
	sweep(scenario, 10);
	assert_near(rates_of_cable(scenario).raw, 1.5e-4);
	assert_non_null(strstr(finding(scenario, "link_ber_high"), "\"S0\" port 3"));
	assert_int_equal(
		sim_counter(scenario->sim, scenario_port(scenario, "S0:3"), COUNTER_SYMBOL_ERRORS),
		0);

	scenario_do(scenario, "ber S0:3 1e-8");
	sweep(scenario, 3);
	assert_non_null(finding(scenario, "link_ber_high"));
	sweep(scenario, 4);
	assert_null(finding(scenario, "link_ber_high"));
	assert_null(finding(scenario, "link_ber_rising"));
	scenario_free(scenario);
}

TEST(rates_go_out_of_date_once_nothing_polls)
{
	struct scenario *scenario = start_on(fabric_at(SPEED_NDR));
	struct perf *perf = sm_perf(scenario_master(scenario)->sm);
	struct perf_options options = perf_status(perf).options;

	options.enabled = false;
	perf_set_options(perf, &options);
	perf_sweep(perf);
	sweep(scenario, 1);
	assert_false(isnan(reading_at(scenario, "S0", 3).errors));
	assert_int_equal(reading_at(scenario, "S0", 3).ber.verdict, BER_GOOD);
	sweep(scenario, 2);
	assert_true(isnan(reading_at(scenario, "S0", 3).errors));
	assert_int_equal(reading_at(scenario, "S0", 3).ber.verdict, BER_UNKNOWN);
	scenario_free(scenario);
}

TEST(a_cable_that_was_always_noisy_is_not_worsening)
{
	struct scenario *scenario = fabric_at(SPEED_NDR);

	scenario_do(scenario, "ber S0:3 5e-6");
	sweep(start_on(scenario), 10);
	assert_int_equal(reading_at(scenario, "S0", 3).ber.verdict, BER_GOOD);
	scenario_free(scenario);
}

static struct sim_fault lose_fec_queries(void *context, const struct sim_transit *transit)
{
	bool lose = transit->header.mgmt_class == MAD_CLASS_PERF &&
		    transit->header.attribute == PERF_ATTR_EXTENDED_SPEEDS;

	*(unsigned *)context += lose;
	return (struct sim_fault){ .lose = lose };
}

TEST(a_device_without_fec_counters_keeps_its_others)
{
	for (int silent = 0; silent <= 1; silent++) {
		struct scenario *scenario = fabric_at(SPEED_EDR);
		unsigned lost = 0;

		if (silent)
			sim_set_fault_hook(scenario->sim, lose_fec_queries, &lost);
		else
			device(scenario, "S0")->quirks |= SIM_NO_FEC_COUNTERS;
		scenario_do(start_on(scenario), "errors S0:3 10");
		sweep(scenario, 4);
		lost = 0;
		sweep(scenario, 4);
		assert_int_equal(lost, 0);
		assert_true(isnan(rates_of_cable(scenario).raw));
		assert_near(rates_of_cable(scenario).symbol, 1e-10);
		assert_null(finding(scenario, "counters_unread"));
		scenario_free(scenario);
	}
}

TEST(odd_firmware_is_named_within_its_model_until_it_is_upgraded)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	scenario_do(scenario, "firmware all 28.39.1002");
	scenario_do(scenario, "firmware H3 28.36.1010");
	scenario_do(scenario, "firmware H4 16.35.2000");
	g_strlcpy(device(scenario, "H4")->firmware.board_id, "OTHER\033", BOARD_ID_SIZE);
	scenario_do(scenario, "firmware H5 1.2.3");
	device(scenario, "H5")->quirks |= SIM_SILENT_VENDOR_AGENT;
	start_on(scenario);
	assert_string_equal(finding(scenario, "firmware_odd"),
			    "firmware differs from that of most devices of the same model: "
			    "\"H3\" has 28.36.1010, not 28.39.1002");
	scenario_do(scenario, "firmware H3 28.39.1002");
	scenario_do(scenario, "reboot H3");
	sweep(scenario, 2);
	assert_null(finding(scenario, "firmware_odd"));
	assert_null(finding(scenario, "counters_unread"));
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_estimate_is_the_cables_rate_under_every_code),
		cmocka_unit_test(without_correction_every_error_counts),
		cmocka_unit_test(a_failing_cable_is_named_before_it_loses_data),
		cmocka_unit_test(rates_go_out_of_date_once_nothing_polls),
		cmocka_unit_test(a_cable_that_was_always_noisy_is_not_worsening),
		cmocka_unit_test(a_device_without_fec_counters_keeps_its_others),
		cmocka_unit_test(odd_firmware_is_named_within_its_model_until_it_is_upgraded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
