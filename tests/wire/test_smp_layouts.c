/* Every field of the subnet management class, bit for bit against libibmad. */
#include "support/check.h"
#include "support/oracle.h"

#include "wire/attributes.h"

#include <infiniband/mad.h>

#define AGREES(name, ...) \
	assert_layout_agrees(&name##_layout, (const struct oracle_pair[]){ __VA_ARGS__, { NULL } })

TEST(smp_header)
{
	uint8_t wire[MAD_SIZE] = { 0 };

	AGREES(smp, { "base_version", IB_MAD_BASEVER_F }, { "mgmt_class", IB_MAD_MGMTCLASS_F },
	       { "class_version", IB_MAD_CLASSVER_F }, { "method", IB_NO_FIELD },
	       { "status", IB_MAD_STATUS_F }, { "hop_pointer", IB_DRSMP_HOPPTR_F },
	       { "hop_count", IB_DRSMP_HOPCNT_F }, { "tid", IB_MAD_TRID_F },
	       { "attribute", IB_MAD_ATTRID_F }, { "modifier", IB_MAD_ATTRMOD_F },
	       { "m_key", IB_MAD_MKEY_F }, { "dr_slid", IB_DRSMP_DRSLID_F },
	       { "dr_dlid", IB_DRSMP_DRDLID_F }, { "data", IB_NO_FIELD },
	       { "initial_path", IB_DRSMP_PATH_F }, { "return_path", IB_DRSMP_RPATH_F });

	/* libibmad splits the method in two, and has only an offset for the data. */
	smp_encode(&(struct smp){ .data = { 7 },
				  .method = MAD_GET_RESPONSE,
				  .status = MAD_STATUS_RETURNING },
		   wire);
	assert_int_equal(mad_get_field(wire, 0, IB_MAD_METHOD_F), IB_MAD_METHOD_GET);
	assert_int_equal(mad_get_field(wire, 0, IB_MAD_RESPONSE_F), 1);
	assert_int_equal(wire[IB_SMP_DATA_OFFS], 7);
	assert_int_equal(mad_get_field(wire, 0, IB_DRSMP_DIRECTION_F), 1);
}

TEST(node_info)
{
	AGREES(node_info, { "base_version", IB_NODE_BASE_VERS_F },
	       { "class_version", IB_NODE_CLASS_VERS_F }, { "type", IB_NODE_TYPE_F },
	       { "port_count", IB_NODE_NPORTS_F }, { "system_guid", IB_NODE_SYSTEM_GUID_F },
	       { "node_guid", IB_NODE_GUID_F }, { "port_guid", IB_NODE_PORT_GUID_F },
	       { "partition_cap", IB_NODE_PARTITION_CAP_F }, { "device_id", IB_NODE_DEVID_F },
	       { "revision", IB_NODE_REVISION_F }, { "local_port", IB_NODE_LOCAL_PORT_F },
	       { "vendor_id", IB_NODE_VENDORID_F });
}

TEST(switch_info)
{
	AGREES(switch_info, { "lft_cap", IB_SW_LINEAR_FDB_CAP_F },
	       { "random_cap", IB_SW_RANDOM_FDB_CAP_F }, { "mft_cap", IB_SW_MCAST_FDB_CAP_F },
	       { "lft_top", IB_SW_LINEAR_FDB_TOP_F }, { "default_port", IB_SW_DEF_PORT_F },
	       { "multicast_primary", IB_SW_DEF_MCAST_PRIM_F },
	       { "multicast_not_primary", IB_SW_DEF_MCAST_NOT_PRIM_F },
	       { "life_time", IB_SW_LIFE_TIME_F }, { "port_state_change", IB_SW_STATE_CHANGE_F },
	       { "optimized_sl2vl", IB_SW_OPT_SLTOVL_MAPPING_F },
	       { "lids_per_port", IB_SW_LIDS_PER_PORT_F },
	       { "enforcement_cap", IB_SW_PARTITION_ENFORCE_CAP_F },
	       { "can_enforce_inbound", IB_SW_PARTITION_ENF_INB_F },
	       { "can_enforce_outbound", IB_SW_PARTITION_ENF_OUTB_F },
	       { "can_filter_inbound", IB_SW_FILTER_RAW_INB_F },
	       { "can_filter_outbound", IB_SW_FILTER_RAW_OUTB_F },
	       { "enhanced_port0", IB_SW_ENHANCED_PORT0_F }, { "mft_top", IB_SW_MCAST_FDB_TOP_F });
}

/* XDR's fields are newer than the libibmad that Debian 12 has. */
TEST(port_info)
{
	AGREES(port_info, { "m_key", IB_PORT_MKEY_F }, { "gid_prefix", IB_PORT_GID_PREFIX_F },
	       { "lid", IB_PORT_LID_F }, { "sm_lid", IB_PORT_SMLID_F },
	       { "capabilities", IB_PORT_CAPMASK_F }, { "diag_code", IB_PORT_DIAG_F },
	       { "m_key_lease_s", IB_PORT_MKEY_LEASE_F }, { "local_port", IB_PORT_LOCAL_PORT_F },
	       { "width_enabled", IB_PORT_LINK_WIDTH_ENABLED_F },
	       { "width_supported", IB_PORT_LINK_WIDTH_SUPPORTED_F },
	       { "width_active", IB_PORT_LINK_WIDTH_ACTIVE_F },
	       { "speed_supported", IB_PORT_LINK_SPEED_SUPPORTED_F }, { "state", IB_PORT_STATE_F },
	       { "phys_state", IB_PORT_PHYS_STATE_F },
	       { "link_down_default", IB_PORT_LINK_DOWN_DEF_F },
	       { "m_key_protection", IB_PORT_MKEY_PROT_BITS_F }, { "lmc", IB_PORT_LMC_F },
	       { "speed_active", IB_PORT_LINK_SPEED_ACTIVE_F },
	       { "speed_enabled", IB_PORT_LINK_SPEED_ENABLED_F },
	       { "neighbor_mtu", IB_PORT_NEIGHBOR_MTU_F }, { "sm_sl", IB_PORT_SMSL_F },
	       { "vl_cap", IB_PORT_VL_CAP_F }, { "init_type", IB_PORT_INIT_TYPE_F },
	       { "vl_high_limit", IB_PORT_VL_HIGH_LIMIT_F },
	       { "vlarb_high_cap", IB_PORT_VL_ARBITRATION_HIGH_CAP_F },
	       { "vlarb_low_cap", IB_PORT_VL_ARBITRATION_LOW_CAP_F },
	       { "init_type_reply", IB_PORT_INIT_TYPE_REPLY_F }, { "mtu_cap", IB_PORT_MTU_CAP_F },
	       { "vl_stall_count", IB_PORT_VL_STALL_COUNT_F }, { "hoq_life", IB_PORT_HOQ_LIFE_F },
	       { "operational_vls", IB_PORT_OPER_VLS_F },
	       { "enforce_inbound", IB_PORT_PART_EN_INB_F },
	       { "enforce_outbound", IB_PORT_PART_EN_OUTB_F },
	       { "filter_raw_inbound", IB_PORT_FILTER_RAW_INB_F },
	       { "filter_raw_outbound", IB_PORT_FILTER_RAW_OUTB_F },
	       { "m_key_violations", IB_PORT_MKEY_VIOL_F },
	       { "p_key_violations", IB_PORT_PKEY_VIOL_F },
	       { "q_key_violations", IB_PORT_QKEY_VIOL_F }, { "guid_cap", IB_PORT_GUID_CAP_F },
	       { "client_reregister", IB_PORT_CLIENT_REREG_F },
	       { "pkey_trap_suppression",
		 IB_NO_FIELD }, /* libibmad has the first of its two bits */
	       { "subnet_timeout", IB_PORT_SUBN_TIMEOUT_F },
	       { "response_time", IB_PORT_RESP_TIME_VAL_F },
	       { "phy_error_threshold", IB_PORT_LOCAL_PHYS_ERR_F },
	       { "overrun_threshold", IB_PORT_OVERRUN_ERR_F },
	       { "max_credit_hint", IB_PORT_MAX_CREDIT_HINT_F },
	       { "ext2_speed_active", IB_NO_FIELD }, { "ext2_speed_supported", IB_NO_FIELD },
	       { "ext2_speed_enabled", IB_NO_FIELD },
	       { "round_trip_latency", IB_PORT_LINK_ROUND_TRIP_F },
	       { "capabilities2", IB_PORT_CAPMASK2_F },
	       { "ext_speed_active", IB_PORT_LINK_SPEED_EXT_ACTIVE_F },
	       { "ext_speed_supported", IB_PORT_LINK_SPEED_EXT_SUPPORTED_F },
	       { "ext_speed_enabled", IB_PORT_LINK_SPEED_EXT_ENABLED_F });
	AGREES(vendor_port_info, { "state_change_enable", IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F },
	       { "speed_supported", IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F },
	       { "speed_enabled", IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F },
	       { "speed_active", IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F },
	       { "is_special", IB_NO_FIELD }, { "special_type", IB_NO_FIELD });
}

TEST(sm_info)
{
	AGREES(sm_info, { "guid", IB_SMINFO_GUID_F }, { "sm_key", IB_SMINFO_KEY_F },
	       { "activity_count", IB_SMINFO_ACT_F }, { "priority", IB_SMINFO_PRIO_F },
	       { "state", IB_SMINFO_STATE_F });
}

TEST(notice)
{
	struct notice notice = { 0 };
	uint8_t wire[MAD_SIZE] = { 0 };

	AGREES(notice, { "is_generic", IB_NOTICE_IS_GENERIC_F }, { "type", IB_NOTICE_TYPE_F },
	       { "producer", IB_NOTICE_PRODUCER_F }, { "trap_number", IB_NOTICE_TRAP_NUMBER_F },
	       { "issuer_lid", IB_NOTICE_ISSUER_LID_F }, { "toggle", IB_NOTICE_TOGGLE_F },
	       { "count", IB_NOTICE_COUNT_F }, { "details", IB_NOTICE_DATA_DETAILS_F });
	local_change_details_encode(
		&(struct local_change_details){ .lid = 0x1234, .capabilities = 0x89abcdef },
		notice.details);
	notice_encode(&notice, wire);
	assert_int_equal(mad_get_field(wire, 0, IB_NOTICE_DATA_144_LID_F), 0x1234);
	assert_int_equal(mad_get_field(wire, 0, IB_NOTICE_DATA_144_CAPMASK_F), 0x89abcdef);
}

TEST(a_set_returns_every_bit_that_the_get_gave)
{
	uint8_t got[SMP_DATA_SIZE], set[2][SMP_DATA_SIZE] = { 0 };
	struct port_info port;
	struct switch_info sw;

	memset(got, 0xff, sizeof(got));
	port_info_decode(&port, got);
	port_info_encode(&port, set[0]);
	switch_info_decode(&sw, got);
	switch_info_encode(&sw, set[1]);
	assert_memory_equal(set[0], got, sizeof(got));
	assert_memory_equal(set[1], got, sizeof(got));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(smp_header),
		cmocka_unit_test(node_info),
		cmocka_unit_test(switch_info),
		cmocka_unit_test(port_info),
		cmocka_unit_test(sm_info),
		cmocka_unit_test(notice),
		cmocka_unit_test(a_set_returns_every_bit_that_the_get_gave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
