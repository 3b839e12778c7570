/*
 * Guests on a real core and the built-in simulator. A repair's time is the simulated time on the
 * wire plus all CPU time spent meanwhile, the simulator's included, so work for guests counts.
 *
 *	guests SHAPE GUESTS N   one guest in N asks for a LID of its own; 0 for none
 */
#include "base/rng.h"
#include "sim/vports.h"
#include "support/scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CUTS = 7, CHANGES_PER_S = 1000, FIRST_GUID = 0x10000000 };

struct bench {
	struct scenario *scenario;
	struct sim *sim;
	struct manager *manager;
	struct rng rng;
	GArray *hosts, *guests; /* ports, and GUIDs */
	uint64_t next_guid, next_change_us;
	unsigned lid_odds;
	unsigned last_leaf; /* each cut is elsewhere, since a cable that flaps is held back */
};

static double cpu_s(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static void settle(struct bench *bench)
{
	if (!scenario_settle(bench->scenario, SECONDS(3600))) {
		fputs("the fabric did not settle\n", stderr);
		exit(EXIT_FAILURE);
	}
}

static uint64_t add_guest(struct bench *bench, uint32_t host)
{
	uint64_t guid = bench->next_guid++;

	sim_add_vport(bench->sim, g_array_index(bench->hosts, uint32_t, host), guid,
		      bench->lid_odds && guid % bench->lid_odds == 0, NULL);
	return guid;
}

static unsigned count_active(const struct bench *bench)
{
	unsigned count = 0;

	for (guint i = 0; i < bench->guests->len; i++)
		count += sim_find_vport(bench->sim, g_array_index(bench->guests, uint64_t, i))
				 ->info.state == LINK_ACTIVE;
	return count;
}

/* Runs for a millisecond. With `churns`, guests that are due to go are replaced by new ones. */
static void tick(struct bench *bench, bool churns)
{
	for (; churns && bench->next_change_us <= sim_now(bench->sim);
	     bench->next_change_us += SECONDS(1) / CHANGES_PER_S) {
		uint64_t *guid = &g_array_index(bench->guests, uint64_t,
						rng_below(&bench->rng, bench->guests->len));

		sim_remove_vport(bench->sim, sim_find_vport(bench->sim, *guid));
		*guid = add_guest(bench, rng_below(&bench->rng, bench->hosts->len));
	}
	scenario_run_for(bench->scenario, MS(1));
}

static int compare_times(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

/* One of the leaf's first ports to other switches. They vary, so that no switch has a storm of
 * traps. */
static uint32_t uplink_of(const struct bench *bench, unsigned leaf)
{
	g_autofree char *name = g_strdup_printf("S%u", leaf);
	const struct sim *sim = bench->sim;
	uint32_t port = scenario_port(bench->scenario, name) + 1;

	while (sim_node(sim, sim_port(sim, sim_port(sim, port)->peer)->node)->info.type !=
	       NODE_SWITCH)
		port++;
	return port + leaf % CUTS;
}

static void measure_repairs(struct bench *bench, const char *label, bool churns)
{
	double times_ms[CUTS], started_s = cpu_s();
	uint64_t started_us = sim_now(bench->sim);

	bench->next_change_us = started_us;
	for (unsigned cut = 0; cut < CUTS; cut++) {
		for (uint64_t end_us =
			     sim_now(bench->sim) + SECONDS(1) + MS(rng_below(&bench->rng, 100));
		     sim_now(bench->sim) < end_us;)
			tick(bench, churns);

		uint64_t repairs = sm_status(bench->manager->sm).counters.repairs,
			 cut_us = sim_now(bench->sim);
		double cut_s = cpu_s();

		sim_cut(bench->sim, uplink_of(bench, ++bench->last_leaf));
		while (sm_status(bench->manager->sm).counters.repairs == repairs)
			tick(bench, churns);
		times_ms[cut] =
			(double)(sim_now(bench->sim) - cut_us) / 1000 + (cpu_s() - cut_s) * 1000;
	}
	qsort(times_ms, CUTS, sizeof(*times_ms), compare_times);
	printf("repair %s: median %.0f ms (%.0f to %.0f); %.2f CPU s for each simulated s; %u "
	       "guests Active\n",
	       label, times_ms[CUTS / 2], times_ms[0], times_ms[CUTS - 1],
	       (cpu_s() - started_s) * SECONDS(1) / (double)(sim_now(bench->sim) - started_us),
	       count_active(bench));
	sim_restore_all(bench->sim);
	settle(bench);
}

static void measure_arrival(struct bench *bench, unsigned count)
{
	double started_s = cpu_s();
	uint64_t started_us = sim_now(bench->sim),
		 routings = sm_status(bench->manager->sm).counters.routings;

	*sim_stats(bench->sim) = (struct sim_stats){ 0 };
	for (unsigned i = 0; i < count; i++) {
		uint64_t guid = add_guest(bench, i % bench->hosts->len);

		g_array_append_val(bench->guests, guid);
	}
	do
		settle(bench);
	while (count_active(bench) < count && sim_now(bench->sim) - started_us < SECONDS(60));
	printf("%u of %u guests came up on %u hosts: %.2f simulated s, %.2f CPU s, %" PRIu64
	       " SMPs, %" PRIu64 " routings\n",
	       count_active(bench), count, bench->hosts->len,
	       (double)(sim_now(bench->sim) - started_us) / SECONDS(1), cpu_s() - started_s,
	       sim_stats(bench->sim)->gets + sim_stats(bench->sim)->sets,
	       sm_status(bench->manager->sm).counters.routings - routings);
}

int main(int count, char **words)
{
	if (count != 4) {
		fputs("usage: guests SHAPE GUESTS ONE_IN_N_WITH_LID\n", stderr);
		return 2;
	}

	setvbuf(stdout, NULL, _IOLBF, 0);

	struct scenario *scenario = scenario_new(words[1]);
	struct bench bench = { scenario,
			       scenario->sim,
			       scenario_start(scenario, NULL, "virt_enabled 2", NULL),
			       { 1 },
			       g_array_new(FALSE, FALSE, sizeof(uint32_t)),
			       g_array_new(FALSE, FALSE, sizeof(uint64_t)),
			       FIRST_GUID,
			       .lid_odds = strtoul(words[3], NULL, 10) };

	for (uint32_t node = 0; node < sim_node_count(bench.sim); node++) {
		struct sim_node *host = sim_node(bench.sim, node);

		if (host->info.type != NODE_ADAPTER)
			continue;
		host->info.device_id = DEVICE_CONNECTX7;
		host->general.word0 |= BIT(GENERAL_CAP_VIRTUALIZATION);
		g_array_append_vals(bench.hosts, &(uint32_t){ sim_port_of(bench.sim, node, 1) }, 1);
	}
	settle(&bench);
	measure_repairs(&bench, "with no guests", false);
	measure_arrival(&bench, strtoul(words[2], NULL, 10));
	measure_repairs(&bench, "with guests at rest", false);
	measure_repairs(&bench, "while 1,000 come and 1,000 go each second", true);
	g_array_unref(bench.hosts);
	g_array_unref(bench.guests);
	scenario_free(scenario);
	return 0;
}
