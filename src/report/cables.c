/* Gives each cable's bit error rate now, and what the history has against it. */
#include "history/cables.h"

#include <math.h>

#include "report/describe.h"
#include "report/history.h"
#include "report/links.h"
#include "report/reports.h"

enum { CABLES_MAX = 2000 };

struct cable {
	uint32_t port;
	enum ber_verdict verdict; /* of the worse direction, as are the rates */
	struct ber_rates rates;
	const struct history_cable *record; /* or NULL */
};

static struct cable measure(const struct snapshot *snapshot, uint32_t port)
{
	const uint32_t ends[] = { port, snapshot->fabric.ports[port].peer };
	struct cable cable = { port, BER_UNKNOWN, { NAN, NAN, NAN } };

	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
		const struct perf_reading *reading = snapshot_reading(snapshot, ends[i]);

		if (!reading)
			continue;

		struct ber_rates rates = ber_rates(&reading->ber);

		cable.verdict = MAX(cable.verdict, (enum ber_verdict)reading->ber.verdict);
		cable.rates = (struct ber_rates){ fmax(cable.rates.raw, rates.raw),
						  fmax(cable.rates.effective, rates.effective),
						  fmax(cable.rates.symbol, rates.symbol) };
	}
	return cable;
}

/* By port. A record counts only while its two ports are still each other's far ends. */
static const struct history_cable **place_records(const struct fabric *fabric,
						  const GArray *records)
{
	const struct history_cable **places =
		g_new0(const struct history_cable *, fabric->port_count);
	g_autoptr(GHashTable) finder = port_finder_new(fabric);

	for (unsigned i = 0; records && i < records->len; i++) {
		const struct history_cable *record =
			&g_array_index(records, struct history_cable, i);
		uint32_t a = port_finder_find(finder, fabric, &record->ends[0]);
		uint32_t b = port_finder_find(finder, fabric, &record->ends[1]);

		if (a != NO_INDEX && b != NO_INDEX && port_far_end(fabric, a) == b)
			places[a] = places[b] = record;
	}
	return places;
}

/* A fall harms a job about as much as a great many errors do. */
static double weight_of(const struct cable *cable)
{
	return cable->record ? 1000.0 * (double)cable->record->falls + (double)cable->record->errors
			     : 0;
}

static int compare_cables(gconstpointer left, gconstpointer right)
{
	const struct cable *a = left, *b = right;

	if (a->verdict != b->verdict && MAX(a->verdict, b->verdict) > BER_GOOD)
		return (int)b->verdict - (int)a->verdict;
	return (weight_of(a) < weight_of(b)) - (weight_of(a) > weight_of(b));
}

static json_t *describe_cable(const struct snapshot *snapshot, const struct cable *cable)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct history_cable *record = cable->record;

	return json_pack(
		"{so so ss ss so so so sI sI so so}", "from", describe_port(fabric, cable->port),
		"to", describe_port(fabric, port_far_end(fabric, cable->port)), "state",
		snapshot_link_state(snapshot, cable->port), "verdict",
		ber_verdict_name(cable->verdict), "raw_ber", describe_number(cable->rates.raw),
		"effective_ber", describe_number(cable->rates.effective), "symbol_ber",
		describe_number(cable->rates.symbol), "falls",
		(json_int_t)(record ? record->falls : 0), "errors",
		(json_int_t)(record ? record->errors : 0), "first",
		record ? describe_time(record->first_ms * 1000) : json_null(), "last",
		record ? describe_time(record->last_ms * 1000) : json_null());
}

json_t *report_cables(struct snapshot *snapshot)
{
	g_autoptr(GArray) ports = links_list(snapshot), records = NULL;
	g_autoptr(GArray) cables = g_array_new(FALSE, FALSE, sizeof(struct cable));
	json_int_t measured = 0;

	if (snapshot->history) {
		database_begin(snapshot->history, DATABASE_READ);
		records = history_cables_read(snapshot->history);
		if (!database_end(snapshot->history, &snapshot->error))
			return NULL;
	}

	g_autofree const struct history_cable **places = place_records(&snapshot->fabric, records);
	json_t *list = json_array();

	for (unsigned i = 0; i < ports->len; i++) {
		struct cable cable = measure(snapshot, g_array_index(ports, uint32_t, i));

		cable.record = places[cable.port];
		measured += cable.verdict != BER_UNKNOWN;
		snapshot->bad_news |= cable.verdict > BER_GOOD;
		if (snapshot->targets || cable.record || cable.verdict > BER_GOOD)
			g_array_append_val(cables, cable);
	}
	snapshot->bad_news |= ports->len && !measured;
	g_array_sort(cables, compare_cables);
	for (unsigned i = 0; i < MIN(cables->len, CABLES_MAX); i++)
		json_array_append_new(
			list, describe_cable(snapshot, &g_array_index(cables, struct cable, i)));
	return json_pack("{si sI si ss? so}", "total", ports->len, "measured", measured, "left_out",
			 cables->len - (unsigned)json_array_size(list), "no_history",
			 snapshot->history_obstacle, "cables", list);
}
