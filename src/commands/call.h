/*
 * A call is one run of a command in the daemon, on the core's thread. Before it returns, a handler
 * or a step either answers (call_reply, call_fail) or says what it waits for (call_await_*).
 */
#pragma once

#include "base/job.h"
#include "commands/event_ring.h"
#include "rpc/command.h"

struct call;
struct monitor;
struct recorder;
struct sim;
struct sm;
struct storage;

/* What the program lends the commands. It outlives every call. */
struct control_host {
	struct sm *sm;
	struct log *log;
	struct job_runner *jobs;
	const struct event_ring *events;
	struct monitor *monitor;
	struct recorder *recorder;
	struct sim *sim; /* NULL on a real fabric */
	uint64_t now_us; /* the core's clock, kept current by the program */
	uint64_t started_us;
	unsigned snapshots;	/* copies of the fabric that calls hold; start from 0 */
	unsigned plain_reports; /* those of them that only wait for the report thread */
	bool backlogged;	/* clients have much to read yet, so long answers must wait */
	int64_t wall_offset_us; /* add it to a time on the core's clock for time since 1970 */
	struct storage *storage;
	bool *flush_log; /* whether each log line is written at once; the console may change it */
};

/* Where a call's answers go. */
struct caller {
	bool may_change;
	bool tenants_only;
	bool may_run_jobs; /* though it may change nothing else */
	char who[64];	   /* for the record: a user, or "console" */
	GString *output;
	/* These append to `out` and touch nothing else, since they may run on a worker thread. */
	void (*write_item)(GString *out, const struct command *command, const json_t *item);
	/* Exactly one of `result` and `error` is not NULL. */
	void (*write_answer)(GString *out, const struct command *command, enum outcome outcome,
			     const json_t *result, const GError *error);
};

typedef void call_step(struct call *call);

struct call {
	struct control_host *host;
	const struct command *command;
	json_t *arguments;
	void *state;		   /* the handler's own, kept between steps... */
	GDestroyNotify free_state; /* ...and freed with this when the call ends, however it ends */

	uint64_t change_serial, change_give_up_us; /* see commands/durability.h */

	/* The rest belongs to call.c. */
	struct caller *caller; /* NULL once it has left */
	call_step *step;
	uint64_t ticket;
	uint64_t wake_us;
	bool job_running;
	bool answered;
};

/* For handlers. Those that take JSON take over the reference. */

/* A result that holds a long list is written out on a worker thread: share no part of it. */
void call_reply(struct call *call, json_t *result);
/* A result that is shown like any other, but gives exit status 1. */
void call_reply_bad_news(struct call *call, json_t *result);

/* With an error's own code, with a given one, and with the two commonest. */
void call_fail_with(struct call *call, const GError *error);
void call_refuse(struct call *call, enum error_code code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
#define call_fail(call, ...) call_refuse(call, ERROR_FAILED, __VA_ARGS__)
#define call_fail_usage(call, ...) call_refuse(call, ERROR_USAGE, __VA_ARGS__)

/* Frees the call's state, and keeps this in its place. Returns it. */
void *call_set_state(struct call *call, void *state, GDestroyNotify free_state);

/* Sends one item ahead of the result. A reader that falls far behind is disconnected. */
void call_stream(struct call *call, json_t *item);

/* Runs `step` once sm_status.served has reached the ticket. */
void call_await_ticket(struct call *call, uint64_t ticket, call_step *step);

/* Runs `step` after every turn of the core, and at `wake_us` (or NEVER), until it answers. */
void call_await_turns(struct call *call, uint64_t wake_us, call_step *step);

/* Runs `work` on call->state on a worker thread, and then `step` on the core's. */
void call_await_job(struct call *call, enum job_queue queue, void (*work)(void *state),
		    call_step *step);

/* The same on the history's thread, once all that has happened so far is written. */
void call_await_history(struct call *call, void (*work)(void *state), call_step *step);

/* For the program. */

/* Checks permission and arguments, and runs the handler, which may answer at once. */
struct call *call_start(struct control_host *host, struct caller *caller,
			const struct command *command, call_step *handle, const json_t *arguments);

/* After each turn of the core. Returns when it must next be called at the latest. */
uint64_t call_advance(struct call *call);

/* Whether the whole answer is in the caller's output. */
bool call_is_over(const struct call *call);

/* Also before the answer, if the caller left. */
void call_free(struct call *call);
