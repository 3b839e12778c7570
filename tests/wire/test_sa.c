/* The SA's layouts, against libibmad's field table and rdma-core's structs. */
#include "support/check.h"
#include "wire/sa_records.h"
#include "wire/sa_values.h"

#include <infiniband/mad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

static const struct field *find_field(const struct layout *layout, const char *name)
{
	for (size_t i = 0; i < layout->field_count; i++)
		if (strcmp(layout->fields[i].name, name) == 0)
			return &layout->fields[i];
	g_error("%s has no %s", layout->name, name);
}

TEST(fields_lie_where_libibmad_puts_them)
{
	static const struct {
		const struct layout *layout;
		const char *name;
		enum MAD_FIELDS theirs;
	} pairs[] = {
		{ &sa_header_layout, "rmpp_version", IB_SA_RMPP_VERS_F },
		{ &sa_header_layout, "rmpp_type", IB_SA_RMPP_TYPE_F },
		{ &sa_header_layout, "rmpp_time", IB_SA_RMPP_RESP_F },
		{ &sa_header_layout, "rmpp_flags", IB_SA_RMPP_FLAGS_F },
		{ &sa_header_layout, "rmpp_status", IB_SA_RMPP_STATUS_F },
		{ &sa_header_layout, "rmpp_segment", IB_SA_RMPP_SEGNUM_F },
		{ &sa_header_layout, "rmpp_length", IB_SA_RMPP_LEN_F },
		{ &sa_header_layout, "sm_key", IB_SA_MKEY_F },
		{ &sa_header_layout, "record_words", IB_SA_ATTROFFS_F },
		{ &sa_header_layout, "mask", IB_SA_COMPMASK_F },
		{ &node_record_layout, "lid", IB_SA_NR_LID_F },
		{ &node_record_layout, "description", IB_SA_NR_NODEDESC_F },
		{ &guid_record_layout, "lid", IB_SA_GIR_LID_F },
		{ &guid_record_layout, "block", IB_SA_GIR_BLOCKNUM_F },
		{ &path_record_layout, "dgid", IB_SA_PR_DGID_F },
		{ &path_record_layout, "sgid", IB_SA_PR_SGID_F },
		{ &path_record_layout, "dlid", IB_SA_PR_DLID_F },
		{ &path_record_layout, "slid", IB_SA_PR_SLID_F },
		{ &path_record_layout, "path_count", IB_SA_PR_NPATH_F },
		{ &path_record_layout, "sl", IB_SA_PR_SL_F },
		{ &multipath_record_layout, "path_count", IB_SA_MP_NPATH_F },
		{ &multipath_record_layout, "source_count", IB_SA_MP_NSRC_F },
		{ &multipath_record_layout, "destination_count", IB_SA_MP_NDEST_F },
		{ &member_record_layout, "mgid", IB_SA_MCM_MGID_F },
		{ &member_record_layout, "port_gid", IB_SA_MCM_PORTGID_F },
		{ &member_record_layout, "q_key", IB_SA_MCM_QKEY_F },
		{ &member_record_layout, "mlid", IB_SA_MCM_MLID_F },
		{ &member_record_layout, "sl", IB_SA_MCM_SL_F },
		{ &member_record_layout, "mtu", IB_SA_MCM_MTU_F },
		{ &member_record_layout, "rate", IB_SA_MCM_RATE_F },
		{ &member_record_layout, "traffic_class", IB_SA_MCM_TCLASS_F },
		{ &member_record_layout, "pkey", IB_SA_MCM_PKEY_F },
		{ &member_record_layout, "join_state", IB_SA_MCM_JOIN_STATE_F },
		{ &member_record_layout, "proxy", IB_SA_MCM_PROXY_JOIN_F },
		{ &service_record_layout, "id", IB_SA_SR_ID_F },
		{ &service_record_layout, "gid", IB_SA_SR_GID_F },
		{ &service_record_layout, "pkey", IB_SA_SR_PKEY_F },
		{ &service_record_layout, "lease_s", IB_SA_SR_LEASE_F },
		{ &service_record_layout, "key", IB_SA_SR_KEY_F },
		{ &service_record_layout, "name", IB_SA_SR_NAME_F },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		const struct field *field = find_field(pairs[i].layout, pairs[i].name);
		uint8_t ours[MAD_SIZE] = { 0 }, theirs[MAD_SIZE] = { 0 };
		uint64_t ones[MAD_SIZE / 8];

		memset(ones, 0xff, sizeof(ones));
		mad_encode_field(theirs, pairs[i].theirs, ones);
		for (unsigned bit = 0; bit < field->bit_width; bit++)
			wire_put(ours, field->bit_offset + bit, 1, 1);
		if (memcmp(ours, theirs, MAD_SIZE) != 0)
			fail_msg("%s.%s", pairs[i].layout->name, pairs[i].name);
	}
}

TEST(member_records_agree_with_rdma_core)
{
	struct umad_sa_mcmember_record theirs = {
		.mtu = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_LESS_THAN, 4),
		.pkt_life = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, 18),
		.sl_flow_hop = umad_sa_mcm_set_sl_flow_hop(5, 0x12345, 9),
		.scope_state = umad_sa_mcm_set_scope_state(2, UMAD_SA_MCM_JOIN_STATE_NON_MEMBER),
	};
	struct member_record ours;

	member_record_decode(&ours, (uint8_t *)&theirs);
	assert_true(ours.mtu_selector == SELECT_LESS && ours.mtu == 4);
	assert_true(ours.life_selector == SELECT_EXACTLY && ours.life == 18);
	assert_true(ours.sl == 5 && ours.flow_label == 0x12345 && ours.hop_limit == 9);
	assert_true(ours.scope == 2 && ours.join_state == JOIN_NON_MEMBER);
	assert_int_equal(MEMBER_MASK_JOIN_STATE, UMAD_SA_MCM_COMP_MASK_JOIN_STATE);
	assert_int_equal(MEMBER_MASK_RATE,
			 UMAD_SA_MCM_COMP_MASK_RATE_SEL | UMAD_SA_MCM_COMP_MASK_RATE);
	assert_int_equal(sa_record_size(SA_MEMBER_RECORD), sizeof(theirs));
}

TEST(a_filter_compares_only_the_masked_fields)
{
	static const struct {
		enum sa_attribute attribute;
		unsigned mask_bit, first_bit, width;
	} cases[] = {
		{ SA_NODE_RECORD, 8, 192, 64 },	      /* PortGUID */
		{ SA_PORT_INFO_RECORD, 15, 292, 4 },  /* PortState */
		{ SA_PORT_INFO_RECORD, 52, 512, 16 }, /* CapabilityMask2 */
		{ SA_GUID_INFO_RECORD, 6, 192, 64 },  /* the third GUID */
		{ SA_SERVICE_RECORD, 24, 1040, 16 },  /* the second 16-bit datum */
		{ SA_INFORM_RECORD, 10, 400, 16 },    /* TrapNumber */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		uint8_t query[RECORD_SIZE_MAX] = { 0 };
		struct record_filter filter;

		record_filter_init(&filter, cases[i].attribute, BIT(cases[i].mask_bit), query);
		for (unsigned bit = 0; bit < 8 * sa_record_size(cases[i].attribute); bit++) {
			uint8_t record[RECORD_SIZE_MAX] = { 0 };

			wire_put(record, bit, 1, 1);
			assert_int_equal(record_filter_matches(&filter, record),
					 bit - cases[i].first_bit >= cases[i].width);
		}
	}
}

TEST(a_reader_gets_the_fastest_rate_code_that_it_knows)
{
	assert_int_equal(sa_rate_code(50000, CAP2_WIDTH_2X), 20);
	assert_int_equal(sa_rate_code(50000, 0), 7);
	assert_int_equal(sa_rate_code(800000, CAP2_NDR), 23);
	assert_int_equal(sa_rate_code(800000, CAP2_HDR), 22);
	assert_int_equal(sa_rate_code(2499, 0), 0);
	for (unsigned code = 2; code <= 25; code++)
		assert_int_equal(sa_rate_code(sa_rate_mbps(code), UINT16_MAX), code);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_lie_where_libibmad_puts_them),
		cmocka_unit_test(member_records_agree_with_rdma_core),
		cmocka_unit_test(a_filter_compares_only_the_masked_fields),
		cmocka_unit_test(a_reader_gets_the_fastest_rate_code_that_it_knows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
