#include "state/drain_list.h"

#include "config/words.h"
#include "state/records.h"

static int compare_ends(const void *a, const void *b)
{
	return link_end_compare(a, b);
}

static bool read_entry(void *target, char *line)
{
	struct drain_list *list = target;
	const char *kind = words_take(&line);
	struct link_end end;

	if (words_equal(kind, "engine")) {
		g_autofree char *engine = g_uri_unescape_string(line, NULL);

		drain_list_set_engine(list, engine);
		return engine;
	}
	if (!words_equal(kind, "drained") || !records_take_link_end(&line, &end) || *line)
		return false;
	drain_list_set_drained(list, end, true);
	return true;
}

struct drain_list *drain_list_parse(const char *text, GPtrArray *notices, GError **error)
{
	struct drain_list *list = g_new0(struct drain_list, 1);

	list->drained = g_array_new(FALSE, FALSE, sizeof(struct link_end));
	if (!records_read_versioned(DRAIN_LIST_FILE, text, read_entry, list, notices, error)) {
		drain_list_free(list);
		return NULL;
	}
	list->dirty = false;
	return list;
}

void drain_list_free(struct drain_list *list)
{
	if (!list)
		return;
	g_free(list->engine);
	g_array_unref(list->drained);
	g_free(list);
}

char *drain_list_format(const struct drain_list *list)
{
	GString *text = g_string_new(DRAIN_LIST_FILE " 1\n");

	if (list->engine) {
		g_string_append(text, "engine ");
		g_string_append_uri_escaped(text, list->engine, ",:=/", FALSE);
		g_string_append_c(text, '\n');
	}
	for (unsigned i = 0; i < list->drained->len; i++) {
		const struct link_end *end = &g_array_index(list->drained, struct link_end, i);

		g_string_append_printf(text, "drained " LINK_END_FORMAT "\n", end->guid, end->port);
	}
	return g_string_free(text, FALSE);
}

void drain_list_set_engine(struct drain_list *list, const char *engine)
{
	if (g_strcmp0(list->engine, engine) == 0)
		return;
	g_free(list->engine);
	list->engine = g_strdup(engine);
	list->dirty = true;
}

bool drain_list_is_drained(const struct drain_list *list, struct link_end end)
{
	return g_array_binary_search(list->drained, &end, compare_ends, NULL);
}

void drain_list_set_drained(struct drain_list *list, struct link_end end, bool drained)
{
	GArray *ends = list->drained;
	unsigned position = ends->len;

	if (drained == drain_list_is_drained(list, end))
		return;
	while (position &&
	       compare_ends(&g_array_index(ends, struct link_end, position - 1), &end) >= 0)
		position--;
	if (drained)
		g_array_insert_val(ends, position, end);
	else
		g_array_remove_index(ends, position);
	list->dirty = true;
}
