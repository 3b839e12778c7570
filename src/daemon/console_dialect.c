/* OpenSM's console: typed words in, text out, on the same commands as `weft`. */
#include "daemon/server.h"

/* Scripts wait for exactly this. */
#define PROMPT "OpenSM $ "

static void write_item(GString *text, const struct command *command, const json_t *item)
{
	command->render_item(item, &(struct output){ text });
}

static void write_answer(GString *text, const struct command *command,
			 G_GNUC_UNUSED enum outcome outcome, const json_t *result,
			 const char *error)
{
	struct output out = { text };

	if (error)
		output_line(&out, "%s", error);
	else if (result && !json_is_null(result))
		command->render(result, &out);
	g_string_append(text, PROMPT);
}

static void list_commands(struct output *out)
{
	struct table *table = table_new(NULL);

	for (const struct command *const *command = commands; *command; command++) {
		if (command_find((*command)->name, true) != *command)
			continue;
		table_cell(table, STYLE_PLAIN, "%s", (*command)->name);
		table_cell(table, STYLE_PLAIN, "%s", (*command)->summary);
		table_end_row(table);
	}
	table_finish(table, out);
	output_line(out, "'help COMMAND' explains one, and 'quit' leaves.");
}

static const struct command *find_command(const char *name, GError **error)
{
	const struct command *command = command_find(name, true);

	if (!command)
		error_set(error, "%s : Command not found; 'help' lists the commands", name);
	return command;
}

static const struct command *interpret(struct client *client, char **words, json_t **arguments,
				       GError **error)
{
	struct output out = { client->caller.output };
	const struct command *command;

	if (strcmp(words[0], "quit") == 0 || strcmp(words[0], "exit") == 0) {
		client->leaving = true;
	} else if (strcmp(words[0], "help") == 0) {
		if (!words[1])
			list_commands(&out);
		else if ((command = find_command(words[1], error)))
			command_help(command, "", &out);
	} else if ((command = find_command(words[0], error))) {
		*arguments = command_parse(command, words + 1, error);
		return *arguments ? command : NULL;
	}
	return NULL;
}

static const struct command *read_line(struct client *client, const char *line, size_t length,
				       json_t **arguments)
{
	g_autofree char *text = g_strstrip(g_strndup(line, length));
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) words = NULL;
	const struct command *command = NULL;

	/* A web page can make a browser post to a local port, with commands in the body. */
	if (strstr(text, " HTTP/1."))
		client->leaving = true;
	else if (*text && *text != '#' && g_shell_parse_argv(text, NULL, &words, &error))
		command = interpret(client, words, arguments, &error);
	if (!command && !client->leaving)
		write_answer(client->caller.output, NULL, OUTCOME_OK, NULL,
			     error ? error->message : NULL);
	return command;
}

const struct dialect console_dialect = {
	.read = read_line,
	.write_item = write_item,
	.write_answer = write_answer,
	.greeting = PROMPT,
	.input_ends_stream = true,
};
