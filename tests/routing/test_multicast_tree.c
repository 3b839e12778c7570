/* A group's tree takes each member's packets to every receiver once, and nowhere else. */
#include "routing/multicast.h"
#include "routing/routing.h"
#include "support/check.h"
#include "support/damage.h"

struct flood {
	const struct graph *graph;
	bool *forwards;	  /* for each port */
	bool *used;	  /* for each port: some packet left by it */
	unsigned *copies; /* for each port: of the packet at hand */
};

/* Returns the copies delivered. */
static unsigned send_on(struct flood *flood, uint32_t sw, unsigned input)
{
	unsigned delivered = 0;

	for (unsigned number = 1; number <= flood->graph->switches[sw].port_count; number++) {
		const struct graph_port *port = graph_port(flood->graph, sw, number);
		size_t index = port - flood->graph->ports;

		if (!flood->forwards[index] || number == input)
			continue;
		flood->used[index] = true;
		assert_int_equal(flood->copies[index]++, 0);

		unsigned beyond =
			port->peer == NO_INDEX ? 1 : send_on(flood, port->peer, port->peer_port);

		assert_true(beyond > 0);
		delivered += beyond;
	}
	return delivered;
}

static void check_group(const struct routes *routes, const struct multicast_member *members,
			size_t count)
{
	const struct graph *graph = routes->graph;
	g_autoptr(GArray) exits = g_array_new(false, false, sizeof(struct multicast_exit));
	g_autofree bool *forwards = g_new0(bool, graph->port_count + 1);
	g_autofree bool *used = g_new0(bool, graph->port_count + 1);
	unsigned receivers = 0;

	multicast_tree(routes, 0xc000, members, count, exits);
	for (unsigned i = 0; i < exits->len; i++) {
		const struct multicast_exit *exit = &g_array_index(exits, struct multicast_exit, i);

		forwards[graph_port(graph, exit->sw, exit->port) - graph->ports] = true;
	}
	for (size_t i = 0; i < count; i++)
		receivers += members[i].receives;
	for (size_t i = 0; i < count; i++) {
		g_autofree unsigned *copies = g_new0(unsigned, graph->port_count);
		struct flood flood = { graph, forwards, used, copies };

		assert_int_equal(send_on(&flood, members[i].sw, members[i].port),
				 receivers - members[i].receives);
	}
	for (uint32_t port = 0; count > 1 && port < graph->port_count; port++)
		assert_int_equal(used[port], forwards[port]);
}

TEST(every_receiver_gets_one_copy_over_no_needless_link)
{
	struct routing_settings *settings = routing_settings_new(NULL, NULL, NULL);

	for (unsigned seed = 0; seed < 60; seed++) {
		struct rng rng = { seed };
		struct graph *graph = random_graph(&rng);
		g_autofree struct multicast_member *members =
			g_new(struct multicast_member, graph->endpoint_count);
		struct routing_result result;
		size_t count = 0;

		routing_run(&(struct routing_request){ graph, settings }, &result);
		for (uint32_t i = 0; i < graph->endpoint_count; i++) {
			const struct graph_endpoint *endpoint = &graph->endpoints[i];

			if (endpoint->port && endpoint->sw != NO_INDEX &&
			    rng_below(&rng, 4) <= seed % 4)
				members[count++] =
					(struct multicast_member){ endpoint->sw, endpoint->port,
								   rng_below(&rng, 3) > 0 };
		}
		check_group(result.routes, members, count);
		routing_result_clear(&result);
		graph_unref(graph);
	}
	routing_settings_unref(settings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_receiver_gets_one_copy_over_no_needless_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
