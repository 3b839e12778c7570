/*
 * Serves the raw part of the protocol: it turns a host's messages into calls of sim/raw.h, and
 * queues the port's packets and changes of state for it. One thread.
 */
#pragma once

#include "preload/raw_protocol.h"
#include "sim/sim.h"
#include "sim/vports.h"

struct raw_port;

/* Messages for the host are appended to `output`. NULL if the function has a host already. */
struct raw_port *raw_port_open(struct sim *sim, uint32_t port, unsigned function,
			       GByteArray *output);
void raw_port_close(struct raw_port *raw);

/* False if the message is malformed. */
bool raw_port_take(struct raw_port *raw, const struct sim_message *message, const uint8_t *payload);

/* Queues the port's state, if the host has not been told it. */
void raw_port_report(struct raw_port *raw);

/* What Linux shows of a port in sysfs. */
struct sim_port_report port_report(const struct sim *sim, uint32_t index);

/* Changes such a report into what a guest on that port sees. */
void port_report_as_guest(const struct sim *sim, const struct sim_vport *guest,
			  struct sim_port_report *report);
