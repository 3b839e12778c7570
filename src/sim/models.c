/*
 * The capacities and capabilities of real devices, chosen by device ID. The figures are those that
 * ibdiagnet reported on an NDR fabric. A device that is not listed keeps the simulator's defaults.
 */
#include "sim/internal.h"

static const struct model {
	uint16_t device_id;
	enum node_type type;
	struct general_info general;
	uint16_t capabilities2;
	uint16_t partition_cap, enforcement_cap;
} models[] = {
	{ DEVICE_QUANTUM2, NODE_SWITCH, { 0xa02d3775, 0x20305000 }, 0x043a, 8, 32 },
	{ DEVICE_CONNECTX7, NODE_ADAPTER, { 0x434b8770, 0x00017000, 4 }, 0x0432, 128 },
	{ DEVICE_AGGREGATION_NODE, NODE_ADAPTER, { 0x20000230, 0x00004000 }, 0x0421, 256 },
	/* Inferred: a ConnectX-7 that also has the plane filter. */
	{ DEVICE_CONNECTX8, NODE_ADAPTER, { 0x434b8770, 0x00017000, 5 }, 0x0432, 128 },
};

static const struct model *find_model(const struct node_info *info)
{
	for (unsigned i = 0; info->vendor_id == VENDOR_NVIDIA && i < G_N_ELEMENTS(models); i++)
		if (models[i].device_id == info->device_id && models[i].type == info->type)
			return &models[i];
	return NULL;
}

void sim_set_device(struct sim *sim, uint32_t index, uint16_t device_id)
{
	struct sim_node *node = sim_node(sim, index);

	node->info.device_id = device_id;

	const struct model *model = find_model(&node->info);

	if (!model)
		return;
	node->general = model->general;
	node->info.partition_cap = model->partition_cap;
	node->sw.enforcement_cap = model->enforcement_cap;
	for (unsigned number = 0; number <= node->info.port_count; number++) {
		struct port_info *info =
			&sim->ports[sim_end_port(sim, node->first_port + number)].info;

		info->capabilities |= CAP_MASK2;
		info->capabilities2 |= model->capabilities2;
	}
}
