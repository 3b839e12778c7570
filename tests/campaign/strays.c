/*
 * A directed route names no device, so a Set sent over a cable that has just been moved reaches the
 * wrong one. That is recognised here, and what it did is excused until it can have been mended.
 */
#include "campaign/trial.h"

/* With every trap lost, a manager hears of a move at its next periodic check. */
#define UNHEARD_US SECONDS(11)
#define MENDING_US SECONDS(5)

void strays_lay_cable(struct trial *trial, uint32_t port, uint32_t peer)
{
	trial->ports[port].recabled_us = trial->ports[peer].recabled_us = sim_now(trial->sim);
	sim_connect(trial->sim, port, peer);
}

/* Whether the manager has the cable at `exit` on record as leading somewhere that it does not. */
static bool is_mistaken(const struct trial *trial, const struct fabric *fabric, uint32_t exit)
{
	uint32_t node = fabric_find_node(fabric, node_of_port(trial, exit)->info.node_guid);
	uint32_t peer = sim_port(trial->sim, exit)->peer;

	if (node == NO_INDEX)
		return false;

	uint32_t believed =
		fabric->ports[fabric->nodes[node].first_port + sim_port(trial->sim, exit)->number]
			.peer;

	return believed != NO_INDEX &&
	       (fabric->ports[believed].number != sim_port(trial->sim, peer)->number ||
		fabric->nodes[fabric->ports[believed].node].info.node_guid !=
			node_of_port(trial, peer)->info.node_guid);
}

static bool went_astray(const struct trial *trial, const struct manager *manager,
			const struct smp *request)
{
	uint32_t at = manager->port;

	for (unsigned hop = 1; hop <= request->hop_count && at != NO_INDEX; hop++) {
		if (request->initial_path[hop] > node_of_port(trial, at)->info.port_count)
			return false;

		uint32_t exit = node_of_port(trial, at)->first_port + request->initial_path[hop];
		uint64_t recabled_us = trial->ports[exit].recabled_us;

		at = sim_port(trial->sim, exit)->peer;
		if (at != NO_INDEX && recabled_us &&
		    sim_now(trial->sim) < recabled_us + UNHEARD_US &&
		    is_mistaken(trial, sm_fabric(manager->sm), exit))
			return true;
	}
	return false;
}

static void excuse(struct trial *trial, const struct sim_write *write)
{
	uint16_t attribute = write->request->attribute;
	uint64_t until_us = sim_now(trial->sim) + MENDING_US;

	trial_tell(trial, "that Set went over a moved cable, and was meant for another device");
	if (attribute == ATTR_PKEY_TABLE || attribute == ATTR_PORT_INFO)
		trial->keys_excused_us[sim_port(trial->sim, write->port)->node] = until_us;
	else if (attribute == ATTR_LFT || attribute == ATTR_MFT || attribute == ATTR_SL2VL ||
		 attribute == ATTR_SWITCH_INFO)
		trial->routes_excused_us = until_us;
}

void strays_watch(struct trial *trial, const struct sim_write *write)
{
	for (unsigned i = 0; i < manager_count(trial) && !write->status; i++) {
		const struct manager *manager = nth_manager(trial, i);

		if (manager->sm && manager->port == write->from &&
		    went_astray(trial, manager, write->request))
			excuse(trial, write);
	}
}
