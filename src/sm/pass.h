/*
 * A pass takes the nodes that changed through one fixed list of phases. Bring-up, repair, reload,
 * restart and takeover are all passes; they differ in how much there is to do.
 */
#pragma once

#include "sm/sm.h"

struct pass *pass_new(void);
void pass_free(struct pass *pass);

/* Ask for another pass: now, by some time, for a node, or for every node. */
void pass_want(struct sm *sm);
void pass_want_by(struct sm *sm, uint64_t time_us);
void pass_want_node(struct sm *sm, uint32_t node);
void pass_want_all(struct sm *sm);

/* Something was read: asks for a pass if one may have skipped work for want of it. */
void pass_resume(struct sm *sm);

/* Adds to the pass that is under way, between two of its phases. */
void pass_include(struct sm *sm, uint32_t node);
void pass_include_all(struct sm *sm);

/* Asks for a pass, and returns the ticket that it will serve. */
uint64_t pass_ticket(struct sm *sm);

/* This pass changed routes or link states, which is worth announcing. */
void pass_note_progress(struct sm *sm);

/* Returns true if it moved on, so that there may be more to send. */
bool pass_run(struct sm *sm);
uint64_t pass_deadline(const struct sm *sm);
void pass_cancel(struct sm *sm);

bool pass_has_begun(const struct sm *sm); /* since we became master */
bool pass_is_running(const struct sm *sm);
uint64_t pass_age_us(const struct sm *sm); /* of the one that is running */
bool pass_is_pending(const struct sm *sm);
void pass_describe(const struct sm *sm, struct sm_status *status);
