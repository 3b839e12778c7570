/* What the codes for widths, speeds, VLs and MTUs mean. */
#pragma once

#include "wire/attributes.h"

enum link_speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	SPEED_COUNT,
};

enum link_width { WIDTH_1X = 1, WIDTH_4X = 2, WIDTH_8X = 4, WIDTH_12X = 8, WIDTH_2X = 16 };
enum { MTU_256 = 1, MTU_2048 = 4, MTU_4096 = 5 };

const char *link_speed_name(enum link_speed speed);

/* Physical lanes of the widest width in a mask; 0 if it holds none. */
unsigned link_width_lanes(uint8_t widths);

/* The nominal rate, as the SA's rate codes count it: 4x QDR is 40,000 and 4x EDR 100,000. */
uint32_t link_rate_mbps(enum link_speed speed, unsigned lanes);

/*
 * The speed a port runs at, and the best it supports. `owner` holds the capability masks: port 0
 * of a switch, else the port itself. FDR10 reads as QDR here; only the vendor attribute shows it.
 */
enum link_speed link_speed_active(const struct port_info *port, const struct port_info *owner);
enum link_speed link_speed_best(const struct port_info *port, const struct port_info *owner);

/* Data VLs for a VLCap or OperationalVLs code: 1, 2, 4, 8 or 15. A reported 0 counts as 1. */
static inline unsigned vl_code_count(unsigned code)
{
	return code >= 5 ? 15 : 1U << (MAX(code, 1) - 1);
}

static inline unsigned mtu_code_bytes(unsigned code)
{
	return 128U << CLAMP(code, MTU_256, MTU_4096);
}

/* Whether a device is known to answer Mellanox's extended PortInfo. */
bool node_has_vendor_port_info(const struct node_info *node);
