#include "daemon/workers.h"

#include <pthread.h>

/* POSIX locks rather than GLib's, whose ordering ThreadSanitizer cannot see. */
struct worker {
	struct workers *all;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	GQueue waiting, ran; /* under the lock; the job that is running is still in `waiting` */
	bool stopping;	     /* under the lock */
	unsigned uncollected;
};

struct workers {
	struct job_runner runner;
	struct worker workers[JOB_QUEUES];
	void (*wake)(void *context);
	void *context;
};

static void *work(void *data)
{
	struct worker *worker = data;

	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping || worker->waiting.length) {
		struct job *job = g_queue_peek_head(&worker->waiting);

		if (!job) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		job->run(job);
		pthread_mutex_lock(&worker->lock);
		g_queue_push_tail_link(&worker->ran, g_queue_pop_head_link(&worker->waiting));
		pthread_cond_broadcast(&worker->changed);
		worker->all->wake(worker->all->context);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

static void submit(struct job_runner *runner, enum job_queue queue, struct job *job)
{
	struct worker *worker = &((struct workers *)runner)->workers[queue];

	worker->uncollected++;
	pthread_mutex_lock(&worker->lock);
	g_queue_push_tail(&worker->waiting, job);
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

struct workers *workers_new(void (*wake)(void *context), void *context)
{
	struct workers *workers = g_new0(struct workers, 1);

	*workers = (struct workers){ .runner = { submit }, .wake = wake, .context = context };
	for (unsigned queue = 0; queue < JOB_QUEUES; queue++) {
		struct worker *worker = &workers->workers[queue];

		worker->all = workers;
		pthread_mutex_init(&worker->lock, NULL);
		pthread_cond_init(&worker->changed, NULL);
		if (pthread_create(&worker->thread, NULL, work, worker) != 0)
			g_error("cannot start a worker thread");
	}
	return workers;
}

struct job_runner *workers_runner(struct workers *workers)
{
	return &workers->runner;
}

static struct job *take_job_that_ran(struct worker *worker)
{
	if (!worker->uncollected)
		return NULL;
	pthread_mutex_lock(&worker->lock);

	struct job *job = g_queue_pop_head(&worker->ran);

	pthread_mutex_unlock(&worker->lock);
	worker->uncollected -= job != NULL;
	return job;
}

void workers_collect(struct workers *workers)
{
	for (unsigned queue = 0; queue < JOB_QUEUES; queue++) {
		for (struct job *job; (job = take_job_that_ran(&workers->workers[queue]));) {
			job->finish(job);
			job->free(job);
		}
	}
}

bool workers_busy(const struct workers *workers, enum job_queue queue)
{
	return workers->workers[queue].uncollected > 0;
}

void workers_flush(struct workers *workers, enum job_queue queue)
{
	struct worker *worker = &workers->workers[queue];

	pthread_mutex_lock(&worker->lock);
	while (worker->waiting.length)
		pthread_cond_wait(&worker->changed, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
}

bool workers_flush_within(struct workers *workers, unsigned limit_ms)
{
	gint64 end_us = g_get_real_time() + limit_ms * G_TIME_SPAN_MILLISECOND;
	const struct timespec end = { end_us / G_USEC_PER_SEC, end_us % G_USEC_PER_SEC * 1000 };
	bool all_ran = true;

	for (unsigned queue = 0; queue < JOB_QUEUES; queue++) {
		struct worker *worker = &workers->workers[queue];
		int status = 0;

		pthread_mutex_lock(&worker->lock);
		while (worker->waiting.length && !status)
			status = pthread_cond_timedwait(&worker->changed, &worker->lock, &end);
		all_ran &= !worker->waiting.length;
		pthread_mutex_unlock(&worker->lock);
	}
	return all_ran;
}

void workers_free(struct workers *workers)
{
	for (unsigned queue = 0; queue < JOB_QUEUES; queue++) {
		struct worker *worker = &workers->workers[queue];

		pthread_mutex_lock(&worker->lock);
		worker->stopping = true;
		pthread_cond_broadcast(&worker->changed);
		pthread_mutex_unlock(&worker->lock);
		pthread_join(worker->thread, NULL);
		for (struct job *job; (job = take_job_that_ran(worker));)
			job->free(job);
		pthread_cond_destroy(&worker->changed);
		pthread_mutex_destroy(&worker->lock);
	}
	g_free(workers);
}
