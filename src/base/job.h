/*
 * A job is work that must not hold up the core's thread, such as routing or writing a file. Make
 * the job the first member of a struct that also holds its input and its result.
 */
#pragma once

enum job_queue {
	JOB_COMPUTE,	/* routing and verification */
	JOB_DISK,	/* file writes */
	JOB_REPORT,	/* answers to the operator, which must not delay a repair */
	JOB_BACKGROUND, /* better routes, for which no repair waits */
	JOB_QUEUES,
};

struct job {
	/* On a worker thread; touches only the job's own, immutable input and its result. */
	void (*run)(struct job *job);
	/* On the core's thread, after run: records the result. Skipped if the runner stops first.
	 */
	void (*finish)(struct job *job);
	/* Always called, last. */
	void (*free)(struct job *job);
};

/* Jobs of one queue run one at a time, in order. None runs or finishes inside submit. */
struct job_runner {
	void (*submit)(struct job_runner *runner, enum job_queue queue, struct job *job);
};
