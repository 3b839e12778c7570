/* Shows what `weft reload` changed, or would change. */
#include "cli/text/renderers.h"

enum { PORTS_SHOWN = 200 };

static void render_keys(struct table *table, enum style style, const json_t *keys)
{
	g_autoptr(GString) text = g_string_new(NULL);

	FOR_ITEMS(key, keys)
		g_string_append_printf(text, "%s%s %s (%s)", key_index ? ", " : "",
				       member_text(key, "partition"), member_text(key, "pkey"),
				       member_text(key, "membership"));
	table_cell(table, style, "%s", text->len ? text->str : "-");
}

static void render_ports(const json_t *ports, struct output *out)
{
	struct table *table = table_new("PORT|PORT GUID|WOULD GAIN|WOULD LOSE");

	for (size_t i = 0; i < MIN(json_array_size(ports), PORTS_SHOWN); i++) {
		const json_t *port = json_array_get(ports, i);

		table_cell(table, STYLE_PLAIN, "%s", show_place(port).text);
		table_members(table, port, "port_guid");
		render_keys(table, STYLE_GOOD, json_object_get(port, "gains"));
		render_keys(table, STYLE_BAD, json_object_get(port, "loses"));
		table_end_row(table);
	}
	table_finish(table, out);
	if (json_array_size(ports) > PORTS_SHOWN)
		output_line(out, "and %zu more ports, which --json lists",
			    json_array_size(ports) - PORTS_SHOWN);
}

static void render_preview(const json_t *result, struct output *out)
{
	const json_t *changes = json_object_get(result, "changes");
	const json_t *ports = json_object_get(result, "ports");
	const json_t *strangers = json_object_get(result, "unknown_guids");

	output_line(out, json_array_size(changes) ? "A reload would change:"
						  : "A reload would change no setting.");
	show_texts(changes, "  ", out);
	show_texts(json_object_get(result, "notices"), "Note: ", out);
	if (json_array_size(ports))
		render_ports(ports, out);
	else
		output_line(out, "No port would gain or lose a partition.");
	if (json_array_size(strangers))
		output_line(
			out,
			"No port in the fabric has these GUIDs ('weft nodes' shows port GUIDs):");
	show_texts(strangers, "  ", out);
}

static void render_list(const json_t *list, enum style style, struct output *out)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		output_text(out, style, "  %s", json_string_value(json_array_get(list, i)));
		output_end_line(out);
	}
}

void render_reload(const json_t *result, struct output *out)
{
	const json_t *changes = json_object_get(result, "changes");
	const json_t *notices = json_object_get(result, "notices");

	if (member_flag(result, "dry_run")) {
		render_preview(result, out);
		return;
	}
	output_line(out,
		    json_array_size(changes) ? "Reloaded. Changed:" : "Reloaded. Nothing changed.");
	render_list(changes, STYLE_PLAIN, out);
	if (json_array_size(notices))
		output_line(out, "Note:");
	render_list(notices, STYLE_WARNING, out);
	if (member_flag(result, "installed"))
		output_text(out, STYLE_GOOD, "The fabric holds these settings.");
	else if (member_flag(result, "master"))
		output_text(out, STYLE_WARNING,
			    "Some devices have not confirmed them yet; 'weft status' names them.");
	else
		output_text(out, STYLE_WARNING,
			    "This manager is not master, so it has not touched the fabric.");
	output_end_line(out);
}
