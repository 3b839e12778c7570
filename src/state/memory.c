#include "state/memory.h"

#include "config/words.h"
#include "state/records.h"

static int compare_ends(const void *a, const void *b)
{
	return link_end_compare(a, b);
}

static bool read_entry(void *target, char *line)
{
	struct memory *memory = target;
	const char *kind = words_take(&line);
	struct link_end end;

	if (words_equal(kind, "engine")) {
		g_autofree char *engine = g_uri_unescape_string(line, NULL);

		memory_set_engine(memory, engine);
		return engine;
	}
	if (!words_equal(kind, "drained") || !records_take_link_end(&line, &end) || *line)
		return false;
	memory_set_drained(memory, end, true);
	return true;
}

struct memory *memory_parse(const char *text, GPtrArray *notices, GError **error)
{
	struct memory *memory = g_new0(struct memory, 1);

	memory->drained = g_array_new(FALSE, FALSE, sizeof(struct link_end));
	if (!records_read_versioned(MEMORY_FILE, text, read_entry, memory, notices, error)) {
		memory_free(memory);
		return NULL;
	}
	memory->dirty = false;
	return memory;
}

void memory_free(struct memory *memory)
{
	if (!memory)
		return;
	g_free(memory->engine);
	g_array_unref(memory->drained);
	g_free(memory);
}

char *memory_format(const struct memory *memory)
{
	GString *text = g_string_new(MEMORY_FILE " 1\n");

	if (memory->engine) {
		g_string_append(text, "engine ");
		g_string_append_uri_escaped(text, memory->engine, ",:=/", FALSE);
		g_string_append_c(text, '\n');
	}
	for (unsigned i = 0; i < memory->drained->len; i++) {
		const struct link_end *end = &g_array_index(memory->drained, struct link_end, i);

		g_string_append_printf(text, "drained " LINK_END_FORMAT "\n", end->guid, end->port);
	}
	return g_string_free(text, FALSE);
}

void memory_set_engine(struct memory *memory, const char *engine)
{
	if (g_strcmp0(memory->engine, engine) == 0)
		return;
	g_free(memory->engine);
	memory->engine = g_strdup(engine);
	memory->dirty = true;
}

bool memory_is_drained(const struct memory *memory, struct link_end end)
{
	return g_array_binary_search(memory->drained, &end, compare_ends, NULL);
}

void memory_set_drained(struct memory *memory, struct link_end end, bool drained)
{
	GArray *ends = memory->drained;
	unsigned position = ends->len;

	if (drained == memory_is_drained(memory, end))
		return;
	while (position &&
	       compare_ends(&g_array_index(ends, struct link_end, position - 1), &end) >= 0)
		position--;
	if (drained)
		g_array_insert_val(ends, position, end);
	else
		g_array_remove_index(ends, position);
	memory->dirty = true;
}
