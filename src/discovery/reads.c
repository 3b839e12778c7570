#include "discovery/reads.h"

#include "discovery/doubts.h"
#include "discovery/port_states.h"
#include "plan/links.h"

static uint32_t node_of_step(const struct reads *reads, const struct step *step)
{
	return reads->fabric->ports[step->port].node;
}

/* The node's description and NodeInfo, which `step->index` chooses between. */

static enum freshness *name_mark(const struct reads *reads, const struct step *step)
{
	struct node_marks *marks = &reads->survey->nodes[node_of_step(reads, step)];

	return step->index ? &marks->identity : &marks->description;
}

static void record_description(struct reads *reads, uint32_t node, const uint8_t *data)
{
	if (memcmp(reads->fabric->nodes[node].description, data, SMP_DATA_SIZE) == 0)
		return;
	memcpy(reads->fabric->nodes[node].description, data, SMP_DATA_SIZE);
	presence_name_node(reads->presence, node);
	emit_node(reads->context, EVENT_NODE_RENAMED, node);
}

static void record_identity(struct reads *reads, uint32_t port, const uint8_t *data)
{
	struct node_info *held = &fabric_node_of(reads->fabric, port)->info, info;
	uint32_t exit = dr_paths_last_exit(reads->survey->paths, port);

	node_info_decode(&info, data);
	if (info.node_guid == held->node_guid) {
		held->system_guid = info.system_guid;
		held->partition_cap = info.partition_cap;
	} else if (exit != NO_INDEX) {
		survey_probe(reads->survey, exit);
	}
}

static bool record_name(void *owner, const struct step *step, const uint8_t *data)
{
	if (*name_mark(owner, step) == READING)
		*name_mark(owner, step) = FRESH;
	if (step->index)
		record_identity(owner, step->port, data);
	else
		record_description(owner, node_of_step(owner, step), data);
	return true;
}

static bool fail_name(void *owner, const struct step *step, G_GNUC_UNUSED enum step_failure failure)
{
	*name_mark(owner, step) = STALE;
	return false;
}

static uint32_t count_names(G_GNUC_UNUSED void *owner, G_GNUC_UNUSED uint32_t port)
{
	return 2;
}

static bool read_name(void *owner, struct step *step)
{
	static const struct step_kind kinds[] = {
		{ MAD_GET, ATTR_NODE_DESCRIPTION, record_name, fail_name },
		{ MAD_GET, ATTR_NODE_INFO, record_name, fail_name },
	};

	if (*name_mark(owner, step) != STALE)
		return false;
	*name_mark(owner, step) = READING;
	step->kind = &kinds[step->index];
	return true;
}

/* SwitchInfo and its PortStateChange. */

static struct switch_info decode_switch(const uint8_t *data)
{
	struct switch_info info;

	switch_info_decode(&info, data);
	if (info.lft_top > LID_UNICAST_MAX)
		info.lft_top = 0;
	return info;
}

static void keep_switch(struct reads *reads, uint32_t node, struct switch_info info,
			bool by_discovery)
{
	struct survey *survey = reads->survey;
	struct switch_marks *marks = survey_switch(survey, node);

	*switch_info_of(reads->fabric, node) = info;
	marks->seen_blank |= !info.lft_top;
	marks->info_fresh = marks->info_read = true;
	if (info.port_state_change && survey->is_master && !by_discovery)
		survey_visit(survey, node);
}

void reads_switch_was_set(struct reads *reads, uint32_t node, const uint8_t *data)
{
	keep_switch(reads, node, decode_switch(data), false);
}

void reads_switch_set_failed(struct reads *reads, uint32_t node)
{
	survey_switch(reads->survey, node)->info_fresh = false;
	survey_switch(reads->survey, node)->recheck = true;
}

struct switch_info reads_switch_unchanged(const struct reads *reads, uint32_t node)
{
	struct switch_info info = *switch_info_of(reads->fabric, node);

	/* Written as 1 the bit clears, and a change not yet read would be lost. */
	info.port_state_change = 0;
	return info;
}

static bool record_switch(void *owner, const struct step *step, const uint8_t *data)
{
	struct reads *reads = owner;
	struct survey *survey = reads->survey;
	uint32_t node = node_of_step(reads, step);
	struct switch_marks *marks = survey_switch(survey, node);
	struct switch_info info = decode_switch(data);

	if (!marks->info_fresh)
		emit_node(reads->context, EVENT_SWITCH_CHANGED, node);
	else if (info.lft_top != switch_info_of(reads->fabric, node)->lft_top)
		presence_switch_reset(reads->presence, node);
	marks->check_owed = false;
	keep_switch(reads, node, info, step->walker == survey->walker);
	if (info.port_state_change || marks->links_changed)
		return true;
	FOR_LINK_PORTS(port, reads->fabric, node)
		if (survey_is_fresh(survey, port))
			trail_note_steady(&survey->sender->trail, port, step->started_us);
	return true;
}

static bool fail_switch(void *owner, const struct step *step,
			G_GNUC_UNUSED enum step_failure failure)
{
	struct reads *reads = owner;

	survey_switch(reads->survey, node_of_step(reads, step))->recheck = true;
	return false;
}

static const struct step_kind switch_read = { MAD_GET, ATTR_SWITCH_INFO, record_switch,
					      fail_switch };

static bool read_switch(void *owner, struct step *step)
{
	struct reads *reads = owner;
	struct switch_marks *marks = survey_switch(reads->survey, node_of_step(reads, step));
	bool needed = !marks->info_fresh || marks->recheck;

	marks->recheck = false;
	step->kind = &switch_read;
	return needed;
}

static bool read_owed_check(void *owner, struct step *step)
{
	struct reads *reads = owner;

	step->kind = &switch_read;
	return survey_switch(reads->survey, node_of_step(reads, step))->check_owed;
}

const struct source_kind owed_check_source = { EACH_SWITCH, read_owed_check };

/*
 * Before the first pass nothing has been written that a port in Init could have lost, and the Set
 * that follows reads it again. Only where its cable leads has to be confirmed, from one end.
 */
static void doubt_port(struct survey *survey, uint32_t port)
{
	const struct fabric_port *observed = &survey->fabric->ports[port];

	if (!survey->written && observed->known && observed->info.state == LINK_INIT &&
	    observed->peer != NO_INDEX) {
		if (port < observed->peer || !port_is_isl(survey->fabric, port))
			survey_probe(survey, port);
		return;
	}

	/* A port in Init or Armed may have been reset and look the same. */
	bool is_steady = observed->number && observed->known && survey->ports[port].info == FRESH &&
			 (observed->info.state == LINK_ACTIVE || observed->info.state == LINK_DOWN);

	survey->ports[port].info = is_steady ? STALE_IF_CHANGED : STALE;
	survey->ports[port].distrusted = observed->number != 0;
}

static bool record_cleared(void *owner, const struct step *step, const uint8_t *data)
{
	struct reads *reads = owner;
	struct switch_info info = decode_switch(data);

	info.port_state_change = 0;
	keep_switch(reads, node_of_step(reads, step), info, true);
	survey_switch(reads->survey, node_of_step(reads, step))->clear_failed = false;
	return true;
}

static bool fail_clearing(void *owner, const struct step *step, enum step_failure failure)
{
	struct reads *reads = owner;

	reads_switch_set_failed(reads, node_of_step(reads, step));
	survey_switch(reads->survey, node_of_step(reads, step))->clear_failed =
		failure != STEP_VOID;
	return false;
}

/* The ports are read after the bit is cleared, so that no change falls in between. */
static bool clear_state_change(void *owner, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_SWITCH_INFO, record_cleared,
					       fail_clearing };
	struct reads *reads = owner;
	struct survey *survey = reads->survey;
	uint32_t node = node_of_step(reads, step);
	struct switch_marks *marks = survey_switch(survey, node);

	if (!survey->is_master || !marks->info_fresh ||
	    !switch_info_of(reads->fabric, node)->port_state_change)
		return false;
	/* Doubting the ports brings discovery back here, which must not outrun the back-off. */
	if (marks->clear_failed && survey->sender->failing.nodes[node].awaits_retry)
		return false;
	survey_note_news(survey);
	marks->links_changed = true;
	FOR_PORTS(port, reads->fabric, node)
		doubt_port(survey, port);
	step->kind = &kind;
	switch_info_encode(switch_info_of(reads->fabric, node), step->data);
	return true;
}

/* PortInfo. */

uint32_t reads_port_modifier(const struct reads *reads, uint32_t port, uint8_t method)
{
	const struct fabric *fabric = reads->fabric;
	const struct fabric_port *end = &fabric->ports[fabric_end_port(fabric, port)];
	uint32_t peer = fabric->ports[port].peer;
	bool extended = end->info.capabilities & CAP_EXTENDED_SPEEDS;

	/* A port not read yet has them if its link runs at one, which saves asking twice. */
	if (!end->known)
		extended = peer != NO_INDEX && port_is_up(fabric, peer) &&
			   !reads->survey->sender->failing.nodes[end->node].open &&
			   fabric_port_speed(fabric, peer) >= SPEED_FDR;
	if (method == MAD_SET && fabric_is_base_port0(fabric, port))
		extended = false;
	return fabric->ports[port].number | (extended ? PORT_INFO_EXTENDED_SPEEDS : 0);
}

static struct port_info decode_port(const struct fabric *fabric, uint32_t port, const uint8_t *data)
{
	struct port_info info;

	port_info_decode(&info, data);
	/* A base port 0 has no link, and shows extended speeds to a Get but not to a Set. */
	if (fabric_is_base_port0(fabric, port)) {
		info.ext_speed_active = info.ext_speed_supported = info.ext_speed_enabled = 0;
		info.ext2_speed_active = info.ext2_speed_supported = info.ext2_speed_enabled = 0;
	}
	return info;
}

void reads_port_was_set(struct reads *reads, uint32_t port, const uint8_t *data)
{
	const struct fabric *fabric = reads->fabric;
	struct port_info info = decode_port(fabric, port, data);
	uint32_t rate_mbps = fabric_port_rate_mbps(fabric, port);

	/* The reply to a Set may hide the key. */
	if (fabric_is_end_port(fabric, port))
		info.m_key = m_keys_of_port(&reads->survey->sender->keys, port);
	presence_port_seen(reads->presence, port, &info);
	if (rate_mbps != fabric_port_rate_mbps(fabric, port))
		emit_port(reads->context, EVENT_PORT_CHANGED, port);
}

void reads_port_set_failed(struct reads *reads, uint32_t port)
{
	reads->survey->ports[port].info = STALE;
}

static bool is_news(const struct fabric *fabric, uint32_t port, const struct port_info *info)
{
	const struct fabric_port *observed = &fabric->ports[port];
	uint8_t before[SMP_DATA_SIZE], after[SMP_DATA_SIZE];

	if (!observed->known || observed->info.state != info->state)
		return true;
	link_parameters(&observed->info, before);
	link_parameters(info, after);
	return port_is_up(fabric, port) && memcmp(before, after, SMP_DATA_SIZE) != 0;
}

static bool record_port(void *owner, const struct step *step, const uint8_t *data)
{
	struct reads *reads = owner;
	struct survey *survey = reads->survey;
	const struct fabric *fabric = reads->fabric;
	uint32_t port = step->port;
	struct port_info info = decode_port(fabric, port, data);

	if (survey->ports[port].info == READING)
		survey->ports[port].info = FRESH;
	port_states_compare(survey, port, info.state);
	/* A switch that we configured names another master: the one trace that its writes leave. */
	if (survey->is_master && survey->ports[port].names_us && lid_is_unicast(info.sm_lid) &&
	    info.sm_lid != fabric->ports[port].info.sm_lid) {
		log_info(reads->context->log,
			 "another manager has written to switch %s; every table is checked",
			 fabric_port_label(fabric, port).text);
		doubt_other_master(survey);
	}
	if (is_news(fabric, port, &info))
		emit_port(reads->context, EVENT_PORT_CHANGED, port);
	presence_port_seen(reads->presence, port, &info);
	probes_port_answered(reads->probes, port);
	/* Only this reply told that the port has extended speeds to show. */
	if (fabric->ports[port].known && port_state(fabric, port) > LINK_DOWN &&
	    !fabric_is_base_port0(fabric, port) &&
	    reads_port_modifier(reads, port, MAD_GET) & ~step->modifier)
		survey_reread_port(survey, port);
	return true;
}

static bool fail_port(void *owner, const struct step *step, G_GNUC_UNUSED enum step_failure failure)
{
	((struct reads *)owner)->survey->ports[step->port].info = STALE;
	return false;
}

static bool read_port(struct reads *reads, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PORT_INFO, record_port, fail_port };
	struct port_marks *marks = &reads->survey->ports[step->port];

	if (marks->info == FRESH || marks->info == READING ||
	    !dr_paths_reach(reads->survey->paths, step->port))
		return false;
	marks->info = READING;
	step->kind = &kind;
	step->modifier = reads_port_modifier(reads, step->port, MAD_GET);
	return true;
}

static bool read_port0(void *owner, struct step *step)
{
	struct reads *reads = owner;

	return survey_switch(reads->survey, node_of_step(reads, step))->info_read &&
	       read_port(reads, step);
}

static bool read_link_port(void *owner, struct step *step)
{
	struct reads *reads = owner;
	const struct fabric *fabric = reads->fabric;

	return fabric->ports[step->port].number &&
	       (!fabric_on_switch(fabric, step->port) ||
		fabric->ports[fabric_end_port(fabric, step->port)].known) &&
	       read_port(reads, step);
}

/* Port 0 reads Active even after a reboot, but no link survives one. */
static void review_ports(void *owner, uint32_t node)
{
	struct reads *reads = owner;
	struct survey *survey = reads->survey;

	if (!is_switch(reads->fabric, node) || !survey_switch(survey, node)->links_changed)
		return;
	FOR_LINK_PORTS(port, reads->fabric, node)
		if (survey->ports[port].distrusted)
			return;
	survey_switch(survey, node)->links_changed = false;
	if (survey->written && !survey_switch_is_live(survey, node))
		presence_switch_reset(reads->presence, node);
}

static void announce_node(void *owner, uint32_t node)
{
	emit_node(((struct reads *)owner)->context, EVENT_NODE_READ, node);
}

void reads_init(struct reads *reads, struct probes *probes, struct vendor *vendor)
{
	static const struct source_kind kinds[] = {
		{ EACH_NODE, read_name, count_names },
		{ EACH_SWITCH, read_switch },
		{ EACH_SWITCH, clear_state_change },
		{ EACH_SWITCH, read_port0 },
		{ EACH_PORT, read_link_port, .review = review_ports },
		{ EACH_NODE, .review = announce_node },
	};
	const struct source sources[] = {
		{ &kinds[0], reads },
		{ &kinds[1], reads },
		{ &kinds[2], reads },
		{ &kinds[3], reads },
		{ &port_states_source, probes->survey },
		{ &kinds[4], reads },
		{ &probe_source, probes },
		{ &general_info_source, vendor },
		{ &ar_info_source, vendor },
		{ &node_mark_source, vendor },
		{ &kinds[5], reads },
	};

	*reads = (struct reads){ probes->context,  probes->fabric, probes->survey,
				 probes->presence, probes,	   vendor };
	walker_set_sources(reads->survey->walker, sources, G_N_ELEMENTS(sources));
}
