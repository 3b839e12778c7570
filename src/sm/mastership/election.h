/*
 * Who is master. A manager writes nothing until a whole survey has found no rival, and one that
 * finds a better manager hands over to it.
 */
#pragma once

#include "transport/transport.h"

struct sm;

/* How often a standby reads its own port and the master's. */
enum { ELECTION_WATCH_MS = 500 };

struct election {
	GArray *peers; /* struct peer, in order of port */
	uint8_t priority;
	uint32_t activity_count;
	uint64_t leader_guid; /* whom we stand by for, or were handed mastership by */
	bool leader_lost;     /* so its silence no longer counts as being busy */
	bool vacancy;	      /* we stood by for nobody, and must not do so again */
	bool acknowledge;     /* the former master is owed an ACKNOWLEDGE */
	bool contested;	      /* a worse manager is master too */
	bool handing_over, stopping, needs_heir, own_port_down;
	unsigned prod_gap_ms;
	unsigned reminders; /* tries left to tell the master we yielded to that we wrote too */
	uint64_t contested_until_us, prod_us, watch_us, search_us, remind_us, survey_us, stop_us;
	uint64_t surveyed_us; /* when the survey was first complete; 0 until then */
	uint64_t deadline_us;
	char *note;
};

struct election *election_new(void);
void election_free(struct election *election);

void election_start(struct sm *sm);
void election_run(struct sm *sm);
void election_stop(struct sm *sm);
void election_set_priority(struct sm *sm, uint8_t priority);

/* A Get or Set of SMInfo from another manager. */
void election_receive(struct sm *sm, const struct smp *smp, const struct mad_address *source);

/* Whether another master is about, so that no pass should begin yet. */
bool election_is_contested(const struct sm *sm);
void election_end_contest(struct sm *sm);

struct sm_info election_own_info(const struct sm *sm);

/* The master's port while we stand by for it, else NO_INDEX. */
uint32_t election_master_port(const struct sm *sm);

/* Keep the list of peers in step with the end ports, and have their SMInfo read again. */
void election_port_seen(struct sm *sm, uint32_t port);
void election_port_gone(struct sm *sm, uint32_t port);
void election_poll(struct sm *sm, uint32_t port);
void election_poll_all(struct sm *sm);

/* A poll described its sender. That is only a hint of where to look, but it needs no trap. */
void election_heard_from(struct sm *sm, const struct sm_info *sender);
