#include "state/cache.h"
#include "base/guid_map.h"
#include "base/rng.h"

enum { UNICAST_LID_MAX = 0xbfff, LIDS_PER_PORT_MAX = 128 };

/* Orders anything that starts with a GUID. */
static int compare_guids(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

struct lid_reader {
	struct guid2lid *map;
	bool taken[UNICAST_LID_MAX + 1];
};

static bool read_lids(void *target, char *line)
{
	struct lid_reader *reader = target;
	uint64_t guid, first, last;

	if (!records_take_number(&line, 1, UINT64_MAX, &guid) ||
	    !records_take_number(&line, 1, UNICAST_LID_MAX, &first) ||
	    !records_take_number(&line, first, UNICAST_LID_MAX, &last) || *line ||
	    last - first >= LIDS_PER_PORT_MAX || guid2lid_find(reader->map, guid) ||
	    memchr(reader->taken + first, true, last - first + 1))
		return false;
	memset(reader->taken + first, true, last - first + 1);
	guid2lid_set(reader->map, guid, first, last);
	return true;
}

struct guid2lid *guid2lid_parse(const char *text, GPtrArray *notices)
{
	struct lid_reader reader = { .map = g_new0(struct guid2lid, 1) };

	reader.map->records = g_array_new(FALSE, FALSE, sizeof(struct lid_record));
	reader.map->index = guid_map_new();
	records_read(GUID2LID_FILE, text, read_lids, &reader, notices);
	reader.map->dirty = false;
	return reader.map;
}

void guid2lid_free(struct guid2lid *map)
{
	if (!map)
		return;
	g_array_unref(map->records);
	g_hash_table_unref(map->index);
	g_free(map);
}

char *guid2lid_format(const struct guid2lid *map)
{
	g_autoptr(GArray) sorted = g_array_copy(map->records);
	GString *text = g_string_new(NULL);

	g_array_sort(sorted, compare_guids);
	for (unsigned i = 0; i < sorted->len; i++) {
		const struct lid_record *record = &g_array_index(sorted, struct lid_record, i);

		g_string_append_printf(text, GUID_FORMAT " 0x%04x 0x%04x\n\n", record->guid,
				       record->first, record->last);
	}
	return g_string_free(text, FALSE);
}

const struct lid_record *guid2lid_find(const struct guid2lid *map, uint64_t guid)
{
	uint32_t index = guid_map_get(map->index, guid);

	return index == NO_INDEX ? NULL : &g_array_index(map->records, struct lid_record, index);
}

void guid2lid_set(struct guid2lid *map, uint64_t guid, uint16_t first, uint16_t last)
{
	struct lid_record record = { guid, first, last };
	struct lid_record *known = (struct lid_record *)guid2lid_find(map, guid);

	map->dirty |= !known || known->first != first || known->last != last;
	if (known) {
		*known = record;
	} else {
		guid_map_set(map->index, guid, map->records->len);
		g_array_append_val(map->records, record);
	}
}

void guid2lid_remove(struct guid2lid *map, uint64_t guid)
{
	uint32_t index = guid_map_get(map->index, guid);

	if (index == NO_INDEX)
		return;
	guid_map_set(map->index,
		     g_array_index(map->records, struct lid_record, map->records->len - 1).guid,
		     index);
	guid_map_remove(map->index, guid);
	g_array_remove_index_fast(map->records, index);
	map->dirty = true;
}

static bool read_key(void *target, char *line)
{
	uint64_t guid, key;

	if (!records_take_number(&line, 1, UINT64_MAX, &guid) ||
	    !records_take_number(&line, 0, UINT64_MAX, &key) || *line)
		return false;
	guid2mkey_set(target, guid, key);
	return true;
}

struct guid2mkey *guid2mkey_parse(const char *text, GPtrArray *notices)
{
	struct guid2mkey *map = g_new0(struct guid2mkey, 1);

	map->keys = guid_map_new();
	records_read(GUID2MKEY_FILE, text, read_key, map, notices);
	map->dirty = false;
	return map;
}

void guid2mkey_free(struct guid2mkey *map)
{
	if (!map)
		return;
	g_hash_table_unref(map->keys);
	g_free(map);
}

char *guid2mkey_format(const struct guid2mkey *map)
{
	unsigned count;
	g_autofree void **guids = g_hash_table_get_keys_as_array(map->keys, &count);
	g_autoptr(GArray) sorted = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), count);
	GString *text = g_string_new(NULL);

	g_array_append_vals(sorted, guids, count);
	g_array_sort(sorted, compare_guids);
	for (unsigned i = 0; i < count; i++) {
		uint64_t guid = g_array_index(sorted, uint64_t, i), key = 0;

		guid2mkey_find(map, guid, &key);
		g_string_append_printf(text, GUID_FORMAT " " GUID_FORMAT "\n\n", guid, key);
	}
	return g_string_free(text, FALSE);
}

bool guid2mkey_find(const struct guid2mkey *map, uint64_t guid, uint64_t *key)
{
	gpointer found;

	if (!g_hash_table_lookup_extended(map->keys, GSIZE_TO_POINTER(guid), NULL, &found))
		return false;
	*key = GPOINTER_TO_SIZE(found);
	return true;
}

void guid2mkey_set(struct guid2mkey *map, uint64_t guid, uint64_t key)
{
	uint64_t known;

	map->dirty |= !guid2mkey_find(map, guid, &known) || known != key;
	g_hash_table_insert(map->keys, GSIZE_TO_POINTER(guid), GSIZE_TO_POINTER(key));
}

GArray *guid2mkey_distinct(const struct guid2mkey *map)
{
	g_autoptr(GHashTable) seen = guid_map_new();
	GArray *keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, map->keys);
	for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
		uint64_t key = GPOINTER_TO_SIZE(value);

		if (key && g_hash_table_add(seen, value))
			g_array_append_val(keys, key);
	}
	g_array_sort(keys, compare_guids);
	return keys;
}

/* One direction of a cable. The table is a set of these, found by `from`. */
struct neighbor {
	struct link_end from, to;
};

int link_end_compare(const struct link_end *a, const struct link_end *b)
{
	return a->guid == b->guid ? a->port - b->port : compare_guids(&a->guid, &b->guid);
}

static guint hash_end(const void *data)
{
	const struct link_end *end = data;

	return (guint)rng_mix(end->guid * 257 + end->port);
}

static gboolean same_end(const void *a, const void *b)
{
	return link_end_compare(a, b) == 0;
}

static void add_direction(struct neighbors *map, struct link_end from, struct link_end to)
{
	struct neighbor neighbor = { from, to };

	g_hash_table_add(map->links, g_memdup2(&neighbor, sizeof(neighbor)));
}

static bool read_neighbor(void *target, char *line)
{
	struct link_end from, to;

	if (!records_take_link_end(&line, &from) || !records_take_link_end(&line, &to) || *line)
		return false;
	add_direction(target, from, to);
	return true;
}

struct neighbors *neighbors_parse(const char *text, GPtrArray *notices)
{
	struct neighbors *map = g_new0(struct neighbors, 1);

	map->links = g_hash_table_new_full(hash_end, same_end, g_free, NULL);
	records_read(NEIGHBORS_FILE, text, read_neighbor, map, notices);
	return map;
}

void neighbors_free(struct neighbors *map)
{
	if (!map)
		return;
	g_hash_table_unref(map->links);
	g_free(map);
}

static int compare_neighbors(const void *a, const void *b)
{
	return link_end_compare(*(const struct link_end *const *)a,
				*(const struct link_end *const *)b);
}

char *neighbors_format(const struct neighbors *map)
{
	unsigned count;
	g_autofree void **sorted = g_hash_table_get_keys_as_array(map->links, &count);
	GString *text = g_string_new(NULL);

	qsort(sorted, count, sizeof(*sorted), compare_neighbors);
	for (unsigned i = 0; i < count; i++) {
		const struct neighbor *link = sorted[i];

		g_string_append_printf(text, LINK_END_FORMAT " " LINK_END_FORMAT "\n\n",
				       link->from.guid, link->from.port, link->to.guid,
				       link->to.port);
	}
	return g_string_free(text, FALSE);
}

bool neighbors_find(const struct neighbors *map, struct link_end from, struct link_end *to)
{
	const struct neighbor *link = g_hash_table_lookup(map->links, &from);

	if (link)
		*to = link->to;
	return link;
}

static bool leads_to(const struct neighbors *map, struct link_end from, struct link_end to)
{
	struct link_end known;

	return neighbors_find(map, from, &known) && same_end(&known, &to);
}

void neighbors_set(struct neighbors *map, struct link_end a, struct link_end b)
{
	if (leads_to(map, a, b) && leads_to(map, b, a))
		return;
	neighbors_remove(map, a);
	neighbors_remove(map, b);
	add_direction(map, a, b);
	add_direction(map, b, a);
	map->dirty = true;
}

void neighbors_remove(struct neighbors *map, struct link_end end)
{
	struct link_end peer;

	if (!neighbors_find(map, end, &peer))
		return;
	if (leads_to(map, peer, end))
		g_hash_table_remove(map->links, &peer);
	g_hash_table_remove(map->links, &end);
	map->dirty = true;
}
