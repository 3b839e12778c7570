#include "wire/attributes.h"

LAYOUT_DEFINE(node_info, NODE_INFO_FIELDS, 40);
LAYOUT_DEFINE(switch_info, SWITCH_INFO_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(port_info, PORT_INFO_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(vendor_port_info, VENDOR_PORT_INFO_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(sm_info, SM_INFO_FIELDS, 21);
LAYOUT_DEFINE(notice, NOTICE_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(port_error_details, PORT_ERROR_DETAILS_FIELDS, 54);
LAYOUT_DEFINE(local_change_details, LOCAL_CHANGE_DETAILS_FIELDS, 54);

const char *smp_attribute_name(uint16_t attribute)
{
	static const char *const names[] = {
		[ATTR_NOTICE] = "Notice",
		[ATTR_NODE_DESCRIPTION] = "NodeDescription",
		[ATTR_NODE_INFO] = "NodeInfo",
		[ATTR_SWITCH_INFO] = "SwitchInfo",
		[ATTR_GUID_INFO] = "GUIDInfo",
		[ATTR_PORT_INFO] = "PortInfo",
		[ATTR_PKEY_TABLE] = "P_KeyTable",
		[ATTR_SL2VL] = "SLtoVLMappingTable",
		[ATTR_VL_ARBITRATION] = "VLArbitrationTable",
		[ATTR_LFT] = "LinearForwardingTable",
		[ATTR_MFT] = "MulticastForwardingTable",
		[ATTR_SM_INFO] = "SMInfo",
		[ATTR_PORT_STATE_TABLE] = "SwitchPortStateTable",
	};

	static const char *const vport_names[] = { "VirtualizationInfo", "VPortInfo",
						   "VNodeInfo",		 "VPortState",
						   "VNodeDescription",	 "VPortGUIDInfo",
						   "VPortPKeyTable" };

	if (attribute >= ATTR_VIRTUALIZATION_INFO && attribute <= ATTR_VPORT_PKEY_TABLE)
		return vport_names[attribute - ATTR_VIRTUALIZATION_INFO];
	if (attribute == ATTR_GENERAL_INFO)
		return "GeneralInfo";
	if (attribute == ATTR_AR_INFO)
		return "ARInfo";
	if (attribute == ATTR_VENDOR_PORT_INFO)
		return "ExtendedPortInfo";
	return attribute < G_N_ELEMENTS(names) && names[attribute] ? names[attribute] : "unknown";
}

void word_block_decode(uint16_t *words, const uint8_t *wire)
{
	for (unsigned i = 0; i < SMP_DATA_SIZE / 2; i++)
		words[i] = (uint16_t)wire_get(wire, 16 * i, 16);
}

void word_block_encode(const uint16_t *words, uint8_t *wire)
{
	for (unsigned i = 0; i < SMP_DATA_SIZE / 2; i++)
		wire_put(wire, 16 * i, 16, words[i]);
}

void guid_block_decode(uint64_t *guids, const uint8_t *wire)
{
	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++)
		guids[i] = wire_get(wire, 64 * i, 64);
}

void guid_block_encode(const uint64_t *guids, uint8_t *wire)
{
	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++)
		wire_put(wire, 64 * i, 64, guids[i]);
}
