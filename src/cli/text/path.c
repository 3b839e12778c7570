/* Shows `weft path`. */
#include "cli/text/renderers.h"

static void render_end(const json_t *result, const char *port, const char *guest,
		       struct output *out)
{
	if (*member_text(result, guest))
		output_text(out, STYLE_HEADING, "guest %s on ", member_text(result, guest));
	output_text(out, STYLE_HEADING, "%s", show_port(json_object_get(result, port)).text);
}

void render_path(const json_t *result, struct output *out)
{
	const json_t *hops = json_object_get(result, "hops");

	render_end(result, "from", "from_guest", out);
	output_text(out, STYLE_HEADING, " to ");
	render_end(result, "to", "to_guest", out);
	if (member_flag(result, "found")) {
		output_line(out, ": SL %" PRId64 ", MTU %" PRId64 ", %g Gb/s, P_Key %s (%s)",
			    member_integer(result, "sl"), member_integer(result, "mtu"),
			    member_number(result, "rate_mbps") / 1000, member_text(result, "pkey"),
			    member_text(result, "partition"));
	} else {
		output_text(out, STYLE_BAD, ": no path");
		output_line(out, ", because %s", member_text(result, "reason"));
	}
	if (!member_flag(result, "found") || !json_array_size(hops))
		return;

	struct table *table = table_new("HOP|OUT OF|INTO|VL|SPEED|MTU");

	FOR_ITEMS(hop, hops) {
		table_cell(table, STYLE_PLAIN, "%zu", hop_index + 1);
		table_members(table, hop, "from|to");
		if (json_is_integer(json_object_get(hop, "lane")))
			table_members(table, hop, "lane");
		else
			table_cell(table, STYLE_FAINT, "?");
		table_members(table, hop, "speed|mtu");
		table_end_row(table);
	}
	table_finish(table, out);
	FOR_ITEMS(hop, hops)
		show_findings(json_object_get(hop, "findings"), SIZE_MAX, out);
}
