/* Shows `weft events`. */
#include "cli/text/renderers.h"

static void render_event(const json_t *event, struct output *out)
{
	g_autoptr(GDateTime) utc = g_date_time_new_from_iso8601(member_text(event, "time"), NULL);
	g_autoptr(GDateTime) local = utc ? g_date_time_to_local(utc) : NULL;
	g_autofree char *time = local ? g_date_time_format(local, "%b %d %H:%M:%S") : g_strdup("?");

	output_text(out, STYLE_FAINT, "%s ", time);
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
	FOR_ITEMS(event, events)
		render_event(event, out);
}
