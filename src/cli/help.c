#include "cli/help.h"

#include "rpc/table.h"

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
		if ((*command)->changes == changes)
			add_row(table, (*command)->name, (*command)->summary);
	table_finish(table, out);
}

void help_list(const struct local_command *const *locals, struct output *out)
{
	output_line(out, "Usage: weft [--json] [--socket PATH|GUID] COMMAND [ARGUMENT...]");
	list_remote(out, "Look at a running weftd:", false);
	list_remote(out, "Change it:", true);

	struct table *table = begin_section(out, "Other commands:");

	for (const struct local_command *const *local = locals; *local; local++)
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

static json_t *describe_command(const struct command *command)
{
	static const char *const kinds[] = {
		[ARGUMENT_REQUIRED] = "required",   [ARGUMENT_OPTIONAL] = "optional",
		[ARGUMENT_REST] = "rest",	    [ARGUMENT_NAMES] = "names",
		[ARGUMENT_ANY_NAMES] = "any_names", [ARGUMENT_FLAG] = "flag",
		[ARGUMENT_PATH] = "value",	    [ARGUMENT_VALUE] = "value",
	};
	json_t *arguments = json_array();

	for (const struct argument *slot = NULL; (slot = command_next_argument(command, slot));)
		json_array_append_new(arguments, json_pack("{ss ss ss}", "name", slot->name, "kind",
							   kinds[slot->kind], "help", slot->help));
	return json_pack("{ss ss ss? ss? sb so}", "name", command->name, "summary",
			 command->summary, "details", command->details, "example", command->example,
			 "changes", command->changes, "arguments", arguments);
}

json_t *help_describe(const struct local_command *const *locals, const struct command *only)
{
	json_t *list = json_array();

	if (only)
		json_array_append_new(list, describe_command(only));
	for (const struct command *const *command = commands; !only && *command; command++)
		json_array_append_new(list, describe_command(*command));
	for (const struct local_command *const *local = locals; !only && *local; local++)
		json_array_append_new(list, describe_command(&(*local)->about));
	return json_pack("{so}", "commands", list);
}
