/*
 * With an M_Key for each port, a manager can read a fabric only if it knows beforehand who is
 * behind each cable. One that starts beside a running master therefore first asks that master's SA
 * for its nodes and links, and fills its own neighbors file with them. The core's thread only.
 */
#pragma once

#include "mad/requester.h"
#include "state/store.h"

struct cabling {
	struct context *context;
	struct store *store;
	struct channel *channel;
	struct mad_address master;
	uint64_t *guid_of_lid; /* while the links are awaited */
	unsigned tries;
	bool has_news; /* so that the survey should begin again; the owner clears it */
	uint64_t retry_us;
};

void cabling_init(struct cabling *cabling, struct requester *requester, struct store *store);
void cabling_clear(struct cabling *cabling);

/* Call while discovering. Returns whether it is too early to choose a role. */
bool cabling_run(struct cabling *cabling);
