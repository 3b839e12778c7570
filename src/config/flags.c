/* Lays the command line and the environment over the config file, and writes the text of --help. */
#include "config/folders.h"
#include "config/options.h"
#include "config/words.h"

#include <getopt.h>

enum {
	CONFIG_BYTES_MAX = 1 << 20,
	FIRST_LONG_CODE = 256, /* getopt's code for a long flag is this plus its row */
	HELP_COLUMN = 8,
	DEBUG_TESTABILITY = 10,
};

struct getopt_tables {
	struct option longs[2 * OPTIONS_MAX];
	char letters[2 * OPTIONS_MAX];
};

static void build_tables(struct getopt_tables *tables)
{
	struct option *next = tables->longs;
	char *letter = stpcpy(tables->letters, "+:");

	for (unsigned i = 0; i < option_count; i++) {
		const struct option_row *row = &option_rows[i];
		int has_argument = row->argument ? required_argument : no_argument;
		int code = FIRST_LONG_CODE + (int)i;

		if (row->flag)
			*next++ = (struct option){ row->flag, has_argument, NULL, code };
		if (row->old_flag)
			*next++ = (struct option){ row->old_flag, has_argument, NULL, code };
		if (row->letter)
			*letter++ = row->letter;
		if (row->letter && row->argument)
			*letter++ = ':';
	}
}

static const struct option_row *row_of_code(int code)
{
	if (code >= FIRST_LONG_CODE)
		return &option_rows[code - FIRST_LONG_CODE];
	for (unsigned i = 0; i < option_count; i++)
		if (option_rows[i].letter == code)
			return &option_rows[i];
	return NULL;
}

static bool set_key(struct config *config, const char *key, const char *value)
{
	return option_set(option_find(key), config, value, NULL);
}

static bool apply_action(const struct option_row *row, struct config *config, const char *value,
			 GError **error)
{
	static const char *const debug_keys[] = { "ignore_other_sm", "single_thread",
						  "force_log_flush", "disable_multicast" };
	uint64_t number;

	if (row->letter == 'v') {
		config->log_flags = config->log_flags << 1 | 1;
		return true;
	}
	if (row->letter == 'V')
		return set_key(config, "log_flags", "0xff") &&
		       set_key(config, "force_log_flush", "TRUE");
	if (words_to_number(value, 0, G_N_ELEMENTS(debug_keys) - 1, &number))
		return set_key(config, debug_keys[number], "TRUE");
	if (words_to_number(value, DEBUG_TESTABILITY, DEBUG_TESTABILITY, &number))
		return true;
	return error_set(error, "'%s' is not valid; allowed: 0 to 3, or 10", SHOWN(value));
}

static bool apply_flag(const struct option_row *row, struct config *config, const char *argument,
		       GError **error)
{
	g_autofree char *copy = g_strdup(argument ? argument : "");
	const char *value = copy;
	char number_text[24];
	uint64_t number;

	if (row->kind == OPTION_ACTION)
		return apply_action(row, config, value, error);
	if (!row->argument)
		value = strcmp(row->initial, "TRUE") == 0 ? "FALSE" : "TRUE";
	if (row->letter == 'g' && words_keep_first_guid(copy))
		notices_add(config->notices, "--" WORDS_FIRST_GUID_NOTICE);
	if ((row->traits & OPTION_HEX_FLAG) && words_to_hex(value, &number)) {
		g_snprintf(number_text, sizeof(number_text), GUID_FORMAT, number);
		value = number_text;
	}
	if (!option_set(row, config, value, error))
		return false;

	/* Of the two ways to say it, the later one holds. */
	if (row->letter == 'N')
		config->part_enforce = PART_ENFORCE_OFF;
	else if (row->letter == 'Z')
		config->no_partition_enforcement = false;
	return true;
}

static bool usage_error(GError **error, const char *problem, const char *word)
{
	/* What follows an equals sign, or looks like a number, may be a secret key. */
	g_autofree char *name = g_strndup(word, strcspn(word, "=0123456789"));

	g_set_error(error, CONFIG_USAGE_ERROR, 0, "%s '%s%s'; see --help", problem, SHOWN(name),
		    strlen(name) < strlen(word) ? "..." : "");
	return false;
}

static bool apply_flags(struct config *config, char *const *arguments, GError **error)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	struct getopt_tables tables = { 0 };

	g_ptr_array_add(words, "weftd");
	for (; arguments && *arguments; arguments++)
		g_ptr_array_add(words, *arguments);

	int count = (int)words->len;

	g_ptr_array_add(words, NULL);

	char **argv = (char **)words->pdata;

	build_tables(&tables);
	optind = 0;
	for (int at = 1, code;
	     (code = getopt_long_only(count, argv, tables.letters, tables.longs, NULL)) != -1;
	     at = optind) {
		const struct option_row *row = row_of_code(strcmp(argv[at], "-?") ? code : 'h');
		g_autoptr(GError) cause = NULL;

		if (!row)
			return usage_error(error,
					   code == ':' ? "a value must follow"
						       : "unknown or ambiguous option",
					   argv[at]);
		if (!apply_flag(row, config, optarg, &cause)) {
			INVARIANT(cause);
			g_set_error(error, CONFIG_USAGE_ERROR, 0, "--%s: %s", row->flag,
				    cause->message);
			return false;
		}
	}
	return optind == count || usage_error(error, "unexpected argument", argv[optind]);
}

static void apply_environment(struct config *config, char *const *environment)
{
	for (unsigned i = 0; i < option_count; i++) {
		const char *variable = option_rows[i].variable;
		const char *value =
			variable ? g_environ_getenv((char **)environment, variable) : NULL;

		if (value && *value)
			option_set(&option_rows[i], config, value, NULL);
	}
}

/* `flags` holds what the command line alone says. */
static bool apply_file(struct config *config, const struct config *flags, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (flags->help || flags->version)
		return true;

	g_autofree char *text = text_read_file(flags->config_file, CONFIG_BYTES_MAX, &cause);
	bool optional = !config_is_set(flags, "config_file") ||
			g_strcmp0(flags->create_config, flags->config_file) == 0;

	config->file_found = text != NULL;
	if (text)
		return config_parse(config, flags->config_file, text, config->notices, error);
	if (optional && g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

struct config *config_load(char *const *arguments, char *const *environment, GPtrArray *notices,
			   GError **error)
{
	struct config *flags = config_new(), *config = config_new();

	apply_environment(flags, environment);

	g_autofree char *passed_over = NULL;
	g_autofree char *folder = folders_choose(flags->etc_dir, &passed_over);

	folders_set_defaults(flags, folder);
	folders_set_defaults(config, folder);

	bool loaded = apply_flags(flags, arguments, error) && apply_file(config, flags, error);

	config_free(flags);
	apply_environment(config, environment);
	if (!loaded || !apply_flags(config, arguments, error)) {
		config_free(config);
		return NULL;
	}
	config->arguments = g_strdupv((char **)arguments);
	config->environment = g_strdupv((char **)environment);
	config->folder_warning = folders_warning(config, folder, passed_over);
	config_note_meaningless(config, config->notices);
	for (unsigned i = 0; i < config->notices->len; i++)
		notices_add(notices, "%s", (char *)config->notices->pdata[i]);
	return config;
}

static void describe_flag(GString *text, const struct option_row *row)
{
	g_string_append(text, "  ");
	if (row->letter)
		g_string_append_printf(text, "-%c, ", row->letter);
	g_string_append_printf(text, "--%s", row->flag);
	if (row->old_flag)
		g_string_append_printf(text, ", --%s", row->old_flag);
	if (row->argument)
		g_string_append_printf(text, " %s", row->argument);
	g_string_append_printf(text, "\n%*s", HELP_COLUMN, "");
	if (row->meaningless)
		g_string_append_printf(text, "No effect: %s", row->meaningless);
	else
		g_string_append(text, row->help);
	if (row->choices)
		g_string_append_printf(text, "\n%*sOne of: %s", HELP_COLUMN, "", row->choices);
	if (row->argument && row->initial && !(row->traits & OPTION_AUTOMATIC))
		g_string_append_printf(text, " (default %s)", row->initial);
	g_string_append_c(text, '\n');
}

char *config_help(void)
{
	GString *text = g_string_new(
		"Usage: weftd [OPTION]...\n"
		"Manage an InfiniBand subnet. Takes OpenSM's options and files.\n"
		"Long options also work with one dash, and override the config file.\n"
		"`weftd -c FILE` writes every key of that file, with a line about each.\n\n"
		"Options:\n");

	for (unsigned i = 0; i < option_count; i++)
		if (option_rows[i].flag)
			describe_flag(text, &option_rows[i]);
	g_string_append(text, "\nEnvironment:\n");
	for (const struct option_row *row = option_rows; row < option_rows + option_count; row++)
		if (row->variable)
			g_string_append_printf(text, "  %s\n%*s%s (default %s)\n", row->variable,
					       HELP_COLUMN, "", row->help, row->initial);
	g_string_append_printf(text, "  WEFT_SOCKET\n%*sThe path of the control socket\n",
			       HELP_COLUMN, "");
	return g_string_free(text, FALSE);
}
