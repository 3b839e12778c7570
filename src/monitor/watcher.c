#include "monitor/watcher.h"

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

struct watcher {
	struct recorder *recorder;
	struct seen_node *nodes;
	struct seen_port *ports;
	uint32_t node_count, port_count;
	GPtrArray *findings; /* copies, by port and kind */
	GArray *finding_store;
	enum sm_state state;
	bool subnet_up;
};

struct watcher *watcher_new(struct recorder *recorder)
{
	struct watcher *watcher = g_new0(struct watcher, 1);

	watcher->recorder = recorder;
	watcher->findings = g_ptr_array_new();
	watcher->finding_store = g_array_new(FALSE, FALSE, sizeof(struct finding));
	return watcher;
}

void watcher_free(struct watcher *watcher)
{
	for (uint32_t node = 0; node < watcher->node_count; node++)
		g_ref_string_release(watcher->nodes[node].name);
	g_free(watcher->nodes);
	g_free(watcher->ports);
	g_ptr_array_unref(watcher->findings);
	g_array_unref(watcher->finding_store);
	g_free(watcher);
}

static void grow(struct watcher *watcher, const struct fabric *fabric)
{
	watcher->nodes = g_renew(struct seen_node, watcher->nodes, fabric->node_count);
	watcher->ports = g_renew(struct seen_port, watcher->ports, fabric->port_count);
	for (; watcher->node_count < fabric->node_count; watcher->node_count++)
		watcher->nodes[watcher->node_count] = (struct seen_node){
			.name = g_ref_string_acquire(fabric->nodes[watcher->node_count].name)
		};
	for (; watcher->port_count < fabric->port_count; watcher->port_count++)
		watcher->ports[watcher->port_count] = (struct seen_port){ NO_INDEX };
}

/* A link may also have fallen and come back between two looks. */
static bool fell(const struct watcher *watcher, const struct fabric *fabric, uint32_t port)
{
	const struct seen_port *seen = &watcher->ports[port];

	if (seen->peer == NO_INDEX)
		return false;
	return seen->peer != fabric->ports[port].peer ||
	       (seen->active && seen->since_us != fabric->ports[port].state_since_us) ||
	       (watcher->ports[seen->peer].active &&
		watcher->ports[seen->peer].since_us != fabric->ports[seen->peer].state_since_us);
}

static enum fate find_fate(const struct watcher *watcher, const struct fabric *fabric,
			   uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];
	const struct seen_node *seen = &watcher->nodes[index];
	unsigned links = 0, fallen = 0;

	if (node->present != (seen->present && seen->guid == node->info.node_guid))
		return node->present ? ARRIVED : LEFT;
	for (unsigned number = 1; node->sw != NO_INDEX && number <= node->info.port_count;
	     number++) {
		uint32_t port = node->first_port + number;

		links += watcher->ports[port].peer != NO_INDEX;
		fallen += fell(watcher, fabric, port) &&
			  watcher->ports[port].peer == fabric->ports[port].peer;
	}
	return links > 1 && fallen == links ? RESET : STAYED;
}

static void tell_of_switch(struct watcher *watcher, const struct fabric *fabric, uint32_t index)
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
	enum fate fate = watcher->nodes[index].fate;
	bool foreseen = fate == ARRIVED || sm_is_drained(watcher->recorder->sm, node->first_port);
	struct history_event *event = recorder_add(
		watcher->recorder, tales[fate].kind, foreseen ? SEVERITY_NOTICE : SEVERITY_WARNING,
		"switch \"%s\" %s", node->name, tales[fate].verb);

	recorder_name_port(watcher->recorder, event, node->first_port);
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->info.port_count;
	     port++)
		recorder_name_port(watcher->recorder, event,
				   fate == LEFT ? watcher->ports[port].peer
						: fabric->ports[port].peer);
}

/* `with` is the fate that makes it an event of a node rather than of the link. */
static void tell_of_link(struct watcher *watcher, const struct fabric *fabric, uint32_t port,
			 uint32_t peer, enum fate with)
{
	bool swap = fabric_on_switch(fabric, port) && !fabric_on_switch(fabric, peer);
	const uint32_t ends[] = { swap ? peer : port, swap ? port : peer };
	bool of_host = false;

	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
		enum fate fate = watcher->nodes[fabric->ports[ends[i]].node].fate;

		if (fabric_on_switch(fabric, ends[i]) && (fate == with || fate == RESET))
			return;
		of_host |= fate == with;
	}

	enum history_kind kind = with == LEFT ? (of_host ? HISTORY_HOST_LOST : HISTORY_LINK_DOWN)
					      : (of_host ? HISTORY_HOST_ARRIVED : HISTORY_LINK_UP);
	struct history_event *event = recorder_add(
		watcher->recorder, kind,
		kind == HISTORY_LINK_DOWN ? SEVERITY_WARNING : SEVERITY_NOTICE,
		"the link from %s to %s %s", fabric_port_label(fabric, ends[0]).text,
		fabric_port_label(fabric, ends[1]).text, with == LEFT ? "went down" : "came up");

	recorder_name_port(watcher->recorder, event, ends[0]);
	recorder_name_port(watcher->recorder, event, ends[1]);
}

static bool tell(struct watcher *watcher, const struct fabric *fabric)
{
	bool any = false;

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		watcher->nodes[node].fate = find_fate(watcher, fabric, node);
		if (watcher->nodes[node].fate != STAYED && fabric->nodes[node].sw != NO_INDEX)
			tell_of_switch(watcher, fabric, node);
	}
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t was = watcher->ports[port].peer, is = fabric->ports[port].peer;

		if (was == is && !fell(watcher, fabric, port))
			continue;
		any = true;
		if (was != NO_INDEX && port < was)
			tell_of_link(watcher, fabric, port, was, LEFT);
	}
	for (uint32_t port = 0; any && port < fabric->port_count; port++) {
		uint32_t is = fabric->ports[port].peer;

		if (is != NO_INDEX && port < is &&
		    (watcher->ports[port].peer != is || fell(watcher, fabric, port)))
			tell_of_link(watcher, fabric, port, is, ARRIVED);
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

bool watcher_look_at_fabric(struct watcher *watcher)
{
	const struct fabric *fabric = sm_fabric(watcher->recorder->sm);
	bool first = !watcher->node_count;

	grow(watcher, fabric);

	bool any = first || tell(watcher, fabric);

	for (uint32_t index = 0; index < fabric->node_count; index++) {
		const struct fabric_node *node = &fabric->nodes[index];
		struct seen_node *seen = &watcher->nodes[index];

		if (strcmp(seen->name, node->name) != 0) {
			rename_in_findings(sm_findings(watcher->recorder->sm), fabric, node,
					   seen->name);
			any = true;
		}
		g_ref_string_release(seen->name);
		*seen = (struct seen_node){ node->info.node_guid, g_ref_string_acquire(node->name),
					    node->present };
	}
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		bool active = port_state(fabric, port) == LINK_ACTIVE;

		any |= active != watcher->ports[port].active;
		watcher->ports[port] = (struct seen_port){ fabric->ports[port].peer, active,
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

static void tell_of_finding(struct watcher *watcher, const struct finding *finding, bool opened)
{
	struct recorder *recorder = watcher->recorder;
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

void watcher_look_at_findings(struct watcher *watcher)
{
	GArray *old_store = watcher->finding_store;
	g_autoptr(GPtrArray) old = watcher->findings;
	GPtrArray *now = watcher->findings = g_ptr_array_new();

	watcher->finding_store = findings_copy(sm_findings(watcher->recorder->sm));
	for (unsigned i = 0; i < watcher->finding_store->len; i++)
		g_ptr_array_add(now, &g_array_index(watcher->finding_store, struct finding, i));
	g_ptr_array_sort(now, compare_findings);
	for (unsigned i = 0, j = 0; i < old->len || j < now->len;) {
		int order = i == old->len   ? 1
			    : j == now->len ? -1
					    : compare_findings(&old->pdata[i], &now->pdata[j]);

		if (order)
			tell_of_finding(watcher, order < 0 ? old->pdata[i] : now->pdata[j],
					order > 0);
		i += order <= 0;
		j += order >= 0;
	}
	g_array_unref(old_store);
}

bool watcher_look_at_role(struct watcher *watcher, const struct sm_status *status)
{
	bool changed = status->state != watcher->state;

	if (changed && status->state >= SM_STANDBY)
		recorder_add(watcher->recorder, HISTORY_ROLE, SEVERITY_NOTICE, "this manager is %s",
			     status->state == SM_MASTER ? "the master" : "a standby");
	if (status->subnet_up && !watcher->subnet_up)
		recorder_add(watcher->recorder, HISTORY_SUBNET_UP, SEVERITY_NOTICE,
			     "the subnet is up");
	watcher->state = status->state;
	watcher->subnet_up = status->subnet_up;
	return changed;
}
