#include "wire/link.h"

static const struct {
	const char *name;
	uint32_t lane_mbps;
} speeds[SPEED_COUNT] = {
	[SPEED_UNKNOWN] = { "unknown", 0 }, [SPEED_SDR] = { "SDR", 2500 },
	[SPEED_DDR] = { "DDR", 5000 },	    [SPEED_QDR] = { "QDR", 10000 },
	[SPEED_FDR10] = { "FDR10", 10000 }, [SPEED_FDR] = { "FDR", 14000 },
	[SPEED_EDR] = { "EDR", 25000 },	    [SPEED_HDR] = { "HDR", 50000 },
	[SPEED_NDR] = { "NDR", 100000 },    [SPEED_XDR] = { "XDR", 200000 },
};

const char *link_speed_name(enum link_speed speed)
{
	return speeds[speed].name;
}

unsigned link_width_lanes(uint8_t widths)
{
	if (widths & WIDTH_12X)
		return 12;
	if (widths & WIDTH_8X)
		return 8;
	if (widths & WIDTH_4X)
		return 4;
	return widths & WIDTH_2X ? 2 : widths & WIDTH_1X;
}

uint32_t link_rate_mbps(enum link_speed speed, unsigned lanes)
{
	return speeds[speed].lane_mbps * lanes;
}

static enum link_speed fastest(const struct port_info *owner, unsigned base, unsigned extended,
			       unsigned extended2)
{
	bool has_extended2 =
		owner->capabilities & CAP_MASK2 && owner->capabilities2 & CAP2_EXTENDED_SPEEDS2;

	if (has_extended2 && extended2)
		return SPEED_XDR;
	if (owner->capabilities & CAP_EXTENDED_SPEEDS && extended)
		return SPEED_FDR + g_bit_storage(extended) - 1;
	return base & 7 ? SPEED_SDR + g_bit_storage(base & 7) - 1 : SPEED_UNKNOWN;
}

enum link_speed link_speed_active(const struct port_info *port, const struct port_info *owner)
{
	return fastest(owner, port->speed_active, port->ext_speed_active, port->ext2_speed_active);
}

enum link_speed link_speed_best(const struct port_info *port, const struct port_info *owner)
{
	return fastest(owner, port->speed_supported, port->ext_speed_supported,
		       port->ext2_speed_supported);
}

bool node_has_vendor_port_info(const struct node_info *node)
{
	switch (node->device_id) {
	case 0xc738: /* SwitchX */
	case 0xc739:
	case 0xc73a:
	case 0xc73b:
	case 0xcb20: /* Switch-IB */
	case 0xcf08: /* Switch-IB 2 */
	case 0xd2f0: /* Quantum */
		return true;
	default: /* ConnectX-3 to ConnectX-6 */
		return node->device_id >= 0x1003 && node->device_id <= 0x101b;
	}
}
