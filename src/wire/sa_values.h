/* The values inside SA records: GIDs and rate codes. */
#pragma once

#include "wire/attributes.h"

enum { GID_SIZE = 16, GID_SCOPE_LINK = 2 };

#define GID_LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)

static inline uint64_t gid_half(const uint8_t *half)
{
	uint64_t value;

	memcpy(&value, half, sizeof(value));
	return GUINT64_FROM_BE(value);
}

static inline uint64_t gid_prefix(const uint8_t *gid)
{
	return gid_half(gid);
}

static inline uint64_t gid_guid(const uint8_t *gid)
{
	return gid_half(gid + 8);
}

static inline void gid_make(uint8_t *gid, uint64_t prefix, uint64_t guid)
{
	uint64_t halves[] = { GUINT64_TO_BE(prefix), GUINT64_TO_BE(guid) };

	memcpy(gid, halves, GID_SIZE);
}

static inline bool gid_is_zero(const uint8_t *gid)
{
	return !gid_prefix(gid) && !gid_guid(gid);
}

static inline bool gid_equal(const uint8_t *a, const uint8_t *b)
{
	return memcmp(a, b, GID_SIZE) == 0;
}

static inline bool gid_is_multicast(const uint8_t *gid)
{
	return gid[0] == 0xff;
}

/* Written like an IPv6 address. */
struct gid_text {
	char text[46];
};

struct gid_text gid_format(const uint8_t *gid);

/* Rate codes are in no order: compare what they stand for. 0 for an unknown code. */
uint32_t sa_rate_mbps(unsigned code);

/*
 * The code of the fastest rate that is at most `mbps`, or 0. The newer codes, from 19, are used
 * only as far as `capabilities2` (of a PortInfo) shows that their reader knows them.
 */
uint8_t sa_rate_code(uint32_t mbps, uint16_t capabilities2);

/* The second half of the GID at which a guest addresses the SA, whichever port it runs on. */
#define GID_WELL_KNOWN_SA UINT64_C(0x0200000000000002)
