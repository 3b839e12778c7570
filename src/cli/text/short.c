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
