/*
 * The subnet manager's core. It is single-threaded and does no I/O: time, packets and finished jobs
 * come in through these calls, so a run on the simulator replays exactly.
 *
 * The program hands over packets, finishes jobs and makes requests, then calls sm_run, and calls it
 * again no later than the time it returned.
 */
#pragma once

#include "apply/port_order.h"
#include "base/job.h"
#include "fabric/context.h"
#include "plan/published.h"
#include "settings/settings.h"
#include "state/storage.h"
#include "state/tenant_store.h"
#include "transport/transport.h"

#include <jansson.h>

/* What the program lends the core. All of it outlives the core. */
struct sm_host {
	struct transport *transport;
	struct job_runner *jobs;
	struct storage *storage;
	struct log *log;
	unsigned routing_threads;
	bool dry_run;		       /* send only Gets, write no file, never announce */
	const char *saved_sa;	       /* the text of `sa_db_file`, or NULL */
	uint64_t seed;		       /* differs for each start; a simulation may leave it 0 */
	const int64_t *wall_offset_us; /* from the core's clock to time since 1970; NULL for 0 */
};

struct sm_status {
	enum sm_state state;
	uint8_t priority;
	const char *phase; /* "idle" between passes */
	bool subnet_up;	   /* master, and a pass has configured the subnet */
	bool settled;	   /* no pass, job or write is under way or due at once */
	bool complete;	   /* settled, and nothing that failed waits for another try */
	bool credit_loop;  /* the installed routes have one, on the operator's insistence */
	bool own_port_down;
	uint64_t generation;	  /* rises whenever a pass that changed something ends */
	uint64_t served;	  /* the latest ticket whose pass has ended */
	uint64_t master_guid;	  /* ours or another's; 0 if there is none */
	const char *role_note;	  /* why we are not master, or NULL */
	const char *failed_trial; /* why the trial ended, so that the core is stopping; or NULL */
	struct sm_counters counters;
};

struct sm;

/* Reads the stored state. Takes a reference to the settings. */
struct sm *sm_new(const struct sm_host *host, const struct settings *settings, uint64_t now_us,
		  GError **error);

/* Only once the job runner will finish no more jobs. */
void sm_free(struct sm *sm);

void sm_receive(struct sm *sm, const struct packet *packet, uint64_t now_us);
uint64_t sm_run(struct sm *sm, uint64_t now_us);

/* Requests. Each returns a ticket; sm_status.served reaches it when a pass has dealt with it. */
uint64_t sm_reload(struct sm *sm, const struct settings *settings);
uint64_t sm_check(struct sm *sm, bool everything); /* switches' change bits, or every port */
uint64_t sm_reroute(struct sm *sm);

/* Keeps routes off a link, or off a switch given its port 0, across restarts; or ends that. */
uint64_t sm_drain(struct sm *sm, uint32_t port, bool drained);

/*
 * Changes a tenant, or with `dry_run` only works out the effect, which the caller clears. The
 * archive then tells when the change is stored, and rekeying when the ports hold it.
 */
bool sm_change_tenant(struct sm *sm, const struct tenant_change *change, bool dry_run,
		      struct tenant_effect *effect, GError **error);

/* Lets a flapping link carry routes again now; NO_INDEX for all. */
uint64_t sm_release(struct sm *sm, uint32_t port);

/* Has a switch's port reset, disabled or enabled. PORT_ORDER_NONE takes back what still waits. */
void sm_order_port(struct sm *sm, uint32_t port, enum port_order order);
bool sm_port_order_waits(const struct sm *sm, uint32_t port);

/* Ends a trial for good. Fails if there is none, or the subnet has yet to prove itself. */
bool sm_confirm(struct sm *sm, GError **error);

/* Adds a node that should be there to the fabric, as absent. It must not be known yet. */
void sm_remember_node(struct sm *sm, const struct node_info *info, const uint8_t *description);

/* Makes these the jobs that run. They are stored and copied, and the routes follow them. */
void sm_set_jobs(struct sm *sm, const struct job_set *jobs);

/* Whether every switch holds routes that are fitted to the job, or if not `running` no longer are.
 */
bool sm_job_is_installed(const struct sm *sm, const struct job_spec *spec, bool running);

void sm_set_priority(struct sm *sm, uint8_t priority);
void sm_enable_checks(struct sm *sm, bool enabled);

/* Hands over to a standby and saves state. Keep running until sm_stopped, at most a second. */
void sm_stop(struct sm *sm);
bool sm_stopped(const struct sm *sm);

/* Views, valid until the next call that is not const. */
struct sm_status sm_status(const struct sm *sm);
const struct fabric *sm_fabric(const struct sm *sm);
const struct routes *sm_routes(const struct sm *sm);	    /* installed, or NULL */
const struct routes *sm_latest_routes(const struct sm *sm); /* perhaps not installed yet */
const struct job_set *sm_jobs(const struct sm *sm);	    /* that run */
const struct settings *sm_settings(const struct sm *sm);
struct findings *sm_findings(const struct sm *sm);
struct context *sm_context(struct sm *sm); /* to listen to its events */
struct sa *sm_sa(const struct sm *sm);
const struct published *sm_published(const struct sm *sm);
struct perf *sm_perf(const struct sm *sm);
struct archive *sm_archive(const struct sm *sm); /* the documents and their copies */
const struct rekeying *sm_rekeying(const struct sm *sm);
const struct mirror *sm_mirror(const struct sm *sm); /* a standby's copy of the master's records */
bool sm_has_all_tenants(const struct sm *sm);	     /* it serves, and lacks no former master's */
bool sm_is_drained(const struct sm *sm, uint32_t port);
bool sm_is_held(const struct sm *sm, uint32_t port); /* its link, for flapping */

/* Once a dry run has settled: what a real start would do, as lines (strings) or as JSON. */
GPtrArray *sm_dry_run_report(const struct sm *sm);
json_t *sm_dry_run_json(const struct sm *sm);

/* Whether every switch has confirmed the tables of sm_routes. Looks at each switch. */
bool sm_tables_installed(const struct sm *sm);
