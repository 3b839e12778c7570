/* Disjoint sets of indices, in an array that the caller frees. */
#pragma once

#include "base/base.h"

static inline uint32_t *sets_new(uint32_t count)
{
	uint32_t *parent = g_new0(uint32_t, count + 1);

	for (uint32_t i = 0; i < count; i++)
		parent[i] = i;
	return parent;
}

/* The lowest member of the set that holds `member`. */
static inline uint32_t sets_find(uint32_t *parent, uint32_t member)
{
	while (parent[member] != member) {
		parent[member] = parent[parent[member]];
		member = parent[member];
	}
	return member;
}

static inline void sets_join(uint32_t *parent, uint32_t a, uint32_t b)
{
	a = sets_find(parent, a);
	b = sets_find(parent, b);
	parent[MAX(a, b)] = MIN(a, b);
}
