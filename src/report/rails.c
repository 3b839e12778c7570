#include "report/rails.h"

#include "fabric/nodes.h"

/* Fewer show no pattern. */
enum { WITNESSES_MIN = 3 };

struct rail {
	const char *device;
	uint32_t machines, last_machine;
};

struct family {
	GArray *rails;
	uint32_t machines, last_machine;
};

uint32_t rails_leaf_port(const struct fabric *fabric, uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];

	for (unsigned number = 1; number <= node->info.port_count; number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);

		if (far != NO_INDEX && fabric_on_switch(fabric, far))
			return far;
	}
	return NO_INDEX;
}

static void clear_family(void *family)
{
	g_clear_pointer(&((struct family *)family)->rails, g_array_unref);
}

/* A `last_machine` is an index plus one. */
static GArray *count_families(const struct machines *machines)
{
	GArray *families = g_array_new(FALSE, TRUE, sizeof(struct family));

	g_array_set_clear_func(families, clear_family);
	for (uint32_t i = 0; i < machines->adapter_count; i++) {
		const struct machine_adapter *adapter = &machines->adapters[i];

		g_array_set_size(families, MAX(families->len, adapter->family + 1));

		struct family *family = &g_array_index(families, struct family, adapter->family);

		if (!family->rails)
			family->rails = g_array_new(FALSE, TRUE, sizeof(struct rail));
		g_array_set_size(family->rails, MAX(family->rails->len, adapter->rail + 1));

		struct rail *rail = &g_array_index(family->rails, struct rail, adapter->rail);

		rail->device = adapter->device;
		rail->machines += rail->last_machine != adapter->machine + 1;
		family->machines += family->last_machine != adapter->machine + 1;
		rail->last_machine = family->last_machine = adapter->machine + 1;
	}
	for (unsigned i = 0; i < families->len; i++) {
		struct family *family = &g_array_index(families, struct family, i);

		for (unsigned r = family->rails->len; r-- > 0;)
			if (family->machines < WITNESSES_MIN ||
			    2 * g_array_index(family->rails, struct rail, r).machines <=
				    family->machines)
				g_array_remove_index(family->rails, r);
	}
	return families;
}

/* A machine in the midst of renaming its adapters is in two families, and lacks nothing. */
static GPtrArray *find_lacking(const struct machine *machine, const GArray *families)
{
	const GArray *usual =
		g_array_index(families, struct family, machine->adapters[0].family).rails;
	GPtrArray *lacking = NULL;

	for (unsigned r = 0; machine->adapter_count < usual->len && r < usual->len; r++) {
		const char *device = g_array_index(usual, struct rail, r).device;
		bool found = false;

		for (uint32_t i = 0; i < machine->adapter_count; i++)
			found |= machine->adapters[i].device == device;
		if (!found && !lacking)
			lacking = g_ptr_array_new();
		if (!found)
			g_ptr_array_add(lacking, (char *)device);
	}
	return lacking;
}

/* A leaf serves a rail if three quarters of a family's adapters on it are of that rail. */
static void judge_leaf(struct rails *rails, const struct machine_adapter **adapters, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		unsigned family = 0, alike = 0;

		for (unsigned j = 0; j < count; j++) {
			family += adapters[j]->family == adapters[i]->family;
			alike += adapters[j]->family == adapters[i]->family &&
				 adapters[j]->rail == adapters[i]->rail;
		}
		if (alike < WITNESSES_MIN || 4 * alike < 3 * family || alike == family)
			continue;
		for (unsigned j = 0; j < count; j++)
			if (adapters[j]->family == adapters[i]->family &&
			    adapters[j]->rail != adapters[i]->rail &&
			    rails->machines->list[adapters[j]->machine].adapter_count > 1)
				rails->leaf_for[adapters[j] - rails->machines->adapters] =
					adapters[i]->device;
	}
}

struct rails rails_survey(const struct fabric *fabric)
{
	struct machines *machines = machines_new(fabric);
	struct rails rails = { machines, g_new0(GPtrArray *, machines->count),
			       g_new0(const char *, machines->adapter_count) };
	g_autoptr(GArray) families = count_families(machines);

	for (uint32_t i = 0; i < machines->count; i++)
		rails.lacking[i] = find_lacking(&machines->list[i], families);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct fabric_node *node = &fabric->nodes[fabric->switches[sw].node];
		const struct machine_adapter *adapters[UINT8_MAX];
		unsigned count = 0;

		for (unsigned number = 1; number <= node->info.port_count; number++) {
			uint32_t far = port_far_end(fabric, node->first_port + number);

			if (far != NO_INDEX &&
			    (adapters[count] = machines_adapter(machines, fabric->ports[far].node)))
				count++;
		}
		judge_leaf(&rails, adapters, count);
	}
	return rails;
}

void rails_clear(struct rails *rails)
{
	for (uint32_t i = 0; i < rails->machines->count; i++)
		g_clear_pointer(&rails->lacking[i], g_ptr_array_unref);
	g_free(rails->lacking);
	g_free(rails->leaf_for);
	machines_free(rails->machines);
}

const struct machine_adapter *rails_swapped_with(const struct rails *rails,
						 const struct machine_adapter *adapter)
{
	const struct machine_adapter *all = rails->machines->adapters;
	const struct machine *machine = &rails->machines->list[adapter->machine];

	for (uint32_t i = 0; i < machine->adapter_count; i++) {
		const struct machine_adapter *other = &machine->adapters[i];

		if (rails->leaf_for[adapter - all] == other->device &&
		    rails->leaf_for[other - all] == adapter->device)
			return other;
	}
	return NULL;
}
