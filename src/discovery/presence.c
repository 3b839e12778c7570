#include "discovery/presence.h"

#include "fabric/nodes.h"
#include "settings/settings.h"

/* Four times the ports of a subnet that uses every LID. */
enum { PORT_SLOTS_MAX = 1500000, SLOT_REUSE_AFTER_S = 600 };

void presence_init(struct presence *presence, struct survey *survey, struct flaps *flaps)
{
	*presence = (struct presence){ survey->context, survey->fabric, survey, flaps };
	CONTEXT_COLUMN(presence->context, BY_NODE, presence->departures);
}

void presence_clear(struct presence *presence)
{
	g_queue_clear(&presence->departed);
}

static bool same_shape(const struct node_info *a, const struct node_info *b)
{
	return a->type == b->type && a->port_count == b->port_count;
}

static uint32_t take_slots(struct presence *presence, const struct node_info *info)
{
	struct fabric *fabric = presence->fabric;

	for (GList *item = presence->departed.head; item; item = item->next) {
		uint32_t node = GPOINTER_TO_UINT(item->data);

		if (presence->context->now_us - presence->departures[node].left_us <
		    SECONDS(SLOT_REUSE_AFTER_S))
			break;
		/* A node that is still missed keeps its slots while there are plenty. */
		if (same_shape(&fabric->nodes[node].info, info) &&
		    (node_is_replaced(fabric, node) || fabric->port_count > PORT_SLOTS_MAX / 2)) {
			fabric_reuse_node(fabric, node, info);
			return node;
		}
	}
	if (fabric->port_count + info->port_count >= PORT_SLOTS_MAX)
		return NO_INDEX;

	uint32_t node = fabric_add_node(fabric, info);

	context_grow_columns(presence->context);
	return node;
}

void presence_name_node(struct presence *presence, uint32_t node)
{
	fabric_set_name(presence->fabric, node,
			policy_node_name(presence->context->settings->policy,
					 presence->fabric->nodes[node].info.node_guid));
}

uint32_t presence_add_node(struct presence *presence, const struct node_info *info)
{
	struct fabric *fabric = presence->fabric;
	uint32_t node = fabric_find_node(fabric, info->node_guid);

	if (node == NO_INDEX || !same_shape(&fabric->nodes[node].info, info))
		node = take_slots(presence, info);
	if (node == NO_INDEX)
		return NO_INDEX;
	if (presence->departures[node].place)
		g_queue_delete_link(&presence->departed,
				    g_steal_pointer(&presence->departures[node].place));
	fabric->nodes[node].info = *info;
	fabric->nodes[node].present = true;
	presence->links_lost = true; /* it leaves again unless a link is recorded */
	presence_name_node(presence, node);
	survey_reset_node(presence->survey, node);
	emit_node(presence->context, EVENT_NODE_ARRIVED, node);
	survey_visit(presence->survey, node);
	return node;
}

static void reset_port(struct presence *presence, uint32_t port)
{
	presence->survey->ports[port].names_us = false;
	emit_port(presence->context, EVENT_PORT_RESET, port);
}

void presence_switch_reset(struct presence *presence, uint32_t node)
{
	const struct fabric *fabric = presence->fabric;

	reset_port(presence, port_of(fabric, node, 0));
	survey_reread_port(presence->survey, port_of(fabric, node, 0));
	survey_switch(presence->survey, node)->seen_blank = !switch_info_of(fabric, node)->lft_top;
	emit_node(presence->context, EVENT_SWITCH_RESET, node);
}

static void remove_port(struct presence *presence, uint32_t port)
{
	struct fabric_port *gone = &presence->fabric->ports[port];

	gone->known = false;
	gone->state_since_us = presence->context->now_us;
	if (gone->endpoint == NO_INDEX)
		return;
	fabric_set_lid(presence->fabric, gone->endpoint, 0, 0);
	emit_port(presence->context, EVENT_END_PORT_LEFT, port);
}

/* An adapter's port is in the fabric only as long as its cable is. */
static void lose_end(struct presence *presence, uint32_t port)
{
	struct survey *survey = presence->survey;
	uint32_t node = presence->fabric->ports[port].node;

	reset_port(presence, port);
	if (survey_can_probe(survey, port)) {
		survey_reread_port(survey, port);
		survey_probe(survey, port);
		return;
	}
	survey->nodes[node].description = STALE;
	survey->ports[port].info = STALE;
	remove_port(presence, port);
	/* The probe that was to wake a silent adapter may have been due on this cable. */
	if (survey->paths->nodes[node].silent)
		survey_probe_around(survey, node);
}

void presence_unlink(struct presence *presence, uint32_t port)
{
	uint32_t peer = presence->fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return;
	dr_paths_link_lost(presence->survey->paths, port);
	presence->links_lost = true;
	fabric_unlink(presence->fabric, port);
	lose_end(presence, port);
	lose_end(presence, peer);
}

void presence_link(struct presence *presence, uint32_t port, uint32_t peer)
{
	struct survey *survey = presence->survey;

	presence_unlink(presence, port);
	presence_unlink(presence, peer);
	dr_paths_link_found(survey->paths, peer);
	/* With no switch known to tell of it, our own port can be reset in Init unseen. */
	if (port == presence->fabric->own_port && survey->written) {
		reset_port(presence, port);
		survey_reread_port(survey, port);
	}
	fabric_link(presence->fabric, port, peer);
	if (!port_is_up(presence->fabric, peer))
		survey_reread_port(survey, peer);
	emit_port(presence->context, EVENT_LINK_FOUND, port);
}

static void log_link(const struct presence *presence, uint32_t port, const char *what)
{
	if (!flaps_hold(presence->flaps, port))
		log_info(presence->context->log, "link %s: %s", what,
			 fabric_link_label(presence->fabric, port).text);
}

/* The cable may have moved meanwhile, and the other end has been reset too. */
static void link_bounced(struct presence *presence, uint32_t port, enum link_state before)
{
	struct survey *survey = presence->survey;
	const struct fabric *fabric = presence->fabric;
	uint32_t peer = fabric->ports[port].peer;

	if (before == LINK_ACTIVE && peer != NO_INDEX && port_state(fabric, peer) == LINK_ACTIVE)
		log_link(presence, port, "reset");
	if (before == LINK_ACTIVE)
		emit_port(presence->context, EVENT_LINK_RESET, port);
	reset_port(presence, port);
	survey_probe(survey, port);
	if (peer == NO_INDEX)
		return;
	reset_port(presence, peer);
	survey_probe(survey, peer);
	/* Not on mere doubt, which two switches whose bits stay set would pass to and fro. */
	if (fabric_on_switch(fabric, peer) && port_state(fabric, port) < before)
		survey_check_switch(survey, fabric->ports[peer].node);
	survey_reread_port(survey, peer);
}

/*
 * The switch beyond a link that fell may be dead. Then only timeouts would come from it, and the
 * traps of its neighbours may have been routed through it. So the link by which it is asked now is
 * read from its near end, and if that has fallen too, the same follows for the next.
 */
static void check_far_switch(struct survey *survey, uint32_t far_end)
{
	survey_check_switch(survey, survey->fabric->ports[far_end].node);
	dr_paths_refresh(survey->paths);

	uint32_t exit = dr_paths_last_exit(survey->paths, far_end);

	if (exit != NO_INDEX && port_is_isl(survey->fabric, exit))
		survey_reread_port(survey, exit);
}

static void link_went_down(struct presence *presence, uint32_t port)
{
	const struct fabric *fabric = presence->fabric;
	uint32_t peer = fabric->ports[port].peer;

	if (peer != NO_INDEX)
		log_link(presence, port, "down");
	emit_port(presence->context, EVENT_LINK_DOWN, port);
	presence_unlink(presence, port);
	reset_port(presence, port);
	presence->survey->ports[port].claim = NO_INDEX;
	if (peer != NO_INDEX && fabric_on_switch(fabric, peer))
		check_far_switch(presence->survey, peer);
}

static void follow_state(struct presence *presence, uint32_t port, enum link_state before,
			 bool distrusted)
{
	enum link_state now = port_state(presence->fabric, port);
	bool linked = presence->fabric->ports[port].peer != NO_INDEX;

	if (now <= LINK_DOWN && before <= LINK_DOWN && !linked)
		return;
	if (before > LINK_DOWN && (now <= LINK_DOWN || (before == LINK_ACTIVE && now == LINK_INIT)))
		flaps_link_fell(presence->flaps, port);
	if (now <= LINK_DOWN) {
		link_went_down(presence, port);
	} else if (before <= LINK_DOWN) {
		emit_port(presence->context, EVENT_LINK_CAME_BACK, port);
		reset_port(presence, port);
		if (!linked)
			survey_probe(presence->survey, port);
	} else if (now < before || (distrusted && now != LINK_ACTIVE)) {
		link_bounced(presence, port, before);
	}
}

void presence_port_seen(struct presence *presence, uint32_t port, const struct port_info *info)
{
	struct fabric *fabric = presence->fabric;
	struct fabric_port *observed = &fabric->ports[port];
	struct port_marks *marks = &presence->survey->ports[port];
	struct port_info before = observed->info;
	bool was_known = observed->known, distrusted = marks->distrusted;
	bool is_end = fabric_is_end_port(fabric, port);

	if (info->state > LINK_DOWN || is_end || marks->ordered)
		observed->info = *info;
	observed->info.state = CLAMP(info->state, LINK_DOWN, LINK_ACTIVE);
	observed->info.phys_state = info->phys_state;
	observed->info.client_reregister = 0;
	observed->known = true;
	marks->distrusted = marks->may_be_active = false;
	if (!was_known || before.state != observed->info.state)
		observed->state_since_us = presence->context->now_us;
	if (is_end && !was_known)
		emit_port(presence->context, EVENT_END_PORT_ARRIVED, port);
	if (is_end)
		emit_port(presence->context, EVENT_END_PORT_READ, port);
	if (observed->number)
		follow_state(presence, port, was_known ? before.state : LINK_NO_CHANGE, distrusted);
	else if (!was_known)
		reset_port(presence, port);
	else if (before.lid && before.lid == fabric_endpoint_at(fabric, port)->lid && !info->lid)
		presence_switch_reset(presence, observed->node);
}

static void note_departure(struct presence *presence, uint32_t node)
{
	presence->fabric->nodes[node].present = false;
	survey_reset_node(presence->survey, node);
	g_queue_push_tail(&presence->departed, GUINT_TO_POINTER(node));
	presence->departures[node] =
		(struct departure){ presence->context->now_us, presence->departed.tail };
}

static void remove_node(struct presence *presence, uint32_t node)
{
	struct fabric *fabric = presence->fabric;

	FOR_PORTS(port, fabric, node)
		if (fabric_is_end_port(fabric, port))
			reset_port(presence, port);
	FOR_PORTS(port, fabric, node) {
		presence_unlink(presence, port);
		remove_port(presence, port);
		findings_forget_port(presence->context->findings, port);
	}
	note_departure(presence, node);
	emit_node(presence->context, EVENT_NODE_LEFT, node);
}

void presence_remember_node(struct presence *presence, const struct node_info *info,
			    const uint8_t *description)
{
	struct fabric *fabric = presence->fabric;

	if (fabric->port_count > PORT_SLOTS_MAX / 2)
		return;

	uint32_t node = fabric_add_node(fabric, info);

	context_grow_columns(presence->context);
	memcpy(fabric->nodes[node].description, description, SMP_DATA_SIZE);
	presence_name_node(presence, node);
	FOR_PORTS(port, fabric, node)
		fabric->ports[port].state_since_us = presence->context->now_us;
	note_departure(presence, node);
}

void presence_remove_unreachable(struct presence *presence)
{
	if (!presence->links_lost)
		return;
	sender_refresh(presence->survey->sender);
	for (uint32_t node = 0; node < presence->fabric->node_count; node++)
		if (presence->fabric->nodes[node].present &&
		    !dr_paths_reach_node(presence->survey->paths, node))
			remove_node(presence, node);
	presence->links_lost = false;
}

void presence_remove_all(struct presence *presence)
{
	presence->fabric->own_port = NO_INDEX;
	for (uint32_t node = 0; node < presence->fabric->node_count; node++)
		if (presence->fabric->nodes[node].present)
			remove_node(presence, node);
	presence->links_lost = false;
}
