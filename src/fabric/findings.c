#include "fabric/findings.h"

#include "base/text.h"

struct findings {
	struct log *log;
	GHashTable *by_port; /* to a GPtrArray of the port's findings */
	uint64_t version;
};

static void free_finding(gpointer item)
{
	struct finding *finding = item;

	g_free(finding->text);
	g_free(finding);
}

struct findings *findings_new(struct log *log)
{
	struct findings *findings = g_new0(struct findings, 1);

	findings->log = log;
	findings->by_port =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	return findings;
}

void findings_free(struct findings *findings)
{
	g_hash_table_unref(findings->by_port);
	g_free(findings);
}

static GPtrArray *of_port(const struct findings *findings, uint32_t port)
{
	return g_hash_table_lookup(findings->by_port, GUINT_TO_POINTER(port));
}

static struct finding *find(const GPtrArray *list, const struct finding_kind *kind)
{
	for (unsigned i = 0; list && i < list->len; i++)
		if (((struct finding *)list->pdata[i])->kind == kind)
			return list->pdata[i];
	return NULL;
}

const struct finding *findings_find(const struct findings *findings,
				    const struct finding_kind *kind, uint32_t port)
{
	return find(of_port(findings, port), kind);
}

void findings_raise(struct findings *findings, const struct finding_kind *kind, uint32_t port,
		    uint64_t now_us, const char *format, ...)
{
	GPtrArray *list = of_port(findings, port);
	struct finding *finding = find(list, kind);
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *text = text_printable(raw, strlen(raw));

	if (finding && strcmp(finding->text, text) == 0)
		return;
	if (!list) {
		list = g_ptr_array_new_with_free_func(free_finding);
		g_hash_table_insert(findings->by_port, GUINT_TO_POINTER(port), list);
	}
	if (!finding) {
		finding = g_new(struct finding, 1);
		*finding = (struct finding){ .kind = kind, .port = port, .since_us = now_us };
		g_ptr_array_add(list, finding);
		findings->version++;
	}
	g_free(finding->text);
	finding->text = g_steal_pointer(&text);
	log_write(findings->log,
		  kind->severity == SEVERITY_NOTICE ? LOG_LEVEL_INFO : LOG_LEVEL_ERROR,
		  "%s: %s. %s", severity_name(kind->severity), finding->text, kind->remedy);
}

void findings_raise_list(struct findings *findings, const struct finding_kind *kind,
			 uint64_t now_us, const GPtrArray *texts)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned i = 0; texts && i < texts->len; i++)
		g_string_append_printf(list, "%s%s", i ? "; " : "", (const char *)texts->pdata[i]);
	if (list->len)
		findings_raise(findings, kind, NO_INDEX, now_us, "%s", list->str);
	else
		findings_close(findings, kind, NO_INDEX);
}

void findings_forget(struct findings *findings, const struct finding_kind *kind, uint32_t port)
{
	GPtrArray *list = of_port(findings, port);
	struct finding *finding = find(list, kind);

	if (!finding)
		return;
	g_ptr_array_remove(list, finding);
	findings->version++;
	if (!list->len)
		findings_forget_port(findings, port);
}

void findings_close(struct findings *findings, const struct finding_kind *kind, uint32_t port)
{
	const struct finding *finding = findings_find(findings, kind, port);

	if (!finding)
		return;
	log_info(findings->log, "no longer so: %s", finding->text);
	findings_forget(findings, kind, port);
}

void findings_forget_port(struct findings *findings, uint32_t port)
{
	findings->version += g_hash_table_remove(findings->by_port, GUINT_TO_POINTER(port));
}

static int compare_findings(gconstpointer left, gconstpointer right)
{
	const struct finding *a = *(const struct finding *const *)left;
	const struct finding *b = *(const struct finding *const *)right;

	if (a->kind->severity != b->kind->severity)
		return a->kind->severity > b->kind->severity ? -1 : 1;
	if (a->since_us != b->since_us)
		return a->since_us < b->since_us ? -1 : 1;
	if (a->port != b->port)
		return a->port < b->port ? -1 : 1;
	return strcmp(a->kind->name, b->kind->name);
}

GPtrArray *findings_list(const struct findings *findings)
{
	GPtrArray *all = g_ptr_array_new();
	GHashTableIter iterator;
	gpointer list;

	g_hash_table_iter_init(&iterator, findings->by_port);
	while (g_hash_table_iter_next(&iterator, NULL, &list))
		g_ptr_array_extend(all, list, NULL, NULL);
	g_ptr_array_sort(all, compare_findings);
	return all;
}

uint64_t findings_version(const struct findings *findings)
{
	return findings->version;
}

void findings_rename(struct findings *findings, uint32_t port, const char *old_name,
		     const char *new_name)
{
	const GPtrArray *list = of_port(findings, port);
	g_autofree char *old = g_strconcat("\"", old_name, "\"", NULL);
	g_autofree char *new = g_strconcat("\"", new_name, "\"", NULL);

	for (unsigned i = 0; list && i < list->len; i++) {
		struct finding *finding = list->pdata[i];
		GString *text = g_string_new(finding->text);

		g_string_replace(text, old, new, 0);
		g_free(finding->text);
		finding->text = g_string_free(text, FALSE);
	}
}

static void clear_finding(void *finding)
{
	g_free(((struct finding *)finding)->text);
}

GArray *finding_list_new(void)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct finding));

	g_array_set_clear_func(list, clear_finding);
	return list;
}

void finding_list_add(GArray *list, const struct finding_kind *kind, uint32_t port,
		      uint64_t since_us, const char *format, ...)
{
	struct finding finding = { .kind = kind, .port = port, .since_us = since_us };
	va_list arguments;

	va_start(arguments, format);
	finding.text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_array_append_val(list, finding);
}

GArray *findings_copy(const struct findings *findings)
{
	g_autoptr(GPtrArray) open = findings_list(findings);
	GArray *list = finding_list_new();

	for (unsigned i = 0; i < open->len; i++) {
		const struct finding *finding = open->pdata[i];

		finding_list_add(list, finding->kind, finding->port, finding->since_us, "%s",
				 finding->text);
	}
	return list;
}

void findings_replace(struct findings *findings, const struct finding_kind *const *kinds,
		      const GArray *list, uint64_t now_us)
{
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) open = findings_list(findings);

	for (unsigned i = 0; i < list->len; i++) {
		const struct finding *wanted = &g_array_index(list, struct finding, i);

		findings_raise(findings, wanted->kind, wanted->port, now_us, "%s", wanted->text);
		g_hash_table_add(kept, find(of_port(findings, wanted->port), wanted->kind));
	}
	for (unsigned i = 0; i < open->len; i++) {
		const struct finding *finding = open->pdata[i];
		const struct finding_kind *const *kind = kinds;

		while (*kind && *kind != finding->kind)
			kind++;
		if (*kind && !g_hash_table_contains(kept, finding))
			findings_close(findings, *kind, finding->port);
	}
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "notice", "warning", "error" };

	return names[severity];
}
