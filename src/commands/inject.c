/* `weft inject` causes a fault in the simulated fabric. */
#include "commands/handlers.h"
#include "sim/sim.h"

void handle_inject(struct call *call)
{
	const json_t *words = json_object_get(call->arguments, "fault");
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (!call->host->sim) {
		call_fail(call, "this weftd manages a real fabric; faults are for 'weftd --sim'");
		return;
	}
	if (!json_array_size(words)) {
		call_reply(call, json_pack("{ss}", "text", sim_command_help));
		return;
	}
	for (size_t i = 0; i < json_array_size(words); i++) {
		g_autofree char *word = g_shell_quote(json_string_value(json_array_get(words, i)));

		g_string_append_printf(line, "%s ", word);
	}

	g_autofree char *outcome = sim_command(call->host->sim, line->str, &error);
	g_autofree char *valid = outcome ? g_utf8_make_valid(outcome, -1) : NULL;

	if (valid)
		call_reply(call, json_pack("{ss}", "text", valid));
	else
		call_fail_with(call, error);
}
