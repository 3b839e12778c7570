#include "report/history.h"

#include <math.h>

#include "base/guid_map.h"
#include "base/when.h"
#include "report/describe.h"
#include "report/reports.h"

/* More ports than this are given in sum only. */
enum { SERIES_PORTS_MAX = 2, PORTS_MAX = 2000 };

bool window_read(const json_t *arguments, int64_t now_ms, struct history_window *window,
		 GError **error)
{
	const char *since = argument_text(arguments, "since"),
		   *until = argument_text(arguments, "until");

	window->until_ms = INT64_MAX;
	if ((since && !when_parse(since, now_ms, &window->since_ms, error)) ||
	    (until && !when_parse(until, now_ms, &window->until_ms, error)))
		return false;
	return window->since_ms <= MIN(window->until_ms, now_ms) ||
	       error_set_code(error, ERROR_USAGE, "--since is later than %s",
			      until ? "--until" : "now");
}

static json_t *describe_ms(int64_t time_ms)
{
	return describe_time(CLAMP(time_ms, 0, INT64_MAX / 1000) * 1000);
}

static json_t *describe_event(const struct history_event *event, bool with_names)
{
	json_t *ports = json_array();

	for (unsigned i = 0; i < event->ports->len; i++) {
		const struct history_port *port =
			&g_array_index(event->ports, struct history_port, i);

		json_array_append_new(
			ports, json_pack("{ss? so si}", "node", with_names ? port->name : NULL,
					 "guid", describe_guid(port->guid), "port", port->number));
	}
	return json_pack("{sI so ss ss? ss ss ss? ss? so}", "sequence", (json_int_t)event->id,
			 "time", describe_ms(event->time_ms), "kind",
			 history_kind_names[event->kind], "finding", event->finding, "severity",
			 severity_name(event->severity), "level",
			 event->severity == SEVERITY_NOTICE ? "info" : "error", "who",
			 with_names ? event->who : NULL, "text", with_names ? event->text : NULL,
			 "ports", ports);
}

json_t *report_events(struct database *database, const struct history_filter *filter,
		      bool with_names)
{
	bool more;
	g_autoptr(GArray) found = history_events_read(database, filter, &more);
	json_t *events = json_array();

	for (unsigned i = 0; i < found->len; i++)
		json_array_append_new(
			events,
			describe_event(&g_array_index(found, struct history_event, i), with_names));
	return json_pack("{so sb so}", "history_begins",
			 describe_ms(history_events_begin_ms(database)), "more", more, "events",
			 events);
}

GHashTable *port_finder_new(const struct fabric *fabric)
{
	GHashTable *finder = guid_map_new();

	for (uint32_t node = 0; node < fabric->node_count; node++)
		guid_map_set(finder, fabric->nodes[node].info.node_guid, node);
	return finder;
}

uint32_t port_finder_find(GHashTable *finder, const struct fabric *fabric,
			  const struct history_port *port)
{
	uint32_t node = guid_map_get(finder, port->guid);

	if (node == NO_INDEX || port->number > fabric->nodes[node].info.port_count)
		return NO_INDEX;
	return fabric->nodes[node].first_port + port->number;
}

static json_t *describe_ratio(uint64_t amount, uint64_t of, double scale)
{
	return describe_number(of ? (double)amount / (double)of * scale : NAN);
}

json_t *describe_amounts(const struct sample_amounts *amounts)
{
	const uint64_t *of = amounts->of;
	json_t *totals = json_object();

	for (unsigned i = AMOUNT_ERRORS; i < AMOUNTS; i++)
		if (of[i])
			json_object_set_new(totals, counter_fields[i - AMOUNT_ERRORS].key,
					    json_integer((json_int_t)of[i]));
	return json_pack(
		"{so so so so so so so so sI so}", "measured_s",
		describe_ratio(of[AMOUNT_MS], 1000, 1), "congested_s",
		describe_ratio(of[AMOUNT_CONGESTED_MS], 1000, 1), "erring_s",
		describe_ratio(of[AMOUNT_ERRING_MS], 1000, 1), "unsure_s",
		describe_ratio(of[AMOUNT_UNSURE_MS], 1000, 1), "transmit_bytes_per_s",
		describe_ratio(of[AMOUNT_TRANSMIT_BYTES], of[AMOUNT_MS], 1000),
		"receive_bytes_per_s",
		describe_ratio(of[AMOUNT_RECEIVE_BYTES], of[AMOUNT_MS], 1000), "wait_ticks_per_s",
		describe_ratio(of[AMOUNT_WAIT_TICKS], of[AMOUNT_MS], 1000), "raw_ber",
		describe_ratio(of[AMOUNT_FEC_CORRECTED], of[AMOUNT_FEC_MEGABITS], 1e-6),
		"uncorrectable_blocks", (json_int_t)of[AMOUNT_FEC_UNCORRECTABLE], "totals", totals);
}

static json_t *describe_series(const struct snapshot *snapshot, uint32_t port,
			       struct history_window window, struct sample_amounts *sum)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct history_port named = { fabric_node_of(fabric, port)->info.node_guid,
				      .number = fabric->ports[port].number };
	g_autoptr(GArray) points = history_counters_series(snapshot->history, &named, window);
	json_t *periods = json_array();

	for (unsigned i = 0; i < points->len; i++) {
		const struct history_point *point = &g_array_index(points, struct history_point, i);
		json_t *period = json_pack("{so so}", "from", describe_ms(point->start_ms), "to",
					   describe_ms(point->end_ms));

		json_object_update_new(period, describe_amounts(&point->amounts));
		json_array_append_new(periods, period);
		sample_add(sum, &point->amounts);
	}
	return periods;
}

static void read_totals(const struct snapshot *snapshot, struct history_window window,
			struct sample_amounts *sums)
{
	g_autoptr(GArray) totals = history_counters_totals(snapshot->history, window, &window);
	g_autoptr(GHashTable) finder = port_finder_new(&snapshot->fabric);

	for (unsigned i = 0; i < totals->len; i++) {
		const struct history_sample *total =
			&g_array_index(totals, struct history_sample, i);
		uint32_t port = port_finder_find(finder, &snapshot->fabric, &total->port);

		if (port != NO_INDEX)
			sums[port] = total->amounts;
	}
}

static double count_errors(const struct sample_amounts *amounts)
{
	double errors = (double)sample_bad_blocks(amounts);

	for (unsigned i = AMOUNT_ERRORS; i < AMOUNTS; i++)
		errors += (double)amounts->of[i];
	return errors;
}

/* A bit error rate can be too high while every error is still corrected. */
static bool has_erred(const struct sample_amounts *amounts)
{
	return amounts->of[AMOUNT_ERRING_MS] || count_errors(amounts) > 0;
}

static int compare_errors(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct sample_amounts *sums = context;
	double a = count_errors(&sums[*(const uint32_t *)left]);
	double b = count_errors(&sums[*(const uint32_t *)right]);

	return (a < b) - (a > b);
}

static json_t *list_history(struct snapshot *snapshot, struct history_window window)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) ports = snapshot_ports(snapshot);
	g_autofree struct sample_amounts *sums = g_new0(struct sample_amounts, fabric->port_count);
	bool in_detail = ports->len <= SERIES_PORTS_MAX;
	bool only_errors = argument_flag(snapshot->arguments, "errors");
	json_t *list = json_array();
	json_int_t read = 0, left_out = 0;

	for (unsigned i = 0, count = ports->len; in_detail && i < count; i++) {
		uint32_t far = port_far_end(fabric, g_array_index(ports, uint32_t, i));

		if (far != NO_INDEX && far != g_array_index(ports, uint32_t, count - 1 - i))
			g_array_append_val(ports, far);
	}
	if (!in_detail)
		read_totals(snapshot, window, sums);
	if (only_errors)
		g_array_sort_with_data(ports, compare_errors, sums);
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);
		json_auto_t *periods =
			in_detail ? describe_series(snapshot, port, window, &sums[port]) : NULL;

		read += sums[port].of[AMOUNT_MS] > 0;
		if (!sums[port].of[AMOUNT_MS] || (only_errors && !has_erred(&sums[port])))
			continue;
		if (json_array_size(list) == PORTS_MAX) {
			left_out++;
			continue;
		}

		json_t *entry = json_pack("{so so sO*}", "port", describe_port(fabric, port),
					  "peer", describe_port(fabric, port_far_end(fabric, port)),
					  "periods", periods);

		json_object_update_new(entry, describe_amounts(&sums[port]));
		json_array_append_new(list, entry);
	}
	snapshot->bad_news = only_errors && json_array_size(list);
	return json_pack("{sI sI so}", "ports_read", read, "left_out", left_out, "history", list);
}

json_t *report_counter_history(struct snapshot *snapshot)
{
	struct history_window window = { 0 };

	if (!window_read(snapshot->arguments, snapshot_wall_ms(snapshot), &window,
			 &snapshot->error))
		return NULL;
	if (!snapshot->history) {
		error_set(&snapshot->error, "%s", snapshot->history_obstacle);
		return NULL;
	}
	database_begin(snapshot->history, DATABASE_READ);

	json_t *result = list_history(snapshot, window);

	if (database_end(snapshot->history, &snapshot->error) &&
	    !member_integer(result, "ports_read"))
		error_set(&snapshot->error, "no counters were recorded there in that time; they "
					    "are while 'perfmgr TRUE' is set");
	return result;
}
