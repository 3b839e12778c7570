#include "apply/agenda.h"

void agenda_want_by(struct agenda *agenda, uint64_t time_us)
{
	agenda->wanted_us = earliest(agenda->wanted_us, time_us);
}

void agenda_want(struct agenda *agenda)
{
	agenda_want_by(agenda, agenda->context->now_us);
}

void agenda_want_node(struct agenda *agenda, uint32_t node)
{
	agenda_want(agenda);
	if (!agenda->nodes[node].changed)
		g_array_append_val(agenda->changed, node);
	agenda->nodes[node].changed = true;
}

void agenda_want_all(struct agenda *agenda)
{
	agenda_want(agenda);
	for (uint32_t node = 0; node < agenda->context->fabric->node_count; node++)
		agenda_want_node(agenda, node);
}

/* A pass skips what is being read, so it may have to come back to it. */
static void resume(struct agenda *agenda)
{
	agenda->overlapped = true;
	if (agenda->running || agenda->unfinished->len || agenda->wanted_us != NEVER)
		agenda_want(agenda);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct agenda *agenda = owner;

	switch (event->kind) {
	case EVENT_LINK_FOUND:
		agenda_want_node(agenda, event->node);
		agenda_want_node(agenda, agenda->context->fabric->ports[event->peer].node);
		break;
	case EVENT_NODE_REACHABLE:
	case EVENT_SWITCH_CHANGED:
	case EVENT_PORT_CHANGED:
	case EVENT_PORT_RESET:
	case EVENT_LINK_REJECTED:
	case EVENT_LINK_BABBLES:
	case EVENT_FOREIGN_WRITER:
		agenda_want_node(agenda, event->node);
		break;
	case EVENT_NODE_READ:
	case EVENT_LINK_CONFIRMED:
		resume(agenda);
		break;
	case EVENT_NODE_RENAMED:
		agenda->outward_news = true;
		agenda_want(agenda);
		break;
	case EVENT_NODE_LEFT:
	case EVENT_NODE_RECOVERED:
		agenda_want(agenda);
		break;
	case EVENT_WRITING_BEGAN:
		agenda_want_all(agenda);
		break;
	case EVENT_WRITING_ENDED:
		agenda_end_pass(agenda, NULL, NULL);
		g_array_set_size(agenda->unfinished, 0);
		break;
	default:
		break;
	}
}

void agenda_init(struct agenda *agenda, const struct failing *failing)
{
	*agenda = (struct agenda){ failing->context, failing,	    NULL, indices_new(),
				   indices_new(),    indices_new(), NEVER };
	CONTEXT_COLUMN(agenda->context, BY_NODE, agenda->nodes);
	context_listen(agenda->context, on_event, agenda);
}

void agenda_clear(struct agenda *agenda)
{
	g_array_unref(agenda->changed);
	g_array_unref(agenda->work);
	g_array_unref(agenda->unfinished);
}

static void add_work(struct agenda *agenda, uint32_t node)
{
	if (agenda->nodes[node].in_work || !agenda->context->fabric->nodes[node].present)
		return;
	agenda->nodes[node].in_work = true;
	g_array_append_val(agenda->work, node);
}

/* A link rises only with both its ends, and a switch port's keys follow its host's. */
void agenda_include(struct agenda *agenda, uint32_t node)
{
	const struct fabric *fabric = agenda->context->fabric;

	add_work(agenda, node);
	FOR_LINK_PORTS(port, fabric, node) {
		uint32_t peer = fabric->ports[port].peer;

		if (peer != NO_INDEX &&
		    (!is_switch(fabric, node) || port_state(fabric, port) != LINK_ACTIVE ||
		     port_state(fabric, peer) != LINK_ACTIVE))
			add_work(agenda, fabric->ports[peer].node);
	}
}

void agenda_include_all(struct agenda *agenda)
{
	for (uint32_t node = 0; node < agenda->context->fabric->node_count; node++)
		add_work(agenda, node);
}

void agenda_begin_pass(struct agenda *agenda)
{
	agenda->wanted_us = NEVER;
	agenda->began_us = agenda->context->now_us;
	agenda->running = true;
	agenda->overlapped = false;
	FOR_INDICES(node, agenda->changed) {
		agenda->nodes[node].changed = false;
		agenda_include(agenda, node);
	}
	/* A node that is failing comes back when its retry is due. */
	FOR_INDICES(node, agenda->unfinished)
		if (!agenda->failing->nodes[node].awaits_retry)
			add_work(agenda, node);
	g_array_set_size(agenda->changed, 0);
	g_array_set_size(agenda->unfinished, 0);
}

void agenda_end_pass(struct agenda *agenda, bool (*is_finished)(const void *owner, uint32_t node),
		     const void *owner)
{
	FOR_INDICES(node, agenda->work) {
		agenda->nodes[node].in_work = false;
		if (agenda->context->fabric->nodes[node].present &&
		    (!is_finished || agenda->overlapped || !is_finished(owner, node)))
			g_array_append_val(agenda->unfinished, node);
	}
	g_array_set_size(agenda->work, 0);
	agenda->running = false;
}
