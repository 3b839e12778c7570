/*
 * Directed SMPs in flight: transaction IDs, matching replies, deadlines, and how many may be out.
 * VL15 has no flow control, so an adaptive window halves when packets are lost and grows back
 * slowly. The core's thread only.
 */
#pragma once

#include "transport/transport.h"

enum { SMP_SLOTS = 512, SMP_WINDOW_MAX = 256 };

struct smp_route {
	uint8_t hops;
	uint8_t ports[SMP_HOPS_MAX + 1]; /* from index 1 */
};

struct smp_request {
	uint8_t method;
	uint16_t attribute;
	uint32_t modifier;
	uint64_t m_key;
	struct smp_route route;
	uint8_t data[SMP_DATA_SIZE];
};

enum smp_outcome {
	SMP_OK,
	SMP_BAD_STATUS,
	SMP_TIMEOUT,
	SMP_SEND_FAILED,
	SMP_ABANDONED, /* its route is known to be broken */
	SMP_OVERDUE,   /* not final: the first try went unanswered */
};

struct smp_event {
	uint32_t slot;
	enum smp_outcome outcome;
	uint16_t status;
	uint8_t data[SMP_DATA_SIZE];
	uint8_t entries[SMP_HOPS_MAX + 1]; /* the port it came in by at each hop; 0 if not told */
};

struct smp_slot {
	uint32_t tid; /* 0 while the slot is free */
	uint16_t attribute;
	bool overdue;
	uint64_t sent_us, overdue_us, backstop_us;
	unsigned own_retries, timeout_ms; /* a Set is repeated here, not by Linux */
	struct smp_request request;
};

struct smp_window {
	struct transport *transport;
	struct smp_slot slots[SMP_SLOTS];
	uint16_t free_slots[SMP_SLOTS];
	unsigned free_count;
	unsigned awaited; /* in flight and not overdue */
	unsigned size, size_min, size_max, answers_since_growth;
	uint32_t serial;
	uint64_t shrunk_us, deadline_us;
};

void smp_window_init(struct smp_window *window, struct transport *transport);

/* The window moves between these sizes; equal ones fix it. */
void smp_window_set_size(struct smp_window *window, unsigned size_min, unsigned size_max);

/* Whether bulk work may send. A few slots beyond that are always left for urgent requests. */
bool smp_window_has_room(const struct smp_window *window);

/* Returns 0 and the slot, or an errno value. */
int smp_window_send(struct smp_window *window, const struct smp_request *request,
		    unsigned timeout_ms, unsigned retries, uint64_t now_us, uint32_t *slot);

/* False if the packet ends no request of ours. The slot of a final event is free again. */
bool smp_window_match(struct smp_window *window, const struct packet *packet, uint64_t now_us,
		      struct smp_event *event);

/* Gives one request that became overdue or was lost without a word; false if there is none. */
bool smp_window_expire(struct smp_window *window, uint64_t now_us, struct smp_event *event);

/* Stops waiting for a request. A reply that still comes is ignored. */
void smp_window_release(struct smp_window *window, uint32_t slot);

static inline bool smp_window_is_empty(const struct smp_window *window)
{
	return window->free_count == SMP_SLOTS;
}
