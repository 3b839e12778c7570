/* No Set takes partition enforcement off a port that faces a host, however old its reading is. */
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_that_went_active_since_it_was_read_keeps_its_enforcement),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
