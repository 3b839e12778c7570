#include "fabric/name_index.h"

#include "fabric/machines.h"
#include "fabric/nodes.h"

struct entry {
	uint32_t node, next;
};

static uint32_t *bucket_of(const struct name_index *index, const char *text)
{
	uint32_t hash = 0;

	for (; *text && *text != ' ' && *text != ':'; text++)
		hash = hash * 131 + (unsigned char)g_ascii_tolower(*text);
	return &index->buckets[(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) % index->bucket_count];
}

static void add_entry(struct name_index *index, uint32_t node, const char *text)
{
	uint32_t *bucket = bucket_of(index, text);

	if (*bucket && g_array_index(index->entries, struct entry, *bucket - 1).node == node)
		return;
	g_array_append_vals(index->entries, &(struct entry){ node, *bucket }, 1);
	*bucket = index->entries->len;
}

struct name_index name_index_new(const struct fabric *fabric)
{
	struct name_index index = {
		.fabric = fabric,
		.buckets = g_new0(uint32_t, fabric->node_count + 1),
		.bucket_count = fabric->node_count + 1,
		.entries = g_array_new(FALSE, FALSE, sizeof(struct entry)),
	};

	/* The name map may have replaced the description, and either will do. */
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		struct description description = node_description(&fabric->nodes[node]);
		const char *const names[] = { fabric->nodes[node].name, description.text };

		for (unsigned i = 0; i < G_N_ELEMENTS(names); i++) {
			add_entry(&index, node, names[i]);
			add_entry(&index, node, node_given_name(names[i], &(size_t){ 0 }));
		}
	}
	return index;
}

void name_index_clear(struct name_index *index)
{
	g_free(index->buckets);
	g_array_unref(index->entries);
}

static enum fit fit_of(const char *name, const char *text)
{
	size_t length = strlen(text), given_length;
	const char *given = node_given_name(name, &given_length);

	if (given != name && given_length == length &&
	    g_ascii_strncasecmp(given, text, length) == 0)
		return FIT_FIRST_WORD;
	if (g_ascii_strncasecmp(name, text, length) != 0)
		return strcasestr(name, text) ? FIT_PART : FIT_NONE;
	if (name[length])
		return name[length] == ' ' ? FIT_FIRST_WORD : FIT_PART;
	return strcmp(name, text) == 0 ? FIT_EXACT : FIT_ANY_CASE;
}

/* Keeps in `found` the nodes that fit as well as *best. */
static void consider(struct name_index *index, uint32_t node, const char *text, enum fit *best,
		     GArray *found)
{
	enum fit by_name = fit_of(index->fabric->nodes[node].name, text);
	enum fit by_description = fit_of(node_description(&index->fabric->nodes[node]).text, text);
	enum fit fit = MAX(by_name, by_description);

	index->comparisons++;
	if (fit > *best)
		g_array_set_size(found, 0);
	if (fit >= *best)
		g_array_append_val(found, node);
	*best = MAX(*best, fit);
}

static int compare_nodes(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct fabric *fabric = context;
	const struct fabric_node *a = &fabric->nodes[*(const uint32_t *)left];
	const struct fabric_node *b = &fabric->nodes[*(const uint32_t *)right];
	int by_name = strverscmp(a->name, b->name);

	if (by_name || a->present != b->present)
		return by_name ? by_name : b->present - a->present;
	return a->info.node_guid < b->info.node_guid ? -1 : 1;
}

/* Beside a present node, an absent one stays only as a machine's adapter that nothing replaced. */
static void drop_superseded(const struct fabric *fabric, GArray *found)
{
	uint32_t *nodes = (uint32_t *)found->data;
	unsigned kept = 0;
	bool any_current = false;

	for (unsigned i = 0; i < found->len; i++)
		any_current |= fabric->nodes[nodes[i]].present;
	for (unsigned i = 0; i < found->len; i++) {
		const struct fabric_node *node = &fabric->nodes[nodes[i]];

		if (node->present || !any_current ||
		    (machine_name_length(node) && !node_is_replaced(fabric, nodes[i]) &&
		     !(kept && strcmp(fabric->nodes[nodes[kept - 1]].name, node->name) == 0)))
			nodes[kept++] = nodes[i];
	}
	g_array_set_size(found, kept);
}

GArray *name_index_find(struct name_index *index, const char *text, enum fit least)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	enum fit best = MAX(least, FIT_FIRST_WORD);

	for (uint32_t next = *text ? *bucket_of(index, text) : 0; next;) {
		struct entry entry = g_array_index(index->entries, struct entry, next - 1);

		consider(index, entry.node, text, &best, found);
		next = entry.next;
	}
	if (*text && !found->len && least == FIT_PART)
		for (uint32_t node = 0; node < index->fabric->node_count; node++)
			consider(index, node, text, &least, found);
	g_array_sort_with_data(found, compare_nodes, (gpointer)index->fabric);
	drop_superseded(index->fabric, found);
	return found;
}
