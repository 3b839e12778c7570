/*
 * A reading goes through the tables one after another, with one query under way. It asks for each
 * table whole; if the master refuses that, or the reply is cut short, it asks port by port.
 */
#include "sa/mirror.h"

#include "sa/reading.h"
#include "sa/sa.h"
#include "sa/state.h"

enum {
	TIMEOUT_MS = 4000,
	RETRIES = 1,
	GIVE_UP_MS = TIMEOUT_MS * (RETRIES + 2),
	QUERY_COST_BYTES = 1000, /* after a reply we pause 1 us for each byte, and for these */
	READING_BYTES_MAX = 512 << 20,
	BLOCKS_MAX = 64,
	DEEP_READING_EVERY = 8, /* the others stop one block past the last known to be in use */
	LIDS_WITHOUT_SWITCH = 512,
	CUT_REPLY_SIZE = 224, /* what can be relied on of a reply that ibsim cut short */
};

enum stage { NODES, PKEYS, ALIASES, MEMBERS, SERVICES, SUBSCRIPTIONS, STAGES, LID_TOP = STAGES };

static const struct table_kind {
	enum sa_attribute attribute;
	int (*take)(struct reading *reading, const uint8_t *record);
	uint64_t port_mask; /* the component that picks one port */
	uint64_t block_mask;
} kinds[] = {
	[NODES] = { SA_NODE_RECORD, reading_take_node, MASK_LID },
	[PKEYS] = { SA_PKEY_RECORD, reading_take_pkeys, MASK_LID, PKEY_MASK_BLOCK },
	[ALIASES] = { SA_GUID_INFO_RECORD, reading_take_aliases, MASK_LID, GUID_MASK_BLOCK },
	[MEMBERS] = { SA_MEMBER_RECORD, reading_take_member, MEMBER_MASK_PORT_GID },
	[SERVICES] = { SA_SERVICE_RECORD, reading_take_service, SERVICE_MASK_GID },
	[SUBSCRIPTIONS] = { SA_INFORM_RECORD, reading_take_subscription, INFORM_MASK_SUBSCRIBER },
	[LID_TOP] = { SA_SWITCH_INFO_RECORD, reading_take_switch },
};

struct mirror {
	struct transport *transport;
	struct log *log;
	struct reading *held, *reading; /* the last whole one; the one under way, or NULL */
	struct mirror_status status;
	const char *gap; /* in the reading under way */
	uint16_t master_lid;
	bool hurried;
	uint64_t ended_us, pause_until_us;
	uint64_t reading_bytes;
	unsigned blocks_in_use[STAGES + 1];

	/* The query under way, or the next. */
	enum stage stage;
	bool by_port;
	uint32_t target; /* by port: a LID or a port's index; else a port number, for P_Keys */
	unsigned block;
	uint32_t tid;
	uint64_t give_up_us; /* 0 if none is under way */
};

struct mirror *mirror_new(struct transport *transport, struct log *log)
{
	struct mirror *mirror = g_new0(struct mirror, 1);

	mirror->transport = transport;
	mirror->log = log;
	mirror->held = reading_new();
	return mirror;
}

void mirror_free(struct mirror *mirror)
{
	g_clear_pointer(&mirror->reading, reading_free);
	reading_free(mirror->held);
	g_free(mirror);
}

static void end_reading(struct mirror *mirror, const char *problem, uint64_t now_us)
{
	g_clear_pointer(&mirror->reading, reading_free);
	mirror->status.problem = problem;
	mirror->ended_us = now_us;
	mirror->give_up_us = 0;
}

static void complete_reading(struct mirror *mirror, uint64_t now_us)
{
	struct reading *previous = mirror->held;

	reading_finish(mirror->reading, previous);
	mirror->held = mirror->reading;
	mirror->reading = previous;
	if (!mirror->status.rounds++)
		log_info(mirror->log,
			 "Standby: holds a copy of the master's records: %u ports, %u groups",
			 mirror->held->ports->len, mirror->held->registrations->groups->len);
	mirror->status.read_at_us = now_us;
	end_reading(mirror, mirror->gap, now_us);
}

static void start_stage(struct mirror *mirror, enum stage stage, bool by_port)
{
	mirror->stage = stage;
	mirror->by_port = by_port;
	mirror->target = stage == NODES && by_port;
	mirror->block = 0;
}

/* Moves `target` to the first that exists from there on; false if none does. */
static bool find_target(struct mirror *mirror)
{
	const struct reading *reading = mirror->reading;

	if (mirror->by_port && mirror->stage == NODES)
		return mirror->target <=
		       (reading->lid_top ? reading->lid_top : LIDS_WITHOUT_SWITCH);
	if (mirror->by_port)
		return mirror->target < reading->ports->len;
	if (mirror->stage != PKEYS)
		return mirror->target == 0;
	for (; reading->numbers->len && mirror->target <= UINT8_MAX; mirror->target++)
		if (memchr(reading->numbers->data, (int)mirror->target, reading->numbers->len))
			return true;
	return false;
}

/* Fills in the record of the next query, and returns its mask. */
static uint64_t describe_query(const struct mirror *mirror, uint64_t prefix, uint8_t *record)
{
	const struct table_kind *kind = &kinds[mirror->stage];
	struct mirror_port port = { .lid = mirror->target };
	uint8_t number = mirror->target;
	uint64_t mask = kind->block_mask | (mirror->by_port ? kind->port_mask : 0);
	struct member_record member = { 0 };
	struct service_record service = { 0 };
	struct inform_record subscription = { 0 };

	if (mirror->by_port && mirror->stage != NODES) {
		port = g_array_index(mirror->reading->ports, struct mirror_port, mirror->target);
		number = g_array_index(mirror->reading->numbers, uint8_t, mirror->target);
	}
	switch (mirror->stage) {
	case NODES:
		node_record_encode(&(struct node_record){ port.lid }, record);
		break;
	case PKEYS:
		pkey_record_encode(&(struct pkey_record){ port.lid, mirror->block, number },
				   record);
		return mask | PKEY_MASK_PORT;
	case ALIASES:
		guid_record_encode(&(struct guid_record){ port.lid, mirror->block }, record);
		break;
	case MEMBERS:
		gid_make(member.port_gid, prefix, port.guid);
		member_record_encode(&member, record);
		break;
	case SERVICES:
		gid_make(service.gid, prefix, port.guid);
		service_record_encode(&service, record);
		break;
	case SUBSCRIPTIONS:
		gid_make(subscription.subscriber, prefix, port.guid);
		inform_record_encode(&subscription, record);
		break;
	default:
		break;
	}
	return mask;
}

static void send_query(struct mirror *mirror, const struct config *config, uint64_t now_us)
{
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = {
		.address = { .lid = mirror->master_lid, .qp = 1, .sl = config->sm_sl },
		.length = MAD_SIZE,
		.mad = mad
	};

	sa_header_encode(&(struct sa_header){ .base_version = MAD_BASE_VERSION,
					      .mgmt_class = MAD_CLASS_SA,
					      .class_version = SA_CLASS_VERSION,
					      .method = MAD_GET_TABLE,
					      .tid = ++mirror->tid,
					      .attribute = kinds[mirror->stage].attribute,
					      .sm_key = config->sa_key,
					      .mask = describe_query(mirror, config->subnet_prefix,
								     mad + SA_HEADER_SIZE) },
			 mad);
	mirror->status.queries++;
	mirror->give_up_us = now_us + MS(GIVE_UP_MS);
	if (mirror->transport->send(mirror->transport, &packet, TIMEOUT_MS, RETRIES))
		end_reading(mirror, "queries cannot be sent", now_us);
}

static void ask_next(struct mirror *mirror, const struct config *config, uint64_t now_us)
{
	while (!find_target(mirror)) {
		if (mirror->stage == SUBSCRIPTIONS) {
			complete_reading(mirror, now_us);
			return;
		}
		if (mirror->stage == NODES && !mirror->reading->ports->len) {
			end_reading(mirror, "the master shows no ports", now_us);
			return;
		}
		if (mirror->stage == LID_TOP)
			start_stage(mirror, NODES, true);
		else
			start_stage(mirror, mirror->stage + 1, false);
	}
	send_query(mirror, config, now_us);
}

static void give_up(struct mirror *mirror, uint64_t now_us)
{
	end_reading(mirror, "the master's SA does not answer; is sa_key the same on both?", now_us);
}

uint64_t mirror_run(struct mirror *mirror, const struct config *config, uint16_t master_lid,
		    uint64_t now_us)
{
	if (!master_lid || !config->sa_mirror_interval_s || master_lid != mirror->master_lid) {
		g_clear_pointer(&mirror->reading, reading_free);
		mirror->give_up_us = 0;
		mirror->master_lid = master_lid;
		mirror->hurried = true;
	}
	if (!master_lid || !config->sa_mirror_interval_s)
		return NEVER;
	if (mirror->give_up_us && now_us >= mirror->give_up_us)
		give_up(mirror, now_us);

	for (;;) {
		uint64_t due_us = mirror->pause_until_us;

		if (mirror->give_up_us)
			return mirror->give_up_us;
		if (!mirror->reading && !mirror->hurried)
			due_us = MAX(due_us,
				     mirror->ended_us + SECONDS(config->sa_mirror_interval_s));
		if (now_us < due_us)
			return due_us;
		if (!mirror->reading) {
			mirror->reading = reading_new();
			mirror->reading_bytes = 0;
			mirror->gap = NULL;
			mirror->hurried = false;
			start_stage(mirror, NODES, false);
		}
		ask_next(mirror, config, now_us);
	}
}

void mirror_hurry(struct mirror *mirror)
{
	mirror->hurried = true;
}

/* Takes the records of a reply, and moves on to the next block or target. */
static void take_records(struct mirror *mirror, const uint8_t *records, size_t stride, size_t count)
{
	const struct table_kind *kind = &kinds[mirror->stage];
	unsigned *in_use = &mirror->blocks_in_use[mirror->stage];
	bool more = kind->block_mask && count;

	for (size_t i = 0; i < count; i++) {
		int block = kind->take(mirror->reading, records + i * stride);

		*in_use = MAX(*in_use, (unsigned)(block + 1));

		/* OpenSM gives all of a port's P_Key blocks, whichever one is asked for. */
		if (block >= 0 && (unsigned)block != mirror->block)
			more = false;
	}

	bool deep = mirror->status.rounds % DEEP_READING_EVERY == 0 && !mirror->by_port;

	if (more && ++mirror->block < BLOCKS_MAX && (deep || mirror->block <= *in_use))
		return;
	mirror->block = 0;
	mirror->target++;
}

static void take_reply(struct mirror *mirror, const struct sa_header *header,
		       const struct packet *packet)
{
	size_t record_size = sa_record_size(kinds[mirror->stage].attribute);
	size_t stride = header->record_words * 8, size = packet->length - SA_HEADER_SIZE;
	bool empty = header->status || stride < record_size;

	/* No table fills exactly one packet, since no record's size divides its 200 bytes. */
	bool cut = !empty && packet->length == MAD_SIZE;

	if ((cut || header->status == SA_NO_RESOURCES) && !mirror->by_port &&
	    mirror->stage != LID_TOP) {
		if (mirror->stage == NODES)
			start_stage(mirror, LID_TOP, false);
		else
			start_stage(mirror, mirror->stage, true);
		return;
	}
	if (cut)
		size = CUT_REPLY_SIZE - SA_HEADER_SIZE;
	if (cut && mirror->stage != LID_TOP && !kinds[mirror->stage].block_mask)
		mirror->gap = "long replies arrive cut short";
	if (header->status && header->status != SA_NO_RECORDS)
		mirror->gap = "the master refuses some queries; is sa_key set, and not 0?";
	take_records(mirror, packet->mad + SA_HEADER_SIZE, stride, empty ? 0 : size / stride);
}

void mirror_receive(struct mirror *mirror, const struct packet *packet, uint64_t now_us)
{
	struct mad_header common;
	struct sa_header header;

	mad_header_decode(&common, packet->mad);
	if (!mirror->give_up_us || (uint32_t)common.tid != mirror->tid ||
	    common.attribute != kinds[mirror->stage].attribute)
		return;
	if (packet->timed_out) {
		give_up(mirror, now_us);
		return;
	}
	if (common.method != (MAD_GET_TABLE | MAD_RESPONSE) || packet->length < SA_HEADER_SIZE ||
	    packet->address.lid != mirror->master_lid)
		return;

	sa_header_decode(&header, packet->mad);
	mirror->give_up_us = 0;
	mirror->pause_until_us = now_us + QUERY_COST_BYTES + packet->length;
	mirror->status.bytes += packet->length;
	mirror->reading_bytes += packet->length;
	if (mirror->reading_bytes > READING_BYTES_MAX)
		end_reading(mirror, "the master's records exceed 512 MiB", now_us);
	else
		take_reply(mirror, &header, packet);
}

const struct mirror_port *mirror_ports(const struct mirror *mirror, size_t *count)
{
	*count = mirror->held->ports->len;
	return (const struct mirror_port *)mirror->held->ports->data;
}

struct mirror_status mirror_status(const struct mirror *mirror)
{
	return mirror->status;
}

void mirror_hand_over(const struct mirror *mirror, struct sa *sa, uint64_t now_us)
{
	struct registrations *none = registrations_new();
	struct registrations passed = *mirror->held->registrations;

	if (sa_config(sa)->drop_event_subscriptions) {
		passed.services = none->services;
		passed.subscriptions = none->subscriptions;
	}
	if (mirror->status.rounds)
		sa_adopt(sa, &passed, now_us);
	registrations_free(none);
}
