/* The course of one seed: a storm, recovery, a quiet pass, some ordinary work, and a change of
 * master. */
#include "campaign/trial.h"

#include <unistd.h>

/* Longer than any back-off of the manager's. */
#define RECOVERY_US SECONDS(180)
#define REVOCATION_US SECONDS(1)
#define CHECK_INTERVAL_US SECONDS(10)

void trial_tell(const struct trial *trial, const char *format, ...)
{
	if (!trial->options->verbose)
		return;

	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_printerr("%11.6f -- %s\n", trial->sim ? (double)sim_now(trial->sim) / SECONDS(1) : 0,
		   text);
}

void trial_fail(struct trial *trial, const char *when, char *complaint)
{
	if (complaint && !trial->result.failure) {
		trial->result.failure =
			g_strdup_printf("%s, %s: %s", manager_count(trial) > 1 ? "rivals" : "alone",
					when, complaint);
		world_tell(trial);
		trial_tell(trial, "FAILED at %s", trial->result.failure);
	}
	g_free(complaint);
}

void trial_start_manager(struct trial *trial, struct manager *manager)
{
	trial_tell(trial, "start the manager at %s",
		   node_of_port(trial, manager->port)->description);
	trial->lives[manager->port] = ++trial->lives_begun;
	strays_forget(trial, manager);
	manager_start(manager);
}

static char *find_unrest(struct trial *trial)
{
	hosts_repeat(trial);
	if (!scenario_settle(trial->scenario, SECONDS(1)))
		return g_strdup(scenario_master(trial->scenario)
					? "the managers do not settle"
					: "there is not exactly one master");

	char *complaint = outcome_check(trial);

	if (!complaint && !sm_status(scenario_master(trial->scenario)->sm).complete)
		return g_strdup("the fabric is right, but the master still has something to retry");
	return complaint;
}

static void await_rest(struct trial *trial, const char *when)
{
	uint64_t end_us = sim_now(trial->sim) + RECOVERY_US;

	for (uint64_t pause_us = MS(100); !trial->result.failure; pause_us *= 2) {
		char *complaint = find_unrest(trial);

		if (!complaint || sim_now(trial->sim) >= end_us) {
			trial_fail(trial, when, complaint);
			return;
		}
		g_free(complaint);
		scenario_run_for(trial->scenario, MIN(pause_us, end_us - sim_now(trial->sim)));
	}
}

/* The fabric must come right with no nudge. Only then is decided what is the operator's to decide.
 */
static void recover(struct trial *trial)
{
	await_rest(trial, "recovery");
	scenario_run_for(trial->scenario, CHECK_INTERVAL_US + SECONDS(1));
	await_rest(trial, "recovery");
	if (trial->result.failure)
		return;
	trial->rivalry.open = false;
	/* A misfit that the storm made refuse is owed another try, which a reload brings forward.
	 */
	if (outcome_is_inherited(trial) || guests_have_misfit(trial))
		rules_apply(trial);
	trial->may_inherit = false;
	sm_release(scenario_master(trial->scenario)->sm, NO_INDEX);
	await_rest(trial, "release of held links");
}

static void expect_quiet(struct trial *trial)
{
	struct sim_stats *stats = sim_stats(trial->sim);

	trial_tell(trial, "a pass that must write nothing");
	*stats = (struct sim_stats){ 0 };
	sm_check(scenario_master(trial->scenario)->sm, true);
	await_rest(trial, "quiet pass");
	if (stats->sets || stats->refused || stats->key_violations || !stats->gets)
		trial_fail(trial, "quiet pass", sim_command(trial->sim, "stats", NULL));
}

static void expect_service(struct trial *trial)
{
	bool linked[PORTS_MAX] = { 0 };
	uint32_t port = sim_port_count(trial->sim);

	world_mark_linked(trial, scenario_master(trial->scenario)->port, linked);
	while (--port && (!linked[port] || is_on_switch(trial, port)))
		;
	for (unsigned step = 0; port && step < 2 && !trial->result.failure; step++) {
		struct registration *membership = &trial->ports[port].registrations[0];

		hosts_register(trial, port, 0, !step);
		scenario_run_for(trial->scenario, MS(100));
		if (!membership->acknowledged)
			trial_fail(trial, "service",
				   audit_complain(trial->sim, port, "is not served"));
		membership->ever_wanted = membership->wanted;
		await_rest(trial, "service");
		membership->ever_wanted = true; /* a standby's copy may still have it */
	}
}

/* From then on, a revoked key that comes back is a breach of safety. */
static void expect_revocation(struct trial *trial)
{
	rules_draw_partitions(trial);
	rules_apply(trial);
	scenario_run_for(trial->scenario, REVOCATION_US);
	trial_fail(trial, "revocation", outcome_check_keys(trial));
	rules_forget_former(trial);
	await_rest(trial, "revocation");
}

static void expect_drain(struct trial *trial)
{
	trial_fail(trial, "drain", drains_check(trial));
	await_rest(trial, "drain");
}

static void expect_tenant_revocation(struct trial *trial)
{
	bool linked[PORTS_MAX] = { 0 };
	uint32_t port = sim_port_count(trial->sim);

	world_mark_linked(trial, scenario_master(trial->scenario)->port, linked);
	while (--port && (!linked[port] || is_on_switch(trial, port) ||
			  world_has_manager(trial, sim_port(trial->sim, port)->node)))
		;
	if (port)
		trial_fail(trial, "tenant", tenants_check_revocation(trial, port));
	await_rest(trial, "tenant");
}

static void expect_job(struct trial *trial)
{
	trial_fail(trial, "job", jobs_check(trial));
	await_rest(trial, "job");
}

static void do_ordinary_work(struct trial *trial)
{
	static void (*const tasks[])(struct trial *) = { expect_service, expect_revocation,
							 expect_drain, expect_tenant_revocation,
							 expect_job };

	tasks[draw(trial, G_N_ELEMENTS(tasks))](trial);
}

static bool has_one_master(void *context)
{
	return scenario_master(context) != NULL;
}

static uint64_t lid_digest(const struct trial *trial)
{
	uint64_t digest = 0;

	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		digest = rng_mix(digest + sim_port(trial->sim, port)->info.lid);
	return digest;
}

/* The master goes, a standby takes over in time, and the master returns at any moment after. */
static void change_master(struct trial *trial)
{
	struct manager *master = scenario_master(trial->scenario);
	uint64_t lids = lid_digest(trial);
	bool cleanly = one_in(trial, 2);
	uint64_t end_us = sim_now(trial->sim) + (cleanly ? SECONDS(1) : SECONDS(3));
	unsigned running = 0;

	for (unsigned i = 0; i < manager_count(trial); i++)
		running += nth_manager(trial, i)->sm != NULL;
	trial_tell(trial, "%s the master", cleanly ? "stop" : "kill");
	(cleanly ? manager_stop : manager_kill)(master);
	if (running > 1 && !scenario_run_until(trial->scenario, has_one_master, trial->scenario,
					       end_us - MIN(end_us, sim_now(trial->sim))))
		trial_fail(trial, "takeover",
			   g_strdup_printf("no master in time after a %s",
					   cleanly ? "stop" : "crash"));
	scenario_run_for(trial->scenario, draw(trial, 16 << draw(trial, 16)));
	trial_start_manager(trial, master);
	scenario_run_for(trial->scenario, SECONDS(2));
	if (!scenario_master(trial->scenario))
		trial_fail(trial, "return", g_strdup("there is not exactly one master after 2 s"));
	await_rest(trial, "return");
	if (lid_digest(trial) != lids)
		trial_fail(trial, "return", g_strdup("a LID changed"));
}

static void begin(struct trial *trial)
{
	world_build(trial);
	trial->sls = path_sls_new(trial->scenario);
	rules_draw(trial);
	rules_apply(trial);
	noise_watch(trial);
	sim_set_observer(trial->sim, safety_watch, trial);
	trial_start_manager(trial, nth_manager(trial, 0));
	if (one_in(trial, 3))
		return;
	await_rest(trial, "bring-up");
	for (unsigned i = 1; i < manager_count(trial); i++)
		trial_start_manager(trial, nth_manager(trial, i));
}

struct campaign_result campaign_run(uint64_t seed, const struct campaign_options *options)
{
	static void (*const acts[])(struct trial *) = {
		begin, storm_run, storm_end, recover, expect_quiet, do_ordinary_work, change_master
	};
	g_autofree struct trial *trial = g_new0(struct trial, 1);

	trial->options = options;
	trial->rng.state = rng_mix(seed);
	for (size_t i = 0; i < G_N_ELEMENTS(acts) && !trial->result.failure; i++)
		acts[i](trial);
	for (unsigned i = 0; i < manager_count(trial); i++)
		g_clear_pointer(&nth_manager(trial, i)->tap, sabotage_free);
	if (trial->torus_file >= 0)
		close(trial->torus_file);
	path_sls_free(trial->sls);
	scenario_free(trial->scenario);
	return trial->result;
}
