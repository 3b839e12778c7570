#include "support/rivals.h"

enum sm_state rival_state(const struct manager *manager)
{
	return sm_status(manager->sm).state;
}

const struct finding *rival_finding(const struct manager *manager, const char *name)
{
	g_autoptr(GPtrArray) open = findings_list(sm_findings(manager->sm));

	for (unsigned i = 0; i < open->len; i++)
		if (strcmp(((const struct finding *)open->pdata[i])->kind->name, name) == 0)
			return open->pdata[i];
	return NULL;
}

static bool rules(void *context)
{
	const struct manager *manager = context;

	return scenario_master(manager->scenario) == manager && sm_status(manager->sm).subnet_up;
}

uint64_t rival_time_to_rule(struct manager *manager, uint64_t limit_us)
{
	uint64_t start_us = sim_now(manager->scenario->sim);

	if (!scenario_run_until(manager->scenario, rules, manager, limit_us))
		return NEVER;
	return sim_now(manager->scenario->sim) - start_us;
}

static struct sim_fault lose_own(void *context, const struct sim_transit *transit)
{
	const struct manager *manager = context;

	return (struct sim_fault){ .lose = transit->client && transit->client == manager->client };
}

void rivals_gag(struct scenario *scenario, struct manager *manager)
{
	sim_set_fault_hook(scenario->sim, manager ? lose_own : NULL, manager);
}

struct sim_port *rivals_port(const struct scenario *scenario, const char *name)
{
	return sim_port(scenario->sim, scenario_port(scenario, name));
}

char *rivals_lids(const struct scenario *scenario)
{
	GString *text = g_string_new(NULL);

	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++)
		if (sim_end_port(scenario->sim, port) == port)
			g_string_append_printf(text, "%u ",
					       sim_port(scenario->sim, port)->info.lid);
	return g_string_free(text, FALSE);
}
