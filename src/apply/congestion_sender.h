/*
 * Congestion control travels by LID on QP1, so it has a channel of its own and waits until a port
 * is in service. This module carries the blocks of that table, one at a time for each port, and the
 * ledger treats them like any others.
 */
#pragma once

#include "apply/ledger.h"

struct congestion_sender {
	struct table *table;
	struct channel *channel;
	struct agent {
		uint64_t retry_us;
		uint8_t tries;
		bool asking;
		bool given_up; /* for its silence, until its port resets or the settings are
				  reloaded */
	} * agents;	       /* by endpoint */
	uint32_t cursor;       /* of the scan for work; NO_INDEX between scans */
	unsigned first_tries;  /* that are under way */
	bool scan_wanted;
	uint64_t retry_us; /* the earliest that a failed agent waits for */
};

void congestion_sender_init(struct congestion_sender *sender, struct ledger *ledger,
			    struct requester *requester);

/* Call with the former configuration, once the new one is in the plan. */
void congestion_sender_configure(struct congestion_sender *sender, const struct config *before);

/* Returns when it next has work. */
uint64_t congestion_sender_run(struct congestion_sender *sender);

/* No first try is under way or due; and besides, none that failed waits for another. */
bool congestion_sender_is_settled(const struct congestion_sender *sender);
bool congestion_sender_is_complete(const struct congestion_sender *sender);
