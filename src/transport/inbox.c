#include "transport/inbox.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { OTHERS_PER_DELIVERY = 256, KEPT_BUFFER_BYTES = 1 << 20 };

/* Followed by the MAD, and by padding up to the next record. */
struct record {
	struct packet packet;
	uint64_t arrived_us;
};

/* Readers fill one buffer while the core works through the other. */
struct queue {
	GByteArray *filling, *draining;
	size_t drained;
};

struct inbox {
	pthread_mutex_t lock; /* over each queue's `filling` */
	struct queue smps, others;
	atomic_uint_fast64_t dropped;
};

struct inbox *inbox_new(void)
{
	struct inbox *inbox = g_new0(struct inbox, 1);

	pthread_mutex_init(&inbox->lock, NULL);
	inbox->smps = (struct queue){ g_byte_array_new(), g_byte_array_new() };
	inbox->others = (struct queue){ g_byte_array_new(), g_byte_array_new() };
	return inbox;
}

void inbox_free(struct inbox *inbox)
{
	g_byte_array_unref(inbox->smps.filling);
	g_byte_array_unref(inbox->smps.draining);
	g_byte_array_unref(inbox->others.filling);
	g_byte_array_unref(inbox->others.draining);
	pthread_mutex_destroy(&inbox->lock);
	g_free(inbox);
}

static size_t record_size(const struct packet *packet)
{
	return sizeof(struct record) + (packet->length + alignof(struct record) - 1) /
					       alignof(struct record) * alignof(struct record);
}

static bool is_sa_request(const struct packet *packet)
{
	struct mad_header header;

	mad_header_decode(&header, packet->mad);
	return header.mgmt_class == MAD_CLASS_SA && !(header.method & MAD_RESPONSE) &&
	       !packet->timed_out;
}

bool inbox_put(struct inbox *inbox, const struct packet *packet, uint64_t now_us)
{
	struct mad_header header;

	mad_header_decode(&header, packet->mad);

	bool is_smp =
		header.mgmt_class == MAD_CLASS_SM || header.mgmt_class == MAD_CLASS_SM_DIRECTED;

	if (packet->length > INBOX_REQUEST_BYTES && is_sa_request(packet)) {
		inbox->dropped++;
		return false;
	}
	pthread_mutex_lock(&inbox->lock);

	bool was_empty = !inbox->smps.filling->len && !inbox->others.filling->len;
	GByteArray *buffer = is_smp ? inbox->smps.filling : inbox->others.filling;
	size_t offset = buffer->len;

	/* One message may pass the limit: a standby reads whole tables from the master's SA. */
	if (offset < INBOX_QUEUE_BYTES) {
		g_byte_array_set_size(buffer, offset + record_size(packet));
		*(struct record *)(buffer->data + offset) = (struct record){ *packet, now_us };
		memcpy(buffer->data + offset + sizeof(struct record), packet->mad, packet->length);
	} else {
		inbox->dropped++;
	}
	pthread_mutex_unlock(&inbox->lock);
	return was_empty;
}

/* With the lock held. */
static void refill(struct queue *queue)
{
	GByteArray *spent = queue->draining;

	if (queue->drained < spent->len)
		return;
	if (spent->len > KEPT_BUFFER_BYTES)
		g_free(g_byte_array_steal(spent, NULL));
	g_byte_array_set_size(spent, 0);
	*queue = (struct queue){ .filling = spent, .draining = queue->filling };
}

static const struct record *next_record(struct queue *queue)
{
	if (queue->drained == queue->draining->len)
		return NULL;

	struct record *record = (struct record *)(queue->draining->data + queue->drained);

	record->packet.mad = (const uint8_t *)(record + 1);
	queue->drained += record_size(&record->packet);
	return record;
}

bool inbox_deliver(struct inbox *inbox, uint64_t stale_us, inbox_receiver *receive, void *context)
{
	const struct record *record;

	pthread_mutex_lock(&inbox->lock);
	refill(&inbox->smps);
	refill(&inbox->others);

	bool left_behind = inbox->others.filling->len > 0;

	pthread_mutex_unlock(&inbox->lock);

	while ((record = next_record(&inbox->smps)))
		receive(context, &record->packet);
	for (unsigned i = 0; i < OTHERS_PER_DELIVERY && (record = next_record(&inbox->others)); i++)
		if (record->arrived_us < stale_us && is_sa_request(&record->packet))
			inbox->dropped++;
		else
			receive(context, &record->packet);
	return left_behind || inbox->others.drained < inbox->others.draining->len;
}

uint64_t inbox_take_dropped(struct inbox *inbox)
{
	return atomic_exchange(&inbox->dropped, 0);
}
