#include "cli/text/show.h"

G_GNUC_PRINTF(1, 2) static struct label label_of(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

struct label show_port(const json_t *port)
{
	if (!json_is_object(port))
		return (struct label){ "" };
	if (!member_integer(port, "port"))
		return label_of("%s", member_text(port, "node"));
	return label_of("%s:%" PRId64, member_text(port, "node"), member_integer(port, "port"));
}

struct label show_place(const json_t *endpoint)
{
	return label_of("%s%s", member_flag(endpoint, "guest") ? "guest on " : "",
			show_port(json_object_get(endpoint, "port")).text);
}

struct label show_age(double seconds)
{
	if (seconds < 120)
		return label_of("%.0f s", seconds);
	if (seconds < 2 * 3600)
		return label_of("%.0f min", seconds / 60);
	return seconds < 48 * 3600 ? label_of("%.0f h", seconds / 3600)
				   : label_of("%.0f days", seconds / (24 * 3600));
}

struct label show_bytes_rate(const json_t *rate)
{
	if (!json_is_number(rate))
		return label_of("-");

	static const char *const units[] = { "B", "kB", "MB", "GB" };
	double value = json_number_value(rate);
	unsigned unit = 0;

	for (; value >= 1000 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;
	return label_of("%.*f %s/s", unit ? 1 : 0, value, units[unit]);
}

struct label show_time(const char *iso)
{
	g_autoptr(GDateTime) utc = g_date_time_new_from_iso8601(iso, NULL);
	g_autoptr(GDateTime) local = utc ? g_date_time_to_local(utc) : NULL;
	g_autofree char *time = local ? g_date_time_format(local, "%b %d %H:%M:%S") : NULL;

	return label_of("%s", time ? time : "-");
}

struct label show_rate(const json_t *rate)
{
	if (!json_is_number(rate))
		return label_of("-");
	return json_number_value(rate) > 0 ? label_of("%.1e", json_number_value(rate))
					   : label_of("0");
}

enum style show_state_style(const char *state)
{
	static const char *const good[] = { "active", "master", "standby", NULL };
	static const char *const bad[] = { "down", "absent", "error", NULL };

	if (g_strv_contains(good, state))
		return STYLE_GOOD;
	if (strcmp(state, "notice") == 0)
		return STYLE_PLAIN;
	return g_strv_contains(bad, state) ? STYLE_BAD : STYLE_WARNING;
}

void show_findings(const json_t *findings, size_t most, struct output *out)
{
	size_t count = MIN(most, json_array_size(findings));

	for (size_t i = 0; i < count; i++) {
		const json_t *finding = json_array_get(findings, i);
		const char *severity = member_text(finding, "severity");
		const char *remedy = member_text(finding, "remedy");

		output_text(out, show_state_style(severity), "  %-8s", severity);
		output_text(out, STYLE_PLAIN, " %s", member_text(finding, "text"));
		if (member_integer(finding, "routes"))
			output_text(out, STYLE_FAINT, " (on %" PRId64 " of their routes)",
				    member_integer(finding, "routes"));
		if (json_object_get(finding, "age_s"))
			output_text(out, STYLE_FAINT, " (for %s)",
				    show_age(member_number(finding, "age_s")).text);
		output_text(out, STYLE_FAINT, " [%s]", member_text(finding, "kind"));
		output_end_line(out);
		/* A run of findings shares its remedy. */
		if (i + 1 == count ||
		    strcmp(remedy, member_text(json_array_get(findings, i + 1), "remedy")) != 0)
			output_line(out, "           -> %s", remedy);
	}
}

void show_texts(const json_t *texts, const char *prefix, struct output *out)
{
	FOR_ITEMS(text, texts)
		output_line(out, "%s%s", prefix,
			    json_is_string(text) ? json_string_value(text) : "");
}

void table_members(struct table *table, const json_t *row, const char *members)
{
	g_auto(GStrv) names = g_strsplit(members, "|", 0);

	for (char **name = names; *name; name++) {
		const json_t *value = json_object_get(row, *name);

		if (json_is_integer(value))
			table_cell(table, STYLE_PLAIN, "%lld", json_integer_value(value));
		else
			table_cell(table, STYLE_PLAIN, "%s",
				   json_is_object(value) ? show_port(value).text
							 : member_text(row, *name));
	}
}
