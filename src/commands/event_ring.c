#include "commands/event_ring.h"

void event_ring_add(struct event_ring *ring, int64_t wall_us, enum log_level level,
		    const char *text)
{
	struct event *event = &ring->events[++ring->newest % EVENT_RING_SIZE];

	g_free(event->text);
	*event = (struct event){ ring->newest, wall_us, level, g_strdup(text) };
}

void event_ring_clear(struct event_ring *ring)
{
	for (unsigned i = 0; i < EVENT_RING_SIZE; i++)
		g_clear_pointer(&ring->events[i].text, g_free);
	ring->newest = 0;
}

const struct event *event_ring_after(const struct event_ring *ring, uint64_t sequence)
{
	if (sequence >= ring->newest)
		return NULL;
	if (ring->newest - sequence > EVENT_RING_SIZE)
		sequence = ring->newest - EVENT_RING_SIZE;
	return &ring->events[(sequence + 1) % EVENT_RING_SIZE];
}
