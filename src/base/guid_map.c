#include "base/guid_map.h"

#include "base/rng.h"

static guint hash_guid(gconstpointer guid)
{
	return (guint)rng_mix(GPOINTER_TO_SIZE(guid));
}

GHashTable *guid_map_new(void)
{
	return g_hash_table_new(hash_guid, NULL);
}
