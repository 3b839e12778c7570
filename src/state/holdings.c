#include "state/holdings.h"

#include "base/guid_map.h"
#include "config/words.h"
#include "state/records.h"
#include "wire/attributes.h"

static void clear_holding(gpointer holding)
{
	g_array_unref(((struct holding *)holding)->keys);
}

static bool read_entry(void *target, char *line)
{
	g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(uint16_t));
	const char *kind = words_take(&line);
	bool present = words_equal(kind, "present");
	uint64_t guid, key;

	if (!records_take_number(&line, 1, UINT64_MAX, &guid))
		return false;
	if (words_equal(kind, "master") && !*line) {
		holdings_note_master(target, guid);
		return true;
	}
	if ((!present && !words_equal(kind, "absent")) || holdings_find(target, guid))
		return false;
	while (*line) {
		if (!records_take_number(&line, 1, UINT16_MAX, &key))
			return false;
		g_array_append_vals(keys, &(uint16_t){ key }, 1);
	}
	holdings_note(target, guid, (uint16_t *)keys->data, keys->len, present);
	return true;
}

struct holdings *holdings_parse(const char *text, GPtrArray *notices, GError **error)
{
	struct holdings *holdings = g_new0(struct holdings, 1);

	holdings->records = g_array_new(FALSE, FALSE, sizeof(struct holding));
	g_array_set_clear_func(holdings->records, clear_holding);
	holdings->index = guid_map_new();
	holdings->masters = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	if (!records_read_versioned(HOLDINGS_FILE, text, read_entry, holdings, notices, error)) {
		holdings_free(holdings);
		return NULL;
	}
	holdings->kept = holdings->records->len;
	return holdings;
}

void holdings_free(struct holdings *holdings)
{
	if (!holdings)
		return;
	g_array_unref(holdings->records);
	g_hash_table_unref(holdings->index);
	g_array_unref(holdings->masters);
	g_free(holdings);
}

char *holdings_format(const struct holdings *holdings)
{
	GString *text = g_string_new(HOLDINGS_FILE " 1\n");

	for (unsigned i = 0; holdings->kept && i < holdings->masters->len; i++)
		g_string_append_printf(text, "master " GUID_FORMAT "\n",
				       g_array_index(holdings->masters, uint64_t, i));
	for (unsigned i = 0; holdings->kept && i < holdings->records->len; i++) {
		const struct holding *port = &g_array_index(holdings->records, struct holding, i);

		g_string_append_printf(text, "%s " GUID_FORMAT,
				       port->present ? "present" : "absent", port->guid);
		for (unsigned k = 0; k < port->keys->len; k++)
			g_string_append_printf(text, " 0x%04x",
					       g_array_index(port->keys, uint16_t, k));
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, FALSE);
}

static struct holding *find(const struct holdings *holdings, uint64_t guid)
{
	uint32_t index = guid_map_get(holdings->index, guid);

	return index == NO_INDEX ? NULL : &g_array_index(holdings->records, struct holding, index);
}

const struct holding *holdings_find(const struct holdings *holdings, uint64_t guid)
{
	return find(holdings, guid);
}

static bool is_same(const struct holding *a, const struct holding *b)
{
	return a->present == b->present && a->keys->len == b->keys->len &&
	       (!a->keys->len ||
		memcmp(a->keys->data, b->keys->data, a->keys->len * sizeof(uint16_t)) == 0);
}

void holdings_note(struct holdings *holdings, uint64_t guid, const uint16_t *table, unsigned count,
		   bool present)
{
	struct holding fresh = { guid, present, g_array_new(FALSE, FALSE, sizeof(uint16_t)) };
	struct holding *known = find(holdings, guid);

	for (unsigned i = 0; i < count; i++)
		if (table[i] & ~PKEY_FULL)
			g_array_append_val(fresh.keys, table[i]);
	holdings->dirty |= holdings->kept && !(known && is_same(known, &fresh));
	if (known) {
		clear_holding(known);
		*known = fresh;
	} else {
		guid_map_set(holdings->index, guid, holdings->records->len);
		g_array_append_val(holdings->records, fresh);
	}
}

void holdings_note_master(struct holdings *holdings, uint64_t guid)
{
	if (!guid || holdings_has_master(holdings, guid))
		return;
	g_array_append_val(holdings->masters, guid);
	holdings->dirty |= holdings->kept;
}

bool holdings_has_master(const struct holdings *holdings, uint64_t guid)
{
	for (unsigned i = 0; i < holdings->masters->len; i++)
		if (g_array_index(holdings->masters, uint64_t, i) == guid)
			return true;
	return false;
}

void holdings_keep(struct holdings *holdings, bool kept)
{
	holdings->dirty |= holdings->kept != kept;
	holdings->kept = kept;
}

void holdings_clear(struct holdings *holdings)
{
	holdings_keep(holdings, false);
	g_array_set_size(holdings->records, 0);
	g_hash_table_remove_all(holdings->index);
	g_array_set_size(holdings->masters, 0);
}
