/*
 * Brings links up and down as cables, power and port settings change, and trains them to the best
 * width and speed that both ends allow.
 */
#include "sim/internal.h"
#include "sim/vports.h"

/* How long a link that was told to go Down stays there. */
#define RETRAIN_US MS(1)

static bool enables(const struct sim_port *port, enum link_speed speed)
{
	const struct port_info *info = &port->info;

	if (speed > port->cable_speed)
		return false;
	if (speed == SPEED_XDR)
		return info->ext2_speed_enabled & info->ext2_speed_supported;
	if (speed >= SPEED_FDR)
		return info->ext_speed_enabled & info->ext_speed_supported & BIT(speed - SPEED_FDR);
	if (speed == SPEED_FDR10)
		return port->fdr10_enabled;
	return info->speed_enabled & info->speed_supported & BIT(speed - SPEED_SDR);
}

static enum link_speed agree_speed(const struct sim_port *a, const struct sim_port *b)
{
	enum link_speed speed = SPEED_XDR;

	while (speed != SPEED_UNKNOWN && !(enables(a, speed) && enables(b, speed)))
		speed--;
	return speed;
}

static uint8_t agree_width(const struct sim_port *a, const struct sim_port *b)
{
	static const uint8_t widest_first[] = { WIDTH_12X, WIDTH_8X, WIDTH_4X, WIDTH_2X, WIDTH_1X };
	unsigned most = MIN(link_width_lanes(a->cable_width), link_width_lanes(b->cable_width));

	for (size_t i = 0; i < G_N_ELEMENTS(widest_first); i++)
		if (widest_first[i] & a->info.width_enabled & b->info.width_enabled &&
		    link_width_lanes(widest_first[i]) <= most)
			return widest_first[i];
	return 0;
}

static void show_rate(struct sim_port *port, uint8_t width, enum link_speed speed)
{
	port->info.width_active = width;
	port->info.speed_active = BIT(MIN(speed, SPEED_QDR)) >> 1;
	port->info.ext_speed_active =
		speed >= SPEED_FDR ? BIT(MIN(speed, SPEED_NDR) - SPEED_FDR) : 0;
	port->info.ext2_speed_active = speed == SPEED_XDR;
	port->fdr10_active = speed == SPEED_FDR10;
}

static void announce_change(struct sim *sim, uint32_t port)
{
	struct sim_node *node = node_of(sim, port);

	if (is_switch(node)) {
		node->sw.port_state_change = 1;
		sim_send_trap(sim, port, TRAP_LINK_CHANGE);
	}
}

static bool end_is_ready(const struct sim *sim, uint32_t index)
{
	const struct sim_port *port = &sim->ports[index];

	return !port->cut && !port->retraining && !node_of(sim, index)->unplugged &&
	       port->info.phys_state != PHYS_DISABLED;
}

static void end_goes_down(struct sim *sim, uint32_t index)
{
	struct sim_port *port = &sim->ports[index];

	sim_counters_advance(sim, index);
	port->info.state = LINK_DOWN;
	if (port->info.phys_state != PHYS_DISABLED)
		port->info.phys_state = PHYS_POLLING;
	show_rate(port, 0, SPEED_UNKNOWN);
	sim_vports_reset(sim, index, false);
	if (port->retraining)
		return;
	sim_counter_add(sim, index, COUNTER_LINK_DOWNED);
	if (!(node_of(sim, index)->quirks & SIM_KEEPS_SETTINGS))
		sim_port_forget(sim, index);
}

void sim_link_update(struct sim *sim, uint32_t port)
{
	uint32_t ends[] = { port, sim->ports[port].peer };

	if (ends[1] == NO_INDEX)
		return;

	struct sim_port *near = &sim->ports[ends[0]], *far = &sim->ports[ends[1]];
	bool ready = end_is_ready(sim, ends[0]) && end_is_ready(sim, ends[1]);

	if (ready == (near->info.state != LINK_DOWN))
		return;

	enum link_speed speed = agree_speed(near, far);
	uint8_t width = agree_width(near, far);

	if (ready && (!speed || !width))
		return;
	for (unsigned end = 0; end < 2; end++) {
		if (ready) {
			sim_counters_advance(sim, ends[end]);
			sim->ports[ends[end]].info.state = LINK_INIT;
			sim->ports[ends[end]].info.phys_state = PHYS_LINK_UP;
			show_rate(&sim->ports[ends[end]], width, speed);
		} else {
			end_goes_down(sim, ends[end]);
		}
	}
	announce_change(sim, ends[0]);
	announce_change(sim, ends[1]);
}

struct retraining {
	struct sim_timer timer;
	uint32_t ends[2];
};

static void finish_retraining(struct sim *sim, struct sim_timer *timer)
{
	g_autofree struct retraining *retraining = (struct retraining *)timer;

	for (unsigned end = 0; end < 2; end++) {
		sim->ports[retraining->ends[end]].retraining = false;
		sim_link_update(sim, retraining->ends[end]);
	}
}

/* The manager asked for this, to make new settings take effect, so both ends keep theirs. */
void sim_link_bounce(struct sim *sim, uint32_t port)
{
	struct retraining *retraining = g_new(struct retraining, 1);
	uint32_t peer = sim->ports[port].peer;

	*retraining = (struct retraining){ { finish_retraining }, { port, peer } };
	sim->ports[port].retraining = sim->ports[peer].retraining = true;
	sim_link_update(sim, port);
	sim_timer_start(sim, &retraining->timer, sim->now_us + RETRAIN_US);
}

static void set_cut(struct sim *sim, uint32_t port, bool cut)
{
	uint32_t peer = sim_port(sim, port)->peer;

	if (peer == NO_INDEX)
		return;
	sim->ports[port].cut = sim->ports[peer].cut = cut;
	sim_link_update(sim, port);
}

void sim_cut(struct sim *sim, uint32_t port)
{
	set_cut(sim, port, true);
}

void sim_restore(struct sim *sim, uint32_t port)
{
	set_cut(sim, port, false);
}

void sim_reset_port(struct sim *sim, uint32_t port)
{
	if (sim_port(sim, port)->cut)
		return;
	sim_cut(sim, port);
	sim_restore(sim, port);
}

void sim_disconnect(struct sim *sim, uint32_t port)
{
	uint32_t peer = sim_port(sim, port)->peer;

	if (peer == NO_INDEX)
		return;
	sim_cut(sim, port);
	sim->ports[port].cut = sim->ports[peer].cut = false;
	sim->ports[port].peer = sim->ports[peer].peer = NO_INDEX;
}

void sim_connect(struct sim *sim, uint32_t port, uint32_t peer)
{
	INVARIANT(port != peer && sim_port(sim, port)->number && sim_port(sim, peer)->number);
	sim_disconnect(sim, port);
	sim_disconnect(sim, peer);
	sim->ports[port].peer = peer;
	sim->ports[peer].peer = port;
	sim_link_update(sim, port);
}

void sim_split(struct sim *sim, const bool *side)
{
	for (uint32_t index = 0; index < sim->port_count; index++) {
		const struct sim_port *port = &sim->ports[index];

		if (port->peer != NO_INDEX && side[port->node] != side[sim->ports[port->peer].node])
			sim_cut(sim, index);
	}
}

void sim_restore_all(struct sim *sim)
{
	for (uint32_t port = 0; port < sim->port_count; port++)
		sim_restore(sim, port);
}

static void set_unplugged(struct sim *sim, uint32_t index, bool unplugged)
{
	struct sim_node *node = sim_node(sim, index);

	node->unplugged = unplugged;
	for (unsigned number = 1; number <= node->info.port_count; number++)
		sim_link_update(sim, node->first_port + number);
}

void sim_unplug(struct sim *sim, uint32_t node)
{
	set_unplugged(sim, node, true);
	sim_node_forget(sim, node);
}

void sim_plug(struct sim *sim, uint32_t node)
{
	set_unplugged(sim, node, false);
}

void sim_reboot(struct sim *sim, uint32_t node)
{
	sim_unplug(sim, node);
	sim_plug(sim, node);
}

void sim_limit_link(struct sim *sim, uint32_t port, enum link_width width, enum link_speed speed)
{
	uint32_t ends[] = { port, sim_port(sim, port)->peer };

	for (unsigned end = 0; end < 2 && ends[end] != NO_INDEX; end++) {
		sim->ports[ends[end]].cable_width = width;
		sim->ports[ends[end]].cable_speed = speed;
	}
	sim_reset_port(sim, port);
}

void sim_upgrade_link(struct sim *sim, uint32_t port, enum link_width width, enum link_speed speed)
{
	uint32_t peer = sim_port(sim, port)->peer;

	sim_port_support(sim, port, width, speed);
	if (peer != NO_INDEX)
		sim_port_support(sim, peer, width, speed);
	sim_reset_port(sim, port);
}

void sim_duplicate_guid(struct sim *sim, uint32_t node, uint32_t original)
{
	struct sim_node *duplicate = sim_node(sim, node);
	const struct sim_node *model = sim_node(sim, original);

	sim_unplug(sim, node);
	duplicate->info.node_guid = model->info.node_guid;
	duplicate->info.system_guid = model->info.system_guid;
	for (unsigned number = 0; number <= duplicate->info.port_count; number++)
		if (number <= model->info.port_count)
			sim->ports[duplicate->first_port + number].guid =
				sim->ports[model->first_port + number].guid;
	sim_plug(sim, node);
}
