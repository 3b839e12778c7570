/*
 * Apply makes the devices hold the plan. It hears discovery's news, brings the plan up to date, and
 * writes what the ledger shows to differ from it. The core's thread only.
 */
#pragma once

#include "apply/congestion_sender.h"
#include "apply/pass.h"

/* All of it outlives the struct apply. */
struct apply_host {
	struct discovery *discovery;
	struct requester *requester;
	struct store *store;
	struct published *published;
	struct sa *sa;
	struct job_runner *jobs;
	unsigned routing_threads;
};

struct apply {
	struct parts parts;
	struct pass pass;
	struct congestion_sender congestion;
	uint64_t rekeying_due_us;
};

struct apply *apply_new(const struct apply_host *host);
void apply_free(struct apply *apply);

/* Call when the context has new settings, while the former ones are still there. */
void apply_configure(struct apply *apply, const struct settings *former);

/* Call when the context's settings have the tenants of another manager's copy. */
void apply_follow_tenants(struct apply *apply);

/* Returns true if it moved on, so that it should be called again after the walkers' turn. */
bool apply_run(struct apply *apply, enum pass_leave leave);

/* Call last in each turn. Sends what goes by LID, and returns when apply next has work. */
uint64_t apply_finish_turn(struct apply *apply);

/* No pass, job or write is under way or due at once. */
bool apply_is_settled(const struct apply *apply);
