#include "discovery/vendor.h"

#include "config/config.h"

enum { FAILURES_MAX = 3 };

static const struct finding_kind adaptive_routing = {
	"adaptive_routing", SEVERITY_WARNING,
	"Weft routes statically. As master it clears and rewrites the tables of those switches, "
	"which "
	"interrupts traffic through them"
};
static const struct finding_kind adaptive_routing_stays = {
	"adaptive_routing_stays", SEVERITY_ERROR,
	"Packets can take ports that Weft has not verified; restart those switches, or go back to "
	"the "
	"former manager"
};
static const struct finding_kind planes_unsupported = {
	"planes_unsupported", SEVERITY_ERROR,
	"Weft does not route planes; leave a fabric that has several to NVIDIA's manager"
};

static void reset_node(struct vendor *vendor, uint32_t node)
{
	struct fabric_node *observed = &vendor->fabric->nodes[node];

	vendor->nodes[node] = (struct vendor_marks){
		.general = node_may_have_general_info(&observed->info) ? STALE : FRESH,
		.ar = STALE,
	};
	vendor->news |= observed->general.word0 != 0;
	observed->general = (struct general_info){ 0 };
	if (observed->sw != NO_INDEX)
		vendor->fabric->switches[observed->sw].ar = (struct ar_info){ 0 };
}

static bool can_have_planes(const struct fabric_node *node)
{
	return general_info_has(&node->general, GENERAL_CAP_PLANE_FILTER);
}

static bool may_gain_vports(const struct vendor *vendor, uint32_t node)
{
	const struct fabric_node *adapter = &vendor->fabric->nodes[node];

	return vendor->survey->context->config->virt_enabled == VIRT_ENABLE &&
	       adapter->sw == NO_INDEX && adapter->info.vendor_id == VENDOR_NVIDIA &&
	       vendor->nodes[node].general == FRESH &&
	       !general_info_has(&adapter->general, GENERAL_CAP_VIRTUALIZATION);
}

/*
 * One stray refusal must not hide for good that an adapter has virtual ports. Others would also
 * tell by a trap, which the manager's own adapter cannot.
 */
static void ask_adapters_again(struct vendor *vendor)
{
	const struct fabric *fabric = vendor->fabric;

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		struct vendor_marks *marks = &vendor->nodes[node];

		if (may_gain_vports(vendor, node) &&
		    (node == fabric->ports[fabric->own_port].node ||
		     (marks->misses && marks->misses < FAILURES_MAX))) {
			marks->general = STALE;
			survey_visit(vendor->survey, node);
		}
	}
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct vendor *vendor = owner;

	if (event->kind == EVENT_NODE_ARRIVED)
		vendor->fabric->nodes[event->node].mark = MARK_UNREAD;
	if (event->kind == EVENT_NODE_ARRIVED || event->kind == EVENT_NODE_LEFT)
		reset_node(vendor, event->node);
	if (event->kind == EVENT_FOREIGN_WRITER || event->kind == EVENT_SWITCH_RESET) {
		vendor->nodes[event->node].ar = STALE;
		vendor->nodes[event->node].rewritten = false;
	}
	/* SR-IOV is turned on with a restart of the firmware. */
	if (event->kind == EVENT_PORT_RESET && may_gain_vports(vendor, event->node))
		vendor->nodes[event->node].general = STALE;
	if (event->kind == EVENT_CHECK_BEGAN)
		ask_adapters_again(vendor);
	if (event->kind == EVENT_PORT_CHANGED)
		vendor->news |= can_have_planes(&vendor->fabric->nodes[event->node]);
}

void vendor_init(struct vendor *vendor, struct survey *survey)
{
	*vendor = (struct vendor){ survey, survey->fabric };
	CONTEXT_COLUMN(survey->context, BY_NODE, vendor->nodes);
	CONTEXT_COLUMN(survey->context, BY_PORT, vendor->mark_due);
	context_listen(survey->context, on_event, vendor);
}

static struct vendor_marks *marks_of(const struct vendor *vendor, const struct step *step)
{
	return &vendor->nodes[vendor->fabric->ports[step->port].node];
}

static bool has_capability(const struct vendor *vendor, uint32_t port, enum general_capability bit)
{
	return general_info_has(&fabric_node_of(vendor->fabric, port)->general, bit);
}

/* One lost SMP must not hide that a switch routes adaptively. */
static bool gives_up(struct vendor *vendor, const struct step *step, enum step_failure failure)
{
	struct vendor_marks *marks = marks_of(vendor, step);

	if (failure != STEP_REFUSED && failure != STEP_TIMEOUT)
		return false;
	if (++marks->failures < FAILURES_MAX)
		return false;
	marks->failures = 0;
	return true;
}

/* GeneralInfo. */

static bool record_general(void *owner, const struct step *step, const uint8_t *data)
{
	struct vendor *vendor = owner;

	general_info_decode(&fabric_node_of(vendor->fabric, step->port)->general, data);
	marks_of(vendor, step)->general = FRESH;
	marks_of(vendor, step)->misses = 0;
	marks_of(vendor, step)->failures = 0;
	vendor->news = true;
	return true;
}

static bool fail_general(void *owner, const struct step *step, enum step_failure failure)
{
	bool lacks = failure == STEP_REFUSED || gives_up(owner, step, failure);

	marks_of(owner, step)->general = lacks ? FRESH : STALE;
	marks_of(owner, step)->misses += lacks;
	return lacks;
}

static bool read_general(void *owner, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_GENERAL_INFO, record_general,
					       fail_general };

	if (marks_of(owner, step)->general != STALE)
		return false;
	marks_of(owner, step)->general = READING;
	step->kind = &kind;
	step->modifier = GENERAL_INFO_CAPABILITIES;
	return true;
}

const struct source_kind general_info_source = { EACH_NODE, read_general };

/* ARInfo. */

static bool record_ar(void *owner, const struct step *step, const uint8_t *data)
{
	struct vendor *vendor = owner;
	struct fabric *fabric = vendor->fabric;

	ar_info_decode(&fabric->switches[fabric_node_of(fabric, step->port)->sw].ar, data);
	if (marks_of(vendor, step)->ar == READING)
		marks_of(vendor, step)->ar = FRESH;
	marks_of(vendor, step)->failures = 0;
	vendor->news = true;
	return true;
}

static bool fail_ar(void *owner, const struct step *step, enum step_failure failure)
{
	bool lacks = gives_up(owner, step, failure);

	marks_of(owner, step)->ar = lacks ? FRESH : STALE;
	return lacks;
}

static bool read_ar(void *owner, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_AR_INFO, record_ar, fail_ar };

	if (marks_of(owner, step)->ar != STALE ||
	    !has_capability(owner, step->port, GENERAL_CAP_AR_INFO))
		return false;
	marks_of(owner, step)->ar = READING;
	step->kind = &kind;
	return true;
}

const struct source_kind ar_info_source = { EACH_SWITCH, read_ar };

bool vendor_trusts_lft(const struct vendor *vendor, uint32_t node)
{
	const struct fabric *fabric = vendor->fabric;

	if (vendor->nodes[node].general != FRESH)
		return false;
	return !general_info_has(&fabric->nodes[node].general, GENERAL_CAP_AR_INFO) ||
	       (vendor->nodes[node].ar == FRESH && !switch_is_adaptive(fabric, node));
}

void vendor_lft_rewritten(struct vendor *vendor, uint32_t node)
{
	struct vendor_marks *marks = &vendor->nodes[node];

	if (marks->rewritten || vendor->dry_run || !switch_is_adaptive(vendor->fabric, node))
		return;
	marks->rewritten = true;
	marks->ar = STALE;
	survey_visit(vendor->survey, node);
}

/* The mark of an aggregation node, which is on the switch's port and so cannot be forged. */

static bool record_mark(void *owner, const struct step *step, const uint8_t *data)
{
	struct vendor *vendor = owner;
	struct fabric *fabric = vendor->fabric;
	struct vendor_port_info info;

	if (!port_faces_end(fabric, step->port))
		return true;

	uint32_t peer = fabric->ports[step->port].peer;
	struct fabric_node *node = fabric_node_of(fabric, peer);
	enum endpoint_kind before = node_kind(node);

	vendor_port_info_decode(&info, data);
	node->mark = info.is_special && info.special_type == SPECIAL_AGGREGATION_NODE
			     ? MARK_AGGREGATION
			     : MARK_ORDINARY;
	if (node_kind(node) != before)
		emit_port(vendor->survey->context, EVENT_PORT_CHANGED, peer);
	return true;
}

static bool fail_mark(void *owner, const struct step *step, enum step_failure failure)
{
	bool lacks = failure == STEP_REFUSED || gives_up(owner, step, failure);

	((struct vendor *)owner)->mark_due[step->port] = !lacks;
	return lacks;
}

static bool read_mark(void *owner, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_VENDOR_PORT_INFO, record_mark,
					       fail_mark };
	struct vendor *vendor = owner;

	if (!vendor->mark_due[step->port] ||
	    !has_capability(vendor, step->port, GENERAL_CAP_VENDOR_PORT_INFO))
		return false;
	vendor->mark_due[step->port] = false;
	step->kind = &kind;
	step->modifier = vendor->fabric->ports[step->port].number;
	return true;
}

/* Asking about every host would cost an SMP each, so only the likely ones are asked about. */
static void ask_for_mark(void *owner, uint32_t node)
{
	struct vendor *vendor = owner;
	const struct fabric *fabric = vendor->fabric;
	const struct fabric_node *adapter = &fabric->nodes[node];
	uint32_t facing = fabric->ports[port_of(fabric, node, 1)].peer;

	if (vendor->nodes[node].mark_asked || facing == NO_INDEX || !port_faces_end(fabric, facing))
		return;

	const struct node_info *holder = &fabric_node_of(fabric, facing)->info;

	if (!node_may_have_general_info(holder) ||
	    (fabric->ports[facing].number != holder->port_count &&
	     adapter->info.system_guid != holder->system_guid &&
	     node_kind(adapter) != ENDPOINT_AGGREGATION))
		return;
	vendor->nodes[node].mark_asked = vendor->mark_due[facing] = true;
	survey_visit(vendor->survey, fabric->ports[facing].node);
}

const struct source_kind node_mark_source = { EACH_PORT, read_mark, .review = ask_for_mark };

/* Findings. */

struct tally {
	unsigned count;
	uint32_t example; /* a port */
};

static void count_port(struct tally *tally, uint32_t port)
{
	if (!tally->count++)
		tally->example = port;
}

static void report(struct context *context, const struct finding_kind *kind, struct tally tally,
		   const char *text)
{
	if (!tally.count)
		findings_close(context->findings, kind, NO_INDEX);
	else
		findings_raise(context->findings, kind, NO_INDEX, context->now_us,
			       "%s: %u, such as %s", text, tally.count,
			       fabric_port_label(context->fabric, tally.example).text);
}

/* Which plane a port is on is not public. An adapter that can have planes has them at XDR. */
static void count_planes(const struct fabric *fabric, uint32_t node, struct tally *tally)
{
	FOR_LINK_PORTS(port, fabric, node)
		if (port_is_up(fabric, port) && fabric_port_speed(fabric, port) >= SPEED_XDR)
			count_port(tally, port);
}

void vendor_conclude(struct vendor *vendor)
{
	struct context *context = vendor->survey->context;
	const struct fabric *fabric = vendor->fabric;
	struct tally adaptive = { 0 }, staying = { 0 }, planar = { 0 };

	if (!vendor->news)
		return;
	vendor->news = false;
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		const struct vendor_marks *marks = &vendor->nodes[node];

		if (can_have_planes(&fabric->nodes[node]))
			count_planes(fabric, node, &planar);
		if (is_switch(fabric, node) && switch_is_adaptive(fabric, node))
			count_port(marks->rewritten && marks->ar == FRESH ? &staying : &adaptive,
				   port_of(fabric, node, 0));
	}
	report(context, &adaptive_routing, adaptive,
	       "switches with adaptive routing or fast recovery on");
	report(context, &adaptive_routing_stays, staying,
	       "switches that still route adaptively after their tables were written");
	report(context, &planes_unsupported, planar, "XDR ports of adapters with planes");
}
