#include "discovery/flaps.h"

#include "fabric/ports.h"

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

static int compare_ports(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
	return (a > b) - (a < b);
}

void flaps_init(struct flaps *flaps, struct context *context)
{
	*flaps = (struct flaps){ context, g_tree_new_full(compare_ports, NULL, NULL, g_free),
				 NEVER };
}

void flaps_clear(struct flaps *flaps)
{
	g_tree_unref(flaps->by_port);
}

static struct flap *find(const struct flaps *flaps, uint32_t port)
{
	const struct fabric_port *end = &flaps->context->fabric->ports[port];
	uint32_t peer = end->peer != NO_INDEX ? end->peer : end->former_peer;
	struct flap *flap = g_tree_lookup(flaps->by_port, GUINT_TO_POINTER(MIN(port, peer)));

	return flap && flap->peer == MAX(port, peer) ? flap : NULL;
}

void flaps_link_fell(struct flaps *flaps, uint32_t port)
{
	struct context *context = flaps->context;
	const struct fabric *fabric = context->fabric;
	uint32_t peer = fabric->ports[port].peer;

	/* Only the end that sees it first counts. */
	if (peer == NO_INDEX ||
	    (port_state(fabric, port) == LINK_INIT && port_state(fabric, peer) != LINK_ACTIVE))
		return;

	struct flap *flap = find(flaps, port);

	if (!flap) {
		findings_close(context->findings, &flapping_link, MIN(port, peer));
		flap = g_new(struct flap, 1);
		*flap = (struct flap){ MIN(port, peer), MAX(port, peer) };
		g_tree_insert(flaps->by_port, GUINT_TO_POINTER(flap->port), flap);
	}
	if (++flap->falls >= FALLS_TO_HOLD && !flap->held) {
		flap->held = true;
		flap->hold_s = flap->hold_s ? MIN(2 * flap->hold_s, LONGEST_HOLD_S) : FIRST_HOLD_S;
		findings_raise(context->findings, &flapping_link, flap->port, context->now_us,
			       "the link from %s is flapping; it is held until it has been steady "
			       "for %u s",
			       fabric_link_label(fabric, flap->port).text, flap->hold_s);
	}
	flap->until_us = context->now_us + SECONDS(flap->held ? flap->hold_s : MEMORY_S);
	flaps->deadline_us = earliest(flaps->deadline_us, flap->until_us);
}

bool flaps_hold(const struct flaps *flaps, uint32_t port)
{
	const struct flap *flap = flaps->deadline_us == NEVER ? NULL : find(flaps, port);

	return flap && flap->held;
}

static void release(struct context *context, struct flap *flap)
{
	if (!flap->held)
		return;
	flap->held = false;
	flap->until_us = context->now_us + SECONDS(MEMORY_S + flap->hold_s);
	findings_close(context->findings, &flapping_link, flap->port);
	emit_port(context, EVENT_PORT_CHANGED, flap->port);
	emit_port(context, EVENT_PORT_CHANGED, flap->peer);
}

void flaps_release(struct flaps *flaps, uint32_t port)
{
	const struct flap *only = port == NO_INDEX ? NULL : find(flaps, port);

	for (GTreeNode *item = g_tree_node_first(flaps->by_port); item;
	     item = g_tree_node_next(item))
		if (port == NO_INDEX || g_tree_node_value(item) == only)
			release(flaps->context, g_tree_node_value(item));
}

void flaps_run(struct flaps *flaps)
{
	uint64_t now_us = flaps->context->now_us;

	if (now_us < flaps->deadline_us)
		return;

	g_autoptr(GPtrArray) forgotten = g_ptr_array_new();

	flaps->deadline_us = NEVER;
	for (GTreeNode *item = g_tree_node_first(flaps->by_port); item;
	     item = g_tree_node_next(item)) {
		struct flap *flap = g_tree_node_value(item);

		if (flap->until_us <= now_us)
			release(flaps->context, flap);
		if (flap->until_us <= now_us)
			g_ptr_array_add(forgotten, g_tree_node_key(item));
		else
			flaps->deadline_us = earliest(flaps->deadline_us, flap->until_us);
	}
	for (unsigned i = 0; i < forgotten->len; i++)
		g_tree_remove(flaps->by_port, forgotten->pdata[i]);
}
