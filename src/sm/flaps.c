#include "sm/flaps.h"

#include "sm/core.h"
#include "sm/pass.h"

enum { FALLS_TO_HOLD = 3, MEMORY_S = 60, FIRST_HOLD_S = 30, LONGEST_HOLD_S = 3600 };

static const struct finding_kind flapping_link = {
	"flapping_link", SEVERITY_WARNING,
	"Routes avoid it unless it is the only way; reseat or replace the cable, then wait or run "
	"`weft release`"
};

struct flap {
	uint32_t port, peer;
	unsigned falls, hold_s;
	bool held;
	uint64_t until_us; /* the end of the hold, or else of our memory of it */
};

struct flaps {
	GTree *by_port; /* under the lower of the link's two port indices */
	uint64_t deadline_us;
};

static int compare_ports(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
	return (a > b) - (a < b);
}

struct flaps *flaps_new(void)
{
	struct flaps *flaps = g_new(struct flaps, 1);

	*flaps = (struct flaps){ g_tree_new_full(compare_ports, NULL, NULL, g_free), NEVER };
	return flaps;
}

void flaps_free(struct flaps *flaps)
{
	g_tree_unref(flaps->by_port);
	g_free(flaps);
}

static struct flap *find(const struct sm *sm, uint32_t port)
{
	const struct fabric_port *end = port_at(sm, port);
	uint32_t peer = end->peer != NO_INDEX ? end->peer : end->former_peer;
	struct flap *flap = g_tree_lookup(sm->flaps->by_port, GUINT_TO_POINTER(MIN(port, peer)));

	return flap && flap->peer == MAX(port, peer) ? flap : NULL;
}

void flaps_link_fell(struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	/* Only the end that sees it first counts. */
	if (peer == NO_INDEX || (port_at(sm, port)->info.state == LINK_INIT &&
				 port_at(sm, peer)->info.state != LINK_ACTIVE))
		return;

	struct flap *flap = find(sm, port);

	if (!flap) {
		findings_close(sm->findings, &flapping_link, MIN(port, peer));
		flap = g_new(struct flap, 1);
		*flap = (struct flap){ MIN(port, peer), MAX(port, peer) };
		g_tree_insert(sm->flaps->by_port, GUINT_TO_POINTER(flap->port), flap);
	}
	if (++flap->falls >= FALLS_TO_HOLD && !flap->held) {
		flap->held = true;
		flap->hold_s = flap->hold_s ? MIN(2 * flap->hold_s, LONGEST_HOLD_S) : FIRST_HOLD_S;
		findings_raise(sm->findings, &flapping_link, flap->port, sm->now_us,
			       "the link from %s is flapping; it is held until it has been steady "
			       "for %u s",
			       fabric_link_label(sm->fabric, flap->port).text, flap->hold_s);
	}
	flap->until_us = sm->now_us + SECONDS(flap->held ? flap->hold_s : MEMORY_S);
	sm->flaps->deadline_us = earliest(sm->flaps->deadline_us, flap->until_us);
}

bool flaps_hold(const struct sm *sm, uint32_t port)
{
	const struct flap *flap = sm->flaps->deadline_us == NEVER ? NULL : find(sm, port);

	return flap && flap->held;
}

static void release(struct sm *sm, struct flap *flap)
{
	if (!flap->held)
		return;
	flap->held = false;
	flap->until_us = sm->now_us + SECONDS(MEMORY_S + flap->hold_s);
	findings_close(sm->findings, &flapping_link, flap->port);
	sm->graph_stale = true;
	pass_want_node(sm, port_at(sm, flap->port)->node);
	pass_want_node(sm, port_at(sm, flap->peer)->node);
}

void flaps_release(struct sm *sm, uint32_t port)
{
	const struct flap *only = port == NO_INDEX ? NULL : find(sm, port);

	for (GTreeNode *item = g_tree_node_first(sm->flaps->by_port); item;
	     item = g_tree_node_next(item))
		if (port == NO_INDEX || g_tree_node_value(item) == only)
			release(sm, g_tree_node_value(item));
}

void flaps_run(struct sm *sm)
{
	struct flaps *flaps = sm->flaps;

	if (sm->now_us < flaps->deadline_us)
		return;

	g_autoptr(GPtrArray) forgotten = g_ptr_array_new();

	flaps->deadline_us = NEVER;
	for (GTreeNode *item = g_tree_node_first(flaps->by_port); item;
	     item = g_tree_node_next(item)) {
		struct flap *flap = g_tree_node_value(item);

		if (flap->until_us <= sm->now_us)
			release(sm, flap);
		if (flap->until_us <= sm->now_us)
			g_ptr_array_add(forgotten, g_tree_node_key(item));
		else
			flaps->deadline_us = earliest(flaps->deadline_us, flap->until_us);
	}
	for (unsigned i = 0; i < forgotten->len; i++)
		g_tree_remove(flaps->by_port, forgotten->pdata[i]);
}

uint64_t flaps_deadline(const struct sm *sm)
{
	return sm->flaps->deadline_us;
}
