/* Things that happen to the fabric and to its managers, at random moments of their work. */
#include "campaign/trial.h"

/* A link takes seconds to train, so a new device never gets a retry meant for the last one. */
#define TRAINING_US SECONDS(1)

typedef bool port_filter(const struct trial *trial, uint32_t port);

/* NO_INDEX if no port fits. */
static uint32_t pick(struct trial *trial, port_filter *fits, const char *verb)
{
	uint32_t chosen = NO_INDEX, seen = 0;

	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		if (fits(trial, port) && one_in(trial, ++seen))
			chosen = port;
	if (chosen != NO_INDEX)
		trial_tell(trial, "%s %s:%u", verb, node_of_port(trial, chosen)->description,
			   sim_port(trial->sim, chosen)->number);
	return chosen;
}

static bool is_up(const struct trial *trial, uint32_t port)
{
	return sim_port(trial->sim, port)->number &&
	       sim_port(trial->sim, port)->info.state != LINK_DOWN;
}

static bool is_cut(const struct trial *trial, uint32_t port)
{
	return sim_port(trial->sim, port)->cut;
}

static bool is_host(const struct trial *trial, uint32_t port)
{
	return is_end_port(trial, port) && !is_on_switch(trial, port);
}

static bool is_bystander(const struct trial *trial, uint32_t port)
{
	return is_end_port(trial, port) &&
	       !world_has_manager(trial, sim_port(trial->sim, port)->node);
}

static bool is_socket(const struct trial *trial, uint32_t port)
{
	return !is_end_port(trial, port) && is_on_switch(trial, port);
}

static bool is_free_socket(const struct trial *trial, uint32_t port)
{
	return is_socket(trial, port) && sim_port(trial->sim, port)->peer == NO_INDEX;
}

static bool takes_cable(const struct trial *trial, uint32_t port)
{
	return sim_port(trial->sim, port)->number;
}

static void on_port(struct trial *trial, port_filter *fits, const char *verb,
		    void (*action)(struct sim *sim, uint32_t port))
{
	uint32_t port = pick(trial, fits, verb);

	if (port != NO_INDEX)
		action(trial->sim, port);
}

static void cut_or_restore(struct trial *trial)
{
	if (one_in(trial, 3))
		on_port(trial, is_cut, "restore", sim_restore);
	else
		on_port(trial, is_up, "cut", sim_cut);
}

static void reset(struct trial *trial)
{
	on_port(trial, is_up, "reset", sim_reset_port);
}

static bool has_failed_or_woken(void *context)
{
	const struct trial *trial = context;

	return trial->result.failure || trial->result.writes >= trial->wake_at_write;
}

/* For a while, or until the managers have made some more writes. */
static void pause_storm(struct trial *trial)
{
	trial->wake_at_write = one_in(trial, 2)
				       ? trial->result.writes + 1 + draw(trial, 2 << draw(trial, 8))
				       : NEVER;
	scenario_run_until(trial->scenario, has_failed_or_woken, trial,
			   draw(trial, 12 << (4 + draw(trial, 17))));
}

static void flap(struct trial *trial)
{
	uint32_t port = pick(trial, is_up, "flap");

	for (unsigned left = 2 + draw(trial, 6); port != NO_INDEX && left; left--) {
		sim_cut(trial->sim, port);
		scenario_run_for(trial->scenario, draw(trial, 1000 << draw(trial, 10)));
		sim_restore(trial->sim, port);
		scenario_run_for(trial->scenario, draw(trial, 1000 << draw(trial, 10)));
	}
}

static void reboot(struct trial *trial)
{
	uint32_t node = sim_port(trial->sim, pick(trial, is_end_port, "reboot"))->node;

	for (unsigned i = 0; i < manager_count(trial); i++)
		if (sim_port(trial->sim, nth_manager(trial, i)->port)->node == node)
			manager_kill(nth_manager(trial, i));
	sim_reboot(trial->sim, node);
}

static void unplug_or_plug(struct trial *trial)
{
	uint32_t port = pick(trial, is_bystander, "toggle the power of");

	if (port != NO_INDEX)
		(node_of_port(trial, port)->unplugged ? sim_plug : sim_unplug)(
			trial->sim, sim_port(trial->sim, port)->node);
}

static void mute(struct trial *trial)
{
	uint32_t port = pick(trial, is_bystander, "toggle the voice of");

	if (port != NO_INDEX)
		node_of_port(trial, port)->mute ^= true;
}

static void slow(struct trial *trial)
{
	struct sim_node *node = node_of_port(trial, pick(trial, is_end_port, "slow down"));

	node->service_us = 200 << draw(trial, 5);
	node->vl15_slots = 1 + draw(trial, 4);
}

/* Also how a new host or a new cable comes. */
static void move(struct trial *trial)
{
	uint32_t port = pick(trial, takes_cable, "take the cable of");

	strays_pull_cable(trial, port);
	scenario_run_for(trial->scenario, TRAINING_US);

	uint32_t socket = pick(trial, is_free_socket, "and lay it to");

	/* With a key for each port, a switch behind a former host port may need the operator. */
	if (socket != port && socket != NO_INDEX &&
	    !(trial->had_own_keys && is_on_switch(trial, port) && is_on_switch(trial, socket) &&
	      (trial->ports[port].faced_host || trial->ports[socket].faced_host)))
		strays_lay_cable(trial, port, socket);
}

static void split_or_heal(struct trial *trial)
{
	bool side[NODES_MAX] = { 0 };

	if (one_in(trial, 3)) {
		trial_tell(trial, "restore every cable");
		sim_restore_all(trial->sim);
		return;
	}
	trial_tell(trial, "split the fabric");
	for (uint32_t index = 0; index < sim_node_count(trial->sim); index++) {
		const struct sim_node *node = sim_node(trial->sim, index);
		uint32_t peer = sim_port(trial->sim, node->first_port + 1)->peer;

		if (node->info.type == NODE_SWITCH)
			side[index] = one_in(trial, 2);
		else if (peer != NO_INDEX)
			side[index] = side[sim_port(trial->sim, peer)->node];
	}
	sim_split(trial->sim, side);
}

static void storm_of_traps(struct trial *trial)
{
	uint32_t port = pick(trial, is_up, "traps from");
	enum trap_number number =
		one_in(trial, 2) ? TRAP_LINK_CHANGE + draw(trial, 4) : TRAP_LOCAL_CHANGE;

	for (unsigned left = 1 + draw(trial, 30); port != NO_INDEX && left; left--)
		sim_send_trap(trial->sim, port, number);
}

static void register_or_leave(struct trial *trial)
{
	hosts_repeat(trial);
	for (unsigned left = 1 + draw(trial, 5); left; left--) {
		bool leave = one_in(trial, 4);
		uint32_t port =
			pick(trial, is_host, leave ? "a leave from" : "a registration from");

		hosts_register(trial, port, draw(trial, REGISTRATIONS), !leave);
	}
}

static void reload(struct trial *trial)
{
	uint64_t m_key = trial->rules.m_key;

	rules_change(trial);
	rules_apply(trial);
	/* Each must have the new key on its disk before it can be killed. */
	if (trial->rules.m_key != m_key && manager_count(trial) > 1)
		scenario_run_for(trial->scenario, SECONDS(1));
}

static struct manager *pick_manager(struct trial *trial, const char *verb)
{
	struct manager *manager = nth_manager(trial, draw(trial, manager_count(trial)));

	trial_tell(trial, "%s the manager at %s", verb,
		   node_of_port(trial, manager->port)->description);
	return manager;
}

static void fill_disk(struct trial *trial)
{
	bool full = !one_in(trial, 3);
	struct manager *manager =
		pick_manager(trial, full ? "fill the disk of" : "free the disk of");

	trial->disk_full[manager_at(trial, manager->port)] |= full;
	storage_memory_set_full(manager->host.storage, full);
}

static void restart(struct trial *trial)
{
	bool cleanly = one_in(trial, 3);
	struct manager *manager = pick_manager(trial, cleanly ? "stop" : "kill");

	if (cleanly && manager->sm)
		manager_stop(manager);
	manager_kill(manager);
}

static void operate(struct trial *trial)
{
	bool reroute = one_in(trial, 2);
	struct manager *manager =
		pick_manager(trial, reroute ? "ask a reroute of" : "ask a check of");

	if (manager->sm && reroute)
		sm_reroute(manager->sm);
	else if (manager->sm)
		sm_check(manager->sm, one_in(trial, 2));
}

static void drain(struct trial *trial)
{
	struct manager *manager = pick_manager(trial, "tell");

	drains_toggle(trial, manager, pick(trial, is_on_switch, "to drain or undrain"));
}

static bool is_lone_host(const struct trial *trial, uint32_t port)
{
	return is_host(trial, port) && node_of_port(trial, port)->description[0] == 'H';
}

/* The newcomer arrives with the GUIDs of a host that is there already. */
static void duplicate_guid(struct trial *trial)
{
	uint32_t port = scenario_port(trial->scenario, "newcomer");

	if (sim_port(trial->sim, port)->peer != NO_INDEX)
		return;

	uint32_t original = pick(trial, is_lone_host, "give the newcomer the GUID of");

	scenario_run_for(trial->scenario, TRAINING_US);

	uint32_t socket = pick(trial, is_free_socket, "and plug it into");

	sim_duplicate_guid(trial->sim, sim_port(trial->sim, port)->node,
			   sim_port(trial->sim, original)->node);
	if (socket != NO_INDEX)
		strays_lay_cable(trial, port, socket);
}

static void change_tenants(struct trial *trial)
{
	for (unsigned left = 1 + draw(trial, 4); left; left--)
		tenants_change(trial, pick(trial, is_host, "an orchestrator moves"));
}

static bool is_idle_host(const struct trial *trial, uint32_t port)
{
	return is_lone_host(trial, port) && is_bystander(trial, port);
}

static void intrude(struct trial *trial)
{
	intruder_start(trial,
		       pick(trial, is_idle_host, "if managers are listed, start an intruder at"));
}

static void (*const events[])(struct trial *trial) = {
	cut_or_restore,
	cut_or_restore,
	reset,
	flap,
	reboot,
	unplug_or_plug,
	mute,
	slow,
	move,
	split_or_heal,
	storm_of_traps,
	register_or_leave,
	register_or_leave,
	reload,
	fill_disk,
	restart,
	restart,
	operate,
	duplicate_guid,
	drain,
	change_tenants,
	change_tenants,
	intrude,
	jobs_start_or_end,
	jobs_start_or_end,
	guests_change,
	guests_change,
};

static void start_managers(struct trial *trial, uint32_t odds)
{
	for (unsigned i = 0; i < manager_count(trial); i++)
		if (!nth_manager(trial, i)->sm && one_in(trial, odds))
			trial_start_manager(trial, nth_manager(trial, i));
}

/* Each seed uses only some kinds of event, so that rare mixtures get a turn in strength. */
void storm_run(struct trial *trial)
{
	while (!trial->event_kinds)
		for (unsigned kind = 0; kind < G_N_ELEMENTS(events); kind++)
			trial->event_kinds |= one_in(trial, 3) ? BIT(kind) : 0;
	noise_start(trial);
	for (unsigned left = 1 + draw(trial, 16); left && !trial->result.failure; left--) {
		unsigned kind;

		start_managers(trial, 2);
		pause_storm(trial);
		do
			kind = draw(trial, G_N_ELEMENTS(events));
		while (!(trial->event_kinds & BIT(kind)));
		events[kind](trial);
		trial->result.faults++;
	}
	pause_storm(trial);
}

static void heal_node(struct trial *trial, uint32_t index)
{
	struct sim_node *node = sim_node(trial->sim, index);

	node->mute = false;
	if (node->info.node_guid != trial->own_guids[index])
		sim_unplug(trial->sim, index);
	else if (node->unplugged && one_in(trial, 2))
		sim_plug(trial->sim, index);
}

static void reconnect(struct trial *trial, uint32_t port)
{
	if (sim_port(trial->sim, port)->peer == NO_INDEX) {
		uint32_t socket = pick(trial, is_socket, "plug a manager into");

		strays_pull_cable(trial, socket);
		scenario_run_for(trial->scenario, TRAINING_US);
		strays_lay_cable(trial, port, socket);
	}
	sim_restore(trial->sim, port);
	sim_plug(trial->sim, sim_port(trial->sim, sim_port(trial->sim, port)->peer)->node);
}

/* Faults stop, though some damage stays. No manager is told. */
void storm_end(struct trial *trial)
{
	trial_tell(trial, "the storm ends");
	noise_end(trial);
	for (uint32_t node = 0; node < sim_node_count(trial->sim); node++)
		heal_node(trial, node);
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		if (is_cut(trial, port) && one_in(trial, 2))
			sim_restore(trial->sim, port);
	start_managers(trial, 1);

	bool linked[PORTS_MAX] = { 0 };
	uint32_t first = nth_manager(trial, 0)->port;

	if (!is_on_switch(trial, first) && !is_up(trial, first))
		reconnect(trial, first);
	world_mark_linked(trial, first, linked);
	for (unsigned i = 0; i < manager_count(trial); i++) {
		storage_memory_set_full(nth_manager(trial, i)->host.storage, false);
		if (!linked[nth_manager(trial, i)->port])
			manager_kill(nth_manager(trial, i));
	}
}
