/* Reads opensm.conf into a struct config, writes one back, and says how two of them differ. */
#include "config/config.h"

#include "config/unknown_keys.h"
#include "config/words.h"

/* Follows a default that `-c` wrote, so that reading it back does not count as setting it. */
#define NOT_SET_MARK "# not set"

/* The row after this one, or after NULL the first, that is a key of the file. */
static const struct option_row *next_key(const struct option_row *row)
{
	for (row = row ? row + 1 : option_rows; row < option_rows + option_count; row++)
		if (!(row->traits & OPTION_FLAG_ONLY))
			return row;
	return NULL;
}

struct config *config_new(void)
{
	struct config *config = g_new0(struct config, 1);

	for (unsigned i = 0; i < option_count; i++) {
		const struct option_row *row = &option_rows[i];
		bool valid = !row->initial || option_set(row, config, row->initial, NULL);

		INVARIANT(valid);
		config->given[i] = false;
	}
	config->notices = g_ptr_array_new_with_free_func(g_free);
	config->unknown_keys = unknown_keys_new();
	return config;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (unsigned i = 0; i < option_count; i++)
		if (option_rows[i].kind == OPTION_TEXT)
			g_free(G_STRUCT_MEMBER(char *, config, option_rows[i].offset));
	g_ptr_array_unref(config->notices);
	g_array_unref(config->unknown_keys);
	g_free(config->folder_warning);
	g_strfreev(config->arguments);
	g_strfreev(config->environment);
	g_free(config);
}

bool config_is_set(const struct config *config, const char *key)
{
	const struct option_row *row = option_find(key);

	INVARIANT(row);
	return config->given[row - option_rows];
}

/* Splits "key value", "key=value" or "key: value", and gives the key its usual spelling. */
static char *take_key(char **rest)
{
	size_t length = strcspn(*rest, " \t\v\f=:#");
	char *key = g_strdelimit(g_ascii_strdown(*rest, (gssize)length), "-", '_');

	*rest += length;
	*rest += strspn(*rest, " \t\v\f");
	*rest += **rest == '=' || **rest == ':';
	*rest += strspn(*rest, " \t\v\f");
	return key;
}

/* Without its quotes and its comment, in place. */
static char *bare_value(char *value)
{
	char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (closing && !*words_uncomment(closing + 1)) {
		*closing = '\0';
		return value + 1;
	}
	return words_uncomment(value);
}

struct reader {
	struct config *config;
	struct lines *lines;
	GPtrArray *notices;
	unsigned first_line[OPTIONS_MAX]; /* where each key was first given */
	bool conflict_reported[OPTIONS_MAX];
};

/* Values that NVIDIA's manager takes and Weft has no use for. Returns the value to go on with. */
static const char *usable_value(struct reader *reader, const struct option_row *row, char *value)
{
	const struct lines *lines = reader->lines;
	uint64_t number;

	if (strcmp(row->key, "max_op_vls") == 0 &&
	    words_to_number(value, row->max + 1, UINT8_MAX, &number)) {
		notices_add(reader->notices,
			    "%s:%u: max_op_vls %s is taken as 5, which allows every VL",
			    lines->file, lines->number, value);
		return "5";
	}
	if (strcmp(row->key, "guid") == 0 && words_keep_first_guid(value))
		notices_add(reader->notices, "%s:%u: " WORDS_FIRST_GUID_NOTICE, lines->file,
			    lines->number);
	return value;
}

static bool read_value(struct reader *reader, const struct option_row *row, char *rest,
		       GError **error)
{
	const struct lines *lines = reader->lines;
	size_t index = row - option_rows;
	bool marked = (row->traits & OPTION_AUTOMATIC) && g_str_has_suffix(rest, NOT_SET_MARK);
	g_autofree char *before = option_format(row, reader->config);
	const char *value = usable_value(reader, row, bare_value(rest));

	if (!option_set(row, reader->config, value, error)) {
		g_prefix_error(error, "%s:%u: %s: ", lines->file, lines->number, row->key);
		return false;
	}
	if (marked && strcmp(value, row->initial) == 0)
		reader->config->given[index] = false;

	g_autofree char *after = option_format(row, reader->config);

	if (!reader->first_line[index]) {
		reader->first_line[index] = lines->number;
	} else if (row->kind != OPTION_PER_SL && strcmp(before, after) != 0 &&
		   !reader->conflict_reported[index]) {
		reader->conflict_reported[index] = true;
		notices_add(reader->notices,
			    "%s:%u: %s was also set on line %u; the last one holds", lines->file,
			    lines->number, row->key, reader->first_line[index]);
	}
	return true;
}

/* `opensm -c` spells out every default, which its reader hardly means as a choice. */
static void note_pinned_defaults(const struct config *config, const char *file, GPtrArray *notices)
{
	struct config *defaults = config_new();
	g_autoptr(GString) keys = g_string_new(NULL);
	unsigned count = 0;

	for (const struct option_row *row = NULL; (row = next_key(row));)
		if ((row->traits & OPTION_AUTOMATIC) && config->given[row - option_rows] &&
		    option_equal(row, config, defaults))
			g_string_append_printf(keys, "%s%s", count++ ? ", " : "", row->key);
	if (count > 1)
		notices_add(notices,
			    "%s sets %s to OpenSM's defaults, as `opensm -c` does, so Weft keeps "
			    "to OpenSM's pace; delete those lines to let it choose a quicker one, "
			    "such as failover within 3 s",
			    file, keys->str);
	config_free(defaults);
}

bool config_parse(struct config *config, const char *file, const char *text, GPtrArray *notices,
		  GError **error)
{
	AUTO_LINES lines;
	struct reader reader = { .config = config, .lines = &lines, .notices = notices };

	lines_init(&lines, file, text);
	for (char *rest; (rest = lines_next(&lines));) {
		if (!*rest || *rest == '#')
			continue;

		g_autofree char *key = take_key(&rest);
		const struct option_row *row = option_find(key);
		bool known = row && !(row->traits & OPTION_FLAG_ONLY);

		if (known ? !read_value(&reader, row, rest, error)
			  : !unknown_keys_add(config->unknown_keys, key, bare_value(rest), &lines,
					      error))
			return false;
	}
	if (config->no_partition_enforcement)
		config->part_enforce = PART_ENFORCE_OFF;
	if (config->m_key_per_port && !config->m_key)
		return error_at(error, file,
				reader.first_line[option_find("m_key_per_port") - option_rows],
				"m_key_per_port needs a secret from which to derive the keys; set "
				"m_key to the same random number on every manager");
	if (config->m_key_per_port)
		config->m_key_protection_level = MAX(config->m_key_protection_level, 2);
	note_pinned_defaults(config, file, notices);
	unknown_keys_report(config->unknown_keys, file, notices);
	return true;
}

void config_note_meaningless(const struct config *config, GPtrArray *notices)
{
	struct config *defaults = config_new();

	for (const struct option_row *row = NULL; (row = next_key(row));) {
		if (row->meaningless && !option_equal(row, config, defaults))
			notices_add(notices, "%s has no effect in Weft: %s", row->key,
				    row->meaningless);
	}
	config_free(defaults);
}

/* A value with both kinds of quote was read without any around it. */
static const char *quote_for(const char *value)
{
	if (!strchr(value, '"'))
		return "\"";
	return strchr(value, '\'') ? "" : "'";
}

static void format_key(GString *text, const struct option_row *row, const struct config *config)
{
	g_autofree char *value = option_format(row, config);
	bool automatic = (row->traits & OPTION_AUTOMATIC) && !config->given[row - option_rows];
	const char *quote = "";
	g_auto(GStrv) lines = g_strsplit_set(value, "\r\n", -1);

	g_string_append_printf(text, "\n# %s\n", row->help);
	if (row->meaningless)
		g_string_append_printf(text, "# No effect in Weft: %s\n", row->meaningless);
	if (automatic)
		g_string_append(text,
				"# Weft chooses until the value is changed or its mark removed\n");
	if (row->kind == OPTION_TEXT && (strpbrk(value, "#'\"") || strchr("=: \t", *value) ||
					 g_ascii_isspace(value[strlen(value) - 1])))
		quote = quote_for(value);
	for (char **line = lines; *line; line++)
		g_string_append_printf(text, "%s %s%s%s%s\n", row->key, quote, *line, quote,
				       automatic ? " " NOT_SET_MARK : "");
}

char *config_format_public(const struct config *config, bool with_texts)
{
	GString *text = g_string_new(
		"# Settings of weftd that differ from the defaults, without secrets\n");
	struct config *defaults = config_new();

	for (const struct option_row *row = NULL; (row = next_key(row));)
		if (!option_equal(row, config, defaults) && !(row->traits & OPTION_SECRET) &&
		    (with_texts || row->kind != OPTION_TEXT ||
		     g_str_equal(row->key, "routing_engine")))
			format_key(text, row, config);
	config_free(defaults);
	return g_string_free(text, FALSE);
}

char *config_format(const struct config *config)
{
	GString *text = g_string_new("# Settings of weftd, in the format of opensm.conf\n");
	struct config *defaults = config_new();

	for (const struct option_row *row = NULL; (row = next_key(row));) {
		/* A comment, so that OpenSM can read the file without complaint. */
		if ((row->traits & (OPTION_OWN | OPTION_NVIDIA)) &&
		    option_equal(row, config, defaults))
			g_string_append_printf(text, "\n# %s (%s)\n#%s %s\n", row->help,
					       row->traits & OPTION_OWN ? "Weft only"
									: "not in OpenSM",
					       row->key, row->initial ? row->initial : "(null)");
		else
			format_key(text, row, config);
	}
	config_free(defaults);
	return g_string_free(text, FALSE);
}

void config_keep_fixed(struct config *fresh, const struct config *running, GPtrArray *need_restart)
{
	for (const struct option_row *row = NULL; (row = next_key(row));) {
		if ((row->traits & OPTION_RESTART) && !option_equal(row, fresh, running)) {
			g_ptr_array_add(need_restart, g_strdup(row->key));
			option_copy(row, fresh, running);
		}
	}
}

static char *shown_value(const struct option_row *row, const struct config *config)
{
	g_autofree char *value = g_strdelimit(option_format(row, config), "\n", ',');

	if ((row->traits & OPTION_AUTOMATIC) && !config->given[row - option_rows])
		return g_strdup("(not set)");
	return text_printable(value, SIZE_MAX / 2);
}

void config_describe_changes(const struct config *before, const struct config *after,
			     GPtrArray *changes)
{
	for (const struct option_row *row = NULL; (row = next_key(row));) {
		g_autofree char *from = shown_value(row, before);
		g_autofree char *to = shown_value(row, after);

		if (strcmp(from, to) == 0)
			continue;
		if (row->traits & OPTION_SECRET)
			notices_add(changes, "%s changed", row->key);
		else
			notices_add(changes, "%s: %s -> %s", row->key, from, to);
	}
}
