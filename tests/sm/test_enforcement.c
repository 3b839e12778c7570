/* When partition enforcement begins on a port that faces a host, and that no stale Set ends it. */
#include "support/stage.h"

#define TENANTS "Default=0x7fff : ALL=limited, SELF=full;\nblue=0x20 : @H3=full, @H4=full;\n"

/* As another master does, which this one has not heard of yet. No trap tells of it. */
static void bring_h3_up_behind_its_back(struct stage *stage)
{
	struct sim_port *host = stage_port(stage, "H3"), *facing = sim_port(stage->sim, host->peer);

	host->info.state = facing->info.state = LINK_ACTIVE;
	facing->info.enforce_inbound = facing->info.enforce_outbound = 1;
}

TEST(a_port_that_went_active_since_it_was_read_keeps_its_enforcement)
{
	for (unsigned i = 0; i < 4; i++) {
		struct stage *stage = stage_new("fattree2 4");
		struct cue keys = {
			i % 2 ? MAD_SET : MAD_GET,	     ATTR_PKEY_TABLE,
			.to = i / 2 ? "S1" : "H3",	     .times = 1,
			.fault.bad_status = MAD_STATUS_BUSY, .action = bring_h3_up_behind_its_back
		};

		stage_bring_up(stage, "H0", NULL, TENANTS);
		stage->check = stage_check_enforcement;
		scenario_do(stage->scenario, "reset H3");
		assert_true(stage_await(stage_cue(stage, keys), SECONDS(1)));
		scenario_run_for(stage->scenario, SECONDS(1));
		scenario_do(stage->scenario, "reset H3");
		stage_recover(stage, SECONDS(5));
		stage_free(stage);
	}
}

static bool sets_port_2(G_GNUC_UNUSED const struct stage *stage, const struct sim_transit *transit)
{
	return (transit->header.modifier & UINT8_MAX) == 2;
}

/* Whenever such a Set is sent, the port has just been brought up. */
TEST(a_port_whose_neighbour_is_unknown_gets_no_set_that_could_undo_its_enforcement)
{
	struct stage *stage = stage_new("fattree2 4");

	scenario_do(stage->scenario, "mute H3");
	stage_cue(stage, (struct cue){ MAD_SET, ATTR_PORT_INFO, .to = "S1", .when = sets_port_2,
				       .action = bring_h3_up_behind_its_back });
	stage->check = stage_check_enforcement;
	stage_bring_up(stage, "H0", NULL, TENANTS);
	assert_int_equal(stage_port(stage, "S1:2")->info.state, LINK_INIT);
	stage_free(stage);
}

/* The switch would drop the host's traffic. */
TEST(enforcement_does_not_begin_on_a_live_port_before_it_has_the_hosts_keys)
{
	struct stage *stage = stage_new("fattree2 4");
	const struct port_info *facing = &stage_port(stage, "S1:2")->info;

	manager_kill(stage_bring_up(stage, "H0", "part_enforce off", TENANTS));

	struct cue *refusal = stage_cue(stage, (struct cue){ MAD_SET, ATTR_PKEY_TABLE, .to = "S1",
							     .fault.bad_status = MAD_STATUS_BUSY });

	stage_start(stage, "H0", NULL, TENANTS);
	assert_true(stage_await(refusal, SECONDS(1)));
	scenario_run_for(stage->scenario, SECONDS(1));
	assert_false(facing->enforce_inbound || facing->enforce_outbound);
	refusal->off = true;
	scenario_run_for(stage->scenario, SECONDS(5));
	assert_true(facing->enforce_inbound && facing->enforce_outbound);
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_that_went_active_since_it_was_read_keeps_its_enforcement),
		cmocka_unit_test(
			a_port_whose_neighbour_is_unknown_gets_no_set_that_could_undo_its_enforcement),
		cmocka_unit_test(
			enforcement_does_not_begin_on_a_live_port_before_it_has_the_hosts_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
