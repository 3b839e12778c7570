/*
 * The attributes and traps of NVIDIA's virtual ports. The layouts come from openly licensed headers
 * and have not been tried on hardware. The standard set at 0x0040 has other layouts, and no device
 * is known to use it.
 */
#pragma once

#include "wire/attributes.h"

/* These are vendor traps: IsGeneric is 0, and the number is at the end of the details. */
enum vport_trap {
	TRAP_VPORT_LOCAL_CHANGE = 1144,
	TRAP_VPORT_STATE_CHANGE = 1146,
	TRAP_VPORT_BAD_P_KEY = 1257,
	TRAP_VPORT_BAD_Q_KEY = 1258,
};

/* clang-format off */
#define VIRTUALIZATION_INFO_FIELDS(N, B) \
	N(vport_cap,    16,  0, 16, NO_MASK_BIT) \
	N(index_top,    16, 16, 16, NO_MASK_BIT) \
	N(enabled,       8, 32,  1, NO_MASK_BIT) \
	N(reregister,    8, 33,  1, NO_MASK_BIT) \
	N(state_change,  8, 34,  1, NO_MASK_BIT) \
	N(reserved_35,  16, 35, 13, NO_MASK_BIT) \
	N(revision,      8, 48,  8, NO_MASK_BIT) \
	N(capabilities,  8, 56,  8, NO_MASK_BIT)

#define VPORT_INFO_FIELDS(N, B) \
	N(state,             8,   0,  4, NO_MASK_BIT) \
	N(client_reregister, 8,   4,  1, NO_MASK_BIT) \
	N(lid_required,      8,   5,  1, NO_MASK_BIT) \
	N(reserved_6,        8,   6,  2, NO_MASK_BIT) \
	N(guid_cap,          8,   8,  8, NO_MASK_BIT) \
	N(capabilities,     16,  16, 16, NO_MASK_BIT) \
	N(p_key_violations, 16,  32, 16, NO_MASK_BIT) \
	N(q_key_violations, 16,  48, 16, NO_MASK_BIT) \
	N(lid,              16,  64, 16, NO_MASK_BIT) \
	N(lid_by_index,     16,  80, 16, NO_MASK_BIT) \
	N(guid,             64,  96, 64, NO_MASK_BIT) \
	N(profile,          64, 160, 64, NO_MASK_BIT)

#define VNODE_INFO_FIELDS(N, B) \
	N(partition_cap, 16,  0, 16, NO_MASK_BIT) \
	N(local_port,     8, 16,  8, NO_MASK_BIT) \
	N(port_count,     8, 24,  8, NO_MASK_BIT) \
	N(node_guid,     64, 32, 64, NO_MASK_BIT)

/* In a Notice's details, which start at its byte 10. Only trap 1144 has the index there. */
#define VPORT_TRAP_DETAILS_FIELDS(N, B) \
	N(lid,    16,  16, 16, NO_MASK_BIT) \
	N(index,  16,  96, 16, NO_MASK_BIT) \
	N(number, 16, 416, 16, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(virtualization_info, VIRTUALIZATION_INFO_FIELDS);
LAYOUT_DECLARE(vport_info, VPORT_INFO_FIELDS);
LAYOUT_DECLARE(vnode_info, VNODE_INFO_FIELDS);
LAYOUT_DECLARE(vport_trap_details, VPORT_TRAP_DETAILS_FIELDS);

/*
 * Which half of a modifier holds the virtual port's index is not public. The standard set has it in
 * the high half, so that is tried first. The other half holds the block.
 */
static inline uint32_t vport_modifier(bool index_is_low, unsigned index, unsigned block)
{
	return index_is_low ? block << 16 | index : index << 16 | block;
}

/* The number of a trap about virtual ports, or 0 for any other Notice. */
unsigned vport_trap_number(const struct notice *notice);

/* A PortInfo CapabilityMask in which a virtual port's bits have replaced its physical port's. */
uint32_t vport_port_capabilities(uint32_t physical, uint16_t virtual_port);
