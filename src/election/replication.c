/*
 * A batch is named by the sender's serial plus one, so that 0 can mean none. It travels in pieces,
 * which are taken only in order; once all that are out have been answered, the sender goes on from
 * where the receiver says it is. Merging a batch twice changes nothing, so repeats do no harm.
 */
#include "election/replication.h"

#include "base/rng.h"
#include "base/text.h"
#include "wire/replica.h"
#include "wire/sa_records.h"

enum {
	WINDOW = 16, /* pieces out to one manager */
	TIMEOUT_MS = 250,
	RETRIES = 3,
	HEARTBEAT_MS = 1000,
	BATCH_BYTES_MAX = 128 << 20,
	RECEIPTS_MAX = 64,
};

/* Once our disk holds `serial`, it holds the other's `batch`. */
struct receipt {
	uint64_t batch, serial;
};

struct session {
	struct replica_target target;
	uint64_t id, remote_id;
	bool silent;
	uint64_t silent_since_us;
	unsigned outstanding;
	uint64_t heartbeat_us; /* when to send even if there is no news */
	uint64_t pause_us;     /* after a failure, nothing is sent before this time */

	struct {
		GString *text; /* NULL between batches */
		uint64_t batch, merged, stored;
		uint32_t sent_bytes, received_bytes;
	} out;
	struct {
		GString *text;
		uint64_t batch, merged, stored, stored_told;
		GArray *receipts;
	} in;
};

struct replication {
	struct requester *requester;
	struct channel *channel;
	struct documents *documents;
	uint64_t own_guid, key;
	struct rng ids;
	GPtrArray *sessions;
};

static void clear_text(GString **text)
{
	if (*text)
		g_string_free(g_steal_pointer(text), TRUE);
}

static void restart_session(struct session *session, uint64_t remote_id)
{
	clear_text(&session->out.text);
	clear_text(&session->in.text);
	g_array_set_size(session->in.receipts, 0);
	session->out.merged = session->out.stored = 0;
	session->in.batch = session->in.merged = session->in.stored = session->in.stored_told = 0;
	session->remote_id = remote_id;
}

static void free_session(void *data)
{
	struct session *session = data;

	if (!session)
		return;
	restart_session(session, 0);
	g_array_unref(session->in.receipts);
	g_free(session);
}

/* Covers both GUIDs, so that a message is of no use between other managers or sent back. */
static void sign(const struct replication *replication, uint64_t from, uint64_t to,
		 const uint8_t *mad, uint8_t tag[REPLICA_TAG_SIZE])
{
	enum { SIGNED_FROM = SA_HEADER_SIZE + REPLICA_TAG_SIZE };
	uint64_t key = GUINT64_TO_BE(replication->key);
	uint64_t guids[] = { GUINT64_TO_BE(from), GUINT64_TO_BE(to) };
	GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)&key, sizeof(key));
	uint8_t digest[32];
	gsize size = sizeof(digest);

	g_hmac_update(hmac, (const guchar *)guids, sizeof(guids));
	g_hmac_update(hmac, mad + SIGNED_FROM, MAD_SIZE - SIGNED_FROM);
	g_hmac_get_digest(hmac, digest, &size);
	g_hmac_unref(hmac);
	memcpy(tag, digest, REPLICA_TAG_SIZE);
}

static bool read_signed(const struct replication *replication, const struct session *session,
			const struct packet *packet, struct replica_message *message)
{
	uint8_t tag[REPLICA_TAG_SIZE], difference = 0;

	if (packet->length < MAD_SIZE)
		return false;
	replica_message_decode(message, packet->mad + SA_HEADER_SIZE);
	sign(replication, session->target.guid, replication->own_guid, packet->mad, tag);
	for (unsigned i = 0; i < REPLICA_TAG_SIZE; i++)
		difference |= tag[i] ^ message->tag[i];
	return !difference && message->version == REPLICA_VERSION && message->session;
}

/* Adds what every message says, and fills `mad`, which starts as zeros. */
static void write_signed(const struct replication *replication, struct session *session,
			 uint8_t method, uint64_t tid, struct replica_message *message,
			 uint8_t *mad)
{
	struct sa_header header = { .base_version = MAD_BASE_VERSION,
				    .mgmt_class = MAD_CLASS_SA,
				    .class_version = SA_CLASS_VERSION,
				    .method = method,
				    .tid = tid,
				    .attribute = REPLICA_ATTRIBUTE };

	message->version = REPLICA_VERSION;
	message->session = session->id;
	message->remote_session = session->remote_id;
	message->merged = session->in.merged;
	message->stored = session->in.stored;
	message->received_bytes = session->in.text ? session->in.text->len : 0;
	sa_header_encode(&header, mad);
	replica_message_encode(message, mad + SA_HEADER_SIZE);
	sign(replication, replication->own_guid, session->target.guid, mad, mad + SA_HEADER_SIZE);
}

/* False if the message is meant for an earlier session of ours, and so says only who is there. */
static bool take_status(struct session *session, const struct replica_message *message)
{
	if (message->session != session->remote_id)
		restart_session(session, message->session);
	session->silent = false;
	session->pause_us = 0;
	if (message->remote_session != session->id)
		return false;
	session->out.merged = message->merged;
	session->out.stored = message->stored;
	if (session->out.merged >= session->out.batch)
		clear_text(&session->out.text);
	return true;
}

static void merge_batch(struct replication *replication, struct session *session)
{
	GArray *receipts = session->in.receipts;
	AUTO_LINES lines;

	lines_init(&lines, "", session->in.text->str);
	if (documents_merge_batch(replication->documents, &lines, session->remote_id, NULL) ==
	    BATCH_MERGED) {
		struct receipt receipt = { session->in.batch,
					   documents_serial(replication->documents) };

		session->in.merged = session->in.batch;
		g_array_set_size(receipts, MIN(receipts->len, RECEIPTS_MAX - 1));
		g_array_append_val(receipts, receipt);
	}
	clear_text(&session->in.text);
}

static void take_piece(struct replication *replication, struct session *session,
		       const struct replica_message *message)
{
	if (message->batch <= session->in.merged || message->batch_bytes > BATCH_BYTES_MAX ||
	    message->offset >= message->batch_bytes)
		return;
	if (message->batch != session->in.batch)
		clear_text(&session->in.text);
	if (!session->in.text)
		session->in.text = g_string_new(NULL);
	session->in.batch = message->batch;
	if (message->offset != session->in.text->len)
		return;
	g_string_append_len(session->in.text, (const char *)message->data,
			    MIN(message->batch_bytes - message->offset, REPLICA_DATA_SIZE));
	if (session->in.text->len == message->batch_bytes)
		merge_batch(replication, session);
}

bool replication_receive(struct replication *replication, const struct packet *packet)
{
	struct mad_header header;

	mad_header_decode(&header, packet->mad);
	if (packet->timed_out || header.mgmt_class != MAD_CLASS_SA || header.method != MAD_SET ||
	    header.attribute != REPLICA_ATTRIBUTE)
		return false;
	for (unsigned i = 0; i < replication->sessions->len; i++) {
		struct session *session = replication->sessions->pdata[i];
		struct replica_message message, reply = { 0 };
		uint8_t mad[MAD_SIZE] = { 0 };

		if (!session->target.trusted ||
		    session->target.address.lid != packet->address.lid ||
		    !read_signed(replication, session, packet, &message))
			continue;
		if (take_status(session, &message))
			take_piece(replication, session, &message);
		write_signed(replication, session, MAD_GET_RESPONSE, header.tid, &reply, mad);
		requester_post(replication->requester,
			       &(struct packet){ packet->address, .length = MAD_SIZE, .mad = mad });
	}
	return true;
}

static void fall_silent(struct session *session, uint64_t now_us)
{
	if (!session->silent)
		session->silent_since_us = now_us;
	session->silent = true;
	session->in.stored_told = 0;
	session->pause_us = session->heartbeat_us = now_us + MS(TIMEOUT_MS);
}

static void on_reply(void *owner, void *note, const struct reply *reply)
{
	struct replication *replication = owner;
	struct replica_message message;

	for (unsigned i = 0; i < replication->sessions->len; i++) {
		struct session *session = replication->sessions->pdata[i];

		if (session->id != *(uint64_t *)note)
			continue;
		session->outstanding--;
		if (reply->outcome != REPLY_OK ||
		    !read_signed(replication, session, reply->packet, &message))
			fall_silent(session, reply->now_us);
		else if (take_status(session, &message))
			session->out.received_bytes = message.received_bytes;
	}
}

struct replication *replication_new(struct requester *requester, struct documents *documents,
				    uint64_t own_guid)
{
	static const struct channel_kind kind = { .note_size = sizeof(uint64_t),
						  .outstanding_max = WINDOW * REPLICAS_MAX,
						  .checks_source = true,
						  .done = on_reply };
	struct replication *replication = g_new(struct replication, 1);

	*replication = (struct replication){
		.requester = requester,
		.channel = channel_open(requester, &kind, replication),
		.documents = documents,
		.own_guid = own_guid,
		.ids = { documents_run(documents) },
		.sessions = g_ptr_array_new_with_free_func(free_session),
	};
	return replication;
}

void replication_free(struct replication *replication)
{
	if (!replication)
		return;
	channel_cancel(replication->channel, NULL, NULL);
	g_ptr_array_unref(replication->sessions);
	g_free(replication);
}

/* Takes the session with this manager out of the list, or begins one. */
static struct session *session_with(struct replication *replication,
				    const struct replica_target *target)
{
	for (unsigned i = 0; i < replication->sessions->len; i++) {
		struct session *session = replication->sessions->pdata[i];

		if (session->target.guid == target->guid &&
		    session->target.trusted == target->trusted)
			return g_ptr_array_steal_index(replication->sessions, i);
	}

	struct session *session = g_new0(struct session, 1);

	session->id = rng_next(&replication->ids) | 1;
	session->in.receipts = g_array_new(FALSE, FALSE, sizeof(struct receipt));
	return session;
}

void replication_set_targets(struct replication *replication, const struct replica_target *targets,
			     unsigned count, uint64_t key)
{
	GPtrArray *sessions = g_ptr_array_new_with_free_func(free_session);

	for (unsigned i = 0; i < MIN(count, REPLICAS_MAX); i++) {
		struct session *session = session_with(replication, &targets[i]);

		session->target = targets[i];
		g_ptr_array_add(sessions, session);
	}
	g_ptr_array_unref(replication->sessions);
	replication->sessions = sessions;
	replication->key = key;
}

/* With the next piece of the batch, if one is under way and the other is known to listen. */
static bool send_message(struct replication *replication, struct session *session, uint64_t now_us)
{
	struct request request = { session->target.address, TIMEOUT_MS, RETRIES };
	struct replica_message message = { 0 };
	const GString *text = session->silent ? NULL : session->out.text;

	if (text && session->out.sent_bytes < text->len) {
		size_t bytes = MIN(text->len - session->out.sent_bytes, REPLICA_DATA_SIZE);

		message.batch = session->out.batch;
		message.batch_bytes = text->len;
		message.offset = session->out.sent_bytes;
		memcpy(message.data, text->str + message.offset, bytes);
		session->out.sent_bytes += bytes;
	}
	write_signed(replication, session, MAD_SET, 0, &message, request.mad);
	if (channel_send(replication->channel, &request, &session->id, now_us) != 0) {
		fall_silent(session, now_us);
		return false;
	}
	session->outstanding++;
	session->in.stored_told = session->in.stored;
	session->heartbeat_us = now_us + MS(HEARTBEAT_MS);
	return true;
}

static void send_batch(struct replication *replication, struct session *session, uint64_t now_us)
{
	uint64_t newest = documents_serial(replication->documents) + 1;

	if (!session->out.text && !session->outstanding && session->out.merged < newest) {
		session->out.text = g_string_new(NULL);
		session->out.batch = newest;
		session->out.sent_bytes = session->out.received_bytes = 0;
		documents_write_batch(replication->documents, MAX(session->out.merged, 1) - 1,
				      session->remote_id, session->out.text);
	}
	if (!session->out.text)
		return;
	if (!session->outstanding) {
		bool refused = session->out.sent_bytes && !session->out.received_bytes;

		session->out.sent_bytes = session->out.received_bytes < session->out.text->len
						  ? session->out.received_bytes
						  : 0;
		if (refused) {
			fall_silent(session, now_us);
			return;
		}
	}
	/* Nothing is sent far beyond a piece that was lost. */
	while (session->out.sent_bytes < session->out.text->len && session->outstanding < WINDOW &&
	       session->out.sent_bytes < session->out.received_bytes + WINDOW * REPLICA_DATA_SIZE &&
	       send_message(replication, session, now_us))
		continue;
}

static uint64_t run_session(struct replication *replication, struct session *session,
			    uint64_t disk_serial, uint64_t now_us)
{
	GArray *receipts = session->in.receipts;

	while (receipts->len && g_array_index(receipts, struct receipt, 0).serial <= disk_serial) {
		session->in.stored = g_array_index(receipts, struct receipt, 0).batch;
		g_array_remove_index(receipts, 0);
	}
	if (session->remote_id && !session->silent)
		send_batch(replication, session, now_us);
	if (!session->outstanding && now_us >= session->pause_us &&
	    (session->in.stored != session->in.stored_told || now_us >= session->heartbeat_us))
		send_message(replication, session, now_us);
	return session->outstanding ? NEVER : session->heartbeat_us;
}

uint64_t replication_run(struct replication *replication, uint64_t disk_serial, uint64_t now_us)
{
	uint64_t next_us = NEVER;

	for (unsigned i = 0; i < replication->sessions->len; i++) {
		struct session *session = replication->sessions->pdata[i];

		if (session->target.trusted)
			next_us = earliest(next_us,
					   run_session(replication, session, disk_serial, now_us));
	}
	return next_us;
}

unsigned replication_count(const struct replication *replication)
{
	return replication->sessions->len;
}

struct replica replication_replica(const struct replication *replication, unsigned index)
{
	const struct session *session = replication->sessions->pdata[index];
	struct replica replica = { session->target.guid, REPLICA_CURRENT, session->out.stored != 0,
				   MAX(session->out.stored, 1) - 1, session->silent_since_us };

	if (!session->target.trusted)
		replica.state = REPLICA_UNTRUSTED;
	else if (session->silent)
		replica.state = REPLICA_SILENT;
	else if (!session->in.merged)
		replica.state = REPLICA_STARTING;
	return replica;
}
