/* Shows port counters, and the state of their polling. */
#include "cli/text/renderers.h"
#include "wire/perf.h"

static bool is_rising(const json_t *port, const char *key)
{
	const json_t *rising = json_object_get(port, "rising");

	FOR_ITEMS(name, rising)
		if (g_strcmp0(json_string_value(name), key) == 0)
			return true;
	return false;
}

static void show_errors(struct table *table, const json_t *port)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; COUNTERS_ERRORS & BIT(i); i++) {
		const char *key = counter_fields[i].key;
		int64_t total = member_integer(json_object_get(port, "totals"), key);

		if (total)
			g_string_append_printf(text, "%s%s %" PRId64 "%s", text->len ? ", " : "",
					       counter_fields[i].name, total,
					       is_rising(port, key) ? " (rising)" : "");
	}
	table_cell(table,
		   json_array_size(json_object_get(port, "rising")) ? STYLE_BAD : STYLE_PLAIN, "%s",
		   text->len ? text->str : "none");
}

void render_counters(const json_t *result, struct output *out)
{
	const json_t *ports = json_object_get(result, "ports");

	if (!json_array_size(ports)) {
		output_line(out, "No errors on the %" PRId64 " ports that were read.",
			    member_integer(result, "ports_read"));
		return;
	}

	struct table *table = table_new("PORT|PEER|SENDS|RECEIVES|WAIT TICKS/S|ERRORS");

	FOR_ITEMS(port, ports) {
		const json_t *wait = json_object_get(port, "wait_ticks_per_s");

		table_members(table, port, "port|peer");
		table_cell(table, STYLE_PLAIN, "%s",
			   show_bytes_rate(json_object_get(port, "transmit_bytes_per_s")).text);
		table_cell(table, STYLE_PLAIN, "%s",
			   show_bytes_rate(json_object_get(port, "receive_bytes_per_s")).text);
		if (json_is_number(wait))
			table_cell(table, STYLE_PLAIN, "%.0f", json_number_value(wait));
		else
			table_cell(table, STYLE_PLAIN, "-");
		show_errors(table, port);
		table_end_row(table);
	}
	table_finish(table, out);
	if (member_integer(result, "left_out"))
		output_line(out, "and %" PRId64 " more; name a node, or add --errors",
			    member_integer(result, "left_out"));
}

void render_samples(const json_t *result, struct output *out)
{
	output_line(out, "%zu ports on this page; add --json to get them.",
		    json_array_size(json_object_get(result, "samples")));
}

/* Scripts read these labels. */
static void render_state(const json_t *state, struct output *out)
{
	output_line(out, "Performance Manager status:");
	output_line(out, "%-29s: %s", "state",
		    member_flag(state, "enabled") ? "Enabled" : "Disabled");
	output_line(out, "%-29s: %s", "sweep state",
		    member_flag(state, "sweeping") ? "Active" : "Sleeping");
	output_line(out, "%-29s: %" PRId64 "s", "sweep time",
		    member_integer(state, "sweep_time_s"));
	output_line(out, "%-29s: %" PRId64 "/%" PRId64, "outstanding queries/max",
		    member_integer(state, "outstanding"), member_integer(state, "window"));
	output_line(out, "%-29s: %s", "remove missing nodes from DB",
		    member_flag(state, "rm_nodes") ? "TRUE" : "FALSE");
	output_line(out, "%-29s: %s", "query ClassPortInfo",
		    member_flag(state, "query_cpi") ? "TRUE" : "FALSE");
}

static void render_redirections(const json_t *redirections, struct output *out)
{
	if (!json_array_size(redirections))
		output_line(out, "No agent has redirected its queries.");
	FOR_ITEMS(to, redirections)
		output_line(out, "%s: LID %" PRId64 ", QP %" PRId64 ", P_Key index %" PRId64,
			    show_port(json_object_get(to, "port")).text, member_integer(to, "lid"),
			    member_integer(to, "qp"), member_integer(to, "pkey_index"));
}

void render_perfmgr(const json_t *result, struct output *out)
{
	if (json_object_get(result, "ports"))
		render_counters(result, out);
	else if (json_object_get(result, "text"))
		output_lines(out, member_text(result, "text"));
	else if (json_object_get(result, "file"))
		output_line(out, "Wrote %s", member_text(result, "file"));
	else if (json_object_get(result, "redirections"))
		render_redirections(json_object_get(result, "redirections"), out);
	else
		render_state(result, out);
}
