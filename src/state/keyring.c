#include "state/keyring.h"

#include "state/records.h"

/* The former key stays, for ports that another manager configured and this one has never seen. */
enum { KEYS_KEPT = 2 };

/* Every key is tried on every port that does not answer, so there must not be many. */
enum { KEYS_MAX = 256 };

#define SECRET_MARK "per-port "

static unsigned position_of(const GArray *list, uint64_t key)
{
	unsigned position = 0;

	while (position < list->len && g_array_index(list, uint64_t, position) != key)
		position++;
	return position;
}

bool keyring_has(const struct keyring *keyring, uint64_t key)
{
	return position_of(keyring->keys, key) < keyring->keys->len;
}

bool keyring_has_secret(const struct keyring *keyring, uint64_t secret)
{
	return position_of(keyring->secrets, secret) < keyring->secrets->len;
}

static bool read_key(void *target, char *line)
{
	struct keyring *keyring = target;
	bool is_secret = g_str_has_prefix(line, SECRET_MARK);
	GArray *list = is_secret ? keyring->secrets : keyring->keys;
	uint64_t key;

	line += is_secret ? strlen(SECRET_MARK) : 0;
	if (!records_take_number(&line, 0, UINT64_MAX, &key) || *line || list->len == KEYS_MAX)
		return false;
	if (position_of(list, key) == list->len)
		g_array_append_val(list, key);
	return true;
}

struct keyring *keyring_parse(const char *text, GPtrArray *notices, GError **error)
{
	struct keyring *keyring = g_new0(struct keyring, 1);

	keyring->keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	keyring->secrets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	if (!records_read_versioned(KEYRING_FILE, text, read_key, keyring, notices, error))
		g_clear_pointer(&keyring, keyring_free);
	return keyring;
}

void keyring_free(struct keyring *keyring)
{
	if (!keyring)
		return;
	g_array_unref(keyring->keys);
	g_array_unref(keyring->secrets);
	g_free(keyring);
}

char *keyring_format(const struct keyring *keyring)
{
	GString *text = g_string_new(KEYRING_FILE " 1\n");

	for (unsigned i = 0; i < keyring->keys->len; i++)
		g_string_append_printf(text, GUID_FORMAT "\n",
				       g_array_index(keyring->keys, uint64_t, i));
	for (unsigned i = 0; i < keyring->secrets->len; i++)
		g_string_append_printf(text, SECRET_MARK GUID_FORMAT "\n",
				       g_array_index(keyring->secrets, uint64_t, i));
	return g_string_free(text, FALSE);
}

static void put_first(struct keyring *keyring, GArray *list, uint64_t key)
{
	unsigned position = position_of(list, key);

	if (position == 0 && list->len)
		return;
	if (position < list->len)
		g_array_remove_index(list, position);
	g_array_prepend_val(list, key);
	g_array_set_size(list, MIN(list->len, KEYS_MAX));
	keyring->dirty = true;
}

void keyring_add(struct keyring *keyring, uint64_t key)
{
	put_first(keyring, keyring->keys, key);
}

void keyring_add_secret(struct keyring *keyring, uint64_t secret)
{
	put_first(keyring, keyring->secrets, secret);
}

bool keyring_has_surplus(const struct keyring *keyring)
{
	return keyring->keys->len > KEYS_KEPT || keyring->secrets->len > KEYS_KEPT;
}

void keyring_trim(struct keyring *keyring)
{
	keyring->dirty |= keyring_has_surplus(keyring);
	g_array_set_size(keyring->keys, MIN(keyring->keys->len, KEYS_KEPT));
	g_array_set_size(keyring->secrets, MIN(keyring->secrets->len, KEYS_KEPT));
}
