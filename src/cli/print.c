#include "cli/print.h"

#include <stdio.h>

#include "base/text.h"

static void print_json(const json_t *value, size_t layout)
{
	json_dumpf(value, stdout, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	putchar('\n');
}

void cli_print(const struct cli *cli, const json_t *result,
	       void (*render)(const json_t *result, struct output *out))
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (cli->json)
		print_json(result, JSON_INDENT(2));
	else
		render(result, &(struct output){ text, cli->colour });
	fputs(text->str, stdout);
	fflush(stdout);
}

void cli_print_item(const struct cli *cli, const struct command *command, const json_t *item)
{
	if (cli->json)
		print_json(item, JSON_COMPACT);
	else if (command->render_item)
		cli_print(cli, item, command->render_item);
	fflush(stdout);
}

int cli_fail(const struct cli *cli, enum outcome outcome, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *text = text_printable(raw, strlen(raw));

	fprintf(stderr, "weft: %s\n", text);
	if (cli->json) {
		json_auto_t *object = json_pack("{ss}", "error", text);

		print_json(object, JSON_COMPACT);
	}
	return outcome;
}
