/*
 * The monitor watches the manager for the operator. It records what happens, has the cabling
 * inspected after each change, and drains bad links if it may. The manager does not know of it, and
 * never waits for it. The core's thread.
 */
#pragma once

#include "monitor/recorder.h"

struct monitor;

/* Reports run on `jobs`. Takes over the recorder. */
struct monitor *monitor_new(struct recorder *recorder, struct job_runner *jobs, struct log *log);

/* Only once the job runners will finish no more jobs. */
void monitor_free(struct monitor *monitor);

/* After each turn of the core. Returns when it next needs one. */
uint64_t monitor_run(struct monitor *monitor, uint64_t now_us, int64_t wall_offset_us);

/* Records at once what it would have waited with, so that a query finds it. */
void monitor_catch_up(struct monitor *monitor);

/* When the manager took its present role. A standby has not looked at the fabric since. */
uint64_t monitor_role_since_us(const struct monitor *monitor);

/* Whether the findings take in every change so far. */
bool monitor_is_current(const struct monitor *monitor);

/* Takes the cable that the port has lost out of the inventory. A node goes with its last cable. */
void monitor_forget(struct monitor *monitor, uint32_t port);

/* Drains a link or a switch, or ends that, and records who did so and why. Gives sm_drain's ticket.
 */
uint64_t monitor_drain(struct monitor *monitor, uint32_t port, bool drained, const char *who,
		       const char *reason);
