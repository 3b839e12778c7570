/*
 * Most handlers answer with a report on a snapshot. These calls find the nodes that the operator
 * named, take the snapshot as the call's state, and run the report on a worker thread. The core's
 * thread only.
 */
#pragma once

#include "commands/call.h"
#include "report/snapshot.h"

/* What an argument names (struct target). If it names nothing, fails the call and returns NULL. */
GArray *call_find_nodes(struct call *call, const char *argument, enum naming naming);

/* Fails the call and returns false unless this manager is master, with the subnet up. */
bool snapshot_needs_master(struct call *call);

/* The same unless the whole fabric is known, as it also is to a standby. */
bool snapshot_needs_fabric(struct call *call);

/* The usual way: answers with a report, narrowed to the argument "node" if that is given. */
void snapshot_reply(struct call *call, unsigned parts, snapshot_report *report);

/*
 * The same in steps. The first waits while several other snapshots are held, and then runs `step`
 * with the snapshot in call->state.
 */
void snapshot_await(struct call *call, enum naming naming, unsigned parts, call_step *step);
void snapshot_run(struct call *call, snapshot_report *report, call_step *step);
void snapshot_answer(struct call *call);

/* On a standby, adds to a result how old its view is and where the master is. */
void call_note_standby(const struct call *call, json_t *result);

/* Replaces the call's snapshot with a new one of the same targets, without the optional parts. */
void snapshot_retake(struct call *call);
