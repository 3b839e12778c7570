#include "rpc/command.h"

#include "base/text.h"

enum outcome outcome_of(enum error_code code)
{
	if (code == ERROR_UNREACHABLE)
		return OUTCOME_UNREACHABLE;
	return code == ERROR_USAGE ? OUTCOME_USAGE : OUTCOME_FAILED;
}

const struct argument *command_next_argument(const struct command *command,
					     const struct argument *previous)
{
	const struct argument *next = previous ? previous + 1 : command->arguments;

	return next < command->arguments + COMMAND_ARGUMENTS_MAX && next->name ? next : NULL;
}

static const struct argument *find_argument(const struct command *command, const char *name)
{
	const struct argument *argument = NULL;

	while ((argument = command_next_argument(command, argument)) &&
	       strcmp(argument->name, name) != 0)
		;
	return argument;
}

static bool is_option(const struct argument *argument)
{
	return argument->kind == ARGUMENT_FLAG || argument->kind == ARGUMENT_VALUE ||
	       argument->kind == ARGUMENT_PATH;
}

static bool takes_names(const struct argument *argument)
{
	return argument->kind == ARGUMENT_NAMES || argument->kind == ARGUMENT_ANY_NAMES;
}

/* Takes the option at *words, and its value if that is the next word. */
static bool parse_option(const struct command *command, char *const **words, json_t *arguments,
			 GError **error)
{
	g_auto(GStrv) parts = g_strsplit(**words + 2, "=", 2);
	const struct argument *option = find_argument(command, parts[0]);
	const char *value = parts[1];

	if (!option || !is_option(option))
		return error_set_code(error, ERROR_USAGE, "%s has no option --%s", command->name,
				      parts[0]);
	if (option->kind == ARGUMENT_FLAG) {
		json_object_set_new(arguments, option->name, json_true());
		return !value ||
		       error_set_code(error, ERROR_USAGE, "--%s takes no value", option->name);
	}
	if (!value && !(value = *++*words))
		return error_set_code(error, ERROR_USAGE, "--%s needs a value", option->name);

	g_autofree char *path =
		option->kind == ARGUMENT_PATH ? g_canonicalize_filename(value, NULL) : NULL;

	json_object_set_new(arguments, option->name,
			    path ? describe_text(path) : json_string(value));
	return true;
}

static bool parse_word(const struct command *command, const char *word, json_t *arguments,
		       GError **error)
{
	for (const struct argument *slot = NULL; (slot = command_next_argument(command, slot));) {
		json_t *given = json_object_get(arguments, slot->name);

		/* One name stays a string, which is all that a daemon of release 0.1 takes. */
		if (slot->kind == ARGUMENT_REST || (takes_names(slot) && given)) {
			if (!json_is_array(given))
				json_object_set_new(arguments, slot->name,
						    given = json_pack("[O*]", given));
			json_array_append_new(given, json_string(word));
			return true;
		}
		if (!is_option(slot) && !given) {
			json_object_set_new(arguments, slot->name, json_string(word));
			return true;
		}
	}
	return error_set_code(error, ERROR_USAGE,
			      "%s does not expect '%s'; quote a name that has spaces",
			      command->name, word);
}

json_t *command_parse(const struct command *command, char *const *words, GError **error)
{
	json_auto_t *arguments = json_object();
	bool options_ended = false;

	for (char *const *word = words; *word; word++) {
		if (!g_utf8_validate(*word, -1, NULL)) {
			error_set_code(error, ERROR_USAGE, "an argument is not UTF-8 text");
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
	if (argument->kind != ARGUMENT_REST && !(takes_names(argument) && json_is_array(value)))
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
		return error_set_code(error, ERROR_USAGE, "the arguments must be a JSON object");
	json_object_foreach((json_t *)arguments, name, value) {
		const struct argument *argument = find_argument(command, name);

		if (!argument)
			return error_set_code(error, ERROR_USAGE, "%s has no argument '%s'",
					      command->name, name);
		if (!has_right_type(argument, value))
			return error_set_code(error, ERROR_USAGE,
					      "argument '%s' has the wrong JSON type", name);
	}
	for (const struct argument *slot = NULL; (slot = command_next_argument(command, slot));)
		if ((slot->kind == ARGUMENT_REQUIRED || slot->kind == ARGUMENT_NAMES) &&
		    !json_object_get(arguments, slot->name))
			return error_set_code(error, ERROR_USAGE, "%s needs its argument '%s': %s",
					      command->name, slot->name, slot->help);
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
	       error_set_code(error, ERROR_USAGE,
			      "%s must be a number from 0 to %" PRIu64 ", not '%s'", name, max,
			      text);
}

const char **argument_words(const json_t *arguments, const char *name)
{
	const json_t *given = json_object_get(arguments, name);
	const char **words = given ? g_new0(const char *, json_array_size(given) + 2) : NULL;

	if (given)
		words[0] = json_string_value(given);
	for (size_t i = 0; given && i < json_array_size(given); i++)
		words[i] = json_string_value(json_array_get(given, i));
	return words;
}
