#include "settings/stored.h"

#include "base/text.h"

#define HEADER STORED_POLICY_FILE " 1\n"

static const char *const labels[POLICY_NAMES] = { "partitions", "qos-policy", "prefix-routes" };

char *stored_policy_format(const struct policy_source *source)
{
	GString *text = g_string_new(HEADER);

	for (unsigned file = 0; file < G_N_ELEMENTS(labels); file++) {
		g_autofree char *path = text_printable(source->paths[file], PATH_MAX);
		const char *content = file == POLICY_QOS && !source->qos ? "" : source->texts[file];

		g_string_append_printf(text, "%s %zu %s\n%s\n", labels[file], strlen(content), path,
				       content);
	}
	return g_string_free(text, FALSE);
}

/* Returns what follows the part, or NULL if it is damaged. */
static const char *read_part(const char *text, enum policy_file file, struct policy_source *source)
{
	const char *content = strchr(text, '\n');

	if (!content)
		return NULL;

	g_autofree char *heading = g_strndup(text, content++ - text);
	g_auto(GStrv) words = g_strsplit(heading, " ", 3);
	uint64_t length;

	if (g_strv_length(words) != 3 || strcmp(words[0], labels[file]) != 0 ||
	    !text_to_number(words[1], strlen(content), &length) || content[length] != '\n')
		return NULL;
	source->paths[file] = g_strdup(words[2]);
	source->texts[file] = g_strndup(content, length);
	return content + length + 1;
}

bool stored_policy_parse(const char *text, struct policy_source *source, GError **error)
{
	if (!g_str_has_prefix(text, HEADER))
		return error_set(error, "%s is damaged, or of a later version", STORED_POLICY_FILE);
	text += strlen(HEADER);
	for (unsigned file = 0; text && file < G_N_ELEMENTS(labels); file++)
		text = read_part(text, file, source);
	/* Each part states its length, so damage after the last one has cost nothing. */
	return (text && (!*text || strcmp(text, TEXT_DAMAGE) == 0)) ||
	       error_set(error, "%s is damaged", STORED_POLICY_FILE);
}
