#include "routing/jobs/traffic.h"

struct job_traffic *job_traffic_new(void)
{
	struct job_traffic *traffic = g_atomic_rc_box_new0(struct job_traffic);

	traffic->ports = g_array_new(false, false, sizeof(struct job_port));
	traffic->flows = g_array_new(false, false, sizeof(struct job_flow));
	return traffic;
}

struct job_traffic *job_traffic_ref(const struct job_traffic *traffic)
{
	return g_atomic_rc_box_acquire((struct job_traffic *)traffic);
}

static void traffic_clear(void *data)
{
	struct job_traffic *traffic = data;

	g_array_unref(traffic->ports);
	g_array_unref(traffic->flows);
}

void job_traffic_unref(struct job_traffic *traffic)
{
	if (traffic)
		g_atomic_rc_box_release_full(traffic, traffic_clear);
}

GPtrArray *job_list_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)job_traffic_unref);
}

bool job_list_has(const GPtrArray *jobs, const struct job_traffic *traffic)
{
	return jobs && g_ptr_array_find((GPtrArray *)jobs, traffic, NULL);
}

bool job_lists_equal(const GPtrArray *a, const GPtrArray *b)
{
	unsigned count = job_list_count(a);

	return count == job_list_count(b) &&
	       (!count || memcmp(a->pdata, b->pdata, count * sizeof(*a->pdata)) == 0);
}
