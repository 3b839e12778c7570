/*
 * Finds nodes and ports by index, and counts the MADs that were sent and the rules that they broke.
 */
#include "base/text.h"
#include "sim/internal.h"

uint32_t sim_node_count(const struct sim *sim)
{
	return sim->node_count;
}

uint32_t sim_port_count(const struct sim *sim)
{
	return sim->port_count;
}

struct sim_node *sim_node(const struct sim *sim, uint32_t node)
{
	INVARIANT(node < sim->node_count);
	return &sim->nodes[node];
}

struct sim_port *sim_port(const struct sim *sim, uint32_t port)
{
	INVARIANT(port < sim->port_count);
	return &sim->ports[port];
}

uint32_t sim_port_of(const struct sim *sim, uint32_t node, unsigned number)
{
	INVARIANT(number <= sim_node(sim, node)->info.port_count);
	return sim->nodes[node].first_port + number;
}

uint32_t sim_origin(const struct sim *sim)
{
	return sim->origin;
}

uint32_t sim_end_port(const struct sim *sim, uint32_t port)
{
	const struct sim_node *node = node_of(sim, port);

	return is_switch(node) ? node->first_port : port;
}

void sim_set_fault_hook(struct sim *sim, sim_fault_hook *hook, void *context)
{
	sim->hook = hook;
	sim->hook_context = context;
}

void sim_set_observer(struct sim *sim, sim_observer *observer, void *context)
{
	sim->observer = observer;
	sim->observer_context = context;
}

struct sim_stats *sim_stats(struct sim *sim)
{
	return &sim->stats;
}

uint64_t sim_count(const struct sim *sim, enum mad_method method, enum smp_attribute attribute)
{
	return sim->stats.by_attribute[method == MAD_SET][MIN(attribute, SIM_ATTRIBUTE_SLOTS - 1)];
}

void sim_count_mad(struct sim *sim, const struct mad_header *header)
{
	struct sim_stats *stats = &sim->stats;
	bool is_set = header->method == MAD_SET;

	if (!is_sm_class(header->mgmt_class)) {
		stats->general_mads++;
	} else if (header->method == MAD_TRAP_REPRESS) {
		stats->represses++;
	} else if (is_set || header->method == MAD_GET) {
		stats->by_attribute[is_set][MIN(header->attribute, SIM_ATTRIBUTE_SLOTS - 1)]++;
		if (header->attribute != ATTR_SM_INFO)
			++*(is_set ? &stats->sets : &stats->gets);
	}
}

uint16_t sim_refuse(struct sim *sim, uint32_t port, const char *rule)
{
	g_autofree char *name =
		text_printable(node_of(sim, port)->description, TOPOLOGY_DESCRIPTION_MAX);

	sim->stats.refused++;
	g_snprintf(sim->stats.last_refusal, sizeof(sim->stats.last_refusal), "%s port %u: %s", name,
		   sim->ports[port].number, rule);
	return MAD_STATUS_BAD_VALUE;
}

int sim_request_refuse(struct sim_request *request, const char *rule)
{
	g_autofree char *text = g_strdup_printf("%s %s 0x%x: %s", request->is_set ? "Set" : "Get",
						smp_attribute_name(request->smp->attribute),
						request->smp->modifier, rule);

	return sim_refuse(request->sim, request->target, text);
}

bool sim_request_aim(struct sim_request *request, unsigned number)
{
	if (number > request->node->info.port_count)
		return false;
	if (number || is_switch(request->node))
		request->target = request->node->first_port + number;
	return true;
}
