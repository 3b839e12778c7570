/*
 * Besides its entries, a copy knows for each run the time up to which it has seen that run's
 * changes. So an entry that another copy has seen and does not hold was removed there, even once
 * the removal itself is forgotten.
 */
#include "state/documents.h"

#include "state/document_batch.h"

enum record_kind { RECORD_SEEN, RECORD_ENTRY, RECORD_REMOVAL, RECORD_KINDS };

struct record {
	struct batch_line line;
	uint64_t serial;
	uint64_t sender; /* the run that it was copied from, or 0 */
	GList link;	 /* in the queue of its kind */
};

struct documents {
	uint64_t run, serial;
	uint64_t wall_us, latest_us;
	uint64_t oldest_serial; /* a copy that is further behind has missed a forgotten removal */
	GTree *by_path;
	GHashTable *seen_by_run;
	GQueue queues[RECORD_KINDS]; /* by serial */
	GHashTable *merge_counts;    /* by the document's name */
};

static void free_record(void *data)
{
	struct record *record = data;

	g_free(record->line.path);
	g_free(record->line.value);
	g_free(record);
}

static int compare_paths(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	return strcmp(a, b);
}

struct documents *documents_new(uint64_t run)
{
	struct documents *documents = g_new0(struct documents, 1);

	INVARIANT(run);
	documents->run = run;
	documents->by_path = g_tree_new_full(compare_paths, NULL, NULL, free_record);
	documents->seen_by_run = g_hash_table_new_full(NULL, NULL, NULL, free_record);
	documents->merge_counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return documents;
}

void documents_free(struct documents *documents)
{
	if (!documents)
		return;
	g_tree_unref(documents->by_path);
	g_hash_table_unref(documents->seen_by_run);
	g_hash_table_unref(documents->merge_counts);
	g_free(documents);
}

uint64_t documents_run(const struct documents *documents)
{
	return documents->run;
}

uint64_t documents_serial(const struct documents *documents)
{
	return documents->serial;
}

void documents_set_time(struct documents *documents, uint64_t wall_us)
{
	documents->wall_us = wall_us;
}

static GQueue *queue_of(struct documents *documents, const struct record *record)
{
	if (!record->line.path)
		return &documents->queues[RECORD_SEEN];
	return &documents->queues[record->line.value ? RECORD_ENTRY : RECORD_REMOVAL];
}

static struct record *add_record(struct documents *documents, const struct batch_line *line,
				 uint64_t sender)
{
	struct record *record = g_new(struct record, 1);

	*record = (struct record){ { line->version, g_strdup(line->path), g_strdup(line->value) },
				   ++documents->serial,
				   sender,
				   { record } };
	g_queue_push_tail_link(queue_of(documents, record), &record->link);
	documents->latest_us = MAX(documents->latest_us, line->version.time_us);
	return record;
}

static void drop_record(struct documents *documents, struct record *record)
{
	g_queue_unlink(queue_of(documents, record), &record->link);
	if (record->line.path)
		g_tree_remove(documents->by_path, record->line.path);
	else
		g_hash_table_remove(documents->seen_by_run,
				    GSIZE_TO_POINTER(record->line.version.run));
}

static bool has_seen(GHashTable *seen_by_run, struct document_version version)
{
	/* A record starts with its line. */
	const struct batch_line *seen =
		g_hash_table_lookup(seen_by_run, GSIZE_TO_POINTER(version.run));

	return seen && seen->version.time_us >= version.time_us;
}

static void note_seen(struct documents *documents, struct document_version version, uint64_t sender)
{
	void *run = GSIZE_TO_POINTER(version.run);
	struct record *before = g_hash_table_lookup(documents->seen_by_run, run);

	if (has_seen(documents->seen_by_run, version))
		return;
	if (before)
		drop_record(documents, before);
	g_hash_table_insert(documents->seen_by_run, run,
			    add_record(documents, &(struct batch_line){ version }, sender));
}

static void replace_entry(struct documents *documents, const struct batch_line *line,
			  uint64_t sender)
{
	struct record *before = g_tree_lookup(documents->by_path, line->path);
	struct record *record = add_record(documents, line, sender);
	GQueue *removals = &documents->queues[RECORD_REMOVAL];

	if (before)
		drop_record(documents, before);
	g_tree_insert(documents->by_path, record->line.path, record);
	if (removals->length > DOCUMENT_REMOVALS_MAX) {
		struct record *oldest = removals->head->data;

		documents->oldest_serial = MAX(documents->oldest_serial, oldest->serial);
		drop_record(documents, oldest);
	}
}

static uint64_t change(struct documents *documents, struct batch_line line)
{
	line.version = (struct document_version){ MAX(documents->wall_us, documents->latest_us + 1),
						  documents->run };
	INVARIANT(document_path_is_valid(line.path));
	replace_entry(documents, &line, 0);
	note_seen(documents, line.version, 0);
	return line.version.time_us;
}

uint64_t documents_put(struct documents *documents, const char *document, const char *key,
		       const char *value)
{
	g_autofree char *path = g_strconcat(document, "/", key, NULL);
	g_autofree char *stripped = g_strstrip(g_strdup(value));

	INVARIANT(strlen(stripped) <= DOCUMENT_VALUE_MAX);
	return change(documents, (struct batch_line){ .path = path, .value = stripped });
}

void documents_remove(struct documents *documents, const char *document, const char *key)
{
	g_autofree char *path = g_strconcat(document, "/", key, NULL);

	change(documents, (struct batch_line){ .path = path });
}

const char *documents_get(const struct documents *documents, const char *document, const char *key)
{
	g_autofree char *path = g_strconcat(document, "/", key, NULL);
	const struct record *record = g_tree_lookup(documents->by_path, path);

	return record ? record->line.value : NULL;
}

static void visit_prefix(const struct documents *documents, const char *document,
			 const char *prefix, document_visitor *visit, void *context)
{
	g_autofree char *start = g_strconcat(document, "/", prefix, NULL);

	for (GTreeNode *node = g_tree_lower_bound(documents->by_path, start);
	     node && g_str_has_prefix(g_tree_node_key(node), start);
	     node = g_tree_node_next(node)) {
		const struct batch_line *line = g_tree_node_value(node);

		if (line->value)
			visit(context, line->path + strlen(document) + 1, line->value,
			      line->version.time_us);
	}
}

void documents_visit(const struct documents *documents, const char *document,
		     document_visitor *visit, void *context)
{
	visit_prefix(documents, document, "", visit, context);
}

static void collect_key(void *keys, const char *key, G_GNUC_UNUSED const char *value,
			G_GNUC_UNUSED uint64_t time_us)
{
	g_ptr_array_add(keys, g_strdup(key));
}

void documents_remove_all(struct documents *documents, const char *document, const char *prefix)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);

	visit_prefix(documents, document, prefix, collect_key, keys);
	for (unsigned i = 0; i < keys->len; i++)
		documents_remove(documents, document, keys->pdata[i]);
}

bool documents_write_batch(const struct documents *documents, uint64_t since, uint64_t receiver,
			   GString *text)
{
	bool whole = !since || since < documents->oldest_serial;
	size_t start = batch_write_start(text, whole);

	for (unsigned kind = 0; kind < RECORD_KINDS; kind++) {
		const GList *first = NULL;

		for (const GList *link = documents->queues[kind].tail;
		     link && (whole || ((struct record *)link->data)->serial > since);
		     link = link->prev)
			first = link;
		for (; first; first = first->next) {
			const struct record *record = first->data;

			if (whole || !receiver || record->sender != receiver)
				batch_write_line(text, &record->line);
		}
	}
	batch_write_end(text, start);
	return whole;
}

uint64_t documents_merge_count(const struct documents *documents, const char *document)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(documents->merge_counts, document));
}

static void count_merge(struct documents *documents, const char *path)
{
	char *name = g_strndup(path, strcspn(path, "/"));

	g_hash_table_insert(documents->merge_counts, name,
			    GSIZE_TO_POINTER(documents_merge_count(documents, name) + 1));
}

static bool is_newer(struct document_version a, struct document_version b)
{
	return a.time_us != b.time_us ? a.time_us > b.time_us : a.run > b.run;
}

/* Drops the entries that the sender of a whole batch has seen and holds no longer. */
static void drop_removed(struct documents *documents, const GArray *lines)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned i = 0; i < lines->len; i++) {
		struct batch_line *line = &g_array_index(lines, struct batch_line, i);

		if (line->path)
			g_hash_table_insert(held, line->path, line);
		else
			g_hash_table_insert(seen, GSIZE_TO_POINTER(line->version.run), line);
	}
	for (GList *link = documents->queues[RECORD_ENTRY].head, *next; link; link = next) {
		struct record *record = link->data;
		const struct batch_line *theirs = g_hash_table_lookup(held, record->line.path);

		next = link->next;
		if (!has_seen(seen, record->line.version) ||
		    (theirs && !is_newer(record->line.version, theirs->version)))
			continue;
		count_merge(documents, record->line.path);
		drop_record(documents, record);
		documents->oldest_serial = ++documents->serial;
	}
}

static void merge_entry(struct documents *documents, const struct batch_line *line, uint64_t sender)
{
	const struct record *ours = g_tree_lookup(documents->by_path, line->path);

	if (ours ? !is_newer(line->version, ours->line.version)
		 : has_seen(documents->seen_by_run, line->version))
		return;
	count_merge(documents, line->path);
	replace_entry(documents, line, sender);
}

enum batch_result documents_merge_batch(struct documents *documents, struct lines *lines,
					uint64_t sender, GError **error)
{
	struct batch batch = { 0 };
	enum batch_result result = batch_read(lines, &batch, error);
	g_autoptr(GArray) read = batch.lines;
	const struct batch_line *all = (const void *)read->data;

	if (result != BATCH_MERGED)
		return result;
	if (batch.whole)
		drop_removed(documents, read);
	for (unsigned i = 0; i < read->len; i++)
		if (all[i].path)
			merge_entry(documents, &all[i], sender);
	for (unsigned i = 0; i < read->len; i++)
		if (!all[i].path)
			note_seen(documents, all[i].version, sender);
	return result;
}
