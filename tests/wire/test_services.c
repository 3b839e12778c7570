/* The layouts of performance management and congestion control, held against libibmad's. */
#include "support/check.h"

#include "base/rng.h"
#include "wire/congestion.h"
#include "wire/fec.h"
#include "wire/perf.h"

#include <infiniband/mad.h>

enum { ROUNDS = 32 };

static void fill(uint8_t *wire, uint64_t seed)
{
	struct rng rng = { seed };

	for (unsigned i = 0; i < MAD_SIZE; i++)
		wire[i] = (uint8_t)rng_next(&rng);
}

/* The field from `first` up to `last` that libibmad gives this name. */
static int field_named(const char *name, int first, int last)
{
	for (int field = first; field <= last; field++)
		if (g_strcmp0(mad_field_name(field), name) == 0)
			return field;
	return IB_NO_FIELD;
}

#define SAME(value, field) assert_int_equal(value, mad_get_field(wire, 0, field))

TEST(narrow_counters_agree)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint8_t wire[MAD_SIZE], again[MAD_SIZE];
		struct port_counters counters;

		fill(wire, round);
		port_counters_decode(&counters, wire);
		SAME(counters.port, IB_PC_PORT_SELECT_F);
		SAME(counters.select & 0xffff, IB_PC_COUNTER_SELECT_F);
		assert_int_equal(counters.select >> 16,
				 mad_get_field(wire, 0, IB_PC_COUNTER_SELECT2_F) & 1);
		for (unsigned i = 0; i <= COUNTER_XMIT_WAIT; i++)
			SAME(counters.values[i],
			     field_named(counter_fields[i].name, IB_PC_FIRST_F, IB_PC_LAST_F - 1));
		mad_set_field(wire, 0, IB_PC_COUNTER_SELECT2_F, counters.select >> 16);
		memcpy(again, wire, sizeof(again));
		port_counters_encode(&counters, again);
		assert_memory_equal(wire, again, sizeof(again));
	}
}

TEST(fec_counters_agree_in_both_layouts)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint8_t wire[MAD_SIZE], again[MAD_SIZE];
		struct fec_counters counters;
		struct port_info_extended info;

		fill(wire, round);
		fec_counters_decode(&counters, wire);
		SAME(counters.port, IB_PESC_PORT_SELECT_F);
		assert_int_equal(counters.select,
				 mad_get_field64(wire, 0, IB_PESC_COUNTER_SELECT_F));
		SAME(counters.sync_header_errors, IB_PESC_SYNC_HDR_ERR_CTR_F);
		SAME(counters.unknown_blocks, IB_PESC_UNK_BLOCK_CTR_F);
		for (unsigned i = 0; i < FEC_LANES; i++) {
			SAME(counters.lane_detected[i], IB_PESC_ERR_DET_CTR_LANE0_F + i);
			SAME(counters.lane_corrected[i], IB_PESC_FEC_CORR_BLOCK_CTR_LANE0_F + i);
			SAME(counters.lane_corrected[i],
			     IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0_F + i);
			SAME(counters.lane_uncorrectable[i],
			     IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F + i);
		}
		SAME(counters.corrected_blocks, IB_PESC_PORT_FEC_CORR_BLOCK_CTR_F);
		SAME(counters.uncorrectable_blocks, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F);
		SAME(counters.corrected_symbols, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F);
		memcpy(again, wire, sizeof(again));
		fec_counters_encode(&counters, again);
		assert_memory_equal(wire, again, sizeof(again));
		port_info_extended_decode(&info, wire);
		SAME(info.capabilities, IB_PORT_EXT_CAPMASK_F);
		SAME(info.fec_mode, IB_PORT_EXT_FEC_MODE_ACTIVE_F);
	}
}

TEST(extended_counters_agree)
{
	uint8_t wire[MAD_SIZE] = { 0 };
	struct port_counters sent = { .port = 9,
				      .select = BIT(COUNTER_RCV_DATA) | COUNTERS_BY_CAST };
	struct port_counters read;

	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		sent.values[i] = rng_mix(i + 1);
	port_counters_extended_encode(&sent, wire);
	port_counters_extended_decode(&read, wire);
	SAME(9, IB_PC_EXT_PORT_SELECT_F);
	SAME(0xf2, IB_PC_EXT_COUNTER_SELECT_F);
	assert_int_equal(read.select, sent.select);
	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		const char *name = counter_fields[i].name;
		int field = field_named(name, IB_PC_EXT_FIRST_F, IB_PC_EXT_LAST_F - 1);

		if (field == IB_NO_FIELD)
			field = field_named(name, IB_PC_EXT_ERR_SYM_F, IB_PC_EXT_QP1_DROP_F);
		assert_int_equal(mad_get_field64(wire, 0, field), sent.values[i]);
		assert_int_equal(read.values[i], sent.values[i]);
	}
}

TEST(narrow_counters_saturate)
{
	uint8_t wire[MAD_SIZE] = { 0 };
	struct port_counters counters = { .values[COUNTER_BUFFER_OVERRUNS] = 16 };

	port_counters_encode(&counters, wire);
	SAME(15, IB_PC_ERR_EXCESS_OVR_F);
	SAME(0, IB_PC_ERR_LOCALINTEG_F);
}

TEST(class_info_agrees)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint8_t wire[MAD_SIZE], gid[16];
		struct class_info info;

		fill(wire, round);
		class_info_decode(&info, wire);
		SAME(info.base_version, IB_CPI_BASEVER_F);
		SAME(info.class_version, IB_CPI_CLASSVER_F);
		SAME(info.capabilities, IB_CPI_CAPMASK_F);
		SAME(info.capabilities2, IB_CPI_CAPMASK2_F);
		SAME(info.response_time, IB_CPI_RESP_TIME_VALUE_F);
		SAME(info.redirect_traffic_class, IB_CPI_REDIRECT_TC_F);
		SAME(info.redirect_sl, IB_CPI_REDIRECT_SL_F);
		SAME(info.redirect_flow_label, IB_CPI_REDIRECT_FL_F);
		SAME(info.redirect_lid, IB_CPI_REDIRECT_LID_F);
		SAME(info.redirect_pkey, IB_CPI_REDIRECT_PKEY_F);
		SAME(info.redirect_qp, IB_CPI_REDIRECT_QP_F);
		SAME(info.redirect_q_key, IB_CPI_REDIRECT_QKEY_F);
		mad_get_array(wire, 0, IB_CPI_REDIRECT_GID_F, gid);
		assert_memory_equal(gid, info.redirect_gid, sizeof(gid));
	}
}

TEST(switch_setting_agrees)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint8_t wire[MAD_SIZE], mask[CC_PORT_MASK_SIZE];
		struct cc_switch_setting setting;

		fill(wire, round);
		cc_switch_setting_decode(&setting, wire);
		SAME(setting.control_map, IB_CC_SWITCH_CONGESTION_SETTING_CONTROL_MAP_F);
		SAME(setting.threshold, IB_CC_SWITCH_CONGESTION_SETTING_THRESHOLD_F);
		SAME(setting.packet_size, IB_CC_SWITCH_CONGESTION_SETTING_PACKET_SIZE_F);
		SAME(setting.starvation_threshold, IB_CC_SWITCH_CONGESTION_SETTING_CS_THRESHOLD_F);
		SAME(setting.starvation_delay, IB_CC_SWITCH_CONGESTION_SETTING_CS_RETURN_DELAY_F);
		SAME(setting.marking_rate, IB_CC_SWITCH_CONGESTION_SETTING_MARKING_RATE_F);
		mad_get_array(wire, 0, IB_CC_SWITCH_CONGESTION_SETTING_VICTIM_MASK_F, mask);
		assert_memory_equal(mask, setting.victim_mask, sizeof(mask));
		mad_get_array(wire, 0, IB_CC_SWITCH_CONGESTION_SETTING_CREDIT_MASK_F, mask);
		assert_memory_equal(mask, setting.credit_mask, sizeof(mask));
	}
}

TEST(adapter_settings_agree)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint8_t wire[MAD_SIZE];
		struct cc_mad mad;
		struct cc_info info;
		struct cc_ca_setting setting;
		struct cc_ca_entry entry;
		struct cc_block table;

		fill(wire, round);
		cc_mad_decode(&mad, wire);
		assert_int_equal(mad.cc_key, mad_get_field64(wire, 0, IB_CC_CCKEY_F));
		assert_memory_equal(mad.data, wire + IB_CC_DATA_OFFS, IB_CC_DATA_SZ);
		cc_info_decode(&info, wire);
		SAME(info.flags, IB_CC_CONGESTION_INFO_F);
		SAME(info.table_cap, IB_CC_CONGESTION_INFO_CONTROL_TABLE_CAP_F);
		cc_ca_setting_decode(&setting, wire);
		SAME(setting.port_control, IB_CC_CA_CONGESTION_SETTING_PORT_CONTROL_F);
		SAME(setting.control_map, IB_CC_CA_CONGESTION_SETTING_CONTROL_MAP_F);
		cc_ca_entry_decode(&entry, wire);
		SAME(entry.timer, IB_CC_CA_CONGESTION_ENTRY_CCTI_TIMER_F);
		SAME(entry.increase, IB_CC_CA_CONGESTION_ENTRY_CCTI_INCREASE_F);
		SAME(entry.trigger_threshold, IB_CC_CA_CONGESTION_ENTRY_TRIGGER_THRESHOLD_F);
		SAME(entry.minimum, IB_CC_CA_CONGESTION_ENTRY_CCTI_MIN_F);
		cc_block_decode(&table, wire);
		SAME(table.limit, IB_CC_CONGESTION_CONTROL_TABLE_CCTI_LIMIT_F);
		assert_int_equal(
			cc_block_entry(&table, 0),
			cc_delay(mad_get_field(wire, 4,
					       IB_CC_CONGESTION_CONTROL_TABLE_ENTRY_CCT_SHIFT_F),
				 mad_get_field(
					 wire, 4,
					 IB_CC_CONGESTION_CONTROL_TABLE_ENTRY_CCT_MULTIPLIER_F)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(narrow_counters_agree),
		cmocka_unit_test(extended_counters_agree),
		cmocka_unit_test(fec_counters_agree_in_both_layouts),
		cmocka_unit_test(narrow_counters_saturate),
		cmocka_unit_test(class_info_agrees),
		cmocka_unit_test(switch_setting_agrees),
		cmocka_unit_test(adapter_settings_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
