/* A standby prepares to take over: it follows the master's LIDs, P_Keys and registrations. */
#pragma once

#include "election/mirror.h"
#include "election/remote_sms.h"

struct standby {
	struct remote_sms *sms;
	struct store *store;
	struct mirror *mirror;
	bool has_stood_by; /* since this manager last served */
	bool reading_keys; /* of our own port, to find the default partition's index */
	uint32_t next_key_block;
	int pkey_index; /* -1 until it is found */
	uint16_t last_pkey_index;
	uint64_t keys_due_us;
	uint64_t rounds; /* of the mirror, that have been taken in */
	uint64_t readings_ended, warm_by_us;
};

void standby_init(struct standby *standby, struct remote_sms *sms, struct requester *requester,
		  struct store *store);
void standby_clear(struct standby *standby);

void standby_begin(struct standby *standby);

/* Returns when it next has work. */
uint64_t standby_run(struct standby *standby);

/* Gives the SA what the former master held, and forgets it. False if we never stood by for one. */
bool standby_hand_over(struct standby *standby, struct sa *sa);
