/*
 * Discovery fills the fabric with what devices say, and tells of every change as an event. It reads
 * whatever the survey marks stale, all the time and beside any other work. The core's thread only.
 */
#pragma once

#include "discovery/reads.h"
#include "discovery/traps.h"

struct discovery {
	struct walkers *walkers;
	struct survey survey;
	struct flaps flaps;
	struct presence presence;
	struct probes probes;
	struct vendor vendor;
	struct reads reads;
	struct periodic_check periodic;
	struct vports vports;
	struct traps traps;
	uint64_t vports_due_us;
};

/* Its walker is made first, and so goes before any other. */
struct discovery *discovery_new(struct sender *sender, struct walkers *walkers);
void discovery_free(struct discovery *discovery);

/* Forgets the fabric, and reads it again from the manager's own port. */
void discovery_restart(struct discovery *discovery);

/* Call when the settings have changed. */
void discovery_configure(struct discovery *discovery);

/* Starts what its timers have made due. An inactive manager repeats nothing that failed. */
void discovery_run(struct discovery *discovery, bool active);
uint64_t discovery_deadline(const struct discovery *discovery, bool active);

/* Once everything has been read, the nodes that cannot be reached have left. */
void discovery_conclude(struct discovery *discovery);

/* Nothing is being read, and no first try or quick retry is outstanding. */
bool discovery_is_complete(const struct discovery *discovery);

/* No device and no link waits for another try. */
bool discovery_has_no_failures(const struct discovery *discovery);
