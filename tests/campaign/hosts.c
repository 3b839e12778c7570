/*
 * Hosts that register with the SA as Linux does. Each remembers what it wants, repeats a request
 * that was not acknowledged, and registers everything again when its port goes Active or is asked
 * to. Their own record is what the fabric is judged by.
 */
#include "campaign/trial.h"
#include "wire/sa_records.h"

enum { CREATING_JOIN = 0x130f7, LEAVE = 0x10003, TIMEOUT_MS = 1000, ALIAS_INDEX = 1 };

static uint64_t alias_of(const struct trial *trial, uint32_t port)
{
	return trial->ports[port].own_guid ^ BIT(60);
}

static void take_reply(struct registration *registration, unsigned kind,
		       const struct packet *packet)
{
	struct member_record member;
	struct sa_header header;

	sa_header_decode(&header, packet->mad);
	registration->tid = 0;
	if (header.status)
		return;
	registration->acknowledged = true;
	if (kind >= GROUPS)
		return;
	member_record_decode(&member, packet->mad + SA_HEADER_SIZE);
	registration->mlid = member.mlid;
}

static void receive(void *context, const struct packet *packet)
{
	struct port_history *host = context;
	struct mad_header header;

	mad_header_decode(&header, packet->mad);
	if (packet->timed_out)
		return;
	for (unsigned kind = 0; kind < REGISTRATIONS; kind++)
		if (host->registrations[kind].tid == (uint32_t)header.tid)
			take_reply(&host->registrations[kind], kind, packet);
	if (host->query_tid == (uint32_t)header.tid)
		host->query_status = header.status;
}

static uint32_t send_request(struct trial *trial, uint32_t port, struct sa_header header,
			     uint8_t *mad)
{
	const struct sim_port *own = sim_port(trial->sim, port);
	struct port_history *host = &trial->ports[port];
	struct packet packet = {
		{ .lid = own->info.sm_lid, .qp = 1, .sl = own->info.sm_sl }, false, MAD_SIZE, mad
	};

	/* As Linux does, it looks for the default key, which a tenant may have moved. */
	for (unsigned index = 0; index < own->pkeys_room; index++)
		if ((sim_pkey(trial->sim, port, index) & PKEY_DEFAULT) == PKEY_DEFAULT)
			packet.address.pkey_index = index;
	if (!host->client)
		host->client = sim_attach(trial->sim, port, receive, host);
	header.base_version = MAD_BASE_VERSION;
	header.mgmt_class = MAD_CLASS_SA;
	header.class_version = SA_CLASS_VERSION;
	header.tid = ++trial->tid;
	sa_header_encode(&header, mad);
	sim_transport(host->client)->send(sim_transport(host->client), &packet, TIMEOUT_MS, 0);
	return trial->tid;
}

static void make_gid(const struct sim_port *own, uint8_t *gid)
{
	wire_put(gid, 0, 64, own->info.gid_prefix);
	wire_put(gid, 64, 64, own->guid);
}

static struct sa_header describe_join(const struct sim_port *own, unsigned group, bool wanted,
				      uint8_t *record)
{
	struct member_record member = { .mgid = { 0xff, 0x12, 0x12, 0x34, [15] = 1 + group },
					.q_key = 0xb1b,
					.mtu_selector = SELECT_EXACTLY,
					.mtu = MTU_2048,
					.pkey = PKEY_FULL | PKEY_DEFAULT,
					.join_state = JOIN_FULL };

	make_gid(own, member.port_gid);
	member_record_encode(&member, record);
	return (struct sa_header){ .attribute = SA_MEMBER_RECORD,
				   .mask = wanted ? CREATING_JOIN : LEAVE };
}

static struct sa_header describe_alias(const struct sim_port *own, uint64_t alias, uint8_t *record)
{
	struct guid_record block = { own->info.lid };
	uint64_t guids[GUID_BLOCK_GUIDS] = { [ALIAS_INDEX] = alias };

	guid_block_encode(guids, block.guids);
	guid_record_encode(&block, record);
	return (struct sa_header){ .attribute = SA_GUID_INFO_RECORD,
				   .mask = MASK_LID | GUID_MASK_BLOCK |
					   GUID_MASK_FIRST_GUID << ALIAS_INDEX };
}

static struct sa_header describe_service(const struct sim_port *own, uint8_t *record)
{
	struct service_record service = { .id = own->guid, .pkey = PKEY_FULL | PKEY_DEFAULT };

	make_gid(own, service.gid);
	service_record_encode(&service, record);
	return (struct sa_header){ .attribute = SA_SERVICE_RECORD,
				   .mask = SERVICE_MASK_ID | SERVICE_MASK_GID | SERVICE_MASK_PKEY };
}

static void send_registration(struct trial *trial, uint32_t port, unsigned kind)
{
	const struct sim_port *own = sim_port(trial->sim, port);
	struct registration *registration = &trial->ports[port].registrations[kind];
	uint8_t mad[MAD_SIZE] = { 0 }, *record = mad + SA_HEADER_SIZE;
	struct sa_header header;

	/* A device with another's GUID would speak for that one. */
	if (own->info.state != LINK_ACTIVE || own->guid != trial->ports[port].own_guid)
		return;
	if (kind == REGISTERED_ALIAS)
		header = describe_alias(own, alias_of(trial, port), record);
	else if (kind == REGISTERED_SERVICE)
		header = describe_service(own, record);
	else
		header = describe_join(own, kind, registration->wanted, record);
	header.method = registration->wanted ? MAD_SET : MAD_DELETE;
	registration->tid = send_request(trial, port, header, mad);
}

void hosts_register(struct trial *trial, uint32_t port, unsigned kind, bool wanted)
{
	struct registration *registration = &trial->ports[port].registrations[kind];

	*registration = (struct registration){ wanted, registration->ever_wanted || wanted };
	send_registration(trial, port, kind);
}

void hosts_watch(struct trial *trial, const struct sim_write *write)
{
	struct registration *registrations = trial->ports[write->port].registrations;
	struct port_info set;

	if (write->request->attribute != ATTR_PORT_INFO || write->status)
		return;
	port_info_decode(&set, write->request->data);
	for (unsigned kind = 0; kind < REGISTRATIONS; kind++)
		if (set.client_reregister || set.state >= LINK_ARMED)
			registrations[kind] =
				(struct registration){ registrations[kind].wanted,
						       registrations[kind].ever_wanted };
}

void hosts_repeat(struct trial *trial)
{
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		for (unsigned kind = 0; kind < REGISTRATIONS; kind++)
			if (trial->ports[port].registrations[kind].wanted &&
			    !trial->ports[port].registrations[kind].acknowledged)
				send_registration(trial, port, kind);
}

/* Each member reaches each other member once. A host that left may still be one, unheard. */
static char *check_group(const struct trial *trial, uint32_t sender, unsigned group,
			 const bool *linked)
{
	uint16_t mlid = trial->ports[sender].registrations[group].mlid;
	g_autoptr(GArray) receivers = audit_multicast_receivers(trial->sim, sender, mlid);
	unsigned copies[PORTS_MAX] = { 0 };

	for (guint i = 0; i < receivers->len; i++)
		copies[g_array_index(receivers, uint32_t, i)]++;
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++) {
		const struct registration *member = &trial->ports[port].registrations[group];
		bool is_other = linked[port] && port != sender;

		if (copies[port] < (is_other && member->wanted) ||
		    copies[port] > (is_other && member->ever_wanted))
			return audit_complain(trial->sim, port,
					      "gets %u copies from %s with MLID 0x%x", copies[port],
					      node_of_port(trial, sender)->description, mlid);
	}
	return NULL;
}

static bool has_answer(void *host)
{
	return ((const struct port_history *)host)->query_status >= 0;
}

static char *check_service(struct trial *trial, uint32_t port)
{
	struct port_history *host = &trial->ports[port];
	uint8_t mad[MAD_SIZE] = { 0 };
	struct sa_header header =
		describe_service(sim_port(trial->sim, port), mad + SA_HEADER_SIZE);

	header.method = MAD_GET;
	host->query_status = -1;
	host->query_tid = send_request(trial, port, header, mad);
	scenario_run_until(trial->scenario, has_answer, host, MS(100));
	return host->query_status
		       ? audit_complain(trial->sim, port, "asks for its service and gets status %d",
					host->query_status)
		       : NULL;
}

static char *check_registration(struct trial *trial, uint32_t port, unsigned kind,
				const bool *linked)
{
	if (!trial->ports[port].registrations[kind].acknowledged)
		return audit_complain(trial->sim, port, "has no answer to registration %u", kind);
	if (kind == REGISTERED_SERVICE)
		return check_service(trial, port);
	if (kind != REGISTERED_ALIAS)
		return check_group(trial, port, kind, linked);
	return sim_alias_guid(trial->sim, port, ALIAS_INDEX) == alias_of(trial, port)
		       ? NULL
		       : audit_complain(trial->sim, port, "lacks its alias GUID");
}

char *hosts_check(struct trial *trial, const bool *linked)
{
	char *complaint = NULL;

	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		for (unsigned kind = 0; linked[port] && kind < REGISTRATIONS && !complaint; kind++)
			if (trial->ports[port].registrations[kind].wanted)
				complaint = check_registration(trial, port, kind, linked);
	return complaint;
}
