#include "fabric/findings.h"

#include "base/text.h"

struct findings {
	struct log *log;
	GHashTable *by_port; /* to a GPtrArray of the port's findings */
};

static void free_finding(gpointer item)
{
	struct finding *finding = item;

	g_free(finding->text);
	g_free(finding);
}

struct findings *findings_new(struct log *log)
{
	struct findings *findings = g_new(struct findings, 1);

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

void findings_close(struct findings *findings, const struct finding_kind *kind, uint32_t port)
{
	GPtrArray *list = of_port(findings, port);
	struct finding *finding = find(list, kind);

	if (!finding)
		return;
	log_info(findings->log, "no longer so: %s", finding->text);
	g_ptr_array_remove(list, finding);
	if (!list->len)
		findings_forget_port(findings, port);
}

void findings_forget_port(struct findings *findings, uint32_t port)
{
	g_hash_table_remove(findings->by_port, GUINT_TO_POINTER(port));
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

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "notice", "warning", "error" };

	return names[severity];
}
