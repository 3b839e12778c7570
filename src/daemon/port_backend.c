/* A real port, on the real clock. */
#include "daemon/backend.h"
#include "daemon/kept_port.h"
#include "transport/umad.h"

struct port_backend {
	struct backend backend;
	struct log *log;
	struct inbox *inbox;
	struct sm *sm;
	bool more_waiting;
	struct log_limit overloads;
};

static void pass_packet(void *context, const struct packet *packet)
{
	struct port_backend *port = context;

	sm_receive(port->sm, packet, port->backend.now_us);
}

static bool deliver(struct backend *backend, struct sm *sm, GError **error)
{
	struct port_backend *port = (struct port_backend *)backend;
	uint64_t age_limit_us = MS(sm_settings(sm)->config->max_msg_fifo_timeout);
	uint64_t now_us = backend->now_us = g_get_monotonic_time();
	uint64_t stale_us = age_limit_us && now_us > age_limit_us ? now_us - age_limit_us : 0;

	port->sm = sm;
	port->more_waiting = inbox_deliver(port->inbox, stale_us, pass_packet, port);

	uint64_t dropped = inbox_take_dropped(port->inbox);
	int failure = umad_transport_failure(backend->transport);

	if (dropped)
		log_limited(port->log, &port->overloads, now_us, LOG_LEVEL_ERROR,
			    "Overloaded: dropped %" PRIu64
			    " packets, which their senders will repeat",
			    dropped);
	return !failure ||
	       error_set(error,
			 "port " GUID_FORMAT " can no longer be read: %s; was its driver unloaded?",
			 backend->transport->port_guid, g_strerror(failure));
}

static uint64_t schedule(struct backend *backend, uint64_t wake_us, G_GNUC_UNUSED bool hurry)
{
	return ((struct port_backend *)backend)->more_waiting ? 0 : wake_us;
}

static void close_port(struct backend *backend)
{
	g_clear_pointer(&backend->transport, umad_transport_close);
	inbox_free(((struct port_backend *)backend)->inbox);
	g_free(backend);
}

struct backend *backend_open_port(const struct config *config, struct log *log,
				  void (*wake)(void *context), void *context, GError **error)
{
	struct port_choice choice;

	if (!kept_port_choose(config->guid, &choice, error))
		return NULL;

	struct port_backend *port = g_new(struct port_backend, 1);

	*port = (struct port_backend){
		.backend = { .deliver = deliver, .schedule = schedule, .close = close_port },
		.log = log,
		.inbox = inbox_new(),
	};
	port->backend.now_us = g_get_monotonic_time();
	port->backend.transport = umad_transport_open(
		&choice, &(struct umad_options){ config->dry_run, port->inbox, wake, context },
		error);
	if (!port->backend.transport) {
		close_port(&port->backend);
		return NULL;
	}
	log_system(log, "Using %sGUID " GUID_FORMAT " (%s port %u)", config->guid ? "" : "default ",
		   choice.smi.guid, choice.smi.device, choice.smi.number);
	if (!config->dry_run)
		kept_port_store(choice.smi.guid, log);
	return &port->backend;
}
