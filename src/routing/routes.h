/*
 * Routes are the result of routing: the forwarding tables, the use of VLs and the multicast trees
 * for one graph. They are immutable once returned and reference-counted, and so safe on any thread.
 */
#pragma once

#include "routing/graph.h"

/*
 * One switch's forwarding table: an output port for each LID. Rows are reference-counted, so that
 * generations of routes, and the record of what is installed, share those that are equal.
 */
struct lft_row {
	uint32_t blocks; /* LIDs beyond them are dropped */
	uint8_t ports[];
};

struct lft_row *lft_row_new(uint32_t blocks);				  /* all LFT_DROP */
struct lft_row *lft_row_copy(const struct lft_row *row, uint32_t blocks); /* `row` may be NULL */
struct lft_row *lft_row_ref(const struct lft_row *row);			  /* passes NULL through */
void lft_row_unref(struct lft_row *row);				  /* accepts NULL */

static inline uint8_t lft_row_port(const struct lft_row *row, unsigned lid)
{
	return row && lid < row->blocks * LFT_BLOCK_LIDS ? row->ports[lid] : LFT_DROP;
}

/* A row for each switch of a graph. A NULL row drops everything. */
struct lft_set {
	struct lft_row **rows;
	uint32_t count;
};

struct lft_set lft_set_new(uint32_t count);
void lft_set_clear(struct lft_set *set);

/* A set of `count` rows that shares those of `set`. */
struct lft_set lft_set_share(const struct lft_set *set, uint32_t count);

/* NULL for a switch beyond the set. */
static inline const struct lft_row *lft_set_row(const struct lft_set *set, uint32_t sw)
{
	return sw < set->count ? set->rows[sw] : NULL;
}

/* How an engine spreads traffic over VLs. An engine embeds this first in its own data. */
struct vl_plan {
	uint16_t used_sls; /* a bit for each SL that path_sl may give */
	unsigned count;	   /* data VLs that it needs on switch-to-switch links */
	/* SLs that policy may ask for, one for each distinct outcome of path_sl. SL 0 is implied.
	 */
	uint16_t wanted_sls;
	/* SLs on which the multicast trees are safe, and so open to groups. SL 0 is implied. */
	uint16_t multicast_sls;
	/* The SL between what hangs on two switches, or on NO_INDEX, given the policy's wish. */
	uint8_t (*path_sl)(const struct vl_plan *plan, uint32_t from, uint32_t to,
			   uint8_t wanted_sl);
	/* The SL2VL table from `input` to `output` of a switch; `sw` is NO_INDEX for an adapter. */
	uint64_t (*sl2vl)(const struct vl_plan *plan, const struct graph *graph, uint32_t sw,
			  unsigned input, unsigned output);
	void (*free)(struct vl_plan *plan);
};

/* For the operator, whenever routes have a VL plan. */
#define ROUTES_NEED_PATH_SLS                                                                      \
	"the routes are free of credit loops only on the SLs that PathRecords give, so programs " \
	"that use one fixed SL, as MPI and NCCL do by default, can deadlock"

/* The SL from an endpoint, which may be NO_INDEX, to any LID. */
uint8_t vl_plan_sl(const struct vl_plan *plan, const struct graph *graph, uint32_t source,
		   uint16_t lid, uint8_t wanted_sl);

struct routes {
	struct graph *graph;
	struct lft_set lfts;
	const char *engine;  /* the one that really made them; a static string */
	struct vl_plan *vls; /* NULL if any SL is safe on any VL */

	/*
	 * Spanning trees that were verified together with the tables. Each multicast group uses a
	 * part of one, so no join can add a credit loop. For each tree, graph->switch_count ports
	 * towards its root: 0 at the root, LFT_DROP on a switch that it does not reach.
	 */
	uint8_t *tree_ports;
	uint32_t tree_count;

	/* The endpoints that are hosts, in the order that suits MPI's shift patterns. */
	uint32_t *host_order;
	uint32_t host_count;
	bool *roots; /* for each switch, whether the engine took it for a root; may be NULL */

	/* What the next repair starts from. It is private to routing, which knows how to free it.
	 */
	struct repair_base *repair_base;
	void (*free_repair_base)(struct repair_base *base);
};

/* With a NULL row for each switch. */
struct routes *routes_new(const struct graph *graph);
struct routes *routes_ref(const struct routes *routes);
void routes_unref(struct routes *routes);

static inline uint8_t routes_port(const struct routes *routes, uint32_t sw, unsigned lid)
{
	return lft_row_port(routes->lfts.rows[sw], lid);
}

/* A bit for each SL that a multicast group may use. */
static inline uint16_t routes_multicast_sls(const struct routes *routes)
{
	return routes->vls ? routes->vls->multicast_sls | 1 : UINT16_MAX;
}

static inline uint8_t routes_path_sl(const struct routes *routes, uint32_t source, uint16_t lid,
				     uint8_t wanted_sl)
{
	return routes->vls ? vl_plan_sl(routes->vls, routes->graph, source, lid, wanted_sl)
			   : wanted_sl;
}
