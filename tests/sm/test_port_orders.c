/* An operator's orders to disable and enable a switch's port. */
#include "support/stage.h"

static void order(struct stage *stage, enum port_order what)
{
	struct sm *sm = scenario_master(stage->scenario)->sm;
	const struct fabric *fabric = sm_fabric(sm);
	uint32_t node = fabric_find_node(fabric, stage_node(stage, "S1")->info.node_guid);

	sm_order_port(sm, fabric->nodes[node].first_port + 1, what);
}

static void enable(struct stage *stage)
{
	order(stage, PORT_ORDER_ENABLE);
}

TEST(an_order_that_is_given_while_another_is_on_its_way_is_carried_out)
{
	struct stage *stage = stage_new("fattree2 4");

	stage_bring_up(stage, "H0", NULL, NULL);

	struct cue *cue = stage_cue(stage, (struct cue){ MAD_SET, ATTR_PORT_INFO, .to = "S1",
							 .times = 1, .action = enable });

	order(stage, PORT_ORDER_DISABLE);
	assert_true(stage_await(cue, SECONDS(1)));
	scenario_run_for(stage->scenario, SECONDS(2));
	assert_int_equal(stage_port(stage, "S1:1")->info.state, LINK_ACTIVE);
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_order_that_is_given_while_another_is_on_its_way_is_carried_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
