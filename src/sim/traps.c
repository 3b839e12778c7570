/* Traps. An end port keeps its latest of each number, and repeats it until it is repressed. */
#include "sim/internal.h"
#include "wire/vports.h"

#define REPEAT_US SECONDS(1)

enum { NOTICE_URGENT = 1, NOTICE_SECURITY = 2, NOTICE_INFORMATION = 4, DESCRIPTION_CHANGED = 1 };

struct sim_trap {
	struct sim_timer timer;
	struct sim_trap *next;
	uint32_t sender;
	unsigned number;
	uint64_t tid;
	struct notice notice;
};

static void repeat(struct sim *sim, struct sim_timer *timer)
{
	struct sim_trap *trap = (struct sim_trap *)timer;
	const struct port_info *info = &sim->ports[trap->sender].info;
	const struct sim_node *node = node_of(sim, trap->sender);
	struct smp smp = { .base_version = MAD_BASE_VERSION,
			   .mgmt_class = MAD_CLASS_SM,
			   .class_version = SMP_CLASS_VERSION,
			   .method = MAD_TRAP,
			   .tid = trap->tid,
			   .attribute = ATTR_NOTICE };
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = { { .lid = info->sm_lid, .sl = info->sm_sl }, false, MAD_SIZE, mad };

	sim_timer_start(sim, timer, sim->now_us + REPEAT_US);
	if (node->mute)
		return;
	trap->notice.issuer_lid = info->lid;
	notice_encode(&trap->notice, smp.data);
	smp_encode(&smp, mad);
	sim->stats.traps++;
	sim_transmit(sim, NULL, trap->sender, 0, &packet, false);
}

static uint8_t notice_type(enum trap_number number)
{
	if (number >= TRAP_BAD_M_KEY)
		return NOTICE_SECURITY;
	return number >= TRAP_LOCAL_CHANGE ? NOTICE_INFORMATION : NOTICE_URGENT;
}

static struct sim_trap *find_trap(const struct sim *sim, uint32_t sender, unsigned number)
{
	struct sim_trap *trap = sim->ports[sender].traps;

	while (trap && trap->number != number)
		trap = trap->next;
	return trap;
}

/* The trap to fill in and start, or NULL if the port would send none. */
static struct sim_trap *open_trap(struct sim *sim, uint32_t sender, unsigned number)
{
	struct sim_port *port = &sim->ports[sender];
	const struct sim_node *node = node_of(sim, sender);
	struct sim_trap *trap = find_trap(sim, sender, number);

	if (!port->info.sm_lid || node->unplugged || node->quirks & SIM_SENDS_NO_TRAPS)
		return NULL;
	/* An adapter's driver swallows a trap for a manager on the same port. */
	if (!is_switch(node) && port->info.sm_lid == port->info.lid)
		return NULL;
	if (!trap) {
		trap = g_new(struct sim_trap, 1);
		*trap = (struct sim_trap){ { repeat }, port->traps, sender, number };
		port->traps = trap;
	}
	trap->tid = ++sim->traps_made;
	trap->notice = (struct notice){ .is_generic = 1,
					.type = notice_type(number),
					.producer = node->info.type,
					.trap_number = number };
	return trap;
}

void sim_trap_local_change(struct sim *sim, uint32_t port, uint16_t change_flags)
{
	const struct port_info *info = &sim->ports[port].info;
	struct sim_trap *trap = open_trap(sim, port, TRAP_LOCAL_CHANGE);

	if (!trap)
		return;
	local_change_details_encode(&(struct local_change_details){ info->lid, change_flags != 0,
								    info->capabilities,
								    change_flags },
				    trap->notice.details);
	repeat(sim, &trap->timer);
}

void sim_trap_vport(struct sim *sim, uint32_t port, unsigned number, unsigned index)
{
	const struct node_info *node = &node_of(sim, port)->info;
	struct sim_trap *trap = open_trap(sim, port, number);

	if (!trap)
		return;
	trap->notice = (struct notice){ .type = NOTICE_INFORMATION,
					.producer = node->vendor_id,
					.trap_number = node->device_id };
	vport_trap_details_encode(
		&(struct vport_trap_details){ sim->ports[port].info.lid, index, number },
		trap->notice.details);
	repeat(sim, &trap->timer);
}

void sim_send_trap(struct sim *sim, uint32_t port, enum trap_number number)
{
	uint32_t sender = sim_end_port(sim, port);
	uint16_t lid = sim->ports[sender].info.lid;

	if (number == TRAP_LOCAL_CHANGE) {
		sim_trap_local_change(sim, sender, 0);
		return;
	}

	/* A TrapRepress with the wrong key is itself a violation, which must not echo for ever. */
	if (number == TRAP_BAD_M_KEY && find_trap(sim, sender, number))
		return;

	struct sim_trap *trap = open_trap(sim, sender, number);

	if (!trap)
		return;
	wire_put(trap->notice.details, number == TRAP_LINK_CHANGE ? 0 : 16, 16, lid);
	if (number >= TRAP_LINK_INTEGRITY && number <= TRAP_FLOW_CONTROL)
		port_error_details_encode(
			&(struct port_error_details){ lid, sim->ports[port].number },
			trap->notice.details);
	if (number == TRAP_SYSTEM_GUID)
		wire_put(trap->notice.details, 48, 64, node_of(sim, port)->info.system_guid);
	repeat(sim, &trap->timer);
}

void sim_set_description(struct sim *sim, uint32_t node, const char *description)
{
	struct sim_node *renamed = sim_node(sim, node);

	g_strlcpy(renamed->description, description, sizeof(renamed->description));
	for (unsigned number = 0; number <= renamed->info.port_count; number++)
		sim_trap_local_change(sim, renamed->first_port + number, DESCRIPTION_CHANGED);
}

static void drop(struct sim *sim, struct sim_trap **link)
{
	g_autofree struct sim_trap *trap = *link;

	*link = trap->next;
	sim_timer_stop(sim, &trap->timer);
}

void sim_trap_repress(struct sim *sim, uint32_t port, uint64_t tid)
{
	struct sim_trap **link = &sim->ports[port].traps;

	while (*link && (*link)->tid != tid)
		link = &(*link)->next;
	if (*link)
		drop(sim, link);
}

void sim_traps_forget(struct sim *sim, uint32_t port)
{
	while (sim->ports[port].traps)
		drop(sim, &sim->ports[port].traps);
}
