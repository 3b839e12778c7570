/*
 * A directed route names no device, so a Set sent over a cable that has just been moved reaches the
 * wrong one. That is recognised here from the storm's own record, and what it did to that one
 * device is excused until it can have been mended.
 */
#include "campaign/trial.h"
#include "config/security.h"

/* With every trap lost, a manager hears of a move at its next periodic check. */
#define UNHEARD_US SECONDS(11)
#define MENDING_US SECONDS(5)

/* What was on its way when a probe told of the move still arrives. */
#define IN_FLIGHT_US MS(50)

void strays_pull_cable(struct trial *trial, uint32_t port)
{
	uint32_t peer = sim_port(trial->sim, port)->peer;

	if (peer != NO_INDEX) {
		trial->ports[port].had_cable = trial->ports[peer].had_cable = true;
		trial->ports[port].faced_host |= !is_on_switch(trial, peer);
		trial->ports[peer].faced_host |= !is_on_switch(trial, port);
	}
	sim_disconnect(trial->sim, port);
}

void strays_lay_cable(struct trial *trial, uint32_t port, uint32_t peer)
{
	const uint32_t ends[] = { port, peer };

	for (unsigned end = 0; end < G_N_ELEMENTS(ends); end++)
		for (unsigned i = 0; trial->ports[ends[end]].had_cable && i < manager_count(trial);
		     i++)
			trial->ports[ends[end]].unheard_until_us[i] =
				sim_now(trial->sim) + UNHEARD_US;
	sim_connect(trial->sim, port, peer);
}

static void note_heard(struct trial *trial, uint32_t port, unsigned manager)
{
	uint64_t *until_us = &trial->ports[port].unheard_until_us[manager];

	*until_us = MIN(*until_us, sim_now(trial->sim) + IN_FLIGHT_US);
}

void strays_forget(struct trial *trial, const struct manager *manager)
{
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		note_heard(trial, port, manager_at(trial, manager->port));
}

void strays_note_probe(struct trial *trial, const struct sim_transit *transit)
{
	const struct sim_node *node = node_of_port(trial, transit->to);
	unsigned manager = manager_at(trial, transit->from);
	uint32_t exit = sim_port(trial->sim, transit->to)->peer;

	/* A device that is mute, busy or locked by its M_Key may not answer. */
	if (manager != NO_INDEX && exit != NO_INDEX && !node->mute && !node->vl15_slots &&
	    !sim_port(trial->sim, sim_end_port(trial->sim, transit->to))->info.m_key)
		note_heard(trial, exit, manager);
}

static bool went_astray(const struct trial *trial, unsigned manager, const struct smp *request)
{
	uint32_t at = nth_manager(trial, manager)->port;

	for (unsigned hop = 1; hop <= request->hop_count && at != NO_INDEX; hop++) {
		if (request->initial_path[hop] > node_of_port(trial, at)->info.port_count)
			return false;

		uint32_t exit = node_of_port(trial, at)->first_port + request->initial_path[hop];

		if (sim_now(trial->sim) < trial->ports[exit].unheard_until_us[manager])
			return true;
		at = sim_port(trial->sim, exit)->peer;
	}
	return false;
}

/* Such a device refuses a Set that was meant for another, so nothing needs an excuse. */
static bool has_key_of_its_own(const struct trial *trial, uint32_t port)
{
	const struct sim_port *end = sim_port(trial->sim, sim_end_port(trial->sim, port));

	return trial->rules.m_key_per_port &&
	       end->info.m_key == m_key_derive(trial->rules.m_key, end->guid);
}

void strays_watch(struct trial *trial, const struct sim_write *write)
{
	unsigned manager = manager_at(trial, write->from);
	uint16_t attribute = write->request->attribute;
	uint32_t node = sim_port(trial->sim, write->port)->node;

	if (!write->status && guests_set_missed(trial, write)) {
		trial_tell(trial, "that Set was meant for a guest that has just left");
		trial->keys_excused_us[node] = sim_now(trial->sim) + MENDING_US;
	}
	if (write->status || manager == NO_INDEX || has_key_of_its_own(trial, write->port) ||
	    !went_astray(trial, manager, write->request))
		return;
	trial_tell(trial, "that Set went over a cable that its sender may not know to have moved");
	if (attribute == ATTR_PKEY_TABLE || attribute == ATTR_PORT_INFO)
		trial->keys_excused_us[node] = sim_now(trial->sim) + MENDING_US;
	else if (attribute == ATTR_LFT || attribute == ATTR_MFT || attribute == ATTR_SL2VL ||
		 attribute == ATTR_SWITCH_INFO)
		trial->routes_excused_us[node] = sim_now(trial->sim) + MENDING_US;
}
