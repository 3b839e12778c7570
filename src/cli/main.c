/* `weft`, the operator's command. */
#include <stdio.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/job.h"
#include "cli/text/usage.h"
#include "rpc/table.h"

struct invocation {
	struct cli cli;
	GPtrArray *words; /* the command and its arguments, without the common options */
	bool help, version;
};

struct stream {
	const struct cli *cli;
	const struct command *command;
};

static int run_help(const struct cli *cli, const json_t *arguments);

static const struct local_command local_help = {
	.about = {
		.name = "help",
		.summary = "List the commands, or explain one",
		.example = "help reload",
		.arguments = { { "command", ARGUMENT_OPTIONAL, "the command to explain" } },
	},
	.run = run_help,
};

static const struct local_command *const local_commands[] = {
	&local_bundle, &local_plan,	&local_diff,  &local_web,  &local_api,
	&local_sim,    &local_topology, &local_check, &local_help, NULL,
};

/* Sets *local, to NULL for a command of the daemon. If there is neither, says so. */
static const struct command *find_command(const struct cli *cli, const char *name,
					  const struct local_command **local)
{
	for (unsigned i = 0; (*local = local_commands[i]); i++)
		if (strcmp((*local)->about.name, name) == 0)
			return &(*local)->about;
	if (!command_find(name))
		cli_fail(cli, OUTCOME_USAGE, "there is no command '%s'; 'weft help' lists them",
			 name);
	return command_find(name);
}

/* On one command, or on all if `name` is NULL. */
static int print_help(const struct cli *cli, const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct output out = { text, cli->colour };
	const struct local_command *local;
	const struct command *command = name ? find_command(cli, name, &local) : NULL;

	if (cli->json && (command || !name)) {
		json_auto_t *result = help_describe(local_commands, command);

		cli_print(cli, result, NULL);
		return OUTCOME_OK;
	}
	if (command)
		command_help(command, "weft ", &out);
	else if (!name)
		help_list(local_commands, &out);
	fputs(text->str, stdout);
	return text->len ? OUTCOME_OK : OUTCOME_USAGE;
}

static int run_help(const struct cli *cli, const json_t *arguments)
{
	return print_help(cli, argument_text(arguments, "command"));
}

static bool print_item(const json_t *item, void *context)
{
	const struct stream *stream = context;

	cli_print_item(stream->cli, item, renderer_of(stream->command));
	return !ferror(stdout);
}

static int run_remote(const struct cli *cli, const struct command *command, const json_t *arguments)
{
	g_autoptr(GError) error = NULL;
	json_auto_t *result = NULL;
	struct client_request request = {
		.command = command->name,
		.arguments = arguments,
		.on_item = print_item,
		.context = &(struct stream){ cli, command },
	};
	enum outcome outcome = cli_call(cli, request, &result, &error);

	if (!result)
		return cli_fail_with(cli, error);
	if (!json_is_null(result))
		cli_print(cli, result, renderer_of(command));
	return outcome;
}

static int run_command(const struct cli *cli, int count, char **words)
{
	const struct local_command *local;
	const struct command *command = find_command(cli, words[0], &local);
	g_autoptr(GError) error = NULL;

	if (!command)
		return OUTCOME_USAGE;
	if (local && local->run_words)
		return local->run_words(cli, count, words);

	json_auto_t *arguments = command_parse(command, words + 1, &error);

	if (!arguments)
		return cli_fail(cli, OUTCOME_USAGE, "%s (see 'weft help %s')", error->message,
				command->name);
	if (command == &command_job && !(command = job_prepare(arguments, &error)))
		return cli_fail_with(cli, error);
	return local ? local->run(cli, arguments) : run_remote(cli, command, arguments);
}

/* The common options may stand anywhere before "--". False if --socket lacks its value. */
static bool take_common_options(struct invocation *invocation, char **word)
{
	for (; *word && strcmp(*word, "--") != 0; word++) {
		if (strcmp(*word, "--json") == 0)
			invocation->cli.json = true;
		else if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0)
			invocation->help = true;
		else if (strcmp(*word, "--version") == 0)
			invocation->version = true;
		else if (g_str_has_prefix(*word, "--socket="))
			invocation->cli.socket = strchr(*word, '=') + 1;
		else if (strcmp(*word, "--socket") != 0)
			g_ptr_array_add(invocation->words, *word);
		else if (!(invocation->cli.socket = *++word))
			return false;
	}
	for (; *word; word++)
		g_ptr_array_add(invocation->words, *word);
	return true;
}

static int run(struct invocation *invocation, char **argv)
{
	const struct cli *cli = &invocation->cli;
	GPtrArray *words = invocation->words;

	if (!take_common_options(invocation, argv + 1))
		return cli_fail(cli, OUTCOME_USAGE, "--socket needs a path or a port GUID");
	if (invocation->version) {
		puts("Weft " WEFT_VERSION);
		return OUTCOME_OK;
	}
	if (invocation->help)
		return print_help(cli, words->len ? words->pdata[0] : NULL);
	if (!words->len) {
		print_help(cli, NULL);
		return OUTCOME_USAGE;
	}
	g_ptr_array_add(words, NULL);
	return run_command(cli, (int)words->len - 1, (char **)words->pdata);
}

static bool wants_colour(void)
{
	const char *refusal = g_getenv("NO_COLOR");

	return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
	       g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) words = g_ptr_array_sized_new(argc);
	struct invocation invocation = { .cli.colour = wants_colour(), .words = words };
	int status = run(&invocation, argv);

	if (fflush(stdout) != 0 || ferror(stdout)) {
		fputs("weft: the output could not be written\n", stderr);
		return OUTCOME_FAILED;
	}
	return status;
}
