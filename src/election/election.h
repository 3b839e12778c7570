/*
 * The election decides who is master, from what the other managers say, the state of our own port
 * and the time. A manager writes nothing until a whole survey has found no rival, and one that
 * finds a better manager hands over to it. The election touches no table: it tells its decisions as
 * events. The core's thread only.
 */
#pragma once

#include "election/moves.h"

struct election *election_new(struct discovery *discovery, struct requester *requester,
			      struct store *store);
void election_free(struct election *election);

void election_start(struct election *election);
void election_run(struct election *election);
uint64_t election_deadline(const struct election *election);

/* Hands over, if we are master. That is done or given up once election_has_stopped. */
void election_stop(struct election *election);
bool election_has_stopped(const struct election *election);

void election_set_priority(struct election *election, uint8_t priority);

/* Whether the survey and the polls are complete enough to choose a role. */
bool election_can_choose(const struct election *election);

/* Whom a manager that is discovering should stand by for, or NULL. */
struct remote_sm *election_find_leader(const struct election *election);

/* Whether another master is about, so that nothing should be written yet. */
bool election_is_contested(const struct election *election);

/* A poll described its sender. That is only a hint of where to look, but it needs no trap. */
void election_heard_from(struct election *election, const struct sm_info *sender);
