/*
 * Subscriptions, and the events that wait for them. Part of the SA, so the core's thread only.
 *
 * An event is stored once. Each subscription has its own place in the list of events and one Report
 * under way, so a subscriber that is slow or dead holds up no other.
 */
#pragma once

#include "sa/internal.h"

/* A Report's TID is its subscription's slot, and above that a count. */
enum { SUBSCRIPTION_SLOT_BITS = 18, SUBSCRIPTIONS_MAX = 1 << SUBSCRIPTION_SLOT_BITS };

struct subscription {
	struct registered_subscription registered;
	uint32_t endpoint;
	uint32_t slot;
	bool trusted;
	GList client_link;

	GQueue *queue; /* one of the three, or its port's held_back */
	GList queue_link;
	uint64_t next_event;
	uint32_t tid;
	uint64_t give_up_us;
};

struct subscriptions {
	struct slots slots;
	GQueue idle;	 /* they have seen every event */
	GQueue behind;	 /* they have events to look at */
	GQueue awaiting; /* a Report is under way; oldest first */
	GPtrArray *events;
	uint64_t first_event; /* the number of events[0] */
	uint32_t report_count;
};

static inline bool trap_is_secret(unsigned number)
{
	return number >= TRAP_BAD_M_KEY && number <= TRAP_SWITCH_BAD_P_KEY;
}

/* `queue` is NULL for none. */
void subscription_move(struct subscription *subscription, GQueue *queue);

/* Stops waiting for the subscription's Report, if one is under way. */
void subscription_end_report(struct sa *sa, struct subscription *subscription);
