/*
 * A reading goes through the tables one after another, with one query under way. It asks for each
 * table whole; if the master refuses that, or the reply is cut short, it asks port by port.
 */
#include "election/mirror.h"

#include "sa/values.h"

enum {
	TIMEOUT_MS = 4000,
	RETRIES = 1,
	QUERY_COST_BYTES = 1000, /* after a reply we pause 1 us for each byte, and for these */
	READING_BYTES_MAX = 512 << 20,
	BLOCKS_MAX = 64,
	DEEP_READING_EVERY = 8, /* the others stop one block past the last known to be in use */
	LIDS_WITHOUT_SWITCH = 512,
	CUT_REPLY_SIZE = 224, /* what can be relied on of a reply that ibsim cut short */
};

enum stage { NODES, PKEYS, ALIASES, MEMBERS, SERVICES, SUBSCRIPTIONS, STAGES, LID_TOP = STAGES };

static const struct query_kind {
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
	struct channel *channel;
	struct log *log;
	struct reading *held, *reading; /* the last whole one; the one under way, or NULL */
	struct mirror_status status;
	const char *gap; /* in the reading under way */
	struct mad_address master;
	bool hurried;
	uint64_t ended_us, pause_until_us;
	uint64_t reading_bytes;
	unsigned blocks_in_use[STAGES + 1];

	/* The query under way, or the next. */
	enum stage stage;
	bool by_port;
	uint32_t target; /* by port: a LID or a port's index; else a port number, for P_Keys */
	unsigned block;
};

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
	mirror->status.readings_ended++;
	mirror->ended_us = now_us;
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
	const struct query_kind *kind = &kinds[mirror->stage];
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
	struct request request = { mirror->master, TIMEOUT_MS, RETRIES };
	uint8_t *mad = request.mad;

	sa_header_encode(&(struct sa_header){ .base_version = MAD_BASE_VERSION,
					      .mgmt_class = MAD_CLASS_SA,
					      .class_version = SA_CLASS_VERSION,
					      .method = MAD_GET_TABLE,
					      .attribute = kinds[mirror->stage].attribute,
					      .sm_key = config->sa_key,
					      .mask = describe_query(mirror, config->subnet_prefix,
								     mad + SA_HEADER_SIZE) },
			 mad);
	mirror->status.queries++;
	if (channel_send(mirror->channel, &request, NULL, now_us))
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

void mirror_pause(struct mirror *mirror)
{
	channel_cancel(mirror->channel, NULL, NULL);
	g_clear_pointer(&mirror->reading, reading_free);
	mirror->hurried = true;
}

void mirror_reset(struct mirror *mirror)
{
	mirror_pause(mirror);
	reading_free(mirror->held);
	*mirror = (struct mirror){ mirror->channel, mirror->log, reading_new() };
}

uint64_t mirror_run(struct mirror *mirror, const struct config *config,
		    const struct mad_address *master, uint64_t now_us)
{
	bool wanted = master->lid && config->sa_mirror_interval_s;

	if (!wanted || master->lid != mirror->master.lid)
		mirror_pause(mirror);
	mirror->master = *master;
	if (!wanted)
		return NEVER;
	for (;;) {
		uint64_t due_us = mirror->pause_until_us;

		if (channel_outstanding(mirror->channel))
			return NEVER;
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

/* Takes the records of a reply, and moves on to the next block or target. */
static void take_records(struct mirror *mirror, const uint8_t *records, size_t stride, size_t count)
{
	const struct query_kind *kind = &kinds[mirror->stage];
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

static void on_reply(void *owner, G_GNUC_UNUSED void *note, const struct reply *reply)
{
	struct mirror *mirror = owner;
	const struct packet *packet = reply->packet;
	uint64_t now_us = reply->now_us;
	struct sa_header header;

	if (!packet || packet->length < SA_HEADER_SIZE) {
		end_reading(mirror, "the master's SA does not answer; is sa_key the same on both?",
			    now_us);
		return;
	}
	sa_header_decode(&header, packet->mad);
	if (header.attribute != kinds[mirror->stage].attribute) {
		end_reading(mirror, "the master's SA answers with other records", now_us);
		return;
	}
	mirror->pause_until_us = now_us + QUERY_COST_BYTES + packet->length;
	mirror->status.bytes += packet->length;
	mirror->reading_bytes += packet->length;
	if (mirror->reading_bytes > READING_BYTES_MAX)
		end_reading(mirror, "the master's records exceed 512 MiB", now_us);
	else
		take_reply(mirror, &header, packet);
}

struct mirror *mirror_new(struct requester *requester, struct log *log)
{
	static const struct channel_kind kind = { 0, 1, true, on_reply };
	struct mirror *mirror = g_new(struct mirror, 1);

	*mirror = (struct mirror){ channel_open(requester, &kind, mirror), log, reading_new() };
	return mirror;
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

void mirror_hand_over(const struct mirror *mirror, struct sa *sa, const struct config *config,
		      uint64_t now_us)
{
	struct registrations *none = registrations_new();
	struct registrations passed = *mirror->held->registrations;

	if (config->drop_event_subscriptions) {
		passed.services = none->services;
		passed.subscriptions = none->subscriptions;
	}
	if (mirror->status.rounds)
		sa_adopt(sa, &passed, now_us);
	registrations_free(none);
}
