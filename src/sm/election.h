/*
 * Who is master. A manager writes nothing until a whole survey has found no rival, and one that
 * finds a better manager hands over to it.
 */
#pragma once

#include "transport/transport.h"

struct sm;

struct election {
	GArray *peers; /* struct peer, in order of port */
	uint8_t priority;
	uint32_t activity_count;
	uint64_t leader_guid; /* whom we stand by for, or were handed mastership by */
	bool leader_lost;     /* so its silence no longer counts as being busy */
	bool vacancy;	      /* we stood by for nobody, and must not do so again */
	bool handing_over, acknowledge, stopping, contested, own_port_down;
	uint64_t contested_until_us, prod_us, survey_us, deadline_us, stop_us;
	uint64_t handover_retry_us;
	char *note;
};

struct election *election_new(void);
void election_free(struct election *election);

void election_start(struct sm *sm);
void election_run(struct sm *sm);
void election_stop(struct sm *sm);

/* A Get or Set of SMInfo from another manager. */
void election_receive(struct sm *sm, const struct smp *smp, const struct mad_address *source);

/* Whether another master is about, so that no pass should begin yet. */
bool election_is_contested(const struct sm *sm);

struct sm_info election_own_info(const struct sm *sm);

/* The master's port while we stand by for it, else NO_INDEX. */
uint32_t election_master_port(const struct sm *sm);

/* Keep the list of peers in step with the end ports, and have their SMInfo read again. */
void election_port_seen(struct sm *sm, uint32_t port);
void election_port_gone(struct sm *sm, uint32_t port);
void election_poll(struct sm *sm, uint32_t port);
void election_poll_all(struct sm *sm);

/* For the file that answers other managers: the moves that a SMInfo Set can ask for. */
void election_take_over(struct sm *sm, uint64_t from_guid);
void election_discover(struct sm *sm);
void election_deactivate(struct sm *sm);
