/*
 * A standby's copy of what the master knows, kept up by trusted SA queries, so that any master
 * will do. It runs on the core's thread. Replies are untrusted, and may be cut short.
 */
#pragma once

#include "election/reading.h"
#include "sa/sa.h"

struct mirror;

/* The requester outlives it. */
struct mirror *mirror_new(struct requester *requester, struct log *log);
void mirror_free(struct mirror *mirror);

/* Sends what is due to the master, whose LID is 0 if there is none. Returns when it next has work.
 */
uint64_t mirror_run(struct mirror *mirror, const struct config *config,
		    const struct mad_address *master, uint64_t now_us);

/* Both give up the reading under way, and the next starts at once. A reset forgets the copy. */
void mirror_pause(struct mirror *mirror);
void mirror_reset(struct mirror *mirror);

/* The end ports in order of LID. Valid until the next call that is not const. */
const struct mirror_port *mirror_ports(const struct mirror *mirror, size_t *count);

struct mirror_status {
	uint64_t rounds;	 /* whole readings so far; the contents change only when it rises */
	uint64_t read_at_us;	 /* when the last one ended */
	uint64_t readings_ended; /* whole or not */
	uint64_t queries, bytes;
	const char *problem; /* why the latest reading failed or has gaps, or NULL */
};

struct mirror_status mirror_status(const struct mirror *mirror);

/* On takeover, once the view is serving: gives the SA the groups, with their MLIDs, and the rest.
 */
void mirror_hand_over(const struct mirror *mirror, struct sa *sa, const struct config *config,
		      uint64_t now_us);
