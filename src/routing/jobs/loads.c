#include "routing/jobs/loads.h"

#include "base/guid_map.h"
#include "routing/verify/lid_set.h"

#include <stdlib.h>

struct builder {
	struct job_loads *loads;
	GHashTable *endpoint_of_guid;
	double *sent, *received;  /* for each endpoint, by all jobs */
	uint32_t *sender_of_node; /* where a node's weight last went in loads->senders */
	double least_weight;	  /* in the job in hand */
	uint32_t *endpoints;	  /* for each port of the job in hand, or NO_INDEX */
};

/* Adds to the range that ends the list of senders, in which each node stands once. */
static void add_sender(struct builder *builder, struct sender_range *range, uint32_t endpoint,
		       double weight)
{
	GArray *senders = builder->loads->senders;
	struct sender sender = { net_node_of(builder->loads->net, endpoint) };
	uint32_t *place = &builder->sender_of_node[sender.node];

	if (range->first == range->end)
		range->first = range->end = senders->len;
	if (*place < range->first || *place >= range->end ||
	    g_array_index(senders, struct sender, *place).node != sender.node) {
		*place = range->end++;
		g_array_append_val(senders, sender);
	}
	g_array_index(senders, struct sender, *place).weight += weight;
	builder->least_weight = MIN(builder->least_weight, weight);
}

/* All members of a rail share one range of senders. `members` hold a rail and a port's index. */
static void add_rail(struct builder *builder, const struct job_traffic *traffic,
		     const uint64_t *members, uint32_t count, struct destination *destinations)
{
	struct sender_range range = { 0 };

	for (uint32_t i = 0; count > 1 && i < count; i++) {
		uint32_t endpoint = builder->endpoints[(uint32_t)members[i]];

		add_sender(builder, &range, endpoint, traffic->all_to_all / (count - 1));
		builder->sent[endpoint] += traffic->all_to_all;
		builder->received[endpoint] += traffic->all_to_all;
	}
	for (uint32_t i = 0; i < count; i++)
		destinations[(uint32_t)members[i]].senders[0] = range;
}

static void add_all_to_all(struct builder *builder, const struct job_traffic *traffic,
			   struct destination *destinations)
{
	g_autofree uint64_t *members = g_new(uint64_t, traffic->ports->len + 1);
	uint32_t count = 0;

	for (uint32_t i = 0; i < traffic->ports->len; i++)
		if (job_traffic_port(traffic, i)->member && builder->endpoints[i] != NO_INDEX)
			members[count++] = (uint64_t)job_traffic_port(traffic, i)->rail << 32 | i;
	qsort(members, count, sizeof(*members), compare_u64);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && members[end] >> 32 == members[first] >> 32)
			end++;
		add_rail(builder, traffic, members + first, end - first, destinations);
	}
}

static void add_flows(struct builder *builder, const struct job_traffic *traffic,
		      struct destination *destinations)
{
	const struct job_flow *flows = (const struct job_flow *)traffic->flows->data;
	g_autofree uint32_t *first = g_new(uint32_t, traffic->ports->len + 1);
	g_autofree uint32_t *next = g_new(uint32_t, traffic->flows->len + 1);

	memset(first, 0xff, traffic->ports->len * sizeof(*first));
	for (uint32_t i = traffic->flows->len; i-- > 0;) {
		next[i] = first[flows[i].target];
		first[flows[i].target] = i;
	}
	for (uint32_t port = 0; port < traffic->ports->len; port++) {
		uint32_t target = builder->endpoints[port];

		for (uint32_t i = first[port]; target != NO_INDEX && i != NO_INDEX; i = next[i]) {
			uint32_t source = builder->endpoints[flows[i].source];

			if (source == NO_INDEX || source == target)
				continue;
			add_sender(builder, &destinations[port].senders[1], source,
				   flows[i].weight);
			builder->sent[source] += flows[i].weight;
			builder->received[target] += flows[i].weight;
		}
	}
}

static void list_by_lid(const struct job_loads *loads, struct job_load *job)
{
	uint32_t count = job->end_destination - job->first_destination;

	job->by_lid = g_new(uint64_t, count + 1);
	for (uint32_t i = 0, index = job->first_destination; i < count; i++, index++)
		job->by_lid[i] = (uint64_t)job_loads_destination(loads, index)->lid << 32 | index;
	qsort(job->by_lid, count, sizeof(*job->by_lid), compare_u64);
}

static void add_job(struct builder *builder, struct job_load *job)
{
	struct job_loads *loads = builder->loads;
	const struct job_traffic *traffic = job->traffic;
	g_autofree struct destination *destinations =
		g_new0(struct destination, traffic->ports->len + 1);
	g_autofree uint32_t *endpoints = g_new(uint32_t, traffic->ports->len + 1);

	builder->endpoints = endpoints;
	builder->least_weight = G_MAXDOUBLE;
	for (uint32_t i = 0; i < traffic->ports->len; i++) {
		endpoints[i] =
			guid_map_get(builder->endpoint_of_guid, job_traffic_port(traffic, i)->guid);
		job->absent += endpoints[i] == NO_INDEX;
	}
	if (traffic->all_to_all > 0)
		add_all_to_all(builder, traffic, destinations);
	add_flows(builder, traffic, destinations);
	job->first_destination = loads->destinations->len;
	for (uint32_t i = 0; i < traffic->ports->len; i++) {
		if (endpoints[i] == NO_INDEX)
			continue;
		destinations[i].node = net_node_of(loads->net, endpoints[i]);
		destinations[i].lid = loads->net->graph->endpoints[endpoints[i]].lid;
		destinations[i].member = job_traffic_port(traffic, i)->member;
		g_array_append_val(loads->destinations, destinations[i]);
	}
	job->end_destination = loads->destinations->len;
	job->least_weight = builder->least_weight;
	list_by_lid(loads, job);
	builder->endpoints = NULL;
}

static void add_jobs(struct job_loads *loads, const GPtrArray *jobs)
{
	const struct net *net = loads->net;
	g_autoptr(GHashTable) endpoint_of_guid = guid_map_new();
	g_autofree double *sent = g_new0(double, net->graph->endpoint_count + 1);
	g_autofree double *received = g_new0(double, net->graph->endpoint_count + 1);
	g_autofree uint32_t *sender_of_node = g_new0(uint32_t, net->node_count + 1);
	struct builder builder = { loads, endpoint_of_guid, sent, received, sender_of_node };

	for (uint32_t target = 0; target < net->target_count; target++)
		if (net_target(net, target)->kind != ENDPOINT_SWITCH)
			guid_map_set(endpoint_of_guid, net_target(net, target)->guid,
				     net->targets[target]);
	for (unsigned i = 0; i < loads->job_count; i++) {
		loads->jobs[i].traffic = jobs->pdata[i];
		loads->jobs[i].channels = g_array_new(false, false, sizeof(uint32_t));
		add_job(&builder, &loads->jobs[i]);
	}
	for (struct job_load *job = loads->jobs; job < loads->jobs + loads->job_count; job++) {
		for (uint32_t i = job->first_destination; i < job->end_destination; i++) {
			uint32_t endpoint =
				net->graph->endpoint_of_lid[job_loads_destination(loads, i)->lid];

			job->host_load =
				MAX(job->host_load, MAX(sent[endpoint], received[endpoint]));
		}
	}
}

static bool has_lid_in(const struct job_loads *loads, const struct job_load *job,
		       const uint64_t *lids)
{
	for (uint32_t i = job->first_destination; i < job->end_destination; i++)
		if (lid_set_has(lids, job_loads_destination(loads, i)->lid))
			return true;
	return false;
}

/* `scratch` has a load for each channel, and is all 0 before and after. */
static struct footprint take_footprint(struct job_loads *loads, struct job_load *job,
				       double *scratch)
{
	job_loads_list_channels(loads, job, scratch);

	double *flows = g_new0(double, job->channels->len);

	for (unsigned i = 0; i < job->channels->len; i++) {
		double *flow = &scratch[g_array_index(job->channels, uint32_t, i)];

		flows[i] = *flow;
		*flow = 0;
	}
	return (struct footprint){ g_array_copy(job->channels), flows };
}

static struct footprint reuse_footprint(struct job_load *job, const struct footprint *known)
{
	g_array_append_vals(job->channels, known->channels->data, known->channels->len);
	return (struct footprint){ g_array_ref(known->channels),
				   g_memdup2(known->flows, known->channels->len * sizeof(double)) };
}

static void lay_jobs(struct job_loads *loads, const GPtrArray *jobs, const struct footprints *known)
{
	const struct net *net = loads->net;
	g_autofree double *scratch = g_new0(double, net->channel_count + 1);
	g_autofree uint64_t *moved = known && known->graph == net->graph
					     ? lid_set_changes(net, &known->tables, loads->tables)
					     : NULL;

	loads->footprints = footprints_new(net, loads->tables, jobs);
	for (unsigned j = 0; j < loads->job_count; j++) {
		struct job_load *job = &loads->jobs[j];
		struct footprint *print = &loads->footprints->of[j];
		const struct footprint *old = moved && !has_lid_in(loads, job, moved)
						      ? footprints_find(known, job->traffic)
						      : NULL;

		*print = old ? reuse_footprint(job, old) : take_footprint(loads, job, scratch);
		for (unsigned i = 0; i < print->channels->len; i++)
			loads->load[g_array_index(print->channels, uint32_t, i)] += print->flows[i];
	}
}

struct job_loads *job_loads_new(const struct net *net, const struct lft_set *tables,
				const GPtrArray *jobs, const struct footprints *known)
{
	struct job_loads *loads = g_new(struct job_loads, 1);

	*loads = (struct job_loads){
		.net = net,
		.tables = tables,
		.jobs = g_new0(struct job_load, job_list_count(jobs) + 1),
		.job_count = job_list_count(jobs),
		.destinations = g_array_new(false, false, sizeof(struct destination)),
		.senders = g_array_new(false, false, sizeof(struct sender)),
		.load = g_new0(double, net->channel_count + 1),
		.slowness = g_new0(double, net->channel_count + 1),
		.branches = g_new0(struct branch, net->node_count + 1),
		.tree = g_new0(uint32_t, net->node_count + 1),
		.listed = g_new0(bool, net->channel_count + 1),
	};
	for (uint32_t i = 0; i < net->channel_count; i++)
		loads->slowness[i] =
			MAX(1, (double)net->usual_rate_mbps / net->channels[i].rate_mbps);
	add_jobs(loads, jobs);
	if (loads->job_count)
		lay_jobs(loads, jobs, known);
	return loads;
}

void job_loads_free(struct job_loads *loads)
{
	for (unsigned i = 0; i < loads->job_count; i++) {
		g_array_unref(loads->jobs[i].channels);
		g_free(loads->jobs[i].by_lid);
	}
	g_array_unref(loads->destinations);
	g_array_unref(loads->senders);
	g_free(loads->jobs);
	g_free(loads->load);
	g_free(loads->slowness);
	g_free(loads->branches);
	g_free(loads->tree);
	g_free(loads->listed);
	footprints_unref(loads->footprints);
	g_free(loads);
}

/* Most entries miss the cache, and in a loop of their own they do not wait for each other. */
static void read_senders(struct job_loads *loads, struct sender_range range, unsigned lid)
{
	const struct sender *senders = (const struct sender *)loads->senders->data;

	for (uint32_t i = range.first; i < range.end; i++) {
		struct branch *branch = &loads->branches[senders[i].node];

		branch->next = table_channel(loads->net, loads->tables, senders[i].node, lid);
		branch->sends = true;
		branch->flow += senders[i].weight;
	}
}

/* Adds a sender that has been read, and the nodes from there on that the tree lacks. */
static void graft(struct job_loads *loads, const struct sender *sender, unsigned lid)
{
	uint32_t first = loads->tree_size, end = first;

	for (uint32_t node = sender->node; !loads->branches[node].feeders++;) {
		uint32_t next = loads->branches[node].sends
					? loads->branches[node].next
					: table_channel(loads->net, loads->tables, node, lid);

		loads->branches[node].next = next;
		loads->branches[node].listed = true;
		loads->tree[end++] = node;
		if (next == NO_INDEX)
			break;
		node = loads->net->channels[next].to;
	}
	for (loads->tree_size = end; first + 1 < end; first++) {
		uint32_t node = loads->tree[first];

		loads->tree[first] = loads->tree[--end];
		loads->tree[end] = node;
	}
}

void job_loads_follow(struct job_loads *loads, const struct destination *destination)
{
	const struct sender *senders = (const struct sender *)loads->senders->data;

	while (loads->tree_size)
		loads->branches[loads->tree[--loads->tree_size]] = (struct branch){ 0 };
	for (unsigned kind = 0; kind < G_N_ELEMENTS(destination->senders); kind++)
		read_senders(loads, destination->senders[kind], destination->lid);
	for (unsigned kind = 0; kind < G_N_ELEMENTS(destination->senders); kind++)
		for (uint32_t i = destination->senders[kind].first;
		     i < destination->senders[kind].end; i++)
			graft(loads, &senders[i], destination->lid);
	for (uint32_t i = loads->tree_size; i-- > 0;) {
		const struct branch *branch = &loads->branches[loads->tree[i]];

		if (branch->next != NO_INDEX)
			loads->branches[loads->net->channels[branch->next].to].flow += branch->flow;
	}
	loads->work += 1 + 3 * loads->tree_size;
}

void job_loads_add_tree(const struct job_loads *loads, double factor, double *load)
{
	for (uint32_t i = 0; i < loads->tree_size; i++) {
		const struct branch *branch = &loads->branches[loads->tree[i]];

		if (branch->next != NO_INDEX)
			load[branch->next] += factor * branch->flow;
	}
}

void job_loads_list_channels(struct job_loads *loads, struct job_load *job, double *load)
{
	g_array_set_size(job->channels, 0);
	for (uint32_t i = 0; i < job->end_destination - job->first_destination; i++) {
		job_loads_follow(loads, job_loads_destination(loads, (uint32_t)job->by_lid[i]));
		if (load)
			job_loads_add_tree(loads, 1, load);
		for (uint32_t k = 0; k < loads->tree_size; k++) {
			uint32_t channel = loads->branches[loads->tree[k]].next;

			if (channel != NO_INDEX && !loads->listed[channel]) {
				loads->listed[channel] = true;
				g_array_append_val(job->channels, channel);
			}
		}
	}
	for (unsigned i = 0; i < job->channels->len; i++)
		loads->listed[g_array_index(job->channels, uint32_t, i)] = false;
}

double job_loads_peak(const struct job_loads *loads, const struct job_load *job)
{
	double peak = job->host_load;

	for (unsigned i = 0; i < job->channels->len; i++) {
		uint32_t channel = g_array_index(job->channels, uint32_t, i);

		peak = MAX(peak, loads->load[channel] * loads->slowness[channel]);
	}
	return peak;
}

struct job_speed *job_loads_rate(const struct job_loads *loads)
{
	struct job_speed *speeds = g_new0(struct job_speed, loads->job_count + 1);
	g_autofree uint32_t *users = g_new0(uint32_t, loads->net->channel_count + 1);

	for (unsigned i = 0; i < loads->job_count; i++)
		for (unsigned k = 0; k < loads->jobs[i].channels->len; k++)
			users[g_array_index(loads->jobs[i].channels, uint32_t, k)]++;
	for (unsigned i = 0; i < loads->job_count; i++) {
		const struct job_load *job = &loads->jobs[i];

		speeds[i].links = job->channels->len;
		speeds[i].absent = job->absent;
		for (unsigned k = 0; k < job->channels->len; k++)
			speeds[i].shared_links +=
				users[g_array_index(job->channels, uint32_t, k)] > 1;
		if (job->host_load > 0) {
			speeds[i].speed = 1 / job_loads_peak(loads, job);
			speeds[i].best = 1 / job->host_load;
		}
	}
	return speeds;
}

void job_add_lids(const struct net *net, const GPtrArray *jobs, const GPtrArray *except,
		  uint64_t *lids)
{
	g_autoptr(GHashTable) members = guid_map_new();

	for (unsigned j = 0; j < job_list_count(jobs); j++) {
		const struct job_traffic *traffic = jobs->pdata[j];
		unsigned count = job_list_has(except, traffic) ? 0 : traffic->ports->len;

		for (unsigned i = 0; i < count; i++)
			if (job_traffic_port(traffic, i)->member)
				guid_map_set(members, job_traffic_port(traffic, i)->guid, j);
	}
	for (uint32_t target = 0; target < net->target_count; target++)
		if (guid_map_get(members, net_target(net, target)->guid) != NO_INDEX)
			lid_set_add(lids, net_target(net, target)->lid);
}
