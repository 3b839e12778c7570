#include "config/routing/lists.h"

#include "config/routing/words.h"

enum { PORT_MAX = 254, NOTICES_MAX = 5 };

uint64_t list_id(GHashTable *list, uint64_t guid)
{
	gpointer id;

	if (list && g_hash_table_lookup_extended(list, GSIZE_TO_POINTER(guid), NULL, &id))
		return GPOINTER_TO_SIZE(id);
	return guid;
}

const uint8_t *list_ports(GHashTable *list, uint64_t guid)
{
	return list ? g_hash_table_lookup(list, GSIZE_TO_POINTER(guid)) : NULL;
}

static uint8_t *ports_of(GHashTable *list, uint64_t guid)
{
	uint8_t *ports = g_hash_table_lookup(list, GSIZE_TO_POINTER(guid));

	if (!ports) {
		ports = g_malloc0(LIST_PORTS);
		g_hash_table_insert(list, GSIZE_TO_POINTER(guid), ports);
	}
	return ports;
}

/* Each of these adds a line's meaning to the list, or returns what is wrong with it. */

/* Not a fault: the GUID counts, but the operator should hear what did not. */
static const char rest_ignored[] = "what follows the GUID is ignored; put a # before a comment";

static const char *add_guid(GHashTable *list, uint64_t guid, const struct words *words)
{
	if (words->count > 1 && strlen(words->word[1]) == strlen(words->word[0]) &&
	    g_ascii_strncasecmp(words->word[1], "0x", 2) == 0)
		return "expected one GUID a line";
	if (guid_map_get(list, guid) == NO_INDEX)
		guid_map_set(list, guid, g_hash_table_size(list));
	return words->count > 1 ? rest_ignored : NULL;
}

/* NVIDIA's manager lets a rank follow, and only rank 0 is a root. */
static const char *add_root(GHashTable *list, uint64_t guid, const struct words *words)
{
	guint64 rank;

	if (words->count == 1 ||
	    !g_ascii_string_to_unsigned(words->word[1], 10, 0, UINT8_MAX, &rank, NULL))
		return add_guid(list, guid, words);
	if (!rank)
		add_guid(list, guid, &(struct words){ .count = 1 });
	return words->count > 2 ? rest_ignored : NULL;
}

static const char *add_id(GHashTable *list, uint64_t guid, const struct words *words)
{
	uint64_t id;

	if (words->count != 2 || !text_to_number(words->word[1], UINT64_MAX, &id))
		return "expected a GUID and a number";
	g_hash_table_insert(list, GSIZE_TO_POINTER(guid), GSIZE_TO_POINTER(id));
	return NULL;
}

static const char *add_hop_weight(GHashTable *list, uint64_t guid, const struct words *words)
{
	uint64_t port, weight;

	if (words->count != 3 || !text_to_number(words->word[1], PORT_MAX, &port) ||
	    !text_to_number(words->word[2], UINT8_MAX, &weight) || !weight)
		return "expected a GUID, a port up to 254 and a weight from 1 to 255";
	ports_of(list, guid)[port] = weight;
	return NULL;
}

static const char *add_ignored(GHashTable *list, uint64_t guid, const struct words *words)
{
	uint64_t port;

	if (words->count == 1)
		memset(ports_of(list, guid), 1, LIST_PORTS);
	else if (words->count == 2 && text_to_number(words->word[1], PORT_MAX, &port))
		ports_of(list, guid)[port] = 1;
	else
		return "expected a GUID and a port up to 254";
	return NULL;
}

static const char *add_port_order(GHashTable *list, uint64_t guid, const struct words *words)
{
	uint8_t order[LIST_PORTS] = { 0 };

	if (words->count == 1)
		return "expected a GUID and its ports";
	for (unsigned i = 1; i < words->count; i++) {
		uint64_t port;

		if (!text_to_number(words->word[i], PORT_MAX, &port) || !port)
			return "expected ports from 1 to 254";
		if (memchr(order, (int)port, i - 1))
			return "a port is listed twice";
		order[i - 1] = port;
	}
	memcpy(ports_of(list, guid), order, LIST_PORTS);
	return NULL;
}

static const struct {
	const char *(*add)(GHashTable *list, uint64_t guid, const struct words *words);
	GDestroyNotify free_value;
} kinds[LIST_KINDS] = {
	[LIST_GUIDS] = { add_guid, NULL },
	[LIST_ROOTS] = { add_root, NULL },
	[LIST_IDS] = { add_id, NULL },
	[LIST_HOP_WEIGHTS] = { add_hop_weight, g_free },
	[LIST_IGNORED] = { add_ignored, g_free },
	[LIST_PORT_ORDERS] = { add_port_order, g_free },
};

static const char *add_line(enum list_kind kind, GHashTable *list, const struct words *words,
			    GChecksum *digest)
{
	const char *fault;
	uint64_t guid, value;

	if (!word_to_guid(words->word[0], &guid))
		return "expected a GUID such as 0x0002c90300a1b2c3";
	if (g_hash_table_size(list) == LIST_GUIDS_MAX)
		return "more GUIDs than a subnet can hold";
	fault = kinds[kind].add(list, guid, words);
	if (fault && fault != rest_ignored)
		return fault;
	g_checksum_update(digest, (const guchar *)&guid, sizeof(guid));
	for (unsigned i = 1; kind != LIST_GUIDS && i < words->count; i++)
		if (text_to_number(words->word[i], UINT64_MAX, &value))
			g_checksum_update(digest, (const guchar *)&value, sizeof(value));
	return fault;
}

GHashTable *list_parse(enum list_kind kind, const char *file, const char *text, GChecksum *digest,
		       GPtrArray *notices)
{
	GHashTable *list = kinds[kind].free_value
				   ? g_hash_table_new_full(NULL, NULL, NULL, kinds[kind].free_value)
				   : guid_map_new();
	unsigned faults = 0, with_rest = 0, first_with_rest = 0;
	struct words words;
	AUTO_LINES lines;

	lines_init(&lines, file, text);
	for (char *line; (line = lines_next(&lines));) {
		words_split(&words, line);

		const char *fault = words.count ? add_line(kind, list, &words, digest) : NULL;

		if (fault == rest_ignored)
			first_with_rest = with_rest++ ? first_with_rest : lines.number;
		else if (fault && ++faults <= NOTICES_MAX)
			g_ptr_array_add(notices, g_strdup_printf("%s:%u: %s; the line is left out",
								 file, lines.number, fault));
	}
	if (with_rest)
		g_ptr_array_add(notices, g_strdup_printf("%s:%u: %s (lines like this: %u)", file,
							 first_with_rest, rest_ignored, with_rest));
	if (!faults && !g_hash_table_size(list))
		g_ptr_array_add(notices, g_strdup_printf("%s: holds no GUID%s", file,
							 kind == LIST_ROOTS ? " of rank 0" : ""));
	if (faults > NOTICES_MAX)
		g_ptr_array_add(notices, g_strdup_printf("%s: %u more bad lines are left out", file,
							 faults - NOTICES_MAX));
	return list;
}
