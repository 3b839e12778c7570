/* Lists of indices, which name nodes or ports. */
#pragma once

#include "base/base.h"

static inline GArray *indices_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static inline uint32_t index_at(const GArray *list, unsigned position)
{
	return g_array_index(list, uint32_t, position);
}

/* The list may grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name. */
#define FOR_INDICES(index, list)                 \
	for (uint32_t index##_at = 0, index = 0; \
	     index##_at < (list)->len && (index = index_at(list, index##_at), 1); index##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */
