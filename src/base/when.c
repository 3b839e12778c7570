#include "base/when.h"

#include "base/error.h"

static bool parse_age(const char *text, int64_t *age_ms)
{
	static const struct {
		const char *names;
		int64_t seconds;
	} units[] = {
		{ "s|sec|secs|second|seconds", 1 },
		{ "m|min|mins|minute|minutes", 60 },
		{ "h|hour|hours", 3600 },
		{ "d|day|days", 24 * INT64_C(3600) },
		{ "w|week|weeks", 168 * INT64_C(3600) },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(units); i++) {
		g_autofree char *form =
			g_strdup_printf("^[0-9]{1,7}(\\.[0-9]+)? *(%s)( ago)?$", units[i].names);

		if (g_regex_match_simple(form, text, G_REGEX_RAW, 0)) {
			*age_ms = (int64_t)(g_ascii_strtod(text, NULL) * 1000) * units[i].seconds;
			return true;
		}
	}
	return false;
}

/* Fills in the date or the parts of the time that were left out. */
static char *complete(const char *text, GDateTime *now)
{
	g_autoptr(GDateTime) day =
		g_date_time_add_days(now, g_str_equal(text, "yesterday") ? -1 : 0);
	g_autofree char *date = g_date_time_format(day, "%F");
	g_autoptr(GString) full = g_string_new(text);

	if (g_str_equal(text, "today") || g_str_equal(text, "yesterday"))
		g_string_assign(full, date);
	else if (g_regex_match_simple("^[0-9][0-9]?:", text, G_REGEX_RAW, 0))
		g_string_printf(full, "%s %s%s", date, text[1] == ':' ? "0" : "", text);
	if (full->len == strlen("2026-01-31"))
		g_string_append(full, " 00:00");
	if (full->len >= strlen("2026-01-31 12:00") && full->str[strlen("2026-01-31 12:00")] != ':')
		g_string_insert(full, strlen("2026-01-31 12:00"), ":00");
	return g_ascii_strup(full->str, -1);
}

bool when_parse(const char *text, int64_t now_ms, int64_t *time_ms, GError **error)
{
	g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
	int64_t age_ms = 0;

	if (g_str_equal(word, "now") || parse_age(word, &age_ms)) {
		*time_ms = MAX(now_ms - age_ms, 0);
		return true;
	}

	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(now_ms / 1000);
	g_autofree char *full = complete(word, now);
	g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(full, zone);

	if (!moment)
		return error_set_code(error, ERROR_USAGE,
				      "'%s' is no time; give an age such as 30m, 2h or 3d, or a "
				      "moment such as 14:30 or '2026-01-31 14:30'",
				      text);
	*time_ms = g_date_time_to_unix(moment) * 1000 + g_date_time_get_microsecond(moment) / 1000;
	return true;
}
