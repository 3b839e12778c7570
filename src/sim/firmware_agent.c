/* The agent of Mellanox's vendor class, which only tells the firmware's version. */
#include "sim/internal.h"

int sim_vendor_agent(struct sim *sim, struct flight *flight)
{
	const struct sim_node *node = node_of(sim, flight->to);
	struct firmware_info info = firmware_as_info(&node->firmware, node->info.device_id);
	uint8_t *data = flight->mad + MELLANOX_DATA_OFFSET;

	if (node->quirks & SIM_SILENT_VENDOR_AGENT)
		return SIM_NO_REPLY;
	if (flight->header.class_version != MELLANOX_CLASS_VERSION)
		return MAD_STATUS_BAD_VERSION;
	if (flight->header.attribute != MELLANOX_ATTR_GENERAL_INFO ||
	    flight->header.method != MAD_GET)
		return MAD_STATUS_BAD_ATTRIBUTE;
	memset(data, 0, MAD_SIZE - MELLANOX_DATA_OFFSET);
	firmware_info_encode(&info, data);
	return 0;
}
