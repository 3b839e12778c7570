/*
 * A directed route names ports and no device, so an SMP goes astray when a cable is moved unseen.
 * The trail records when SMPs last crossed each cable and reached each node, so that the harm of a
 * move can be bounded. It also compares each reply's return path with the recorded links.
 */
#pragma once

#include "smp/dr_paths.h"

struct trail {
	struct dr_paths *paths;
	struct trail_port {
		uint64_t confirmed_us; /* when its cable was last known to lead where it is recorded
					*/
		uint64_t passed_us;    /* an SMP left here for somewhere past the next device */
		uint64_t set_passed_us;
		bool strayed;	 /* a reply's return path was at odds with the recorded link */
		bool misreports; /* and yet a probe confirmed it, so return paths say nothing here
				  */
	} * ports;
	uint64_t *touched_us; /* by node: an SMP for it, other than a look at its SwitchInfo */
};

void trail_init(struct trail *trail, struct dr_paths *paths);

/* The step is on the wire, or may be until the given time. */
void trail_note(struct trail *trail, const struct step *step, uint64_t until_us);

/* The first port on a step's way whose cable, by the reply, leads elsewhere; or NO_INDEX. */
uint32_t trail_find_stray(struct trail *trail, const struct step *step, const struct smp *reply);

/* A reading that was asked for at this time shows that the cable has not been moved. */
void trail_note_steady(struct trail *trail, uint32_t port, uint64_t sent_us);

/* A probe that was sent at this time found the recorded peer. */
void trail_confirm(struct trail *trail, uint32_t port, uint64_t sent_us);
