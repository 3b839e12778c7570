/* The attributes of performance management. */
#pragma once

#include "wire/class_info.h"

enum { PERF_CLASS_VERSION = 1, PERF_DATA_OFFSET = 64 };

enum perf_attribute {
	PERF_ATTR_CLASS_PORT_INFO = 0x0001,
	PERF_ATTR_COUNTERS = 0x0012,
	PERF_ATTR_COUNTERS_EXTENDED = 0x001d,
};

/* In ClassPortInfo's CapabilityMask. */
enum perf_capability {
	PERF_CAP_EXTENDED = 0x0200,
	PERF_CAP_EXTENDED_TOTALS = 0x0400, /* the same without unicast and multicast counts */
	PERF_CAP_XMIT_WAIT = 0x1000,
};

/* In CapabilityMask2: PortCountersExtended also holds the error counters and XmitWait. */
enum { PERF_CAP2_EXTENDED_ERRORS = 0x0002 };

/* Up to COUNTER_XMIT_WAIT, a counter's number is its bit in PortCounters' two select fields. */
enum counter {
	COUNTER_SYMBOL_ERRORS,
	COUNTER_LINK_RECOVERIES,
	COUNTER_LINK_DOWNED,
	COUNTER_RCV_ERRORS,
	COUNTER_RCV_REMOTE_ERRORS,
	COUNTER_RCV_RELAY_ERRORS,
	COUNTER_XMIT_DISCARDS,
	COUNTER_XMIT_CONSTRAINT_ERRORS,
	COUNTER_RCV_CONSTRAINT_ERRORS,
	COUNTER_LINK_INTEGRITY_ERRORS,
	COUNTER_BUFFER_OVERRUNS,
	COUNTER_VL15_DROPPED,
	COUNTER_XMIT_DATA, /* in words of four bytes */
	COUNTER_RCV_DATA,
	COUNTER_XMIT_PACKETS,
	COUNTER_RCV_PACKETS,
	COUNTER_XMIT_WAIT,
	COUNTER_UNICAST_XMIT_PACKETS,
	COUNTER_UNICAST_RCV_PACKETS,
	COUNTER_MULTICAST_XMIT_PACKETS,
	COUNTER_MULTICAST_RCV_PACKETS,
	COUNTER_COUNT,
};

/* Sets of counters, a bit for each. */
enum {
	COUNTERS_ERRORS = 0x000fff,
	COUNTERS_TRAFFIC = 0x00f000,
	COUNTERS_WAIT = 0x010000,
	COUNTERS_BY_CAST = 0x1e0000,
};

struct counter_field {
	const char *name;      /* as perfquery prints it */
	const char *key;       /* in JSON */
	uint16_t bit_offset;   /* in PortCounters */
	uint8_t bit_width;     /* in PortCounters; 0 if it is not there */
	uint16_t extended_bit; /* the offset of its 64 bits in PortCountersExtended */
};

extern const struct counter_field counter_fields[COUNTER_COUNT];

/* Where a counter of PortCounters sticks. */
static inline uint64_t counter_limit(enum counter counter)
{
	return BIT(counter_fields[counter].bit_width) - 1;
}

/* PortCounters or PortCountersExtended. */
struct port_counters {
	uint8_t port;
	/* The counters that a Set clears. The extended attribute can select traffic counts only. */
	uint32_t select;
	uint64_t values[COUNTER_COUNT];
};

/* Encoding saturates each value at its field's limit. */
void port_counters_decode(struct port_counters *counters, const uint8_t *wire);
void port_counters_encode(const struct port_counters *counters, uint8_t *wire);
void port_counters_extended_decode(struct port_counters *counters, const uint8_t *wire);
void port_counters_extended_encode(const struct port_counters *counters, uint8_t *wire);
