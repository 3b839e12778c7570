/*
 * Finds the nodes that one name fits best. The index is made for one request, so that a host list
 * costs one pass over the nodes and not one for each of its names.
 */
#pragma once

#include "fabric/fabric.h"

enum fit { FIT_NONE, FIT_PART, FIT_FIRST_WORD, FIT_ANY_CASE, FIT_EXACT };

struct name_index {
	const struct fabric *fabric;
	uint32_t *buckets; /* by the hash of a first word: an entry's index + 1 */
	uint32_t bucket_count;
	GArray *entries;
	uint64_t comparisons; /* made so far */
};

struct name_index name_index_new(const struct fabric *fabric);
void name_index_clear(struct name_index *index);

/* The nodes (uint32_t) that fit best, and at least as well as `least`, in the order of names. */
GArray *name_index_find(struct name_index *index, const char *text, enum fit least);
