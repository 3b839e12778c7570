#include "rpc/json.h"

#include <math.h>
#include <time.h>

#include "base/text.h"

json_t *describe_guid(uint64_t guid)
{
	return json_sprintf(GUID_FORMAT, guid);
}

json_t *describe_pkey(uint16_t pkey)
{
	return json_sprintf("0x%04x", pkey);
}

json_t *describe_time(int64_t wall_us)
{
	time_t seconds = wall_us / G_USEC_PER_SEC;
	char text[32];
	struct tm parts;

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	return json_sprintf("%s.%03dZ", text, (int)(wall_us / 1000 % 1000));
}

json_t *describe_number(double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (!isfinite(value))
		return json_null();
	if (fabs(value) >= 0.1)
		return json_real(round(value * 1e4) / 1e4);
	return json_real(g_ascii_strtod(g_ascii_formatd(text, sizeof(text), "%.3e", value), NULL));
}

json_t *describe_text(const char *raw)
{
	g_autofree char *text = text_printable(raw, strlen(raw));

	return json_string(text);
}

json_t *describe_texts(const GPtrArray *texts)
{
	json_t *array = json_array();

	for (unsigned i = 0; texts && i < texts->len; i++)
		json_array_append_new(array, describe_text(texts->pdata[i]));
	return array;
}

const char *member_text(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "";
}

int64_t member_integer(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

double member_number(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

bool member_flag(const json_t *object, const char *name)
{
	return json_is_true(json_object_get(object, name));
}
