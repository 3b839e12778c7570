#include "fabric/nodes.h"

struct description node_description(const struct fabric_node *node)
{
	struct description description = { 0 };

	memcpy(description.text, node->description, sizeof(node->description));
	return description;
}

enum endpoint_kind node_kind(const struct fabric_node *node)
{
	if (node->info.type != NODE_ADAPTER)
		return node->info.type == NODE_SWITCH ? ENDPOINT_SWITCH : ENDPOINT_ROUTER;
	if (node->mark != MARK_UNREAD)
		return node->mark == MARK_AGGREGATION ? ENDPOINT_AGGREGATION : ENDPOINT_HOST;
	if (node->info.device_id == DEVICE_AGGREGATION_NODE ||
	    strstr(node_description(node).text, "Aggregation Node"))
		return ENDPOINT_AGGREGATION;
	return ENDPOINT_HOST;
}

const char *node_given_name(const char *name, size_t *length)
{
	bool managed = g_str_has_prefix(name, "MF0;");

	name += managed ? strlen("MF0;") : 0;
	*length = strcspn(name, managed ? ":" : "");
	return name;
}

enum link_state port_state(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_port *self = &fabric->ports[port];

	return self->known ? CLAMP(self->info.state, LINK_DOWN, LINK_ACTIVE) : LINK_DOWN;
}

uint32_t port_far_end(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_port *self = &fabric->ports[port];

	if (self->peer != NO_INDEX || self->former_peer == NO_INDEX)
		return self->peer;
	return fabric->ports[self->former_peer].former_peer == port ? self->former_peer : NO_INDEX;
}

static bool has_free_place(const struct fabric *fabric, const struct fabric_node *node)
{
	for (unsigned number = 1; number <= node->info.port_count; number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);

		if (far != NO_INDEX &&
		    node_kind(fabric_node_of(fabric, far)) != ENDPOINT_AGGREGATION)
			return true;
	}
	return false;
}

bool node_is_replaced(const struct fabric *fabric, uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];

	if (node->present)
		return false;

	uint32_t holder = port_far_end(fabric, node->first_port + 1);

	/* An aggregation node goes with its switch. */
	if (node_kind(node) == ENDPOINT_AGGREGATION && holder != NO_INDEX)
		node = fabric_node_of(fabric, holder);
	return !has_free_place(fabric, node);
}
