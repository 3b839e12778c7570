/* A random small fabric of unlike devices, and the places of its managers. */
#include "campaign/trial.h"

#include <stdio.h>
#include <sys/mman.h>

static char *draw_shape(struct trial *trial)
{
	unsigned a = draw(trial, 3), b = draw(trial, 2);

	/* Its switches have cables on both sides of port 16, where multicast masks are split. */
	if (one_in(trial, 40))
		return g_strdup("fattree2 16 2");
	switch (draw(trial, 8)) {
	case 0:
		return g_strdup_printf("fattree2 4 %u", 2 + a);
	case 1:
		return g_strdup(b ? "fattree2 6 3" : "fattree3 4 2");
	case 2:
		return g_strdup_printf("torus %u 1 1 %u", 4 + a, 1 + b);
	case 3:
		return g_strdup_printf("torus 3 %u 1 1", 2 + b);
	case 4:
		return g_strdup(b ? "dragonfly 2 1 1" : "dragonflyplus 2 2");
	case 5:
		return g_strdup_printf("torus %u 1 1 3", 1 + b);
	default:
		return g_strdup_printf("random %u %u 1", 4 + 2 * a, 3 + b);
	}
}

/* On the first of the two spare ports of a switch, if that is still free. */
static void hang_on_a_switch(struct trial *trial, struct topology *topology, uint32_t switches,
			     uint32_t port)
{
	uint32_t sw = draw(trial, switches);
	uint32_t spare = topology_port(topology, sw, topology->nodes[sw].port_count - 1);

	if (topology->ports[spare].peer == NO_INDEX)
		topology_connect(topology, spare, port);
}

static void add_oddities(struct trial *trial, struct topology *topology)
{
	uint32_t switches = topology_find(topology, "H0");

	if (one_in(trial, 3)) {
		uint32_t dual = topology_add_node(topology, NODE_ADAPTER, 2, 0, "dual");

		hang_on_a_switch(trial, topology, switches, topology_port(topology, dual, 1));
		hang_on_a_switch(trial, topology, switches, topology_port(topology, dual, 2));
	}
	if (one_in(trial, 4)) {
		uint32_t router = topology_add_node(topology, NODE_ROUTER, 1, 0, "router");

		hang_on_a_switch(trial, topology, switches, topology_port(topology, router, 1));
	}
	topology_add_node(topology, NODE_ADAPTER, 1, 0, "newcomer");
	for (uint32_t sw = 0; sw < switches; sw++)
		topology->nodes[sw].enhanced_port0 = one_in(trial, 2);
	for (uint32_t node = 0; node < topology->node_count; node++)
		if (one_in(trial, 8))
			topology->nodes[node].device_id = node < switches ? 0xcb20 : 0x1013;
}

static void vary_node(struct trial *trial, struct sim_node *node, bool unlike_vls, bool stale_lids)
{
	uint8_t vl_cap = unlike_vls ? 1 + draw(trial, 5) : 4;
	uint8_t mtu_cap = one_in(trial, 4) ? MTU_2048 : MTU_4096;

	node->quirks |= one_in(trial, 3) ? SIM_KEEPS_SETTINGS : 0;
	node->quirks |= one_in(trial, 6) ? SIM_SELF_ACTIVATES : 0;
	node->quirks |= one_in(trial, 12) ? SIM_REFUSES_MFT_TOP : 0;
	if (node->info.type == NODE_SWITCH) {
		node->sw.optimized_sl2vl = !one_in(trial, 4);
		node->sw.mft_cap = 96;
		node->sw.enforcement_cap = trial->wide || one_in(trial, 4) ? 64 : 16;
	} else {
		node->info.partition_cap = trial->wide || one_in(trial, 4) ? 64 : 16;
	}
	for (uint32_t port = node->first_port; port <= node->first_port + node->info.port_count;
	     port++) {
		struct port_info *info = &sim_port(trial->sim, port)->info;

		info->vl_cap = vl_cap;
		info->mtu_cap = mtu_cap;
		if (stale_lids && is_end_port(trial, port))
			info->lid = draw(trial, trial->wide ? 200 : 70);
		trial->ports[port].own_guid = sim_port(trial->sim, port)->guid;
	}
}

bool world_has_manager(const struct trial *trial, uint32_t node)
{
	for (unsigned i = 0; i < manager_count(trial); i++)
		if (sim_port(trial->sim, nth_manager(trial, i)->port)->node == node)
			return true;
	return false;
}

static void place_managers(struct trial *trial)
{
	unsigned count = one_in(trial, 3) ? 2 + one_in(trial, 3) : 1;

	while (manager_count(trial) < count) {
		uint32_t node = draw(trial, sim_node_count(trial->sim));
		const struct sim_node *place = sim_node(trial->sim, node);
		bool is_switch = place->info.type == NODE_SWITCH;

		if (world_has_manager(trial, node) ||
		    (is_switch ? !place->sw.enhanced_port0 || one_in(trial, 2)
			       : place->description[0] != 'H'))
			continue;

		struct manager *manager = scenario_add(trial->scenario, place->description,
						       &(struct settings_texts){ 0 });

		manager->tap = sabotage_new(trial->options);
		manager->log.log.mask |= trial->options->verbose ? LOG_LEVEL_VERBOSE : 0;
		manager->job_us[JOB_COMPUTE] = 20 << draw(trial, 14);
		manager->job_us[JOB_BACKGROUND] = 20 << draw(trial, 14);
		manager->job_us[JOB_DISK] = 20 << draw(trial, 12);
		trial_tell(trial, "a manager at %s", place->description);
	}
}

/* Switches are numbered along y first. A ring of four must be given in both directions. */
static void describe_torus(struct trial *trial, const struct topology *topology, const char *shape)
{
	g_auto(GStrv) words = g_strsplit(shape, " ", 0);

	trial->torus_file = -1;
	if (strcmp(words[0], "torus") != 0 || words[1][0] == '1')
		return;

	unsigned x = words[1][0] - '0', y = words[2][0] - '0';
	const struct {
		const char *name;
		uint32_t node;
	} links[] = { { "xp", y }, { "xm", x == 4 ? 3 * y : 0 }, { "yp", y > 1 } };

	trial->torus_file = memfd_create("torus", 0);
	dprintf(trial->torus_file, "torus %u %u 1\n", x, y);
	for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
		if (links[i].node)
			dprintf(trial->torus_file, "%s_link " GUID_FORMAT " " GUID_FORMAT "\n",
				links[i].name, topology->nodes[0].guid,
				topology->nodes[links[i].node].guid);
}

void world_build(struct trial *trial)
{
	g_autofree char *shape = draw_shape(trial);
	g_autofree char *full = g_strdup_printf("%s --spare %u --seed %u", shape,
						one_in(trial, 8) ? 14 : 2, draw(trial, 1000000));
	struct topology *topology = topology_generate(full, NULL);
	bool unlike_vls = one_in(trial, 3);
	bool stale_lids = one_in(trial, 4);

	trial->wide = one_in(trial, 12);
	stale_lids |= trial->wide;
	trial_tell(trial, "%s%s", full, trial->wide ? ", with wide tables" : "");
	describe_torus(trial, topology, shape);
	add_oddities(trial, topology);
	INVARIANT(topology->node_count <= NODES_MAX && topology->port_count <= FIRST_GUEST);
	trial->scenario = scenario_from_topology(topology);
	trial->sim = trial->scenario->sim;
	topology_free(topology);
	for (uint32_t node = 0; node < sim_node_count(trial->sim); node++) {
		vary_node(trial, sim_node(trial->sim, node), unlike_vls, stale_lids);
		trial->own_guids[node] = sim_node(trial->sim, node)->info.node_guid;
	}
	place_managers(trial);
	guests_prepare(trial);
}

void world_mark_linked(const struct trial *trial, uint32_t port, bool *linked)
{
	uint32_t end = sim_end_port(trial->sim, port);
	uint32_t last =
		end + (is_on_switch(trial, end) ? node_of_port(trial, end)->info.port_count : 0);

	if (linked[end])
		return;
	linked[end] = true;
	for (uint32_t each = end; each <= last; each++) {
		const struct sim_port *near = sim_port(trial->sim, each);

		if (near->peer != NO_INDEX && near->info.state != LINK_DOWN)
			world_mark_linked(trial, near->peer, linked);
	}
}

bool world_is_well(const struct trial *trial)
{
	for (uint32_t node = 0; node < sim_node_count(trial->sim); node++)
		if (sim_node(trial->sim, node)->mute || sim_node(trial->sim, node)->vl15_slots)
			return false;
	return true;
}

static void append_cables(const struct trial *trial, const struct sim_node *node, GString *text)
{
	static const char *const states[] = { "", "Down", "Init", "Armed", "Active" };

	for (unsigned number = 1; number <= node->info.port_count; number++) {
		const struct sim_port *port = sim_port(trial->sim, node->first_port + number);

		if (port->info.state == LINK_DOWN)
			continue;
		g_string_append_printf(text, " %u>%s", number,
				       node_of_port(trial, port->peer)->description);
		if (!is_on_switch(trial, port->peer))
			g_string_append_printf(text, "=%u",
					       sim_port(trial->sim, port->peer)->info.lid);
		if (port->info.state != LINK_ACTIVE)
			g_string_append_printf(text, "(%s)", states[port->info.state]);
	}
}

void world_tell(const struct trial *trial)
{
	for (uint32_t index = 0; index < sim_node_count(trial->sim); index++) {
		const struct sim_node *node = sim_node(trial->sim, index);
		g_autoptr(GString) text = g_string_new(NULL);

		if (node->info.type != NODE_SWITCH)
			continue;
		append_cables(trial, node, text);
		g_string_append(text, "; LFT ");
		for (unsigned lid = 0; lid <= node->sw.lft_top; lid++)
			g_string_append_c(text,
					  sim_lft(node, lid) > 9 ? '.' : '0' + sim_lft(node, lid));
		trial_tell(trial, "%s=%u:%s", node->description,
			   sim_port(trial->sim, node->first_port)->info.lid, text->str);
	}
}
