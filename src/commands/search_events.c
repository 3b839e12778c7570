#include "commands/search_events.h"

#include "monitor/recorder.h"
#include "report/history.h"

enum { EVENTS_SHOWN = 1000, EVENTS_MAX = 20000 };

struct search {
	struct database *database;
	struct history_filter filter;
	GArray *ports;
	GPtrArray *unknown_names; /* which only the history may still know */
	json_t *result;
	GError *error;
};

static void free_search(void *state)
{
	struct search *search = state;

	g_strfreev(search->filter.kinds);
	g_array_unref(search->ports);
	g_ptr_array_unref(search->unknown_names);
	json_decref(search->result);
	g_clear_error(&search->error);
	g_free(search);
}

static void find_unknown_names(struct search *search)
{
	for (unsigned i = 0; i < search->unknown_names->len; i++) {
		const char *name = search->unknown_names->pdata[i];
		unsigned before = search->ports->len;

		history_ports_named(search->database, name, search->ports);
		if (search->ports->len == before && !search->error)
			error_set_code(&search->error, ERROR_NOT_FOUND,
				       "no node '%s' is in the fabric or in the history", name);
	}
}

/* A kind of finding is known by having been recorded, so that a misspelt one is no silent "none".
 */
static void check_kinds(struct search *search)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (unsigned i = 0; i < HISTORY_KINDS; i++)
		g_string_append_printf(known, "%s, ", history_kind_names[i]);
	for (char **kind = search->filter.kinds; kind && *kind && !search->error; kind++) {
		unsigned i = 0;

		while (i < HISTORY_KINDS && strcmp(*kind, history_kind_names[i]) != 0)
			i++;
		if (i == HISTORY_KINDS && !history_events_have_finding(search->database, *kind))
			error_set_code(
				&search->error, ERROR_NOT_FOUND,
				"nothing of the kind '%s' was ever recorded; the kinds are %s"
				"and those of findings",
				*kind, known->str);
	}
}

static void run_search(void *state)
{
	struct search *search = state;
	g_autoptr(GError) failure = NULL;

	database_begin(search->database, DATABASE_READ);
	find_unknown_names(search);
	check_kinds(search);
	if (!search->error)
		search->result = report_events(search->database, &search->filter, true);
	if (!database_end(search->database, &failure)) {
		g_clear_error(&search->error);
		search->error = g_steal_pointer(&failure);
	}
}

static void answer(struct call *call)
{
	struct search *search = call->state;

	if (search->error)
		call_fail_with(call, search->error);
	else
		call_reply(call, g_steal_pointer(&search->result));
}

static bool read_node(struct search *search, const struct fabric *fabric, const char *word,
		      GError **error)
{
	g_autoptr(GArray) targets = names_find_seen(fabric, (const char *[]){ word, NULL },
						    NAMING_LOOSE, search->unknown_names, error);

	search->filter.ports = search->ports;
	for (unsigned i = 0; targets && i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		struct history_port port = {
			.guid = fabric->nodes[target->node].info.node_guid,
			.number = target->port == NO_INDEX ? 0 : fabric->ports[target->port].number,
		};

		g_array_append_val(search->ports, port);
	}
	return targets != NULL;
}

static bool read_filter(struct call *call, struct search *search, GError **error)
{
	const char *node = argument_text(call->arguments, "node");
	const char *kinds = argument_text(call->arguments, "kind");
	int64_t now_ms = ((int64_t)call->host->now_us + call->host->wall_offset_us) / 1000;
	uint64_t last = EVENTS_SHOWN, after = 0;

	if (!window_read(call->arguments, now_ms, &search->filter.window, error) ||
	    !argument_number(call->arguments, "last", EVENTS_MAX, &last, error) ||
	    !argument_number(call->arguments, "after", INT64_MAX, &after, error))
		return false;
	search->filter.limit = last;
	search->filter.after_id = (int64_t)after;
	search->filter.kinds = kinds ? g_strsplit(kinds, ",", HISTORY_KINDS + 1) : NULL;
	for (char **kind = search->filter.kinds; kind && *kind; kind++)
		g_strdelimit(g_strstrip(*kind), "-", '_');
	return !node || read_node(search, sm_fabric(call->host->sm), node, error);
}

void search_events(struct call *call)
{
	struct search *search = call_set_state(call, g_new0(struct search, 1), free_search);
	const char *obstacle = recorder_obstacle(call->host->recorder);
	g_autoptr(GError) error = NULL;

	search->database = call->host->recorder->database;
	search->ports = history_ports_new();
	search->unknown_names = g_ptr_array_new_with_free_func(g_free);
	if (!read_filter(call, search, &error))
		call_fail_usage(call, "%s", error->message);
	else if (obstacle)
		call_fail(call, "%s", obstacle);
	else
		call_await_history(call, run_search, answer);
}
