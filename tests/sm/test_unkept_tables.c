/* A device answers a Set with status 0, and its reply shows that it kept something else. */
#include "support/rivals.h"
#include "support/sa_host.h"
#include "support/stage.h"

#define QOS "qos TRUE\nqos_sl2vl 1,0,1,0,1,0,1,0,1,0,1,0,1,0,1,0\nqos_vlarb_low 0:7,1:9\n"

static bool has_finding_about(const struct manager *manager, const char *name)
{
	g_autoptr(GPtrArray) findings = findings_list(sm_findings(manager->sm));

	for (guint i = 0; i < findings->len; i++)
		if (strstr(((const struct finding *)findings->pdata[i])->text, name))
			return true;
	return false;
}

/* The leaf S1 has the quirk for a while. It is named meanwhile, and written again afterwards. */
static struct site *ignore_for_a_while(enum sim_quirk quirk)
{
	struct site *site = site_prepare("fattree2 4");
	struct sim_node *leaf = sim_node(site->scenario->sim, scenario_node(site->scenario, "S1"));

	site_start(site, (struct settings_texts){ 0 });
	leaf->quirks = quirk;
	manager_configure(site->manager, &(struct settings_texts){ QOS });
	scenario_run_for(site->scenario, SECONDS(1));
	host_join(site_host(site, "H2"), BROADCAST_MGID, JOIN_FULL);
	host_join(site_host(site, "H6"), BROADCAST_MGID, JOIN_FULL);
	scenario_run_for(site->scenario, SECONDS(10));
	assert_true(has_finding_about(site->manager, "\"S1\""));
	leaf->quirks = 0;
	scenario_run_for(site->scenario, SECONDS(65));
	assert_settles(site->scenario);
	assert_false(has_finding_about(site->manager, "\"S1\""));
	return site;
}

TEST(an_sl2vl_table_that_was_not_kept_is_reported_and_written_again)
{
	struct site *site = ignore_for_a_while(SIM_IGNORES_SL2VL);

	assert_int_equal(sim_sl2vl(site->scenario->sim, scenario_port(site->scenario, "S1:3"), 1),
			 0x1010101010101010);
	site_free(site);
}

TEST(a_vlarb_table_that_was_not_kept_is_reported_and_written_again)
{
	struct site *site = ignore_for_a_while(SIM_IGNORES_VLARB);
	uint32_t port = scenario_port(site->scenario, "S1:3");

	assert_int_equal(sim_vlarb(site->scenario->sim, port, 1).entries[1].weight, 9);
	site_free(site);
}

TEST(a_multicast_table_that_was_not_kept_is_reported_and_written_again)
{
	struct site *site = ignore_for_a_while(SIM_IGNORES_MFT);

	assert_receivers(site, "H6", LID_MULTICAST_MIN, "H2");
	site_free(site);
}

TEST(routes_on_several_vls_do_not_run_through_switches_that_keep_no_sl2vl_table)
{
	struct stage *stage = stage_new("torus 6 1 1 1");

	for (uint32_t sw = 0; sw < 6; sw++)
		sim_node(stage->sim, sw)->quirks = SIM_IGNORES_SL2VL;
	stage_start(stage, "H0", "qos TRUE\nrouting_engine lash", NULL);
	scenario_run_for(stage->scenario, SECONDS(20));
	for (uint32_t sw = 0; sw < 6; sw++)
		sim_node(stage->sim, sw)->quirks = 0;
	stage_recover(stage, SECONDS(65));
	stage_free(stage);
}

/* A top that stayed where it was would drop the packets of every group above it. */
TEST(a_multicast_top_that_is_too_low_is_not_given_up_after_refusals)
{
	g_autoptr(GString) partitions = g_string_new(NULL);
	struct stage *stage = stage_new("fattree2 4");
	struct sim_node *leaf = stage_node(stage, "S1");
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);

	assert_int_equal(leaf->sw.mft_top, LID_MULTICAST_MIN + MFT_BLOCK_LIDS - 1);
	for (unsigned i = 1; i <= MFT_BLOCK_LIDS + 1; i++)
		g_string_append_printf(partitions, "p%u=0x%x, ipoib : ALL=full;\n", i, i);
	stage_cue(stage, (struct cue){ MAD_SET, ATTR_SWITCH_INFO, .to = "S1", .times = 4,
				       .fault.bad_status = MAD_STATUS_BAD_VALUE });
	manager_configure(manager, &(struct settings_texts){ NULL, partitions->str });
	scenario_run_for(stage->scenario, SECONDS(30));
	assert_int_equal(leaf->sw.mft_top, LID_MULTICAST_MIN + 2 * MFT_BLOCK_LIDS - 1);
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_sl2vl_table_that_was_not_kept_is_reported_and_written_again),
		cmocka_unit_test(a_vlarb_table_that_was_not_kept_is_reported_and_written_again),
		cmocka_unit_test(a_multicast_table_that_was_not_kept_is_reported_and_written_again),
		cmocka_unit_test(
			routes_on_several_vls_do_not_run_through_switches_that_keep_no_sl2vl_table),
		cmocka_unit_test(a_multicast_top_that_is_too_low_is_not_given_up_after_refusals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
