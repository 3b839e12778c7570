#include "state/drain_store.h"

/* Tells a document whose drains have all ended from one that was never written. */
#define IN_USE "in-use"

static void write_entry(struct documents *documents, struct link_end end, bool drained)
{
	g_autofree char *key = g_strdup_printf(LINK_END_FORMAT, end.guid, end.port);

	if (!documents_get(documents, DRAINS_DOCUMENT, IN_USE))
		documents_put(documents, DRAINS_DOCUMENT, IN_USE, "");
	if (drained)
		documents_put(documents, DRAINS_DOCUMENT, key, "drained");
	else
		documents_remove(documents, DRAINS_DOCUMENT, key);
}

static void read_entry(void *list, const char *key, const char *value,
		       G_GNUC_UNUSED uint64_t time_us)
{
	g_autofree char *copy = g_strdup(key);
	char *rest = copy;
	struct link_end end;

	if (strcmp(value, "drained") == 0 && records_take_link_end(&rest, &end))
		drain_list_set_drained(list, end, true);
}

void drain_store_read(struct documents *documents, struct drain_list *list)
{
	if (!documents_get(documents, DRAINS_DOCUMENT, IN_USE)) {
		for (unsigned i = 0; i < list->drained->len; i++)
			write_entry(documents, g_array_index(list->drained, struct link_end, i),
				    true);
		return;
	}
	list->dirty |= list->drained->len != 0;
	g_array_set_size(list->drained, 0);
	documents_visit(documents, DRAINS_DOCUMENT, read_entry, list);
}

void drain_store_set(struct documents *documents, struct drain_list *list, struct link_end end,
		     bool drained)
{
	write_entry(documents, end, drained);
	drain_list_set_drained(list, end, drained);
}
