/* Reads a shape's name, sizes and options, and turns its wiring into a topology. */
#include "base/text.h"
#include "topology/wiring.h"
#include "wire/vendor.h"

#define SWITCH_GUID_BASE UINT64_C(0x0002c90200000000)
#define HOST_GUID_BASE UINT64_C(0x0002c90300000000)

enum { SIZES_MAX = 4, SIZE_MAX_VALUE = 50000, GUID_STRIDE = 16, AGGREGATION_GUID_OFFSET = 8 };

const char topology_shape_help[] =
	"  fattree2 RADIX [LEAVES]       two-level fat tree (36 gives 648 hosts)\n"
	"  fattree3 RADIX [PODS]         three-level fat tree (36 gives 11,664 hosts)\n"
	"  torus X Y Z HOSTS             HOSTS on each switch; a dimension of 1 is left out\n"
	"  dragonfly A H HOSTS           A switches in a group, H global links on a switch\n"
	"  dragonflyplus GROUPS WIDTH    WIDTH leaves and WIDTH spines in a group\n"
	"  random SWITCHES DEGREE HOSTS  a ring plus random cables\n"
	"Options of a shape:\n"
	"  --cut PERCENT  leave out this share of the cables between switches\n"
	"  --seed N       seed for --cut and random (default 1)\n"
	"  --lids N       leave out the last hosts, so that the fabric needs exactly N LIDs\n"
	"  --spare N      give each switch N more ports, empty\n"
	"  --devices ndr  Quantum-2 switches with aggregation nodes, and ConnectX-7 adapters\n"
	"  --devices xdr  ConnectX-8 adapters on XDR links\n"
	"Without spaces: fattree3:24,cut=1\n";

struct request {
	const struct shape *shape;
	uint32_t sizes[SIZES_MAX];
	unsigned size_count;
	double cut_percent;
	uint64_t seed, lids, spare;
	enum link_speed generation; /* of the devices; SPEED_UNKNOWN for no particular ones */
};

static bool read_option(struct request *request, const char *name, const char *value,
			GError **error)
{
	const struct {
		const char *name;
		uint64_t *value, max;
	} numbers[] = { { "seed", &request->seed, UINT32_MAX },
			{ "lids", &request->lids, TOPOLOGY_NODES_MAX },
			{ "spare", &request->spare, TOPOLOGY_NODE_PORTS_MAX } };
	char *end;

	if (g_ascii_strcasecmp(name, "cut") == 0) {
		request->cut_percent = g_ascii_strtod(value, &end);
		if (end != value && (!*end || g_str_equal(end, "%")) && request->cut_percent >= 0 &&
		    request->cut_percent <= 100)
			return true;
		return error_set(error, "--cut takes a percentage from 0 to 100");
	}
	if (g_ascii_strcasecmp(name, "devices") == 0) {
		for (enum link_speed speed = SPEED_NDR; speed <= SPEED_XDR; speed++)
			if (g_ascii_strcasecmp(value, link_speed_name(speed)) == 0)
				request->generation = speed;
		return request->generation || error_set(error, "--devices takes ndr or xdr");
	}
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (g_ascii_strcasecmp(name, numbers[i].name) == 0)
			return text_to_number(value, numbers[i].max, numbers[i].value) ||
			       error_set(error, "--%s takes a number up to %" PRIu64,
					 numbers[i].name, numbers[i].max);
	return error_set(
		error,
		"expected sizes from 0 to %d, then --cut, --seed, --lids, --spare or --devices",
		SIZE_MAX_VALUE);
}

static bool read_request(struct request *request, char *text, GError **error)
{
	static const char separators[] = " \t\r\n:,=";
	char *state;
	char *word = strtok_r(text, separators, &state);
	uint64_t size;

	request->shape = word ? shape_find(word) : NULL;
	if (!request->shape) {
		error_set(error, "no such file, and not a shape (fattree2, fattree3, torus, "
				 "dragonfly, dragonflyplus or random)");
		return false;
	}
	while ((word = strtok_r(NULL, separators, &state))) {
		if (text_to_number(word, SIZE_MAX_VALUE, &size)) {
			request->sizes[request->size_count++ % SIZES_MAX] = size;
			continue;
		}

		const char *value = strtok_r(NULL, separators, &state);

		if (!read_option(request, g_str_has_prefix(word, "--") ? word + 2 : word,
				 value ? value : "", error))
			return false;
	}
	if (request->size_count < request->shape->sizes_min ||
	    request->size_count > request->shape->sizes_max)
		return error_set(error,
				 "wrong number of sizes; 'weft help topology' lists the shapes");
	return true;
}

static uint32_t add_numbered(struct topology *topology, enum node_type type, unsigned ports,
			     uint32_t number)
{
	bool is_switch = type == NODE_SWITCH;
	char *name = g_strdup_printf("%c%u", is_switch ? 'S' : 'H', number);
	uint64_t guid =
		(is_switch ? SWITCH_GUID_BASE : HOST_GUID_BASE) + GUID_STRIDE * (number + 1);
	uint32_t node = topology_add_node(topology, type, ports, guid, name);

	topology->nodes[node].id = name;
	return node;
}

static unsigned host_ports(const struct wiring *wiring, uint32_t sw)
{
	return sw < wiring->edge_count ? wiring->hosts_each : 0;
}

/* Switch N gets node index N. */
static bool add_switches(struct topology *topology, const struct wiring *wiring, unsigned spare,
			 GError **error)
{
	g_autofree uint32_t *isl_ports = g_new0(uint32_t, wiring->switch_count);

	for (guint i = 0; i < wiring->isls->len; i++)
		for (unsigned end = 0; end < 2; end++)
			isl_ports[g_array_index(wiring->isls, struct isl, i).ends[end]]++;
	for (uint32_t sw = 0; sw < wiring->switch_count; sw++) {
		uint32_t ports = MAX(1, host_ports(wiring, sw) + isl_ports[sw] + spare);

		if (ports > TOPOLOGY_NODE_PORTS_MAX)
			return error_set(error, "a switch would need %u ports; the most is %d",
					 ports, TOPOLOGY_NODE_PORTS_MAX);
		if (topology->port_count > TOPOLOGY_PORTS_MAX)
			return error_set(error, "more than %d ports", TOPOLOGY_PORTS_MAX);
		add_numbered(topology, NODE_SWITCH, ports, sw);
	}
	return true;
}

static bool add_hosts(struct topology *topology, const struct wiring *wiring, uint64_t lids,
		      GError **error)
{
	uint32_t count = wiring->edge_count * wiring->hosts_each;

	if (lids && (lids < wiring->switch_count || lids > wiring->switch_count + count))
		return error_set(error, "--lids must be from %u to %u for these sizes",
				 wiring->switch_count, wiring->switch_count + count);
	if (lids)
		count = lids - wiring->switch_count;
	for (uint32_t host = 0; host < count; host++) {
		uint32_t node = add_numbered(topology, NODE_ADAPTER, 1, host);

		topology_connect(topology, topology_port(topology, node, 1),
				 topology_port(topology, host / wiring->hosts_each,
					       1 + host % wiring->hosts_each));
	}
	return true;
}

static void add_switch_links(struct topology *topology, const struct wiring *wiring)
{
	g_autofree uint32_t *used = g_new0(uint32_t, wiring->switch_count);

	for (guint i = 0; i < wiring->isls->len; i++) {
		const struct isl *isl = &g_array_index(wiring->isls, struct isl, i);
		uint32_t ports[2];

		for (unsigned end = 0; end < 2; end++) {
			uint32_t sw = isl->ends[end];

			ports[end] =
				topology_port(topology, sw, host_ports(wiring, sw) + ++used[sw]);
		}
		if (!isl->cut)
			topology_connect(topology, ports[0], ports[1]);
	}
}

/* It sits inside the switch, on its last port. */
static void add_aggregation_node(struct topology *topology, uint32_t sw)
{
	uint64_t guid = topology->nodes[sw].guid + AGGREGATION_GUID_OFFSET;
	uint32_t node = topology_add_node(topology, NODE_ADAPTER, 1, guid,
					  "Mellanox Technologies Aggregation Node");
	uint32_t port = topology_port(topology, node, 1);

	topology->nodes[node].device_id = DEVICE_AGGREGATION_NODE;
	topology->nodes[node].system_guid = topology->nodes[sw].system_guid;
	topology->ports[port].guid = guid;
	topology_connect(topology, port,
			 topology_port(topology, sw, topology->nodes[sw].port_count));
}

static void choose_devices(struct topology *topology, enum link_speed generation)
{
	bool ndr = generation == SPEED_NDR;

	for (uint32_t index = 0, count = topology->node_count; index < count; index++) {
		if (topology->nodes[index].type != NODE_SWITCH) {
			topology->nodes[index].device_id =
				ndr ? DEVICE_CONNECTX7 : DEVICE_CONNECTX8;
		} else if (ndr) {
			topology->nodes[index].device_id = DEVICE_QUANTUM2;
			add_aggregation_node(topology, index);
		}
	}
	for (uint32_t port = 0; port < topology->port_count; port++)
		topology->ports[port].speed = generation;
}

static bool build(struct topology *topology, const struct request *request, GError **error)
{
	guint32 seed = request->seed;
	g_autoptr(GRand) random = g_rand_new_with_seed_array(&seed, 1);
	g_autoptr(GArray) isls = g_array_new(FALSE, FALSE, sizeof(struct isl));
	struct wiring wiring = { .isls = isls, .random = random };
	const char *fault = request->shape->wire(&wiring, request->sizes);

	if (fault)
		return error_set(error, "%s", fault);
	if (wiring.too_large)
		return error_set(error, "more than %d nodes or %d ports", TOPOLOGY_NODES_MAX,
				 TOPOLOGY_PORTS_MAX);
	wiring_cut(&wiring, request->cut_percent);
	if (!add_switches(topology, &wiring, request->spare + (request->generation == SPEED_NDR),
			  error) ||
	    !add_hosts(topology, &wiring, request->lids, error))
		return false;
	add_switch_links(topology, &wiring);
	if (request->generation)
		choose_devices(topology, request->generation);
	return true;
}

struct topology *topology_generate(const char *shape, GError **error)
{
	struct request request = { .seed = 1 };
	struct topology *topology = topology_new();
	g_autofree char *words = g_strdup(shape);

	if (read_request(&request, words, error) && build(topology, &request, error))
		return topology;

	g_autofree char *shown = text_printable(shape, 200);

	g_prefix_error(error, "%s: ", shown);
	topology_free(topology);
	return NULL;
}
