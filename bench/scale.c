/*
 * A real core on the built-in simulator, where ibsim's cost is out of the way.
 *
 *	scale size SHAPE      bring-up, a repair and one port too many: CPU time and peak memory
 *	scale slow SHAPE      bring-up with slow devices, beside a fixed window of 4
 *	scale churn SHAPE N   memory in use over N random changes
 */
#include "base/rng.h"
#include "support/scenario.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static double cpu_s(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static double heap_mib(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (double)(heap.uordblks + heap.hblkhd) / (1 << 20);
}

static void settle(struct scenario *scenario)
{
	if (!scenario_settle(scenario, SECONDS(3600))) {
		fputs("the fabric did not settle\n", stderr);
		exit(EXIT_FAILURE);
	}
}

static bool is_trunk(const struct sim *sim, uint32_t port)
{
	const struct sim_port *near = sim_port(sim, port);

	return near->peer != NO_INDEX && sim_node(sim, near->node)->info.type == NODE_SWITCH &&
	       sim_node(sim, sim_port(sim, near->peer)->node)->info.type == NODE_SWITCH;
}

static void add_host(struct scenario *scenario)
{
	struct sim *sim = scenario->sim;

	for (uint32_t port = 0; port < sim_port_count(sim); port++)
		if (sim_port(sim, port)->number && sim_port(sim, port)->peer == NO_INDEX) {
			uint32_t node = sim_add_node(sim, NODE_ADAPTER, 1, 0, "one more");

			sim_connect(sim, port, sim_port_of(sim, node, 1));
			settle(scenario);
			return;
		}
}

static void measure_size(const char *shape)
{
	struct scenario *scenario = scenario_new(shape);
	struct sim *sim = scenario->sim;
	double started_s = cpu_s();
	struct manager *manager = scenario_start(scenario, NULL, NULL, NULL);
	struct rusage usage;
	uint32_t cut = scenario_port(scenario, "S1");

	settle(scenario);

	const struct graph *graph = sm_routes(manager->sm)->graph;

	printf("%s: %u switches, %u LIDs, %.1f MiB of forwarding tables\n", shape,
	       graph->switch_count, graph->lid_top,
	       (double)graph->switch_count * graph->lid_top / (1 << 20));
	printf("bring-up: %.2f CPU s, simulator included; %" PRIu64 " SMPs\n", cpu_s() - started_s,
	       sim_stats(sim)->gets + sim_stats(sim)->sets);
	while (!is_trunk(sim, cut))
		cut++;
	started_s = cpu_s();
	sim_cut(sim, cut);
	settle(scenario);
	printf("repair of a leaf's uplink: %.3f CPU s, %" PRIu64 " in all\n", cpu_s() - started_s,
	       sm_status(manager->sm).counters.repairs);
	sim_restore(sim, cut);
	settle(scenario);
	add_host(scenario);
	for (unsigned i = 0; i < manager->log.lines->len; i++)
		if (g_str_has_prefix(manager->log.lines->pdata[i], "error"))
			puts(manager->log.lines->pdata[i]);
	puts(manager->log.lines->pdata[manager->log.lines->len - 1]);
	manager_kill(manager);
	getrusage(RUSAGE_SELF, &usage);
	printf("peak memory: %.0f MiB, not counting the simulator's %.0f MiB\n",
	       (double)usage.ru_maxrss / 1024 - heap_mib(), heap_mib());
	scenario_free(scenario);
}

static void measure_slow(const char *shape, const char *config, unsigned vl15_slots)
{
	struct scenario *scenario = scenario_new(shape);

	scenario_do(scenario, "slow all 200 %u", vl15_slots);
	scenario_start(scenario, NULL, config, NULL);
	settle(scenario);
	printf("%s, %u VL15 slots, %s: %.2f simulated s, %" PRIu64 " SMPs dropped\n", shape,
	       vl15_slots, config ? config : "default window", (double)sim_now(scenario->sim) / 1e6,
	       sim_stats(scenario->sim)->vl15_drops);
	scenario_free(scenario);
}

static void change_something(struct sim *sim, struct rng *rng)
{
	uint32_t port = rng_below(rng, sim_port_count(sim));

	if (sim_port(sim, port)->peer == NO_INDEX || port == sim_origin(sim) ||
	    sim_port(sim, port)->peer == sim_origin(sim))
		return;
	switch (rng_below(rng, 4)) {
	case 0:
		sim_cut(sim, port);
		break;
	case 1:
		sim_reboot(sim, sim_port(sim, port)->node);
		break;
	case 2:
		sim_reset_port(sim, port);
		break;
	default:
		sim_restore_all(sim);
	}
}

static void measure_churn(const char *shape, unsigned changes)
{
	struct scenario *scenario = scenario_new(shape);
	struct manager *manager = scenario_start(scenario, NULL, "qos TRUE", NULL);
	struct rng rng = { 1 };

	for (unsigned change = 1; change <= changes; change++) {
		change_something(scenario->sim, &rng);
		scenario_run_for(scenario, MS(rng_below(&rng, 3000)));
		g_ptr_array_set_size(manager->log.lines, 0);
		if (change % MAX(changes / 5, 1))
			continue;
		sim_restore_all(scenario->sim);
		settle(scenario);
		printf("after %u changes and %" PRIu64 " routings: %.2f MiB in use\n", change,
		       sm_status(manager->sm).counters.routings, heap_mib());
	}
	scenario_free(scenario);
}

int main(int count, char **words)
{
	if (count == 3 && strcmp(words[1], "size") == 0) {
		measure_size(words[2]);
	} else if (count == 3 && strcmp(words[1], "slow") == 0) {
		measure_slow(words[2], NULL, 4);
		measure_slow(words[2], "max_wire_smps 4", 4);
		measure_slow(words[2], NULL, 2);
	} else if (count == 4 && strcmp(words[1], "churn") == 0) {
		measure_churn(words[2], strtoul(words[3], NULL, 10));
	} else {
		fputs("usage: scale size SHAPE | slow SHAPE | churn SHAPE CHANGES\n", stderr);
		return 2;
	}
	return 0;
}
