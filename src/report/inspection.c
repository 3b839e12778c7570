#include "report/inspection.h"

#include "fabric/nodes.h"
#include "report/capacity.h"
#include "report/rails.h"

enum { COSTLY_PERCENT = 75, NAMES_SHOWN = 4, BAD_LINKS_TRIED = 8 };

static const struct finding_kind adapter_lost = {
	"adapter_lost", SEVERITY_WARNING,
	"Check the adapter and its cable; if it is gone for good, use 'weft forget'"
};
static const struct finding_kind rail_missing = {
	"rail_missing", SEVERITY_NOTICE,
	"Check that the adapter is fitted, cabled and in InfiniBand mode"
};
static const struct finding_kind rail_misplaced = {
	"rail_misplaced", SEVERITY_NOTICE,
	"Move the cable to its rail's leaf, or that rail's traffic crosses the spines"
};
static const struct finding_kind self_cabled = {
	"self_cabled", SEVERITY_NOTICE,
	"The cable carries nothing; move one end to the switch that it was meant for"
};
static const struct finding_kind uplinks_uneven = {
	"uplinks_uneven", SEVERITY_NOTICE,
	"Hosts on those leaves get less bandwidth; compare with the plan, using 'weft diff'"
};
static const struct finding_kind drains_costly = { "drains_costly", SEVERITY_WARNING,
						   "Undrain what is ready for use again" };
static const struct finding_kind drain_needed = { "drain_needed", SEVERITY_WARNING,
						  "Do not unplug what is drained until those hosts "
						  "have another way; see 'weft links --problems'" };
static const struct finding_kind auto_drain_withheld = {
	"auto_drain_withheld", SEVERITY_WARNING,
	"Mend the link, or drain it yourself after 'weft drain --dry-run'"
};

const struct finding_kind *const inspection_kinds[] = {
	&adapter_lost,	&rail_missing, &rail_misplaced,	     &self_cabled, &uplinks_uneven,
	&drains_costly, &drain_needed, &auto_drain_withheld, NULL,
};

static bool is_alive(const struct fabric *fabric, const struct machine *machine)
{
	for (uint32_t i = 0; i < machine->adapter_count; i++)
		if (fabric->nodes[machine->adapters[i].node].present)
			return true;
	return false;
}

/* The finding stands at the switch's port, which stays. A lost leaf has a finding of its own. */
static void find_dead_ports(const struct snapshot *snapshot, const struct fabric_node *node,
			    GArray *findings)
{
	const struct fabric *fabric = &snapshot->fabric;

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->info.port_count;
	     port++) {
		uint32_t far = port_far_end(fabric, port);

		if (far != NO_INDEX && fabric->ports[port].peer == NO_INDEX &&
		    fabric_node_of(fabric, far)->present &&
		    !snapshot_link_is_drained(snapshot, port))
			finding_list_add(findings, &adapter_lost, far, 0,
					 "%s has lost its link to %s, though its machine is up",
					 fabric_port_label(fabric, port).text,
					 fabric_port_label(fabric, far).text);
	}
}

static void find_misplaced(const struct fabric *fabric, const struct rails *rails,
			   const struct machine_adapter *adapter, GArray *findings)
{
	const char *served = rails->leaf_for[adapter - rails->machines->adapters];
	const struct machine_adapter *other = served ? rails_swapped_with(rails, adapter) : NULL;
	uint32_t port = rails_leaf_port(fabric, adapter->node);

	if (other && adapter < other)
		finding_list_add(findings, &rail_misplaced, port, 0,
				 "the cables of \"%s\" and \"%s\" are swapped",
				 fabric->nodes[adapter->node].name,
				 fabric->nodes[other->node].name);
	else if (served && !other)
		finding_list_add(findings, &rail_misplaced, port, 0,
				 "\"%s\" hangs on %s, where the other machines have their %s",
				 fabric->nodes[adapter->node].name,
				 fabric_port_label(fabric, port).text, served);
}

static void inspect_machines(const struct snapshot *snapshot, GArray *findings)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct rails rails = rails_survey(fabric);

	for (uint32_t m = 0; m < rails.machines->count; m++) {
		const struct machine *machine = &rails.machines->list[m];
		const GPtrArray *lacking = rails.lacking[m];

		if (!is_alive(fabric, machine))
			continue;
		for (uint32_t i = 0; i < machine->adapter_count; i++) {
			find_dead_ports(snapshot, &fabric->nodes[machine->adapters[i].node],
					findings);
			find_misplaced(fabric, &rails, &machine->adapters[i], findings);
		}
		if (!lacking)
			continue;

		g_autoptr(GString) devices = g_string_new(NULL);

		for (unsigned i = 0; i < lacking->len; i++)
			g_string_append_printf(devices, "%s%s", i ? ", " : "",
					       (char *)lacking->pdata[i]);
		finding_list_add(findings, &rail_missing,
				 fabric->nodes[machine->adapters[0].node].first_port, 0,
				 "%s lacks %s, which most machines like it have", machine->name,
				 devices->str);
	}
	rails_clear(&rails);
}

/* Lost cables count, since they have findings of their own. */
static unsigned count_uplinks(const struct fabric *fabric, const uint16_t *levels, uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];
	unsigned uplinks = 0;

	for (unsigned number = 1; levels[index] == 1 && number <= node->info.port_count; number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);

		uplinks += far != NO_INDEX && levels[fabric->ports[far].node] > 1;
	}
	return uplinks;
}

static void inspect_uplinks(const struct snapshot *snapshot, GArray *findings)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autofree uint16_t *levels = snapshot_levels(snapshot, 0.5);
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned fewest = UINT8_MAX, most = 0, named = 0;

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		unsigned uplinks = count_uplinks(fabric, levels, node);

		if (!uplinks)
			continue;
		most = MAX(most, uplinks);
		if (uplinks < fewest) {
			fewest = uplinks;
			named = 0;
			g_string_truncate(names, 0);
		}
		if (uplinks == fewest && ++named <= NAMES_SHOWN)
			g_string_append_printf(names, "%s\"%s\"", named > 1 ? ", " : "",
					       fabric->nodes[node].name);
	}
	if (fewest < most)
		finding_list_add(findings, &uplinks_uneven, NO_INDEX, 0,
				 "the leaves have from %u to %u uplinks, with the fewest on %s%s",
				 fewest, most, names->str,
				 named > NAMES_SHOWN ? " and others" : "");
}

static void inspect_loops(const struct fabric *fabric, GArray *findings)
{
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		if (peer != NO_INDEX && port <= peer && fabric_on_switch(fabric, port) &&
		    fabric->ports[peer].node == fabric->ports[port].node)
			finding_list_add(findings, &self_cabled, port, 0,
					 "%s is cabled to port %u of the same switch",
					 fabric_port_label(fabric, port).text,
					 fabric->ports[peer].number);
	}
}

/* Returns why the link must stay, or NULL. */
static const char *judge_bad_link(struct capacity *capacity, bool *out, uint32_t port)
{
	const struct fabric *fabric = &capacity->snapshot->fabric;
	double floor = 1 - capacity->snapshot->settings->config->auto_drain_budget / 100.0;

	out[port] = true;

	g_autofree bool *reached = capacity_reach(fabric, out, fabric_end_port(fabric, port));
	const char *cause = NULL;

	if (!reached[fabric_end_port(fabric, fabric->ports[port].peer)])
		cause = "it is the only way";
	else if (capacity_kept(capacity, out) < floor)
		cause = "the fabric would lack more bandwidth than auto_drain_budget allows";
	out[port] = false;
	return cause;
}

/* A drain that was safe when it was ordered stops being so when the other ways fail. */
static void find_stranded(const struct snapshot *snapshot, GArray *findings)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autofree bool *out = capacity_out_unplugged(snapshot);
	g_autofree bool *reached = capacity_reach(fabric, out, fabric->own_port);
	g_autofree bool *idle = g_new(bool, fabric->port_count);
	uint32_t first = NO_INDEX;
	unsigned count = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		idle[port] = out[port] && !snapshot->drained[port];

	g_autofree bool *reached_now = capacity_reach(fabric, idle, fabric->own_port);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (reached[port] || !reached_now[port] || !capacity_is_host_port(snapshot, port) ||
		    !capacity_may_cross(fabric, out, port))
			continue;
		first = MIN(first, port);
		count++;
	}
	if (count)
		finding_list_add(findings, &drain_needed, NO_INDEX, 0,
				 "unplugging what is drained would cut %u host%s off from the "
				 "manager, such as %s",
				 count, plural(count), fabric_port_label(fabric, first).text);
}

static void inspect_drains(const struct snapshot *snapshot, struct inspection *inspection)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct capacity *capacity = capacity_new(snapshot);
	g_autofree bool *out = capacity_out_now(snapshot);

	if (memchr(snapshot->drained, true, fabric->port_count)) {
		double percent = 100 * capacity_kept(capacity, snapshot->drained);

		if (percent < COSTLY_PERCENT)
			finding_list_add(
				inspection->findings, &drains_costly, NO_INDEX, 0,
				"the drains leave the fabric about %.0f%% of its bandwidth",
				percent);
		find_stranded(snapshot, inspection->findings);
	}
	for (unsigned i = 0, tried = 0; i < inspection->bad_ports->len && tried < BAD_LINKS_TRIED;
	     i++) {
		uint32_t port = g_array_index(inspection->bad_ports, uint32_t, i);

		if (!capacity_may_cross(fabric, out, port) || !fabric_on_switch(fabric, port) ||
		    !fabric_on_switch(fabric, fabric->ports[port].peer))
			continue;

		const char *cause = judge_bad_link(capacity, out, port);

		if (!cause) {
			inspection->link_to_drain = port;
			break;
		}
		finding_list_add(inspection->findings, &auto_drain_withheld, port, 0,
				 "%s stays in use despite its errors, since %s",
				 fabric_link_label(fabric, port).text, cause);
		tried++;
	}
	capacity_free(capacity);
}

void inspect(const struct snapshot *snapshot, struct inspection *inspection)
{
	inspection->link_to_drain = NO_INDEX;
	inspect_machines(snapshot, inspection->findings);
	inspect_uplinks(snapshot, inspection->findings);
	inspect_loops(&snapshot->fabric, inspection->findings);
	inspect_drains(snapshot, inspection);
}
