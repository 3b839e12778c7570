/*
 * Answers Gets and Sets of the P_Key, QoS, GUID and forwarding tables. Each table takes memory only
 * as far as it has been written.
 */
#include "sim/internal.h"

enum { PKEY_AT_POWER_ON = PKEY_FULL | PKEY_DEFAULT };

unsigned sim_pkey_capacity(const struct sim *sim, uint32_t port)
{
	const struct sim_node *node = node_of(sim, port);

	return sim_end_port(sim, port) == port ? node->info.partition_cap
					       : node->sw.enforcement_cap;
}

uint16_t sim_pkey(const struct sim *sim, uint32_t port, unsigned index)
{
	const struct sim_port *held = &sim->ports[port];

	if (!held->pkeys)
		return index ? 0 : PKEY_AT_POWER_ON;
	return index < held->pkeys_room ? held->pkeys[index] : 0;
}

bool sim_has_pkey(const struct sim *sim, uint32_t port, uint16_t key_with_membership)
{
	for (unsigned index = 0; index < MAX(sim->ports[port].pkeys_room, 1U); index++)
		if (sim_pkey(sim, port, index) == key_with_membership)
			return true;
	return false;
}

static void store_pkey(struct sim *sim, uint32_t index, unsigned place, uint16_t key)
{
	struct sim_port *port = &sim->ports[index];

	if (key == sim_pkey(sim, index, place))
		return;
	if (place >= port->pkeys_room) {
		uint16_t *keys = g_new(uint16_t, place + 1);

		for (unsigned i = 0; i <= place; i++)
			keys[i] = sim_pkey(sim, index, i);
		g_free(port->pkeys);
		port->pkeys = keys;
		port->pkeys_room = place + 1;
	}
	port->pkeys[place] = key;
}

int sim_answer_pkeys(struct sim_request *request)
{
	uint32_t modifier = request->smp->modifier;
	unsigned first = (modifier & 0xffff) * PKEY_BLOCK_KEYS;
	uint16_t keys[PKEY_BLOCK_KEYS];

	if (is_switch(request->node) && !sim_request_aim(request, modifier >> 16))
		return sim_request_refuse(request, "no such port");

	unsigned capacity = sim_pkey_capacity(request->sim, request->target);

	if (first >= capacity)
		return sim_request_refuse(request, "the block is beyond the table");
	word_block_decode(keys, request->smp->data);
	for (unsigned i = 0; i < PKEY_BLOCK_KEYS; i++) {
		if (request->is_set && first + i < capacity)
			store_pkey(request->sim, request->target, first + i, keys[i]);
		keys[i] = sim_pkey(request->sim, request->target, first + i);
	}
	word_block_encode(keys, request->reply);
	return 0;
}

uint64_t sim_sl2vl(const struct sim *sim, uint32_t port, unsigned input)
{
	const struct sim_port *held = &sim->ports[port];

	return held->sl2vl_by_input ? held->sl2vl_by_input[input] : held->sl2vl;
}

static void store_sl2vl(struct sim_request *request, struct sim_port *out, uint64_t table)
{
	uint32_t modifier = request->smp->modifier;
	unsigned inputs = request->node->info.port_count + 1U;

	if (!is_switch(request->node) || modifier & SL2VL_ALL_INPUTS) {
		g_clear_pointer(&out->sl2vl_by_input, g_free);
		out->sl2vl = table;
		return;
	}
	if (!out->sl2vl_by_input) {
		out->sl2vl_by_input = g_new(uint64_t, inputs);
		for (unsigned input = 0; input < inputs; input++)
			out->sl2vl_by_input[input] = out->sl2vl;
	}
	out->sl2vl_by_input[modifier >> 8 & 0xff] = table;
}

static const char *aim_sl2vl(struct sim_request *request)
{
	const struct sim_node *node = request->node;
	uint32_t modifier = request->smp->modifier;

	if (modifier & (SL2VL_ALL_INPUTS | SL2VL_ALL_OUTPUTS) &&
	    !(node->sw.optimized_sl2vl & 1 && request->is_set))
		return "wildcards need a Set, and a switch with optimised programming";
	if ((modifier >> 8 & 0xff) > node->info.port_count ||
	    !sim_request_aim(request, modifier & 0xff))
		return "no such port";
	if (request->is_set && !(modifier & (0xff | SL2VL_ALL_OUTPUTS)) && !node->sw.enhanced_port0)
		return "a base port 0 has no table";
	return NULL;
}

int sim_answer_sl2vl(struct sim_request *request)
{
	const struct sim_node *node = request->node;
	uint32_t modifier = is_switch(node) ? request->smp->modifier : 0;
	const char *broken = is_switch(node) ? aim_sl2vl(request) : NULL;
	uint64_t table = sl2vl_decode(request->smp->data);

	if (broken)
		return sim_request_refuse(request, broken);
	if (!request->is_set || node->quirks & SIM_IGNORES_SL2VL)
		table = sim_sl2vl(request->sim, request->target, modifier >> 8 & 0xff);
	else if (!(modifier & SL2VL_ALL_OUTPUTS))
		store_sl2vl(request, &request->sim->ports[request->target], table);
	else
		for (unsigned out = !node->sw.enhanced_port0; out <= node->info.port_count; out++)
			store_sl2vl(request, &request->sim->ports[node->first_port + out], table);
	sl2vl_encode(table, request->reply);
	return 0;
}

struct vlarb_block sim_vlarb(const struct sim *sim, uint32_t port, unsigned block)
{
	const struct vlarb_block *blocks = sim->ports[port].vlarb;

	INVARIANT(block >= 1 && block <= VLARB_BLOCKS);
	return blocks ? blocks[block - 1] : (struct vlarb_block){ 0 };
}

int sim_answer_vlarb(struct sim_request *request)
{
	unsigned block = request->smp->modifier >> 16;

	if (is_switch(request->node) && !sim_request_aim(request, request->smp->modifier & 0xffff))
		return sim_request_refuse(request, "no such port");

	struct sim_port *port = &request->sim->ports[request->target];
	unsigned capacity = block <= 2 ? port->info.vlarb_low_cap : port->info.vlarb_high_cap;
	unsigned first = block % 2 ? 0 : VLARB_BLOCK_ENTRIES;

	if (port->info.vl_cap <= 1 || (port->number == 0 && !request->node->sw.enhanced_port0))
		return sim_request_refuse(request, "the port has no arbitration table");
	if (block < 1 || block > VLARB_BLOCKS || first >= capacity)
		return sim_request_refuse(request, "the block is beyond the table");
	if (request->is_set && !(request->node->quirks & SIM_IGNORES_VLARB)) {
		if (!port->vlarb)
			port->vlarb = g_new0(struct vlarb_block, VLARB_BLOCKS);
		memcpy(&port->vlarb[block - 1], request->smp->data,
		       2 * MIN(capacity - first, VLARB_BLOCK_ENTRIES));
	}
	if (port->vlarb)
		memcpy(request->reply, &port->vlarb[block - 1], SMP_DATA_SIZE);
	return 0;
}

uint64_t sim_alias_guid(const struct sim *sim, uint32_t port, unsigned index)
{
	const struct sim_port *held = &sim->ports[port];

	if (index == 0)
		return held->guid;
	return held->guids && index < held->info.guid_cap ? held->guids[index] : 0;
}

int sim_answer_guids(struct sim_request *request)
{
	struct sim_port *port = &request->sim->ports[request->target];
	uint64_t first = (uint64_t)request->smp->modifier * GUID_BLOCK_GUIDS;
	uint64_t guids[GUID_BLOCK_GUIDS];

	if (first >= port->info.guid_cap)
		return sim_request_refuse(request, "the block is beyond the table");
	if (request->is_set) {
		if (!port->guids)
			port->guids = g_new0(uint64_t, UINT8_MAX + 1);
		guid_block_decode(&port->guids[first], request->smp->data);
	}
	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++)
		guids[i] = sim_alias_guid(request->sim, request->target, first + i);
	guid_block_encode(guids, request->reply);
	return 0;
}

int sim_answer_lft(struct sim_request *request)
{
	struct sim_node *node = request->node;
	uint64_t first = (uint64_t)request->smp->modifier * LFT_BLOCK_LIDS;

	if (first >= node->sw.lft_cap)
		return sim_request_refuse(request, "the block is beyond the table");
	if (request->is_set && node->quirks & SIM_REFUSES_ABOVE_TOP && first > node->sw.lft_top)
		return sim_request_refuse(request, "the block is above LinearFDBTop");
	if (request->is_set)
		sim_lft_will_be_set(node);
	else if (sim_lft_is_hidden(node))
		return 0;
	if (request->is_set && first >= node->lft_room) {
		uint32_t room = MAX(first, node->sw.lft_top & -LFT_BLOCK_LIDS) + LFT_BLOCK_LIDS;

		room = MAX(room, MIN(2 * node->lft_room, LID_MULTICAST_MIN));
		node->lft = g_realloc(node->lft, room);
		memset(node->lft + node->lft_room, LFT_DROP, room - node->lft_room);
		node->lft_room = room;
	}
	if (request->is_set)
		memcpy(node->lft + first, request->smp->data, LFT_BLOCK_LIDS);
	for (uint64_t lid = first; request->is_set && lid < first + LFT_BLOCK_LIDS; lid++)
		if (node->quirks & SIM_DROPS_ABOVE_TOP && lid > node->sw.lft_top)
			node->lft[lid] = LFT_DROP;
	if (first < node->lft_room)
		memcpy(request->reply, node->lft + first, LFT_BLOCK_LIDS);
	else
		memset(request->reply, LFT_DROP, LFT_BLOCK_LIDS);
	return 0;
}

static unsigned mft_positions(const struct sim_node *node)
{
	return node->info.port_count / MFT_POSITION_PORTS + 1;
}

static uint16_t mft_mask(const struct sim_node *node, unsigned entry, unsigned position)
{
	return entry < node->mft_room ? node->mft[entry * mft_positions(node) + position] : 0;
}

bool sim_mft(const struct sim_node *node, unsigned mlid, unsigned port_number)
{
	if (mlid < LID_MULTICAST_MIN || (node->sw.mft_top && mlid > node->sw.mft_top))
		return false;
	return mft_mask(node, mlid - LID_MULTICAST_MIN, port_number / MFT_POSITION_PORTS) &
	       BIT(port_number % MFT_POSITION_PORTS);
}

static void store_mft_mask(struct sim_node *node, unsigned entry, unsigned position, uint16_t mask)
{
	unsigned positions = mft_positions(node);

	if (mask == mft_mask(node, entry, position))
		return;
	if (entry >= node->mft_room) {
		uint32_t room = MAX(entry + 1, 2 * node->mft_room);

		node->mft = g_renew(uint16_t, node->mft, room * positions);
		memset(node->mft + node->mft_room * positions, 0,
		       (room - node->mft_room) * positions * sizeof(*node->mft));
		node->mft_room = room;
	}
	node->mft[entry * positions + position] = mask;
}

int sim_answer_mft(struct sim_request *request)
{
	struct sim_node *node = request->node;
	unsigned position = request->smp->modifier >> 28;
	unsigned first = (request->smp->modifier & 0x1ff) * MFT_BLOCK_LIDS;
	uint16_t masks[MFT_BLOCK_LIDS];

	if (first >= node->sw.mft_cap || position >= mft_positions(node))
		return sim_request_refuse(request, "the block or position is beyond the table");
	word_block_decode(masks, request->smp->data);
	for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++) {
		if (request->is_set && first + i < node->sw.mft_cap &&
		    !(node->quirks & SIM_IGNORES_MFT))
			store_mft_mask(node, first + i, position, masks[i]);
		masks[i] = mft_mask(node, first + i, position);
	}
	word_block_encode(masks, request->reply);
	return 0;
}
