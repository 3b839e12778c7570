/* Guests that come, migrate and go, on devices with any reading of the inferred facts. */
#include "campaign/trial.h"
#include "sim/vports.h"

enum { FIRST_GUID = 0x9000 };

/* From the manager's last look at a guest to the arrival of its Set, with a late reply between. */
#define ACTIVATION_US MS(250)

static uint64_t guid_of(unsigned guest)
{
	return FIRST_GUID + guest;
}

static unsigned draw_reading(struct trial *trial)
{
	static const unsigned arming[] = { 0, SIM_VPORT_NEEDS_ARMED, SIM_VPORT_REFUSES_ARMED };
	static const unsigned clearing[] = { 0, SIM_VPORT_ZERO_CLEARS, SIM_VPORT_READ_CLEARS,
					     SIM_VPORT_NOTHING_CLEARS };
	unsigned reading = draw(trial, UINT8_MAX) &
			   (SIM_VPORT_INDEX_LOW | SIM_VPORT_HIDDEN_WHILE_OFF | SIM_VPORT_OWN_TABLE);

	reading |= arming[draw(trial, G_N_ELEMENTS(arming))];
	reading |= clearing[draw(trial, G_N_ELEMENTS(clearing))];
	return one_in(trial, 8) ? reading | SIM_VPORT_INDEX_ELSEWHERE << draw(trial, 3) : reading;
}

bool guests_have_misfit(const struct trial *trial)
{
	for (uint32_t node = 0; node < sim_node_count(trial->sim); node++)
		if (sim_node(trial->sim, node)->vport_reading >= SIM_VPORT_INDEX_ELSEWHERE)
			return true;
	return false;
}

static bool can_host(const struct trial *trial, uint32_t port)
{
	return !is_on_switch(trial, port) && is_end_port(trial, port) &&
	       general_info_has(&node_of_port(trial, port)->general, GENERAL_CAP_VIRTUALIZATION);
}

static void start_guest(struct trial *trial, unsigned guest)
{
	uint32_t chosen = NO_INDEX, seen = 0;

	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		if (can_host(trial, port) && !sim_guest_on(trial->sim, port, guid_of(guest)) &&
		    one_in(trial, ++seen))
			chosen = port;
	if (chosen == NO_INDEX)
		return;
	trial_tell(trial, "start guest %u on %s", guest, node_of_port(trial, chosen)->description);
	trial->ports[chosen].hosted |= BIT(guest);
	sim_add_vport(trial->sim, chosen, guid_of(guest), guest % 3, NULL);
}

void guests_prepare(struct trial *trial)
{
	trial->has_guests = one_in(trial, 3);
	for (uint32_t index = 0; trial->has_guests && index < sim_node_count(trial->sim); index++) {
		struct sim_node *node = sim_node(trial->sim, index);

		if (node->description[0] != 'H' || one_in(trial, 3))
			continue;
		node->info.device_id = DEVICE_CONNECTX7;
		node->general.word0 |= BIT(GENERAL_CAP_VIRTUALIZATION);
		node->vport_reading = draw_reading(trial);
		trial_tell(trial, "%s has reading 0x%x", node->description, node->vport_reading);
	}
	for (unsigned guest = 0; trial->has_guests && guest < GUESTS; guest++) {
		trial->ports[FIRST_GUEST + guest].own_guid = guid_of(guest);
		if (one_in(trial, 2))
			start_guest(trial, guest);
	}
}

void guests_change(struct trial *trial)
{
	for (unsigned left = 1 + draw(trial, 4); trial->has_guests && left; left--) {
		unsigned guest = draw(trial, GUESTS);
		struct sim_vport *running = sim_find_vport(trial->sim, guid_of(guest));

		if (!running || !one_in(trial, 3))
			start_guest(trial, guest);
		scenario_run_for(trial->scenario, draw(trial, 4 << draw(trial, 17)));
		if (running) {
			trial_tell(trial, "stop guest %u on %s", guest,
				   node_of_port(trial, running->port)->description);
			trial->ports[running->port].guest_left_us[guest] = sim_now(trial->sim);
			sim_remove_vport(trial->sim, running);
		}
	}
}

/* A Set names an index, so one that was on its way when its guest left reaches the next guest. */
bool guests_set_missed(const struct trial *trial, const struct sim_write *write)
{
	struct vport_info set;

	if (write->request->attribute != ATTR_VPORT_INFO)
		return false;
	vport_info_decode(&set, write->request->data);
	if (set.state != LINK_ACTIVE || set.guid < FIRST_GUID || set.guid >= guid_of(GUESTS))
		return false;

	uint64_t left_us = trial->ports[write->port].guest_left_us[set.guid - FIRST_GUID];

	return left_us && sim_now(trial->sim) < left_us + ACTIVATION_US;
}

bool guests_were_granted(const struct trial *trial, uint32_t port, uint16_t key)
{
	for (unsigned guest = 0; guest < GUESTS; guest++)
		if (trial->ports[port].hosted & BIT(guest) &&
		    safety_was_granted(&trial->ports[FIRST_GUEST + guest], key))
			return true;
	return false;
}

bool guests_may_have_lid(const struct trial *trial, uint32_t port, unsigned lid)
{
	for (uint32_t other = 0; other < sim_port_count(trial->sim); other++) {
		const struct port_info *info = &sim_port(trial->sim, other)->info;

		if (is_end_port(trial, other) && info->state == LINK_ACTIVE &&
		    (unsigned)info->lid >> info->lmc == lid >> info->lmc)
			return false;
	}
	return trial->ports[port].hosted;
}

/* NULL unless it is Active on this port. */
static const struct sim_vport *active_guest(const struct trial *trial, uint32_t port,
					    unsigned guest)
{
	const struct sim_vport *vport = sim_guest_on(trial->sim, port, guid_of(guest));

	return vport && vport->info.state == LINK_ACTIVE ? vport : NULL;
}

enum standing guests_standing(const struct trial *trial, uint32_t port, unsigned partition)
{
	enum standing highest = NO_MEMBER;

	for (unsigned guest = 0; guest < GUESTS; guest++)
		if (active_guest(trial, port, guest))
			highest = MAX(highest,
				      trial->rules.membership[FIRST_GUEST + guest][partition]);
	return highest;
}

char *guests_find_breach(const struct trial *trial, uint32_t port)
{
	for (unsigned guest = 0; guest < GUESTS; guest++) {
		const struct sim_vport *vport = active_guest(trial, port, guest);

		for (unsigned place = 0; vport && place < SIM_VPORT_PKEYS; place++)
			if (vport->pkeys[place] & PKEY_DEFAULT &&
			    !safety_was_granted(&trial->ports[FIRST_GUEST + guest],
						vport->pkeys[place]))
				return audit_complain(
					trial->sim, port,
					"has guest %u with P_Key 0x%04x, never granted", guest,
					vport->pkeys[place]);
	}
	return NULL;
}

char *guests_check_keys(const struct trial *trial, uint32_t port)
{
	for (unsigned guest = 0; guest < GUESTS; guest++) {
		const struct sim_vport *vport = active_guest(trial, port, guest);

		for (unsigned partition = 0; vport && partition <= TENANTS; partition++)
			for (enum standing kind = LIMITED_MEMBER; kind <= FULL_MEMBER; kind++)
				if (sim_vport_has_pkey(vport, partition_key(partition, kind)) !=
				    (trial->rules.membership[FIRST_GUEST + guest][partition] ==
				     kind))
					return audit_complain(
						trial->sim, port,
						"has guest %u wrong about P_Key 0x%04x", guest,
						partition_key(partition, kind));
	}
	return NULL;
}
