/* Lists machines, each with its rails and what is the matter with them. */
#include "base/hostlist.h"
#include "report/describe.h"
#include "report/guests.h"
#include "report/links.h"
#include "report/rails.h"
#include "report/reports.h"

static json_t *describe_rail(const struct snapshot *snapshot, const struct rails *rails,
			     const struct machine_adapter *adapter)
{
	const struct fabric *fabric = &snapshot->fabric;
	uint32_t port = names_port(fabric, &(struct target){ adapter->node, NO_INDEX });
	const struct finding *finding = links_worst_finding(snapshot, port);
	const char *state = snapshot_link_state(snapshot, port);
	const char *problem = !g_str_equal(state, "active")	   ? state
			      : rails_swapped_with(rails, adapter) ? "swapped"
			      : finding				   ? finding->kind->name
								   : NULL;

	return json_pack("{si ss so ss so so ss? so}", "rail", adapter->rail, "device",
			 adapter->device, "guid",
			 describe_guid(fabric->nodes[adapter->node].info.node_guid), "state", state,
			 "speed", describe_speed(fabric, port), "attached_to",
			 describe_port(fabric, port_far_end(fabric, port)), "problem", problem,
			 "guests", guests_of_node(snapshot, adapter->node));
}

static json_t *describe_machine(const struct snapshot *snapshot, const struct rails *rails,
				uint32_t index)
{
	const struct machine *machine = &rails->machines->list[index];
	json_t *list = json_array();
	bool well = !rails->lacking[index];

	for (uint32_t i = 0; i < machine->adapter_count; i++) {
		json_t *rail = describe_rail(snapshot, rails, &machine->adapters[i]);

		well &= !*member_text(rail, "problem");
		json_array_append_new(list, rail);
	}
	return json_pack(
		"{ss sb so so}", "name", machine->name, "well", well, "rails", list, "lacking",
		rails->lacking[index] ? describe_texts(rails->lacking[index]) : json_array());
}

json_t *report_machines(struct snapshot *snapshot)
{
	struct rails rails = rails_survey(&snapshot->fabric);
	g_autoptr(GArray) nodes = snapshot_nodes(snapshot);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree bool *wanted = g_new0(bool, rails.machines->count);
	bool only_problems = argument_flag(snapshot->arguments, "problems");
	json_t *machines = json_array();
	int nameless = 0;

	for (unsigned i = 0; i < nodes->len; i++) {
		uint32_t node = g_array_index(nodes, uint32_t, i);
		const struct machine_adapter *adapter = machines_adapter(rails.machines, node);

		if (adapter)
			wanted[adapter->machine] = true;
		else
			nameless += snapshot->fabric.nodes[node].present &&
				    node_kind(&snapshot->fabric.nodes[node]) == ENDPOINT_HOST;
	}
	for (uint32_t i = 0; i < rails.machines->count; i++) {
		json_auto_t *machine = wanted[i] ? describe_machine(snapshot, &rails, i) : NULL;

		if (!machine || (only_problems && member_flag(machine, "well")))
			continue;
		json_array_append(machines, machine);
		g_ptr_array_add(names, (char *)rails.machines->list[i].name);
	}

	g_autofree char *hostlist = hostlist_compress(names);

	rails_clear(&rails);
	if (only_problems)
		snapshot_judge_problems(snapshot, json_array_size(machines));
	return json_pack("{ss si so}", "hostlist", hostlist, "nameless_adapters", nameless,
			 "machines", machines);
}
