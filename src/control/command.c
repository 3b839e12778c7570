#include "control/command.h"

#include "base/text.h"

const struct command *command_find(const char *name, bool on_console)
{
	const struct command *found = NULL;

	for (const struct command *const *command = commands; *command; command++) {
		if (strcmp((*command)->name, name) != 0)
			continue;
		if (!(*command)->console_only)
			found = *command;
		else if (on_console)
			return *command;
	}
	return found;
}

static const struct argument *next_argument(const struct command *command,
					    const struct argument *previous)
{
	const struct argument *next = previous ? previous + 1 : command->arguments;

	return next < command->arguments + COMMAND_ARGUMENTS_MAX && next->name ? next : NULL;
}

static const struct argument *find_argument(const struct command *command, const char *name)
{
	const struct argument *argument = NULL;

	while ((argument = next_argument(command, argument)) && strcmp(argument->name, name) != 0)
		;
	return argument;
}

static bool is_option(const struct argument *argument)
{
	return argument->kind == ARGUMENT_FLAG || argument->kind == ARGUMENT_VALUE;
}

/* Takes the option at *words, and its value if that is the next word. */
static bool parse_option(const struct command *command, char *const **words, json_t *arguments,
			 GError **error)
{
	g_auto(GStrv) parts = g_strsplit(**words + 2, "=", 2);
	const struct argument *option = find_argument(command, parts[0]);
	const char *value = parts[1];

	if (!option || !is_option(option))
		return error_set(error, "%s has no option --%s", command->name, parts[0]);
	if (option->kind == ARGUMENT_FLAG) {
		json_object_set_new(arguments, option->name, json_true());
		return !value || error_set(error, "--%s takes no value", option->name);
	}
	if (!value && !(value = *++*words))
		return error_set(error, "--%s needs a value", option->name);
	json_object_set_new(arguments, option->name, json_string(value));
	return true;
}

static bool parse_word(const struct command *command, const char *word, json_t *arguments,
		       GError **error)
{
	for (const struct argument *slot = NULL; (slot = next_argument(command, slot));) {
		json_t *given = json_object_get(arguments, slot->name);

		if (slot->kind == ARGUMENT_REST) {
			if (!given)
				json_object_set_new(arguments, slot->name, given = json_array());
			json_array_append_new(given, json_string(word));
			return true;
		}
		if (!is_option(slot) && !given) {
			json_object_set_new(arguments, slot->name, json_string(word));
			return true;
		}
	}
	return error_set(error, "%s does not expect '%s'; quote a name that has spaces",
			 command->name, word);
}

json_t *command_parse(const struct command *command, char *const *words, GError **error)
{
	json_auto_t *arguments = json_object();
	bool options_ended = false;

	for (char *const *word = words; *word; word++) {
		if (!g_utf8_validate(*word, -1, NULL)) {
			error_set(error, "an argument is not UTF-8 text");
			return NULL;
		}
	}
	for (; *words; words++) {
		if (options_ended || strncmp(*words, "--", 2) != 0) {
			if (!parse_word(command, *words, arguments, error))
				return NULL;
		} else if (!(*words)[2]) {
			options_ended = true;
		} else if (!parse_option(command, &words, arguments, error)) {
			return NULL;
		}
	}
	return command_check(command, arguments, error) ? json_incref(arguments) : NULL;
}

static bool has_right_type(const struct argument *argument, const json_t *value)
{
	if (argument->kind == ARGUMENT_FLAG)
		return json_is_boolean(value);
	if (argument->kind != ARGUMENT_REST)
		return json_is_string(value);
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!json_is_string(json_array_get(value, i)))
			return false;
	return json_is_array(value);
}

bool command_check(const struct command *command, const json_t *arguments, GError **error)
{
	const char *name;
	json_t *value;

	if (!json_is_object(arguments))
		return error_set(error, "the arguments must be a JSON object");
	json_object_foreach((json_t *)arguments, name, value) {
		const struct argument *argument = find_argument(command, name);

		if (!argument)
			return error_set(error, "%s has no argument '%s'", command->name, name);
		if (!has_right_type(argument, value))
			return error_set(error, "argument '%s' has the wrong JSON type", name);
	}
	for (const struct argument *slot = NULL; (slot = next_argument(command, slot));)
		if (slot->kind == ARGUMENT_REQUIRED && !json_object_get(arguments, slot->name))
			return error_set(error, "%s needs its argument '%s': %s", command->name,
					 slot->name, slot->help);
	return true;
}

const char *argument_text(const json_t *arguments, const char *name)
{
	return json_string_value(json_object_get(arguments, name));
}

bool argument_flag(const json_t *arguments, const char *name)
{
	return json_is_true(json_object_get(arguments, name));
}

bool argument_number(const json_t *arguments, const char *name, uint64_t max, uint64_t *value,
		     GError **error)
{
	const char *text = argument_text(arguments, name);

	return !text || text_to_number(text, max, value) ||
	       error_set(error, "%s must be a number from 0 to %" PRIu64 ", not '%s'", name, max,
			 text);
}

static char *argument_spelling(const struct argument *argument)
{
	g_autofree char *upper = g_ascii_strup(argument->name, -1);

	switch (argument->kind) {
	case ARGUMENT_FLAG:
		return g_strconcat("--", argument->name, NULL);
	case ARGUMENT_VALUE:
		return g_strconcat("--", argument->name, " VALUE", NULL);
	case ARGUMENT_REST:
		return g_strconcat(upper, "...", NULL);
	default:
		return g_steal_pointer(&upper);
	}
}

void command_help(const struct command *command, const char *prefix, struct output *out)
{
	struct table *table = table_new(NULL);

	output_text(out, STYLE_PLAIN, "Usage: %s%s", prefix, command->name);
	for (const struct argument *slot = NULL; (slot = next_argument(command, slot));) {
		g_autofree char *spelling = argument_spelling(slot);

		output_text(out, STYLE_PLAIN, slot->kind == ARGUMENT_REQUIRED ? " %s" : " [%s]",
			    spelling);
		table_cell(table, STYLE_PLAIN, "  %s", spelling);
		table_cell(table, STYLE_PLAIN, "%s", slot->help);
		table_end_row(table);
	}
	output_end_line(out);
	output_end_line(out);
	output_line(out, "%s.", command->summary);
	if (command->details)
		output_lines(out, command->details);
	if (next_argument(command, NULL))
		output_end_line(out);
	table_finish(table, out);
	output_end_line(out);
	output_line(out, "Example: %s%s", prefix, command->example);
}
