#include "config/unknown_keys.h"

#include "config/words.h"

enum { KEYS_MAX = 1000, KEYS_SHOWN = 8, NAME_BYTES_MAX = 64, TELLING_PREFIX = 10 };

/* Keys of NVIDIA's manager, which are no misspellings. Those with a feature are worth a word. */
static const struct vendor_family {
	const char *prefix, *feature;
} vendor_families[] = {
	{ "ar_", "adaptive routing (ar_*)" },
	{ "hbf_", "hash-based forwarding (hbf_*)" },
	{ "shield_", "SHIELD (shield_*)" },
	{ "sharp_", "SHARP (sharp_*)" },
	{ "cc_key_" },
	{ "vs_" },
	{ "n2n_" },
	{ "max_op_vls_" },
	{ "master_sm_lid" },
	{ "sm_db_dump" },
	{ "force_link_speed_ext2" },
};

/* Keys of NVIDIA's manager that guard isolation or access, and that Weft does not implement. */
static const struct vendor_guard {
	const char *key, *guarded;
	const char *also_off; /* a value that switches it off besides the usual ones */
} vendor_guards[] = {
	{ "tenants_policy_enabled", "keeps tenants apart; write them as partitions instead" },
	{ "router_policy_enabled", "limits who may use a router" },
	{ "topo_config_enabled", "keeps links down that the cabling plan does not list" },
	{ "service_name2key_map_file", "limits who may register a service" },
	{ "cc_key_enable", "puts keys on congestion control", "1" },
	{ "vs_key_enable", "puts keys on the vendor's management class", "1" },
	{ "n2n_key_enable", "puts keys on management between nodes", "1" },
};

static const struct vendor_family *vendor_family_of(const char *key)
{
	for (unsigned i = 0; key && i < G_N_ELEMENTS(vendor_families); i++)
		if (g_str_has_prefix(key, vendor_families[i].prefix))
			return &vendor_families[i];
	return NULL;
}

static const struct vendor_guard *vendor_guard_of(const char *key)
{
	for (unsigned i = 0; key && i < G_N_ELEMENTS(vendor_guards); i++)
		if (strcmp(key, vendor_guards[i].key) == 0)
			return &vendor_guards[i];
	return NULL;
}

static bool is_off(const char *value)
{
	static const char *const words[] = { "", "false", "no", "off", "none", "ignore", "(null)" };
	uint64_t zero;

	for (unsigned i = 0; i < G_N_ELEMENTS(words); i++)
		if (words_equal(value, words[i]))
			return true;
	return words_to_number(value, 0, 0, &zero);
}

static void clear_key(void *key)
{
	g_free(((struct unknown_key *)key)->name);
}

GArray *unknown_keys_new(void)
{
	GArray *keys = g_array_new(FALSE, FALSE, sizeof(struct unknown_key));

	g_array_set_clear_func(keys, clear_key);
	return keys;
}

/* The part that is surely a name: a value that was run into it may be a secret. */
static char *name_of(const char *key)
{
	size_t length = strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_");
	const char *hex = strstr(key, "0x");
	const char *secret = strstr(key, "key");

	if (hex)
		length = MIN(length, (size_t)(hex - key));
	if (secret && g_ascii_isdigit(secret[3]))
		length = MIN(length, (size_t)(secret + 3 - key));
	if (!g_ascii_isalpha(*key) || strspn(key, "0123456789abcdef") == strlen(key))
		return NULL;
	return g_strndup(key, MIN(length, NAME_BYTES_MAX));
}

/* How far `name` is from the row's key, or UINT_MAX if it is too far to be a slip. */
static unsigned slip_distance(const char *name, const struct option_row *row)
{
	size_t length = strlen(row->key), name_length = strlen(name);
	unsigned allowed = length < 8 ? 1 : 2;

	if (row->traits & OPTION_GUARD) {
		allowed += length >= 16;
		/* Shortened or reworded, as in partition_file or m_key_protection; or the flag. */
		if (strncmp(name, row->key, TELLING_PREFIX) == 0 ||
		    (g_str_has_prefix(name, "partit") && g_str_has_prefix(row->key, "part")) ||
		    (row->flag && words_equal(name, row->flag)))
			return words_distance(name, row->key);
	}
	if (name_length > length + allowed || length > name_length + allowed)
		return UINT_MAX;

	unsigned distance = words_distance(name, row->key);

	return distance <= allowed ? distance : UINT_MAX;
}

static const struct option_row *nearest_row(const char *name)
{
	const struct option_row *nearest = NULL;
	unsigned best = UINT_MAX;

	if (!name || vendor_family_of(name))
		return NULL;
	for (const struct option_row *row = option_rows; row < option_rows + option_count; row++) {
		unsigned distance =
			row->traits & OPTION_FLAG_ONLY ? UINT_MAX : slip_distance(name, row);

		if (distance < best) {
			best = distance;
			nearest = row;
		}
	}
	return nearest;
}

bool unknown_keys_add(GArray *keys, const char *key, const char *value, const struct lines *lines,
		      GError **error)
{
	const char *file = lines->file;
	unsigned line = lines->number;

	if (keys->len == KEYS_MAX)
		return error_at(error, file, line,
				"more than %d unknown keys: this does not look like a config file",
				KEYS_MAX);

	/* Stray characters, visible or not, must not hide a guarding key. */
	while (*key && !g_ascii_isalnum(*key))
		key++;

	struct unknown_key unknown = { .name = name_of(key), .line = line };
	const struct vendor_guard *guard = vendor_guard_of(unknown.name);

	unknown.in_use = !is_off(value) && !(guard && g_strcmp0(value, guard->also_off) == 0);
	unknown.meant = nearest_row(unknown.name);
	g_array_append_val(keys, unknown);
	if (guard && unknown.in_use)
		return error_at(error, file, line,
				"%s is switched on, but Weft does not implement it. The key %s. To "
				"run without that protection, remove the line",
				guard->key, guard->guarded);
	if (unknown.meant && (unknown.meant->traits & OPTION_GUARD))
		return error_at(error, file, line,
				"the unknown key '%s' looks like a slip for '%s', which guards "
				"isolation or access; correct or remove the line",
				unknown.name, unknown.meant->key);
	return true;
}

/* The order in which keys are worth showing. */
enum interest { HINTED, IN_USE, OFF, INTERESTS };

static enum interest interest_of(const struct unknown_key *key)
{
	if (key->meant)
		return HINTED;
	return key->in_use ? IN_USE : OFF;
}

static void list_keys(const GArray *keys, enum interest interest, GString *text, unsigned *shown)
{
	for (unsigned i = 0; i < keys->len && *shown < KEYS_SHOWN; i++) {
		const struct unknown_key *key = &g_array_index(keys, struct unknown_key, i);

		if (interest_of(key) != interest)
			continue;
		g_string_append(text, (*shown)++ ? ", " : "");
		if (key->meant)
			g_string_append_printf(text, "%s (line %u; did you mean %s?)", key->name,
					       key->line, key->meant->key);
		else if (key->name)
			g_string_append_printf(text, "%s (%s)", key->name,
					       key->in_use ? "in use" : "off");
		else
			g_string_append_printf(text, "line %u", key->line);
	}
}

static void report_features(const GArray *keys, const char *file, GPtrArray *notices)
{
	bool seen[G_N_ELEMENTS(vendor_families)] = { false };
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < keys->len; i++) {
		const struct unknown_key *key = &g_array_index(keys, struct unknown_key, i);
		const struct vendor_family *family = vendor_family_of(key->name);

		if (family && family->feature && key->in_use)
			seen[family - vendor_families] = true;
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(seen); i++)
		if (seen[i])
			g_string_append_printf(text, "%s%s", text->len ? "; " : "",
					       vendor_families[i].feature);
	if (text->len)
		notices_add(notices,
			    "%s: Weft does not have these features of NVIDIA's manager: %s", file,
			    text->str);
}

void unknown_keys_report(const GArray *keys, const char *file, GPtrArray *notices)
{
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned shown = 0;

	if (!keys->len)
		return;
	for (enum interest interest = HINTED; interest < INTERESTS; interest++)
		list_keys(keys, interest, text, &shown);
	if (shown < keys->len)
		g_string_append_printf(text, " and %u more, which `weft check` lists",
				       keys->len - shown);
	notices_add(notices, "%s: %u unknown %s no effect: %s", file, keys->len,
		    keys->len == 1 ? "key has" : "keys have", text->str);
	report_features(keys, file, notices);
}
