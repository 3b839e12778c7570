#include "sm/dry_run/ratings.h"

#include "routing/rating.h"

struct rating_job {
	struct job job;
	struct ratings *ratings;
	struct routes *installed;
	struct routing_settings *settings;
	unsigned threads;
	const char *title; /* of the installed routes; NULL if there are none */
	GPtrArray *lines;
};

static void rate(const char *title, const struct routes *routes, struct rating_job *job)
{
	struct rating rating;

	rating_measure(routes, job->threads, &rating);
	g_ptr_array_add(
		job->lines,
		g_strdup_printf("%s: %s, %" PRIu64 " unreachable pairs, bandwidth %.3f", title,
				rating.verdict.credit_loop ? "a credit loop" : "no credit loop",
				rating.unreachable_pairs, rating.bandwidth));
	rating_clear(&rating);
}

static void run_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;
	struct lft_set blank = lft_set_new(job->installed->lfts.count);
	struct routing_request request = { job->installed->graph, job->settings, NULL, &blank, true,
					   job->threads };
	struct routing_result fresh = { 0 };

	if (job->title)
		rate(job->title, job->installed, job);
	else
		g_ptr_array_add(job->lines, g_strdup("Installed routes: none in use"));
	routing_run(&request, &fresh);
	if (fresh.routes) {
		g_autofree char *title =
			g_strdup_printf("Weft's own routes (%s)", fresh.routes->engine);

		rate(title, fresh.routes, job);
	}
	routing_result_clear(&fresh);
	lft_set_clear(&blank);
}

static void finish_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;

	g_ptr_array_extend_and_steal(job->ratings->lines, g_steal_pointer(&job->lines));
	job->ratings->running = false;
}

static void free_rating(struct job *base)
{
	struct rating_job *job = (struct rating_job *)base;

	routes_unref(job->installed);
	routing_settings_unref(job->settings);
	g_clear_pointer(&job->lines, g_ptr_array_unref);
	g_free(job);
}

void ratings_start(struct ratings *ratings, const struct routing_request *request, bool new_lids)
{
	struct rating_job *job = g_new(struct rating_job, 1);

	*job = (struct rating_job){ { run_rating, finish_rating, free_rating },
				    ratings,
				    routes_new(request->graph),
				    routing_settings_ref(request->settings),
				    request->threads,
				    .lines = g_ptr_array_new_with_free_func(g_free) };
	for (uint32_t sw = 0; sw < request->installed->count; sw++) {
		job->installed->lfts.rows[sw] = lft_row_ref(request->installed->rows[sw]);
		if (request->installed->rows[sw])
			job->title = new_lids
					     ? "Installed routes, on one lane and with the new LIDs"
					     : "Installed routes, on one lane";
	}
	ratings->begun = ratings->running = true;
	ratings->jobs->submit(ratings->jobs, JOB_COMPUTE, &job->job);
}
