/* Helpers for scenarios with several managers. */
#pragma once

#include "support/check.h"
#include "support/scenario.h"

enum sm_state rival_state(const struct manager *manager);

/* The open finding of this name, or NULL. */
const struct finding *rival_finding(const struct manager *manager, const char *name);

/* Runs until this manager is the only master and has the subnet up; gives the time or NEVER. */
uint64_t rival_time_to_rule(struct manager *manager, uint64_t limit_us);

/* Settles, with a clean audit and this manager as master. */
#define assert_rules(manager)                                                    \
	do {                                                                     \
		assert_true(rival_time_to_rule(manager, SECONDS(5)) != NEVER);   \
		assert_settles((manager)->scenario);                             \
		assert_ptr_equal(scenario_master((manager)->scenario), manager); \
	} while (0)

/* Like a stopped process: it keeps IsSM, but nothing that it sends gets out. NULL ends that. */
void rivals_gag(struct scenario *scenario, struct manager *manager);

struct sim_port *rivals_port(const struct scenario *scenario, const char *name);

/* Every port's LID, as text to compare and then free. */
char *rivals_lids(const struct scenario *scenario);

#define assert_lids(scenario, expected)                       \
	do {                                                  \
		g_autofree char *now = rivals_lids(scenario); \
		assert_string_equal(now, expected);           \
	} while (0)
