/* Shows the answers that need no more than a line or are text already. */
#include "cli/text/renderers.h"

void render_text(const json_t *result, struct output *out)
{
	output_lines(out, member_text(result, "text"));
}

void render_inject(const json_t *result, struct output *out)
{
	render_text(result, out);
}

void render_wait(const json_t *result, struct output *out)
{
	output_line(out, "Ready after %.1f s.", member_number(result, "waited_s"));
}

void render_version(const json_t *result, struct output *out)
{
	output_line(out, "Weft %s", member_text(result, "version"));
}

void render_archive(const json_t *result, struct output *out)
{
	output_line(out, "%s", member_text(result, "archive"));
}

void render_port(const json_t *result, struct output *out)
{
	FOR_ITEMS(port, json_object_get(result, "ports"))
		output_line(out, "%s %s %s, and is %s now.",
			    show_port(json_object_get(port, "port")).text,
			    member_flag(port, "done") ? "was" : "could not be",
			    member_text(result, "action"), member_text(port, "state"));
}

void render_confirm(G_GNUC_UNUSED const json_t *result, struct output *out)
{
	output_line(out, "Confirmed: this manager stays master.");
}

void render_forget(const json_t *result, struct output *out)
{
	int64_t count = member_integer(result, "forgotten");

	output_line(out, "Forgot %" PRId64 " lost cable%s%s.", count, plural(count),
		    member_flag(result, "records_cleared")
			    ? ", and cleared the record of every cable there"
			    : "");
}
