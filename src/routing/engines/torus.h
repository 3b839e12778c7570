/*
 * What the parts of torus-2QoS share. It describes the geometry of a torus: where each switch
 * stands, and which cables are left. It is used on any thread.
 */
#pragma once

#include "config/routing/torus.h"
#include "routing/net.h"

struct torus_point {
	uint32_t at[TORUS_DIMENSIONS];
};

struct torus {
	const struct net *net;
	uint32_t radix[TORUS_DIMENSIONS];
	bool ring[TORUS_DIMENSIONS];	    /* its ends are joined, across the dateline */
	struct torus_point *point;	    /* of each node */
	uint32_t *node_at;		    /* by torus_cell; NO_INDEX for a failed switch */
	uint8_t *direction;		    /* of each channel */
	uint32_t (*step)[TORUS_DIRECTIONS]; /* a channel that leaves each node that way, or NO_INDEX
					     */
};

/*
 * Finds each switch's place from the first seed that is whole. Where the cables leave a choice, a
 * switch keeps its place in `previous`, which may be NULL. Clear the torus either way.
 */
bool torus_place(struct torus *torus, const struct net *net, const struct torus_config *config,
		 const struct routes *previous, GError **error);
void torus_clear(struct torus *torus);

static inline uint32_t torus_cell(const uint32_t *radix, struct torus_point point)
{
	return (point.at[0] * radix[1] + point.at[1]) * radix[2] + point.at[2];
}

static inline struct torus_point torus_move(const uint32_t *radix, struct torus_point point,
					    unsigned direction)
{
	unsigned d = direction / 2;

	point.at[d] = (point.at[d] + (direction % 2 ? radix[d] - 1 : 1)) % radix[d];
	return point;
}

/* The node that a cable leads to, or NO_INDEX. */
static inline uint32_t torus_neighbour(const struct torus *torus, uint32_t node, unsigned direction)
{
	uint32_t channel = torus->step[node][direction];

	return channel == NO_INDEX ? NO_INDEX : torus->net->channels[channel].to;
}

/* The way from one coordinate to another in a whole torus. A tie does not cross the dateline. */
static inline bool torus_crosses_dateline(uint32_t radix, bool ring, uint32_t from, uint32_t to)
{
	return ring && 2 * (MAX(from, to) - MIN(from, to)) > radix;
}

/* The SLs and SL2VL tables, for a fabric with this many VLs between switches. */
struct vl_plan *torus_vls_new(const struct torus *torus, unsigned vls);

/* Where a switch stands, if `plan` (which may be NULL) is from torus_vls_new; else NULL. */
const struct torus_point *torus_vls_point(const struct vl_plan *plan, uint32_t sw);

/* Gives the routes the multicast tree that closes no cycle with dimension-order paths. */
void torus_tree(const struct torus *torus, struct routes *routes);
