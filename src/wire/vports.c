#include "wire/vports.h"

LAYOUT_DEFINE(virtualization_info, VIRTUALIZATION_INFO_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(vport_info, VPORT_INFO_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(vnode_info, VNODE_INFO_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(vport_trap_details, VPORT_TRAP_DETAILS_FIELDS, 54);

unsigned vport_trap_number(const struct notice *notice)
{
	struct vport_trap_details details;

	vport_trap_details_decode(&details, notice->details);

	bool known = details.number == TRAP_VPORT_LOCAL_CHANGE ||
		     details.number == TRAP_VPORT_STATE_CHANGE ||
		     details.number == TRAP_VPORT_BAD_P_KEY ||
		     details.number == TRAP_VPORT_BAD_Q_KEY;

	return known && !notice->is_generic ? details.number : 0;
}

uint32_t vport_port_capabilities(uint32_t physical, uint16_t virtual_port)
{
	/* CM, SNMP tunnel, device management, vendor class, boot management, IsSM, IsSMDisabled. */
	static const uint8_t places[] = { 16, 17, 19, 20, 23, 1, 10 };

	for (unsigned bit = 0; bit < G_N_ELEMENTS(places); bit++)
		physical = (physical & ~BIT(places[bit])) | (virtual_port >> bit & 1U)
								    << places[bit];
	return physical;
}
