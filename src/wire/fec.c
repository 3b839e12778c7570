#include "wire/fec.h"

/* Offsets in bits. */
enum {
	PORT = 8,
	SELECT = 64,
	SYNC_HEADER_ERRORS = 128,
	UNKNOWN_BLOCKS = 144,
	LANE_DETECTED = 160,
	LANE_CORRECTED = 352,
	LANE_UNCORRECTABLE = 736,
	CORRECTED_BLOCKS = 1120,
	UNCORRECTABLE_BLOCKS = 1152,
	CORRECTED_SYMBOLS = 1184,
};

LAYOUT_DEFINE(port_info_extended, PORT_INFO_EXTENDED_FIELDS, SMP_DATA_SIZE);

void fec_counters_decode(struct fec_counters *counters, const uint8_t *wire)
{
	counters->port = wire_get(wire, PORT, 8);
	counters->select = wire_get(wire, SELECT, 64);
	counters->sync_header_errors = wire_get(wire, SYNC_HEADER_ERRORS, 16);
	counters->unknown_blocks = wire_get(wire, UNKNOWN_BLOCKS, 16);
	for (unsigned lane = 0; lane < FEC_LANES; lane++) {
		counters->lane_detected[lane] = wire_get(wire, LANE_DETECTED + 16 * lane, 16);
		counters->lane_corrected[lane] = wire_get(wire, LANE_CORRECTED + 32 * lane, 32);
		counters->lane_uncorrectable[lane] =
			wire_get(wire, LANE_UNCORRECTABLE + 32 * lane, 32);
	}
	counters->corrected_blocks = wire_get(wire, CORRECTED_BLOCKS, 32);
	counters->uncorrectable_blocks = wire_get(wire, UNCORRECTABLE_BLOCKS, 32);
	counters->corrected_symbols = wire_get(wire, CORRECTED_SYMBOLS, 32);
}

void fec_counters_encode(const struct fec_counters *counters, uint8_t *wire)
{
	wire_put(wire, PORT, 8, counters->port);
	wire_put(wire, SELECT, 64, counters->select);
	wire_put(wire, SYNC_HEADER_ERRORS, 16, counters->sync_header_errors);
	wire_put(wire, UNKNOWN_BLOCKS, 16, counters->unknown_blocks);
	for (unsigned lane = 0; lane < FEC_LANES; lane++) {
		wire_put(wire, LANE_DETECTED + 16 * lane, 16, counters->lane_detected[lane]);
		wire_put(wire, LANE_CORRECTED + 32 * lane, 32, counters->lane_corrected[lane]);
		wire_put(wire, LANE_UNCORRECTABLE + 32 * lane, 32,
			 counters->lane_uncorrectable[lane]);
	}
	wire_put(wire, CORRECTED_BLOCKS, 32, counters->corrected_blocks);
	wire_put(wire, UNCORRECTABLE_BLOCKS, 32, counters->uncorrectable_blocks);
	wire_put(wire, CORRECTED_SYMBOLS, 32, counters->corrected_symbols);
}
