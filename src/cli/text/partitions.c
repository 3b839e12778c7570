/* Shows `weft partitions` and `weft groups`. */
#include "cli/text/renderers.h"

/* Under the table, the members of each of its rows. */
static void render_members(const json_t *rows, const char *title_key, const char *role_key,
			   struct output *out)
{
	FOR_ITEMS(row, rows) {
		const json_t *members = json_object_get(row, "members");

		if (!json_array_size(members))
			continue;

		struct table *table = table_new(NULL);

		output_end_line(out);
		output_text(out, STYLE_HEADING, "%s", member_text(row, title_key));
		output_end_line(out);
		FOR_ITEMS(member, members) {
			table_cell(table, STYLE_PLAIN, "  %s", show_place(member).text);
			table_members(table, member, "port_guid");
			table_cell(table, STYLE_PLAIN, "%s", member_text(member, role_key));
			table_end_row(table);
		}
		table_finish(table, out);
	}
}

void render_partitions(const json_t *result, struct output *out)
{
	const json_t *partitions = json_object_get(result, "partitions");
	bool with_guests = json_array_size(json_object_get(result, "guests_by_port"));
	struct table *table = table_new(with_guests ? "NAME|P_KEY|SL|FULL|LIMITED|OF THEM GUESTS"
						    : "NAME|P_KEY|SL|FULL|LIMITED");

	FOR_ITEMS(partition, partitions) {
		if (json_is_string(json_object_get(partition, "name")))
			table_members(table, partition, "name");
		else
			table_cell(table, STYLE_WARNING, "(not in the policy)");
		table_members(table, partition, "pkey|sl|full|limited");
		if (with_guests)
			table_members(table, partition, "guests");
		table_end_row(table);
	}
	table_finish(table, out);
	render_members(partitions, "pkey", "membership", out);
}

void render_groups(const json_t *result, struct output *out)
{
	const json_t *groups = json_object_get(result, "groups");
	struct table *table = table_new("MGID|MLID|P_KEY|SL|MTU|RATE|MEMBERS");

	FOR_ITEMS(group, groups) {
		table_members(table, group, "mgid|mlid|pkey|sl|mtu");
		table_cell(table, STYLE_PLAIN, "%g Gb/s", member_number(group, "rate_mbps") / 1000);
		table_members(table, group, "member_count");
		table_end_row(table);
	}
	table_finish(table, out);
	render_members(groups, "mgid", "join_state", out);
}
