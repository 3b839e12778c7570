#include "state/keyring.h"

#include "state/records.h"

/* Every key is tried on every port that does not answer, so there must not be many. */
enum { KEYS_MAX = 256 };

static unsigned position_of(const struct keyring *keyring, uint64_t key)
{
	unsigned position = 0;

	while (position < keyring->keys->len &&
	       g_array_index(keyring->keys, uint64_t, position) != key)
		position++;
	return position;
}

bool keyring_has(const struct keyring *keyring, uint64_t key)
{
	return position_of(keyring, key) < keyring->keys->len;
}

static bool read_key(void *target, char *line)
{
	struct keyring *keyring = target;
	uint64_t key;

	if (!records_take_number(&line, 0, UINT64_MAX, &key) || *line ||
	    keyring->keys->len == KEYS_MAX)
		return false;
	if (!keyring_has(keyring, key))
		g_array_append_val(keyring->keys, key);
	return true;
}

struct keyring *keyring_parse(const char *text, GPtrArray *notices, GError **error)
{
	struct keyring *keyring = g_new0(struct keyring, 1);

	keyring->keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	if (!records_read_versioned(KEYRING_FILE, text, read_key, keyring, notices, error))
		g_clear_pointer(&keyring, keyring_free);
	return keyring;
}

void keyring_free(struct keyring *keyring)
{
	if (!keyring)
		return;
	g_array_unref(keyring->keys);
	g_free(keyring);
}

char *keyring_format(const struct keyring *keyring)
{
	GString *text = g_string_new(KEYRING_FILE " 1\n");

	for (unsigned i = 0; i < keyring->keys->len; i++)
		g_string_append_printf(text, GUID_FORMAT "\n",
				       g_array_index(keyring->keys, uint64_t, i));
	return g_string_free(text, FALSE);
}

void keyring_add(struct keyring *keyring, uint64_t key)
{
	unsigned position = position_of(keyring, key);

	if (position == 0 && keyring->keys->len)
		return;
	if (position < keyring->keys->len)
		g_array_remove_index(keyring->keys, position);
	g_array_prepend_val(keyring->keys, key);
	g_array_set_size(keyring->keys, MIN(keyring->keys->len, KEYS_MAX));
	keyring->dirty = true;
}

void keyring_keep_only(struct keyring *keyring, uint64_t key)
{
	keyring_add(keyring, key);
	keyring->dirty |= keyring->keys->len > 1;
	g_array_set_size(keyring->keys, 1);
}
