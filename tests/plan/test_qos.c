#include "config/qos_tables.h"
#include "support/texts.h"

static struct config *configured(const char *text)
{
	struct config *config = config_new();

	assert_true(config_parse(config, "conf", text, NULL, NULL));
	return config;
}

TEST(sl2vl_folds_onto_the_lanes_of_the_link)
{
	struct config *config = configured("");

	assert_int_equal(qos_sl2vl(config, QOS_CA, 5), 0x0123456789abcde7);
	assert_int_equal(qos_sl2vl(config, QOS_CA, 4), 0x0123456701234567);
	assert_int_equal(qos_sl2vl(config, QOS_CA, 1), 0);
	config_free(config);

	config = configured("qos_sl2vl 0,1,2,3,4,5,15,7,8\nqos_swe_sl2vl 1,1");
	assert_int_equal(qos_sl2vl(config, qos_port_type(NODE_ADAPTER, 1), 3), 0x012301f300000000);
	assert_int_equal(qos_sl2vl(config, qos_port_type(NODE_SWITCH, 0), 3), 0x012301f300000000);
	assert_int_equal(qos_sl2vl(config, qos_port_type(NODE_SWITCH, 9), 3), 0x1100000000000000);
	config_free(config);
}

TEST(the_high_limit_falls_back_from_type_to_all_to_0)
{
	struct config *config = configured("qos_high_limit 9\nqos_ca_high_limit 0");

	assert_int_equal(qos_high_limit(config, QOS_CA), 0);
	assert_int_equal(qos_high_limit(config, QOS_RTR), 9);
	config->qos_options[QOS_ANY].high_limit = -1;
	assert_int_equal(qos_high_limit(config, QOS_RTR), 0);
	config_free(config);
}

TEST(arbitration_blocks_follow_the_capacities)
{
	struct config *config = configured("qos_vlarb_low 1:3,5:6,14:1");
	struct vlarb_block block;

	assert_int_equal(qos_vlarb(config, QOS_CA, 3, 8, 40, 1, &block), 8);
	assert_memory_equal(&block, ((uint8_t[64]){ 1, 3, 1, 6, 2, 1 }), sizeof(block));
	assert_int_equal(qos_vlarb(config, QOS_CA, 3, 8, 40, 2, &block), 0);
	assert_int_equal(qos_vlarb(config, QOS_CA, 2, 8, 3, 3, &block), 3);
	assert_memory_equal(&block, ((uint8_t[64]){ 0, 4, 1, 0, 0, 0 }), sizeof(block));
	assert_int_equal(qos_vlarb(config, QOS_CA, 3, 8, 40, 4, &block), 8);
	assert_int_equal(qos_vlarb(config, QOS_CA, 3, 255, 0, 2, &block), 32);
	config_free(config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sl2vl_folds_onto_the_lanes_of_the_link),
		cmocka_unit_test(the_high_limit_falls_back_from_type_to_all_to_0),
		cmocka_unit_test(arbitration_blocks_follow_the_capacities),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
