/* What each message of the protocol does: the part of Linux's umad device that faces a program. */
#include <errno.h>
#include <infiniband/umad.h>

#include "base/text.h"
#include "cli/sim/server.h"
#include "sim/vports.h"
#include "wire/sa_values.h"

/* Linux drops input beyond 200,000 unread MADs. */
#define UNREAD_BYTES_MAX (200000 * (sizeof(struct ib_user_mad) + MAD_SIZE))

static void deliver(void *context, const struct packet *packet)
{
	const struct agent *agent = context;
	struct connection *port = agent->port;
	const struct mad_address *from = &packet->address;
	struct ib_user_mad header = { .agent_id = agent - port->agents,
				      .status = packet->timed_out ? ETIMEDOUT : 0,
				      .length = sizeof(header) + packet->length,
				      .addr = { .qpn = htobe32(from->qp),
						.lid = htobe16(from->lid),
						.sl = from->sl,
						.path_bits = from->path_bits,
						.grh_present = from->has_grh,
						.gid_index = from->gid_index,
						.hop_limit = from->hop_limit,
						.traffic_class = from->traffic_class,
						.flow_label = htobe32(from->flow_label),
						.pkey_index = from->pkey_index } };

	if (port->output->len - port->output_sent > UNREAD_BYTES_MAX)
		return;
	memcpy(header.addr.gid, from->gid, sizeof(from->gid));
	g_byte_array_append(port->output, (const uint8_t *)&header, sizeof(header));
	g_byte_array_append(port->output, packet->mad, packet->length);
}

/* A guest's kernel does this for its own queries. Here saquery and its like get the same help. */
static void add_sa_grh(struct mad_address *address)
{
	if (address->has_grh)
		return;
	address->has_grh = true;
	gid_make(address->gid, GID_LINK_LOCAL_PREFIX, GID_WELL_KNOWN_SA);
}

static int send_mad(struct connection *port, const uint8_t *payload, size_t length)
{
	struct ib_user_mad header;

	if (length < sizeof(header))
		return -EINVAL;
	memcpy(&header, payload, sizeof(header));
	if (header.agent_id >= SIM_AGENTS_MAX || !port->agents[header.agent_id].client)
		return -EINVAL;

	struct transport *transport = sim_transport(port->agents[header.agent_id].client);
	struct packet packet = { .address = { .lid = be16toh(header.addr.lid),
					      .qp = be32toh(header.addr.qpn),
					      .sl = header.addr.sl,
					      .path_bits = header.addr.path_bits,
					      .pkey_index = header.addr.pkey_index,
					      .has_grh = header.addr.grh_present,
					      .gid_index = header.addr.gid_index,
					      .hop_limit = header.addr.hop_limit,
					      .traffic_class = header.addr.traffic_class,
					      .flow_label = be32toh(header.addr.flow_label) },
				 .length = length - sizeof(header),
				 .mad = payload + sizeof(header) };

	memcpy(packet.address.gid, header.addr.gid, sizeof(packet.address.gid));
	if (port->guest && packet.length >= MAD_HEADER_SIZE && packet.mad[1] == MAD_CLASS_SA)
		add_sa_grh(&packet.address);
	return -transport->send(transport, &packet, header.timeout_ms, header.retries);
}

static int register_agent(struct connection *port, const uint8_t *payload, size_t length)
{
	struct sim_registration wanted;
	struct sim *sim = port->server->sim;
	struct agent *agent = port->agents;

	if (length != sizeof(wanted))
		return -EINVAL;
	memcpy(&wanted, payload, sizeof(wanted));
	if (wanted.rmpp_version &&
	    (wanted.mgmt_class == MAD_CLASS_SM_DIRECTED || wanted.mgmt_class == MAD_CLASS_SM ||
	     wanted.mgmt_class == MAD_CLASS_PERF))
		return -EINVAL;
	while (agent->client)
		if (++agent == port->agents + SIM_AGENTS_MAX)
			return -ENOMEM;
	*agent = (struct agent){ port, port->guest ? sim_attach_guest(sim, port->port, port->guest,
								      deliver, agent)
						   : sim_attach(sim, port->port, deliver, agent) };
	if (sim_listen(agent->client, wanted.mgmt_class, wanted.methods) == 0)
		return agent - port->agents;
	g_clear_pointer(&agent->client, sim_detach);
	return -EINVAL;
}

static int unregister_agent(struct connection *port, uint32_t agent)
{
	if (agent >= SIM_AGENTS_MAX || !port->agents[agent].client)
		return -EINVAL;
	g_clear_pointer(&port->agents[agent].client, sim_detach);
	return 0;
}

static int call_open_port(struct connection *caller, const struct sim_message *message,
			  const uint8_t *payload)
{
	for (guint i = 0; i < caller->server->connections->len; i++) {
		struct connection *port = caller->server->connections->pdata[i];

		if (port->handle != caller->controls || port->port == NO_INDEX)
			continue;
		if (message->verb == SIM_SEND)
			return send_mad(port, payload, message->length);
		if (message->verb == SIM_REGISTER)
			return register_agent(port, payload, message->length);
		return unregister_agent(port, message->value);
	}
	return -EINVAL;
}

static int hold_issm(struct connection *connection, uint32_t port)
{
	if (connection->issm)
		return -EINVAL;
	connection->issm = sim_attach(connection->server->sim, port, NULL, NULL);

	struct transport *transport = sim_transport(connection->issm);

	return -transport->announce(transport, true);
}

static int open_raw(struct connection *connection, uint32_t port, int32_t function)
{
	struct sim *sim = connection->server->sim;

	if (connection->port != NO_INDEX || function < 0 || function > UINT8_MAX ||
	    sim_node(sim, sim_port(sim, port)->node)->info.type == NODE_SWITCH)
		return -EINVAL;
	connection->raw = raw_port_open(sim, port, function, connection->output);
	return connection->raw ? 0 : -EBUSY;
}

static int call_guest(struct connection *connection, const struct sim_message *message,
		      const struct sim_vport *guest, GString *answer)
{
	if (message->verb == SIM_HOLD_ISSM || message->verb == SIM_RAW_OPEN ||
	    (message->value != SIM_ANY_PORT && message->value != 1))
		return -EINVAL;
	if (message->verb == SIM_DESCRIBE) {
		struct sim_port_report report = port_report(connection->server->sim, guest->port);

		port_report_as_guest(connection->server->sim, guest, &report);
		g_string_append_len(answer, (const char *)&report, sizeof(report));
		return 0;
	}
	connection->port = guest->port;
	connection->guest = guest->info.guid;
	return connection->handle;
}

static int call_host(struct connection *connection, const struct sim_message *message,
		     const char *host, GString *answer, GError **error)
{
	struct sim *sim = connection->server->sim;
	uint64_t guid;

	if (text_to_number(host, UINT64_MAX, &guid) && sim_find_vport(sim, guid))
		return call_guest(connection, message, sim_find_vport(sim, guid), answer);

	uint32_t port = *host ? sim_find_port(sim, host, error) : sim_origin(sim);

	if (port == NO_INDEX)
		return -ENODEV;
	if (message->verb == SIM_RAW_OPEN)
		return open_raw(connection, port, message->value);

	const struct sim_node *node = sim_node(sim, sim_port(sim, port)->node);

	if (message->value != SIM_ANY_PORT) {
		if (node->info.type == NODE_SWITCH || message->value < 1 ||
		    message->value > node->info.port_count)
			return -EINVAL;
		port = node->first_port + message->value;
	}
	port = sim_end_port(sim, port);
	if (message->verb == SIM_HOLD_ISSM)
		return hold_issm(connection, port);
	if (message->verb == SIM_DESCRIBE) {
		struct sim_port_report report = port_report(sim, port);

		g_string_append_len(answer, (const char *)&report, sizeof(report));
		return 0;
	}
	connection->port = port;
	return connection->handle;
}

static int call_with_text(struct connection *connection, const struct sim_message *message,
			  const uint8_t *payload, GString *answer)
{
	g_autofree char *text = g_strndup((const char *)payload, message->length);
	g_autoptr(GError) error = NULL;
	int value;

	if (message->verb == SIM_COMMAND) {
		g_autofree char *done = sim_command(connection->server->sim, text, &error);

		g_string_append(answer, done ? done : "");
		value = done ? 0 : -EINVAL;
	} else {
		value = call_host(connection, message, text, answer, &error);
	}
	if (error)
		g_string_append(answer, error->message);
	return value;
}

void connection_answer(struct connection *connection, const struct sim_message *message,
		       const uint8_t *payload)
{
	g_autoptr(GString) answer = g_string_new(NULL);
	struct sim_message reply = { SIM_PROTOCOL_VERSION, message->verb };

	if (connection->raw) {
		connection->closed |= !raw_port_take(connection->raw, message, payload);
		return;
	}
	switch (message->verb) {
	case SIM_CONTROL:
		connection->controls = message->value;
		break;
	case SIM_REGISTER:
	case SIM_UNREGISTER:
	case SIM_SEND:
		reply.value = call_open_port(connection, message, payload);
		break;
	case SIM_DESCRIBE:
	case SIM_OPEN:
	case SIM_HOLD_ISSM:
	case SIM_COMMAND:
	case SIM_RAW_OPEN:
		reply.value = call_with_text(connection, message, payload, answer);
		break;
	default:
		reply.value = -EINVAL;
	}
	reply.length = answer->len;
	g_byte_array_append(connection->output, (const uint8_t *)&reply, sizeof(reply));
	g_byte_array_append(connection->output, (const uint8_t *)answer->str, answer->len);
}
