/*
 * A month of history for a fat tree of 11,664 hosts, written through the daemon's own code, and
 * then the time of each kind of query on the file. Every port carries traffic and has corrected
 * errors, one in ten is congested and one in a hundred errs. There are 8,000 events a day.
 *
 * usage: history_month FOLDER [SECONDS]
 *
 * Sweeps are 180 s apart. SECONDS spaces those before the last day further, which saves time and,
 * up to 3600, leaves the same periods once they are thinned.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "base/rng.h"
#include "history/cables.h"
#include "history/store.h"
#include "topology/topology.h"

#define DAY_MS INT64_C(86400000)
#define START_MS (20000 * DAY_MS)
#define END_MS (START_MS + 31 * DAY_MS)
#define MONTH ((struct history_window){ START_MS, END_MS })

enum { SWEEP_MS = 180000, EVENTS_A_DAY = 8000, RUNS = 5, LIMIT_MIB = 512, JOB_ADAPTERS = 1024 };

struct month {
	struct topology *topology;
	struct database *database;
	GArray *samples; /* one for each cabled port */
	struct rng rng;
};

static double cpu_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct history_port port_of(const struct topology *topology, uint32_t port)
{
	const struct topology_node *node = &topology->nodes[topology->ports[port].node];

	return (struct history_port){ node->guid, g_ref_string_new_intern(node->description),
				      topology->ports[port].number };
}

static void measure_ports(struct month *month, uint64_t length_ms)
{
	for (unsigned i = 0; i < month->samples->len; i++) {
		uint64_t *of = g_array_index(month->samples, struct history_sample, i).amounts.of;
		uint64_t noise = rng_next(&month->rng);

		of[AMOUNT_MS] = length_ms;
		of[AMOUNT_TRANSMIT_BYTES] = length_ms * (noise >> 8 & 0xffffff);
		of[AMOUNT_RECEIVE_BYTES] = length_ms * (noise >> 16 & 0xffffff);
		of[AMOUNT_WAIT_TICKS] = length_ms * (noise >> 40 & 0xfff);
		of[AMOUNT_FEC_MEGABITS] = length_ms * 400;
		of[AMOUNT_FEC_CORRECTED] = length_ms * (1 + (noise >> 56));
		of[AMOUNT_CONGESTED_MS] = noise % 10 ? 0 : length_ms;
		of[AMOUNT_ERRORS + COUNTER_SYMBOL_ERRORS] = i % 100 ? 0 : noise & 0xfff;
		of[AMOUNT_ERRING_MS] = i % 100 ? 0 : length_ms;
	}
}

static GArray *make_events(struct month *month, unsigned count, int64_t now_ms)
{
	static const enum history_kind kinds[] = { HISTORY_LINK_DOWN, HISTORY_LINK_UP,
						   HISTORY_FINDING_OPENED, HISTORY_FINDING_CLOSED };
	GArray *events = history_events_new();

	for (unsigned i = 0; i < count; i++) {
		const struct history_sample *link =
			&g_array_index(month->samples, struct history_sample,
				       rng_below(&month->rng, month->samples->len));
		struct history_port ends[] = { link->port, link->peer };
		struct history_event event = {
			.time_ms = now_ms,
			.kind = kinds[i % G_N_ELEMENTS(kinds)],
			.text = g_strdup_printf("%-100s", link->port.name),
			.ports = g_array_new(FALSE, FALSE, sizeof(struct history_port)),
		};

		g_array_append_vals(event.ports, ends, 2);
		g_array_append_val(events, event);
	}
	return events;
}

static double file_mib(const struct month *month)
{
	struct stat status;

	return stat(month->database->path, &status) == 0 ? (double)status.st_size / (1 << 20) : 0;
}

/* A run that was cut short goes on where it stopped. */
static int64_t written_until_ms(struct month *month)
{
	database_begin(month->database, DATABASE_WRITE);

	int64_t end_ms = database_run(month->database, "SELECT max(end_ms) FROM periods", "");

	database_end(month->database, NULL);
	return MAX(end_ms, START_MS);
}

static void write_month(struct month *month, int64_t early_sweep_ms)
{
	double began_s = cpu_s(), largest_mib = 0;
	unsigned sweeps = 0;

	for (int64_t now_ms = written_until_ms(month); now_ms < END_MS; sweeps++) {
		int64_t length_ms = now_ms < END_MS - DAY_MS ? early_sweep_ms : SWEEP_MS;
		g_autoptr(GError) error = NULL;
		g_autoptr(GArray) events =
			make_events(month, EVENTS_A_DAY * length_ms / DAY_MS, now_ms + length_ms);

		now_ms += length_ms;
		measure_ports(month, length_ms);
		if (!history_store(month->database, events, month->samples, now_ms, &error))
			g_error("%s", error->message);
		largest_mib = MAX(largest_mib, file_mib(month));
	}
	printf("%u sweeps of %u ports: %.0f ms of CPU time each; the file reached %.0f of %d MiB\n",
	       sweeps, month->samples->len, (cpu_s() - began_s) * 1000 / sweeps, largest_mib,
	       LIMIT_MIB);
}

static GArray *find_events(const struct month *month, unsigned nodes, char **kinds)
{
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(struct history_port));
	struct history_filter filter = { MONTH, .ports = nodes ? ports : NULL, .kinds = kinds,
					 .limit = 10000 };

	for (unsigned i = 1; i <= nodes; i++)
		g_array_append_vals(
			ports,
			&(struct history_port){
				month->topology->nodes[month->topology->node_count - i].guid },
			1);
	return history_events_read(month->database, &filter, &(bool){ false });
}

static GArray *newest_events(const struct month *month)
{
	return find_events(month, 0, NULL);
}

static GArray *events_of_a_rare_kind(const struct month *month)
{
	return find_events(month, 0, (char *[]){ "drain", NULL });
}

static GArray *events_of_a_job(const struct month *month)
{
	return find_events(month, JOB_ADAPTERS, NULL);
}

static GArray *series_of_a_switch(const struct month *month)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct history_point));

	for (unsigned i = 0; i < 36; i++) {
		g_autoptr(GArray) points = history_counters_series(
			month->database,
			&g_array_index(month->samples, struct history_sample, i).port, MONTH);

		g_array_append_vals(all, points->data, points->len);
	}
	return all;
}

static GArray *every_cable(const struct month *month)
{
	return history_cables_read(month->database);
}

static GArray *what_diagnose_reads(const struct month *month)
{
	g_array_unref(history_events_falls(month->database, MONTH));
	return history_counters_faults(month->database, MONTH);
}

static GArray *every_port(const struct month *month)
{
	return history_counters_totals(month->database, MONTH, &(struct history_window){ 0 });
}

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Returns whether the median is under a second. */
static bool time_query(const struct month *month, const char *name,
		       GArray *(*query)(const struct month *month))
{
	double times_s[RUNS];
	unsigned rows = 0;

	for (unsigned run = 0; run < RUNS; run++) {
		double began_s = cpu_s();

		database_begin(month->database, DATABASE_READ);

		g_autoptr(GArray) result = query(month);

		INVARIANT(database_end(month->database, NULL));
		times_s[run] = cpu_s() - began_s;
		rows = result->len;
	}
	qsort(times_s, RUNS, sizeof(double), compare_times);
	printf("%-28s %6u rows in %.3f s of CPU time (%.3f to %.3f)\n", name, rows,
	       times_s[RUNS / 2], times_s[0], times_s[RUNS - 1]);
	return times_s[RUNS / 2] < 1;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("usage: history_month FOLDER [SECONDS]\n", stderr);
		return 2;
	}

	g_autofree char *path = g_build_filename(argv[1], HISTORY_FILE, NULL);
	struct history_limits limits = { (uint64_t)LIMIT_MIB << 20, 90 * DAY_MS };
	struct month month = { topology_generate("fattree3 36", NULL),
			       database_new(path, limits, false), history_samples_new() };

	for (uint32_t port = 0; port < month.topology->port_count; port++) {
		uint32_t peer = month.topology->ports[port].peer;

		if (peer != NO_INDEX)
			g_array_append_vals(
				month.samples,
				&(struct history_sample){ port_of(month.topology, port),
							  port_of(month.topology, peer) },
				1);
	}
	if (written_until_ms(&month) < END_MS)
		write_month(&month,
			    argc > 2 ? MAX(strtol(argv[2], NULL, 10) * 1000, SWEEP_MS) : SWEEP_MS);

	bool good = file_mib(&month) <= LIMIT_MIB;

	good &= time_query(&month, "the newest events", newest_events);
	good &= time_query(&month, "events of a rare kind", events_of_a_rare_kind);
	good &= time_query(&month, "events of 1,024 adapters", events_of_a_job);
	good &= time_query(&month, "a switch's counters", series_of_a_switch);
	good &= time_query(&month, "every cable's record", every_cable);
	good &= time_query(&month, "every port's sums", every_port);
	good &= time_query(&month, "every port, for diagnose", what_diagnose_reads);
	g_array_unref(month.samples);
	database_free(month.database);
	topology_free(month.topology);
	return !good;
}
