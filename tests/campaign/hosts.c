/* Hosts that join and leave multicast groups. */
#include "campaign/trial.h"
#include "wire/sa_records.h"

enum { CREATING_JOIN = 0x130f7, LEAVE = 0x10003, JOIN_TIMEOUT_MS = 1000 };

static void receive(void *context, const struct packet *packet)
{
	struct trial *trial = context;
	struct mad_header header;

	mad_header_decode(&header, packet->mad);
	if (!packet->timed_out && (uint32_t)header.tid == trial->tid)
		trial->join_status = header.status;
}

void hosts_join(struct trial *trial, uint32_t port, unsigned group, bool leave)
{
	const struct sim_port *own = sim_port(trial->sim, port);
	struct sa_header header = { .base_version = MAD_BASE_VERSION,
				    .mgmt_class = MAD_CLASS_SA,
				    .class_version = SA_CLASS_VERSION,
				    .method = leave ? MAD_DELETE : MAD_SET,
				    .tid = ++trial->tid,
				    .attribute = SA_MEMBER_RECORD,
				    .mask = leave ? LEAVE : CREATING_JOIN };
	struct member_record member = { .mgid = { 0xff, 0x12, 0x12, 0x34, [15] = 1 + group },
					.q_key = 0xb1b,
					.mtu_selector = SELECT_EXACTLY,
					.mtu = MTU_2048,
					.pkey = PKEY_FULL | PKEY_DEFAULT,
					.join_state = JOIN_FULL };
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = {
		{ .lid = own->info.sm_lid, .qp = 1, .sl = own->info.sm_sl }, false, MAD_SIZE, mad
	};

	if (!trial->ports[port].host)
		trial->ports[port].host = sim_attach(trial->sim, port, receive, trial);
	wire_put(member.port_gid, 0, 64, own->info.gid_prefix);
	wire_put(member.port_gid, 64, 64, own->guid);
	sa_header_encode(&header, mad);
	member_record_encode(&member, mad + SA_HEADER_SIZE);
	trial->join_status = -1;

	struct transport *transport = sim_transport(trial->ports[port].host);

	transport->send(transport, &packet, JOIN_TIMEOUT_MS, 2);
}
