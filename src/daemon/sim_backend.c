/*
 * The built-in simulator. Its clock jumps from packet to packet while there is work, and keeps pace
 * with real time otherwise, so that timers and flapping links feel as they would on hardware.
 */
#include "daemon/backend.h"
#include "sim/restore.h"
#include "sim/sim.h"

/* A gap this short is a packet on its way, and never worth sleeping through. */
#define PACKET_GAP_US MS(2)

struct sim_backend {
	struct backend backend;
	struct sm *sm;
	bool received;
	uint64_t paced_until_us; /* the machine's time at which the clock last moved */
	uint64_t jump_to_us;	 /* on the simulator's clock; 0 to keep pace */
};

static void pass_packet(void *context, const struct packet *packet)
{
	struct sim_backend *self = context;

	self->received = true;
	sm_receive(self->sm, packet, sim_now(self->backend.sim));
}

/* Stops at the instant of the first packet, to which the core may want to react. */
static void jump(struct sim_backend *self)
{
	struct sim *sim = self->backend.sim;

	self->received = false;
	while (sim_step(sim, self->received ? sim_now(sim) : self->jump_to_us))
		;
	if (!self->received)
		sim_run_until(sim, self->jump_to_us);
}

static bool deliver(struct backend *backend, struct sm *sm, G_GNUC_UNUSED GError **error)
{
	struct sim_backend *self = (struct sim_backend *)backend;
	uint64_t real_us = g_get_monotonic_time();

	self->sm = sm;
	if (!self->jump_to_us)
		self->jump_to_us = sim_now(backend->sim) + (real_us - self->paced_until_us);
	jump(self);
	self->paced_until_us = real_us;
	backend->now_us = sim_now(backend->sim);
	return true;
}

static uint64_t schedule(struct backend *backend, uint64_t wake_us, bool hurry)
{
	struct sim_backend *self = (struct sim_backend *)backend;
	uint64_t event_us = sim_next_event(backend->sim);
	uint64_t next_us = MAX(MIN(event_us, wake_us), backend->now_us);

	self->jump_to_us = 0;
	if (next_us == NEVER)
		return NEVER;
	if (next_us - backend->now_us > PACKET_GAP_US && !(hurry && event_us <= wake_us))
		return self->paced_until_us + (next_us - backend->now_us);
	self->jump_to_us = next_us;
	return 0;
}

static void close_sim(struct backend *backend)
{
	sim_free(backend->sim);
	g_free(backend);
}

/* The port with this GUID, or for 0 the one where the topology has its manager. */
static uint32_t find_home(const struct topology *topology, uint64_t guid)
{
	for (uint32_t port = 0; guid && port < topology->port_count; port++) {
		const struct topology_port *candidate = &topology->ports[port];
		bool on_switch = topology->nodes[candidate->node].type == NODE_SWITCH;

		if (candidate->guid == guid && on_switch == (candidate->number == 0))
			return port;
	}
	return guid ? NO_INDEX : topology->origin;
}

struct backend *backend_open_sim(const struct config *config, struct log *log, GError **error)
{
	struct topology *topology = topology_load(config->sim, error);

	if (!topology)
		return NULL;

	uint32_t home = find_home(topology, config->guid);

	if (home == NO_INDEX) {
		error_set(error, "%s has no port with GUID " GUID_FORMAT, config->sim,
			  config->guid);
		topology_free(topology);
		return NULL;
	}

	struct sim *sim = sim_new(topology);

	if (!sim_restore_from(sim, config->sim, error)) {
		sim_free(sim);
		topology_free(topology);
		return NULL;
	}

	struct sim_backend *self = g_new0(struct sim_backend, 1);
	struct sim_client *client = config->dry_run
					    ? sim_attach(sim, home, pass_packet, self)
					    : sim_attach_manager(sim, home, pass_packet, self);

	self->backend =
		(struct backend){ sim_transport(client), sim, 0, deliver, schedule, close_sim };
	self->paced_until_us = g_get_monotonic_time();
	log_system(log, "Simulating %s: %u nodes, managed from \"%s\"", config->sim,
		   topology->node_count, topology->nodes[topology->ports[home].node].description);
	topology_free(topology);
	return &self->backend;
}
