/*
 * Finds an order in which all switches can be taken out, several at a time. Those without hosts go
 * first, spread so that no neighbour loses much. Leaves follow, with those of the same machines
 * together. Each batch is the longest start of that order which keeps enough bandwidth and cuts off
 * no hosts but its own. A switch that cannot help that goes alone, at the end.
 */
#include "base/hostlist.h"
#include "fabric/machines.h"
#include "report/capacity.h"
#include "report/describe.h"
#include "report/drain.h"
#include "report/reports.h"

enum { KEEP_PERCENT = 75 };

/* Of the estimates together; it comes to about a minute. */
#define STEPS_MAX UINT64_C(10000000000)

struct planner {
	struct snapshot *snapshot;
	const struct fabric *fabric;
	struct capacity *capacity;
	struct machines *machines;
	bool *out_now, *reached_now;
	uint32_t *first_machine; /* by switch; NO_INDEX without hosts */
	double keep;
	uint64_t steps;
	json_t *batches;
};

struct effect {
	double kept;
	unsigned hosts_cut_off, bystanders, nameless;
};

/* Marks in `idle`, unless that is NULL, the machines that lose a port. */
static struct effect try_batch(struct planner *planner, const uint32_t *switches, unsigned count,
			       bool *idle)
{
	const struct fabric *fabric = planner->fabric;
	g_autofree bool *out = g_memdup2(planner->out_now, fabric->port_count);

	for (unsigned i = 0; i < count; i++)
		out[switch_port0(fabric, switches[i])] = true;

	g_autofree bool *reached = capacity_reach(fabric, out, fabric->own_port);
	struct effect effect = { capacity_kept(planner->capacity, out) };

	planner->steps += planner->capacity->steps;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct machine_adapter *adapter =
			machines_adapter(planner->machines, fabric->ports[port].node);

		if (reached[port] || !planner->reached_now[port] ||
		    !capacity_is_host_port(planner->snapshot, port))
			continue;
		effect.hosts_cut_off++;
		effect.bystanders += !out[fabric_end_port(fabric, fabric->ports[port].peer)];
		effect.nameless += !adapter;
		if (idle && adapter)
			idle[adapter->machine] = true;
	}
	return effect;
}

/* The shortest word that `weft drain` takes for the switch, and that a shell leaves alone. */
static json_t *describe_switch(const struct fabric *fabric, uint32_t sw)
{
	const struct fabric_node *node = &fabric->nodes[fabric->switches[sw].node];
	json_t *described = describe_port(fabric, node->first_port);
	size_t length, other_length;
	const char *name = node_given_name(node->name, &length);
	bool plain = g_ascii_isalpha(*name) && strspn(name, HOST_NAME_CHARACTERS) == length;

	for (uint32_t other = 0; plain && other < fabric->node_count; other++) {
		const char *other_name = node_given_name(fabric->nodes[other].name, &other_length);

		plain = &fabric->nodes[other] == node || other_length != length ||
			g_ascii_strncasecmp(name, other_name, length) != 0;
	}
	json_object_set_new(described, "word",
			    plain ? json_stringn(name, length)
				  : describe_guid(node->info.node_guid));
	return described;
}

static void add_batch(struct planner *planner, const uint32_t *switches, unsigned count,
		      bool of_manager)
{
	g_autofree bool *idle = g_new0(bool, planner->machines->count + 1);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct effect effect = try_batch(planner, switches, count, idle);
	json_t *list = json_array();

	for (unsigned i = 0; i < count; i++)
		json_array_append_new(list, describe_switch(planner->fabric, switches[i]));
	for (uint32_t i = 0; i < planner->machines->count; i++)
		if (idle[i])
			g_ptr_array_add(names, (char *)planner->machines->list[i].name);

	g_autofree char *machines = hostlist_compress(names);

	planner->snapshot->bad_news |= effect.kept < planner->keep;
	json_array_append_new(planner->batches,
			      json_pack("{so so sb si ss si sb}", "switches", list,
					"bandwidth_kept", describe_number(effect.kept), "within",
					effect.kept >= planner->keep, "hosts_cut_off",
					effect.hosts_cut_off, "machines", machines,
					"nameless_ports", effect.nameless, "manager", of_manager));
}

/* Each next switch is the one whose neighbours have so far lost the least share of their links. */
static void spread(const struct planner *planner, uint32_t *switches, unsigned count)
{
	const struct capacity *capacity = planner->capacity;
	const uint32_t *first = capacity->first_link;
	g_autofree double *lost = g_new0(double, planner->fabric->switch_count);

	for (unsigned place = 0; place < count; place++) {
		unsigned best = place;
		double least = G_MAXDOUBLE;

		for (unsigned i = place; i < count && least > 0; i++) {
			double worst = lost[switches[i]];

			for (uint32_t l = first[switches[i]];
			     l < first[switches[i] + 1] && worst < least; l++)
				worst = MAX(worst, lost[capacity->links[l].to]);
			if (worst < least) {
				least = worst;
				best = i;
			}
		}

		uint32_t sw = switches[best];

		memmove(switches + place + 1, switches + place, (best - place) * sizeof(*switches));
		switches[place] = sw;
		for (uint32_t l = first[sw]; l < first[sw + 1]; l++)
			lost[capacity->links[l].to] += 1.0 / (first[capacity->links[l].to + 1] -
							      first[capacity->links[l].to]);
	}
}

static bool fits(struct planner *planner, const uint32_t *switches, unsigned count)
{
	struct effect effect = try_batch(planner, switches, count, NULL);

	return effect.kept >= planner->keep && !effect.bystanders;
}

/* Shortens a batch of leaves, if that spares some machines a second stop. */
static unsigned end_of_machines(const struct planner *planner, const uint32_t *switches,
				unsigned count, unsigned left)
{
	const uint32_t *first = planner->first_machine;
	unsigned end = count;

	while (end && count < left && first[switches[end - 1]] == first[switches[count]])
		end--;
	return end ? end : count;
}

/* Whether its loss alone cuts off hosts of other switches. */
static bool is_bottleneck(const struct planner *planner, uint32_t sw)
{
	const struct fabric *fabric = planner->fabric;
	g_autofree bool *out = g_memdup2(planner->out_now, fabric->port_count);

	out[switch_port0(fabric, sw)] = true;

	g_autofree bool *reached = capacity_reach(fabric, out, fabric->own_port);

	for (uint32_t other = 0; other < fabric->switch_count; other++)
		if (other != sw && planner->first_machine[other] != NO_INDEX &&
		    reached[switch_port0(fabric, other)] !=
			    planner->reached_now[switch_port0(fabric, other)])
			return true;
	return false;
}

static void divide(struct planner *planner, GArray *group, bool spreading)
{
	uint32_t *switches = (uint32_t *)group->data;

	for (unsigned left = group->len; left && planner->steps < STEPS_MAX;) {
		unsigned good = 1, bad = left + 1;

		if (spreading)
			spread(planner, switches, left);
		while (bad - good > 1) {
			unsigned middle = (good + bad) / 2;

			*(fits(planner, switches, middle) ? &good : &bad) = middle;
		}
		good = end_of_machines(planner, switches, good, left);
		add_batch(planner, switches, good, false);
		switches += good;
		left -= good;
	}
}

static uint32_t *find_first_machines(const struct snapshot *snapshot,
				     const struct machines *machines)
{
	const struct fabric *fabric = &snapshot->fabric;
	uint32_t *firsts = g_new(uint32_t, fabric->switch_count + 1);

	memset(firsts, 0xff, fabric->switch_count * sizeof(*firsts));
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct machine_adapter *adapter =
			machines_adapter(machines, fabric->ports[port].node);
		uint32_t peer = fabric->ports[port].peer;

		if (peer == NO_INDEX || !capacity_is_host_port(snapshot, port) ||
		    !fabric_on_switch(fabric, peer))
			continue;

		uint32_t *first = &firsts[fabric_node_of(fabric, peer)->sw];

		*first = MIN(*first, adapter ? adapter->machine : machines->count);
	}
	return firsts;
}

static int compare_leaves(gconstpointer a, gconstpointer b, gpointer context)
{
	const uint32_t *first_machine = context;

	return (int)first_machine[*(const uint32_t *)a] - (int)first_machine[*(const uint32_t *)b];
}

static void plan_batches(struct planner *planner)
{
	const struct fabric *fabric = planner->fabric;
	g_autoptr(GArray) nodes = snapshot_nodes(planner->snapshot);
	g_autoptr(GArray) spines = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) alone = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t own = fabric->own_port, home = NO_INDEX;

	if (own != NO_INDEX && !fabric_on_switch(fabric, own))
		own = fabric->ports[own].peer;
	for (unsigned i = 0; i < nodes->len; i++) {
		const struct fabric_node *node = &fabric->nodes[g_array_index(nodes, uint32_t, i)];

		if (node->sw == NO_INDEX || !node->present)
			continue;
		if (own != NO_INDEX && node == fabric_node_of(fabric, own))
			home = node->sw;
		else if (is_bottleneck(planner, node->sw))
			g_array_append_vals(alone, &node->sw, 1);
		else
			g_array_append_vals(planner->first_machine[node->sw] == NO_INDEX ? spines
											 : leaves,
					    &node->sw, 1);
	}
	g_array_sort_with_data(leaves, compare_leaves, planner->first_machine);
	divide(planner, spines, true);
	divide(planner, leaves, false);
	for (unsigned i = 0; i < alone->len; i++)
		add_batch(planner, &g_array_index(alone, uint32_t, i), 1, false);
	if (home != NO_INDEX)
		add_batch(planner, &home, 1, true);
}

json_t *report_batches(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct machines *machines = machines_new(fabric);
	g_autofree bool *out = capacity_out_now(snapshot);
	g_autofree bool *reached = capacity_reach(fabric, out, fabric->own_port);
	g_autofree uint32_t *first_machine = find_first_machines(snapshot, machines);
	struct planner planner = { snapshot,
				   fabric,
				   capacity_new(snapshot),
				   machines,
				   out,
				   reached,
				   first_machine,
				   KEEP_PERCENT / 100.0,
				   .batches = json_array() };

	drain_read_keep(snapshot->arguments, &planner.keep, NULL);

	double kept = capacity_kept(planner.capacity, out);

	if (kept < planner.keep)
		error_set_code(&snapshot->error, ERROR_REFUSED,
			       "the fabric has only about %.1f%% of its bandwidth already",
			       100 * kept);
	else
		plan_batches(&planner);
	if (planner.steps >= STEPS_MAX)
		error_set_code(&snapshot->error, ERROR_REFUSED,
			       "that takes too many batches to work out; lower --keep, or name "
			       "fewer switches");
	else if (!snapshot->error && !json_array_size(planner.batches))
		error_set_code(&snapshot->error, ERROR_NOT_FOUND, "no switch is among those");
	capacity_free(planner.capacity);
	machines_free(machines);
	return json_pack("{so so}", "keep", describe_number(planner.keep), "batches",
			 planner.batches);
}
