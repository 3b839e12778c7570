/* torus-2QoS.conf: whatever is accepted must place a real torus, or refuse it with a reason. */
#include "fuzz/fuzz.h"
#include "plan/offline.h"
#include "routing/engines/torus.h"
#include "topology/topology.h"

static void place(const struct torus_config *config)
{
	struct topology *topology = topology_generate("torus 1 4 3 1", NULL);
	struct fabric *fabric = offline_fabric(topology, 0, NULL);
	struct graph *graph = offline_graph(fabric, &(struct config){ .max_op_vls = 5 });
	struct net *net = net_new(graph);
	g_autoptr(GError) error = NULL;
	struct torus torus;
	bool placed = torus_place(&torus, net, config, NULL, &error);

	INVARIANT(placed == !error);
	for (uint32_t node = 0; placed && node < net->node_count; node++)
		INVARIANT(torus.node_at[torus_cell(torus.radix, torus.point[node])] == node);
	torus_clear(&torus);
	net_free(net);
	graph_unref(graph);
	fabric_free(fabric);
	topology_free(topology);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autofree struct torus_config *config =
		torus_config_parse("torus.conf", text, notices, &error);

	INVARIANT(config || g_str_has_prefix(error->message, "torus.conf:"));
	if (config)
		place(config);
	return 0;
}
