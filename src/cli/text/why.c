/* Shows `weft why`. */
#include "cli/text/renderers.h"

enum { GUESTS_TOLD = 8 };

static void render_link(const json_t *link, bool with_remedy, struct output *out)
{
	const char *state = member_text(link, "state");
	const json_t *to = json_object_get(link, "to"), *load = json_object_get(link, "load");

	output_text(out, STYLE_PLAIN, "  port %" PRId64 "%s%s: ",
		    member_integer(json_object_get(link, "from"), "port"),
		    json_is_object(to) ? " to " : "", show_port(to).text);
	output_text(out, show_state_style(state), "%s", state);
	output_text(out, STYLE_PLAIN, " for %s", show_age(member_number(link, "age_s")).text);
	if (*member_text(link, "speed"))
		output_text(out, STYLE_PLAIN, ", %s", member_text(link, "speed"));
	if (json_is_number(load))
		output_text(out, STYLE_PLAIN, ", %.0f%% load", 100 * json_number_value(load));
	if (*member_text(link, "reason"))
		output_text(out, STYLE_PLAIN, "; %s", member_text(link, "reason"));
	output_end_line(out);
	if (with_remedy)
		output_line(out, "           -> %s", member_text(link, "remedy"));
}

static void render_ports(const json_t *node, struct output *out)
{
	const json_t *links = json_object_get(node, "links");
	const json_t *unused = json_object_get(node, "unused_ports");
	const char *last_remedy = "";
	unsigned untold = 0;

	FOR_ITEMS(link, links) {
		const char *remedy = member_text(link, "remedy");

		if (!*remedy && json_array_size(links) > 2) {
			untold++;
			continue;
		}
		/* A finding brings a remedy of its own. */
		render_link(link,
			    *remedy && strcmp(remedy, last_remedy) != 0 &&
				    !*member_text(link, "finding"),
			    out);
		last_remedy = remedy;
	}
	if (untold)
		output_line(out, "  %u port%s active at full speed", untold, plural(untold));
	if (!json_array_size(unused))
		return;
	output_text(out, STYLE_PLAIN, "  no link seen on port%s", plural(json_array_size(unused)));
	FOR_ITEMS(number, unused)
		output_text(out, STYLE_PLAIN, "%s %lld", number_index ? "," : "",
			    json_integer_value(number));
	output_end_line(out);
}

static void render_keys(const char *title, const json_t *keys, struct output *out)
{
	FOR_ITEMS(key, keys)
		output_text(out, STYLE_PLAIN, "%s %s", key_index ? "" : title,
			    json_is_string(key) ? json_string_value(key) : "");
}

static void render_guest(const json_t *guest, struct output *out)
{
	const char *state = member_text(guest, "state"), *name = member_text(guest, "name");
	const json_t *other = json_object_get(guest, "same_guid_on");

	output_text(out, STYLE_PLAIN, "  guest %s", member_text(guest, "guid"));
	if (*name)
		output_text(out, STYLE_PLAIN, " \"%s\"", name);
	output_text(out, STYLE_PLAIN, " on port %" PRId64 ": ", member_integer(guest, "port"));
	output_text(out, show_state_style(state), "%s", state);
	if (g_str_equal(state, "active")) {
		output_text(out, STYLE_PLAIN, ", %s LID %" PRId64,
			    member_flag(guest, "own_lid") ? "own" : "shared",
			    member_integer(guest, "lid"));
		render_keys(", P_Keys", json_object_get(guest, "pkeys"), out);
	}
	if (*member_text(guest, "reason"))
		output_text(out, STYLE_PLAIN, "; %s", member_text(guest, "reason"));
	render_keys(":", json_object_get(guest, "pkeys_left_out"), out);
	if (json_is_object(other))
		output_text(out, STYLE_PLAIN, " (the same GUID is on %s)", show_port(other).text);
	output_end_line(out);
}

static void render_guests(const json_t *node, struct output *out)
{
	const json_t *guests = json_object_get(node, "guests");
	unsigned untold = 0;

	FOR_ITEMS(guest, guests) {
		const char *remedy = member_text(guest, "remedy");

		if (!*remedy && json_array_size(guests) > GUESTS_TOLD) {
			untold++;
			continue;
		}
		render_guest(guest, out);
		if (*remedy &&
		    !g_str_equal(remedy,
				 member_text(json_array_get(guests, guest_index + 1), "remedy")))
			output_line(out, "           -> %s", remedy);
	}
	if (untold)
		output_line(out, "  %u guest%s active; 'weft nodes' lists them", untold,
			    plural(untold));
	FOR_ITEMS(port, json_object_get(node, "unread_guests")) {
		output_line(out, "  port %" PRId64 " has guests that cannot be read; %s",
			    member_integer(port, "port"), member_text(port, "reason"));
		output_line(out, "           -> %s", member_text(port, "remedy"));
	}
}

void render_why(const json_t *result, struct output *out)
{
	const json_t *nodes = json_object_get(result, "nodes");

	FOR_ITEMS(node, nodes) {
		if (node_index)
			output_end_line(out);
		output_text(out, STYLE_HEADING, "%s", member_text(node, "name"));
		output_text(out, STYLE_PLAIN, " (%s %s", member_text(node, "kind"),
			    member_text(node, "guid"));
		if (member_integer(node, "lid"))
			output_text(out, STYLE_PLAIN, ", LID %" PRId64,
				    member_integer(node, "lid"));
		output_text(out, STYLE_PLAIN, "): ");
		if (member_flag(node, "well"))
			output_text(out, STYLE_GOOD, "nothing is wrong");
		else if (member_flag(node, "present"))
			output_text(out, STYLE_WARNING, "needs attention");
		else
			output_text(out, STYLE_BAD, "gone from the fabric");
		output_end_line(out);
		render_ports(node, out);
		render_guests(node, out);
		show_findings(json_object_get(node, "findings"), SIZE_MAX, out);
	}
}
