/*
 * Runs real cores on the simulator, on one thread and a virtual clock, so a test replays exactly.
 * WEFT_TEST_LOG=1 prints the managers' logs with the virtual time.
 *
 *	struct scenario *scenario = scenario_new("fattree2 6");
 *	struct manager *manager = scenario_start(scenario, "H0", "qos TRUE", NULL);
 *
 *	assert_settles(scenario);
 *	scenario_do(scenario, "cut S0:4");
 *	assert_settles(scenario);
 *	scenario_free(scenario);
 */
#pragma once

#include "sim/sim.h"
#include "sm/sm.h"
#include "support/audit.h"
#include "support/log_capture.h"

/* Stands between a core and the simulator, and may change each packet in place. */
struct tap {
	void (*outgoing)(struct tap *tap, uint8_t *mad);
	void (*incoming)(struct tap *tap, uint8_t *mad);
};

/* One host's daemon and its disk, which outlives it. */
struct manager {
	struct job_runner runner;
	struct scenario *scenario;
	uint32_t port; /* in the simulator */
	struct sm *sm; /* NULL while it is not running */
	struct sim_client *client;
	struct settings *settings; /* those it runs with, or will start with */
	struct sm_host host;	   /* change dry_run or saved_sa before a start */
	struct log_capture log;
	uint64_t job_us[JOB_QUEUES]; /* how long a job takes; 1 ms to begin with */
	struct tap *tap;	     /* or NULL. It sees SMPs only, and no timeouts. */

	struct transport transport;
	struct log stamped_log;
	bool in_job; /* the run of one, which a daemon would leave to a worker */
	uint64_t wake_us;
	GQueue jobs[JOB_QUEUES];
	uint64_t job_done_us[JOB_QUEUES];
};

struct scenario {
	struct sim *sim;
	GPtrArray *managers;
};

/* From a shape, a file, or the text of one (which holds a newline). Bad input aborts. */
struct scenario *scenario_new(const char *fabric);
struct scenario *scenario_from_topology(const struct topology *topology);
void scenario_free(struct scenario *scenario);

/* Indices in the simulator, from "H3", "S0" or "S0:4". */
uint32_t scenario_port(const struct scenario *scenario, const char *name);
uint32_t scenario_node(const struct scenario *scenario, const char *name);

/* The text with each @NAME replaced by that port's GUID, to be freed. NULL gives NULL. */
char *scenario_expand(struct scenario *scenario, const char *text);

/* A command of the simulator, such as "reboot S2". Aborts if it fails. */
void scenario_do(struct scenario *scenario, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A manager at `where` (NULL for the origin), not yet running. Its disk is host.storage. */
struct manager *scenario_add(struct scenario *scenario, const char *where,
			     const struct settings_texts *texts);

/* Adds and starts one, from the texts of opensm.conf and partitions.conf; either may be NULL. */
struct manager *scenario_start(struct scenario *scenario, const char *where, const char *config,
			       const char *partitions);

void manager_start(struct manager *manager);
void manager_kill(struct manager *manager);    /* at once; unfinished jobs never run */
void manager_stop(struct manager *manager);    /* cleanly, which runs the clock */
void manager_restart(struct manager *manager); /* kill and start */

/* New settings: reloaded if it runs, which gives a ticket; else kept for its next start. */
uint64_t manager_configure(struct manager *manager, const struct settings_texts *texts);

/* Call the cores' own functions freely between runs: every run begins with sm_run. */
void scenario_run_for(struct scenario *scenario, uint64_t duration_us);

/* Asks `done` after every event. False if `limit_us` passed first. */
bool scenario_run_until(struct scenario *scenario, bool (*done)(void *context), void *context,
			uint64_t limit_us);

/* The one manager that is master; NULL if none is, or several are. */
struct manager *scenario_master(const struct scenario *scenario);

/*
 * Runs for 10 ms, so that traps arrive, then until there is one master, with the subnet up and
 * settled, and every other manager stands by. False if `limit_us` passed first.
 */
bool scenario_settle(struct scenario *scenario, uint64_t limit_us);

/* The SL that the SA would give: the one thing that an audit has to take from the core. */
unsigned scenario_path_sl(const struct sim *sim, const struct routes *routes, uint32_t source,
			  uint16_t lid);

/* What is wrong in the simulator, judged from the master's port; NULL if nothing. Free it. */
char *scenario_audit(const struct scenario *scenario);

/* Runs until it has settled and the audit is clean. Returns the last complaint if it never is. */
char *scenario_converge(struct scenario *scenario, uint64_t limit_us);

#define assert_settles_within(scenario, limit_us)                                   \
	do {                                                                        \
		g_autofree char *complaint = scenario_converge(scenario, limit_us); \
		if (complaint)                                                      \
			fail_msg("%s", complaint);                                  \
	} while (0)

/* Short of the periodic check's ten seconds, so it passes only if the news got through. */
#define assert_settles(scenario) assert_settles_within(scenario, SECONDS(5))
