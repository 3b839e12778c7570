#include "monitor/changes.h"

#include "fabric/nodes.h"
#include "report/findings.h"

enum fate { STAYED, LEFT, ARRIVED, RESET };

struct seen_node {
	uint64_t guid;
	char *name; /* a GRefString */
	bool present;
	enum fate fate; /* since the look before */
};

struct seen_port {
	uint32_t peer;
	bool active;
	uint64_t since_us;
};

struct changes {
	struct recorder *recorder;
	struct seen_node *nodes;
	struct seen_port *ports;
	uint32_t node_count, port_count;
	GPtrArray *findings; /* copies, by port and kind */
	GArray *finding_store;
	enum sm_state state;
	bool subnet_up;
};

struct changes *changes_new(struct recorder *recorder)
{
	struct changes *changes = g_new0(struct changes, 1);

	changes->recorder = recorder;
	changes->findings = g_ptr_array_new();
	changes->finding_store = g_array_new(FALSE, FALSE, sizeof(struct finding));
	return changes;
}

void changes_free(struct changes *changes)
{
	for (uint32_t node = 0; node < changes->node_count; node++)
		g_ref_string_release(changes->nodes[node].name);
	g_free(changes->nodes);
	g_free(changes->ports);
	g_ptr_array_unref(changes->findings);
	g_array_unref(changes->finding_store);
	g_free(changes);
}

static void grow(struct changes *changes, const struct fabric *fabric)
{
	changes->nodes = g_renew(struct seen_node, changes->nodes, fabric->node_count);
	changes->ports = g_renew(struct seen_port, changes->ports, fabric->port_count);
	for (; changes->node_count < fabric->node_count; changes->node_count++)
		changes->nodes[changes->node_count] = (struct seen_node){
			.name = g_ref_string_acquire(fabric->nodes[changes->node_count].name)
		};
	for (; changes->port_count < fabric->port_count; changes->port_count++)
		changes->ports[changes->port_count] = (struct seen_port){ NO_INDEX };
}

/* A link may also have fallen and come back between two looks. */
static bool fell(const struct changes *changes, const struct fabric *fabric, uint32_t port)
{
	const struct seen_port *seen = &changes->ports[port];

	if (seen->peer == NO_INDEX)
		return false;
	return seen->peer != fabric->ports[port].peer ||
	       (seen->active && seen->since_us != fabric->ports[port].state_since_us) ||
	       (changes->ports[seen->peer].active &&
		changes->ports[seen->peer].since_us != fabric->ports[seen->peer].state_since_us);
}

static enum fate find_fate(const struct changes *changes, const struct fabric *fabric,
			   uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];
	const struct seen_node *seen = &changes->nodes[index];
	unsigned links = 0, fallen = 0;

	if (node->present != (seen->present && seen->guid == node->info.node_guid))
		return node->present ? ARRIVED : LEFT;
	for (unsigned number = 1; node->sw != NO_INDEX && number <= node->info.port_count;
	     number++) {
		uint32_t port = node->first_port + number;

		links += changes->ports[port].peer != NO_INDEX;
		fallen += fell(changes, fabric, port) &&
			  changes->ports[port].peer == fabric->ports[port].peer;
	}
	return links > 1 && fallen == links ? RESET : STAYED;
}

static void tell_of_switch(struct changes *changes, const struct fabric *fabric, uint32_t index)
{
	static const struct {
		enum history_kind kind;
		const char *verb;
	} tales[] = {
		[LEFT] = { HISTORY_SWITCH_LOST, "left the fabric" },
		[ARRIVED] = { HISTORY_SWITCH_ARRIVED, "joined the fabric" },
		[RESET] = { HISTORY_SWITCH_RESET, "restarted" },
	};
	const struct fabric_node *node = &fabric->nodes[index];
	enum fate fate = changes->nodes[index].fate;
	bool foreseen = fate == ARRIVED || sm_is_drained(changes->recorder->sm, node->first_port);
	struct history_event *event = recorder_add(
		changes->recorder, tales[fate].kind, foreseen ? SEVERITY_NOTICE : SEVERITY_WARNING,
		"switch \"%s\" %s", node->name, tales[fate].verb);

	recorder_name_port(changes->recorder, event, node->first_port);
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->info.port_count;
	     port++)
		recorder_name_port(changes->recorder, event,
				   fate == LEFT ? changes->ports[port].peer
						: fabric->ports[port].peer);
}

/* `with` is the fate that makes it an event of a node rather than of the link. */
static void tell_of_link(struct changes *changes, const struct fabric *fabric, uint32_t port,
			 uint32_t peer, enum fate with)
{
	bool swap = fabric_on_switch(fabric, port) && !fabric_on_switch(fabric, peer);
	const uint32_t ends[] = { swap ? peer : port, swap ? port : peer };
	bool of_host = false;

	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
		enum fate fate = changes->nodes[fabric->ports[ends[i]].node].fate;

		if (fabric_on_switch(fabric, ends[i]) && (fate == with || fate == RESET))
			return;
		of_host |= fate == with;
	}

	enum history_kind kind = with == LEFT ? (of_host ? HISTORY_HOST_LOST : HISTORY_LINK_DOWN)
					      : (of_host ? HISTORY_HOST_ARRIVED : HISTORY_LINK_UP);
	struct history_event *event = recorder_add(
		changes->recorder, kind,
		kind == HISTORY_LINK_DOWN ? SEVERITY_WARNING : SEVERITY_NOTICE,
		"the link from %s to %s %s", fabric_port_label(fabric, ends[0]).text,
		fabric_port_label(fabric, ends[1]).text, with == LEFT ? "went down" : "came up");

	recorder_name_port(changes->recorder, event, ends[0]);
	recorder_name_port(changes->recorder, event, ends[1]);
}

static bool tell(struct changes *changes, const struct fabric *fabric)
{
	bool any = false;

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		changes->nodes[node].fate = find_fate(changes, fabric, node);
		if (changes->nodes[node].fate != STAYED && fabric->nodes[node].sw != NO_INDEX)
			tell_of_switch(changes, fabric, node);
	}
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t was = changes->ports[port].peer, is = fabric->ports[port].peer;

		if (was == is && !fell(changes, fabric, port))
			continue;
		any = true;
		if (was != NO_INDEX && port < was)
			tell_of_link(changes, fabric, port, was, LEFT);
	}
	for (uint32_t port = 0; any && port < fabric->port_count; port++) {
		uint32_t is = fabric->ports[port].peer;

		if (is != NO_INDEX && port < is &&
		    (changes->ports[port].peer != is || fell(changes, fabric, port)))
			tell_of_link(changes, fabric, port, is, ARRIVED);
	}
	return any;
}

/* Findings hold their text, which would go on naming the node as it once was. */
static void rename_in_findings(struct findings *findings, const struct fabric *fabric,
			       const struct fabric_node *node, const char *old_name)
{
	for (uint32_t port = node->first_port; port <= node->first_port + node->info.port_count;
	     port++) {
		findings_rename(findings, port, old_name, node->name);
		if (port_far_end(fabric, port) != NO_INDEX)
			findings_rename(findings, port_far_end(fabric, port), old_name, node->name);
	}
}

bool changes_look_at_fabric(struct changes *changes)
{
	const struct fabric *fabric = sm_fabric(changes->recorder->sm);
	bool first = !changes->node_count;

	grow(changes, fabric);

	bool any = first || tell(changes, fabric);

	for (uint32_t index = 0; index < fabric->node_count; index++) {
		const struct fabric_node *node = &fabric->nodes[index];
		struct seen_node *seen = &changes->nodes[index];

		if (strcmp(seen->name, node->name) != 0) {
			rename_in_findings(sm_findings(changes->recorder->sm), fabric, node,
					   seen->name);
			any = true;
		}
		g_ref_string_release(seen->name);
		*seen = (struct seen_node){ node->info.node_guid, g_ref_string_acquire(node->name),
					    node->present };
	}
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		bool active = port_state(fabric, port) == LINK_ACTIVE;

		any |= active != changes->ports[port].active;
		changes->ports[port] = (struct seen_port){ fabric->ports[port].peer, active,
							   fabric->ports[port].state_since_us };
	}
	return any;
}

static int compare_findings(gconstpointer left, gconstpointer right)
{
	const struct finding *a = *(struct finding *const *)left,
			     *b = *(struct finding *const *)right;

	return a->port != b->port ? (a->port > b->port) - (a->port < b->port)
				  : strcmp(a->kind->name, b->kind->name);
}

static void tell_of_finding(struct changes *changes, const struct finding *finding, bool opened)
{
	struct recorder *recorder = changes->recorder;
	struct history_event *event =
		recorder_add(recorder, opened ? HISTORY_FINDING_OPENED : HISTORY_FINDING_CLOSED,
			     opened ? finding->kind->severity : SEVERITY_NOTICE, "%s%s",
			     opened ? "" : "no longer so: ", finding->text);

	event->finding = g_strdup(finding->kind->name);
	recorder_name_port(recorder, event, finding->port);
	if (finding->port != NO_INDEX)
		recorder_name_port(recorder, event,
				   port_far_end(sm_fabric(recorder->sm), finding->port));
}

void changes_look_at_findings(struct changes *changes)
{
	GArray *old_store = changes->finding_store;
	g_autoptr(GPtrArray) old = changes->findings;
	GPtrArray *now = changes->findings = g_ptr_array_new();

	changes->finding_store = findings_copy(sm_findings(changes->recorder->sm));
	for (unsigned i = 0; i < changes->finding_store->len; i++)
		g_ptr_array_add(now, &g_array_index(changes->finding_store, struct finding, i));
	g_ptr_array_sort(now, compare_findings);
	for (unsigned i = 0, j = 0; i < old->len || j < now->len;) {
		int order = i == old->len   ? 1
			    : j == now->len ? -1
					    : compare_findings(&old->pdata[i], &now->pdata[j]);

		if (order)
			tell_of_finding(changes, order < 0 ? old->pdata[i] : now->pdata[j],
					order > 0);
		i += order <= 0;
		j += order >= 0;
	}
	g_array_unref(old_store);
}

bool changes_look_at_role(struct changes *changes, const struct sm_status *status)
{
	bool changed = status->state != changes->state;

	if (changed && status->state >= SM_STANDBY)
		recorder_add(changes->recorder, HISTORY_ROLE, SEVERITY_NOTICE, "this manager is %s",
			     status->state == SM_MASTER ? "the master" : "a standby");
	if (status->subnet_up && !changes->subnet_up)
		recorder_add(changes->recorder, HISTORY_SUBNET_UP, SEVERITY_NOTICE,
			     "the subnet is up");
	changes->state = status->state;
	changes->subnet_up = status->subnet_up;
	return changed;
}
