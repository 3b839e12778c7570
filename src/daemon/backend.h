/*
 * A backend is the fabric that the daemon manages, real or simulated, with its clock. The core's
 * thread only.
 */
#pragma once

#include "sm/sm.h"

struct backend {
	struct transport *transport;
	struct sim *sim; /* NULL on a real fabric */
	uint64_t now_us; /* the core's clock, as of the last delivery */

	/* Moves the clock on and gives the core its packets. False if the port is gone for good. */
	bool (*deliver)(struct backend *backend, struct sm *sm, GError **error);

	/*
	 * When the next turn is due on the machine's monotonic clock, or NEVER, given that the core
	 * wants it at `wake_us` on its own. `hurry` says that it waits for nothing but the fabric.
	 */
	uint64_t (*schedule)(struct backend *backend, uint64_t wake_us, bool hurry);

	void (*close)(struct backend *backend);
};

/* `wake` asks for a turn at once, from any thread. */
struct backend *backend_open_port(const struct config *config, struct log *log,
				  void (*wake)(void *context), void *context, GError **error);

struct backend *backend_open_sim(const struct config *config, struct log *log, GError **error);
