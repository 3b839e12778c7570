#include "discovery/changes.h"

#include "fabric/nodes.h"
#include "settings/settings.h"

/* Four times the ports of a subnet that uses every LID. */
enum { PORT_SLOTS_MAX = 1500000, SLOT_REUSE_AFTER_S = 600 };

void changes_init(struct changes *changes, struct survey *survey, struct flaps *flaps)
{
	*changes = (struct changes){ survey->context, survey->fabric, survey, flaps };
	CONTEXT_COLUMN(changes->context, BY_NODE, changes->departures);
}

void changes_clear(struct changes *changes)
{
	g_queue_clear(&changes->departed);
}

static bool same_shape(const struct node_info *a, const struct node_info *b)
{
	return a->type == b->type && a->port_count == b->port_count;
}

static uint32_t take_slots(struct changes *changes, const struct node_info *info)
{
	struct fabric *fabric = changes->fabric;

	for (GList *item = changes->departed.head; item; item = item->next) {
		uint32_t node = GPOINTER_TO_UINT(item->data);

		if (changes->context->now_us - changes->departures[node].left_us <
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

	context_grow_columns(changes->context);
	return node;
}

void changes_name_node(struct changes *changes, uint32_t node)
{
	fabric_set_name(changes->fabric, node,
			policy_node_name(changes->context->settings->policy,
					 changes->fabric->nodes[node].info.node_guid));
}

uint32_t changes_add_node(struct changes *changes, const struct node_info *info)
{
	struct fabric *fabric = changes->fabric;
	uint32_t node = fabric_find_node(fabric, info->node_guid);

	if (node == NO_INDEX || !same_shape(&fabric->nodes[node].info, info))
		node = take_slots(changes, info);
	if (node == NO_INDEX)
		return NO_INDEX;
	if (changes->departures[node].place)
		g_queue_delete_link(&changes->departed,
				    g_steal_pointer(&changes->departures[node].place));
	fabric->nodes[node].info = *info;
	fabric->nodes[node].present = true;
	changes->links_lost = true; /* it leaves again unless a link is recorded */
	changes_name_node(changes, node);
	survey_reset_node(changes->survey, node);
	emit_node(changes->context, EVENT_NODE_ARRIVED, node);
	survey_visit(changes->survey, node);
	return node;
}

static void reset_port(struct changes *changes, uint32_t port)
{
	changes->survey->ports[port].names_us = false;
	emit_port(changes->context, EVENT_PORT_RESET, port);
}

void changes_switch_reset(struct changes *changes, uint32_t node)
{
	const struct fabric *fabric = changes->fabric;

	reset_port(changes, port_of(fabric, node, 0));
	survey_reread_port(changes->survey, port_of(fabric, node, 0));
	survey_switch(changes->survey, node)->seen_blank = !switch_info_of(fabric, node)->lft_top;
	emit_node(changes->context, EVENT_SWITCH_RESET, node);
}

static void remove_port(struct changes *changes, uint32_t port)
{
	struct fabric_port *gone = &changes->fabric->ports[port];

	gone->known = false;
	gone->state_since_us = changes->context->now_us;
	if (gone->endpoint == NO_INDEX)
		return;
	fabric_set_lid(changes->fabric, gone->endpoint, 0, 0);
	emit_port(changes->context, EVENT_END_PORT_LEFT, port);
}

/* An adapter's port is in the fabric only as long as its cable is. */
static void lose_end(struct changes *changes, uint32_t port)
{
	struct survey *survey = changes->survey;
	uint32_t node = changes->fabric->ports[port].node;

	reset_port(changes, port);
	if (survey_can_probe(survey, port)) {
		survey_reread_port(survey, port);
		survey_probe(survey, port);
		return;
	}
	survey->nodes[node].description = STALE;
	survey->ports[port].info = STALE;
	remove_port(changes, port);
	/* The probe that was to wake a silent adapter may have been due on this cable. */
	if (survey->paths->nodes[node].silent)
		survey_probe_around(survey, node);
}

void changes_unlink(struct changes *changes, uint32_t port)
{
	uint32_t peer = changes->fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return;
	dr_paths_link_lost(changes->survey->paths, port);
	changes->links_lost = true;
	fabric_unlink(changes->fabric, port);
	lose_end(changes, port);
	lose_end(changes, peer);
}

void changes_link(struct changes *changes, uint32_t port, uint32_t peer)
{
	struct survey *survey = changes->survey;

	changes_unlink(changes, port);
	changes_unlink(changes, peer);
	dr_paths_link_found(survey->paths, peer);
	/* With no switch known to tell of it, our own port can be reset in Init unseen. */
	if (port == changes->fabric->own_port && survey->written) {
		reset_port(changes, port);
		survey_reread_port(survey, port);
	}
	fabric_link(changes->fabric, port, peer);
	if (!port_is_up(changes->fabric, peer))
		survey_reread_port(survey, peer);
	emit_port(changes->context, EVENT_LINK_FOUND, port);
}

static void log_link(const struct changes *changes, uint32_t port, const char *what)
{
	if (!flaps_hold(changes->flaps, port))
		log_info(changes->context->log, "link %s: %s", what,
			 fabric_link_label(changes->fabric, port).text);
}

/* The cable may have moved meanwhile, and the other end has been reset too. */
static void link_bounced(struct changes *changes, uint32_t port, enum link_state before)
{
	struct survey *survey = changes->survey;
	const struct fabric *fabric = changes->fabric;
	uint32_t peer = fabric->ports[port].peer;

	if (before == LINK_ACTIVE && peer != NO_INDEX && port_state(fabric, peer) == LINK_ACTIVE)
		log_link(changes, port, "reset");
	if (before == LINK_ACTIVE)
		emit_port(changes->context, EVENT_LINK_RESET, port);
	reset_port(changes, port);
	survey_probe(survey, port);
	if (peer == NO_INDEX)
		return;
	reset_port(changes, peer);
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

static void link_went_down(struct changes *changes, uint32_t port)
{
	const struct fabric *fabric = changes->fabric;
	uint32_t peer = fabric->ports[port].peer;

	if (peer != NO_INDEX)
		log_link(changes, port, "down");
	emit_port(changes->context, EVENT_LINK_DOWN, port);
	changes_unlink(changes, port);
	reset_port(changes, port);
	changes->survey->ports[port].claim = NO_INDEX;
	if (peer != NO_INDEX && fabric_on_switch(fabric, peer))
		check_far_switch(changes->survey, peer);
}

static void follow_state(struct changes *changes, uint32_t port, enum link_state before,
			 bool distrusted)
{
	enum link_state now = port_state(changes->fabric, port);
	bool linked = changes->fabric->ports[port].peer != NO_INDEX;

	if (now <= LINK_DOWN && before <= LINK_DOWN && !linked)
		return;
	if (before > LINK_DOWN && (now <= LINK_DOWN || (before == LINK_ACTIVE && now == LINK_INIT)))
		flaps_link_fell(changes->flaps, port);
	if (now <= LINK_DOWN) {
		link_went_down(changes, port);
	} else if (before <= LINK_DOWN) {
		emit_port(changes->context, EVENT_LINK_CAME_BACK, port);
		reset_port(changes, port);
		if (!linked)
			survey_probe(changes->survey, port);
	} else if (now < before || (distrusted && now != LINK_ACTIVE)) {
		link_bounced(changes, port, before);
	}
}

void changes_port_seen(struct changes *changes, uint32_t port, const struct port_info *info)
{
	struct fabric *fabric = changes->fabric;
	struct fabric_port *observed = &fabric->ports[port];
	struct port_marks *marks = &changes->survey->ports[port];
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
		observed->state_since_us = changes->context->now_us;
	if (is_end && !was_known)
		emit_port(changes->context, EVENT_END_PORT_ARRIVED, port);
	if (is_end)
		emit_port(changes->context, EVENT_END_PORT_READ, port);
	if (observed->number)
		follow_state(changes, port, was_known ? before.state : LINK_NO_CHANGE, distrusted);
	else if (!was_known)
		reset_port(changes, port);
	else if (before.lid && before.lid == fabric_endpoint_at(fabric, port)->lid && !info->lid)
		changes_switch_reset(changes, observed->node);
}

static void note_departure(struct changes *changes, uint32_t node)
{
	changes->fabric->nodes[node].present = false;
	survey_reset_node(changes->survey, node);
	g_queue_push_tail(&changes->departed, GUINT_TO_POINTER(node));
	changes->departures[node] =
		(struct departure){ changes->context->now_us, changes->departed.tail };
}

static void remove_node(struct changes *changes, uint32_t node)
{
	struct fabric *fabric = changes->fabric;

	FOR_PORTS(port, fabric, node)
		if (fabric_is_end_port(fabric, port))
			reset_port(changes, port);
	FOR_PORTS(port, fabric, node) {
		changes_unlink(changes, port);
		remove_port(changes, port);
		findings_forget_port(changes->context->findings, port);
	}
	note_departure(changes, node);
	emit_node(changes->context, EVENT_NODE_LEFT, node);
}

void changes_remember_node(struct changes *changes, const struct node_info *info,
			   const uint8_t *description)
{
	struct fabric *fabric = changes->fabric;

	if (fabric->port_count > PORT_SLOTS_MAX / 2)
		return;

	uint32_t node = fabric_add_node(fabric, info);

	context_grow_columns(changes->context);
	memcpy(fabric->nodes[node].description, description, SMP_DATA_SIZE);
	changes_name_node(changes, node);
	FOR_PORTS(port, fabric, node)
		fabric->ports[port].state_since_us = changes->context->now_us;
	note_departure(changes, node);
}

void changes_remove_unreachable(struct changes *changes)
{
	if (!changes->links_lost)
		return;
	sender_refresh(changes->survey->sender);
	for (uint32_t node = 0; node < changes->fabric->node_count; node++)
		if (changes->fabric->nodes[node].present &&
		    !dr_paths_reach_node(changes->survey->paths, node))
			remove_node(changes, node);
	changes->links_lost = false;
}

void changes_remove_all(struct changes *changes)
{
	changes->fabric->own_port = NO_INDEX;
	for (uint32_t node = 0; node < changes->fabric->node_count; node++)
		if (changes->fabric->nodes[node].present)
			remove_node(changes, node);
	changes->links_lost = false;
}
