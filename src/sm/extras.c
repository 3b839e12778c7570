#include "sm/extras.h"

#include "sm/core.h"
#include "sm/pass.h"

enum { FDR10 = 1, QDR = 4, FDR10_ENABLE = 1, GIVE_UP_AFTER_TRIES = 2, ALIAS_BLOCKS_MAX = 32 };

static uint32_t count_fdr10(const struct sm *sm, uint32_t node)
{
	bool able = sm->config->fdr10 && !sm->nodes[node].lacks_vendor_info &&
		    node_has_vendor_port_info(&node_at(sm, node)->info);

	return able ? port_slots(sm, node) : 0;
}

/* What was asked for is remembered, so a device that does not keep it is not asked for ever. */
static bool record_vendor(struct sm *sm, const struct step *step, const uint8_t *data)
{
	struct port_state *state = &sm->ports[step->port];
	struct vendor_port_info sent;

	if (!state->vendor)
		state->vendor = g_new(struct vendor_port_info, 1);
	vendor_port_info_decode(state->vendor, data);
	vendor_port_info_decode(&sent, step->request.data);
	if (step->kind->method == MAD_SET)
		state->vendor->speed_enabled = sent.speed_enabled;
	state->vendor_known = true;
	port_at(sm, step->port)->fdr10_active = state->vendor->speed_active & FDR10;
	return true;
}

static void forget_vendor(struct sm *sm, const struct step *step)
{
	sm->ports[step->port].vendor_known = false;
}

/* The attribute is optional, so a device that keeps failing it simply lacks it. */
static bool excuse_vendor(struct sm *sm, const struct step *step, enum smp_outcome outcome)
{
	struct node_state *node = &sm->nodes[port_at(sm, step->port)->node];

	node->lacks_vendor_info |= (outcome == SMP_BAD_STATUS || outcome == SMP_TIMEOUT) &&
				   node->trouble.tries >= GIVE_UP_AFTER_TRIES;
	return node->lacks_vendor_info;
}

static bool next_fdr10_read(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_VENDOR_PORT_INFO, record_vendor,
					       forget_vendor, excuse_vendor };

	step->kind = &kind;
	step->port = port_of(sm, node, number);
	step->request.modifier = number;
	return number && port_is_ready(sm, step->port) && !sm->ports[step->port].vendor_known &&
	       port_at(sm, step->port)->info.speed_supported & QDR;
}

static bool next_fdr10_write(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_VENDOR_PORT_INFO, record_vendor,
					       forget_vendor };
	uint32_t port = port_of(sm, node, number);

	if (!sm->ports[port].vendor_known || !port_is_ready(sm, port))
		return false;

	struct vendor_port_info info = *sm->ports[port].vendor;
	bool wanted = sm->config->fdr10 == FDR10_ENABLE;

	if (!(info.speed_supported & FDR10) || (info.speed_enabled & FDR10) == wanted)
		return false;
	info.state_change_enable = 1;
	info.speed_enabled ^= FDR10;
	step->kind = &kind;
	step->port = port;
	step->request.modifier = number;
	vendor_port_info_encode(&info, step->request.data);
	return true;
}

void aliases_run(struct sm *sm)
{
	for (uint32_t port; sa_take_changed_aliases(sm->sa, &port);) {
		sm->ports[port].aliases_known = 0;
		sm->ports[port].has_aliases = true;
		pass_want_node(sm, port_at(sm, port)->node);
	}
}

static uint32_t count_aliases(const struct sm *sm, uint32_t node)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++)
		if (sm->ports[port_of(sm, node, number)].has_aliases)
			return port_slots(sm, node) * ALIAS_BLOCKS_MAX;
	return 0;
}

static bool record_alias(G_GNUC_UNUSED struct sm *sm, G_GNUC_UNUSED const struct step *step,
			 G_GNUC_UNUSED const uint8_t *data)
{
	return true;
}

static void forget_alias(struct sm *sm, const struct step *step)
{
	sm->ports[step->port].aliases_known &= ~BIT(step->request.modifier);
}

/* A block counts as written from when it is sent, so that a change meanwhile is not lost. */
static bool next_alias(struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_GUID_INFO, record_alias,
					       forget_alias };
	uint32_t port = port_of(sm, node, index / ALIAS_BLOCKS_MAX),
		 block = index % ALIAS_BLOCKS_MAX;
	uint64_t guids[GUID_BLOCK_GUIDS];

	if (!sm->ports[port].has_aliases || sm->ports[port].aliases_known & BIT(block) ||
	    !port_is_ready(sm, port) || !sa_alias_block(sm->sa, port, block, guids))
		return false;
	sm->ports[port].aliases_known |= BIT(block);
	step->kind = &kind;
	step->port = port;
	step->request.modifier = block;
	guid_block_encode(guids, step->request.data);
	return true;
}

const struct source fdr10_read_source = { count_fdr10, next_fdr10_read };
const struct source fdr10_write_source = { count_fdr10, next_fdr10_write };
const struct source alias_source = { count_aliases, next_alias };
