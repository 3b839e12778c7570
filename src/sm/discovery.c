#include "sm/discovery.h"

#include "sm/changes.h"
#include "sm/core.h"
#include "sm/lft.h"
#include "sm/multicast.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/probes.h"

void discovery_visit(struct sm *sm, uint32_t node)
{
	if (node_at(sm, node)->present)
		walker_visit(sm, WALKER_DISCOVERY, node);
}

void discovery_reread_port(struct sm *sm, uint32_t port)
{
	sm->ports[port].info = STALE;
	discovery_visit(sm, port_at(sm, port)->node);
}

void discovery_check_switch(struct sm *sm, uint32_t node)
{
	switch_at(sm, node)->recheck = true;
	discovery_visit(sm, node);
}

void discovery_reread_node(struct sm *sm, uint32_t node)
{
	sm->nodes[node].description = sm->nodes[node].identity = STALE;
	for (unsigned number = 0; number < port_slots(sm, node); number++)
		discovery_reread_port(sm, port_of(sm, node, number));
	if (is_switch(sm, node))
		discovery_check_switch(sm, node);
}

bool discovery_is_complete(const struct sm *sm)
{
	return sm->fabric->own_port != NO_INDEX && walker_is_idle(sm, WALKER_DISCOVERY) &&
	       !sm->paths_stale && !probes_are_open(sm) && sm->now_us >= sm->patience_us;
}

static bool begin_read(enum freshness *freshness)
{
	if (*freshness != STALE)
		return false;
	*freshness = READING;
	return true;
}

static void end_read(enum freshness *freshness)
{
	if (*freshness == READING)
		*freshness = FRESH;
}

static uint32_t node_of_step(const struct sm *sm, const struct step *step)
{
	return port_at(sm, step->port)->node;
}

uint32_t once_for_switch(const struct sm *sm, uint32_t node)
{
	return is_switch(sm, node);
}

/* The node's name and NodeInfo. */

void discovery_name_node(struct sm *sm, uint32_t node)
{
	fabric_set_name(sm->fabric, node,
			policy_node_name(sm->settings->policy, node_at(sm, node)->info.node_guid));
}

static bool record_description(struct sm *sm, const struct step *step, const uint8_t *data)
{
	uint32_t node = node_of_step(sm, step);

	end_read(&sm->nodes[node].description);
	if (memcmp(node_at(sm, node)->description, data, SMP_DATA_SIZE) != 0) {
		memcpy(node_at(sm, node)->description, data, SMP_DATA_SIZE);
		discovery_name_node(sm, node);
		sm->graph_stale = true;
		pass_want(sm);
	}
	return true;
}

static void forget_description(struct sm *sm, const struct step *step)
{
	sm->nodes[node_of_step(sm, step)].description = STALE;
}

static bool record_identity(struct sm *sm, const struct step *step, const uint8_t *data)
{
	uint32_t node = node_of_step(sm, step), exit = paths_last_exit(sm, step->port);
	struct node_info info;

	node_info_decode(&info, data);
	end_read(&sm->nodes[node].identity);
	if (info.node_guid == node_at(sm, node)->info.node_guid) {
		node_at(sm, node)->info.system_guid = info.system_guid;
		node_at(sm, node)->info.partition_cap = info.partition_cap;
	} else if (exit != NO_INDEX) {
		probes_request(sm, exit);
	}
	return true;
}

static void forget_identity(struct sm *sm, const struct step *step)
{
	sm->nodes[node_of_step(sm, step)].identity = STALE;
}

static uint32_t count_names(G_GNUC_UNUSED const struct sm *sm, G_GNUC_UNUSED uint32_t node)
{
	return 2;
}

static bool read_names(struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	static const struct step_kind kinds[] = {
		{ MAD_GET, ATTR_NODE_DESCRIPTION, record_description, forget_description },
		{ MAD_GET, ATTR_NODE_INFO, record_identity, forget_identity },
	};

	step->kind = &kinds[index];
	step->port = paths_port_of_node(sm, node);
	return begin_read(index ? &sm->nodes[node].identity : &sm->nodes[node].description);
}

/* SwitchInfo, and its bit that says a link changed. */

bool switch_info_record(struct sm *sm, const struct step *step, const uint8_t *data)
{
	uint32_t node = node_of_step(sm, step);
	struct switch_state *state = switch_at(sm, node);
	struct switch_info *held = switch_info_at(sm, node), info;

	switch_info_decode(&info, data);
	if (info.lft_top > LID_UNICAST_MAX)
		info.lft_top = 0;
	info.port_state_change &= !sm->host.dry_run;
	if (step->kind->method == MAD_GET) {
		if (state->info == FRESH && info.lft_top != held->lft_top)
			changes_switch_reset(sm, node);
		if (state->info != FRESH)
			pass_want_node(sm, node);
		state->armed_unchecked = false;
	}
	if (!state->info_read)
		sm->addresses_stale = sm->graph_stale = true;
	state->began_blank |= !info.lft_top;
	*held = info;
	state->info = FRESH;
	state->info_read = true;
	if (info.port_state_change && sm->may_write && step->walker != WALKER_DISCOVERY)
		discovery_visit(sm, node);
	return true;
}

void switch_info_forget(struct sm *sm, const struct step *step)
{
	struct switch_state *state = switch_at(sm, node_of_step(sm, step));

	if (step->kind->method == MAD_SET)
		state->info = STALE;
	state->recheck = true;
}

const struct step_kind switch_info_read = { MAD_GET, ATTR_SWITCH_INFO, switch_info_record,
					    switch_info_forget };

static bool read_switch(struct sm *sm, uint32_t node, G_GNUC_UNUSED uint32_t index,
			struct step *step)
{
	struct switch_state *state = switch_at(sm, node);
	bool needed = state->info != FRESH || state->recheck;

	state->recheck = false;
	step->kind = &switch_info_read;
	step->port = port_of(sm, node, 0);
	return needed;
}

bool switch_is_calm(const struct sm *sm, uint32_t node)
{
	return switch_at(sm, node)->info == FRESH && !switch_at(sm, node)->armed_unchecked &&
	       !switch_info_at(sm, node)->port_state_change;
}

struct switch_info switch_info_unchanged(const struct sm *sm, uint32_t node)
{
	struct switch_info info = *switch_info_at(sm, node);

	/* Written as 1 the bit clears, and a change not yet read would be lost. */
	info.port_state_change = 0;
	return info;
}

/*
 * Before the first pass nothing has been written that a port in Init could have lost, and the Set
 * that follows reads it again. Only where its cable leads has to be confirmed, from one end.
 */
static void doubt_port(struct sm *sm, uint32_t port)
{
	const struct fabric_port *observed = port_at(sm, port);

	if (!pass_has_begun(sm) && observed->known && observed->info.state == LINK_INIT &&
	    observed->peer != NO_INDEX) {
		if (port < observed->peer || !port_is_trunk(sm, port))
			probes_request(sm, port);
		return;
	}
	sm->ports[port].info = STALE;
	sm->ports[port].distrusted = observed->number != 0;
}

static bool record_cleared(struct sm *sm, const struct step *step, const uint8_t *data)
{
	switch_info_record(sm, step, data);
	switch_info_at(sm, node_of_step(sm, step))->port_state_change = 0;
	switch_at(sm, node_of_step(sm, step))->clear_failed = false;
	return true;
}

static bool note_uncleared(struct sm *sm, const struct step *step, enum smp_outcome outcome)
{
	switch_at(sm, node_of_step(sm, step))->clear_failed = outcome != SMP_ABANDONED;
	return false;
}

/* The ports are read after the bit is cleared, so that no change falls in between. */
static bool clear_change(struct sm *sm, uint32_t node, G_GNUC_UNUSED uint32_t index,
			 struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SWITCH_INFO, record_cleared,
					       switch_info_forget, note_uncleared };
	struct switch_state *state = switch_at(sm, node);

	if (!sm->may_write || state->info != FRESH || !switch_info_at(sm, node)->port_state_change)
		return false;
	/* Doubting the ports brings discovery back here, which must not outrun the back-off. */
	if (state->clear_failed && sm->nodes[node].trouble.failed_again)
		return false;
	sm->first_news_us = earliest(sm->first_news_us, sm->now_us);
	state->links_changed = true;
	for (unsigned number = 0; number < port_slots(sm, node); number++)
		doubt_port(sm, port_of(sm, node, number));
	step->kind = &kind;
	step->port = port_of(sm, node, 0);
	switch_info_encode(switch_info_at(sm, node), step->request.data);
	return true;
}

/* PortInfo. */

uint32_t port_info_modifier(const struct sm *sm, uint32_t port, uint8_t method)
{
	const struct fabric_port *end = port_at(sm, fabric_end_port(sm->fabric, port));
	uint32_t peer = port_at(sm, port)->peer;
	bool extended = end->info.capabilities & CAP_EXTENDED_SPEEDS;

	/* A port not read yet has them if its link runs at one, which saves asking twice. */
	if (!end->known)
		extended = peer != NO_INDEX && port_is_up(sm, peer) &&
			   !sm->nodes[end->node].trouble.open &&
			   fabric_port_speed(sm->fabric, peer) >= SPEED_FDR;
	if (method == MAD_SET && fabric_is_base_port0(sm->fabric, port))
		extended = false;

	return port_at(sm, port)->number | (extended ? PORT_INFO_EXTENDED_SPEEDS : 0);
}

void port_info_take(const struct sm *sm, uint32_t port, const uint8_t *data, struct port_info *info)
{
	port_info_decode(info, data);
	/* A base port 0 has no link, and shows extended speeds to a Get but not to a Set. */
	if (!fabric_is_base_port0(sm->fabric, port))
		return;
	info->ext_speed_active = info->ext_speed_supported = info->ext_speed_enabled = 0;
	info->ext2_speed_active = info->ext2_speed_supported = info->ext2_speed_enabled = 0;
}

/* A switch that we had configured names another master: the one trace that its writes leave. */
static bool shows_other_writer(const struct sm *sm, uint32_t port, const struct port_info *info)
{
	const struct fabric_port *before = port_at(sm, port);

	return sm->may_write && !sm->host.dry_run && !before->number &&
	       sm->ports[port].pkeys_ready &&
	       before->info.sm_lid == sm->ports[sm->fabric->own_port].lid &&
	       lid_is_unicast(before->info.sm_lid) && lid_is_unicast(info->sm_lid) &&
	       info->sm_lid != before->info.sm_lid;
}

static bool record_port(struct sm *sm, const struct step *step, const uint8_t *data)
{
	uint32_t port = step->port;
	struct port_info info;

	port_info_take(sm, port, data, &info);
	end_read(&sm->ports[port].info);
	if (shows_other_writer(sm, port, &info)) {
		log_info(sm->host.log,
			 "another manager has written to switch %s; every table is checked",
			 fabric_port_label(sm->fabric, port).text);
		changes_distrust_all(sm);
	}
	if (changes_port_differs(sm, port, &info)) {
		sm->graph_stale = true;
		pass_want_node(sm, port_at(sm, port)->node);
	}
	changes_port_seen(sm, port, &info);
	probes_port_answered(sm, port);
	/* Only this reply told that the port has extended speeds to show. */
	if (port_at(sm, port)->known && port_at(sm, port)->info.state > LINK_DOWN &&
	    !fabric_is_base_port0(sm->fabric, port) &&
	    port_info_modifier(sm, port, MAD_GET) & ~step->request.modifier)
		discovery_reread_port(sm, port);
	return true;
}

void port_info_forget(struct sm *sm, const struct step *step)
{
	sm->ports[step->port].info = STALE;
}

static bool read_port(struct sm *sm, uint32_t port, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PORT_INFO, record_port,
					       port_info_forget };

	if (sm->ports[port].info != STALE || !paths_reach(sm, port))
		return false;
	step->kind = &kind;
	step->port = port;
	step->request.modifier = port_info_modifier(sm, port, MAD_GET);
	return begin_read(&sm->ports[port].info);
}

static bool read_port0(struct sm *sm, uint32_t node, G_GNUC_UNUSED uint32_t index,
		       struct step *step)
{
	return switch_at(sm, node)->info_read && read_port(sm, port_of(sm, node, 0), step);
}

static bool read_link_port(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	return number && (!is_switch(sm, node) || port_at(sm, port_of(sm, node, 0))->known) &&
	       read_port(sm, port_of(sm, node, number), step);
}

/* Port 0 reads Active even after a reboot, but no link survives one. */
static void review_ports(struct sm *sm, uint32_t node)
{
	if (!is_switch(sm, node) || !switch_at(sm, node)->links_changed)
		return;
	for (unsigned number = 1; number < port_slots(sm, node); number++)
		if (sm->ports[port_of(sm, node, number)].distrusted)
			return;
	switch_at(sm, node)->links_changed = false;
	if (pass_has_begun(sm) && !lft_is_live(sm, node))
		changes_switch_reset(sm, node);
}

/* A pass skips what is being read, so it must come back to the node afterwards. */
static void review_node(struct sm *sm, uint32_t node)
{
	pass_resume(sm);
	if (is_switch(sm, node))
		multicast_review_switch(sm, node);
}

const struct source *const discovery_sources[] = {
	&(const struct source){ count_names, read_names },
	&(const struct source){ once_for_switch, read_switch },
	&(const struct source){ once_for_switch, clear_change },
	&(const struct source){ once_for_switch, read_port0 },
	&(const struct source){ port_slots, read_link_port, review_ports },
	&probe_source,
	&lft_read_source,
	&(const struct source){ .review = review_node },
	NULL,
};
