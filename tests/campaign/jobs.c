/* Jobs start and end in the storm, and one more runs in the calm after it. */
#include "support/jobs.h"
#include "campaign/trial.h"
#include "routing/routing.h"

enum { NAMES = 3, RANKS_MAX = 12 };

/* Some hosts by GUID, in random order; with `linked`, only those. NULL if there are too few. */
static char *draw_hosts(struct trial *trial, const bool *linked)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t port = 0; port < sim_port_count(trial->sim) && names->len < RANKS_MAX; port++)
		if (!is_on_switch(trial, port) &&
		    sim_port(trial->sim, port)->info.state == LINK_ACTIVE &&
		    (!linked || linked[port]) && !one_in(trial, 3))
			g_ptr_array_insert(
				names, (int)draw(trial, names->len + 1),
				g_strdup_printf(GUID_FORMAT, sim_port(trial->sim, port)->guid));
	g_ptr_array_add(names, NULL);
	return names->len > 3 ? g_strjoinv(",", (char **)names->pdata) : NULL;
}

void jobs_start_or_end(struct trial *trial)
{
	static const char *const patterns[] = { "ring", "ring:2", "all-to-all",
						"ring=2,all-to-all" };
	struct manager *master = scenario_master(trial->scenario);
	g_autofree char *name = g_strdup_printf("job%u", draw(trial, NAMES));
	g_autofree char *hosts = one_in(trial, 4) ? NULL : draw_hosts(trial, NULL);
	const char *pattern = patterns[draw(trial, G_N_ELEMENTS(patterns))];

	if (!master)
		return;
	trial_tell(trial, "%s %s %s", hosts ? "start" : "end", name, hosts ? hosts : "");
	if (hosts)
		manager_start_job(master, name, hosts, pattern);
	else
		manager_end_job(master, name);
}

static GByteArray *read_tables(const struct trial *trial, unsigned lid_top)
{
	GByteArray *entries = g_byte_array_new();

	for (unsigned lid = 0; lid <= lid_top; lid++)
		for (uint32_t node = 0; node < sim_node_count(trial->sim); node++)
			if (sim_node(trial->sim, node)->info.type == NODE_SWITCH)
				g_byte_array_append(
					entries,
					&(uint8_t){ sim_lft(sim_node(trial->sim, node), lid) }, 1);
	return entries;
}

static bool is_members_lid(const struct trial *trial, const struct job_traffic *job, unsigned lid)
{
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		for (uint32_t i = 0; i < job->ports->len; i++)
			if (sim_port(trial->sim, port)->guid == job_traffic_port(job, i)->guid &&
			    (sim_port(trial->sim, port)->info.lid == lid ||
			     guests_may_have_lid(trial, port, lid)))
				return true;
	return false;
}

static bool is_installed(void *sm)
{
	return sm_job_is_installed(sm, job_set_at(sm_jobs(sm), 0), true);
}

static char *check_start(struct trial *trial, struct manager *master, const char *hosts)
{
	unsigned lid_top = sm_routes(master->sm)->graph->lid_top;
	g_autoptr(GByteArray) before = read_tables(trial, lid_top);
	const struct job_spec *spec = manager_start_job(master, "calm", hosts, "ring");

	if (!spec)
		return NULL;
	if (!scenario_run_until(trial->scenario, is_installed, master->sm, SECONDS(5)))
		return g_strdup("a job did not get its routes");

	g_autoptr(GByteArray) after = read_tables(trial, lid_top);
	unsigned switches = before->len / (lid_top + 1);

	for (unsigned i = 0; i < before->len; i++)
		if (before->data[i] != after->data[i] &&
		    !is_members_lid(trial, spec->traffic, i / switches))
			return g_strdup_printf(
				"a job moved a route to LID %u, which is not its own",
				i / switches);
	return NULL;
}

/* With every earlier job ended, a new one gets its routes and moves no others. */
char *jobs_check(struct trial *trial)
{
	struct manager *master = scenario_master(trial->scenario);
	bool linked[PORTS_MAX] = { 0 };

	while (sm_jobs(master->sm)->specs->len) {
		g_autofree char *name = g_strdup(job_set_at(sm_jobs(master->sm), 0)->name);

		manager_end_job(master, name);
	}
	scenario_settle(trial->scenario, SECONDS(5));
	world_mark_linked(trial, master->port, linked);

	g_autofree char *hosts = draw_hosts(trial, linked);

	if (!hosts || routing_refuses_jobs(sm_latest_routes(master->sm)))
		return NULL;
	trial_tell(trial, "start a ring alone on %s", hosts);
	return check_start(trial, master, hosts);
}
