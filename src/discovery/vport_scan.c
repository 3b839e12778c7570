#include "discovery/vport_scan.h"

#include "config/config.h"

/* A guest that leaves in the middle of a scan causes one of these too. */
enum { MISMATCHES_MAX = 3, REFUSALS_MAX = 6 };

/* A refusal proves nothing, so the port is tried again, after ever more periodic checks. */
enum { PAUSE_MAX_CHECKS = 64 };

static struct fabric *fabric_of(const struct vport_scan *scan)
{
	return scan->roster->context->fabric;
}

static const struct virtualization_info *info_of(const struct vport_scan *scan)
{
	return &fabric_of(scan)->ports[scan->port].vports->info;
}

static unsigned mode_of(const struct vport_scan *scan)
{
	return scan->fit == VPORTS_FIT ? scan->roster->context->config->virt_enabled
				       : VIRT_LEAVE_ALONE;
}

static void write_info(struct vport_scan *scan, bool enable)
{
	scan->enable = enable;
	scan->stage = SCAN_WRITE_INFO;
}

static void give_up(struct vport_scan *scan, enum vport_fit fit, const char *what,
		    const uint8_t *reply)
{
	const uint8_t *shown = reply ? reply : scan->last_reply;
	GString *text = g_string_new(what);

	g_string_append(text, reply ? "; the reply was " : "; the reply before that was ");
	for (unsigned i = 0; i < SMP_DATA_SIZE; i++)
		g_string_append_printf(text, "%02x", shown[i]);
	g_free(scan->misfit);
	scan->misfit = g_string_free(text, FALSE);
	scan->fit = fit;
	if (!reply) {
		scan->pause_checks = CLAMP(2 * scan->pause_checks, 1, PAUSE_MAX_CHECKS);
		scan->checks_to_wait = scan->pause_checks;
	}
	roster_set_managed(scan->roster, scan->port, false);
}

void scan_note_refusal(struct vport_scan *scan, const char *what, const uint8_t *reply)
{
	if (scan->fit != VPORTS_FIT || scan->failure_counted)
		return;
	scan->failure_counted = true;
	if (reply ? ++scan->unkept_sets >= MISMATCHES_MAX : ++scan->refused_sets >= REFUSALS_MAX)
		give_up(scan, VPORTS_READ_ONLY, what, reply);
}

void scan_forgive(struct vport_scan *scan)
{
	scan->fit = VPORTS_FIT;
	scan->refused_gets = scan->refused_sets = scan->unkept_sets = scan->checks_to_wait = 0;
	memset(scan->mismatches, 0, sizeof(scan->mismatches));
}

/* While the index's place is not proven, both readings must be shown wrong. */
static bool has_enough_of(struct vport_scan *scan, const uint8_t *reply)
{
	if (!reply)
		return ++scan->refused_gets >= REFUSALS_MAX;
	return ++scan->mismatches[scan->index_is_low] >= MISMATCHES_MAX &&
	       (scan->index_proven || scan->mismatches[!scan->index_is_low] >= MISMATCHES_MAX);
}

static void surprise(struct vport_scan *scan, const char *what, const uint8_t *reply)
{
	scan->stage = SCAN_INFO;
	if (!has_enough_of(scan, reply)) {
		scan->index_is_low ^= !scan->index_proven;
		return;
	}
	give_up(scan, VPORTS_UNREADABLE, what, reply);
	scan->stage = SCAN_DONE;
	if (reply)
		roster_remove_from(scan->roster, scan->port, 0);
	if (reply && scan->enabled_unproven)
		write_info(scan, false);
}

void scan_begin(struct vport_scan *scan)
{
	scan->stage = scan->fit == VPORTS_UNREADABLE ? SCAN_DONE : SCAN_INFO;
	scan->rereads_waiting = scan->has_news;
	scan->rereads_all = scan->reread_all;
	scan->has_news = scan->reread_all = scan->interrupted = scan->failure_counted = false;
}

static void finish(struct vport_scan *scan)
{
	bool manages = mode_of(scan) == VIRT_ENABLE, was_checked = scan->is_checked;

	scan->is_checked = manages;
	roster_remove_from(scan->roster, scan->port, scan->index);
	scan->refused_gets = scan->silences = scan->strays = 0;
	memset(scan->mismatches, 0, sizeof(scan->mismatches));
	if (scan->fit == VPORTS_FIT && scan->misfit) {
		g_clear_pointer(&scan->misfit, g_free);
		scan->roster->changed = true;
	}
	scan->stage = SCAN_DONE;
	scan->enabled_unproven &= !scan->block_proven;
	if (manages && !info_of(scan)->enabled)
		write_info(scan, true);
	else if (manages && !was_checked && info_of(scan)->state_change)
		scan->stage = SCAN_INFO;
	else
		roster_set_managed(scan->roster, scan->port, manages);
}

/* One that is not Active may have restarted since it was read, and shows no sign of it. */
static bool needs_reading(const struct vport_scan *scan, uint32_t endpoint, unsigned state)
{
	return endpoint == NO_INDEX || scan->rereads_all || scan->roster->doubted[endpoint] ||
	       fabric_of(scan)->endpoints[endpoint].vport->info.state != state ||
	       (state != LINK_ACTIVE && scan->rereads_waiting);
}

static unsigned shown_state(const struct vport_scan *scan)
{
	return port_state_get(scan->states, scan->index % PORT_STATE_BLOCK_PORTS);
}

/* Goes on from `index`, whose block of states has been read unless `needs_states` is set. */
static void seek(struct vport_scan *scan, uint32_t index, bool needs_states)
{
	for (scan->index = index; scan->index <= info_of(scan)->index_top;
	     needs_states = ++scan->index % PORT_STATE_BLOCK_PORTS == 0) {
		uint32_t endpoint = fabric_vport_at(fabric_of(scan), scan->port, scan->index);

		scan->stage = needs_states ? SCAN_STATES : SCAN_VPORT;
		if (needs_states || (shown_state(scan) > LINK_DOWN &&
				     needs_reading(scan, endpoint, shown_state(scan))))
			return;
		if (shown_state(scan) <= LINK_DOWN && endpoint != NO_INDEX)
			roster_remove(scan->roster, endpoint);
	}
	finish(scan);
}

static void next_vport(struct vport_scan *scan)
{
	seek(scan, scan->index + 1, (scan->index + 1) % PORT_STATE_BLOCK_PORTS == 0);
}

/* The change bit is cleared before the states are read, so that no change is missed. */
static void plan_reading(struct vport_scan *scan)
{
	const struct virtualization_info *info = info_of(scan);
	bool manages = mode_of(scan) == VIRT_ENABLE;

	scan->rereads_waiting |= info->state_change;
	if (mode_of(scan) == VIRT_DISABLE && info->enabled) {
		write_info(scan, false);
	} else if (!manages && (mode_of(scan) == VIRT_DISABLE || !info->index_top)) {
		scan->index = 0;
		finish(scan);
	} else if (!scan->own_guid_proven) {
		scan->stage = SCAN_OWN_GUID;
	} else if (manages && info->enabled &&
		   (scan->reregister || (info->state_change && scan->clearing != CLEAR_NEVER)) &&
		   scan->is_checked) {
		write_info(scan, true);
	} else {
		seek(scan, 0, true);
	}
}

static bool take_info(struct vport_scan *scan, const uint8_t *data)
{
	struct virtualization_info info;

	virtualization_info_decode(&info, data);
	if (info.revision || info.index_top > info.vport_cap || info.index_top >= VPORTS_MAX) {
		surprise(scan, "VirtualizationInfo has another revision, or too high a top index",
			 data);
		return false;
	}
	fabric_set_virtualization(fabric_of(scan), scan->port, &info);
	/* A device may hide its virtual ports while it is off, whatever it showed before. */
	scan->own_guid_proven &= info.enabled;
	if (!info.enabled)
		roster_set_managed(scan->roster, scan->port, false);
	return true;
}

static void take_written_info(struct vport_scan *scan, const struct step *step, const uint8_t *data)
{
	struct virtualization_info sent;
	bool was_enabled = info_of(scan)->enabled;

	scan->stage = SCAN_DONE;
	virtualization_info_decode(&sent, step->data);
	if (scan->fit == VPORTS_UNREADABLE || !take_info(scan, data))
		return;
	scan->reregister &= !sent.reregister;
	scan->failure_counted = false;
	if (info_of(scan)->enabled != sent.enabled)
		scan_note_refusal(scan, "VirtualizationEnable did not take the value written",
				  data);
	if (!was_enabled || !info_of(scan)->enabled) {
		scan->stage = SCAN_INFO;
	} else if (info_of(scan)->state_change && scan->clearing != CLEAR_NEVER) {
		scan->clearing++;
		plan_reading(scan);
	} else if (sent.enabled) {
		seek(scan, 0, true);
	} else {
		plan_reading(scan);
	}
}

static bool shows_own_guid(const struct vport_scan *scan, const struct vport_info *info)
{
	return info->guid == fabric_endpoint_at(fabric_of(scan), scan->port)->guid;
}

/* It may be that the device tells nothing while virtualisation is off. */
static void miss_own_guid(struct vport_scan *scan, const uint8_t *data)
{
	if (info_of(scan)->enabled) {
		surprise(scan, "VPortInfo for index 0 does not show the port's own GUID", data);
	} else if (mode_of(scan) == VIRT_ENABLE) {
		scan->enabled_unproven = true;
		write_info(scan, true);
	} else {
		scan->index = 0;
		finish(scan);
	}
}

static void take_own_guid(struct vport_scan *scan, const uint8_t *data)
{
	struct vport_info info;

	vport_info_decode(&info, data);
	scan->own_guid_proven = shows_own_guid(scan, &info);
	if (scan->own_guid_proven)
		plan_reading(scan);
	else
		miss_own_guid(scan, data);
}

static bool can_prove_blocks(const struct vport_scan *scan, const struct vnode_info *node)
{
	return scan->index && !scan->block_proven && node->partition_cap > PKEY_BLOCK_KEYS;
}

/* One that has stayed Active has kept its keys, whatever else it has changed. */
static void take_known_vport(struct vport_scan *scan, uint32_t endpoint)
{
	const struct fabric_vport *known = fabric_of(scan)->endpoints[endpoint].vport;

	scan->roster->doubted[endpoint] |= known->info.state != LINK_ACTIVE;
	if (!roster_update(scan->roster, endpoint, &scan->found.info) || scan->rereads_all ||
	    can_prove_blocks(scan, &known->node)) {
		scan->stage = SCAN_VNODE;
		return;
	}
	roster_end_doubt(scan->roster, endpoint);
	next_vport(scan);
}

static void take_vport(struct vport_scan *scan, const uint8_t *data)
{
	struct vport_info *info = &scan->found.info;
	uint32_t endpoint = fabric_vport_at(fabric_of(scan), scan->port, scan->index);

	vport_info_decode(info, data);
	scan->found.index = scan->index;
	if (info->state <= LINK_DOWN && (scan->index_proven || !scan->index)) {
		if (endpoint != NO_INDEX)
			roster_remove(scan->roster, endpoint);
		next_vport(scan);
	} else if (info->state > LINK_ACTIVE || (!scan->index && !shows_own_guid(scan, info)) ||
		   (scan->index && !scan->index_proven &&
		    (shows_own_guid(scan, info) || info->state != shown_state(scan)))) {
		surprise(scan, "VPortInfo does not show the virtual port that was asked for", data);
	} else {
		scan->index_proven |= scan->index != 0;
		if (endpoint == NO_INDEX)
			scan->stage = SCAN_VNODE;
		else
			take_known_vport(scan, endpoint);
	}
}

static void take_vnode(struct vport_scan *scan, const uint8_t *data)
{
	unsigned capacity;

	vnode_info_decode(&scan->found.node, data);
	capacity = scan->found.node.partition_cap;
	if (!capacity || capacity > VPORT_PKEY_BLOCKS * PKEY_BLOCK_KEYS)
		surprise(scan, "VNodeInfo shows no P_Key table, or too large a one", data);
	else if (can_prove_blocks(scan, &scan->found.node))
		scan->stage = SCAN_FIRST_KEYS;
	else
		scan->stage = SCAN_DESCRIPTION;
}

/* An empty block proves nothing, so the proof waits until that block has been written. */
static void take_first_keys(struct vport_scan *scan, const uint8_t *data)
{
	static const uint8_t empty[SMP_DATA_SIZE];

	scan->stage = memcmp(data, empty, SMP_DATA_SIZE) == 0 ? SCAN_DESCRIPTION : SCAN_SECOND_KEYS;
}

static void take_second_keys(struct vport_scan *scan, const uint8_t *data)
{
	if (memcmp(data, scan->last_reply, SMP_DATA_SIZE) == 0) {
		surprise(scan, "VPortPKeyTable shows the same keys for two blocks", data);
		return;
	}
	scan->block_proven = true;
	scan->stage = SCAN_DESCRIPTION;
}

/* The scan is done again at the next check. */
static void interrupt(struct vport_scan *scan)
{
	scan->has_news = scan->interrupted = true;
	scan->reread_all |= scan->rereads_all;
	scan->stage = SCAN_DONE;
}

/* Over a cable that has been moved, another host answers, and that says nothing about this one. */
static bool is_from_another_node(const struct vport_scan *scan, const uint8_t *data)
{
	const struct fabric *fabric = fabric_of(scan);
	struct vport_info info;

	if (scan->stage != SCAN_OWN_GUID && (scan->stage != SCAN_VPORT || scan->index))
		return false;
	vport_info_decode(&info, data);

	uint32_t port = fabric_find_port(fabric, info.guid);

	return port != NO_INDEX && fabric->ports[port].node != fabric->ports[scan->port].node;
}

static bool record_reply(void *owner, const struct step *step, const uint8_t *data)
{
	struct vport_scan *scan = owner;

	scan->in_flight = false;
	if (scan->strays < REFUSALS_MAX && is_from_another_node(scan, data)) {
		scan->strays++;
		interrupt(scan);
	}
	switch (scan->stage) {
	case SCAN_INFO:
		if (take_info(scan, data))
			plan_reading(scan);
		break;
	case SCAN_OWN_GUID:
		take_own_guid(scan, data);
		break;
	case SCAN_WRITE_INFO:
		take_written_info(scan, step, data);
		break;
	case SCAN_STATES:
		memcpy(scan->states, data, SMP_DATA_SIZE);
		seek(scan, scan->index, false);
		break;
	case SCAN_VPORT:
		take_vport(scan, data);
		break;
	case SCAN_VNODE:
		take_vnode(scan, data);
		break;
	case SCAN_FIRST_KEYS:
		take_first_keys(scan, data);
		break;
	case SCAN_SECOND_KEYS:
		take_second_keys(scan, data);
		break;
	case SCAN_DESCRIPTION:
		memcpy(scan->found.description, data, SMP_DATA_SIZE);
		roster_put(scan->roster, scan->port, &scan->found);
		next_vport(scan);
		break;
	case SCAN_DONE:
		break;
	}
	memcpy(scan->last_reply, data, SMP_DATA_SIZE);
	return true;
}

/* Only a device that answers the scan's first Get, and always fails at the same later one. */
static bool ignores_step(struct vport_scan *scan, const struct step *step)
{
	uint64_t asked = (uint64_t)step->kind->attribute << 32 | step->modifier;

	if (scan->stage == SCAN_INFO)
		return false;
	scan->silences = asked == scan->unanswered ? scan->silences + 1 : 1;
	scan->unanswered = asked;
	return scan->silences >= REFUSALS_MAX;
}

/* A device may ignore an attribute that it lacks, so silence must not count against its port. */
static bool record_failure(void *owner, const struct step *step, enum step_failure failure)
{
	struct vport_scan *scan = owner;
	g_autofree char *what = g_strdup_printf(
		"a %s of attribute 0x%04x with modifier 0x%08x %s",
		step->kind->method == MAD_SET ? "Set" : "Get", step->kind->attribute,
		step->modifier, failure == STEP_REFUSED ? "was refused" : "got no reply");

	scan->in_flight = false;
	if (failure == STEP_REFUSED && scan->stage == SCAN_OWN_GUID) {
		miss_own_guid(scan, NULL);
	} else if (scan->stage == SCAN_DONE || scan->fit == VPORTS_UNREADABLE) {
		scan->stage = SCAN_DONE;
	} else if (failure == STEP_REFUSED && scan->stage == SCAN_WRITE_INFO) {
		scan->failure_counted = false;
		scan_note_refusal(scan, what, NULL);
		scan->stage = SCAN_INFO;
	} else if (failure == STEP_REFUSED) {
		surprise(scan, what, NULL);
	} else {
		if (failure == STEP_TIMEOUT && ignores_step(scan, step))
			give_up(scan, VPORTS_UNREADABLE, what, NULL);
		interrupt(scan);
	}
	return true;
}

bool scan_next_step(struct vport_scan *scan, struct step *step)
{
#define KIND(method, attribute)                                 \
	{                                                       \
		method, attribute, record_reply, record_failure \
	}
	static const struct step_kind kinds[] = {
		[SCAN_INFO] = KIND(MAD_GET, ATTR_VIRTUALIZATION_INFO),
		[SCAN_OWN_GUID] = KIND(MAD_GET, ATTR_VPORT_INFO),
		[SCAN_WRITE_INFO] = KIND(MAD_SET, ATTR_VIRTUALIZATION_INFO),
		[SCAN_STATES] = KIND(MAD_GET, ATTR_VPORT_STATE),
		[SCAN_VPORT] = KIND(MAD_GET, ATTR_VPORT_INFO),
		[SCAN_VNODE] = KIND(MAD_GET, ATTR_VNODE_INFO),
		[SCAN_DESCRIPTION] = KIND(MAD_GET, ATTR_VNODE_DESCRIPTION),
		[SCAN_FIRST_KEYS] = KIND(MAD_GET, ATTR_VPORT_PKEY_TABLE),
		[SCAN_SECOND_KEYS] = KIND(MAD_GET, ATTR_VPORT_PKEY_TABLE),
	};

	if (scan->in_flight || scan->stage == SCAN_DONE)
		return false;
	scan->in_flight = true;
	step->kind = &kinds[scan->stage];
	step->owner = scan;
	if (scan->stage == SCAN_STATES)
		step->modifier =
			vport_modifier(scan->index_is_low, 0, scan->index / PORT_STATE_BLOCK_PORTS);
	if (scan->stage >= SCAN_VPORT)
		step->modifier = vport_modifier(scan->index_is_low, scan->index,
						scan->stage == SCAN_SECOND_KEYS);
	if (scan->stage == SCAN_WRITE_INFO) {
		struct virtualization_info set = *info_of(scan);
		bool stays_on = scan->enable && set.enabled;

		set.enabled = scan->enable;
		set.reregister = stays_on && scan->reregister;
		set.state_change = stays_on && scan->clearing == CLEAR_BY_ONE;
		virtualization_info_encode(&set, step->data);
	}
	return true;
}
