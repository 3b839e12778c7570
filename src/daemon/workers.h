/*
 * Workers run the jobs of base/job.h, with a thread for each queue. All calls belong to the core's
 * thread.
 */
#pragma once

#include "base/base.h"
#include "base/job.h"

struct workers;

/* `wake` is called on a worker thread whenever a job has run. */
struct workers *workers_new(void (*wake)(void *context), void *context);
struct job_runner *workers_runner(struct workers *workers);

/* Finishes and frees the jobs that have run. */
void workers_collect(struct workers *workers);

/* Whether a job was submitted and not yet collected. */
bool workers_busy(const struct workers *workers, enum job_queue queue);

/* Waits for all jobs to run, and frees them without finishing them. */
void workers_free(struct workers *workers);

/* Waits until the jobs of one queue have run. */
void workers_flush(struct workers *workers, enum job_queue queue);

/* The same for all queues. False if some job has not run after this long. */
bool workers_flush_within(struct workers *workers, unsigned limit_ms);
