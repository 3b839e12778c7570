/* A priority queue of nodes by cost, in a GArray of uint64_t. A node may be in it many times. */
#pragma once

#include "base/base.h"

enum { HEAP_NODE_BITS = 16 }; /* every switch has a unicast LID */

static inline GArray *heap_new(void)
{
	return g_array_new(false, false, sizeof(uint64_t));
}

static inline void heap_push(GArray *heap, uint32_t node, uint64_t cost)
{
	uint64_t key = cost << HEAP_NODE_BITS | node;
	size_t at = heap->len;

	g_array_append_val(heap, key);

	uint64_t *keys = (uint64_t *)heap->data;

	for (; at && keys[(at - 1) / 2] > key; at = (at - 1) / 2)
		keys[at] = keys[(at - 1) / 2];
	keys[at] = key;
}

/* Removes the cheapest; false if there is none. */
static inline bool heap_pop(GArray *heap, uint32_t *node, uint64_t *cost)
{
	if (!heap->len)
		return false;

	uint64_t *keys = (uint64_t *)heap->data;
	size_t count = heap->len - 1, at = 0;

	*node = keys[0] & (BIT(HEAP_NODE_BITS) - 1);
	*cost = keys[0] >> HEAP_NODE_BITS;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && keys[child + 1] < keys[child];
		if (keys[count] <= keys[child])
			break;
		keys[at] = keys[child];
	}
	keys[at] = keys[count];
	g_array_set_size(heap, count);
	return true;
}
