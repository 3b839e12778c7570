/* torus-2QoS.conf: the shape of a torus, and cables that say which way is which. Any thread. */
#pragma once

#include "base/base.h"

enum { TORUS_DIMENSIONS = 3, TORUS_SEEDS_MAX = 64 };

/* A dimension's positive direction is 2 * dimension, and its negative one the next number. */
enum { TORUS_DIRECTIONS = 2 * TORUS_DIMENSIONS };

struct torus_seed {
	uint64_t origin;
	uint64_t neighbour[TORUS_DIRECTIONS]; /* 0 where not given */
	int32_t dateline[TORUS_DIMENSIONS];   /* from the origin to coordinate 0 */
};

/* Plain data: free it with g_free. */
struct torus_config {
	uint32_t radix[TORUS_DIMENSIONS];
	bool open[TORUS_DIMENSIONS]; /* a mesh: no cable joins the ends */
	uint32_t seed_count;
	struct torus_seed seeds[TORUS_SEEDS_MAX];
	uint8_t port_order[256]; /* ended by 0 */
};

struct torus_config *torus_config_parse(const char *file, const char *text, GPtrArray *notices,
					GError **error);
