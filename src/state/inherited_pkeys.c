#include "state/inherited_pkeys.h"

#include "base/guid_map.h"
#include "config/words.h"
#include "state/records.h"
#include "wire/attributes.h"

static void clear_port(gpointer port)
{
	g_array_unref(((struct inherited_port *)port)->keys);
}

static bool read_entry(void *target, char *line)
{
	g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(uint16_t));
	const char *kind = words_take(&line);
	bool present = words_equal(kind, "present");
	uint64_t guid, key;

	if (words_equal(kind, "except-tenants") && !*line)
		return ((struct inherited_pkeys *)target)->except_tenants = true;
	if (!records_take_number(&line, 1, UINT64_MAX, &guid))
		return false;
	if (words_equal(kind, "master") && !*line) {
		inherited_pkeys_note_master(target, guid);
		return true;
	}
	if ((!present && !words_equal(kind, "absent")) || inherited_pkeys_find(target, guid))
		return false;
	while (*line) {
		if (!records_take_number(&line, 1, UINT16_MAX, &key))
			return false;
		g_array_append_vals(keys, &(uint16_t){ key }, 1);
	}
	inherited_pkeys_note(target, guid, (uint16_t *)keys->data, keys->len, present);
	return true;
}

struct inherited_pkeys *inherited_pkeys_parse(const char *text, GError **error)
{
	g_autoptr(GError) cause = NULL;
	struct inherited_pkeys *inherited = g_new0(struct inherited_pkeys, 1);

	inherited->records = g_array_new(FALSE, FALSE, sizeof(struct inherited_port));
	g_array_set_clear_func(inherited->records, clear_port);
	inherited->index = guid_map_new();
	inherited->masters = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	/* These keys are policy, so no line may be skipped: its port could get other ones. */
	if (!records_read_whole(INHERITED_PKEYS_FILE, text, read_entry, inherited, &cause)) {
		error_set(error,
			  "%s. The partitions that this manager took over are therefore unknown; "
			  "write them in the partition file, then delete " INHERITED_PKEYS_FILE
			  " from the cache folder",
			  cause->message);
		inherited_pkeys_free(inherited);
		return NULL;
	}
	inherited->kept = inherited->records->len;
	return inherited;
}

void inherited_pkeys_free(struct inherited_pkeys *inherited)
{
	if (!inherited)
		return;
	g_array_unref(inherited->records);
	g_hash_table_unref(inherited->index);
	g_array_unref(inherited->masters);
	g_free(inherited);
}

char *inherited_pkeys_format(const struct inherited_pkeys *inherited)
{
	GString *text = g_string_new(INHERITED_PKEYS_FILE " 1\n");

	if (inherited->kept && inherited->except_tenants)
		g_string_append(text, "except-tenants\n");
	for (unsigned i = 0; inherited->kept && i < inherited->masters->len; i++)
		g_string_append_printf(text, "master " GUID_FORMAT "\n",
				       g_array_index(inherited->masters, uint64_t, i));
	for (unsigned i = 0; inherited->kept && i < inherited->records->len; i++) {
		const struct inherited_port *port =
			&g_array_index(inherited->records, struct inherited_port, i);

		g_string_append_printf(text, "%s " GUID_FORMAT,
				       port->present ? "present" : "absent", port->guid);
		for (unsigned k = 0; k < port->keys->len; k++)
			g_string_append_printf(text, " 0x%04x",
					       g_array_index(port->keys, uint16_t, k));
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, FALSE);
}

static struct inherited_port *find(const struct inherited_pkeys *inherited, uint64_t guid)
{
	uint32_t index = guid_map_get(inherited->index, guid);

	return index == NO_INDEX ? NULL
				 : &g_array_index(inherited->records, struct inherited_port, index);
}

const struct inherited_port *inherited_pkeys_find(const struct inherited_pkeys *inherited,
						  uint64_t guid)
{
	return find(inherited, guid);
}

static bool is_same(const struct inherited_port *a, const struct inherited_port *b)
{
	return a->present == b->present && a->keys->len == b->keys->len &&
	       (!a->keys->len ||
		memcmp(a->keys->data, b->keys->data, a->keys->len * sizeof(uint16_t)) == 0);
}

void inherited_pkeys_note(struct inherited_pkeys *inherited, uint64_t guid, const uint16_t *table,
			  unsigned count, bool present)
{
	struct inherited_port fresh = { guid, present,
					g_array_new(FALSE, FALSE, sizeof(uint16_t)) };
	struct inherited_port *known = find(inherited, guid);

	for (unsigned i = 0; i < count; i++)
		if (table[i] & ~PKEY_FULL)
			g_array_append_val(fresh.keys, table[i]);
	inherited->dirty |= inherited->kept && !(known && is_same(known, &fresh));
	if (known) {
		clear_port(known);
		*known = fresh;
	} else {
		guid_map_set(inherited->index, guid, inherited->records->len);
		g_array_append_val(inherited->records, fresh);
	}
}

void inherited_pkeys_note_master(struct inherited_pkeys *inherited, uint64_t guid)
{
	if (!guid || inherited_pkeys_has_master(inherited, guid))
		return;
	g_array_append_val(inherited->masters, guid);
	inherited->dirty |= inherited->kept;
}

bool inherited_pkeys_has_master(const struct inherited_pkeys *inherited, uint64_t guid)
{
	for (unsigned i = 0; i < inherited->masters->len; i++)
		if (g_array_index(inherited->masters, uint64_t, i) == guid)
			return true;
	return false;
}

void inherited_pkeys_keep(struct inherited_pkeys *inherited, bool kept)
{
	inherited->dirty |= inherited->kept != kept;
	inherited->kept = kept;
}

void inherited_pkeys_clear(struct inherited_pkeys *inherited)
{
	inherited_pkeys_keep(inherited, false);
	g_array_set_size(inherited->records, 0);
	g_hash_table_remove_all(inherited->index);
	g_array_set_size(inherited->masters, 0);
}
