#include "support/jobs.h"

enum { HOPS_MAX = 64 };

/* Fills in the ports that a flow leaves by, the source's own first. 0 if it does not arrive. */
typedef unsigned path_finder(const void *world, uint64_t source, uint64_t target, uint32_t *links);

struct count {
	const void *world;
	path_finder *find;
	double *loads;
	bool *used; /* by the job that is rated */
	bool marking;
};

static void add_flow(struct count *count, const struct job_traffic *job, uint32_t source,
		     uint32_t target, double weight)
{
	uint32_t links[HOPS_MAX + 1];
	unsigned length = count->find(count->world, job_traffic_port(job, source)->guid,
				      job_traffic_port(job, target)->guid, links);

	for (unsigned i = 0; i < length; i++) {
		count->loads[links[i]] += weight;
		count->used[links[i]] |= count->marking;
	}
}

static double speed_of(const void *world, path_finder *find, uint32_t link_count,
		       const GPtrArray *jobs, unsigned index)
{
	g_autofree double *loads = g_new0(double, link_count);
	g_autofree bool *used = g_new0(bool, link_count);
	double most = 0;

	for (unsigned j = 0; j < jobs->len; j++) {
		const struct job_traffic *job = jobs->pdata[j];
		struct count count = { world, find, loads, used, j == index };
		uint32_t size = job->ports->len;

		for (unsigned i = 0; i < job->flows->len; i++) {
			const struct job_flow *flow =
				&g_array_index(job->flows, struct job_flow, i);

			add_flow(&count, job, flow->source, flow->target, flow->weight);
		}
		for (uint32_t pair = 0; job->all_to_all > 0 && pair < size * size; pair++)
			if (pair / size != pair % size)
				add_flow(&count, job, pair / size, pair % size,
					 job->all_to_all / (size - 1));
	}
	for (uint32_t link = 0; link < link_count; link++)
		most = MAX(most, used[link] ? loads[link] : 0);
	return most > 0 ? 1 / most : 0;
}

static const struct graph_endpoint *endpoint_with(const struct graph *graph, uint64_t guid)
{
	for (uint32_t i = 0; i < graph->endpoint_count; i++)
		if (graph->endpoints[i].guid == guid)
			return &graph->endpoints[i];
	return NULL;
}

static unsigned path_in_routes(const void *world, uint64_t source, uint64_t target, uint32_t *links)
{
	const struct routes *routes = world;
	const struct graph *graph = routes->graph;
	const struct graph_endpoint *from = endpoint_with(graph, source),
				    *to = endpoint_with(graph, target);
	unsigned length = 0;

	if (!from || !to)
		return 0;
	links[length++] = graph->port_count + (from - graph->endpoints);
	for (uint32_t sw = from->sw; sw != NO_INDEX; sw = graph->ports[links[length++]].peer) {
		INVARIANT(length < HOPS_MAX);
		links[length] = graph->switches[sw].first_port + routes_port(routes, sw, to->lid);
	}
	return length;
}

double job_speed_in_routes(const struct routes *routes, const GPtrArray *jobs, unsigned index)
{
	return speed_of(routes, path_in_routes,
			routes->graph->port_count + routes->graph->endpoint_count, jobs, index);
}

static uint32_t port_with(const struct sim *sim, uint64_t guid)
{
	for (uint32_t port = 0; port < sim_port_count(sim); port++)
		if (sim_port(sim, port)->guid == guid &&
		    sim_port(sim, port)->info.state == LINK_ACTIVE)
			return port;
	return NO_INDEX;
}

static unsigned path_in_sim(const void *world, uint64_t source, uint64_t target, uint32_t *links)
{
	const struct sim *sim = world;
	uint32_t to = port_with(sim, target);

	links[0] = port_with(sim, source);
	for (unsigned length = 1; to != NO_INDEX && links[0] != NO_INDEX && length < HOPS_MAX;
	     length++) {
		uint32_t entry = sim_port(sim, links[length - 1])->peer;

		if (entry == to || entry == NO_INDEX)
			return entry == to ? length : 0;

		const struct sim_node *node = sim_node(sim, sim_port(sim, entry)->node);
		unsigned number = node->info.type == NODE_SWITCH
					  ? sim_lft(node, sim_port(sim, to)->info.lid)
					  : LFT_DROP;

		if (number > node->info.port_count)
			return 0;
		links[length] = sim_port_of(sim, sim_port(sim, entry)->node, number);
	}
	return 0;
}

double job_speed_in_sim(const struct sim *sim, const GPtrArray *jobs, unsigned index)
{
	return speed_of(sim, path_in_sim, sim_port_count(sim), jobs, index);
}

const struct job_spec *manager_start_job(struct manager *manager, const char *name,
					 const char *hosts, const char *pattern)
{
	const struct job_set *running = sm_jobs(manager->sm);
	struct job_order order = { name, (const char *[]){ hosts, NULL }, pattern,
				   .wall_us = job_set_next_time(
					   running, (int64_t)sim_now(manager->scenario->sim)) };
	struct job_spec *spec = job_spec_resolve(sm_fabric(manager->sm), &order, NULL);

	if (!spec)
		return NULL;

	struct job_set *jobs = job_set_with(running, spec, NULL);

	sm_set_jobs(manager->sm, jobs);
	job_set_unref(jobs);
	job_spec_unref(spec);
	return job_set_at(sm_jobs(manager->sm), sm_jobs(manager->sm)->specs->len - 1);
}

void manager_end_job(struct manager *manager, const char *name)
{
	struct job_set *jobs = job_set_without(sm_jobs(manager->sm), name);

	sm_set_jobs(manager->sm, jobs);
	job_set_unref(jobs);
}
