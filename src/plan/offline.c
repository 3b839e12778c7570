#include "plan/offline.h"

enum { VL_CAP_8 = 4 };

static void add_port(struct fabric *fabric, const struct topology_port *model, uint32_t index)
{
	struct fabric_port *port = &fabric->ports[index];
	enum link_speed speed = model->speed;

	port->known = true;
	port->fdr10_active = speed == SPEED_FDR10;
	port->info = (struct port_info){
		.state = LINK_ACTIVE,
		.capabilities = CAP_SL_MAPPING | CAP_EXTENDED_SPEEDS | CAP_MASK2,
		.capabilities2 = CAP2_EXTENDED_SPEEDS2,
		.vl_cap = VL_CAP_8,
		.operational_vls = VL_CAP_8,
		.mtu_cap = MTU_4096,
		.neighbor_mtu = MTU_4096,
		.width_active = model->width,
		.speed_active = BIT(MIN(speed, SPEED_QDR)) >> 1,
		.ext_speed_active = speed >= SPEED_FDR ? BIT(MIN(speed, SPEED_NDR) - SPEED_FDR) : 0,
		.ext2_speed_active = speed == SPEED_XDR,
	};
	if (fabric_is_end_port(fabric, index))
		fabric_set_guid(fabric, port->endpoint, model->guid);
	if (model->peer < index)
		fabric_link(fabric, index, model->peer);
}

static void add_node(struct fabric *fabric, const struct topology_node *model)
{
	uint32_t index = fabric_add_node(fabric, &(struct node_info){
							 .type = model->type,
							 .port_count = model->port_count,
							 .node_guid = model->guid,
							 .system_guid = model->system_guid,
							 .vendor_id = model->vendor_id,
							 .device_id = model->device_id,
						 });
	struct fabric_node *node = &fabric->nodes[index];

	INVARIANT(node->first_port == model->first_port);
	memcpy(node->description, model->description, strnlen(model->description, SMP_DATA_SIZE));
	fabric_set_name(fabric, index, NULL);
	if (node->sw != NO_INDEX)
		fabric->switches[node->sw].info.enhanced_port0 = model->enhanced_port0;
}

/* Only switches forward, so an adapter must hang on one, or on the manager's own port. */
static bool gets_lid(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (fabric_on_switch(fabric, port))
		return fabric_is_end_port(fabric, port);
	return port == fabric->own_port ||
	       (peer != NO_INDEX && (peer == fabric->own_port || fabric_on_switch(fabric, peer)));
}

/* Adapters come first, so that aligning their ranges wastes no LIDs between them. */
static bool assign_lids(struct fabric *fabric, unsigned lmc, GError **error)
{
	uint64_t next = BIT(lmc);

	for (int switches = 0; switches <= 1; switches++, lmc = 0) {
		for (uint32_t port = 0; port < fabric->port_count; port++) {
			if (fabric_on_switch(fabric, port) != switches || !gets_lid(fabric, port))
				continue;
			if (next + BIT(lmc) - 1 <= LID_UNICAST_MAX)
				fabric_set_lid(fabric, fabric->ports[port].endpoint, next, lmc);
			next += BIT(lmc);
		}
	}
	return next - 1 <= LID_UNICAST_MAX ||
	       error_set(error, "the fabric needs %" PRIu64 " LIDs, and a subnet has %d", next - 1,
			 LID_UNICAST_MAX);
}

struct fabric *offline_fabric(const struct topology *topology, unsigned lmc, GError **error)
{
	struct fabric *fabric = fabric_new();

	for (uint32_t node = 0; node < topology->node_count; node++)
		add_node(fabric, &topology->nodes[node]);
	for (uint32_t port = 0; port < topology->port_count; port++)
		add_port(fabric, &topology->ports[port], port);
	fabric->own_port = topology->origin;
	if (!assign_lids(fabric, lmc, error))
		g_clear_pointer(&fabric, fabric_free);
	return fabric;
}

struct graph *offline_graph(const struct fabric *fabric, const struct config *config)
{
	g_autofree uint8_t *uses = g_new(uint8_t, fabric->port_count + 1);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		uses[port] = fabric->ports[port].peer != NO_INDEX || gets_lid(fabric, port)
				     ? USE_FREELY
				     : USE_NONE;
	return graph_build(fabric, config, uses);
}

bool offline_check_depth(const struct fabric *fabric, GError **error)
{
	g_autofree uint32_t *queue = g_new(uint32_t, fabric->node_count);
	g_autofree uint32_t *hops = g_new0(uint32_t, fabric->node_count);
	uint32_t origin = fabric->ports[fabric->own_port].node, count = 1, too_deep = 0;

	queue[0] = origin;
	for (uint32_t next = 0; next < count; next++) {
		const struct fabric_node *node = &fabric->nodes[queue[next]];

		too_deep += hops[queue[next]] > SMP_HOPS_MAX;
		for (unsigned number = 1; number <= node->info.port_count; number++) {
			uint32_t port = node->first_port + number, peer = fabric->ports[port].peer;

			if (peer == NO_INDEX || (node->sw == NO_INDEX && port != fabric->own_port))
				continue;

			uint32_t far = fabric->ports[peer].node;

			if (far != origin && !hops[far]) {
				hops[far] = hops[queue[next]] + 1;
				queue[count++] = far;
			}
		}
	}
	return !too_deep ||
	       error_set(
		       error,
		       "%u nodes lie more than %d hops from the manager on %s, which is as far as "
		       "a directed route goes, so no manager there can configure them",
		       too_deep, SMP_HOPS_MAX, fabric->nodes[origin].name);
}
