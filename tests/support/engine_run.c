#include "support/engine_run.h"

#include "config/config.h"
#include "routing/net.h"
#include "support/route_check.h"
#include "support/texts.h"

struct routing_settings *engine_settings(const char *config, const struct keyed_file *files,
					 GPtrArray *notices, GError **error)
{
	g_autoptr(GString) text = g_string_new("torus_config /nonexistent/torus-2QoS.conf\n");
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
	char *folder = files ? scratch_new() : NULL;
	struct config *parsed = config_new();

	g_string_append(text, config);
	for (; files && files->key; files++) {
		scratch_write(folder, files->key, files->text);
		g_string_append_printf(text, "\n%s %s/%s", files->key, folder, files->key);
	}
	assert_true(config_parse(parsed, "opensm.conf", text->str, remarks, NULL));

	struct routing_settings *settings = routing_settings_load(parsed, notices, error);

	config_free(parsed);
	if (folder)
		scratch_remove(folder);
	return settings;
}

void engine_run(const struct graph *graph, const char *config, const struct keyed_file *files,
		struct routing_result *result)
{
	g_autoptr(GError) error = NULL;
	struct routing_settings *settings = engine_settings(config, files, NULL, &error);

	if (!settings)
		fail_msg("%s", error->message);
	routing_run(&(struct routing_request){ graph, settings, .threads = 1 }, result);
	routing_settings_unref(settings);
}

struct routes *engine_routes(const struct graph *graph, const char *engine, const char *config,
			     const struct keyed_file *files)
{
	g_autofree char *text = g_strdup_printf("routing_engine %s\n%s", engine, config);
	struct routing_result result;

	engine_run(graph, text, files, &result);
	if (!g_str_equal(result.routes->engine, engine))
		fail_msg("%s", texts_join(result.notices));

	struct routes *routes = routes_ref(result.routes);

	routing_result_clear(&result);
	assert_routes_sound(routes);
	return routes;
}

const struct graph_endpoint *named_endpoint(const struct graph *graph, const char *name)
{
	uint32_t index = 0;

	while (index < graph->endpoint_count && !g_str_equal(graph->endpoints[index].name, name))
		index++;
	INVARIANT(index < graph->endpoint_count);
	return &graph->endpoints[index];
}

uint32_t named_switch(const struct graph *graph, const char *name)
{
	return named_endpoint(graph, name)->sw;
}

uint32_t next_switch(const struct routes *routes, uint32_t sw, unsigned lid)
{
	unsigned port = routes_port(routes, sw, lid);

	return port == LFT_DROP ? NO_INDEX : graph_port(routes->graph, sw, port)->peer;
}

void assert_path(const struct routes *routes, const char *from, const char *to, const char *path)
{
	const struct graph *graph = routes->graph;
	g_autoptr(GString) taken = g_string_new(NULL);

	for (uint32_t sw = named_switch(graph, from); sw != NO_INDEX;
	     sw = next_switch(routes, sw, named_endpoint(graph, to)->lid))
		g_string_append_printf(taken, "%s%s", taken->len ? " " : "",
				       graph->switches[sw].name);
	assert_string_equal(taken->str, path);
}

bool routes_are_shortest(const struct routes *routes)
{
	struct net *net = net_new(routes->graph);
	g_autofree uint32_t *hops = g_new(uint32_t, net->node_count + 1);
	bool shortest = true;

	for (uint32_t target = 0; target < net->target_count; target++) {
		const struct graph_endpoint *endpoint = net_target(net, target);

		net_distances(net, &net->node_of_switch[endpoint->sw], 1, hops);
		for (uint32_t node = 0; endpoint->kind != ENDPOINT_SWITCH && node < net->node_count;
		     node++) {
			uint32_t taken = 0, sw = net->nodes[node].sw;

			while ((sw = next_switch(routes, sw, endpoint->lid)) != NO_INDEX)
				taken++;
			shortest &= !net->nodes[node].adapters || taken == hops[node];
		}
	}
	net_free(net);
	return shortest;
}

bool routes_same_tables(const struct routes *a, const struct routes *b)
{
	for (uint32_t sw = 0; sw < a->graph->switch_count; sw++)
		for (unsigned lid = 1; lid <= a->graph->lid_top; lid++)
			if (routes_port(a, sw, lid) != routes_port(b, sw, lid))
				return false;
	return true;
}
