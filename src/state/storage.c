/* Storage in memory, and what all kinds of storage share. */
#include "state/storage.h"

struct memory_storage {
	struct storage storage;
	GMutex lock;
	GHashTable *texts, *secrets;
	bool full;
};

static char *read_in_memory(struct storage *storage, const char *name, G_GNUC_UNUSED GError **error)
{
	struct memory_storage *memory = (struct memory_storage *)storage;

	g_mutex_lock(&memory->lock);

	char *text = g_strdup(g_hash_table_lookup(memory->texts, name));

	g_mutex_unlock(&memory->lock);
	return text;
}

static bool write_in_memory(struct storage *storage, const char *name, const char *text,
			    bool secret, GError **error)
{
	struct memory_storage *memory = (struct memory_storage *)storage;

	g_mutex_lock(&memory->lock);

	bool full = memory->full;

	if (!full) {
		g_hash_table_insert(memory->texts, g_strdup(name), g_strdup(text));
		g_hash_table_insert(memory->secrets, g_strdup(name), GINT_TO_POINTER(secret));
	}
	g_mutex_unlock(&memory->lock);
	return !full || error_set(error, "%s: No space left on device", name);
}

/* A full disk takes half of the text, as one that fills up meanwhile does. */
static bool append_in_memory(struct storage *storage, const char *name, const char *text,
			     GError **error)
{
	struct memory_storage *memory = (struct memory_storage *)storage;

	g_mutex_lock(&memory->lock);

	const char *before = g_hash_table_lookup(memory->texts, name);
	bool written = before && !memory->full;
	g_autofree char *taken = g_strndup(text, strlen(text) / (written ? 1 : 2));

	if (before)
		g_hash_table_insert(memory->texts, g_strdup(name),
				    g_strconcat(before, taken, NULL));
	g_mutex_unlock(&memory->lock);
	return written || error_set(error, "%s: No space left on device", name);
}

static void free_in_memory(struct storage *storage)
{
	struct memory_storage *memory = (struct memory_storage *)storage;

	g_hash_table_unref(memory->texts);
	g_hash_table_unref(memory->secrets);
	g_mutex_clear(&memory->lock);
	g_free(memory);
}

struct storage *storage_new_memory(void)
{
	struct memory_storage *memory = g_new0(struct memory_storage, 1);

	memory->storage = (struct storage){ read_in_memory, write_in_memory, free_in_memory,
					    append_in_memory };
	g_mutex_init(&memory->lock);
	memory->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	memory->secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return &memory->storage;
}

static struct memory_storage *locked_memory(struct storage *storage)
{
	struct memory_storage *memory = (struct memory_storage *)storage;

	INVARIANT(storage->read == read_in_memory);
	g_mutex_lock(&memory->lock);
	return memory;
}

void storage_memory_set_full(struct storage *storage, bool full)
{
	struct memory_storage *memory = locked_memory(storage);

	memory->full = full;
	g_mutex_unlock(&memory->lock);
}

bool storage_memory_is_secret(struct storage *storage, const char *name)
{
	struct memory_storage *memory = locked_memory(storage);
	bool secret = g_hash_table_lookup(memory->secrets, name);

	g_mutex_unlock(&memory->lock);
	return secret;
}

void storage_free(struct storage *storage)
{
	if (storage)
		storage->free(storage);
}
