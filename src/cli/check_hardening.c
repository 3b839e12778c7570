#include "cli/check_hardening.h"

#include "base/text.h"
#include "settings/hardening.h"

static json_t *describe_gap(const struct hardening_gap *gap, const struct settings *settings)
{
	const char *path = gap->in_partitions ? settings->policy->source.paths[POLICY_PARTITIONS]
					      : settings->config->config_file;
	g_autofree char *file = text_printable(path, PATH_MAX);
	g_auto(GStrv) lines = g_strsplit(gap->lines, "\n", -1);
	json_t *list = json_array();

	for (char **line = lines; *line; line++)
		json_array_append_new(list, json_string(*line));
	return json_pack("{ss ss ss ss so}", "id", gap->id, "risk", gap->risk, "text", gap->text,
			 "file", file, "lines", list);
}

static void render(const json_t *result, struct output *out)
{
	const json_t *gaps = json_object_get(result, "gaps");

	for (size_t i = 0; i < json_array_size(gaps); i++) {
		const json_t *gap = json_array_get(gaps, i);
		const json_t *lines = json_object_get(gap, "lines");

		output_text(out, STYLE_WARNING, "A tenant can %s the fabric.",
			    member_text(gap, "risk"));
		output_line(out, " %s", member_text(gap, "text"));
		output_line(out, "  Close it in %s:", member_text(gap, "file"));
		for (size_t k = 0; k < json_array_size(lines); k++)
			output_line(out, "    %s", json_string_value(json_array_get(lines, k)));
		output_end_line(out);
	}
	if (json_array_size(gaps))
		output_line(out,
			    "Make each random key with `openssl rand -hex 8`, and use the same "
			    "settings on every manager.");
	else
		output_line(out, "These settings close every gap that Weft can close.");
}

int check_hardening(const struct cli *cli, const struct settings *settings)
{
	g_autoptr(GPtrArray) gaps = hardening_gaps(settings->config, settings->policy);
	json_t *list = json_array();
	json_auto_t *result = json_pack("{so}", "gaps", list);

	for (unsigned i = 0; i < gaps->len; i++)
		json_array_append_new(list, describe_gap(gaps->pdata[i], settings));
	cli_print(cli, result, render);
	return gaps->len ? OUTCOME_FAILED : OUTCOME_OK;
}
