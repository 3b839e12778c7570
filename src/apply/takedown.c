#include "apply/takedown.h"

#include "plan/links.h"

enum { STUCK_AFTER_S = 5 };

static void on_event(void *owner, const struct fabric_event *event)
{
	struct takedown *takedown = owner;

	if (event->kind == EVENT_PORT_RESET)
		takedown->ports[event->port].retrain = false;
	if (event->kind == EVENT_LINK_BABBLES)
		takedown->ports[event->port].order = PORT_ORDER_DISABLE;
	if (event->kind == EVENT_NODE_ARRIVED)
		FOR_PORTS(port, takedown->reads->fabric, event->node)
			takedown->ports[port] = (struct takedown_port){ 0 };
}

void takedown_init(struct takedown *takedown, struct reads *reads, struct agenda *agenda)
{
	*takedown = (struct takedown){ reads, agenda };
	CONTEXT_COLUMN(reads->context, BY_PORT, takedown->ports);
	CONTEXT_COLUMN(reads->context, BY_SWITCH, takedown->next_isolation_us);
	context_listen(reads->context, on_event, takedown);
}

void takedown_order(struct takedown *takedown, uint32_t port, enum port_order order)
{
	takedown->ports[port].order = order;
	if (order == PORT_ORDER_NONE)
		return;
	/* Of a port that is Down, only the states may be known, and a Set carries all the rest. */
	survey_note_order(takedown->reads->survey, port, true);
	survey_reread_port(takedown->reads->survey, port);
	agenda_want_node(takedown->agenda, takedown->reads->fabric->ports[port].node);
}

void takedown_retrain(struct takedown *takedown, uint32_t port)
{
	uint32_t near = dr_paths_near_end(takedown->reads->survey->paths, port);

	takedown->ports[near].retrain = true;
	agenda_want_node(takedown->agenda, takedown->reads->fabric->ports[near].node);
}

bool takedown_is_stuck(const struct takedown *takedown, uint32_t node)
{
	return failing_age_us(takedown->agenda->failing, node) > SECONDS(STUCK_AFTER_S);
}

void takedown_if_stuck(struct takedown *takedown, uint32_t node)
{
	const struct context *context = takedown->reads->context;
	const struct fabric *fabric = context->fabric;
	uint64_t *next_us = &takedown->next_isolation_us[fabric->nodes[node].sw];

	if (!takedown_is_stuck(takedown, node) ||
	    takedown->reads->survey->paths->nodes[node].silent || context->now_us < *next_us)
		return;
	*next_us = context->now_us + SECONDS(1);
	log_error(context->log, "switch %s keeps refusing its routes; its links are taken down",
		  fabric_port_label(fabric, port_of(fabric, node, 0)).text);
	FOR_LINK_PORTS(port, fabric, node)
		if (port_state(fabric, port) > LINK_INIT)
			takedown_retrain(takedown, port);
}

static bool record_takedown(void *owner, const struct step *step, const uint8_t *data)
{
	struct takedown *takedown = owner;
	struct takedown_port *wanted = &takedown->ports[step->port];

	/* Another order may have come while this one was on its way. */
	if (wanted->order == step->detail)
		wanted->order = PORT_ORDER_NONE;
	wanted->retrain = false;
	survey_note_order(takedown->reads->survey, step->port, wanted->order);
	reads_port_was_set(takedown->reads, step->port, data);
	survey_reread_port(takedown->reads->survey, step->port);
	return true;
}

static bool fail_takedown(void *owner, const struct step *step,
			  G_GNUC_UNUSED enum step_failure failure)
{
	reads_port_set_failed(((struct takedown *)owner)->reads, step->port);
	return false;
}

static bool next_takedown(void *owner, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_PORT_INFO, record_takedown,
					       fail_takedown };
	struct takedown *takedown = owner;
	const struct reads *reads = takedown->reads;
	const struct fabric_port *port = &reads->fabric->ports[step->port];
	struct takedown_port wanted = takedown->ports[step->port];
	bool unwanted = wanted.retrain || probes_reject(reads->probes, step->port);

	if (!(wanted.order || (unwanted && port->info.state > LINK_INIT)) || !port->number ||
	    !(port_is_up(reads->fabric, step->port) || reads->survey->ports[step->port].ordered) ||
	    reads->survey->ports[step->port].info != FRESH)
		return false;

	struct port_info set = link_change(&port->info, &port->info);

	if (wanted.order == PORT_ORDER_DISABLE)
		set.phys_state = PHYS_DISABLED;
	else if (wanted.order && !port_is_up(reads->fabric, step->port))
		set.phys_state = PHYS_POLLING;
	else if (wanted.order == PORT_ORDER_ENABLE)
		set.state = LINK_NO_CHANGE;
	else
		set.state = LINK_DOWN;
	step->kind = &kind;
	step->detail = wanted.order;
	step->modifier = reads_port_modifier(reads, step->port, MAD_SET);
	port_info_encode(&set, step->data);
	return true;
}

const struct source_kind takedown_source = { EACH_PORT, next_takedown };
