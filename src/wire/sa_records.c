#include "wire/sa_records.h"

LAYOUT_DEFINE(sa_header, SA_HEADER_FIELDS, SA_HEADER_SIZE);
LAYOUT_DEFINE(node_record, NODE_RECORD_FIELDS, 108);
LAYOUT_DEFINE(port_record, PORT_RECORD_FIELDS, 68);
LAYOUT_DEFINE(switch_record, SWITCH_RECORD_FIELDS, 24);
LAYOUT_DEFINE(sm_record, SM_RECORD_FIELDS, 25);
LAYOUT_DEFINE(sl2vl_record, SL2VL_RECORD_FIELDS, 16);
LAYOUT_DEFINE(lft_record, LFT_RECORD_FIELDS, 72);
LAYOUT_DEFINE(mft_record, MFT_RECORD_FIELDS, 72);
LAYOUT_DEFINE(pkey_record, PKEY_RECORD_FIELDS, 72);
LAYOUT_DEFINE(vlarb_record, VLARB_RECORD_FIELDS, 72);
LAYOUT_DEFINE(link_record, LINK_RECORD_FIELDS, 6);
LAYOUT_DEFINE(guid_record, GUID_RECORD_FIELDS, 72);
LAYOUT_DEFINE(service_record, SERVICE_RECORD_FIELDS, 176);
LAYOUT_DEFINE(inform_info, INFORM_INFO_FIELDS, 36);
LAYOUT_DEFINE(inform_record, INFORM_RECORD_FIELDS, 60);
LAYOUT_DEFINE(path_record, PATH_RECORD_FIELDS, 64);
LAYOUT_DEFINE(multipath_record, MULTIPATH_RECORD_FIELDS, 24);
LAYOUT_DEFINE(member_record, MEMBER_RECORD_FIELDS, 52);

static const struct record_kind {
	const char *name;
	const struct layout *own;
	const struct layout *body; /* the attribute inside, if any */
	uint8_t body_offset;
	uint8_t body_mask_bit;
} kinds[SA_ATTRIBUTE_END] = {
	[SA_CLASS_PORT_INFO] = { "ClassPortInfo", &class_info_layout },
	[SA_INFORM_INFO] = { "InformInfo", &inform_info_layout },
	[SA_NODE_RECORD] = { "NodeRecord", &node_record_layout, &node_info_layout,
			     RECORD_BODY_OFFSET, 2 },
	[SA_PORT_INFO_RECORD] = { "PortInfoRecord", &port_record_layout, &port_info_layout,
				  RECORD_BODY_OFFSET, 3 },
	[SA_SL2VL_RECORD] = { "SLtoVLMappingTableRecord", &sl2vl_record_layout },
	[SA_SWITCH_INFO_RECORD] = { "SwitchInfoRecord", &switch_record_layout, &switch_info_layout,
				    RECORD_BODY_OFFSET, 2 },
	[SA_LFT_RECORD] = { "LinearForwardingTableRecord", &lft_record_layout },
	[SA_MFT_RECORD] = { "MulticastForwardingTableRecord", &mft_record_layout },
	[SA_SM_INFO_RECORD] = { "SMInfoRecord", &sm_record_layout, &sm_info_layout,
				RECORD_BODY_OFFSET, 2 },
	[SA_LINK_RECORD] = { "LinkRecord", &link_record_layout },
	[SA_GUID_INFO_RECORD] = { "GUIDInfoRecord", &guid_record_layout },
	[SA_SERVICE_RECORD] = { "ServiceRecord", &service_record_layout },
	[SA_PKEY_RECORD] = { "P_KeyTableRecord", &pkey_record_layout },
	[SA_PATH_RECORD] = { "PathRecord", &path_record_layout },
	[SA_VLARB_RECORD] = { "VLArbitrationTableRecord", &vlarb_record_layout },
	[SA_MEMBER_RECORD] = { "MCMemberRecord", &member_record_layout },
	[SA_MULTIPATH_RECORD] = { "MultiPathRecord", &multipath_record_layout },
	[SA_INFORM_RECORD] = { "InformInfoRecord", &inform_record_layout, &inform_info_layout,
			       INFORM_BODY_OFFSET, 3 },
};

/* Byte strings that are arrays, with a mask bit for each element. */
static const struct {
	const struct layout *layout;
	uint8_t mask_bit;
	uint8_t elements;
} arrays[] = {
	{ &guid_record_layout, 4, 8 },	   { &service_record_layout, 7, 16 },
	{ &service_record_layout, 23, 8 }, { &service_record_layout, 31, 4 },
	{ &service_record_layout, 35, 2 },
};

const char *sa_attribute_name(unsigned attribute)
{
	return attribute < SA_ATTRIBUTE_END ? kinds[attribute].name : NULL;
}

size_t sa_record_size(enum sa_attribute attribute)
{
	return (kinds[attribute].own->wire_size + 7) / 8 * 8;
}

static unsigned element_count(const struct layout *layout, const struct field *field)
{
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		if (arrays[i].layout == layout && arrays[i].mask_bit == field->mask_bit)
			return arrays[i].elements;
	return 1;
}

static void mark_fields(uint8_t *care, const struct layout *layout, uint64_t mask)
{
	for (size_t i = 0; mask && i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];

		if (field->mask_bit == NO_MASK_BIT)
			continue;
		if (!field->is_bytes) {
			if (mask & BIT(field->mask_bit))
				wire_put(care, field->bit_offset, field->bit_width, UINT64_MAX);
			continue;
		}

		unsigned elements = element_count(layout, field);
		size_t size = field->bit_width / 8 / elements;

		for (unsigned element = 0; element < elements; element++)
			if (mask & BIT(field->mask_bit + element))
				memset(care + field->bit_offset / 8 + element * size, 0xff, size);
	}
}

void record_filter_init(struct record_filter *filter, enum sa_attribute attribute, uint64_t mask,
			const uint8_t *query)
{
	const struct record_kind *kind = &kinds[attribute];
	uint8_t *care = (uint8_t *)filter->care;

	memset(filter->care, 0, sizeof(filter->care));
	mark_fields(care, kind->own, mask);
	if (kind->body)
		mark_fields(care + kind->body_offset, kind->body, mask >> kind->body_mask_bit);

	filter->words = sa_record_size(attribute) / 8;
	while (filter->words && !filter->care[filter->words - 1])
		filter->words--;
	memcpy(filter->wanted, query, 8 * filter->words);
}

bool record_filter_matches(const struct record_filter *filter, const uint8_t *record)
{
	for (size_t i = 0; i < filter->words; i++) {
		uint64_t word;

		memcpy(&word, record + 8 * i, sizeof(word));
		if ((word ^ filter->wanted[i]) & filter->care[i])
			return false;
	}
	return true;
}
