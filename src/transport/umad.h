/*
 * A real port, through libibumad. Threads of its own read without pause, since the kernel drops
 * what is left unread, and put packets in an inbox. All calls belong to the core's thread.
 */
#pragma once

#include "transport/inbox.h"
#include "transport/umad_choice.h"

struct umad_options {
	bool client_only; /* claim no requests, so that another manager may share the port */
	struct inbox *inbox;
	/* Called on a reader thread when the inbox is no longer empty, or the port has failed. */
	void (*wake)(void *context);
	void *context;
};

struct transport *umad_transport_open(const struct port_choice *choice,
				      const struct umad_options *options, GError **error);
/*
 * Drops IsSM and stops the readers. The device files are left for the end of the process to close,
 * because ibsim's library crashes on a packet that arrives for a closed one.
 */
void umad_transport_close(struct transport *transport);

/* An errno value once the port can no longer be read, as when its driver is unloaded; else 0. */
int umad_transport_failure(struct transport *transport);
