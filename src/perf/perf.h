/*
 * The performance manager polls port counters, works out their rates, and raises findings about
 * the links' health. It runs on the core's thread and does no I/O but sending. Its queries have
 * their own small window, and each call does a bounded amount of work.
 */
#pragma once

#include "fabric/findings.h"
#include "mad/requester.h"
#include "perf/address.h"
#include "perf/status.h"
#include "plan/published.h"

struct perf;

struct perf *perf_new(const struct published *view, struct requester *requester, struct log *log,
		      struct findings *findings);
void perf_free(struct perf *perf);

/* Does a slice of what is due; returns when it next has work, which may be `now_us`. */
uint64_t perf_run(struct perf *perf, uint64_t now_us);

/* A pass ended that changed something, or the view's settings or `serving` changed. */
void perf_refresh(struct perf *perf);

struct perf_status perf_status(const struct perf *perf);
void perf_set_options(struct perf *perf, const struct perf_options *options);

/* Asks for a sweep, even with polling off. It has ended once perf_status.sweeps is the result. */
uint64_t perf_sweep(struct perf *perf);

/* Counts from zero again, without touching the devices. */
void perf_reset_counters(struct perf *perf, uint64_t now_us);
void perf_forget_absent(struct perf *perf);
void perf_forget_redirections(struct perf *perf);

/* Where an end port's agent asked to be addressed, or NULL. */
const struct mad_address *perf_redirection(const struct perf *perf, uint32_t port);

void perf_set_observer(struct perf *perf, struct perf_observer observer);

/* A struct perf_firmware for each node that is present and was read, by model, version and name. */
GArray *perf_firmware(const struct perf *perf);

/* False if the port was never read. */
bool perf_reading(const struct perf *perf, uint32_t port, struct perf_reading *reading);
