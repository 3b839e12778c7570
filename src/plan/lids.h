/* Which LIDs each endpoint gets. Pure, apart from the record of LIDs that it keeps up to date. */
#pragma once

#include "state/cache.h"

struct lid_request {
	uint64_t guid;
	uint16_t found; /* the LID that the port holds now */
	uint8_t lmc;
	bool live;	/* traffic may be using `found` */
	bool essential; /* served first when LIDs run out */
	uint16_t lid;	/* in: what an earlier plan gave, or 0. Out: the base LID, or 0 for none */
	bool is_guest;	/* served last, and never at the cost of a physical port */
};

struct lid_rules {
	uint16_t top;	    /* the highest LID that every switch can forward */
	bool honor_stored;  /* a stored LID wins even over a live one */
	bool ignore_former; /* number everything afresh */
};

/*
 * In order of precedence a port keeps: what an earlier plan gave it, a LID that is in use, its
 * stored LID, any other LID it holds. LIDs stored for absent ports are given away last.
 */
void lids_plan(struct lid_request *requests, size_t count, const struct lid_rules *rules,
	       struct guid2lid *stored);
