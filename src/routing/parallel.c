#include "routing/parallel.h"

#include <stdatomic.h>

enum { STEPS_PER_WORKER = 500000, WORKERS_MAX = 16 };

struct loop {
	void (*run)(void *context, unsigned worker, uint32_t item);
	void *context;
	uint32_t count;
	atomic_uint next_item, next_worker;
};

unsigned parallel_workers(unsigned threads, uint64_t steps)
{
	uint64_t useful = MIN(steps / STEPS_PER_WORKER, WORKERS_MAX);

	return MAX(MIN(threads, useful), 1);
}

static void *work(void *data)
{
	struct loop *loop = data;
	unsigned worker = loop->next_worker++;

	for (uint32_t item = loop->next_item++; item < loop->count; item = loop->next_item++)
		loop->run(loop->context, worker, item);
	return NULL;
}

void parallel_for(unsigned workers, uint32_t count,
		  void (*run)(void *context, unsigned worker, uint32_t item), void *context)
{
	struct loop loop = { .run = run, .context = context, .count = count };
	GThread *threads[WORKERS_MAX];
	unsigned started = 0;

	/* If the system refuses a thread, the others do its share. */
	while (started + 1 < MIN(workers, WORKERS_MAX) &&
	       (threads[started] = g_thread_try_new("routing", work, &loop, NULL)))
		started++;
	work(&loop);
	while (started)
		g_thread_join(threads[--started]);
}
