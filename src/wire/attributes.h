/* The attributes of subnet management. */
#pragma once

#include "wire/mad.h"

enum smp_attribute {
	ATTR_NOTICE = 0x0002,
	ATTR_NODE_DESCRIPTION = 0x0010,
	ATTR_NODE_INFO = 0x0011,
	ATTR_SWITCH_INFO = 0x0012,
	ATTR_GUID_INFO = 0x0014,
	ATTR_PORT_INFO = 0x0015,
	ATTR_PKEY_TABLE = 0x0016,
	ATTR_SL2VL = 0x0017,
	ATTR_VL_ARBITRATION = 0x0018,
	ATTR_LFT = 0x0019,
	ATTR_MFT = 0x001b,
	ATTR_SM_INFO = 0x0020,
	ATTR_PORT_STATE_TABLE = 0x0034,
	ATTR_GENERAL_INFO = 0xff17,
	ATTR_AR_INFO = 0xff20,
	ATTR_VENDOR_PORT_INFO = 0xff90,
	ATTR_VIRTUALIZATION_INFO = 0xffb0,
	ATTR_VPORT_INFO = 0xffb1,
	ATTR_VNODE_INFO = 0xffb2,
	ATTR_VPORT_STATE = 0xffb3, /* laid out like SwitchPortStateTable */
	ATTR_VNODE_DESCRIPTION = 0xffb4,
	ATTR_VPORT_PKEY_TABLE = 0xffb6,
};

const char *smp_attribute_name(uint16_t attribute);

/* No device is a NODE_GUEST. It is how the policy tells a virtual port from a physical one. */
enum node_type { NODE_ADAPTER = 1, NODE_SWITCH = 2, NODE_ROUTER = 3, NODE_GUEST };
enum link_state { LINK_NO_CHANGE, LINK_DOWN, LINK_INIT, LINK_ARMED, LINK_ACTIVE };
enum phys_state { PHYS_NO_CHANGE, PHYS_SLEEP, PHYS_POLLING, PHYS_DISABLED, PHYS_LINK_UP = 5 };
enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };

/* Modifiers of a SMInfo Set. */
enum sm_control { SM_HANDOVER = 1, SM_ACKNOWLEDGE, SM_DISABLE, SM_GO_STANDBY, SM_DISCOVER };

enum port_capability {
	CAP_IS_SM = 0x00000002,
	CAP_SL_MAPPING = 0x00000040,
	CAP_SM_DISABLED = 0x00000400,
	CAP_EXTENDED_SPEEDS = 0x00004000,
	CAP_MASK2 = 0x00008000,
	CAP_CLIENT_REREGISTER = 0x02000000,
	CAP_MULTICAST_TOP = 0x40000000,
};

enum port_capability2 {
	CAP2_PORT_STATE_TABLE = 0x0008,
	CAP2_WIDTH_2X = 0x0010,
	CAP2_HDR = 0x0020,
	CAP2_NDR = 0x0400,
	CAP2_EXTENDED_SPEEDS2 = 0x0800,
	CAP2_XDR = 0x1000,
};

/* In a PortInfo modifier: the sender understands extended speeds. */
#define PORT_INFO_EXTENDED_SPEEDS 0x80000000U

enum { SL2VL_ALL_OUTPUTS = 0x10000, SL2VL_ALL_INPUTS = 0x20000 };
enum { PKEY_FULL = 0x8000, PKEY_DEFAULT = 0x7fff };
enum { LFT_DROP = 255 };
enum { SL_COUNT = 16, VL_MANAGEMENT = 15 };

/* Entries in one block of each table. */
enum {
	LFT_BLOCK_LIDS = 64,
	MFT_BLOCK_LIDS = 32,
	MFT_POSITION_PORTS = 16,
	PKEY_BLOCK_KEYS = 32,
	GUID_BLOCK_GUIDS = 8,
	PORT_STATE_BLOCK_PORTS = 128,
	VLARB_BLOCK_ENTRIES = 32,
	VLARB_BLOCKS = 4, /* numbered from 1 in a modifier: two low, two high */
};

enum trap_number {
	TRAP_GID_IN_SERVICE = 64,
	TRAP_GID_OUT_OF_SERVICE = 65,
	TRAP_GROUP_CREATED = 66,
	TRAP_GROUP_DELETED = 67,
	TRAP_LINK_CHANGE = 128,
	TRAP_LINK_INTEGRITY = 129,
	TRAP_BUFFER_OVERRUN = 130,
	TRAP_FLOW_CONTROL = 131,
	TRAP_LOCAL_CHANGE = 144,
	TRAP_SYSTEM_GUID = 145,
	TRAP_BAD_M_KEY = 256,
	TRAP_BAD_P_KEY = 257,
	TRAP_BAD_Q_KEY = 258,
	TRAP_SWITCH_BAD_P_KEY = 259,
};

/* clang-format off */
#define NODE_INFO_FIELDS(N, B) \
	N(base_version,   8,   0,  8,  0) \
	N(class_version,  8,   8,  8,  1) \
	N(type,           8,  16,  8,  2) \
	N(port_count,     8,  24,  8,  3) \
	N(system_guid,   64,  32, 64,  4) \
	N(node_guid,     64,  96, 64,  5) \
	N(port_guid,     64, 160, 64,  6) \
	N(partition_cap, 16, 224, 16,  7) \
	N(device_id,     16, 240, 16,  8) \
	N(revision,      32, 256, 32,  9) \
	N(local_port,     8, 288,  8, 10) \
	N(vendor_id,     32, 296, 24, 11)

#define SWITCH_INFO_FIELDS(N, B) \
	N(lft_cap,               16,   0, 16,  0) \
	N(random_cap,            16,  16, 16,  1) \
	N(mft_cap,               16,  32, 16,  2) \
	N(lft_top,               16,  48, 16,  3) \
	N(default_port,           8,  64,  8,  4) \
	N(multicast_primary,      8,  72,  8,  5) \
	N(multicast_not_primary,  8,  80,  8,  6) \
	N(life_time,              8,  88,  5,  7) \
	N(port_state_change,      8,  93,  1,  8) \
	N(optimized_sl2vl,        8,  94,  2,  9) \
	N(lids_per_port,         16,  96, 16, 10) \
	N(enforcement_cap,       16, 112, 16, 11) \
	N(can_enforce_inbound,    8, 128,  1, 12) \
	N(can_enforce_outbound,   8, 129,  1, 13) \
	N(can_filter_inbound,     8, 130,  1, 14) \
	N(can_filter_outbound,    8, 131,  1, 15) \
	N(enhanced_port0,         8, 132,  1, 16) \
	N(reserved_133,          16, 133, 11, 17) \
	N(mft_top,               16, 144, 16, 18) \
	B(reserved_160,              160, 44, NO_MASK_BIT)

#define PORT_INFO_FIELDS(N, B) \
	N(m_key,                64,   0, 64,  0) \
	N(gid_prefix,           64,  64, 64,  1) \
	N(lid,                  16, 128, 16,  2) \
	N(sm_lid,               16, 144, 16,  3) \
	N(capabilities,         32, 160, 32,  4) \
	N(diag_code,            16, 192, 16,  5) \
	N(m_key_lease_s,        16, 208, 16,  6) \
	N(local_port,            8, 224,  8,  7) \
	N(width_enabled,         8, 232,  8,  8) \
	N(width_supported,       8, 240,  8,  9) \
	N(width_active,          8, 248,  8, 10) \
	N(speed_supported,       8, 256,  4, 11) \
	N(state,                 8, 260,  4, 12) \
	N(phys_state,            8, 264,  4, 13) \
	N(link_down_default,     8, 268,  4, 14) \
	N(m_key_protection,      8, 272,  2, 15) \
	N(reserved_274,          8, 274,  3, 16) \
	N(lmc,                   8, 277,  3, 17) \
	N(speed_active,          8, 280,  4, 18) \
	N(speed_enabled,         8, 284,  4, 19) \
	N(neighbor_mtu,          8, 288,  4, 20) \
	N(sm_sl,                 8, 292,  4, 21) \
	N(vl_cap,                8, 296,  4, 22) \
	N(init_type,             8, 300,  4, 23) \
	N(vl_high_limit,         8, 304,  8, 24) \
	N(vlarb_high_cap,        8, 312,  8, 25) \
	N(vlarb_low_cap,         8, 320,  8, 26) \
	N(init_type_reply,       8, 328,  4, 27) \
	N(mtu_cap,               8, 332,  4, 28) \
	N(vl_stall_count,        8, 336,  3, 29) \
	N(hoq_life,              8, 339,  5, 30) \
	N(operational_vls,       8, 344,  4, 31) \
	N(enforce_inbound,       8, 348,  1, 32) \
	N(enforce_outbound,      8, 349,  1, 33) \
	N(filter_raw_inbound,    8, 350,  1, 34) \
	N(filter_raw_outbound,   8, 351,  1, 35) \
	N(m_key_violations,     16, 352, 16, 36) \
	N(p_key_violations,     16, 368, 16, 37) \
	N(q_key_violations,     16, 384, 16, 38) \
	N(guid_cap,              8, 400,  8, 39) \
	N(client_reregister,     8, 408,  1, 40) \
	N(pkey_trap_suppression, 8, 409,  2, NO_MASK_BIT) \
	N(subnet_timeout,        8, 411,  5, 41) \
	N(reserved_416,          8, 416,  3, 42) \
	N(response_time,         8, 419,  5, 43) \
	N(phy_error_threshold,   8, 424,  4, 44) \
	N(overrun_threshold,     8, 428,  4, 45) \
	N(max_credit_hint,      16, 432, 16, 46) \
	N(reserved_448,          8, 448,  1, 47) \
	N(ext2_speed_active,     8, 449,  2, NO_MASK_BIT) \
	N(ext2_speed_supported,  8, 451,  2, NO_MASK_BIT) \
	N(ext2_speed_enabled,    8, 453,  3, NO_MASK_BIT) \
	N(round_trip_latency,   32, 456, 24, 48) \
	N(capabilities2,        16, 480, 16, 49) \
	N(ext_speed_active,      8, 496,  4, 50) \
	N(ext_speed_supported,   8, 500,  4, 51) \
	N(reserved_504,          8, 504,  3, 52) \
	N(ext_speed_enabled,     8, 507,  5, 53)

/* Mellanox's extended PortInfo. Bit 0 of each speed field is FDR10. */
#define VENDOR_PORT_INFO_FIELDS(N, B) \
	B(reserved_0,              0,  3, NO_MASK_BIT) \
	N(state_change_enable, 8, 24,  8, NO_MASK_BIT) \
	B(reserved_32,            32,  3, NO_MASK_BIT) \
	N(speed_supported,     8, 56,  8, NO_MASK_BIT) \
	B(reserved_64,            64,  3, NO_MASK_BIT) \
	N(speed_enabled,       8, 88,  8, NO_MASK_BIT) \
	B(reserved_96,            96,  3, NO_MASK_BIT) \
	N(speed_active,        8, 120, 8, NO_MASK_BIT) \
	B(reserved_128,          128, 31, NO_MASK_BIT) \
	N(is_special,          8, 376, 1, NO_MASK_BIT) \
	N(reserved_377,        8, 377, 3, NO_MASK_BIT) \
	N(special_type,        8, 380, 4, NO_MASK_BIT) \
	B(reserved_384,          384, 16, NO_MASK_BIT)

#define SM_INFO_FIELDS(N, B) \
	N(guid,           64,   0, 64, 0) \
	N(sm_key,         64,  64, 64, 1) \
	N(activity_count, 32, 128, 32, 2) \
	N(priority,        8, 160,  4, 3) \
	N(state,           8, 164,  4, 4)

/* As an SMP carries it. In an SA Report the issuer's GID follows. */
#define NOTICE_FIELDS(N, B) \
	N(is_generic,   8,  0,  1, 0) \
	N(type,         8,  1,  7, 1) \
	N(producer,    32,  8, 24, 2) \
	N(trap_number, 16, 32, 16, 3) \
	N(issuer_lid,  16, 48, 16, 4) \
	N(toggle,       8, 64,  1, 5) \
	N(count,       16, 65, 15, 6) \
	B(details,         80, 54, 7)

/* The details of traps 129 to 131. */
#define PORT_ERROR_DETAILS_FIELDS(N, B) \
	N(lid,  16, 16, 16, NO_MASK_BIT) \
	N(port,  8, 32,  8, NO_MASK_BIT)

/* The details of trap 144. Change flags: 1 description, 2 width, 4 speed, 8 SM priority. */
#define LOCAL_CHANGE_DETAILS_FIELDS(N, B) \
	N(lid,           16, 16, 16, NO_MASK_BIT) \
	N(other_changes,  8, 47,  1, NO_MASK_BIT) \
	N(capabilities,  32, 48, 32, NO_MASK_BIT) \
	N(change_flags,  16, 80, 16, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(node_info, NODE_INFO_FIELDS);
LAYOUT_DECLARE(switch_info, SWITCH_INFO_FIELDS);
LAYOUT_DECLARE(port_info, PORT_INFO_FIELDS);
LAYOUT_DECLARE(vendor_port_info, VENDOR_PORT_INFO_FIELDS);
LAYOUT_DECLARE(sm_info, SM_INFO_FIELDS);
LAYOUT_DECLARE(notice, NOTICE_FIELDS);
LAYOUT_DECLARE(port_error_details, PORT_ERROR_DETAILS_FIELDS);
LAYOUT_DECLARE(local_change_details, LOCAL_CHANGE_DETAILS_FIELDS);

/* A block of 32 P_Keys or multicast port masks. */
void word_block_decode(uint16_t *words, const uint8_t *wire);
void word_block_encode(const uint16_t *words, uint8_t *wire);

void guid_block_decode(uint64_t *guids, const uint8_t *wire);
void guid_block_encode(const uint64_t *guids, uint8_t *wire);

/* A block of SwitchPortStateTable holds each port's enum link_state in four bits. */
static inline unsigned port_state_get(const uint8_t *block, unsigned port)
{
	return wire_get(block, 4 * (port % PORT_STATE_BLOCK_PORTS), 4);
}

static inline void port_state_put(uint8_t *block, unsigned port, unsigned state)
{
	wire_put(block, 4 * (port % PORT_STATE_BLOCK_PORTS), 4, state);
}

/* An SL2VL table is kept as one number, with SL 0's VL in the top four bits. */
static inline unsigned sl2vl_vl(uint64_t table, unsigned sl)
{
	return table >> (60 - 4 * sl) & 0xf;
}

static inline uint64_t sl2vl_with_vl(uint64_t table, unsigned sl, unsigned vl)
{
	return (table & ~(UINT64_C(0xf) << (60 - 4 * sl))) | (uint64_t)vl << (60 - 4 * sl);
}

static inline uint64_t sl2vl_decode(const uint8_t *wire)
{
	return wire_get(wire, 0, 64);
}

static inline void sl2vl_encode(uint64_t table, uint8_t *wire)
{
	wire_put(wire, 0, 64, table);
}

/* Bytes only, so a block is its own wire form. */
struct vlarb_block {
	struct {
		uint8_t vl;
		uint8_t weight;
	} entries[VLARB_BLOCK_ENTRIES];
};
