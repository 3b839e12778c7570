/* Shows `weft drain` and `weft undrain`. */
#include "cli/text/renderers.h"

static void show_subject(const json_t *result, struct output *out)
{
	const json_t *port = json_object_get(result, "port"),
		     *peer = json_object_get(result, "peer");

	output_text(out, STYLE_PLAIN, "%s %s%s%s",
		    member_integer(port, "port") ? "The link" : "Switch", show_port(port).text,
		    json_is_object(peer) ? " to " : "", show_port(peer).text);
}

void render_drain(const json_t *result, struct output *out)
{
	const json_t *cut_off = json_object_get(result, "cut_off");

	show_subject(result, out);
	output_text(out, STYLE_PLAIN, " is drained");
	if (member_flag(result, "safe"))
		output_text(out, STYLE_GOOD, ": it is safe to unplug.");
	else if (!member_flag(result, "installed"))
		output_text(out, STYLE_BAD,
			    ", but some switch has not taken the new routes; see 'weft status'.");
	else if (json_array_size(cut_off))
		output_text(out, STYLE_WARNING, " as far as it can be. Unplugging it cuts off:");
	else
		output_text(out, STYLE_BAD,
			    ", but the routes to %" PRId64
			    " hosts' LIDs still use it; see 'weft status'.",
			    member_integer(result, "routes"));
	output_end_line(out);
	FOR_ITEMS(host, cut_off)
		output_line(out, "  %s", show_port(host).text);
}

void render_undrain(const json_t *result, struct output *out)
{
	show_subject(result, out);
	if (!member_flag(result, "installed"))
		output_line(out,
			    " is no longer drained, but some switch has not taken the new routes.");
	else if (!member_flag(result, "present"))
		output_line(out, " is no longer drained. It is not in the fabric now.");
	else
		output_line(out, " is back in use, and carries routes to %" PRId64 " hosts' LIDs.",
			    member_integer(result, "routes"));
}
