#include "routing/rating.h"

#include "base/rng.h"
#include "routing/parallel.h"
#include "routing/verify/survey.h"

enum { PERMUTATIONS = 100, SHIFTS = 200, FULL_SAMPLE_HOSTS = 12000 };

/* A mean is as exact as its flows are many, so a very large fabric needs fewer patterns. */
static unsigned sample_size(const struct net *net, unsigned patterns)
{
	return patterns * FULL_SAMPLE_HOSTS / MAX(net->host_count, FULL_SAMPLE_HOSTS);
}

/* Where a host is. */
struct seat {
	uint32_t node;
	uint16_t lid;
	uint8_t port;
};

/* A flow on its way. */
struct flight {
	uint32_t host, node;
	uint16_t lid;
	uint8_t port; /* the entry just read */
};

struct hop {
	uint32_t host, channel;
};

struct node_table {
	const struct lft_row *row;
	uint32_t first_exit, port_count;
};

struct exit {
	uint32_t channel, to; /* NO_INDEX if the port leads out of the net */
};

/* One flow from each host, and the links they meet on. */
struct traffic {
	const struct net *net;
	struct node_table *tables;
	struct exit *exits; /* parallel to the graph's ports */
	uint32_t count;
	/* For each host. */
	struct seat *seats;
	uint32_t *partner;
	struct flight *flights;
	double *slowdown; /* 0 unless its flow arrives */

	uint32_t *flows; /* for each channel */
	GArray *hops;
	unsigned most_flows;
};

static struct seat seat_of(const struct net *net, const struct graph_endpoint *host)
{
	return (struct seat){ net->node_of_switch[host->sw], host->lid, host->port };
}

static void traffic_init(struct traffic *traffic, const struct net *net,
			 const struct routes *routes)
{
	*traffic = (struct traffic){
		.net = net,
		.tables = g_new0(struct node_table, net->node_count + 1),
		.exits = g_new0(struct exit, net->graph->port_count + 1),
		.seats = g_new0(struct seat, net->host_count + 1),
		.partner = g_new(uint32_t, net->host_count + 1),
		.flights = g_new(struct flight, net->host_count + 1),
		.slowdown = g_new(double, net->host_count + 1),
		.flows = g_new(uint32_t, net->channel_count + 1),
		.hops = g_array_new(false, false, sizeof(struct hop)),
	};
	for (uint32_t node = 0; node < net->node_count; node++)
		traffic->tables[node] = (struct node_table){ routes->lfts.rows[net->nodes[node].sw],
							     net_switch(net, node)->first_port,
							     net_switch(net, node)->port_count };
	for (uint32_t port = 0; port < net->graph->port_count; port++) {
		uint32_t channel = net->channel_of_port[port];

		traffic->exits[port] =
			(struct exit){ channel,
				       channel == NO_INDEX ? NO_INDEX : net->channels[channel].to };
	}
	for (uint32_t target = 0; target < net->target_count; target++)
		if (endpoint_is_host(net_target(net, target)))
			traffic->seats[traffic->count++] = seat_of(net, net_target(net, target));
}

static void traffic_clear(struct traffic *traffic)
{
	g_free(traffic->tables);
	g_free(traffic->exits);
	g_free(traffic->seats);
	g_free(traffic->partner);
	g_free(traffic->flights);
	g_free(traffic->slowdown);
	g_free(traffic->flows);
	g_array_unref(traffic->hops);
}

/*
 * Takes every flow one hop further, and returns how many are still on their way. Nearly each entry
 * misses the cache, so all are read first, in a loop whose reads do not wait for each other.
 */
static uint32_t advance(struct traffic *traffic, uint32_t count)
{
	struct flight *flights = traffic->flights;
	uint32_t left = 0, first_hop = traffic->hops->len;
	struct hop *hops = &g_array_index(g_array_set_size(traffic->hops, first_hop + count),
					  struct hop, first_hop);

	for (uint32_t i = 0; i < count; i++)
		flights[i].port =
			lft_row_port(traffic->tables[flights[i].node].row, flights[i].lid);
	for (uint32_t i = 0; i < count; i++) {
		struct flight flight = flights[i];
		const struct node_table *table = &traffic->tables[flight.node];
		struct exit exit =
			traffic->exits[table->first_exit +
				       (flight.port <= table->port_count ? flight.port : 0)];

		if (exit.channel == NO_INDEX) {
			const struct seat *goal = &traffic->seats[traffic->partner[flight.host]];

			traffic->slowdown[flight.host] =
				goal->node == flight.node && goal->port == flight.port;
			continue;
		}
		hops[left] = (struct hop){ flight.host, exit.channel };
		flight.node = exit.to;
		flights[left++] = flight;
	}
	g_array_set_size(traffic->hops, first_hop + left);
	return left;
}

static void trace(struct traffic *traffic)
{
	g_array_set_size(traffic->hops, 0);
	/* In the order of their targets, flows read neighbouring entries on the way down. */
	for (uint32_t i = 0; i < traffic->count; i++) {
		traffic->flights[traffic->partner[i]] =
			(struct flight){ i, traffic->seats[i].node,
					 traffic->seats[traffic->partner[i]].lid };
		traffic->slowdown[i] = 0;
	}
	for (uint32_t left = traffic->count, hops = 0; left && hops < traffic->net->node_count;
	     hops++)
		left = advance(traffic, left);
}

/* The mean share of a link that the flows get, each held back by its busiest link. */
static double run_pattern(struct traffic *traffic)
{
	const struct net *net = traffic->net;
	double *slowdown = traffic->slowdown, sum = 0;

	trace(traffic);

	const struct hop *hops = (const struct hop *)traffic->hops->data;

	memset(traffic->flows, 0, net->channel_count * sizeof(*traffic->flows));
	for (unsigned i = 0; i < traffic->hops->len; i++)
		traffic->flows[hops[i].channel] += slowdown[hops[i].host] > 0;
	for (unsigned i = 0; i < traffic->hops->len; i++) {
		uint32_t host = hops[i].host, flows = traffic->flows[hops[i].channel];
		double demand = (double)flows * net->usual_rate_mbps /
				net->channels[hops[i].channel].rate_mbps;

		if (slowdown[host] > 0)
			slowdown[host] = MAX(slowdown[host], demand);
		traffic->most_flows = MAX(traffic->most_flows, flows);
	}
	for (uint32_t i = 0; i < traffic->count; i++)
		sum += slowdown[i] > 0 ? 1 / slowdown[i] : 0;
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
		traffic.seats[i] = seat_of(net, &net->graph->endpoints[routes->host_order[i]]);

	uint32_t count = traffic.count,
		 rounds = count ? MIN(count - 1, sample_size(net, SHIFTS)) : 0;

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

struct patterns {
	const struct net *net;
	const struct routes *routes;
	struct rating *rating;
};

static void rate_patterns(void *context, G_GNUC_UNUSED unsigned worker, uint32_t random)
{
	const struct patterns *patterns = context;

	if (random)
		patterns->rating->bandwidth = rating_bandwidth(
			patterns->net, patterns->routes, sample_size(patterns->net, PERMUTATIONS));
	else
		rate_shifts(patterns->net, patterns->routes, patterns->rating);
}

void rating_measure(const struct routes *routes, unsigned threads, struct rating *rating)
{
	struct net *net = net_new(routes->graph);

	*rating = (struct rating){ .hosts = net->host_count };
	verify_on_net(net, routes, NULL, threads, &rating->verdict, NULL);
	rate_loads(net, routes, threads, rating);
	parallel_for(MIN(parallel_workers(threads, (uint64_t)net->host_count * SHIFTS), 2), 2,
		     rate_patterns, &(struct patterns){ net, routes, rating });
	net_free(net);
}

uint64_t rating_pairs_cut_off(const struct graph *graph, const struct lft_set *tables)
{
	struct net *net = net_new_cabled(graph);
	struct survey survey;
	uint64_t pairs = 0;

	survey_take(&survey, net, tables, (struct survey_options){ 0 });
	for (uint32_t target = 0; target < net->target_count; target++)
		if (endpoint_is_host(net_target(net, target)))
			pairs += count_cut_off(&survey, net_target(net, target)->lid);
	survey_clear(&survey);
	net_free(net);
	return pairs;
}

void rating_clear(struct rating *rating)
{
	verdict_clear(&rating->verdict);
}
