/* Shows the nodes and links of the fabric, and its exports. */
#include "cli/text/renderers.h"

static void add_guest(struct table *table, const json_t *node, const json_t *guest)
{
	const char *state = member_text(guest, "state");

	table_cell(table, STYLE_PLAIN, "  %s", member_text(guest, "name"));
	table_cell(table, STYLE_PLAIN, "guest");
	table_cell(table, show_state_style(state), "%s", state);
	table_members(table, guest, "lid");
	table_cell(table, STYLE_FAINT, "-");
	table_members(table, guest, "guid");
	table_cell(table, STYLE_FAINT, "-");
	table_cell(table, STYLE_PLAIN, "%s:%" PRId64, member_text(node, "name"),
		   member_integer(guest, "port"));
	table_end_row(table);
}

void render_nodes(const json_t *result, struct output *out)
{
	const json_t *nodes = json_object_get(result, "nodes");
	struct table *table =
		table_new("NAME|KIND|STATE|LID|GUID|PORT GUID|ACTIVE PORTS|ATTACHED TO");

	FOR_ITEMS(node, nodes) {
		const char *state = member_text(node, "state");

		table_members(table, node, "name|kind");
		table_cell(table, show_state_style(state), "%s", state);
		table_members(table, node, "lid|guid|port_guid");
		table_cell(table, STYLE_PLAIN, "%" PRId64 " of %" PRId64,
			   member_integer(node, "active_ports"), member_integer(node, "ports"));
		table_members(table, node, "attached_to");
		table_end_row(table);
		FOR_ITEMS(guest, json_object_get(node, "guests"))
			add_guest(table, node, guest);
	}
	table_finish(table, out);
}

void render_links(const json_t *result, struct output *out)
{
	const json_t *links = json_object_get(result, "links");

	if (!json_array_size(links)) {
		output_line(out, "No such links.");
		return;
	}

	struct table *table = table_new("FROM|TO|STATE|FOR|SPEED|LOAD|FINDING");

	FOR_ITEMS(link, links) {
		const json_t *load = json_object_get(link, "load"),
			     *to = json_object_get(link, "to");
		const char *state = member_text(link, "state");

		table_members(table, link, "from");
		table_cell(table, STYLE_PLAIN, "%s", json_is_object(to) ? show_port(to).text : "?");
		table_cell(table, show_state_style(state), "%s", state);
		table_cell(table, STYLE_PLAIN, "%s", show_age(member_number(link, "age_s")).text);
		if (*member_text(link, "possible_speed"))
			table_cell(table, STYLE_WARNING, "%s, not %s", member_text(link, "speed"),
				   member_text(link, "possible_speed"));
		else
			table_members(table, link, "speed");
		if (json_is_number(load))
			table_cell(table, STYLE_PLAIN, "%.0f%%", 100 * json_number_value(load));
		else
			table_cell(table, STYLE_FAINT, "-");
		table_cell(table, STYLE_WARNING, "%s", member_text(link, "finding"));
		table_end_row(table);
	}
	table_finish(table, out);
}

void render_map(const json_t *result, struct output *out)
{
	output_line(out, "%zu nodes and %zu links; add --json to get them.",
		    json_array_size(json_object_get(result, "nodes")),
		    json_array_size(json_object_get(result, "links")));
}

/* The tabs are part of the formats. */
void render_export(const json_t *result, struct output *out)
{
	for (const char *text = member_text(result, "text"); *text;) {
		int length = (int)strcspn(text, "\t\n");

		output_text(out, STYLE_PLAIN, "%.*s", length, text);
		text += length;
		if (*text)
			g_string_append_c(out->text, *text++);
	}
}
