/*
 * The manager's files in the cache folder. They are changed in memory, and saved by jobs on the
 * disk queue. Each file has at most one save under way, so a disk that stalls costs no memory, and
 * nobody waits for it longer than a moment. The core's thread only.
 */
#pragma once

#include "base/job.h"
#include "fabric/context.h"
#include "state/drain_list.h"
#include "state/inherited_pkeys.h"
#include "state/keyring.h"
#include "state/storage.h"

struct store {
	struct guid2lid *lids;
	struct guid2mkey *m_keys;
	struct neighbors *neighbors;
	struct keyring *keyring;
	struct drain_list *drains;
	struct inherited_pkeys *inherited;

	struct context *context;
	struct storage *storage;
	struct job_runner *jobs;
	unsigned saving;    /* a bit for each file that has a job */
	unsigned postponed; /* likewise: it changed again meanwhile */
	bool policy_dirty, policy_was_retried;
	bool failed;	      /* since the last save began */
	bool reloading;	      /* the LIDs are being read */
	uint64_t progress_us; /* when the disk was last given work while idle, or ended some */
	uint64_t retry_us;
};

/* Reads the files, on the caller's thread. */
struct store *store_load(struct context *context, struct storage *storage, struct job_runner *jobs,
			 GError **error);
void store_free(struct store *store);

/* Starts writing whatever changed. */
void store_save(struct store *store);

/* Starts taking the LIDs from disk again, for an operator who keeps that file up to date. */
void store_reload_lids(struct store *store);

/* Call with new settings. If the loader could not store their policy, the store keeps trying. */
void store_follow_policy(struct store *store);

/* Tries again after a failure, and reports a stall. Returns when it next has work. */
uint64_t store_run(struct store *store);

/* Whether the disk is at work, and has not been at it for so long that nobody should wait. */
bool store_is_busy(const struct store *store);

/* Whether it is busy with something that planning needs: the keyring or the LIDs. */
bool store_holds_planning(const struct store *store);

/* Whether nothing is being saved or waits for another try. */
bool store_is_saved(const struct store *store);
bool store_keyring_is_saved(const struct store *store);
