#include "sm/dry_run/ratings.h"

#include "routing/rating.h"

struct rating_job {
	struct job job;
	struct ratings *ratings;
	struct routes *installed;
	struct routing_settings *settings;
	unsigned threads;
	bool any_installed;
	struct routes_rating of_installed, of_fresh;
};

static struct routes_rating rate(const struct routes *routes, unsigned threads)
{
	struct rating rating;

	rating_measure(routes, threads, &rating);

	struct routes_rating result = { true, rating.verdict.credit_loop, rating.unreachable_pairs,
					rating.bandwidth };

	rating_clear(&rating);
	return result;
}

static void run_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;
	struct lft_set blank = lft_set_new(job->installed->lfts.count);
	struct routing_request request = { job->installed->graph, job->settings, NULL, &blank, true,
					   job->threads };
	struct routing_result fresh = { 0 };

	if (job->any_installed)
		job->of_installed = rate(job->installed, job->threads);
	routing_run(&request, &fresh);
	if (fresh.routes) {
		job->of_fresh = rate(fresh.routes, job->threads);
		job->of_fresh.engine = g_intern_string(fresh.routes->engine);
	}
	routing_result_clear(&fresh);
	lft_set_clear(&blank);
}

static void finish_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;

	job->ratings->installed = job->of_installed;
	job->ratings->fresh = job->of_fresh;
	job->ratings->running = false;
}

static void free_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;

	routes_unref(job->installed);
	routing_settings_unref(job->settings);
	g_free(job);
}

void ratings_start(struct ratings *ratings, const struct routing_request *request)
{
	struct rating_job *job = g_new(struct rating_job, 1);

	*job = (struct rating_job){ { run_rating, finish_rating, free_rating },
				    ratings,
				    routes_new(request->graph),
				    routing_settings_ref(request->settings),
				    request->threads };
	for (uint32_t sw = 0; sw < request->installed->count; sw++) {
		job->installed->lfts.rows[sw] = lft_row_ref(request->installed->rows[sw]);
		job->any_installed |= request->installed->rows[sw] != NULL;
	}
	ratings->begun = ratings->running = true;
	ratings->jobs->submit(ratings->jobs, JOB_COMPUTE, &job->job);
}
