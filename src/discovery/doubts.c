#include "discovery/doubts.h"

static void doubt_node(struct survey *survey, uint32_t node)
{
	if (!survey->fabric->nodes[node].present)
		return;
	emit_node(survey->context, EVENT_FOREIGN_WRITER, node);
	FOR_PORTS(port, survey->fabric, node) {
		survey->ports[port].names_us = false;
		survey_probe(survey, port);
	}
	if (is_switch(survey->fabric, node))
		survey_switch(survey, node)->seen_blank =
			!switch_info_of(survey->fabric, node)->lft_top;
	survey_reread_node(survey, node);
}

void doubt_all_tables(struct survey *survey)
{
	for (uint32_t node = 0; node < survey->fabric->node_count; node++)
		doubt_node(survey, node);
}

void doubt_other_master(struct survey *survey)
{
	doubt_all_tables(survey);
	emit(survey->context, EVENT_FOREIGN_MASTER, NULL);
}

/* Other devices answered the Gets that went past the cable, and none of them was written to. */
static void doubt_readings_since(struct survey *survey, uint64_t since_us)
{
	for (uint32_t node = 0; node < survey->fabric->node_count; node++)
		if (survey->sender->trail.touched_us[node] >= since_us)
			doubt_node(survey, node);
		else if (is_switch(survey->fabric, node))
			survey_check_switch(survey, node);
}

void doubt_moved_cable(struct survey *survey, uint32_t port, uint32_t found)
{
	const struct fabric *fabric = survey->fabric;
	const struct trail *trail = &survey->sender->trail;
	uint32_t peer = fabric->ports[port].peer, far_node = fabric->ports[peer].node;
	const struct trail_port *near = &trail->ports[port], *far = &trail->ports[peer];
	uint64_t since_us = near->confirmed_us;

	/* A Set that went further than the next device may have landed anywhere. */
	if (MAX(near->set_passed_us, far->set_passed_us) >= since_us) {
		doubt_all_tables(survey);
		return;
	}
	if (MAX(near->passed_us, far->passed_us) >= since_us)
		doubt_readings_since(survey, since_us);
	/* The far end's cable has moved too, and what was sent over it was meant for this node. */
	if (survey_can_probe(survey, peer) &&
	    trail->touched_us[fabric->ports[port].node] >= since_us &&
	    dr_paths_near_end(survey->paths, port) == peer)
		doubt_all_tables(survey);
	if (trail->touched_us[far_node] < since_us)
		return;
	doubt_node(survey, far_node);
	if (found != NO_INDEX)
		doubt_node(survey, found);
}
