#include "routing/rating.h"

#include "base/rng.h"
#include "routing/verify/survey.h"
#include "routing/walk.h"

enum { PERMUTATIONS = 100, SHIFTS = 200 };

/* One flow from each host, and the links they meet on. */
struct traffic {
	const struct net *net;
	const struct routes *routes;
	const struct graph_endpoint **hosts;
	uint32_t count;
	uint32_t *partner; /* for each host */
	uint32_t *flows;   /* for each channel */
	GArray *paths;	   /* the channels of each flow that arrives, and NO_INDEX after them */
	unsigned most_flows;
};

static void traffic_init(struct traffic *traffic, const struct net *net,
			 const struct routes *routes)
{
	*traffic = (struct traffic){
		.net = net,
		.routes = routes,
		.hosts = g_new(const struct graph_endpoint *, net->host_count + 1),
		.partner = g_new(uint32_t, net->host_count + 1),
		.flows = g_new(uint32_t, net->channel_count + 1),
		.paths = g_array_new(false, false, sizeof(uint32_t)),
	};
	for (uint32_t target = 0; target < net->target_count; target++)
		if (endpoint_is_host(net_target(net, target)))
			traffic->hosts[traffic->count++] = net_target(net, target);
}

static void traffic_clear(struct traffic *traffic)
{
	g_free(traffic->hosts);
	g_free(traffic->partner);
	g_free(traffic->flows);
	g_array_unref(traffic->paths);
}

static void trace(struct traffic *traffic, const struct graph_endpoint *from,
		  const struct graph_endpoint *to, uint32_t *path)
{
	struct walk walk = walk_start(traffic->routes, from->sw, from->port, to->lid);
	uint32_t length = 0;

	while ((path[length] = walk_next_channel(&walk, traffic->net)) != NO_INDEX)
		length++;
	if (!walk_arrived(&walk))
		return;
	for (uint32_t i = 0; i < length; i++)
		traffic->flows[path[i]]++;
	g_array_append_vals(traffic->paths, path, length + 1);
}

/* The mean share of a link that the flows get, each held back by its busiest link. */
static double run_pattern(struct traffic *traffic)
{
	const struct net *net = traffic->net;
	g_autofree uint32_t *path = g_new(uint32_t, net->node_count + 1);
	double sum = 0, slowdown = 1;

	memset(traffic->flows, 0, net->channel_count * sizeof(*traffic->flows));
	g_array_set_size(traffic->paths, 0);
	for (uint32_t i = 0; i < traffic->count; i++)
		trace(traffic, traffic->hosts[i], traffic->hosts[traffic->partner[i]], path);
	for (unsigned i = 0; i < traffic->paths->len; i++) {
		uint32_t channel = g_array_index(traffic->paths, uint32_t, i);

		if (channel == NO_INDEX) {
			sum += 1 / slowdown;
			slowdown = 1;
			continue;
		}

		double demand = (double)traffic->flows[channel] * net->usual_rate_mbps;

		slowdown = MAX(slowdown, demand / net->channels[channel].rate_mbps);
		traffic->most_flows = MAX(traffic->most_flows, traffic->flows[channel]);
	}
	return sum / traffic->count;
}

double rating_bandwidth(const struct net *net, const struct routes *routes, unsigned permutations)
{
	struct rng rng = { 1 };
	struct traffic traffic;
	double sum = 0;

	traffic_init(&traffic, net, routes);
	for (unsigned round = 0; traffic.count && round < permutations; round++) {
		for (uint32_t i = 0; i < traffic.count; i++) {
			uint32_t other = rng_below(&rng, i + 1);

			traffic.partner[i] = i;
			traffic.partner[i] = traffic.partner[other];
			traffic.partner[other] = i;
		}
		sum += run_pattern(&traffic);
	}
	traffic_clear(&traffic);
	return sum / permutations;
}

/* Every shift in a small fabric, and a sample of them in a large one. */
static void rate_shifts(const struct net *net, const struct routes *routes, struct rating *rating)
{
	struct rng rng = { 1 };
	struct traffic traffic;

	traffic_init(&traffic, net, routes);
	for (uint32_t i = 0; routes->host_count == traffic.count && i < traffic.count; i++)
		traffic.hosts[i] = &net->graph->endpoints[routes->host_order[i]];

	uint32_t count = traffic.count, rounds = count ? MIN(count - 1, SHIFTS) : 0;

	for (uint32_t round = 0; round < rounds; round++) {
		uint32_t distance = 1 + (rounds == count - 1 ? round : rng_below(&rng, count - 1));

		for (uint32_t i = 0; i < count; i++)
			traffic.partner[i] = (i + distance) % count;
		rating->shift_bandwidth += run_pattern(&traffic) / rounds;
	}
	rating->worst_shift = rounds ? MAX(traffic.most_flows, 1) : 0;
	traffic_clear(&traffic);
}

/* The hosts, other than its owner, that do not reach a LID. */
static uint32_t count_cut_off(const struct survey *survey, unsigned lid)
{
	const struct net *net = survey->net;
	uint32_t count = 0;

	for (uint32_t node = 0; lid_set_has(survey->strays, lid) && node < net->node_count; node++)
		if (!survey_arrives(survey, node, lid))
			count += net->nodes[node].hosts -
				 (net->nodes[node].sw == net_owner(net, lid)->sw);
	return count;
}

static void rate_loads(const struct net *net, const struct routes *routes, unsigned threads,
		       struct rating *rating)
{
	g_autofree uint32_t *hosts = net_hosts(net);
	uint64_t hops = 0, pairs = 0;
	struct survey survey;

	survey_take(&survey, net, &routes->lfts,
		    (struct survey_options){ .senders = hosts, .threads = threads });
	for (uint32_t channel = 0; channel < net->channel_count; channel++) {
		rating->max_link_load = MAX(rating->max_link_load, survey.loads[channel]);
		hops += survey.loads[channel];
	}
	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++) {
		if (net_owner(net, lid) && endpoint_is_host(net_owner(net, lid))) {
			rating->unreachable_pairs += count_cut_off(&survey, lid);
			pairs += net->host_count - 1;
		}
	}
	pairs -= rating->unreachable_pairs;
	rating->mean_hops = pairs ? (double)hops / pairs : 0;
	survey_clear(&survey);
}

void rating_measure(const struct routes *routes, unsigned threads, struct rating *rating)
{
	struct net *net = net_new(routes->graph);

	*rating = (struct rating){ .hosts = net->host_count };
	verify_on_net(net, routes, NULL, threads, &rating->verdict, NULL);
	rate_loads(net, routes, threads, rating);
	rate_shifts(net, routes, rating);
	rating->bandwidth = rating_bandwidth(net, routes, PERMUTATIONS);
	net_free(net);
}

void rating_clear(struct rating *rating)
{
	verdict_clear(&rating->verdict);
}
