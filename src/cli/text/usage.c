#include "cli/text/usage.h"

static char *argument_spelling(const struct argument *argument)
{
	g_autofree char *upper = g_ascii_strup(argument->name, -1);

	switch (argument->kind) {
	case ARGUMENT_FLAG:
		return g_strconcat("--", argument->name, NULL);
	case ARGUMENT_VALUE:
		return g_strconcat("--", argument->name, " VALUE", NULL);
	case ARGUMENT_PATH:
		return g_strconcat("--", argument->name, " FILE", NULL);
	case ARGUMENT_REST:
	case ARGUMENT_NAMES:
	case ARGUMENT_ANY_NAMES:
		return g_strconcat(upper, "...", NULL);
	case ARGUMENT_REQUIRED:
	case ARGUMENT_OPTIONAL:
		break;
	}
	return g_steal_pointer(&upper);
}

void command_help(const struct command *command, const char *prefix, struct output *out)
{
	struct table *table = table_new(NULL);

	output_text(out, STYLE_PLAIN, "Usage: %s%s", prefix, command->name);
	for (const struct argument *slot = NULL; (slot = command_next_argument(command, slot));) {
		g_autofree char *spelling = argument_spelling(slot);

		output_text(out, STYLE_PLAIN,
			    slot->kind == ARGUMENT_REQUIRED || slot->kind == ARGUMENT_NAMES
				    ? " %s"
				    : " [%s]",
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
	if (command_next_argument(command, NULL))
		output_end_line(out);
	table_finish(table, out);
	output_end_line(out);
	output_line(out, "Example: %s%s", prefix, command->example);
}
