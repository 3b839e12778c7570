/* Serves a simulated fabric, in real time, to programs under the preload library. One thread. */
#pragma once

#include "cli/sim/raw_port.h"
#include "preload/protocol.h"
#include "sim/sim.h"

/* Until `stop` is readable. */
void sim_server_run(struct sim *sim, int listener, int stop);

struct agent {
	struct connection *port;
	struct sim_client *client; /* NULL while the slot is free */
};

struct connection {
	struct sim_server *server;
	int socket;
	int32_t handle;
	bool closed;
	GByteArray *input, *output;
	size_t output_sent;

	uint32_t port;	/* if it opened one; else NO_INDEX */
	uint64_t guest; /* the GUID of the guest that it runs as, or 0 */
	struct agent agents[SIM_AGENTS_MAX];
	int32_t controls; /* the handle of the port whose calls it makes, or 0 */
	struct sim_client *issm;
	struct raw_port *raw;
};

struct sim_server {
	struct sim *sim;
	GPtrArray *connections;
	int32_t handles_made;
};

/* Carries out one message, and queues the answer. */
void connection_answer(struct connection *connection, const struct sim_message *message,
		       const uint8_t *payload);
