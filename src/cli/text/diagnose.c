/* Shows `weft diagnose` and `weft risks`. */
#include "cli/text/renderers.h"

void render_diagnose(const json_t *result, struct output *out)
{
	const json_t *problems = json_object_get(result, "problems");
	const json_t *unknown = json_object_get(result, "unknown");
	int64_t total = member_integer(result, "problem_total"),
		adapters = member_integer(result, "adapters");

	output_text(out, STYLE_PLAIN,
		    "%" PRId64 " adapter%s, with routes over %" PRId64 " links: ", adapters,
		    plural(adapters), member_integer(result, "links"));
	if (total)
		output_text(out, STYLE_BAD, "%" PRId64 " problem%s", total, plural(total));
	else if (json_array_size(unknown))
		output_text(out, STYLE_WARNING, "nothing is wrong as far as is known");
	else
		output_text(out, STYLE_GOOD, "nothing in the fabric slows them");
	output_end_line(out);
	show_findings(problems, SIZE_MAX, out);
	if ((size_t)total > json_array_size(problems))
		output_line(out, "  and %zu more; --all lists up to 2,000",
			    total - json_array_size(problems));
	show_texts(unknown, "Not known: ", out);
}

void render_risks(const json_t *result, struct output *out)
{
	struct table *table = table_new("IF THIS FAILS|HOSTS CUT OFF|BANDWIDTH LOST");

	FOR_ITEMS(risk, json_object_get(result, "risks")) {
		const json_t *peer = json_object_get(risk, "peer");
		int64_t hosts = member_integer(risk, "hosts_cut_off");

		table_cell(table, STYLE_PLAIN, "%s %s%s%s%s",
			   json_is_object(peer) ? "cable" : "switch",
			   show_port(json_object_get(risk, "port")).text,
			   json_is_object(peer) ? " to " : "", show_port(peer).text,
			   member_flag(risk, "manager") ? " (this manager's)" : "");
		table_cell(table, hosts ? STYLE_BAD : STYLE_PLAIN, "%" PRId64, hosts);
		table_cell(table, STYLE_PLAIN, "%.2f%%",
			   100 * member_number(risk, "bandwidth_lost"));
		table_end_row(table);
	}
	table_finish(table, out);
	output_line(out,
		    "Single failures that cut hosts off from this manager: %" PRId64
		    ". The fabric has about %.1f%% of its bandwidth now.",
		    member_integer(result, "cutting"),
		    100 * member_number(result, "bandwidth_kept"));
}
