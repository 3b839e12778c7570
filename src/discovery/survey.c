#include "discovery/survey.h"

static void on_event(void *owner, const struct fabric_event *event)
{
	struct survey *survey = owner;

	if (event->kind == EVENT_NO_ANSWER)
		survey_suspect_way(survey, event->port);
	else if (event->kind == EVENT_LINK_UNCONFIRMED)
		survey_probe(survey, event->port);
	else if (event->kind == EVENT_NODE_REACHABLE)
		survey_visit(survey, event->node);
}

void survey_init(struct survey *survey, struct sender *sender, struct walker *walker)
{
	struct context *context = sender->context;

	*survey = (struct survey){ context,	   context->fabric, sender,
				   &sender->paths, walker,	    .first_news_us = NEVER };
	CONTEXT_COLUMN(context, BY_NODE, survey->nodes);
	CONTEXT_COLUMN(context, BY_PORT, survey->ports);
	CONTEXT_COLUMN(context, BY_SWITCH, survey->switches);
	context_listen(context, on_event, survey);
}

void survey_reset_node(struct survey *survey, uint32_t node)
{
	survey->nodes[node] = (struct node_marks){ .description = STALE, .identity = FRESH };
	FOR_PORTS(port, survey->fabric, node)
		survey->ports[port] = (struct port_marks){ .claim = NO_INDEX };
	if (is_switch(survey->fabric, node))
		*survey_switch(survey, node) = (struct switch_marks){ 0 };
}

void survey_visit(struct survey *survey, uint32_t node)
{
	if (survey->fabric->nodes[node].present)
		walker_visit(survey->walker, node);
}

void survey_reread_port(struct survey *survey, uint32_t port)
{
	survey->ports[port].info = STALE;
	survey_visit(survey, survey->fabric->ports[port].node);
}

void survey_check_switch(struct survey *survey, uint32_t node)
{
	survey_switch(survey, node)->recheck = true;
	survey_visit(survey, node);
}

void survey_owe_check(struct survey *survey, uint32_t node)
{
	survey_switch(survey, node)->check_owed = true;
}

void survey_note_activation(struct survey *survey, uint32_t port)
{
	survey->ports[port].may_be_active = true;
}

void survey_note_order(struct survey *survey, uint32_t port, bool ordered)
{
	survey->ports[port].ordered = ordered;
}

void survey_note_master_lid(struct survey *survey, uint32_t port, bool names_us)
{
	survey->ports[port].names_us = names_us;
}

void survey_reread_node(struct survey *survey, uint32_t node)
{
	survey->nodes[node] = (struct node_marks){ STALE, STALE };
	FOR_PORTS(port, survey->fabric, node)
		survey_reread_port(survey, port);
	if (is_switch(survey->fabric, node))
		survey_check_switch(survey, node);
}

void survey_reread_down_ports(struct survey *survey, uint32_t node)
{
	FOR_LINK_PORTS(port, survey->fabric, node)
		if (!port_is_up(survey->fabric, port))
			survey_reread_port(survey, port);
}

bool survey_can_probe(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;

	return fabric->ports[port].number &&
	       (fabric_on_switch(fabric, port) || port == fabric->own_port);
}

void survey_probe(struct survey *survey, uint32_t port)
{
	struct port_marks *marks = &survey->ports[port];

	if (!survey_can_probe(survey, port))
		return;
	marks->link = STALE;
	marks->claim = NO_INDEX;
	marks->probe_due = true;
	survey_visit(survey, survey->fabric->ports[port].node);
}

void survey_probe_around(struct survey *survey, uint32_t node)
{
	const struct fabric *fabric = survey->fabric;

	FOR_LINK_PORTS(port, fabric, node)
		if (fabric->ports[port].peer != NO_INDEX)
			survey_probe(survey, fabric->ports[port].peer);
}

void survey_suspect_way(struct survey *survey, uint32_t port)
{
	for (unsigned hop = 0; hop < SMP_HOPS_MAX; hop++) {
		port = dr_paths_last_exit(survey->paths, port);
		if (port == NO_INDEX)
			return;
		survey_reread_port(survey, port);
	}
}

void survey_note_news(struct survey *survey)
{
	survey->first_news_us = earliest(survey->first_news_us, survey->context->now_us);
}

bool survey_is_fresh(const struct survey *survey, uint32_t port)
{
	return port_is_up(survey->fabric, port) && survey->ports[port].info == FRESH &&
	       (survey->fabric->ports[port].peer == NO_INDEX || survey->ports[port].link == FRESH);
}

bool survey_is_ready(const struct survey *survey, uint32_t port)
{
	uint32_t peer = survey->fabric->ports[port].peer;

	return survey_is_fresh(survey, port) && (peer == NO_INDEX || survey_is_fresh(survey, peer));
}

bool survey_switch_is_calm(const struct survey *survey, uint32_t node)
{
	const struct switch_marks *marks = survey_switch(survey, node);

	return marks->info_fresh && !marks->check_owed &&
	       !switch_info_of(survey->fabric, node)->port_state_change;
}

bool survey_switch_is_live(const struct survey *survey, uint32_t node)
{
	const struct fabric *fabric = survey->fabric;

	FOR_LINK_PORTS(port, fabric, node)
		if (fabric->ports[port].known &&
		    (port_state(fabric, port) == LINK_ACTIVE || survey->ports[port].may_be_active))
			return true;
	return false;
}

bool survey_end_is_live(const struct survey *survey, uint32_t port)
{
	if (fabric_on_switch(survey->fabric, port))
		return survey_switch_is_live(survey, survey->fabric->ports[port].node);
	return port_state(survey->fabric, port) == LINK_ACTIVE;
}
