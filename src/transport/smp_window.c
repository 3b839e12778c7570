#include "transport/smp_window.h"

#include <errno.h>

enum {
	URGENT_SLOTS = 64,
	/* Linux reports a timeout, but not every failed send; this long after it should have. */
	BACKSTOP_MARGIN_MS = 200,
};

void smp_window_init(struct smp_window *window, struct transport *transport)
{
	window->transport = transport;
	window->deadline_us = NEVER;
	for (unsigned slot = SMP_SLOTS; slot-- > 0;)
		window->free_slots[window->free_count++] = slot;
}

void smp_window_set_size(struct smp_window *window, unsigned size_min, unsigned size_max)
{
	INVARIANT(size_min >= 1 && size_min <= size_max && size_max <= SMP_WINDOW_MAX);
	window->size_min = size_min;
	window->size_max = size_max;
	window->size = MAX(size_min, size_max / 4);
}

bool smp_window_has_room(const struct smp_window *window)
{
	return window->awaited < window->size && window->free_count > URGENT_SLOTS;
}

static int transmit(struct transport *transport, const struct smp_request *request, uint32_t tid,
		    unsigned timeout_ms, unsigned retries)
{
	struct smp smp = {
		.base_version = MAD_BASE_VERSION,
		.mgmt_class = MAD_CLASS_SM_DIRECTED,
		.class_version = SMP_CLASS_VERSION,
		.method = request->method,
		.hop_count = request->route.hops,
		.tid = tid,
		.attribute = request->attribute,
		.modifier = request->modifier,
		.m_key = request->m_key,
		.dr_slid = LID_PERMISSIVE,
		.dr_dlid = LID_PERMISSIVE,
	};
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = { .address.lid = LID_PERMISSIVE, .length = MAD_SIZE, .mad = mad };

	memcpy(smp.data, request->data, SMP_DATA_SIZE);
	memcpy(smp.initial_path + 1, request->route.ports + 1, request->route.hops);
	smp_encode(&smp, mad);
	return transport->send(transport, &packet, timeout_ms, retries);
}

int smp_window_send(struct smp_window *window, const struct smp_request *request,
		    unsigned timeout_ms, unsigned retries, uint64_t now_us, uint32_t *slot)
{
	if (!window->free_count)
		return EBUSY;
	*slot = window->free_slots[window->free_count - 1];
	window->serial = window->serial % (UINT32_MAX / SMP_SLOTS) + 1;

	uint32_t tid = window->serial * SMP_SLOTS + *slot;
	/* Linux would go on repeating a Set that was given up, and so undo a later one. */
	unsigned own_retries = request->method == MAD_SET ? retries : 0;
	int failure = transmit(window->transport, request, tid, timeout_ms, retries - own_retries);

	if (failure)
		return failure;
	window->free_count--;
	window->awaited++;
	window->slots[*slot] = (struct smp_slot){
		.tid = tid,
		.attribute = request->attribute,
		.own_retries = own_retries,
		.timeout_ms = timeout_ms,
		.request = *request,
		.sent_us = now_us,
		.overdue_us = now_us + MS(timeout_ms),
		.backstop_us = now_us + MS(timeout_ms) * (retries + 1) + MS(BACKSTOP_MARGIN_MS),
	};
	window->deadline_us = MIN(window->deadline_us, window->slots[*slot].overdue_us);
	return 0;
}

void smp_window_release(struct smp_window *window, uint32_t slot)
{
	INVARIANT(window->slots[slot].tid);
	window->slots[slot].tid = 0;
	window->awaited -= !window->slots[slot].overdue;
	window->free_slots[window->free_count++] = slot;
	if (smp_window_is_empty(window))
		window->deadline_us = NEVER;
}

/*
 * A late answer means that a first try was dropped by a device that is alive: congestion. No answer
 * at all says nothing about the window, and one burst of losses shrinks it only once.
 */
static void adapt(struct smp_window *window, const struct smp_slot *answered, uint64_t now_us)
{
	if (now_us < answered->overdue_us) {
		if (++window->answers_since_growth < window->size)
			return;
		window->size = MIN(window->size + 1, window->size_max);
	} else if (answered->sent_us >= window->shrunk_us) {
		window->size = MAX(window->size / 2, window->size_min);
		window->shrunk_us = now_us;
	}
	window->answers_since_growth = 0;
}

static bool repeat(struct smp_window *window, struct smp_slot *slot)
{
	if (!slot->own_retries)
		return false;
	slot->own_retries--;
	return !transmit(window->transport, &slot->request, slot->tid, slot->timeout_ms, 0);
}

bool smp_window_match(struct smp_window *window, const struct packet *packet, uint64_t now_us,
		      struct smp_event *event)
{
	struct mad_header header;
	struct smp smp;

	mad_header_decode(&header, packet->mad);
	*event = (struct smp_event){ header.tid % SMP_SLOTS };

	struct smp_slot *slot = &window->slots[event->slot];

	if (!slot->tid || slot->tid != (uint32_t)header.tid || slot->attribute != header.attribute)
		return false;
	if (packet->timed_out) {
		if (repeat(window, slot))
			return false;
		event->outcome = SMP_TIMEOUT;
	} else if (packet->length >= MAD_SIZE && header.method == MAD_GET_RESPONSE) {
		smp_decode(&smp, packet->mad);
		memcpy(event->data, smp.data, SMP_DATA_SIZE);
		memcpy(event->entries, smp.return_path, sizeof(event->entries));
		event->status = header.status & ~MAD_STATUS_RETURNING;
		event->outcome = event->status ? SMP_BAD_STATUS : SMP_OK;
		adapt(window, slot, now_us);
	} else {
		return false;
	}
	smp_window_release(window, event->slot);
	return true;
}

bool smp_window_expire(struct smp_window *window, uint64_t now_us, struct smp_event *event)
{
	uint64_t next_us = NEVER;

	if (now_us < window->deadline_us)
		return false;
	for (uint32_t index = 0; index < SMP_SLOTS; index++) {
		struct smp_slot *slot = &window->slots[index];
		uint64_t due_us = slot->overdue ? slot->backstop_us : slot->overdue_us;

		if (!slot->tid)
			continue;
		if (due_us > now_us) {
			next_us = MIN(next_us, due_us);
			continue;
		}
		*event = (struct smp_event){ index, slot->overdue ? SMP_TIMEOUT : SMP_OVERDUE };
		if (slot->overdue) {
			smp_window_release(window, index);
		} else {
			slot->overdue = true;
			window->awaited--;
		}
		return true;
	}
	window->deadline_us = next_us;
	return false;
}
