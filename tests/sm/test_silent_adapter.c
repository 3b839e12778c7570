/* An adapter with two ports that stops answering, and loses a cable while it is being probed. */
#include "support/stage.h"

static bool is_complete(void *manager)
{
	return sm_status(((struct manager *)manager)->sm).complete;
}

static void lose_cable_while_silent(unsigned reset, unsigned cut, unsigned probe)
{
	struct stage *stage = stage_new("fattree2 4 --spare 1");
	g_autofree char *commands = g_strdup_printf("cut dual:%u; unmute dual", cut);

	g_snprintf(stage->story, sizeof(stage->story), "(reset %u, cut %u, probe %u)", reset, cut,
		   probe);
	sim_add_node(stage->sim, NODE_ADAPTER, 2, 0, "dual");
	scenario_do(stage->scenario, "connect dual:1 S1:5");
	scenario_do(stage->scenario, "connect dual:2 S2:5");

	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);
	struct cue *silence = stage_cue(
		stage, (struct cue){ MAD_SET, .to = "dual", .times = 1, .commands = "mute dual" });

	scenario_do(stage->scenario, "reset dual:%u", reset);
	assert_true(stage_await(silence, SECONDS(1)));

	struct cue *probed = stage_cue(stage, (struct cue){ MAD_GET, .to = "dual", .skip = probe,
							    .times = 1, .commands = commands });

	assert_true(stage_await(probed, SECONDS(60)));
	stage_recover(stage, SECONDS(60));
	assert_true(scenario_run_until(stage->scenario, is_complete, manager, SECONDS(60)));
	stage_free(stage);
}

TEST(a_silent_adapter_that_loses_one_cable_is_reached_by_the_other)
{
	for (unsigned i = 0; i < 4; i++)
		for (unsigned probe = 0; probe < 3; probe++)
			lose_cable_while_silent(1 + i / 2, 1 + i % 2, probe);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_silent_adapter_that_loses_one_cable_is_reached_by_the_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
