/* Traps: each is repressed, says at most what to read again, and is counted against storms. */
#pragma once

#include "transport/transport.h"

struct sm;

struct traps *traps_new(void);
void traps_free(struct traps *traps);

void traps_receive(struct sm *sm, const struct smp *smp, const struct mad_address *source);

/* The link is up again, so it is no longer disabled for babbling. */
void traps_port_enabled(struct sm *sm, uint32_t port);

void traps_run(struct sm *sm);
uint64_t traps_deadline(const struct sm *sm);
