#include "sm/changes.h"

#include "plan/links.h"
#include "sm/congestion.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/flaps.h"
#include "sm/lft.h"
#include "sm/mastership/election.h"
#include "sm/mft.h"
#include "sm/multicast.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/probes.h"
#include "sm/serving.h"
#include "sm/store.h"
#include "sm/traps.h"

/* Four times the ports of a subnet that uses every LID. */
enum { PORT_SLOTS_MAX = 1500000, SLOT_REUSE_AFTER_S = 600 };

struct changes {
	GQueue departed; /* nodes, oldest first; each at most once */
	bool links_lost;
};

struct changes *changes_new(void)
{
	return g_new0(struct changes, 1);
}

static void clear_node_state(struct sm *sm, uint32_t node)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++) {
		struct port_state *state = &sm->ports[port_of(sm, node, number)];

		g_free(state->sl2vl_known);
		g_free(state->vendor);
		*state =
			(struct port_state){ .epoch = state->epoch + 1,
					     .probe = { .claim = NO_INDEX, .claimant = NO_INDEX } };
	}
	if (is_switch(sm, node)) {
		lft_forget(sm, node);
		mft_free(sm, node);
		multicast_redo(sm);
		*switch_at(sm, node) = (struct switch_state){ 0 };
	}
}

void changes_free(struct sm *sm)
{
	for (uint32_t node = 0; node < sm->fabric->node_count; node++)
		clear_node_state(sm, node);
	g_free(sm->nodes);
	g_free(sm->ports);
	g_free(sm->switches);
	g_queue_clear(&sm->changes->departed);
	g_free(sm->changes);
}

static void *match_room(void *array, uint32_t *room, uint32_t needed, size_t item_size)
{
	if (needed > *room) {
		array = g_realloc_n(array, needed, item_size);
		memset((char *)array + *room * item_size, 0, (needed - *room) * item_size);
		*room = needed;
	}
	return array;
}

static bool same_shape(const struct node_info *a, const struct node_info *b)
{
	return a->type == b->type && a->port_count == b->port_count;
}

static uint32_t take_slots(struct sm *sm, const struct node_info *info)
{
	struct fabric *fabric = sm->fabric;
	GQueue *departed = &sm->changes->departed;

	for (GList *item = departed->head; item; item = item->next) {
		uint32_t node = GPOINTER_TO_UINT(item->data);

		if (sm->now_us - sm->nodes[node].left_us < SECONDS(SLOT_REUSE_AFTER_S))
			break;
		if (same_shape(&node_at(sm, node)->info, info)) {
			fabric_reuse_node(fabric, node, info);
			return node;
		}
	}
	if (fabric->port_count + info->port_count >= PORT_SLOTS_MAX)
		return NO_INDEX;

	uint32_t node = fabric_add_node(fabric, info);

	sm->nodes = match_room(sm->nodes, &sm->node_room, fabric->node_room, sizeof(*sm->nodes));
	sm->ports = match_room(sm->ports, &sm->port_room, fabric->port_room, sizeof(*sm->ports));
	sm->switches = match_room(sm->switches, &sm->switch_room, fabric->switch_room,
				  sizeof(*sm->switches));
	return node;
}

uint32_t changes_add_node(struct sm *sm, const struct node_info *info)
{
	uint32_t node = fabric_find_node(sm->fabric, info->node_guid);

	if (node == NO_INDEX || !same_shape(&node_at(sm, node)->info, info))
		node = take_slots(sm, info);
	if (node == NO_INDEX)
		return NO_INDEX;

	struct node_state *state = &sm->nodes[node];

	if (state->departure)
		g_queue_delete_link(&sm->changes->departed, g_steal_pointer(&state->departure));
	node_at(sm, node)->info = *info;
	node_at(sm, node)->present = true;
	clear_node_state(sm, node);
	sm->changes->links_lost = true; /* it leaves again unless a link is recorded */
	state->via = NO_INDEX;
	state->description = STALE;
	state->identity = FRESH;
	state->silent = state->vouched = state->slow = false;
	state->lacks_vendor_info = false;
	discovery_visit(sm, node);
	return node;
}

static void note_change(struct sm *sm, uint32_t port)
{
	sm->graph_stale = true;
	pass_want_node(sm, port_at(sm, port)->node);
}

static void forget_tables(struct sm *sm, uint32_t port)
{
	struct port_state *state = &sm->ports[port];

	state->pkeys_ready = state->vendor_known = state->set_by_us = false;
	state->pkeys_known = state->vlarb_known = state->aliases_known = state->tolerated = 0;
	state->qos_serial = 0;
	g_clear_pointer(&state->sl2vl_known, g_free);
	congestion_forget(sm, port);
	note_change(sm, port);
}

void changes_port_reset(struct sm *sm, uint32_t port)
{
	sm->ports[port].epoch++;
	sm->ports[port].bounce = false;
	serving_end(sm, port);
	if (rule_holds(sm, RULE_REPROGRAM_RESET) || !sm->ports[port].set_by_us) {
		forget_tables(sm, port);
		sm->ports[port].reregister = true;
	}
	note_change(sm, port);
}

void changes_switch_reset(struct sm *sm, uint32_t node)
{
	if (!rule_holds(sm, RULE_REPROGRAM_RESET))
		return;
	changes_port_reset(sm, port_of(sm, node, 0));
	discovery_reread_port(sm, port_of(sm, node, 0));
	switch_at(sm, node)->life_time_set = false;
	lft_forget(sm, node);
	mft_forget(sm, node);
}

void changes_distrust_tables(struct sm *sm)
{
	for (uint32_t node = 0; node < sm->fabric->node_count; node++) {
		if (!node_at(sm, node)->present)
			continue;
		for (unsigned number = 0; number < port_slots(sm, node); number++) {
			sm->ports[port_of(sm, node, number)].epoch++;
			forget_tables(sm, port_of(sm, node, number));
			probes_request(sm, port_of(sm, node, number));
		}
		if (is_switch(sm, node)) {
			lft_forget(sm, node);
			mft_forget(sm, node);
		}
		discovery_reread_node(sm, node);
	}
}

void changes_distrust_all(struct sm *sm)
{
	changes_distrust_tables(sm);
	for (uint32_t port = 0; port < sm->fabric->port_count; port++)
		sm->ports[port].reregister = true;
}

/* An adapter's port is in the fabric only as long as its cable is. */
static void lose_end(struct sm *sm, uint32_t port)
{
	changes_port_reset(sm, port);
	if (fabric_on_switch(sm->fabric, port) || port == sm->fabric->own_port) {
		discovery_reread_port(sm, port);
		probes_request(sm, port);
		return;
	}
	sm->nodes[port_at(sm, port)->node].description = STALE;
	port_at(sm, port)->known = false;
	port_at(sm, port)->state_since_us = sm->now_us;
	sm->ports[port].info = STALE;
	sm->ports[port].lid = 0;
	sm->addresses_stale = true;
	fabric_set_lid(sm->fabric, port_at(sm, port)->endpoint, 0, 0);
	election_port_gone(sm, port);
	/* The probe that was to wake a silent adapter may have been due on this cable. */
	if (sm->nodes[port_at(sm, port)->node].silent)
		probes_request_around(sm, port_at(sm, port)->node);
}

void changes_unlink(struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	if (peer == NO_INDEX)
		return;
	sm->paths_stale |= port_is_trunk(sm, port) || port == sm->fabric->own_port ||
			   peer == sm->fabric->own_port;
	sm->changes->links_lost = true;
	fabric_unlink(sm->fabric, port);
	lose_end(sm, port);
	lose_end(sm, peer);
	sm->steps_doubted = true;
}

void changes_link(struct sm *sm, uint32_t port, uint32_t peer)
{
	uint32_t node = port_at(sm, peer)->node;

	changes_unlink(sm, port);
	changes_unlink(sm, peer);
	if (is_switch(sm, node) && !paths_reach(sm, peer)) {
		/* A switch that was cut off brings back whatever hangs on it. */
		sm->paths_stale |= switch_at(sm, node)->info_read;
		sm->nodes[node].via = sm->paths_stale ? NO_INDEX : peer;
	}
	/* With no switch known to tell of it, our own port can be reset in Init unseen. */
	if (port == sm->fabric->own_port && pass_has_begun(sm)) {
		changes_port_reset(sm, port);
		discovery_reread_port(sm, port);
	}
	fabric_link(sm->fabric, port, peer);
	if (!port_is_up(sm, peer))
		discovery_reread_port(sm, peer);
	sm->addresses_stale = true;
	neighbors_set(sm->store->neighbors, store_link_end(sm, port), store_link_end(sm, peer));
	note_change(sm, port);
	note_change(sm, peer);
}

/* The cable may have moved meanwhile, and the other end has been reset too. */
static void link_bounced(struct sm *sm, uint32_t port, enum link_state before)
{
	uint32_t peer = port_at(sm, port)->peer;
	bool was_active = before == LINK_ACTIVE;

	if (was_active && peer != NO_INDEX && port_at(sm, peer)->info.state == LINK_ACTIVE &&
	    !flaps_hold(sm, port))
		log_info(sm->host.log, "link reset: %s", fabric_link_label(sm->fabric, port).text);
	/* While we were cut off, a standby may have taken over and cleared the change bits. */
	if (was_active && port == sm->fabric->own_port && sm->may_write && sm->election->peers->len)
		changes_distrust_tables(sm);
	changes_port_reset(sm, port);
	probes_request(sm, port);
	if (peer == NO_INDEX)
		return;
	changes_port_reset(sm, peer);
	probes_request(sm, peer);
	/* Not on mere doubt, which two switches whose bits stay set would pass to and fro. */
	if (fabric_on_switch(sm->fabric, peer) && port_at(sm, port)->info.state < before)
		discovery_check_switch(sm, port_at(sm, peer)->node);
	discovery_reread_port(sm, peer);
}

static void link_went_down(struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	if (peer != NO_INDEX && !flaps_hold(sm, port))
		log_info(sm->host.log, "link down: %s", fabric_link_label(sm->fabric, port).text);
	if (peer != NO_INDEX && fabric_on_switch(sm->fabric, peer))
		discovery_check_switch(sm, port_at(sm, peer)->node);
	changes_unlink(sm, port);
	changes_port_reset(sm, port);
	probes_port_down(sm, port);
	sm->steps_doubted = true;
}

static bool parameters_differ(const struct port_info *a, const struct port_info *b)
{
	uint8_t left[SMP_DATA_SIZE], right[SMP_DATA_SIZE];

	link_parameters(a, left);
	link_parameters(b, right);
	return memcmp(left, right, SMP_DATA_SIZE) != 0;
}

static void follow_state(struct sm *sm, uint32_t port, enum link_state before, bool distrusted)
{
	enum link_state now = port_at(sm, port)->info.state;
	bool fell = now < before || (distrusted && now != LINK_ACTIVE);

	if (now <= LINK_DOWN && before <= LINK_DOWN && port_at(sm, port)->peer == NO_INDEX)
		return;
	if (before > LINK_DOWN && (now <= LINK_DOWN || (before == LINK_ACTIVE && now == LINK_INIT)))
		flaps_link_fell(sm, port);
	if (now <= LINK_DOWN) {
		link_went_down(sm, port);
	} else if (before <= LINK_DOWN) {
		traps_port_enabled(sm, port);
		changes_port_reset(sm, port);
		if (port_at(sm, port)->peer == NO_INDEX)
			probes_request(sm, port);
	} else if (fell) {
		link_bounced(sm, port, before);
	}
}

void changes_port_seen(struct sm *sm, uint32_t port, const struct port_info *info)
{
	struct fabric_port *observed = port_at(sm, port);
	struct port_info before = observed->info;
	bool was_known = observed->known, distrusted = sm->ports[port].distrusted;

	if (info->state > LINK_DOWN || fabric_is_end_port(sm->fabric, port))
		observed->info = *info;
	observed->info.state = CLAMP(info->state, LINK_DOWN, LINK_ACTIVE);
	observed->info.phys_state = info->phys_state;
	observed->info.client_reregister = 0;
	observed->known = true;
	sm->ports[port].distrusted = sm->ports[port].may_be_active = false;
	if (!was_known || before.state != observed->info.state)
		observed->state_since_us = sm->now_us;
	if (fabric_is_end_port(sm->fabric, port)) {
		sm->addresses_stale |= !was_known;
		election_port_seen(sm, port);
	}
	if (observed->number)
		follow_state(sm, port, was_known ? before.state : LINK_NO_CHANGE, distrusted);
	else if (!was_known)
		changes_port_reset(sm, port);
	else if (before.lid && before.lid == endpoint_at(sm, port)->lid && !info->lid)
		changes_switch_reset(sm, observed->node);
}

bool changes_port_differs(const struct sm *sm, uint32_t port, const struct port_info *info)
{
	const struct fabric_port *observed = port_at(sm, port);

	return !observed->known || observed->info.state != info->state ||
	       (port_is_up(sm, port) && parameters_differ(&observed->info, info));
}

static void remove_node(struct sm *sm, uint32_t node)
{
	struct node_state *state = &sm->nodes[node];

	for (unsigned number = 0; number < port_slots(sm, node); number++)
		serving_end(sm, port_of(sm, node, number));
	for (unsigned number = 0; number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);

		changes_unlink(sm, port);
		port_at(sm, port)->known = false;
		port_at(sm, port)->state_since_us = sm->now_us;
		if (fabric_is_end_port(sm->fabric, port))
			fabric_set_lid(sm->fabric, port_at(sm, port)->endpoint, 0, 0);
		election_port_gone(sm, port);
		findings_forget_port(sm->findings, port);
	}
	clear_node_state(sm, node);
	node_at(sm, node)->present = false;
	state->via = NO_INDEX;
	state->left_us = sm->now_us;
	g_queue_push_tail(&sm->changes->departed, GUINT_TO_POINTER(node));
	state->departure = sm->changes->departed.tail;
	sm->graph_stale = sm->addresses_stale = true;
	pass_want(sm);
}

void changes_remove_unreachable(struct sm *sm)
{
	if (!sm->changes->links_lost)
		return;
	paths_refresh(sm);
	for (uint32_t node = 0; node < sm->fabric->node_count; node++)
		if (node_at(sm, node)->present && paths_port_of_node(sm, node) == NO_INDEX)
			remove_node(sm, node);
	sm->changes->links_lost = false;
}

void changes_remove_all(struct sm *sm)
{
	sm->published.own_port = sm->fabric->own_port = NO_INDEX;
	for (uint32_t node = 0; node < sm->fabric->node_count; node++)
		if (node_at(sm, node)->present)
			remove_node(sm, node);
	sm->changes->links_lost = false;
}
