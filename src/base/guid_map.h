/*
 * A GUID map is a GHashTable from 64-bit GUIDs to indices. Never let its order of iteration reach
 * any output.
 */
#pragma once

#include "base/base.h"

G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));

GHashTable *guid_map_new(void);

static inline void guid_map_set(GHashTable *map, uint64_t guid, uint32_t index)
{
	g_hash_table_insert(map, GSIZE_TO_POINTER(guid), GUINT_TO_POINTER(index + 1));
}

/* NO_INDEX if the GUID is not there. */
static inline uint32_t guid_map_get(GHashTable *map, uint64_t guid)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(map, GSIZE_TO_POINTER(guid))) - 1;
}

static inline void guid_map_remove(GHashTable *map, uint64_t guid)
{
	g_hash_table_remove(map, GSIZE_TO_POINTER(guid));
}
