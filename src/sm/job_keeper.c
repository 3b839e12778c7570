#include "sm/job_keeper.h"

#include "plan/jobs/stored.h"

/* Takes over the set. */
static void publish(struct job_keeper *keeper, struct job_set *jobs)
{
	job_set_unref(keeper->jobs);
	keeper->published->jobs = keeper->jobs = jobs;
	improver_follow_jobs(keeper->improver);
}

/* Two masters may have given one host to two jobs. The older must not return when the newer ends.
 */
static void read_document(struct job_keeper *keeper)
{
	g_autoptr(GPtrArray) beaten =
		g_ptr_array_new_with_free_func((GDestroyNotify)job_spec_unref);

	publish(keeper, jobs_load(keeper->documents, keeper->jobs, beaten));
	for (unsigned i = 0; i < beaten->len; i++)
		jobs_erase(keeper->documents, beaten->pdata[i]);
	keeper->merge_count = documents_merge_count(keeper->documents, JOBS_DOCUMENT);
}

void job_keeper_init(struct job_keeper *keeper, struct documents *documents,
		     struct published *published, struct improver *improver)
{
	*keeper = (struct job_keeper){ documents, published, improver, job_set_new() };
	read_document(keeper);
}

void job_keeper_clear(struct job_keeper *keeper)
{
	job_set_unref(keeper->jobs);
}

void job_keeper_run(struct job_keeper *keeper)
{
	if (keeper->merge_count != documents_merge_count(keeper->documents, JOBS_DOCUMENT))
		read_document(keeper);
}

void job_keeper_set(struct job_keeper *keeper, const struct job_set *jobs)
{
	g_autoptr(GPtrArray) ended = job_set_subtract(keeper->jobs, jobs);
	g_autoptr(GPtrArray) started = job_set_subtract(jobs, keeper->jobs);

	for (unsigned i = 0; i < ended->len; i++)
		jobs_erase(keeper->documents, ended->pdata[i]);
	for (unsigned i = 0; i < started->len; i++)
		jobs_store(keeper->documents, started->pdata[i]);
	publish(keeper, job_set_ref(jobs));
}
