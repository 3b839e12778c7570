/*
 * Two masters that cannot hear each other cannot be fenced: their routes can mix into a loop, and
 * one can hide a reset from the other. Such episodes are counted, and excused. Once the two have
 * made contact, the fabric must be safe again within two seconds.
 */
#include "campaign/trial.h"

#define SAFE_AGAIN_US SECONDS(2)

static bool is_master(const struct manager *manager)
{
	return manager->sm && sm_status(manager->sm).state == SM_MASTER;
}

void rivalry_watch(struct trial *trial, const struct sim_write *write)
{
	bool linked[PORTS_MAX] = { 0 };

	for (unsigned i = 0; i < manager_count(trial) && !trial->rivalry.open; i++) {
		const struct manager *other = nth_manager(trial, i);

		if (other->port == write->from || !is_master(other) ||
		    trial->lives_that_wrote[i] != trial->lives[other->port])
			continue;
		world_mark_linked(trial, write->port, linked);
		if (!linked[other->port])
			continue;
		trial_tell(trial, "two masters write to one fabric");
		trial->rivalry = (struct rivalry){ .open = true };
		trial->result.rivalries++;
	}
	if (manager_at(trial, write->from) != NO_INDEX)
		trial->lives_that_wrote[manager_at(trial, write->from)] = trial->lives[write->from];
}

/* New faults may rightly keep the survivor from mending the fabric in time. */
static void judge(void *context)
{
	struct trial *trial = context;
	struct rivalry *rivalry = &trial->rivalry;

	if (!rivalry->open || sim_now(trial->sim) != rivalry->contact_us + SAFE_AGAIN_US)
		return;

	char *complaint = safety_find_breach(trial);

	if (!complaint && scenario_master(trial->scenario))
		rivalry->open = false;
	else if (trial->result.faults == rivalry->faults_at_contact && world_is_well(trial))
		trial_fail(trial, "2 s after two masters met", g_steal_pointer(&complaint));
	g_free(complaint);
}

/* A HANDOVER is how the one that yields tells the other that it has been writing. */
void rivalry_note_handover(struct trial *trial, const struct sim_transit *transit)
{
	unsigned receiver = manager_at(trial, sim_end_port(trial->sim, transit->to));

	if (!trial->rivalry.open || receiver == NO_INDEX ||
	    !is_master(nth_manager(trial, receiver)))
		return;
	trial->rivalry.contact_us = sim_now(trial->sim);
	trial->rivalry.faults_at_contact = trial->result.faults;
	sim_schedule(trial->sim, sim_now(trial->sim) + SAFE_AGAIN_US, judge, trial);
}
