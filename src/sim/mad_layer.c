/*
 * Does what Linux does between a program and its port: it checks MADs, assigns TIDs, retries,
 * reports timeouts and holds IsSM.
 */
#include <errno.h>

#include "base/rng.h"
#include "sim/internal.h"
#include "sim/vports.h"

enum {
	RMPP_BIT = 192,
	RMPP_HEADER_END = 36,
	RMPP_ACTIVE = 1,
	RMPP_FIRST = 2,
	RMPP_LAST = 4,
	RMPP_ACK_WAIT_MS = 2000,
	RMPP_CLEANUP_MS = 10000,
	CLAIMS_MAX = 4,
};

struct sim_client {
	struct transport transport;
	struct sim *sim;
	struct sim_client *next; /* at the same port */
	uint32_t port;
	uint64_t guest; /* its GUID, or 0 on the physical port */
	uint32_t high_tid;
	sim_receiver *receive;
	void *context;
	bool holds_issm;
	bool removed; /* with its adapter, for good */
	unsigned pending_count, claim_count;
	struct {
		uint8_t mgmt_class;
		uint64_t methods;
	} claims[CLAIMS_MAX];
};

/*
 * A request that waits for its reply, an RMPP reply that waits for its acknowledgement, or the
 * record of an RMPP reply that was received.
 */
struct pending {
	struct sim_timer timer;
	uint64_t tid;
	uint32_t port;
	uint16_t reply_to;   /* the destination of a reply; 0 for a request */
	uint16_t reply_from; /* the source of a received reply; else 0 */
	uint8_t mgmt_class;

	struct sim_client *client;
	unsigned timeout_ms, retries;
	bool expects_answer; /* sent with a timeout, so no acknowledgement completes it */
	struct packet packet;
};

static guint pending_hash(gconstpointer key)
{
	const struct pending *pending = key;

	return rng_mix(pending->tid) + pending->reply_to;
}

static gboolean pending_equal(gconstpointer left, gconstpointer right)
{
	const struct pending *a = left, *b = right;

	return a->tid == b->tid && a->port == b->port && a->reply_to == b->reply_to &&
	       a->reply_from == b->reply_from && a->mgmt_class == b->mgmt_class;
}

GHashTable *sim_pending_new(void)
{
	return g_hash_table_new(pending_hash, pending_equal);
}

/* Leaves the freeing to the caller. */
static void withdraw(struct sim *sim, struct pending *pending)
{
	sim_timer_stop(sim, &pending->timer);
	g_hash_table_remove(sim->pending, pending);
	pending->client->pending_count--;
}

static void expire(struct sim *sim, struct sim_timer *timer)
{
	struct pending *pending = (struct pending *)timer;
	struct sim_client *client = pending->client;

	if (pending->retries) {
		pending->retries--;
		sim_timer_start(sim, timer, sim->now_us + MS(pending->timeout_ms));
		sim_transmit(sim, client, client->port, client->guest, &pending->packet, true);
		return;
	}

	/* A copy of its own, so that a sanitizer catches whoever reads past the header. */
	g_autofree uint8_t *header = g_memdup2(pending->packet.mad, MAD_HEADER_SIZE);
	struct packet notice = { pending->packet.address, true, MAD_HEADER_SIZE, header };

	withdraw(sim, pending);
	g_free(pending);
	sim->stats.timeouts++;
	client->receive(client->context, &notice);
}

static bool is_rmpp(const uint8_t *mad, size_t length)
{
	return mad[1] == MAD_CLASS_SA && length >= RMPP_HEADER_END &&
	       wire_get(mad, RMPP_BIT + 21, 3) & RMPP_ACTIVE;
}

static const char *check_directed(const struct sim_client *client, const struct packet *packet)
{
	struct smp smp;
	unsigned own = client->transport.port_number;

	if (packet->length < MAD_SIZE)
		return "a directed SMP without its paths";
	smp_decode(&smp, packet->mad);
	if (smp.hop_count > SMP_HOPS_MAX)
		return "more than 63 hops";
	if (packet->address.lid != LID_PERMISSIVE || smp.dr_slid != LID_PERMISSIVE ||
	    smp.dr_dlid != LID_PERMISSIVE)
		return "a directed SMP needs the permissive LID as destination, DrSLID and DrDLID";
	if (is_response(smp.method) != !!(smp.status & MAD_STATUS_RETURNING))
		return "the direction bit does not fit the method";
	if (is_response(smp.method))
		return smp.hop_pointer != smp.hop_count + 1 ||
				       (own && smp.hop_count &&
					smp.return_path[smp.hop_count] != own)
			       ? "a directed reply must keep the request's HopPointer and paths"
			       : NULL;
	if (smp.hop_pointer)
		return "a directed request must have HopPointer 0";
	if (own && smp.hop_count && smp.initial_path[1] != own)
		return "a directed route must leave by the port that was opened";
	return NULL;
}

static bool needs_grh(const struct sim_client *client)
{
	const struct sim_vport *guest = sim_guest_on(client->sim, client->port, client->guest);

	return guest && !guest->info.lid_required;
}

/* The rule that a packet breaks, or NULL. */
static const char *check(const struct sim_client *client, const struct packet *packet)
{
	if (packet->length < RMPP_HEADER_END)
		return "a MAD shorter than its headers";
	if (packet->length > MAD_SIZE && !is_rmpp(packet->mad, packet->length))
		return "more than 256 bytes without RMPP";
	if (is_sm_class(packet->mad[1]) != (packet->address.qp == 0))
		return "SMPs go to QP0, and nothing else does";
	if (client->guest && !packet->address.qp)
		return "a guest may send no SMPs";
	if (client->guest && !packet->address.has_grh && needs_grh(client))
		return "a guest without a LID of its own needs a GRH";
	return packet->mad[1] == MAD_CLASS_SM_DIRECTED ? check_directed(client, packet) : NULL;
}

/* The receiver gets the whole message behind the first segment's header. */
static void mark_first_segment(uint8_t *mad, size_t length)
{
	enum { SA_HEADER_END = 56, SEGMENT_DATA = MAD_SIZE - SA_HEADER_END };
	size_t data = MAX(length, SA_HEADER_END) - SA_HEADER_END;
	size_t segments = MAX(1, (data + SEGMENT_DATA - 1) / SEGMENT_DATA);

	wire_put(mad, RMPP_BIT, 16, 0x0101); /* version 1, a data segment */
	wire_put(mad, RMPP_BIT + 21, 3, RMPP_ACTIVE | RMPP_FIRST | (segments == 1 ? RMPP_LAST : 0));
	wire_put(mad, RMPP_BIT + 32, 32, 1);
	wire_put(mad, RMPP_BIT + 64, 32, data + segments * (SA_HEADER_END - RMPP_HEADER_END));
}

/* The packet as it goes on the wire, after a record of it. */
static struct pending *prepare(struct sim_client *client, const struct packet *packet)
{
	bool rmpp = is_rmpp(packet->mad, packet->length);
	size_t length = rmpp ? packet->length : MAD_SIZE;
	struct pending *pending = g_malloc(sizeof(*pending) + length);
	uint8_t *mad = (uint8_t *)(pending + 1);
	bool is_reply = is_response(packet->mad[3]);

	memcpy(mad, packet->mad, packet->length);
	memset(mad + packet->length, 0, length - packet->length);
	if (!is_reply)
		wire_put(mad, 64, 32, client->high_tid);
	if (rmpp)
		mark_first_segment(mad, length);
	*pending = (struct pending){ .timer = { expire },
				     .tid = wire_get(mad, 64, 64),
				     .port = client->port,
				     .reply_to = is_reply ? packet->address.lid : 0,
				     .mgmt_class = mad[1],
				     .client = client,
				     .packet = { packet->address, false, length, mad } };
	return pending;
}

static bool driver_refuses(struct sim_client *client, const struct packet *packet)
{
	struct smp smp;

	if (!(node_of(client->sim, client->port)->quirks & SIM_DRIVER_CHECKS_KEY) ||
	    packet->mad[1] != MAD_CLASS_SM_DIRECTED)
		return false;
	smp_decode(&smp, packet->mad);
	return !smp.hop_count && !is_response(smp.method) && smp.attribute != ATTR_SM_INFO &&
	       !sim_check_key(client->sim, client->port, &smp);
}

static int client_send(struct transport *transport, const struct packet *packet,
		       unsigned timeout_ms, unsigned retries)
{
	struct sim_client *client = (struct sim_client *)transport;
	struct sim *sim = client->sim;
	const char *broken = check(client, packet);

	if (client->removed)
		return EIO;
	if (broken) {
		sim_refuse(sim, client->port, broken);
		return EINVAL;
	}
	if (driver_refuses(client, packet))
		return EINVAL;

	struct pending *pending = prepare(client, packet);
	int failure = g_hash_table_contains(sim->pending, pending)
			      ? EINVAL
			      : sim_transmit(sim, client, client->port, client->guest,
					     &pending->packet, false);

	pending->expects_answer = timeout_ms;
	if (pending->reply_to && is_rmpp(packet->mad, packet->length))
		timeout_ms = RMPP_ACK_WAIT_MS;
	if (failure || !timeout_ms) {
		g_free(pending);
		return failure;
	}
	pending->timeout_ms = timeout_ms;
	pending->retries = retries;
	client->pending_count++;
	g_hash_table_add(sim->pending, pending);
	sim_timer_start(sim, &pending->timer, sim->now_us + MS(timeout_ms));
	return 0;
}

static int client_announce(struct transport *transport, bool is_sm)
{
	struct sim_client *client = (struct sim_client *)transport;
	struct port_info *info = &client->sim->ports[client->port].info;

	if (is_sm == client->holds_issm)
		return 0;
	if (client->removed)
		return ENODEV;
	if (is_sm && (client->guest || info->capabilities & CAP_SM_DISABLED))
		return EINVAL;
	if (is_sm && info->capabilities & CAP_IS_SM)
		return EAGAIN;
	client->holds_issm = is_sm;
	info->capabilities ^= CAP_IS_SM;
	sim_trap_local_change(client->sim, client->port, 0);
	return 0;
}

static struct sim_client *find_claim(const struct sim_port *port, uint64_t guest,
				     uint8_t mgmt_class, uint64_t methods)
{
	for (struct sim_client *client = port->clients; client; client = client->next)
		for (unsigned i = 0; i < client->claim_count; i++)
			if (client->guest == guest && client->claims[i].mgmt_class == mgmt_class &&
			    client->claims[i].methods & methods)
				return client;
	return NULL;
}

static void forget_received(struct sim *sim, struct sim_timer *timer)
{
	withdraw(sim, (struct pending *)timer);
	g_free(timer);
}

/*
 * Linux keeps a received RMPP message on record for 10 s, and takes another with the same TID from
 * the same LID for a repeat: it is acknowledged and dropped.
 */
static bool is_repeat(struct sim *sim, const struct flight *flight, const struct pending *request)
{
	struct pending record = { .timer = { forget_received },
				  .tid = request->tid,
				  .port = request->port,
				  .reply_from = flight->source.lid,
				  .mgmt_class = request->mgmt_class,
				  .client = request->client };

	if (!record.reply_from || !is_rmpp(flight->mad, flight->length))
		return false;
	if (g_hash_table_contains(sim->pending, &record))
		return true;

	struct pending *kept = g_memdup2(&record, sizeof(record));

	kept->client->pending_count++;
	g_hash_table_add(sim->pending, kept);
	sim_timer_start(sim, &kept->timer, sim->now_us + MS(RMPP_CLEANUP_MS));
	return false;
}

/* The client whose request this answers, which then waits no longer; or NULL. */
static struct sim_client *match_reply(struct sim *sim, const struct flight *flight, uint32_t port)
{
	struct pending key = { .tid = flight->header.tid,
			       .port = port,
			       .mgmt_class = flight->header.mgmt_class };
	struct pending *request = g_hash_table_lookup(sim->pending, &key);

	if (is_rmpp(flight->mad, flight->length)) {
		key.port = flight->from;
		key.reply_to = flight->destination.lid;

		struct pending *acknowledged = g_hash_table_lookup(sim->pending, &key);

		if (acknowledged && acknowledged->expects_answer) {
			acknowledged->retries = 0;
		} else if (acknowledged) {
			withdraw(sim, acknowledged);
			g_free(acknowledged);
		}
	}
	if (!request || request->client->guest != flight->to_guest ||
	    request->packet.address.has_grh != flight->source.has_grh ||
	    is_repeat(sim, flight, request))
		return NULL;

	struct sim_client *client = request->client;

	withdraw(sim, request);
	g_free(request);
	return client;
}

bool sim_offer_to_clients(struct sim *sim, const struct flight *flight)
{
	const struct mad_header *header = &flight->header;
	uint32_t port = sim_end_port(sim, flight->to);
	struct sim_client *client = NULL;

	if (is_response(header->method))
		client = match_reply(sim, flight, port);
	else if (header->method < 64 && flight->qp <= 1)
		client = find_claim(&sim->ports[port], flight->to_guest, header->mgmt_class,
				    BIT(header->method));
	if (client)
		client->receive(client->context, &(struct packet){ flight->source, false,
								   flight->length, flight->mad });
	return client;
}

struct sim_client *sim_attach(struct sim *sim, uint32_t port, sim_receiver *receive, void *context)
{
	struct sim_port *home = sim_port(sim, port);
	struct sim_client *client = g_new(struct sim_client, 1);

	INVARIANT(is_switch(node_of(sim, port)) == (home->number == 0));
	*client = (struct sim_client){
		.transport = { home->guid, home->number, client_send, client_announce },
		.sim = sim,
		.next = home->clients,
		.port = port,
		.high_tid = ++sim->clients_made,
		.receive = receive,
		.context = context,
	};
	home->clients = client;
	return client;
}

struct sim_client *sim_attach_guest(struct sim *sim, uint32_t port, uint64_t guid,
				    sim_receiver *receive, void *context)
{
	struct sim_client *client = sim_attach(sim, port, receive, context);

	client->guest = client->transport.port_guid = guid;
	return client;
}

int sim_listen(struct sim_client *client, uint8_t mgmt_class, uint64_t methods)
{
	if (client->claim_count == CLAIMS_MAX ||
	    find_claim(&client->sim->ports[client->port], client->guest, mgmt_class, methods))
		return EINVAL;
	client->claims[client->claim_count].mgmt_class = mgmt_class;
	client->claims[client->claim_count++].methods = methods;
	return 0;
}

struct sim_client *sim_attach_manager(struct sim *sim, uint32_t port, sim_receiver *receive,
				      void *context)
{
	struct sim_client *client = sim_attach(sim, port, receive, context);
	uint64_t basic = BIT(MAD_GET) | BIT(MAD_SET);

	if (sim_listen(client, MAD_CLASS_SM_DIRECTED, basic | BIT(MAD_TRAP)) ||
	    sim_listen(client, MAD_CLASS_SM, basic | BIT(MAD_TRAP)) ||
	    sim_listen(client, MAD_CLASS_SA,
		       basic | BIT(MAD_GET_TABLE) | BIT(MAD_GET_MULTI) | BIT(MAD_DELETE)))
		g_clear_pointer(&client, sim_detach);
	return client;
}

struct transport *sim_transport(struct sim_client *client)
{
	return &client->transport;
}

static gboolean drop_if_owned(gpointer key, G_GNUC_UNUSED gpointer value, gpointer client)
{
	struct pending *pending = key;

	if (pending->client != client)
		return FALSE;
	sim_timer_stop(pending->client->sim, &pending->timer);
	g_free(pending);
	return TRUE;
}

void sim_remove_clients(struct sim *sim, uint32_t port)
{
	for (struct sim_client *client = sim->ports[port].clients; client; client = client->next) {
		client_announce(&client->transport, false);
		g_hash_table_foreach_remove(sim->pending, drop_if_owned, client);
		client->pending_count = client->claim_count = 0;
		client->removed = true;
	}
}

void sim_detach(struct sim_client *client)
{
	struct sim_client **link = &client->sim->ports[client->port].clients;

	client_announce(&client->transport, false);
	if (client->pending_count)
		g_hash_table_foreach_remove(client->sim->pending, drop_if_owned, client);
	while (*link && *link != client)
		link = &(*link)->next;
	*link = client->next;
	g_free(client);
}

void sim_free_clients(struct sim_port *port)
{
	while (port->clients) {
		g_autofree struct sim_client *client = port->clients;

		port->clients = client->next;
	}
}
