#include "report/findings.h"

#include "report/describe.h"

static const struct finding_kind switch_lost = {
	"switch_lost", SEVERITY_WARNING,
	"Check its power and cables; if it is meant to be out, drain it or use 'weft forget'"
};
static const struct finding_kind link_lost = {
	"link_lost", SEVERITY_WARNING,
	"Reseat or replace the cable; if it is meant to be out, drain it or use 'weft forget'"
};

static bool is_drained(const struct sm *sm, uint32_t port)
{
	return sm_is_drained(sm, port) || sm_is_drained(sm, fabric_end_port(sm_fabric(sm), port));
}

bool findings_link_is_drained(const struct sm *sm, uint32_t port)
{
	uint32_t far = port_far_end(sm_fabric(sm), port);

	return is_drained(sm, port) || (far != NO_INDEX && is_drained(sm, far));
}

static void add_lost_links(GArray *list, const struct sm *sm, const struct fabric_node *node)
{
	const struct fabric *fabric = sm_fabric(sm);

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->info.port_count;
	     port++) {
		uint32_t far = fabric->ports[port].peer == NO_INDEX ? port_far_end(fabric, port)
								    : NO_INDEX;

		if (far == NO_INDEX || far < port || !fabric_on_switch(fabric, far) ||
		    !fabric_node_of(fabric, far)->present ||
		    port_state(fabric, port) != LINK_DOWN || findings_link_is_drained(sm, port))
			continue;
		finding_list_add(list, &link_lost, port, fabric->ports[port].state_since_us,
				 "the link from %s to %s is down",
				 fabric_port_label(fabric, port).text,
				 fabric_port_label(fabric, far).text);
	}
}

static void add_losses(GArray *list, const struct sm *sm)
{
	const struct fabric *fabric = sm_fabric(sm);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct fabric_node *node = &fabric->nodes[fabric->switches[sw].node];

		if (!node->present && !node_is_replaced(fabric, fabric->switches[sw].node) &&
		    !is_drained(sm, node->first_port))
			finding_list_add(list, &switch_lost, node->first_port,
					 fabric->ports[node->first_port].state_since_us,
					 "switch \"%s\" has left the fabric", node->name);
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric->nodes[fabric->switches[sw].node].present)
			add_lost_links(list, sm, &fabric->nodes[fabric->switches[sw].node]);
}

static int compare_severities(gconstpointer a, gconstpointer b)
{
	return (int)((const struct finding *)b)->kind->severity -
	       (int)((const struct finding *)a)->kind->severity;
}

GArray *findings_report(const struct sm *sm)
{
	GArray *list = findings_copy(sm_findings(sm));

	if (sm_status(sm).subnet_up)
		add_losses(list, sm);
	g_array_sort(list, compare_severities); /* which keeps the order of equals */
	return list;
}
