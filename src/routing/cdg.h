/*
 * A channel dependency graph for one VL, which refuses any turn that would close a cycle. A turn
 * is a pair of channels, the second leaving the node that the first enters. One thread at a time.
 */
#pragma once

#include "routing/turns.h"

struct cdg;

/* Empty. Turns that `rank` allows (see order.h; may be NULL) are the quickest to add. */
struct cdg *cdg_new(const struct net *net, const uint32_t *rank);
void cdg_free(struct cdg *cdg);

/* Fills a new graph in linear time. False, with nothing changed, if the turns hold a cycle. */
bool cdg_load(struct cdg *cdg, const struct turns *turns);

bool cdg_has(const struct cdg *cdg, uint32_t in, uint32_t out);

/* False, with nothing changed, if the turn would close a cycle. */
bool cdg_add(struct cdg *cdg, uint32_t in, uint32_t out);

/* For adding several turns or none: cdg_undo removes all that were added since the mark. */
size_t cdg_mark(const struct cdg *cdg);
void cdg_undo(struct cdg *cdg, size_t mark);
