#include "cli/sim/raw_port.h"

#include "sim/raw.h"

/* A host that does not read loses packets, as one does whose receive queues are empty. */
enum { UNREAD_BYTES_MAX = 64 << 20 };

struct raw_port {
	struct sim *sim;
	struct sim_raw *raw;
	uint32_t port;
	unsigned function;
	GByteArray *output;
	struct sim_raw_state told;
};

struct sim_port_report port_report(const struct sim *sim, uint32_t index)
{
	const struct sim_port *port = sim_port(sim, index);
	const struct node_info *node = &sim_node(sim, port->node)->info;
	const struct port_info *info = &port->info;
	struct sim_port_report report = {
		.node_guid = node->node_guid,
		.system_guid = node->system_guid,
		.port_guid = port->guid,
		.gid_prefix = info->gid_prefix,
		.node_type = node->type,
		.port_count = node->port_count,
		.number = port->number,
		.capabilities = info->capabilities,
		.rate_gbps = link_rate_mbps(link_speed_active(info, info),
					    link_width_lanes(info->width_active)) /
			     1000,
		.lid = info->lid,
		.lmc = info->lmc,
		.sm_lid = info->sm_lid,
		.sm_sl = info->sm_sl,
		.state = info->state,
		.phys_state = info->phys_state,
		.pkey_count = MIN(sim_pkey_capacity(sim, index), SIM_PKEYS_MAX),
	};

	for (unsigned i = 0; i < report.pkey_count; i++)
		report.pkeys[i] = sim_pkey(sim, index, i);
	return report;
}

void port_report_as_guest(const struct sim *sim, const struct sim_vport *guest,
			  struct sim_port_report *report)
{
	report->node_guid = report->port_guid = guest->info.guid;
	report->port_count = report->number = 1;
	report->capabilities =
		vport_port_capabilities(report->capabilities, guest->info.capabilities);
	report->lid = sim_vport_lid(sim, guest);
	report->lmc = 0;
	report->state = guest->info.state == LINK_ACTIVE ? LINK_ACTIVE : LINK_DOWN;
	report->pkey_count = SIM_VPORT_PKEYS;
	memcpy(report->pkeys, guest->pkeys, sizeof(guest->pkeys));
}

static void begin_message(struct raw_port *raw, enum sim_raw_verb verb, size_t length)
{
	struct sim_message message = { SIM_PROTOCOL_VERSION, verb, 0, length };

	g_byte_array_append(raw->output, (const uint8_t *)&message, sizeof(message));
}

void raw_port_report(struct raw_port *raw)
{
	const struct sim_port *port = sim_port(raw->sim, raw->port);
	struct sim_raw_state state = { .port = port_report(raw->sim, raw->port),
				       .reregistrations = port->reregistrations,
				       .subnet_timeout = port->info.subnet_timeout,
				       .is_virtual = raw->function != 0 };

	state.port.port_guid = sim_raw_guid(raw->raw);
	if (raw->function)
		state.port.node_guid = state.port.port_guid;
	if (sim_raw_vport(raw->raw))
		port_report_as_guest(raw->sim, sim_raw_vport(raw->raw), &state.port);
	if (memcmp(&state, &raw->told, sizeof(state)) == 0)
		return;
	raw->told = state;
	begin_message(raw, SIM_RAW_STATE, sizeof(state));
	g_byte_array_append(raw->output, (const uint8_t *)&state, sizeof(state));
}

static void deliver(void *context, const struct sim_datagram *datagram)
{
	struct raw_port *raw = context;
	const struct mad_address *from = &datagram->remote;
	struct sim_raw_header header = { .source_qp = from->qp,
					 .destination_qp = datagram->own_qp,
					 .q_key = from->q_key,
					 .flow_label = from->flow_label,
					 .source_lid = from->lid,
					 .destination_lid = datagram->own_lid,
					 .pkey_index = from->pkey_index,
					 .sl = from->sl,
					 .path_bits = from->path_bits,
					 .has_grh = from->has_grh,
					 .hop_limit = from->hop_limit,
					 .traffic_class = from->traffic_class };

	if (raw->output->len > UNREAD_BYTES_MAX || datagram->length > SIM_RAW_DATA_MAX)
		return;
	memcpy(header.source_gid, from->gid, SIM_RAW_GID_SIZE);
	memcpy(header.destination_gid, datagram->own_gid, SIM_RAW_GID_SIZE);
	raw_port_report(raw);
	begin_message(raw, SIM_RAW_PACKET, sizeof(header) + datagram->length);
	g_byte_array_append(raw->output, (const uint8_t *)&header, sizeof(header));
	g_byte_array_append(raw->output, datagram->data, datagram->length);
}

static void send_packet(struct raw_port *raw, const uint8_t *payload, size_t length)
{
	struct sim_raw_header header;

	memcpy(&header, payload, sizeof(header));

	struct sim_datagram datagram = { .remote = { .lid = header.destination_lid,
						     .qp = header.destination_qp,
						     .q_key = header.q_key,
						     .sl = header.sl,
						     .path_bits = header.path_bits,
						     .pkey_index = header.pkey_index,
						     .has_grh = header.has_grh,
						     .hop_limit = header.hop_limit,
						     .traffic_class = header.traffic_class,
						     .flow_label = header.flow_label },
					 .own_qp = header.source_qp,
					 .length = length - sizeof(header),
					 .data = payload + sizeof(header) };

	memcpy(datagram.remote.gid, header.destination_gid, SIM_RAW_GID_SIZE);
	sim_raw_send(raw->raw, &datagram);
}

static void ask_agent(struct raw_port *raw, const uint8_t *request)
{
	uint8_t smp[MAD_SIZE];

	memcpy(smp, request, sizeof(smp));

	size_t length = sim_raw_ask_agent(raw->raw, smp) ? sizeof(smp) : 0;

	raw_port_report(raw);
	begin_message(raw, SIM_RAW_LOCAL, length);
	g_byte_array_append(raw->output, smp, length);
}

bool raw_port_take(struct raw_port *raw, const struct sim_message *message, const uint8_t *payload)
{
	const size_t header_size = sizeof(struct sim_raw_header);

	if (message->verb == SIM_RAW_PACKET && message->length >= header_size &&
	    message->length <= header_size + SIM_RAW_DATA_MAX)
		send_packet(raw, payload, message->length);
	else if (message->verb == SIM_RAW_LOCAL && message->length == MAD_SIZE)
		ask_agent(raw, payload);
	else if (message->verb == SIM_RAW_ISSM && message->length == 1)
		sim_raw_set_is_sm(raw->raw, payload[0]);
	else
		return false;
	return true;
}

struct raw_port *raw_port_open(struct sim *sim, uint32_t port, unsigned function,
			       GByteArray *output)
{
	struct raw_port *raw = g_new(struct raw_port, 1);

	*raw = (struct raw_port){ sim, sim_raw_attach(sim, port, function, deliver, raw), port,
				  function, output };
	if (!raw->raw)
		g_clear_pointer(&raw, g_free);
	return raw;
}

void raw_port_close(struct raw_port *raw)
{
	sim_raw_detach(raw->raw);
	g_free(raw);
}
