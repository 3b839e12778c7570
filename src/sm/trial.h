/*
 * A trial is a takeover that undoes itself. The manager needs another one to take over from. It
 * hands back to that one if the subnet does not soon work as well as before, or if the operator
 * does not confirm in time. The core's thread only.
 */
#pragma once

#include "election/election.h"

struct sm_trial;

/* It lives as long as the election, and does nothing if `minutes` is 0. */
struct sm_trial *sm_trial_new(struct election *election, unsigned minutes);
void sm_trial_free(struct sm_trial *trial);

/* Call before each turn of the election, which could otherwise make us master of our own accord. */
void sm_trial_guard(struct sm_trial *trial);

/* Call last in each turn. `is_configured` says that the subnet is up and nothing is under way. */
void sm_trial_judge(struct sm_trial *trial, bool is_configured);
uint64_t sm_trial_deadline(const struct sm_trial *trial);

bool sm_trial_confirm(struct sm_trial *trial, GError **error);

/* Why the trial has ended and the election is stopping; NULL unless it has. */
const char *sm_trial_outcome(const struct sm_trial *trial);
