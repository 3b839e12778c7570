/*
 * Keeps devices' congestion control as planned. These attributes travel by LID on QP1, so they have
 * a window of their own and wait until a port is in service; but the reconciler's rules are the
 * same: only a reply with status 0 counts, every failure is tried again, and a reset undoes all.
 */
#pragma once

#include "transport/transport.h"

struct config;
struct sm;

struct congestion *congestion_new(void);
void congestion_free(struct congestion *congestion);

/* Call with the old configuration, once the new one is in force. */
void congestion_configure(struct sm *sm, const struct config *before);

/* Ports may have come into service. */
void congestion_refresh(struct sm *sm);

/* What was written to this port is unknown. */
void congestion_forget(struct sm *sm, uint32_t port);

void congestion_receive(struct sm *sm, const struct packet *packet);

/* Returns when it next has work. */
uint64_t congestion_run(struct sm *sm);

/* No first try is under way or due; and besides, none that failed waits for another. */
bool congestion_is_settled(const struct sm *sm);
bool congestion_is_complete(const struct sm *sm);
