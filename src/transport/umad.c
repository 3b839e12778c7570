#include "transport/umad.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
	READ_TIMEOUT_MS = 100, /* how soon a reader sees that it should stop */
	DRAIN_MS = 300,
	READ_FAILURES_MAX = 100,
	READ_FAILURE_PAUSE_MS = 10,
};

#define SM_METHODS (BIT(MAD_GET) | BIT(MAD_SET) | BIT(MAD_TRAP))
#define SA_METHODS \
	(BIT(MAD_GET) | BIT(MAD_SET) | BIT(MAD_GET_TABLE) | BIT(MAD_GET_MULTI) | BIT(MAD_DELETE))

static const struct agent_kind {
	uint8_t mgmt_class, version, rmpp_version;
	bool on_qp0;
	uint64_t methods; /* of the requests that it claims */
} agent_kinds[] = {
	{ MAD_CLASS_SM_DIRECTED, 1, 0, true, SM_METHODS }, { MAD_CLASS_SM, 1, 0, true, SM_METHODS },
	{ MAD_CLASS_SA, 2, 1, false, SA_METHODS },	   { MAD_CLASS_PERF, 1, 0, false, 0 },
	{ MAD_CLASS_CONGESTION, 2, 0, false, 0 },	   { MAD_CLASS_MELLANOX, 1, 0, false, 0 },
};

/* Room for libibumad's header and a MAD. */
struct buffer {
	void *umad;
	size_t room;
};

/* An open device file and its reader. */
struct channel {
	struct umad_transport *port;
	int id; /* negative while closed */
	GThread *reader;
};

struct umad_transport {
	struct transport transport;
	struct umad_options options;
	struct channel smi, gsi; /* `gsi` stays closed unless the port is two devices */
	struct {
		int channel, id;
	} agents[G_N_ELEMENTS(agent_kinds)];
	char issm_path[PATH_MAX];
	int issm;
	struct buffer outgoing;
	atomic_bool stopping;
	atomic_int failure;
};

/* Drops what the buffer held. */
static void buffer_resize(struct buffer *buffer, size_t room)
{
	if (room == buffer->room)
		return;
	g_free(buffer->umad);
	*buffer = (struct buffer){ g_malloc0(umad_size() + room), room };
}

static struct mad_address read_address(void *umad)
{
	const ib_mad_addr_t *from = umad_get_mad_addr(umad);
	struct mad_address address = {
		.lid = be16toh(from->lid),
		.qp = be32toh(from->qpn),
		.sl = from->sl,
		.path_bits = from->path_bits,
		.pkey_index = (uint16_t)umad_get_pkey(umad),
		.has_grh = from->grh_present,
	};

	if (address.has_grh) {
		memcpy(address.gid, from->gid, sizeof(address.gid));
		address.gid_index = from->gid_index;
		address.hop_limit = from->hop_limit;
		address.traffic_class = from->traffic_class;
		address.flow_label = be32toh(from->flow_label);
	}
	return address;
}

static void write_address(void *umad, const struct mad_address *address)
{
	ib_mad_addr_t *to = umad_get_mad_addr(umad);
	uint32_t q_key = address->q_key || !address->qp ? address->q_key : GSI_Q_KEY;

	memset(umad, 0, umad_size());
	umad_set_addr(umad, address->lid, (int)address->qp, address->sl, (int)q_key);
	umad_set_pkey(umad, address->pkey_index);
	to->path_bits = address->path_bits;
	if (address->has_grh) {
		to->grh_present = 1;
		memcpy(to->gid, address->gid, sizeof(to->gid));
		to->gid_index = address->gid_index;
		to->hop_limit = address->hop_limit;
		to->traffic_class = address->traffic_class;
		to->flow_label = htobe32(address->flow_label);
	}
}

/* Returns 0 or an errno value. */
static int read_one(struct channel *channel, struct buffer *buffer)
{
	const struct umad_options *options = &channel->port->options;
	int length = (int)buffer->room;
	int result = umad_recv(channel->id, buffer->umad, &length, READ_TIMEOUT_MS);

	/* The message stays at the head of the kernel's queue until there is room for it. */
	if (result == -ENOSPC && length > (int)buffer->room) {
		buffer_resize(buffer, length);
		return 0;
	}
	if (result < 0)
		return result == -ETIMEDOUT || result == -EAGAIN ? 0 : -result;

	bool timed_out = umad_status(buffer->umad) != 0;
	struct packet packet = {
		.address = read_address(buffer->umad),
		.timed_out = timed_out,
		.length = timed_out ? MAD_HEADER_SIZE : MIN((size_t)length, buffer->room),
		.mad = umad_get_mad(buffer->umad),
	};

	if (length >= MAD_HEADER_SIZE && inbox_put(options->inbox, &packet, g_get_monotonic_time()))
		options->wake(options->context);
	buffer_resize(buffer, MAD_SIZE);
	return 0;
}

/* Replies may still be on their way, and ibsim's library can hang if one arrives during exit. */
static void drain(struct channel *channel, struct buffer *buffer)
{
	gint64 end_us = g_get_monotonic_time() + (gint64)MS(DRAIN_MS);
	int length;

	do
		length = (int)buffer->room;
	while (umad_recv(channel->id, buffer->umad, &length, READ_TIMEOUT_MS) >= 0 &&
	       g_get_monotonic_time() < end_us);
}

static void *read_until_stopped(void *data)
{
	struct channel *channel = data;
	struct umad_transport *port = channel->port;
	struct buffer buffer = { 0 };
	sigset_t signals;

	/* libibumad reports an interrupted wait as a failure of the device. */
	sigfillset(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);

	buffer_resize(&buffer, MAD_SIZE);
	for (unsigned failures = 0; !port->stopping && !port->failure;) {
		int failure = read_one(channel, &buffer);

		failures = failure ? failures + 1 : 0;
		if (failures == READ_FAILURES_MAX) {
			port->failure = failure;
			port->options.wake(port->options.context);
		} else if (failure) {
			g_usleep(MS(READ_FAILURE_PAUSE_MS));
		}
	}
	drain(channel, &buffer);
	g_free(buffer.umad);
	return NULL;
}

static int send_packet(struct transport *transport, const struct packet *packet,
		       unsigned timeout_ms, unsigned retries)
{
	struct umad_transport *port = (struct umad_transport *)transport;
	struct buffer *buffer = &port->outgoing;
	struct mad_header header;
	size_t kind = 0;

	mad_header_decode(&header, packet->mad);
	while (agent_kinds[kind].mgmt_class != header.mgmt_class)
		INVARIANT(++kind < G_N_ELEMENTS(agent_kinds));

	buffer_resize(buffer, MAX(packet->length, MAD_SIZE));
	write_address(buffer->umad, &packet->address);

	uint8_t *mad = umad_get_mad(buffer->umad);

	memcpy(mad, packet->mad, packet->length);
	memset(mad + packet->length, 0, buffer->room - packet->length);
	errno = 0;
	if (umad_send(port->agents[kind].channel, port->agents[kind].id, buffer->umad,
		      (int)packet->length, (int)timeout_ms, (int)retries) == 0)
		return 0;
	return errno ? errno : EIO;
}

/* The port shows IsSM for as long as its issm device is open. */
static int announce(struct transport *transport, bool is_sm)
{
	struct umad_transport *port = (struct umad_transport *)transport;

	if (is_sm && port->issm < 0) {
		/* Without O_NONBLOCK this would wait for another holder to leave. */
		port->issm = open(port->issm_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
		return port->issm < 0 ? errno : 0;
	}
	if (!is_sm && port->issm >= 0) {
		close(port->issm);
		port->issm = -1;
	}
	return 0;
}

static bool open_channel(struct channel *channel, const struct local_port *where, GError **error)
{
	errno = 0;
	channel->id = umad_open_port(where->device, where->number);
	if (channel->id >= 0)
		return true;

	int failure = errno ? errno : -channel->id;

	return error_set(error, "cannot open %s port %u: %s; %s", where->device, where->number,
			 g_strerror(failure),
			 failure == EACCES || failure == EPERM ? "weftd must run as root"
							       : "is the ib_umad module loaded?");
}

/* Linux gives EINVAL for a method that another agent has claimed. */
static const char *registration_hint(int failure, bool claims)
{
	if (failure == EINVAL && claims)
		return "; is another subnet manager running on this port?";
	if (failure == EPROTONOSUPPORT)
		return "; a virtual function cannot host a subnet manager";
	if (failure == EACCES || failure == EPERM)
		return "; does SELinux allow weftd to manage the subnet?";
	return failure == EPIPE || failure == ENODEV ? "; was its driver unloaded?" : "";
}

static bool register_agents(struct umad_transport *port, const struct local_port *where,
			    GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(agent_kinds); i++) {
		const struct agent_kind *kind = &agent_kinds[i];
		long methods[16 / sizeof(long)] = { (long)kind->methods };
		int channel = kind->on_qp0 || port->gsi.id < 0 ? port->smi.id : port->gsi.id;
		bool claims = kind->methods && !port->options.client_only;

		errno = 0;
		port->agents[i].channel = channel;
		port->agents[i].id = umad_register(channel, kind->mgmt_class, kind->version,
						   kind->rmpp_version, claims ? methods : NULL);

		/* libibumad returns -EPERM for every failure, and leaves the cause in errno. */
		int failure = errno;

		if (port->agents[i].id < 0)
			return error_set(
				error,
				"cannot register for management class 0x%02x on %s port %u: %s%s",
				kind->mgmt_class, where->device, where->number, g_strerror(failure),
				registration_hint(failure, claims));
	}
	return true;
}

static bool open_devices(struct umad_transport *port, const struct port_choice *choice,
			 GError **error)
{
	const struct local_port *smi = &choice->smi;
	bool split = strcmp(smi->device, choice->gsi.device) != 0;

	if (!open_channel(&port->smi, smi, error) ||
	    (split && !open_channel(&port->gsi, &choice->gsi, error)))
		return false;
	if (umad_get_issm_path(smi->device, smi->number, port->issm_path, PATH_MAX) < 0)
		return error_set(error, "%s port %u has no issm device", smi->device, smi->number);
	return register_agents(port, smi, error);
}

struct transport *umad_transport_open(const struct port_choice *choice,
				      const struct umad_options *options, GError **error)
{
	struct umad_transport *port = g_new0(struct umad_transport, 1);

	port->transport =
		(struct transport){ choice->smi.guid, choice->smi.number, send_packet, announce };
	port->options = *options;
	port->smi = port->gsi = (struct channel){ .port = port, .id = -1 };
	port->issm = -1;
	if (!open_devices(port, choice, error)) {
		umad_transport_close(&port->transport);
		return NULL;
	}
	port->smi.reader = g_thread_new("weft-reader", read_until_stopped, &port->smi);
	if (port->gsi.id >= 0)
		port->gsi.reader = g_thread_new("weft-reader", read_until_stopped, &port->gsi);
	return &port->transport;
}

static void await_reader(struct channel *channel)
{
	if (channel->reader)
		g_thread_join(channel->reader);
}

void umad_transport_close(struct transport *transport)
{
	struct umad_transport *port = (struct umad_transport *)transport;

	announce(transport, false);
	port->stopping = true;
	await_reader(&port->smi);
	await_reader(&port->gsi);
	g_free(port->outgoing.umad);
	g_free(port);
}

int umad_transport_failure(struct transport *transport)
{
	return ((struct umad_transport *)transport)->failure;
}
