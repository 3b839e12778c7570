#include "cli/cli.h"

#include <stdio.h>

#include "rpc/protocol.h"

/* A command may rightly take hours, so only a question that takes no time shows a hung daemon. */
enum outcome cli_call(const struct cli *cli, struct client_request request, json_t **result,
		      GError **error)
{
	enum { PATIENCE_S = 15 };
	struct client_request probe = { cli->socket, "version", .timeout_s = PATIENCE_S };
	json_auto_t *version = NULL;
	g_autoptr(GError) failure = NULL;

	if (client_call(&probe, &version, &failure) != OUTCOME_OK) {
		error_set_code(error, ERROR_UNREACHABLE, "%s", failure->message);
		return OUTCOME_UNREACHABLE;
	}
	request.socket = cli->socket;
	return client_call(&request, result, error);
}

static void print_json(const json_t *value, size_t layout)
{
	json_dumpf(value, stdout, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	putchar('\n');
}

void cli_print(const struct cli *cli, const json_t *result, renderer *render)
{
	g_autoptr(GString) text = g_string_new(NULL);

	const json_t *standby = json_object_get(result, "standby");

	/* On standard error, so that an exported file stays what it is. */
	if (!cli->json && json_is_object(standby)) {
		struct label master = show_port(json_object_get(standby, "master"));

		fprintf(stderr,
			"weft: this manager is a standby, and its view of the fabric is up to %s "
			"old; ask the master%s%s\n",
			show_age(member_number(standby, "view_age_s")).text,
			*master.text ? ", on " : "", master.text);
	}
	if (cli->json)
		print_json(result, JSON_INDENT(2));
	else
		render(result, &(struct output){ text, cli->colour });
	fputs(text->str, stdout);
	fflush(stdout);
}

void cli_print_item(const struct cli *cli, const json_t *item, renderer *render)
{
	if (cli->json)
		print_json(item, JSON_COMPACT);
	else
		cli_print(cli, item, render);
	fflush(stdout);
}

int cli_fail_with(const struct cli *cli, const GError *error)
{
	json_auto_t *object = describe_error(error);

	fprintf(stderr, "weft: %s\n", member_text(object, "error"));
	if (cli->json)
		print_json(object, JSON_COMPACT);
	return outcome_of(error_code_of(error));
}

int cli_fail(const struct cli *cli, enum outcome outcome, const char *format, ...)
{
	static const enum error_code codes[] = {
		[OUTCOME_FAILED] = ERROR_FAILED,
		[OUTCOME_USAGE] = ERROR_USAGE,
		[OUTCOME_UNREACHABLE] = ERROR_UNREACHABLE,
	};
	g_autoptr(GError) error = NULL;
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	error_set_code(&error, codes[outcome], "%s", text);
	return cli_fail_with(cli, error);
}
