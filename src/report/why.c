/* Says what is the matter with a node or a port, and what to do about it. */
#include "plan/links.h"
#include "report/describe.h"
#include "report/links.h"
#include "report/reports.h"
#include "report/why_guests.h"

enum { NODES_MAX = 1024 };

static struct diagnosis diagnose_down(const struct fabric *fabric, uint32_t port)
{
	uint32_t far = port_far_end(fabric, port);
	uint32_t seen = fabric->ports[port].known || far == NO_INDEX ? port : far;

	if (!fabric->ports[seen].known && far == NO_INDEX)
		return (struct diagnosis){ "unseen", "no cable of this subnet leads here",
					   "Plug it in, unless it is spare or on another subnet" };
	if (!fabric->ports[seen].known)
		return (struct diagnosis){ "cut_off", "the node at its other end is gone too",
					   fabric_on_switch(fabric, port)
						   ? "Nothing here can be seen until this switch "
						     "is back; check its power and uplinks"
						   : "Ask 'weft why' about that node" };
	if (fabric->ports[seen].info.phys_state == PHYS_DISABLED)
		return (struct diagnosis){ "disabled", "the port is disabled",
					   "Once the cause is mended, use 'weft port enable'" };
	if (port_state(fabric, seen) != LINK_DOWN)
		return (struct diagnosis){ "mute",
					   "the link is up, but the node is mute or was refused",
					   "Check its driver and its M_Key, or reboot it" };
	if (far == NO_INDEX)
		return (struct diagnosis){ "empty", "no link has been seen here",
					   "If a cable belongs here, check it and its other end" };
	return (struct diagnosis){
		"link_lost", "the link is lost: there is no signal",
		"Check the cable, and that the other end has power and a driver"
	};
}

static struct diagnosis diagnose(const struct snapshot *snapshot, uint32_t port)
{
	const struct fabric *fabric = &snapshot->fabric;
	const char *state = snapshot_link_state(snapshot, port);
	struct link_ability best;

	if (port_state(fabric, port) == LINK_DOWN)
		return diagnose_down(fabric, port);
	if (fabric->ports[port].peer == NO_INDEX)
		return (struct diagnosis){
			"mute", "the link is up, but the other end is mute or was refused",
			"Check that node's driver and M_Key, or reboot it"
		};
	if (strcmp(state, "drained") == 0)
		return (struct diagnosis){ "drained", "it is drained, so routes avoid it",
					   "End that with 'weft undrain'" };
	if (strcmp(state, "held") == 0)
		return (struct diagnosis){ "held", "it is held out, so routes avoid it",
					   "Mend it, then wait or use 'weft release'" };
	if (strcmp(state, "active") != 0 && !snapshot->subnet_up)
		return (struct diagnosis){ "waiting", "this manager has not brought the subnet up",
					   "See 'weft status'" };
	if (strcmp(state, "active") != 0)
		return (struct diagnosis){
			"waiting",
			"a port goes Active only once both ends are "
			"configured and routed",
			"A finding names any step that failed; else wait a moment"
		};
	if (link_is_slow(fabric, port, &best))
		return (struct diagnosis){ "slow", "it runs below what both ends can do",
					   "Reseat or replace the cable" };
	return (struct diagnosis){ NULL, NULL, NULL };
}

/* The findings at the chosen ports, at their far ends, and about either node as a whole. */
static json_t *find_findings(struct snapshot *snapshot, const struct target *target,
			     const GArray *ports)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
	json_t *findings = json_array();

	g_hash_table_add(wanted, GUINT_TO_POINTER(fabric->nodes[target->node].first_port));
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), far = port_far_end(fabric, port);

		g_hash_table_add(wanted, GUINT_TO_POINTER(port));
		if (far == NO_INDEX)
			continue;
		g_hash_table_add(wanted, GUINT_TO_POINTER(far));
		if (!fabric_on_switch(fabric, port) || target->port != NO_INDEX)
			g_hash_table_add(wanted, GUINT_TO_POINTER(fabric_end_port(fabric, far)));
	}
	for (unsigned i = 0; i < snapshot->findings->len; i++) {
		const struct finding *finding =
			&g_array_index(snapshot->findings, struct finding, i);

		if (g_hash_table_contains(wanted, GUINT_TO_POINTER(finding->port)))
			json_array_append_new(findings,
					      describe_finding(fabric, finding, snapshot->now_us,
							       snapshot->wall_offset_us));
	}
	return findings;
}

static json_t *explain_node(struct snapshot *snapshot, const struct guest_inquiry *guests,
			    const struct target *target)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct fabric_node *node = &fabric->nodes[target->node];
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	json_t *links = json_array(), *unused = json_array();
	bool well = node->present;

	names_list_ports(fabric, target, ports);
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);
		struct diagnosis diagnosis = diagnose(snapshot, port);

		if (target->port == NO_INDEX && port_far_end(fabric, port) == NO_INDEX &&
		    port_state(fabric, port) == LINK_DOWN &&
		    g_strcmp0(diagnosis.name, "disabled") != 0) {
			json_array_append_new(unused, json_integer(fabric->ports[port].number));
			continue;
		}

		json_array_append_new(links,
				      diagnosis_add(links_describe(snapshot, port), diagnosis));
		well &= !diagnosis.name;
	}

	json_t *findings = find_findings(snapshot, target, ports);

	well &= !json_array_size(findings) && json_array_size(links);

	json_t *result = json_pack(
		"{ss so ss si sb so so so}", "name", node->name, "guid",
		describe_guid(node->info.node_guid), "kind", node_kind_name(node), "lid",
		fabric_endpoint_at(fabric, fabric_end_port(fabric, names_port(fabric, target)))
			->lid,
		"present", node->present, "links", links, "unused_ports", unused, "findings",
		findings);

	well &= guest_inquiry_explain(guests, ports, result);
	json_object_set_new(result, "well", json_boolean(well));
	snapshot->bad_news |= !well;
	return result;
}

json_t *report_why(struct snapshot *snapshot)
{
	if (snapshot->targets->len > NODES_MAX) {
		error_set_code(&snapshot->error, ERROR_AMBIGUOUS,
			       "that fits %u nodes; 'weft nodes' lists them",
			       snapshot->targets->len);
		return NULL;
	}

	struct guest_inquiry guests = guest_inquiry_new(snapshot);
	json_t *nodes = json_array();

	for (unsigned i = 0; i < snapshot->targets->len; i++)
		json_array_append_new(
			nodes, explain_node(snapshot, &guests,
					    &g_array_index(snapshot->targets, struct target, i)));
	guest_inquiry_clear(&guests);
	return json_pack("{so}", "nodes", nodes);
}
