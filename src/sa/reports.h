/*
 * Events, and the Reports that carry them to subscribers.
 *
 * An event is stored once. Each subscription has its own place in the list of events and one Report
 * under way, so a subscriber that is slow or dead holds up no other.
 */
#pragma once

#include "sa/registrations.h"
#include "sa/request.h"
#include "sa/slots.h"

enum { SUBSCRIPTIONS_MAX = 1 << 18 };

struct subscription {
	struct registered_subscription registered;
	uint32_t endpoint;
	uint32_t slot;
	bool trusted;
	GList client_link;

	GQueue *queue; /* one of the three, or its port's held_back */
	GList queue_link;
	uint64_t next_event;
};

struct subscriptions {
	struct slots slots;
	GQueue idle;	 /* they have seen every event */
	GQueue behind;	 /* they have events to look at */
	GQueue awaiting; /* a Report is under way; oldest first */
	GPtrArray *events;
	uint64_t first_event; /* the number of events[0] */
	struct channel *channel;
};

static inline bool trap_is_secret(unsigned number)
{
	return number >= TRAP_BAD_M_KEY && number <= TRAP_SWITCH_BAD_P_KEY;
}

void subscription_move(struct subscription *subscription, GQueue *queue);

/* Takes it out of its queue, and stops waiting for its Report. */
void subscription_stop(struct sa *sa, struct subscription *subscription);

struct subscriptions *subscriptions_new(struct sa *sa);
void subscriptions_free(struct subscriptions *subscriptions);

/* Traps 64 and 65 for a GUID of an end port; 66 and 67 for a group. */
void reports_publish_endpoint(struct sa *sa, enum trap_number trap, uint32_t endpoint,
			      uint64_t guid);
void reports_publish_group(struct sa *sa, enum trap_number trap, const struct member_record *group);
void reports_publish_trap(struct sa *sa, const struct notice *notice);

/* Sends a slice of what is due. Returns whether more could be sent at once. */
bool reports_run(struct sa *sa);
