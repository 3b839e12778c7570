#include "mad/requester.h"

/* Linux reports a timeout, but not every failed send. This long after it should have, we give up.
 */
enum { BACKSTOP_MARGIN_MS = 200 };

struct pending {
	GList link; /* in its channel's list */
	struct channel *channel;
	struct mad_header header;
	struct request request;
	unsigned own_retries;
	bool overdue;
	uint64_t sent_us;
	max_align_t note[];
};

struct channel {
	struct requester *requester;
	const struct channel_kind *kind;
	void *owner;
	GQueue pending;
	unsigned awaited; /* out and not overdue */
	unsigned window, window_min, window_max, replies_since_growth;
	uint64_t shrunk_us;
};

struct requester {
	struct transport *transport;
	GPtrArray *channels;
	GHashTable *pending_of_tid; /* owns them */
	uint32_t last_tid;
	uint64_t deadline_us; /* no request is due before this */
};

struct requester *requester_new(struct transport *transport)
{
	struct requester *requester = g_new0(struct requester, 1);

	requester->transport = transport;
	requester->channels = g_ptr_array_new_with_free_func(g_free);
	requester->pending_of_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	requester->deadline_us = NEVER;
	return requester;
}

void requester_free(struct requester *requester)
{
	g_hash_table_unref(requester->pending_of_tid);
	g_ptr_array_unref(requester->channels);
	g_free(requester);
}

struct channel *channel_open(struct requester *requester, const struct channel_kind *kind,
			     void *owner)
{
	struct channel *channel = g_new(struct channel, 1);

	*channel = (struct channel){ requester, kind, owner };
	channel_set_window(channel, kind->outstanding_max, kind->outstanding_max);
	g_ptr_array_add(requester->channels, channel);
	return channel;
}

void channel_set_window(struct channel *channel, unsigned size_min, unsigned size_max)
{
	INVARIANT(size_min >= 1 && size_min <= size_max);
	channel->window_min = size_min;
	channel->window_max = size_max;
	channel->window = MAX(size_min, size_max / 4);
}

unsigned channel_window(const struct channel *channel)
{
	return channel->window;
}

bool channel_has_room(const struct channel *channel)
{
	return channel->awaited < channel->window &&
	       channel->pending.length < channel->kind->outstanding_max;
}

unsigned channel_outstanding(const struct channel *channel)
{
	return channel->pending.length;
}

int requester_post(struct requester *requester, const struct packet *packet)
{
	return requester->transport->send(requester->transport, packet, 0, 0);
}

/* Linux times the acknowledgements itself. Given a timeout, it would also wait for an answer. */
int requester_post_rmpp(struct requester *requester, const struct packet *packet)
{
	enum { RMPP_RETRIES = 3 };

	return requester->transport->send(requester->transport, packet, 0, RMPP_RETRIES);
}

static int transmit(const struct pending *pending, unsigned retries)
{
	struct transport *transport = pending->channel->requester->transport;
	const struct request *request = &pending->request;
	struct packet packet = { request->address, .length = MAD_SIZE, .mad = request->mad };

	return transport->send(transport, &packet, request->timeout_ms, retries);
}

static uint64_t overdue_us(const struct pending *pending)
{
	return pending->sent_us + MS(pending->request.timeout_ms);
}

static uint64_t due_us(const struct pending *pending)
{
	if (!pending->overdue)
		return overdue_us(pending);
	return overdue_us(pending) + MS(pending->request.timeout_ms) * pending->request.retries +
	       MS(BACKSTOP_MARGIN_MS);
}

int channel_send(struct channel *channel, const struct request *request, const void *note,
		 uint64_t now_us)
{
	struct requester *requester = channel->requester;
	struct pending *pending = g_malloc(sizeof(*pending) + channel->kind->note_size);

	*pending = (struct pending){ { pending }, channel, .request = *request, .sent_us = now_us };
	pending->request.timeout_ms = MAX(request->timeout_ms, 1);
	requester->last_tid = requester->last_tid % UINT32_MAX + 1;
	mad_header_decode(&pending->header, request->mad);
	pending->header.tid = requester->last_tid;
	mad_header_encode(&pending->header, pending->request.mad);

	/* Linux would go on repeating a Set that was given up, and so undo a later one. */
	pending->own_retries = pending->header.method == MAD_SET ? request->retries : 0;

	int failure = transmit(pending, request->retries - pending->own_retries);

	if (failure) {
		g_free(pending);
		return failure;
	}
	if (note)
		memcpy(pending->note, note, channel->kind->note_size);
	g_hash_table_insert(requester->pending_of_tid, GUINT_TO_POINTER(requester->last_tid),
			    pending);
	g_queue_push_tail_link(&channel->pending, &pending->link);
	channel->awaited++;
	requester->deadline_us = earliest(requester->deadline_us, due_us(pending));
	return 0;
}

/* The caller then owns the request. */
static struct pending *release(struct pending *pending)
{
	struct channel *channel = pending->channel;
	struct requester *requester = channel->requester;

	g_hash_table_steal(requester->pending_of_tid, GUINT_TO_POINTER(pending->header.tid));
	g_queue_unlink(&channel->pending, &pending->link);
	channel->awaited -= !pending->overdue;
	if (!g_hash_table_size(requester->pending_of_tid))
		requester->deadline_us = NEVER;
	return pending;
}

static void finish(struct pending *pending, const struct reply *reply)
{
	release(pending);
	pending->channel->kind->done(pending->channel->owner, pending->note, reply);
	g_free(pending);
}

void channel_cancel(struct channel *channel, bool (*chosen)(void *note, void *argument),
		    void *argument)
{
	for (GList *link = channel->pending.head; link;) {
		struct pending *pending = link->data;

		link = link->next;
		if (!chosen || chosen(pending->note, argument))
			g_free(release(pending));
	}
}

/*
 * A late reply means that a device that is alive dropped the first try, which is congestion. No
 * reply at all says nothing about the window, and one burst of losses shrinks it only once.
 */
static void adapt_window(const struct pending *answered, uint64_t now_us)
{
	struct channel *channel = answered->channel;

	if (now_us < overdue_us(answered)) {
		if (++channel->replies_since_growth < channel->window)
			return;
		channel->window = MIN(channel->window + 1, channel->window_max);
	} else if (answered->sent_us >= channel->shrunk_us) {
		channel->window = MAX(channel->window / 2, channel->window_min);
		channel->shrunk_us = now_us;
	}
	channel->replies_since_growth = 0;
}

static bool is_reply_to(const struct pending *pending, const struct packet *packet,
			const struct mad_header *header)
{
	uint8_t asked = pending->header.method;

	return header->method == (asked == MAD_SET ? MAD_GET_RESPONSE : (asked | MAD_RESPONSE)) &&
	       (packet->length >= MAD_SIZE || header->mgmt_class == MAD_CLASS_SA) &&
	       (!pending->channel->kind->checks_source ||
		packet->address.lid == pending->request.address.lid);
}

static bool repeat(struct pending *pending)
{
	if (!pending->own_retries)
		return false;
	pending->own_retries--;
	return !transmit(pending, 0);
}

bool requester_receive(struct requester *requester, const struct packet *packet, uint64_t now_us)
{
	struct mad_header header;

	mad_header_decode(&header, packet->mad);

	/* Linux overwrites the upper half of a transaction ID. */
	struct pending *pending = g_hash_table_lookup(requester->pending_of_tid,
						      GUINT_TO_POINTER((uint32_t)header.tid));

	if (!pending || header.mgmt_class != pending->header.mgmt_class)
		return false;
	if (packet->timed_out) {
		if (!repeat(pending))
			finish(pending, &(struct reply){ REPLY_TIMEOUT, .now_us = now_us });
		return true;
	}
	if (!is_reply_to(pending, packet, &header))
		return false;
	if (header.mgmt_class == MAD_CLASS_SM_DIRECTED)
		header.status &= ~MAD_STATUS_RETURNING;

	bool refused = header.status || header.attribute != pending->header.attribute;

	adapt_window(pending, now_us);
	finish(pending, &(struct reply){ refused ? REPLY_REFUSED : REPLY_OK, header.status, packet,
					 now_us });
	return true;
}

/* Notes which requests have become overdue, and gives the first one that is lost, or NULL. */
static struct pending *review(struct channel *channel, uint64_t now_us, uint64_t *next_us)
{
	for (GList *link = channel->pending.head; link; link = link->next) {
		struct pending *pending = link->data;

		if (!pending->overdue && due_us(pending) <= now_us) {
			pending->overdue = true;
			channel->awaited--;
			if (channel->kind->overdue)
				channel->kind->overdue(channel->owner, pending->note);
		}
		if (due_us(pending) <= now_us)
			return pending;
		*next_us = earliest(*next_us, due_us(pending));
	}
	return NULL;
}

void requester_run(struct requester *requester, uint64_t now_us)
{
	while (requester->deadline_us <= now_us) {
		struct pending *lost = NULL;
		uint64_t next_us = NEVER;

		for (guint i = 0; !lost && i < requester->channels->len; i++)
			lost = review(requester->channels->pdata[i], now_us, &next_us);
		if (lost)
			finish(lost, &(struct reply){ REPLY_TIMEOUT, .now_us = now_us });
		else
			requester->deadline_us = next_us;
	}
}

uint64_t requester_deadline(const struct requester *requester)
{
	return requester->deadline_us;
}
