#include "wire/perf.h"

enum { PORT_BIT = 8, SELECT_BIT = 16, SELECT2_BIT = 144 };

const struct counter_field counter_fields[COUNTER_COUNT] = {
	{ "SymbolErrorCounter", "symbol_errors", 32, 16, 576 },
	{ "LinkErrorRecoveryCounter", "link_recoveries", 48, 8, 640 },
	{ "LinkDownedCounter", "link_downed", 56, 8, 704 },
	{ "PortRcvErrors", "receive_errors", 64, 16, 768 },
	{ "PortRcvRemotePhysicalErrors", "receive_remote_errors", 80, 16, 832 },
	{ "PortRcvSwitchRelayErrors", "receive_relay_errors", 96, 16, 896 },
	{ "PortXmitDiscards", "transmit_discards", 112, 16, 960 },
	{ "PortXmitConstraintErrors", "transmit_constraint_errors", 128, 8, 1024 },
	{ "PortRcvConstraintErrors", "receive_constraint_errors", 136, 8, 1088 },
	{ "LocalLinkIntegrityErrors", "link_integrity_errors", 152, 4, 1152 },
	{ "ExcessiveBufferOverrunErrors", "buffer_overruns", 156, 4, 1216 },
	{ "VL15Dropped", "vl15_dropped", 176, 16, 1280 },
	{ "PortXmitData", "transmit_words", 192, 32, 64 },
	{ "PortRcvData", "receive_words", 224, 32, 128 },
	{ "PortXmitPkts", "transmit_packets", 256, 32, 192 },
	{ "PortRcvPkts", "receive_packets", 288, 32, 256 },
	{ "PortXmitWait", "transmit_wait", 320, 32, 1344 },
	{ "PortUnicastXmitPkts", "unicast_transmit_packets", 0, 0, 320 },
	{ "PortUnicastRcvPkts", "unicast_receive_packets", 0, 0, 384 },
	{ "PortMulticastXmitPkts", "multicast_transmit_packets", 0, 0, 448 },
	{ "PortMulticastRcvPkts", "multicast_receive_packets", 0, 0, 512 },
};

void port_counters_decode(struct port_counters *counters, const uint8_t *wire)
{
	*counters = (struct port_counters){
		.port = wire_get(wire, PORT_BIT, 8),
		.select = wire_get(wire, SELECT_BIT, 16) | (wire_get(wire, SELECT2_BIT, 8) & 1)
								   << COUNTER_XMIT_WAIT,
	};
	for (unsigned i = 0; i <= COUNTER_XMIT_WAIT; i++)
		counters->values[i] =
			wire_get(wire, counter_fields[i].bit_offset, counter_fields[i].bit_width);
}

void port_counters_encode(const struct port_counters *counters, uint8_t *wire)
{
	wire_put(wire, PORT_BIT, 8, counters->port);
	wire_put(wire, SELECT_BIT, 16, counters->select);
	wire_put(wire, SELECT2_BIT, 8, counters->select >> COUNTER_XMIT_WAIT & 1);
	for (unsigned i = 0; i <= COUNTER_XMIT_WAIT; i++)
		wire_put(wire, counter_fields[i].bit_offset, counter_fields[i].bit_width,
			 MIN(counters->values[i], counter_limit(i)));
}

/* The extended select field has the four traffic totals, then the four counts by cast. */
void port_counters_extended_decode(struct port_counters *counters, const uint8_t *wire)
{
	uint32_t select = wire_get(wire, SELECT_BIT, 16);

	counters->port = wire_get(wire, PORT_BIT, 8);
	counters->select = (select & 0xf) << COUNTER_XMIT_DATA |
			   (select >> 4 & 0xf) << COUNTER_UNICAST_XMIT_PACKETS;
	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		counters->values[i] = wire_get(wire, counter_fields[i].extended_bit, 64);
}

void port_counters_extended_encode(const struct port_counters *counters, uint8_t *wire)
{
	wire_put(wire, PORT_BIT, 8, counters->port);
	wire_put(wire, SELECT_BIT, 16,
		 (counters->select >> COUNTER_XMIT_DATA & 0xf) |
			 (counters->select >> COUNTER_UNICAST_XMIT_PACKETS & 0xf) << 4);
	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		wire_put(wire, counter_fields[i].extended_bit, 64, counters->values[i]);
}
