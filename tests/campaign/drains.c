/* The operator drains switches and links, in the storm and once more in the calm after it. */
#include "campaign/trial.h"

/* The manager's index for a port of the simulator, or NO_INDEX. */
static uint32_t known_as(const struct trial *trial, const struct manager *manager, uint32_t port)
{
	const struct fabric *fabric = sm_fabric(manager->sm);
	uint32_t node = fabric_find_node(fabric, node_of_port(trial, port)->info.node_guid);

	return node == NO_INDEX
		       ? NO_INDEX
		       : fabric->nodes[node].first_port + sim_port(trial->sim, port)->number;
}

void drains_toggle(struct trial *trial, struct manager *manager, uint32_t port)
{
	uint32_t known = manager->sm ? known_as(trial, manager, port) : NO_INDEX;

	if (known != NO_INDEX)
		sm_drain(manager->sm, known, !sm_is_drained(manager->sm, known));
}

static bool joins_switches(const struct trial *trial, uint32_t port)
{
	const struct sim_port *near = sim_port(trial->sim, port);

	return near->number && near->info.state == LINK_ACTIVE && is_on_switch(trial, port) &&
	       is_on_switch(trial, near->peer);
}

static bool has_other_way(const struct trial *trial, uint32_t port)
{
	struct sim_port *near = sim_port(trial->sim, port), *far = sim_port(trial->sim, near->peer);
	bool linked[PORTS_MAX] = { 0 };

	near->info.state = far->info.state = LINK_DOWN;
	world_mark_linked(trial, port, linked);
	near->info.state = far->info.state = LINK_ACTIVE;
	return linked[sim_end_port(trial->sim, near->peer)];
}

static char *find_use(const struct trial *trial, uint32_t port)
{
	const struct sim_node *node = node_of_port(trial, port);

	for (unsigned lid = 1; lid <= node->sw.lft_top; lid++)
		if (sim_lft(node, lid) == sim_port(trial->sim, port)->number)
			return audit_complain(trial->sim, port, "is drained, and carries LID %u",
					      lid);
	return NULL;
}

/* With every earlier drain ended, a drained link that is not the only way must carry no route. */
char *drains_check(struct trial *trial)
{
	struct manager *master = scenario_master(trial->scenario);
	uint32_t chosen = NO_INDEX, seen = 0;
	bool linked[PORTS_MAX] = { 0 };

	world_mark_linked(trial, master->port, linked);
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++) {
		if (!is_on_switch(trial, port) || !linked[sim_end_port(trial->sim, port)])
			continue;
		if (sm_is_drained(master->sm, known_as(trial, master, port)))
			drains_toggle(trial, master, port);
		if (joins_switches(trial, port) && has_other_way(trial, port) &&
		    one_in(trial, ++seen))
			chosen = port;
	}
	if (chosen == NO_INDEX)
		return NULL;
	trial_tell(trial, "drain %s:%u alone", node_of_port(trial, chosen)->description,
		   sim_port(trial->sim, chosen)->number);
	drains_toggle(trial, master, chosen);
	scenario_settle(trial->scenario, SECONDS(5));

	char *complaint = find_use(trial, chosen);

	return complaint ? complaint : find_use(trial, sim_port(trial->sim, chosen)->peer);
}
