/* Shows `weft machines`, `weft cables` and `weft firmware`. */
#include "cli/text/renderers.h"

enum { NODES_NAMED = 8 };

struct guest_tally {
	size_t all, active;
};

static void tally_guests(const json_t *machine, struct guest_tally *tally)
{
	FOR_ITEMS(rail, json_object_get(machine, "rails")) {
		FOR_ITEMS(guest, json_object_get(rail, "guests")) {
			tally->all++;
			tally->active += g_str_equal(member_text(guest, "state"), "active");
		}
	}
}

static void add_machine(struct table *table, const json_t *machine, bool with_guests)
{
	const json_t *rails = json_object_get(machine, "rails");
	const json_t *lacking = json_object_get(machine, "lacking");
	g_autoptr(GString) problems = g_string_new(NULL);
	struct guest_tally guests = { 0 };
	unsigned active = 0;

	FOR_ITEMS(rail, rails) {
		active += g_str_equal(member_text(rail, "state"), "active");
		if (*member_text(rail, "problem"))
			g_string_append_printf(problems, ", %s%s%s", member_text(rail, "device"),
					       *member_text(rail, "device") ? " " : "",
					       member_text(rail, "problem"));
	}
	FOR_ITEMS(device, lacking)
		g_string_append_printf(problems, ", lacks %s",
				       json_is_string(device) ? json_string_value(device) : "");
	table_members(table, machine, "name");
	table_cell(table, STYLE_PLAIN, "%u of %zu", active,
		   json_array_size(rails) + json_array_size(lacking));
	tally_guests(machine, &guests);
	if (with_guests)
		table_cell(table, guests.active < guests.all ? STYLE_WARNING : STYLE_PLAIN,
			   "%zu of %zu", guests.active, guests.all);
	table_cell(table, problems->len ? STYLE_WARNING : STYLE_PLAIN, "%s",
		   problems->len ? problems->str + 2 : "none");
	table_end_row(table);
}

static void render_rails(const json_t *machine, struct output *out)
{
	struct table *table = table_new("RAIL|DEVICE|STATE|SPEED|ATTACHED TO");

	FOR_ITEMS(rail, json_object_get(machine, "rails")) {
		table_members(table, rail, "rail|device|state|speed|attached_to");
		table_end_row(table);
		FOR_ITEMS(guest, json_object_get(rail, "guests")) {
			table_cell(table, STYLE_PLAIN, "  guest");
			table_members(table, guest, "guid|state");
			table_end_row(table);
		}
	}
	output_end_line(out);
	table_finish(table, out);
}

void render_machines(const json_t *result, struct output *out)
{
	const json_t *machines = json_object_get(result, "machines");
	struct guest_tally guests = { 0 };

	FOR_ITEMS(machine, machines)
		tally_guests(machine, &guests);

	const char *headings = guests.all ? "MACHINE|RAILS ACTIVE|GUESTS ACTIVE|PROBLEMS"
					  : "MACHINE|RAILS ACTIVE|PROBLEMS";
	struct table *table = table_new(json_array_size(machines) ? headings : NULL);

	FOR_ITEMS(machine, machines)
		add_machine(table, machine, guests.all);
	table_finish(table, out);
	if (!json_array_size(machines))
		output_line(out, "No machine fits.");
	if (json_array_size(machines) == 1)
		render_rails(json_array_get(machines, 0), out);
	if (member_integer(result, "nameless_adapters"))
		output_line(out, "Adapters whose description names no host: %" PRId64 ".",
			    member_integer(result, "nameless_adapters"));
}

void render_cables(const json_t *result, struct output *out)
{
	const json_t *cables = json_object_get(result, "cables");
	struct table *table = table_new(
		json_array_size(cables)
			? "FROM|TO|STATE|VERDICT|RAW BER|EFFECTIVE BER|SYMBOL BER|FALLS|ERRORS|LAST"
			: NULL);

	FOR_ITEMS(cable, cables) {
		table_members(table, cable, "from|to|state|verdict");
		table_cell(table, STYLE_PLAIN, "%s",
			   show_rate(json_object_get(cable, "raw_ber")).text);
		table_cell(table, STYLE_PLAIN, "%s",
			   show_rate(json_object_get(cable, "effective_ber")).text);
		table_cell(table, STYLE_PLAIN, "%s",
			   show_rate(json_object_get(cable, "symbol_ber")).text);
		table_members(table, cable, "falls|errors");
		table_cell(table, STYLE_PLAIN, "%s", show_time(member_text(cable, "last")).text);
		table_end_row(table);
	}
	table_finish(table, out);
	if (member_integer(result, "left_out"))
		output_line(out, "and %" PRId64 " more", member_integer(result, "left_out"));
	output_line(out, "The bit error rate is measured on %" PRId64 " of %" PRId64 " cables.",
		    member_integer(result, "measured"), member_integer(result, "total"));
	if (*member_text(result, "no_history"))
		output_line(out, "Falls and errors are not known: %s.",
			    member_text(result, "no_history"));
}

void render_firmware(const json_t *result, struct output *out)
{
	struct table *table = table_new("KIND|DEVICE|BOARD|VERSION|COUNT|ODD ONES OUT");

	FOR_ITEMS(version, json_object_get(result, "versions")) {
		const json_t *nodes = json_object_get(version, "nodes");
		g_autoptr(GString) names = g_string_new(NULL);

		FOR_ITEMS(node, nodes)
			if (node_index <= NODES_NAMED && member_flag(version, "odd"))
				g_string_append_printf(names, "%s%s", node_index ? ", " : "",
						       node_index < NODES_NAMED
							       ? member_text(node, "node")
							       : "...");
		table_members(table, version, "kind|device_id|board_id|version");
		table_cell(table, STYLE_PLAIN, "%zu", json_array_size(nodes));
		table_cell(table, STYLE_WARNING, "%s", names->str);
		table_end_row(table);
	}
	table_finish(table, out);
	if (member_integer(result, "unread"))
		output_line(out, "Devices whose version is not known: %" PRId64 ".",
			    member_integer(result, "unread"));
}
