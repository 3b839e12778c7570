/* Shows `weft events`. */
#include "cli/text/renderers.h"

static void render_event(const json_t *event, struct output *out)
{
	output_text(out, STYLE_FAINT, "%s ", show_time(member_text(event, "time")).text);
	if (*member_text(event, "kind"))
		output_text(
			out, STYLE_HEADING, "%-16s ",
			member_text(event, *member_text(event, "finding") ? "finding" : "kind"));
	if (*member_text(event, "who"))
		output_text(out, STYLE_PLAIN, "%s ", member_text(event, "who"));
	output_text(out,
		    strcmp(member_text(event, "level"), "error") == 0 ? STYLE_BAD : STYLE_PLAIN,
		    "%s", member_text(event, "text"));
	output_end_line(out);
}

void render_events(const json_t *result, struct output *out)
{
	const json_t *events = json_object_get(result, "events");

	if (!events)
		render_event(result, out);
	if (member_flag(result, "more"))
		output_line(out, "Earlier ones are left out; narrow the search, or raise --last.");
	if (json_object_get(result, "more") && !json_array_size(events))
		output_line(out, "No event fits. The history begins at %s.",
			    show_time(member_text(result, "history_begins")).text);
	FOR_ITEMS(event, events)
		render_event(event, out);
}
