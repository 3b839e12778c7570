/* Feeds an SA with queries directly, so that its replies cost no simulation. */
#pragma once

#include "sa/sa.h"
#include "support/scenario.h"

enum { BATCH = 256, IPOIB_PATH_MASK = 0x340c };

struct host {
	uint64_t guid;
	uint16_t lid;
};

/* A transport that only counts replies. */
struct tally {
	struct transport transport;
	uint64_t answered, bytes, now_us;
};

/* The thread never waits, so on a quiet machine this is also the time on the wall. */
double cpu_seconds(void);

int count_reply(struct transport *transport, const struct packet *packet, unsigned timeout_ms,
		unsigned retries);

GArray *list_hosts(const struct graph *graph);

struct packet make_request(uint8_t *mad, uint16_t lid, unsigned method, unsigned attribute,
			   uint64_t mask);

/* Random pairs, each asked by its source. Only the SA's own time counts. */
double paths_per_second(struct sa *sa, struct tally *tally, const GArray *hosts, uint64_t mask);
