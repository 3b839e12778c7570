/* Shows port counters, and the state of their polling. */
#include "cli/text/renderers.h"
#include "wire/perf.h"

enum { AGE_TOLD_S = 60 };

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
	if (member_integer(port, "uncorrectable_blocks"))
		g_string_append_printf(text, "%suncorrectable blocks %" PRId64,
				       text->len ? ", " : "",
				       member_integer(port, "uncorrectable_blocks"));
	table_cell(table,
		   json_array_size(json_object_get(port, "rising")) ? STYLE_BAD : STYLE_PLAIN, "%s",
		   text->len ? text->str : "none");
}

static void add_period(struct table *table, const json_t *period)
{
	double seconds = MAX(member_number(period, "measured_s"), 1e-3);

	table_cell(table, STYLE_PLAIN, "%s", show_age(seconds).text);
	table_cell(table, STYLE_PLAIN, "%s",
		   show_bytes_rate(json_object_get(period, "transmit_bytes_per_s")).text);
	table_cell(table, STYLE_PLAIN, "%s",
		   show_bytes_rate(json_object_get(period, "receive_bytes_per_s")).text);
	table_cell(table, STYLE_PLAIN, "%.0f%%",
		   100 * member_number(period, "congested_s") / seconds);
	table_cell(table, STYLE_PLAIN, "%s", show_rate(json_object_get(period, "raw_ber")).text);
	show_errors(table, period);
	table_end_row(table);
}

static void render_history(const json_t *result, struct output *out)
{
	struct table *table = table_new("PORT|FROM|FOR|SENT|RECEIVED|CONGESTED|RAW BER|ERRORS");

	FOR_ITEMS(port, json_object_get(result, "history")) {
		FOR_ITEMS(period, json_object_get(port, "periods")) {
			table_members(table, port, "port");
			table_cell(table, STYLE_PLAIN, "%s",
				   show_time(member_text(period, "from")).text);
			add_period(table, period);
		}
		table_members(table, port, "port");
		table_cell(table, STYLE_HEADING, "in all");
		add_period(table, port);
	}
	table_finish(table, out);
	if (member_integer(result, "left_out"))
		output_line(out, "and %" PRId64 " more; name a node, or add --errors",
			    member_integer(result, "left_out"));
}

void render_counters(const json_t *result, struct output *out)
{
	const json_t *ports = json_object_get(result, "ports");

	if (json_array_size(json_object_get(result, "history"))) {
		render_history(result, out);
		return;
	}
	if (member_integer(result, "age_s") >= AGE_TOLD_S)
		output_line(out, "The counters were last read %s ago.",
			    show_age(member_number(result, "age_s")).text);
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
