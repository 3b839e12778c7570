/*
 * A snapshot is a copy of what the manager knows, so that a report can be worked out on a worker
 * thread while the core goes on. Taking one copies the arrays; all slower work belongs in the
 * report.
 */
#pragma once

#include "fabric/names.h"
#include "perf/perf.h"
#include "rpc/command.h"

struct database;
struct sm;
struct snapshot;

/* Runs on a worker thread. It sets `error`, or returns a result that it may mark as bad news. */
typedef json_t *snapshot_report(struct snapshot *snapshot);

enum snapshot_part {
	SNAPSHOT_READINGS = 1,
	SNAPSHOT_PKEYS = 2,
	SNAPSHOT_GROUPS = 4,
	SNAPSHOT_FIRMWARE = 8,
	SNAPSHOT_HISTORY = 16
};

struct snapshot {
	/*
	 * No look-up by GUID or LID, and no QoS or multicast tables. Of the P_Keys that switches
	 * enforce, only those in front of virtual ports.
	 */
	struct fabric fabric;
	struct routes *routes;	       /* installed, or NULL */
	struct routes *earlier_routes; /* those of the snapshot that snapshot_retake replaced */
	struct settings *settings;
	struct job_set *jobs;
	unsigned *count;       /* the host's, of snapshots; the core's thread only */
	unsigned *plain_count; /* the same of plain reports, if this is one */
	json_t *arguments;
	uint64_t now_us, counting_since_us;
	int64_t wall_offset_us;
	bool subnet_up, standby;
	bool has_all_tenants;  /* see sm_has_all_tenants */
	bool keys_inherited;   /* ports hold a former master's P_Keys, not those of `settings` */
	bool tables_installed; /* every switch has confirmed `routes` */
	uint64_t generation;

	GArray *targets;      /* struct target, or NULL for the whole fabric */
	GArray *named_guests; /* their GUIDs, if the handler has looked for them; or NULL */
	bool *drained, *held, *in_service; /* by port */
	bool *guest_in_service;		   /* by endpoint */
	GArray *findings;		   /* struct finding, worst first */
	const struct finding **worst;	   /* by port, or NULL */
	struct perf_reading *readings;	   /* by port; with targets, only theirs and their peers' */
	struct registrations *registrations;
	GPtrArray *unseen; /* names that were asked for and fit nothing, or NULL */
	GArray *firmware;  /* struct perf_firmware */

	/* Only for a report that runs on the history's thread; else NULL, and why. */
	struct database *history;
	const char *history_obstacle;

	snapshot_report *report;
	json_t *result;
	GError *error;
	bool bad_news;
};

/* On the core's thread. Takes over `targets`. The caller fills in the arguments and the times. */
struct snapshot *snapshot_new(const struct sm *sm, GArray *targets, unsigned parts);
void snapshot_free(struct snapshot *snapshot);

/* Whether the links and the drains are still as they were. The core's thread. */
bool snapshot_is_current(const struct snapshot *snapshot, const struct sm *sm);

static inline int64_t snapshot_wall_ms(const struct snapshot *snapshot)
{
	return ((int64_t)snapshot->now_us + snapshot->wall_offset_us) / 1000;
}

/* The targets' ports, or every external port, in the order of names. Of uint32_t. */
GArray *snapshot_ports(const struct snapshot *snapshot);

/* The ports of those nodes that have a GUID and are in the fabric, switches' port 0 included. */
GArray *snapshot_end_ports(const struct snapshot *snapshot);

/* The endpoints of those ports, each followed by its guests'. */
GArray *snapshot_endpoints(const struct snapshot *snapshot);

/* The targets' nodes, or all that are not replaced, switches first, in the order of names. Of
 * uint32_t. */
GArray *snapshot_nodes(const struct snapshot *snapshot);

/* Sets the outcome of a search for problems. To find none is an error while the fabric is unknown.
 */
void snapshot_judge_problems(struct snapshot *snapshot, size_t count);

/* NULL if the port's counters were never read. */
const struct perf_reading *snapshot_reading(const struct snapshot *snapshot, uint32_t port);

/* Whether the port's link is drained, by itself or with a switch at either end. */
bool snapshot_link_is_drained(const struct snapshot *snapshot, uint32_t port);

/* "active", "armed", "init", "down", "drained", or "held" where routes avoid a link unasked. */
const char *snapshot_link_state(const struct snapshot *snapshot, uint32_t port);

/*
 * For each node, its distance from the nearest leaf: a switch with at least `share` of the hosts
 * that a typical switch with hosts has. Adapters are at 0, leaves at 1.
 */
uint16_t *snapshot_levels(const struct snapshot *snapshot, double share);
