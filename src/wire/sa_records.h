/* The packets and records of subnet administration. */
#pragma once

#include "wire/attributes.h"
#include "wire/class_info.h"

enum { SA_CLASS_VERSION = 2, SA_HEADER_SIZE = 56, SA_DATA_SIZE = MAD_SIZE - SA_HEADER_SIZE };
enum { SA_RMPP_VERSION = 1, SA_RMPP_DATA = 1 };
enum { SA_RMPP_ACTIVE = 1, SA_RMPP_FIRST = 2, SA_RMPP_LAST = 4 };

enum sa_attribute {
	SA_CLASS_PORT_INFO = 0x01,
	SA_NOTICE = 0x02,
	SA_INFORM_INFO = 0x03,
	SA_NODE_RECORD = 0x11,
	SA_PORT_INFO_RECORD = 0x12,
	SA_SL2VL_RECORD = 0x13,
	SA_SWITCH_INFO_RECORD = 0x14,
	SA_LFT_RECORD = 0x15,
	SA_MFT_RECORD = 0x17,
	SA_SM_INFO_RECORD = 0x18,
	SA_LINK_RECORD = 0x20,
	SA_GUID_INFO_RECORD = 0x30,
	SA_SERVICE_RECORD = 0x31,
	SA_PKEY_RECORD = 0x33,
	SA_PATH_RECORD = 0x35,
	SA_VLARB_RECORD = 0x36,
	SA_MEMBER_RECORD = 0x38,
	SA_MULTIPATH_RECORD = 0x3a,
	SA_INFORM_RECORD = 0xf3,
	SA_ATTRIBUTE_END,
};

enum sa_status {
	SA_OK = 0,
	SA_NO_RESOURCES = 0x100,
	SA_INVALID = 0x200,
	SA_NO_RECORDS = 0x300,
	SA_TOO_MANY_RECORDS = 0x400,
	SA_INVALID_GID = 0x500,
	SA_MISSING_COMPONENTS = 0x600,
	SA_DENIED = 0x700,
};

enum sa_selector { SELECT_GREATER, SELECT_LESS, SELECT_EXACTLY, SELECT_BEST };
enum join_state { JOIN_FULL = 1, JOIN_NON_MEMBER = 2, JOIN_SEND_ONLY = 4, JOIN_SEND_ONLY_FULL = 8 };

/* In an InformInfo: any trap, type or LID; and any producer. */
enum { INFORM_ANY = 0xffff, INFORM_ANY_PRODUCER = 0xffffff };

/* In a PortInfoRecord query's modifier: the capability bits given need only be among those set. */
#define SA_MATCH_CAPABILITIES 0x80000000U
#define SA_MATCH_CAPABILITIES2 0x40000000U

/* Where a GID stands in the details of traps 64 to 67. */
enum { NOTICE_GID_OFFSET = 6 };

/* In a Report, the issuer's GID follows the Notice of an SMP. */
enum { REPORT_NOTICE_SIZE = SMP_DATA_SIZE + 16 };

/* Component mask bits that the code refers to by name. A selector's value has the next bit. */
enum { MASK_LID = 1 }; /* of every record that starts with a LID */
enum { NODE_MASK_PORT_GUID = 1 << 8 };
enum { PORT_MASK_PORT = 1 << 1, PORT_MASK_OPTIONS = 1 << 2, PORT_MASK_CAPABILITIES = 1 << 7 };
#define PORT_MASK_CAPABILITIES2 BIT(52)
enum { MFT_MASK_BLOCK = 1 << 3, SL2VL_MASK_PORTS = 3 << 1, VLARB_MASK_PORT = 1 << 1 };
enum { PKEY_MASK_BLOCK = 1 << 1, PKEY_MASK_PORT = 1 << 2 };
enum { GUID_MASK_BLOCK = 1 << 1, GUID_MASK_FIRST_GUID = 1 << 4 };
enum { INFORM_MASK_SUBSCRIBER = 1 };

enum service_mask {
	SERVICE_MASK_ID = 1 << 0,
	SERVICE_MASK_GID = 1 << 1,
	SERVICE_MASK_PKEY = 1 << 2,
	SERVICE_MASK_LEASE = 1 << 4,
	SERVICE_MASK_NAME = 1 << 6,
};

enum path_mask {
	PATH_MASK_SERVICE_ID = 3,
	PATH_MASK_DGID = 1 << 2,
	PATH_MASK_SGID = 1 << 3,
	PATH_MASK_DLID = 1 << 4,
	PATH_MASK_SLID = 1 << 5,
	PATH_MASK_FLOW_LABEL = 1 << 8,
	PATH_MASK_TRAFFIC_CLASS = 1 << 10,
	PATH_MASK_REVERSIBLE = 1 << 11,
	PATH_MASK_PATH_COUNT = 1 << 12,
	PATH_MASK_PKEY = 1 << 13,
	PATH_MASK_QOS_CLASS = 1 << 14,
	PATH_MASK_SL = 1 << 15,
	PATH_MASK_MTU = 3 << 16,
	PATH_MASK_RATE = 3 << 18,
	PATH_MASK_LIFE = 3 << 20,
};

enum multipath_mask {
	MULTIPATH_MASK_SERVICE_ID = 1 << 16 | 1 << 21,
	MULTIPATH_MASK_COUNTS = 3 << 19,
};

enum member_mask {
	MEMBER_MASK_MGID = 1 << 0,
	MEMBER_MASK_PORT_GID = 1 << 1,
	MEMBER_MASK_Q_KEY = 1 << 2,
	MEMBER_MASK_MLID = 1 << 3,
	MEMBER_MASK_MTU = 3 << 4,
	MEMBER_MASK_TRAFFIC_CLASS = 1 << 6,
	MEMBER_MASK_PKEY = 1 << 7,
	MEMBER_MASK_RATE = 3 << 8,
	MEMBER_MASK_LIFE = 3 << 10,
	MEMBER_MASK_SL = 1 << 12,
	MEMBER_MASK_FLOW_LABEL = 1 << 13,
	MEMBER_MASK_HOP_LIMIT = 1 << 14,
	MEMBER_MASK_SCOPE = 1 << 15,
	MEMBER_MASK_JOIN_STATE = 1 << 16,
	MEMBER_MASK_PROXY = 1 << 17,
};

/* clang-format off */
#define SA_HEADER_FIELDS(N, B) \
	MAD_HEADER_FIELDS(N, B) \
	N(rmpp_version,   8, 192,  8, NO_MASK_BIT) \
	N(rmpp_type,      8, 200,  8, NO_MASK_BIT) \
	N(rmpp_time,      8, 208,  5, NO_MASK_BIT) \
	N(rmpp_flags,     8, 213,  3, NO_MASK_BIT) \
	N(rmpp_status,    8, 216,  8, NO_MASK_BIT) \
	N(rmpp_segment,  32, 224, 32, NO_MASK_BIT) \
	N(rmpp_length,   32, 256, 32, NO_MASK_BIT) \
	N(sm_key,        64, 288, 64, NO_MASK_BIT) \
	N(record_words,  16, 352, 16, NO_MASK_BIT) \
	N(mask,          64, 384, 64, NO_MASK_BIT)

/* The tables from here to SM_RECORD_FIELDS name what surrounds an attribute of the SM class. */
#define NODE_RECORD_FIELDS(N, B) \
	N(lid,  16,   0, 16,  0) \
	B(description, 352, 64, 14)

#define PORT_RECORD_FIELDS(N, B) \
	N(lid,             16,  0, 16, 0) \
	N(port,             8, 16,  8, 1) \
	N(extended_speeds,  8, 24,  1, NO_MASK_BIT)

#define SWITCH_RECORD_FIELDS(N, B) \
	N(lid, 16, 0, 16, 0)

#define SM_RECORD_FIELDS(N, B) \
	N(lid, 16, 0, 16, 0)

#define SL2VL_RECORD_FIELDS(N, B) \
	N(lid,    16,  0, 16, 0) \
	N(input,   8, 16,  8, 1) \
	N(output,  8, 24,  8, 2) \
	N(table,  64, 64, 64, 4)

#define LFT_RECORD_FIELDS(N, B) \
	N(lid,   16,  0, 16, 0) \
	N(block, 16, 16, 16, 1) \
	B(ports,     64, 64, 3)

#define MFT_RECORD_FIELDS(N, B) \
	N(lid,      16,  0, 16, 0) \
	N(position,  8, 16,  4, 1) \
	N(block,    16, 23,  9, 3) \
	B(masks,        64, 64, 5)

#define PKEY_RECORD_FIELDS(N, B) \
	N(lid,   16,  0, 16, 0) \
	N(block, 16, 16, 16, 1) \
	N(port,   8, 32,  8, 2) \
	B(keys,      64, 64, 4)

#define VLARB_RECORD_FIELDS(N, B) \
	N(lid,   16,  0, 16, 0) \
	N(port,   8, 16,  8, 1) \
	N(block,  8, 24,  8, 2) \
	B(entries,   64, 64, 4)

#define LINK_RECORD_FIELDS(N, B) \
	N(from_lid,  16,  0, 16, 0) \
	N(from_port,  8, 16,  8, 1) \
	N(to_port,    8, 24,  8, 2) \
	N(to_lid,    16, 32, 16, 3)

#define GUID_RECORD_FIELDS(N, B) \
	N(lid,   16,  0, 16, 0) \
	N(block,  8, 16,  8, 1) \
	B(guids,     64, 64, 4)

#define SERVICE_RECORD_FIELDS(N, B) \
	N(id,      64,    0, 64,  0) \
	B(gid,           64, 16,  1) \
	N(pkey,    16,  192, 16,  2) \
	N(lease_s, 32,  224, 32,  4) \
	B(key,          256, 16,  5) \
	B(name,         384, 64,  6) \
	B(data8,        896, 16,  7) \
	B(data16,      1024, 16, 23) \
	B(data32,      1152, 16, 31) \
	B(data64,      1280, 16, 35)

#define INFORM_INFO_FIELDS(N, B) \
	B(gid,                 0, 16,  0) \
	N(first_lid,     16, 128, 16,  1) \
	N(last_lid,      16, 144, 16,  2) \
	N(is_generic,     8, 176,  8,  4) \
	N(subscribe,      8, 184,  8,  5) \
	N(type,          16, 192, 16,  6) \
	N(trap_number,   16, 208, 16,  7) \
	N(qp,            32, 224, 24,  8) \
	N(response_time,  8, 251,  5, 10) \
	N(producer,      32, 264, 24, 12)

/* An InformInfo follows. */
#define INFORM_RECORD_FIELDS(N, B) \
	B(subscriber,   0, 16, 0) \
	N(number, 16, 128, 16, 1)

#define PATH_RECORD_FIELDS(N, B) \
	N(service_id,    64,   0, 64,  0) \
	B(dgid,               64, 16,  2) \
	B(sgid,              192, 16,  3) \
	N(dlid,          16, 320, 16,  4) \
	N(slid,          16, 336, 16,  5) \
	N(flow_label,    32, 356, 20,  8) \
	N(hop_limit,      8, 376,  8,  9) \
	N(traffic_class,  8, 384,  8, 10) \
	N(reversible,     8, 392,  1, 11) \
	N(path_count,     8, 393,  7, 12) \
	N(pkey,          16, 400, 16, 13) \
	N(qos_class,     16, 416, 12, 14) \
	N(sl,             8, 428,  4, 15) \
	N(mtu_selector,   8, 432,  2, 16) \
	N(mtu,            8, 434,  6, 17) \
	N(rate_selector,  8, 440,  2, 18) \
	N(rate,           8, 442,  6, 19) \
	N(life_selector,  8, 448,  2, 20) \
	N(life,           8, 450,  6, 21) \
	N(preference,     8, 456,  8, 22)

/* The source GIDs follow, and then the destination GIDs. */
#define MULTIPATH_RECORD_FIELDS(N, B) \
	N(flow_label,        32,   4, 20,  2) \
	N(hop_limit,          8,  24,  8,  3) \
	N(traffic_class,      8,  32,  8,  4) \
	N(reversible,         8,  40,  1,  5) \
	N(path_count,         8,  41,  7,  6) \
	N(pkey,              16,  48, 16,  7) \
	N(qos_class,         16,  64, 12,  8) \
	N(sl,                 8,  76,  4,  9) \
	N(mtu_selector,       8,  80,  2, 10) \
	N(mtu,                8,  82,  6, 11) \
	N(rate_selector,      8,  88,  2, 12) \
	N(rate,               8,  90,  6, 13) \
	N(life_selector,      8,  96,  2, 14) \
	N(life,               8,  98,  6, 15) \
	N(service_id_high,    8, 104,  8, 16) \
	N(independence,       8, 112,  2, 17) \
	N(source_count,       8, 120,  8, 19) \
	N(destination_count,  8, 128,  8, 20) \
	N(service_id_low,    64, 136, 56, 21)

#define MEMBER_RECORD_FIELDS(N, B) \
	B(mgid,                0, 16,  0) \
	B(port_gid,          128, 16,  1) \
	N(q_key,         32, 256, 32,  2) \
	N(mlid,          16, 288, 16,  3) \
	N(mtu_selector,   8, 304,  2,  4) \
	N(mtu,            8, 306,  6,  5) \
	N(traffic_class,  8, 312,  8,  6) \
	N(pkey,          16, 320, 16,  7) \
	N(rate_selector,  8, 336,  2,  8) \
	N(rate,           8, 338,  6,  9) \
	N(life_selector,  8, 344,  2, 10) \
	N(life,           8, 346,  6, 11) \
	N(sl,             8, 352,  4, 12) \
	N(flow_label,    32, 356, 20, 13) \
	N(hop_limit,      8, 376,  8, 14) \
	N(scope,          8, 384,  4, 15) \
	N(join_state,     8, 388,  4, 16) \
	N(proxy,          8, 392,  1, 17)
/* clang-format on */

LAYOUT_DECLARE(sa_header, SA_HEADER_FIELDS);
LAYOUT_DECLARE(node_record, NODE_RECORD_FIELDS);
LAYOUT_DECLARE(port_record, PORT_RECORD_FIELDS);
LAYOUT_DECLARE(switch_record, SWITCH_RECORD_FIELDS);
LAYOUT_DECLARE(sm_record, SM_RECORD_FIELDS);
LAYOUT_DECLARE(sl2vl_record, SL2VL_RECORD_FIELDS);
LAYOUT_DECLARE(lft_record, LFT_RECORD_FIELDS);
LAYOUT_DECLARE(mft_record, MFT_RECORD_FIELDS);
LAYOUT_DECLARE(pkey_record, PKEY_RECORD_FIELDS);
LAYOUT_DECLARE(vlarb_record, VLARB_RECORD_FIELDS);
LAYOUT_DECLARE(link_record, LINK_RECORD_FIELDS);
LAYOUT_DECLARE(guid_record, GUID_RECORD_FIELDS);
LAYOUT_DECLARE(service_record, SERVICE_RECORD_FIELDS);
LAYOUT_DECLARE(inform_info, INFORM_INFO_FIELDS);
LAYOUT_DECLARE(inform_record, INFORM_RECORD_FIELDS);
LAYOUT_DECLARE(path_record, PATH_RECORD_FIELDS);
LAYOUT_DECLARE(multipath_record, MULTIPATH_RECORD_FIELDS);
LAYOUT_DECLARE(member_record, MEMBER_RECORD_FIELDS);

/* Where the attribute inside a record starts. */
enum { RECORD_BODY_OFFSET = 4, INFORM_BODY_OFFSET = 24 };

/* Room for any record. */
enum { RECORD_SIZE_MAX = 176 };

/* Such as "PathRecord"; NULL for an attribute that Weft does not know. */
const char *sa_attribute_name(unsigned attribute);

/* The size that the attribute takes in a table: a multiple of 8. */
size_t sa_record_size(enum sa_attribute attribute);

/* A query's component mask, turned into the bits of a record that must equal the query's. */
struct record_filter {
	size_t words; /* past the last that counts */
	uint64_t care[RECORD_SIZE_MAX / 8];
	uint64_t wanted[RECORD_SIZE_MAX / 8];
};

void record_filter_init(struct record_filter *filter, enum sa_attribute attribute, uint64_t mask,
			const uint8_t *query);
bool record_filter_matches(const struct record_filter *filter, const uint8_t *record);
