#include <stdio.h>

#include "cli/print.h"

const struct local_command *cli_find_local(const char *name)
{
	const struct local_command *const *local = local_commands;

	while (*local && strcmp((*local)->about.name, name) != 0)
		local++;
	return *local;
}

int cli_unknown_command(const struct cli *cli, const char *name)
{
	return cli_fail(cli, OUTCOME_USAGE, "there is no command '%s'; 'weft help' lists them",
			name);
}

static void add_row(struct table *table, const char *name, const char *summary)
{
	table_cell(table, STYLE_PLAIN, "  %-15s", name);
	table_cell(table, STYLE_PLAIN, "%s", summary);
	table_end_row(table);
}

static struct table *begin_section(struct output *out, const char *heading)
{
	output_end_line(out);
	output_text(out, STYLE_HEADING, "%s", heading);
	output_end_line(out);
	return table_new(NULL);
}

static void list_remote(struct output *out, const char *heading, bool changes)
{
	struct table *table = begin_section(out, heading);

	for (const struct command *const *command = commands; *command; command++)
		if (!(*command)->console_only && (*command)->changes == changes &&
		    !cli_find_local((*command)->name))
			add_row(table, (*command)->name, (*command)->summary);
	table_finish(table, out);
}

static void list_all(struct output *out)
{
	output_line(out, "Usage: weft [--json] [--socket PATH|GUID] COMMAND [ARGUMENT...]");
	list_remote(out, "Look at a running weftd:", false);
	list_remote(out, "Change it:", true);

	struct table *table = begin_section(out, "Other commands:");

	for (const struct local_command *const *local = local_commands; *local; local++)
		add_row(table, (*local)->about.name, (*local)->about.summary);
	table_finish(table, out);

	table = begin_section(out, "Options:");
	add_row(table, "--json", "Print JSON instead of text");
	add_row(table, "--socket VALUE",
		"The daemon's socket or port GUID (default: $WEFT_SOCKET)");
	add_row(table, "--version", "Show the version of this program");
	table_finish(table, out);
	output_end_line(out);
	output_line(out, "Exit status: 0 fine, 1 refused or bad news, 2 bad usage, 3 no daemon.");
}

int cli_help(const struct cli *cli, const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct output out = { text, cli->colour };

	if (name) {
		const struct local_command *local = cli_find_local(name);
		const struct command *command = local ? &local->about : command_find(name, false);

		if (!command)
			return cli_unknown_command(cli, name);
		command_help(command, "weft ", &out);
	} else {
		list_all(&out);
	}
	fputs(text->str, stdout);
	return OUTCOME_OK;
}

static int run_help(const struct cli *cli, const json_t *arguments)
{
	return cli_help(cli, argument_text(arguments, "command"));
}

const struct local_command local_help = {
	.about = {
		.name = "help",
		.summary = "List the commands, or explain one",
		.example = "help reload",
		.arguments = { { "command", ARGUMENT_OPTIONAL, "the command to explain" } },
	},
	.run = run_help,
};
