/*
 * Forward error correction: PortExtendedSpeedsCounters, a performance attribute of ports that run
 * at FDR or faster, and the part of PortInfoExtended that names the code in use.
 */
#pragma once

#include "wire/mad.h"

enum { PERF_ATTR_EXTENDED_SPEEDS = 0x001f, ATTR_PORT_INFO_EXTENDED = 0x0033 };

enum {
	PERF_CAP_RS_FEC = 0x4000,	  /* in the performance class's CapabilityMask */
	CAP2_PORT_INFO_EXTENDED = 0x0002, /* in PortInfo's CapabilityMask2 */
	EXTENDED_CAP_FEC_MODE = 0x0001,	  /* in PortInfoExtended's CapabilityMask */
};

enum fec_mode { FEC_NONE, FEC_FIRE_CODE, FEC_RS_528, FEC_RS_LOW_LATENCY, FEC_RS_544 };

/* clang-format off */
#define PORT_INFO_EXTENDED_FIELDS(N, B) \
	N(capabilities, 32,  0, 32, NO_MASK_BIT) \
	N(fec_mode,     16, 32, 16, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(port_info_extended, PORT_INFO_EXTENDED_FIELDS);

enum { FEC_LANES = 12 };

/*
 * The attribute has one layout under Reed-Solomon codes and another under the rest. A field of one
 * is either reserved in the other or means nearly the same, so this struct reads both. Every
 * counter sticks at the limit of its type.
 */
struct fec_counters {
	uint8_t port;
	uint64_t select; /* the counters that a Set clears */
	uint16_t sync_header_errors, unknown_blocks;
	uint16_t lane_detected[FEC_LANES];	/* parity errors, where no code corrects them */
	uint32_t lane_corrected[FEC_LANES];	/* Fire code blocks, or Reed-Solomon symbols */
	uint32_t lane_uncorrectable[FEC_LANES]; /* Fire code blocks */
	uint32_t corrected_blocks, uncorrectable_blocks, corrected_symbols; /* Reed-Solomon */
};

void fec_counters_decode(struct fec_counters *counters, const uint8_t *wire);
void fec_counters_encode(const struct fec_counters *counters, uint8_t *wire);
