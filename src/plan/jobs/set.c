#include "plan/jobs/set.h"

#include "base/error.h"
#include "base/guid_map.h"

struct job_set *job_set_new(void)
{
	struct job_set *set = g_atomic_rc_box_new0(struct job_set);

	set->specs = g_ptr_array_new_with_free_func((GDestroyNotify)job_spec_unref);
	set->traffic = job_list_new();
	return set;
}

struct job_set *job_set_ref(const struct job_set *set)
{
	return g_atomic_rc_box_acquire((struct job_set *)set);
}

static void set_clear(void *data)
{
	struct job_set *set = data;

	g_ptr_array_unref(set->specs);
	g_ptr_array_unref(set->traffic);
}

void job_set_unref(struct job_set *set)
{
	if (set)
		g_atomic_rc_box_release_full(set, set_clear);
}

static void append(struct job_set *set, const struct job_spec *spec)
{
	g_ptr_array_add(set->specs, job_spec_ref(spec));
	g_ptr_array_add(set->traffic, job_traffic_ref(spec->traffic));
}

uint32_t job_set_find(const struct job_set *set, const char *name)
{
	for (unsigned i = 0; i < set->specs->len; i++)
		if (g_str_equal(job_set_at(set, i)->name, name))
			return i;
	return NO_INDEX;
}

/* Marks a job's members as taken, unless one of them is. */
static bool claim(GHashTable *taken, const struct job_traffic *traffic)
{
	for (uint32_t i = 0; i < traffic->ports->len; i++)
		if (job_traffic_port(traffic, i)->member &&
		    guid_map_get(taken, job_traffic_port(traffic, i)->guid) != NO_INDEX)
			return false;
	for (uint32_t i = 0; i < traffic->ports->len; i++)
		if (job_traffic_port(traffic, i)->member)
			guid_map_set(taken, job_traffic_port(traffic, i)->guid, i);
	return true;
}

struct job_set *job_set_of(const GPtrArray *specs)
{
	struct job_set *set = job_set_new();
	g_autoptr(GHashTable) taken = guid_map_new();
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree bool *runs = g_new0(bool, specs->len + 1);

	for (unsigned i = specs->len; i-- > 0;) {
		const struct job_spec *spec = specs->pdata[i];

		runs[i] = g_hash_table_add(names, spec->name) && claim(taken, spec->traffic);
	}
	for (unsigned i = 0; i < specs->len; i++)
		if (runs[i])
			append(set, specs->pdata[i]);
	return set;
}

struct job_set *job_set_with(const struct job_set *set, const struct job_spec *spec, GError **error)
{
	g_autoptr(GPtrArray) specs = g_ptr_array_new();
	uint64_t flows = 0;

	g_ptr_array_extend(specs, set->specs, NULL, NULL);
	g_ptr_array_add(specs, (struct job_spec *)spec);

	struct job_set *larger = job_set_of(specs);

	for (unsigned i = 0; i < larger->specs->len; i++)
		flows += job_set_at(larger, i)->own_flows;
	if (larger->specs->len <= JOBS_MAX && flows <= JOBS_FLOWS_MAX)
		return larger;
	job_set_unref(larger);
	error_set_code(error, ERROR_BUSY,
		       "at most %d jobs run at once, with %d flows from files in all", JOBS_MAX,
		       JOBS_FLOWS_MAX);
	return NULL;
}

struct job_set *job_set_without(const struct job_set *set, const char *name)
{
	struct job_set *smaller = job_set_new();

	for (unsigned i = 0; i < set->specs->len; i++)
		if (!g_str_equal(job_set_at(set, i)->name, name))
			append(smaller, job_set_at(set, i));
	return smaller;
}

GPtrArray *job_set_subtract(const struct job_set *set, const struct job_set *other)
{
	g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
	GPtrArray *rest = g_ptr_array_new();

	for (unsigned i = 0; i < other->specs->len; i++)
		g_hash_table_add(others, other->specs->pdata[i]);
	for (unsigned i = 0; i < set->specs->len; i++)
		if (!g_hash_table_contains(others, set->specs->pdata[i]))
			g_ptr_array_add(rest, set->specs->pdata[i]);
	return rest;
}

int64_t job_set_next_time(const struct job_set *set, int64_t wall_us)
{
	return set->specs->len ? MAX(wall_us, job_set_at(set, set->specs->len - 1)->started_us + 1)
			       : wall_us;
}
