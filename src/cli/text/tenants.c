/* Shows `weft partition` and `weft tenants`. */
#include "cli/text/durability.h"
#include "cli/text/renderers.h"

static void add_member_row(struct table *table, enum style style, const char *what,
			   const json_t *member)
{
	const json_t *port = json_object_get(member, "port");

	table_cell(table, style, "  %s", what);
	table_members(table, member, "guid");
	table_cell(table, STYLE_PLAIN, "%s",
		   json_is_object(port) ? show_place(member).text : "(not seen yet)");
	table_end_row(table);
}

static void render_ports(const json_t *ports, struct output *out)
{
	static const struct {
		const char *state, *text;
		enum style style;
	} states[] = {
		{ "absent", "applies when it appears", STYLE_FAINT },
		{ "guest_down", "applies once it is brought up; ask 'weft why'", STYLE_WARNING },
		{ "out_of_service", "out of service until it holds its keys", STYLE_WARNING },
		{ "pending", "does NOT hold it yet", STYLE_BAD },
		{ "no_room", "has NO room for the key", STYLE_BAD },
	};
	struct table *table = table_new(NULL);

	FOR_ITEMS(port, ports)
		for (unsigned i = 0; i < G_N_ELEMENTS(states); i++)
			if (strcmp(member_text(port, "state"), states[i].state) == 0)
				add_member_row(table, states[i].style, states[i].text, port);
	table_finish(table, out);
}

static const char *summarise(const json_t *result, size_t members)
{
	if (member_flag(result, "created"))
		return "created";
	if (member_flag(result, "deleted"))
		return "deleted";
	return members || member_flag(result, "options_changed") ? "changed" : "left as it is";
}

void render_partition(const json_t *result, struct output *out)
{
	static const char *const lists[] = { "added", "changed", "removed" };
	struct table *table = table_new(NULL);
	size_t members = 0;

	for (unsigned i = 0; i < G_N_ELEMENTS(lists); i++) {
		members += json_array_size(json_object_get(result, lists[i]));
		FOR_ITEMS(member, json_object_get(result, lists[i]))
			add_member_row(table, STYLE_PLAIN, lists[i], member);
	}
	output_line(out, "Tenant %s %s %s.", member_text(result, "pkey"),
		    member_flag(result, "dry_run") ? "would be" : "was",
		    summarise(result, members));
	table_finish(table, out);
	render_ports(json_object_get(result, "ports"), out);
	show_durability(result, out);
	FOR_ITEMS(notice, json_object_get(result, "notices")) {
		output_text(out, STYLE_WARNING, "Note: %s", json_string_value(notice));
		output_end_line(out);
	}
}

static void render_members(const json_t *partition, struct output *out)
{
	const json_t *members = json_object_get(partition, "members");

	if (!json_array_size(members))
		return;
	output_end_line(out);
	output_text(out, STYLE_HEADING, "%s", member_text(partition, "pkey"));
	output_end_line(out);
	FOR_ITEMS(member, members)
		output_line(out, "  %s  %s%s", member_text(member, "guid"),
			    member_text(member, "membership"),
			    member_flag(member, "index0") ? ", index 0" : "");
}

void render_tenants(const json_t *result, struct output *out)
{
	const json_t *partitions = json_object_get(result, "partitions");
	struct table *table = table_new("P_KEY|NAME|SOURCE|SL|GUIDS|IPOIB");

	FOR_ITEMS(partition, partitions) {
		table_members(table, partition, "pkey|name|source|sl|member_count");
		if (member_flag(partition, "ipoib"))
			table_cell(table, STYLE_PLAIN, "MTU %" PRId64 ", %g Gb/s",
				   member_integer(partition, "mtu"),
				   member_number(partition, "rate_mbps") / 1000);
		else
			table_cell(table, STYLE_PLAIN, "no");
		table_end_row(table);
	}
	table_finish(table, out);
	if (!member_flag(result, "authoritative")) {
		output_text(out, STYLE_WARNING,
			    "This manager's copy of the tenants may be out of date; see 'weft "
			    "status'.");
		output_end_line(out);
	}
	FOR_ITEMS(partition, partitions)
		render_members(partition, out);
	if (!json_object_get(result, "ports"))
		return;
	output_end_line(out);
	table = table_new("GUID|NODE|PORT|LID|STATE");
	FOR_ITEMS(port, json_object_get(result, "ports")) {
		table_members(table, port, "guid|node|number|lid|state");
		table_end_row(table);
		FOR_ITEMS(guest, json_object_get(port, "guests")) {
			table_members(table, guest, "guid");
			table_cell(table, STYLE_PLAIN, "  guest on %s", member_text(port, "node"));
			table_members(table, guest, "port|lid|state");
			table_end_row(table);
		}
	}
	table_finish(table, out);
}
