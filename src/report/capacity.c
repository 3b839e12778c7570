#include "report/capacity.h"

#include <math.h>

#include "fabric/nodes.h"

/* The working arrays of one estimate, by switch. */
struct flows {
	struct capacity *capacity;
	uint32_t count;
	double *demand, total; /* what the hosts that are left send, and all hosts */
	uint32_t *order, reached;
	uint32_t *distance;
	/* Each switch's links that lead nearer to the destination, and the sum of their rates. */
	uint32_t *ways, *first_way;
	double *way_rate, *amount;
};

bool capacity_is_host_port(const struct snapshot *snapshot, uint32_t port)
{
	if (!snapshot->in_service[port] || fabric_on_switch(&snapshot->fabric, port))
		return false;
	return node_kind(fabric_node_of(&snapshot->fabric, port)) != ENDPOINT_AGGREGATION;
}

static bool is_out(const struct fabric *fabric, const bool *out, uint32_t port, uint32_t far)
{
	return out[port] || out[far] || out[fabric_end_port(fabric, port)] ||
	       out[fabric_end_port(fabric, far)];
}

bool capacity_may_cross(const struct fabric *fabric, const bool *out, uint32_t port)
{
	return fabric->ports[port].peer != NO_INDEX &&
	       !is_out(fabric, out, port, fabric->ports[port].peer);
}

bool *capacity_reach(const struct fabric *fabric, const bool *out, uint32_t origin)
{
	bool *reached = g_new0(bool, fabric->port_count);
	g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	if (origin == NO_INDEX)
		return reached;
	reached[origin] = true;
	g_array_append_val(queue, origin);
	for (unsigned i = 0; i < queue->len; i++) {
		uint32_t first = g_array_index(queue, uint32_t, i);
		const struct fabric_node *node = fabric_node_of(fabric, first);
		uint32_t last = first + (node->sw == NO_INDEX ? 0 : node->info.port_count);

		for (uint32_t port = first; port <= last; port++) {
			if (!capacity_may_cross(fabric, out, port))
				continue;

			uint32_t next = fabric_end_port(fabric, fabric->ports[port].peer);

			if (!reached[next])
				g_array_append_val(queue, next);
			reached[next] = true;
		}
	}
	return reached;
}

static bool is_inactive(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].number &&
	       (fabric->ports[port].peer == NO_INDEX || port_state(fabric, port) != LINK_ACTIVE);
}

bool *capacity_out_now(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	bool *out = g_new(bool, fabric->port_count);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		out[port] = snapshot->drained[port] || snapshot->held[port] ||
			    is_inactive(fabric, port);
	return out;
}

bool *capacity_out_unplugged(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	bool *out = g_new(bool, fabric->port_count);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;
		bool held = snapshot->held[port] || (peer != NO_INDEX && snapshot->held[peer]);

		out[port] = snapshot->drained[port] || (is_inactive(fabric, port) && !held);
	}
	return out;
}

struct capacity *capacity_new(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct capacity *capacity = g_new(struct capacity, 1);
	uint32_t count = 0, leaves = 0, fastest = 1;

	*capacity = (struct capacity){ snapshot, g_new(struct capacity_link, fabric->port_count),
				       g_new(uint32_t, fabric->switch_count + 1), NAN };
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t first = switch_port0(fabric, sw);
		bool is_leaf = false;

		capacity->first_link[sw] = count;
		for (uint32_t port = first + 1;
		     port <= first + fabric_node_of(fabric, first)->info.port_count; port++) {
			uint32_t far = port_far_end(fabric, port);
			uint32_t rate = fabric->ports[port].peer == NO_INDEX
						? 0
						: fabric_port_rate_mbps(fabric, port);

			is_leaf |= far != NO_INDEX && capacity_is_host_port(snapshot, far);
			if (far == NO_INDEX || !fabric_on_switch(fabric, far))
				continue;
			capacity->links[count++] =
				(struct capacity_link){ port, far, fabric_node_of(fabric, far)->sw,
							(float)rate };
			fastest = MAX(fastest, rate);
		}
		leaves += is_leaf;
	}
	capacity->first_link[fabric->switch_count] = count;
	capacity->steps = (uint64_t)leaves * count + fabric->port_count;
	/* A link that is down no longer tells its rate. */
	for (uint32_t i = 0; i < count; i++)
		if (capacity->links[i].rate <= 0)
			capacity->links[i].rate = (float)fastest;
	return capacity;
}

void capacity_free(struct capacity *capacity)
{
	g_free(capacity->links);
	g_free(capacity->first_link);
	g_free(capacity);
}

/* The mean of 1 / max(1 + N, least), where N is a Poisson number with the mean `load`. */
static double share_among(double load, double least)
{
	double share = -expm1(-load) / load, chance = exp(-load);

	for (unsigned flows = 1; flows < least && chance > 0; flows++) {
		share -= chance * (1.0 / flows - 1 / least);
		chance *= load / flows;
	}
	return share;
}

double capacity_share(double load)
{
	if (!(load > 1e-9))
		return 1;

	/* Some links serve one destination more than the others, and so hold more of the flows. */
	double few = floor(load), on_fuller = (load - few) * (few + 1) / load;

	return on_fuller * share_among(load, few + 1) + (1 - on_fuller) * share_among(load, few);
}

static void find_demand(struct flows *flows, const bool *out)
{
	const struct snapshot *snapshot = flows->capacity->snapshot;
	const struct fabric *fabric = &snapshot->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		if (peer == NO_INDEX || !fabric_on_switch(fabric, peer) ||
		    !capacity_is_host_port(snapshot, port))
			continue;
		flows->total += fabric_port_rate_mbps(fabric, port);
		if (!is_out(fabric, out, port, peer))
			flows->demand[fabric_node_of(fabric, peer)->sw] +=
				fabric_port_rate_mbps(fabric, port);
	}
}

/* Lists the switches by their distance from `home`. The ways are by place in that list. */
static void find_ways(struct flows *flows, uint32_t home)
{
	const struct capacity *capacity = flows->capacity;
	uint32_t *distance = flows->distance, way_count = 0;

	memset(distance, 0xff, flows->count * sizeof(*distance));
	distance[home] = 0;
	flows->order[0] = home;
	flows->reached = 1;
	for (uint32_t i = 0; i < flows->reached; i++) {
		uint32_t sw = flows->order[i], here = distance[sw];
		double rate = 0;

		flows->first_way[i] = way_count;
		for (uint32_t l = capacity->first_link[sw]; l < capacity->first_link[sw + 1]; l++) {
			const struct capacity_link *link = &capacity->links[l];

			if (!link->usable)
				continue;
			if (distance[link->to] == NO_INDEX) {
				distance[link->to] = here + 1;
				flows->order[flows->reached++] = link->to;
			} else if (distance[link->to] < here) {
				flows->ways[way_count++] = l;
				rate += link->rate;
			}
		}
		flows->way_rate[i] = rate;
	}
	flows->first_way[flows->reached] = way_count;
}

static void add_load(struct flows *flows, uint32_t home)
{
	for (uint32_t sw = 0; sw < flows->count; sw++)
		flows->amount[sw] = flows->demand[sw] * flows->demand[home] / flows->total;
	for (uint32_t i = flows->reached; i-- > 1;) {
		double each = flows->amount[flows->order[i]] / flows->way_rate[i];

		for (uint32_t way = flows->first_way[i]; each > 0 && way < flows->first_way[i + 1];
		     way++) {
			struct capacity_link *link = &flows->capacity->links[flows->ways[way]];

			link->load += (float)(each * link->rate);
			flows->amount[link->to] += each * link->rate;
		}
	}
}

/* What all hosts together get through to those at `home`, if they sent only there. */
static double deliver(struct flows *flows, uint32_t home, const double *shares)
{
	double sum = flows->demand[home];

	flows->amount[home] = 1;
	for (uint32_t i = 1; i < flows->reached; i++) {
		double got = 0;

		for (uint32_t way = flows->first_way[i]; way < flows->first_way[i + 1]; way++) {
			const struct capacity_link *link =
				&flows->capacity->links[flows->ways[way]];

			got += link->rate * MIN(shares[flows->ways[way]], flows->amount[link->to]);
		}
		flows->amount[flows->order[i]] = got / flows->way_rate[i];
		sum += flows->demand[flows->order[i]] * flows->amount[flows->order[i]];
	}
	return sum;
}

static double estimate(struct capacity *capacity, const bool *out)
{
	const struct fabric *fabric = &capacity->snapshot->fabric;
	size_t count = fabric->switch_count, link_count = capacity->first_link[count];
	g_autofree double *numbers = g_new0(double, 3 * count + link_count + 1);
	g_autofree uint32_t *indices = g_new(uint32_t, 3 * count + 1 + link_count);
	double *shares = numbers + 3 * count, bandwidth = 0;
	struct flows flows = {
		.capacity = capacity,
		.count = count,
		.demand = numbers,
		.way_rate = numbers + count,
		.amount = numbers + 2 * count,
		.order = indices,
		.distance = indices + count,
		.first_way = indices + 2 * count,
		.ways = indices + 3 * count + 1,
	};

	find_demand(&flows, out);
	for (struct capacity_link *link = capacity->links; link < capacity->links + link_count;
	     link++) {
		link->usable = !is_out(fabric, out, link->port, link->far);
		link->load = 0;
	}
	for (uint32_t home = 0; home < count; home++) {
		if (flows.demand[home] > 0) {
			find_ways(&flows, home);
			add_load(&flows, home);
		}
	}
	for (uint32_t l = 0; l < link_count; l++)
		shares[l] = capacity_share(capacity->links[l].load / capacity->links[l].rate);
	for (uint32_t home = 0; home < count; home++) {
		if (flows.demand[home] > 0) {
			find_ways(&flows, home);
			bandwidth += flows.demand[home] * deliver(&flows, home, shares);
		}
	}
	return bandwidth;
}

double capacity_kept(struct capacity *capacity, const bool *out)
{
	if (isnan(capacity->whole)) {
		g_autofree bool *nothing = g_new0(bool, capacity->snapshot->fabric.port_count);

		capacity->whole = estimate(capacity, nothing);
	}

	double left = estimate(capacity, out);

	return capacity->whole > 0 ? MIN(left / capacity->whole, 1) : 1;
}
