/*
 * OpenSM's console takes typed words and gives text. It serves the commands of `weft`, and its own.
 */
#include "daemon/dialect.h"
#include "cli/text/renderers.h"
#include "cli/text/usage.h"
#include "commands/handlers.h"
#include "daemon/console/console.h"
#include "rpc/table.h"

/* Scripts wait for exactly this. */
#define PROMPT "OpenSM $ "

/* They hide any general command of the same name. */
static const struct console_command *const own_commands[] = {
	&console_status,     &console_priority,	    &console_resweep,	 &console_sweep,
	&console_loglevel,   &console_logflush,	    &console_permodlog,	 &console_update_desc,
	&console_dump_conf,  &console_querylid,	    &console_portstatus, &console_switchbalance,
	&console_lidbalance, &console_dump_portguid
};

static void write_item(GString *text, const struct command *command, const json_t *item)
{
	renderer_of(command)(item, &(struct output){ text });
}

static void write_answer(GString *text, const struct command *command,
			 G_GNUC_UNUSED enum outcome outcome, const json_t *result,
			 const GError *error)
{
	if (error)
		output_line(&(struct output){ text }, "%s", error->message);
	else if (result && !json_is_null(result))
		write_item(text, command, result);
	g_string_append(text, PROMPT);
}

static bool find_command(const char *name, struct invocation *request, GError **error)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(own_commands); i++) {
		*request =
			(struct invocation){ &own_commands[i]->command, own_commands[i]->handle };
		if (strcmp(request->command->name, name) == 0)
			return true;
	}
	request->command = command_find(strcmp(name, "pm") == 0 ? "perfmgr" : name);
	if (!request->command)
		return error_set(error, "%s : Command not found; 'help' lists the commands", name);
	request->handle = handler_of(request->command);
	return true;
}

static void add_row(struct table *table, const struct command *command)
{
	table_cell(table, STYLE_PLAIN, "%s", command->name);
	table_cell(table, STYLE_PLAIN, "%s", command->summary);
	table_end_row(table);
}

static void list_commands(struct output *out)
{
	struct table *table = table_new(NULL);

	for (const struct command *const *command = commands; *command; command++)
		if (*command != &command_status)
			add_row(table, *command);
	for (unsigned i = 0; i < G_N_ELEMENTS(own_commands); i++)
		add_row(table, &own_commands[i]->command);
	table_finish(table, out);
	output_line(out,
		    "'pm' is short for 'perfmgr'. 'help COMMAND' explains one, and 'quit' leaves.");
}

static void interpret(struct client *client, char **words, struct invocation *request,
		      GError **error)
{
	struct output out = { client->caller.output };

	if (strcmp(words[0], "quit") == 0 || strcmp(words[0], "exit") == 0) {
		client->leaving = true;
	} else if (strcmp(words[0], "help") == 0) {
		if (!words[1])
			list_commands(&out);
		else if (find_command(words[1], request, error))
			command_help(request->command, "", &out);
	} else if (find_command(words[0], request, error)) {
		request->arguments = command_parse(request->command, words + 1, error);
	}
}

static struct invocation read_line(struct client *client, const char *line, size_t length)
{
	g_autofree char *text = g_strstrip(g_strndup(line, length));
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) words = NULL;
	struct invocation request = { 0 };

	/* A web page can make a browser post to a local port, with commands in the body. */
	if (strstr(text, " HTTP/1."))
		client->leaving = true;
	else if (*text && *text != '#' && g_shell_parse_argv(text, NULL, &words, &error))
		interpret(client, words, &request, &error);
	if (!request.arguments && !client->leaving)
		write_answer(client->caller.output, NULL, OUTCOME_OK, NULL, error);
	return request;
}

const struct dialect console_dialect = {
	.read = read_line,
	.write_item = write_item,
	.write_answer = write_answer,
	.greeting = PROMPT,
	.input_ends_stream = true,
};
