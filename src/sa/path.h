/*
 * The parameters of the path between two endpoints, as PathRecords give them: P_Key, SL, MTU, rate
 * and lifetime. They follow from the published view alone.
 */
#pragma once

#include "fabric/vports.h"
#include "plan/published.h"
#include "wire/sa_records.h"
#include "wire/sa_values.h"

enum path_verdict {
	PATH_FOUND,
	PATH_NOT_ROUTED,
	PATH_NO_WAY_BACK,
	PATH_NO_PARTITION,
	PATH_PKEY_NOT_SHARED,
	PATH_PKEY_AGAINST_QOS,
	PATH_SL_UNAVAILABLE,
	PATH_SL_DISCARDED,
	PATH_MTU_UNAVAILABLE,
	PATH_RATE_UNAVAILABLE,
	PATH_LIFE_UNAVAILABLE,
};

/* A clause for the operator, such as "the two ports share no partition". */
const char *path_verdict_text(enum path_verdict verdict);

/*
 * Fills in all of `path` but its GIDs. `mask` (of enum path_mask) selects what counts in `wanted`,
 * apart from the ends, which are the two LIDs. With a mask of 0, `wanted` may be NULL.
 */
enum path_verdict path_find(const struct published *view, uint16_t slid, uint16_t dlid,
			    const struct path_record *wanted, uint64_t mask,
			    struct path_record *path);

/*
 * The least that any route of a graph offers. Installed routes are verified to join every adapter
 * with every LID, so where two ends can do no better than this, their route need not be walked.
 */
struct path_floor {
	struct graph *graph; /* a reference; NULL in a floor of all zeros */
	uint32_t inter_switch_mbps;
	uint8_t mtu;
	uint32_t first_router; /* an endpoint, or past the last; it saves each query a search */
};

/* Makes it the floor of `graph`, which may be NULL. Quick if it already is. */
void path_floor_update(struct path_floor *floor, const struct graph *graph);

/* A guest's LID is routed like the base LID of its physical port; any other like itself. */
static inline uint16_t routed_lid(const struct fabric *fabric, uint16_t lid)
{
	uint32_t owner = fabric_endpoint_of_lid(fabric, lid);

	return fabric_is_guest(fabric, owner)
		       ? fabric_endpoint_at(fabric, fabric->endpoints[owner].port)->lid
		       : lid;
}

/* Guests can share a LID, so a LID alone does not name every endpoint. */
struct path_end {
	uint32_t endpoint;
	uint16_t lid;
};

/* The same as path_find, for any two endpoints. `floor` is that of the view's graph, or NULL. */
enum path_verdict path_find_between(const struct path_floor *floor, const struct published *view,
				    struct path_end from, struct path_end to,
				    const struct path_record *wanted, uint64_t mask,
				    struct path_record *path);
