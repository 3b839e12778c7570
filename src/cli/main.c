/* `weft`, the operator's command. */
#include <stdio.h>
#include <unistd.h>

#include "cli/print.h"
#include "control/client.h"

struct invocation {
	struct cli cli;
	GPtrArray *words; /* the command and its arguments, without the common options */
	bool help, version;
};

struct stream {
	const struct cli *cli;
	const struct command *command;
};

static bool print_item(const json_t *item, void *context)
{
	const struct stream *stream = context;

	cli_print_item(stream->cli, stream->command, item);
	return !ferror(stdout);
}

/* A command may rightly take hours, so only a question that takes no time shows a hung daemon. */
static bool is_alive(const char *path, GError **error)
{
	enum { PATIENCE_S = 15 };
	struct client_request request = { path, "version", .timeout_s = PATIENCE_S };
	json_auto_t *result = NULL;

	return client_call(&request, &result, error) == OUTCOME_OK;
}

static int run_remote(const struct cli *cli, const struct command *command, const json_t *arguments)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *path = client_find_socket(cli->socket, &error);
	json_auto_t *result = NULL;

	if (!path || !is_alive(path, &error))
		return cli_fail(cli, OUTCOME_UNREACHABLE, "%s", error->message);

	struct client_request request = {
		.socket_path = path,
		.command = command->name,
		.arguments = arguments,
		.on_item = print_item,
		.context = &(struct stream){ cli, command },
	};
	enum outcome outcome = client_call(&request, &result, &error);

	if (!result)
		return cli_fail(cli, outcome, "%s", error->message);
	if (!json_is_null(result))
		cli_print(cli, result, command->render);
	return outcome;
}

static int run_command(const struct cli *cli, int count, char **words)
{
	const struct local_command *local = cli_find_local(words[0]);
	const struct command *command = local ? &local->about : command_find(words[0], false);
	g_autoptr(GError) error = NULL;

	if (!command)
		return cli_unknown_command(cli, words[0]);
	if (local && local->run_words)
		return local->run_words(cli, count, words);

	json_auto_t *arguments = command_parse(command, words + 1, &error);

	if (!arguments)
		return cli_fail(cli, OUTCOME_USAGE, "%s (see 'weft help %s')", error->message,
				command->name);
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
		return cli_help(cli, words->len ? words->pdata[0] : NULL);
	if (!words->len) {
		cli_help(cli, NULL);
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
