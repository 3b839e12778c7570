/*
 * Probes: the NodeInfo requests that find out what is behind a port. They decide which links exist,
 * tell a moved cable from a duplicate GUID, and tell a mute peer from a broken way to it.
 */
#pragma once

#include "sm/walker.h"

extern const struct source probe_source;

struct probes *probes_new(void);
void probes_free(struct probes *probes);

/* Begins a survey with the manager's own node. The fabric must be empty. */
void probes_start(struct sm *sm);

/* Has the port's link probed from this end, if SMPs can leave by it. */
void probes_request(struct sm *sm, uint32_t port);

/* The same for every port that is linked to the node. */
void probes_request_around(struct sm *sm, uint32_t node);

void probes_port_down(struct sm *sm, uint32_t port);

/* The port's own PortInfo was just read, so the way to it works. */
void probes_port_answered(struct sm *sm, uint32_t port);

/* Starts the retries that are due. */
void probes_run(struct sm *sm);
uint64_t probes_deadline(const struct sm *sm);

/* Whether a first try is still unanswered; whether any port waits for another. */
bool probes_are_open(const struct sm *sm);
bool probes_are_failing(const struct sm *sm);

/* Whether a port has had a first answer that the other end has yet to confirm. */
bool probes_await_claims(const struct sm *sm);
