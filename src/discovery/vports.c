#include "discovery/vports.h"

#include "config/config.h"

enum { CHECKS_PER_ROUND = 8, SLICE_MIN = 256, REPORT_MS = 500, OWN_PORT_MS = 1000 };

/* After this many lost SMPs in a row, a scan waits for the next periodic check. */
enum { LOSSES_MAX = 3 };

static const struct finding_kind guests_waiting = {
	"guests_waiting", SEVERITY_WARNING, "Set `virt_enabled 2` and reload to bring them up"
};
static const struct finding_kind vports_misfit = {
	"vports_misfit", SEVERITY_ERROR,
	"The physical ports keep working; report this text with the adapter's model and firmware"
};
static const struct finding_kind duplicate_guest = {
	"duplicate_guest", SEVERITY_ERROR,
	"It stays down until the other one has gone; give each virtual function its own port GUID"
};

static void set_first(struct vports *vports, struct vport_marks *marks, bool is_first)
{
	vports->first_scans += is_first - marks->is_first;
	marks->is_first = is_first;
}

static void want_scan(struct vports *vports, uint32_t port)
{
	struct vport_marks *marks = &vports->ports[port];

	if (!marks->scan || !vports->survey->is_master)
		return;
	marks->due = true;
	if (!marks->was_scanned)
		set_first(vports, marks, true);
	if (!marks->queued && !marks->in_process)
		g_queue_push_tail(&vports->queue, GUINT_TO_POINTER(port));
	marks->queued |= !marks->in_process;
}

static void add_scan(struct vports *vports, uint32_t port)
{
	if (vports->ports[port].scan)
		return;
	vports->ports[port].scan = g_new(struct vport_scan, 1);
	*vports->ports[port].scan = (struct vport_scan){ &vports->roster, port };
	g_array_append_val(vports->capable, port);
}

static bool is_adapter_port(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].known && fabric_node_of(fabric, port)->info.type == NODE_ADAPTER;
}

static void find_capable_ports(struct vports *vports, uint32_t node)
{
	const struct fabric *fabric = vports->context->fabric;

	if (!general_info_has(&fabric->nodes[node].general, GENERAL_CAP_VIRTUALIZATION))
		return;
	FOR_LINK_PORTS(port, fabric, node) {
		if (!is_adapter_port(fabric, port) || vports->ports[port].was_scanned)
			continue;
		add_scan(vports, port);
		want_scan(vports, port);
	}
}

/* Another device may be there now, so what was learnt about this one goes too. */
static void forget_port(struct vports *vports, uint32_t port)
{
	struct vport_scan *scan = vports->ports[port].scan;

	if (!scan)
		return;
	roster_remove_from(&vports->roster, port, 0);
	g_clear_pointer(&vports->context->fabric->ports[port].vports, g_free);
	g_free(scan->misfit);
	*scan = (struct vport_scan){ &vports->roster, port, .in_flight = scan->in_flight };
	vports->ports[port].was_scanned = false;
	vports->roster.changed = true;
}

static void reread_node(struct vports *vports, uint32_t node, bool foreign_writer)
{
	FOR_PORTS(port, vports->context->fabric, node) {
		struct vport_scan *scan = vports->ports[port].scan;

		FOR_VPORTS(endpoint, vports->context->fabric, port)
			vports->roster.doubted[endpoint] |= foreign_writer;
		if (scan && (foreign_writer || scan->interrupted))
			want_scan(vports, port);
	}
}

/* A port whose change bit stays set may send no further trap, so it is asked every time. */
static void check_slice(struct vports *vports)
{
	uint32_t count = vports->capable->len, slice = MAX(count / CHECKS_PER_ROUND, SLICE_MIN);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t port = g_array_index(vports->capable, uint32_t, i);
		struct vport_scan *scan = vports->ports[port].scan;

		if (scan->checks_to_wait && !--scan->checks_to_wait) {
			scan_forgive(scan);
			scan->interrupted = scan->has_news = true;
		}
		if ((i + count - vports->next_checked) % count < slice || scan->interrupted ||
		    scan->clearing == CLEAR_NEVER)
			want_scan(vports, port);
	}
	vports->next_checked = count ? (vports->next_checked + slice) % count : 0;
}

static void stop(struct vports *vports)
{
	FOR_INDICES(port, vports->capable) {
		forget_port(vports, port);
		vports->ports[port] = (struct vport_marks){ vports->ports[port].scan };
	}
	vports->first_scans = 0;
	g_queue_clear(&vports->queue);
	g_array_set_size(vports->in_process, 0);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct vports *vports = owner;

	switch (event->kind) {
	case EVENT_NODE_READ:
		find_capable_ports(vports, event->node);
		reread_node(vports, event->node, false);
		break;
	case EVENT_NODE_REACHABLE:
	case EVENT_FOREIGN_WRITER:
		reread_node(vports, event->node, event->kind == EVENT_FOREIGN_WRITER);
		break;
	case EVENT_PORT_RESET:
		forget_port(vports, event->port);
		want_scan(vports, event->port);
		break;
	case EVENT_END_PORT_LEFT:
		forget_port(vports, event->port);
		break;
	case EVENT_GUID_CLAIMED:
		roster_take_guid_from(&vports->roster, event->endpoint);
		break;
	case EVENT_CHECK_BEGAN:
		check_slice(vports);
		break;
	case EVENT_WRITING_BEGAN:
		FOR_INDICES(port, vports->capable)
			want_scan(vports, port);
		for (uint32_t node = 0; node < vports->context->fabric->node_count; node++)
			find_capable_ports(vports, node);
		break;
	case EVENT_WRITING_ENDED:
		stop(vports);
		break;
	default:
		break;
	}
}

static bool next_step(void *owner, struct step *step)
{
	struct vports *vports = owner;
	const struct vport_marks *marks = &vports->ports[step->port];

	return marks->in_process && dr_paths_reach(vports->survey->paths, step->port) &&
	       scan_next_step(marks->scan, step);
}

static void review_node(void *owner, uint32_t node)
{
	struct vports *vports = owner;

	FOR_PORTS(port, vports->context->fabric, node)
		if (vports->ports[port].in_process &&
		    vports->ports[port].scan->stage != SCAN_DONE &&
		    dr_paths_reach(vports->survey->paths, port))
			walker_visit(vports->walker, node);
}

void vports_init(struct vports *vports, struct survey *survey, struct walker *walker)
{
	static const struct source_kind source = { EACH_PORT, next_step, .review = review_node };

	*vports = (struct vports){ survey->context, survey, walker, .capable = indices_new(),
				   .in_process = indices_new() };
	roster_init(&vports->roster, survey->context);
	CONTEXT_COLUMN(survey->context, BY_PORT, vports->ports);
	walker_set_sources(walker, &(struct source){ &source, vports }, 1);
	context_listen(survey->context, on_event, vports);
}

void vports_clear(struct vports *vports)
{
	FOR_INDICES(port, vports->capable) {
		g_free(vports->ports[port].scan->misfit);
		g_free(vports->ports[port].scan);
	}
	g_array_unref(vports->capable);
	g_array_unref(vports->in_process);
	g_queue_clear(&vports->queue);
	roster_clear(&vports->roster);
}

void vports_configure(struct vports *vports)
{
	FOR_INDICES(port, vports->capable) {
		struct vport_scan *scan = vports->ports[port].scan;

		scan_forgive(scan);
		scan->has_news = true;
		if (vports->context->config->virt_enabled != VIRT_ENABLE)
			roster_set_managed(&vports->roster, port, false);
		want_scan(vports, port);
	}
	vports->roster.changed = true;
}

void vports_take_trap(struct vports *vports, uint32_t port, bool anything)
{
	const struct fabric *fabric = vports->context->fabric;

	if (!is_adapter_port(fabric, port) ||
	    fabric_node_of(fabric, port)->info.vendor_id != VENDOR_NVIDIA)
		return;
	add_scan(vports, port);
	vports->ports[port].scan->has_news = true;
	vports->ports[port].scan->reread_all |= anything;
	want_scan(vports, port);
}

/* Findings. */

static void report_misfits(struct vports *vports)
{
	struct context *context = vports->context;
	const struct vport_scan *example = NULL;
	unsigned count = 0;

	FOR_INDICES(port, vports->capable)
		if (vports->ports[port].scan->misfit && !count++)
			example = vports->ports[port].scan;
	if (!example)
		findings_close(context->findings, &vports_misfit, NO_INDEX);
	else
		findings_raise(context->findings, &vports_misfit, NO_INDEX, context->now_us,
			       "ports whose virtual ports do not behave as expected, and are left "
			       "alone: %u, such as %s, where %s",
			       count, fabric_port_label(context->fabric, example->port).text,
			       example->misfit);
}

/* A device that shows no virtual port while virtualisation is off still shows its top index. */
static bool has_waiting_guest(const struct vports *vports, uint32_t port)
{
	const struct fabric *fabric = vports->context->fabric;
	const struct fabric_vports *all = fabric->ports[port].vports;

	FOR_VPORTS(endpoint, fabric, port)
		if (fabric_is_guest(fabric, endpoint) && !fabric_guest_is_served(fabric, endpoint))
			return true;
	return all && all->info.index_top && !vports->ports[port].scan->own_guid_proven;
}

static void report_waiting(struct vports *vports)
{
	struct context *context = vports->context;
	uint32_t example = NO_INDEX;
	unsigned count = 0;

	if (context->config->virt_enabled == VIRT_LEAVE_ALONE)
		FOR_INDICES(port, vports->capable)
			if (has_waiting_guest(vports, port) && !count++)
				example = port;
	if (!count)
		findings_close(context->findings, &guests_waiting, NO_INDEX);
	else
		findings_raise(context->findings, &guests_waiting, NO_INDEX, context->now_us,
			       "ports on which guests wait to be brought up: %u, such as %s", count,
			       fabric_port_label(context->fabric, example).text);
}

static void report_duplicates(struct vports *vports)
{
	struct context *context = vports->context;
	const struct fabric *fabric = context->fabric;

	FOR_INDICES(endpoint, vports->roster.duplicates) {
		uint32_t holder =
			fabric_find_endpoint(fabric, fabric->endpoints[endpoint].vport->info.guid);

		/* A guest that migrates is in two places until its old one has been read. */
		if (holder == NO_INDEX || vports->roster.doubted[holder])
			continue;
		findings_raise(context->findings, &duplicate_guest, NO_INDEX, context->now_us,
			       "%s has a GUID that is in use on %s (guests with such a GUID: %u)",
			       fabric_endpoint_label(fabric, endpoint).text,
			       fabric_port_label(fabric, fabric_port_of(fabric, holder)).text,
			       vports->roster.duplicates->len);
		return;
	}
	findings_close(context->findings, &duplicate_guest, NO_INDEX);
}

static uint64_t report(struct vports *vports)
{
	if (!vports->roster.changed)
		return NEVER;
	if (vports->context->now_us < vports->report_us &&
	    (!vports_are_read(vports) || vports->capable->len > SLICE_MIN))
		return vports->report_us;
	vports->report_us = vports->context->now_us + MS(REPORT_MS);
	vports->roster.changed = false;
	report_misfits(vports);
	report_waiting(vports);
	report_duplicates(vports);
	return NEVER;
}

/* Turns. */

static void end_scans(struct vports *vports)
{
	for (guint i = vports->in_process->len; i-- > 0;) {
		uint32_t port = g_array_index(vports->in_process, uint32_t, i);
		struct vport_marks *marks = &vports->ports[port];

		if (walker_is_visiting(vports->walker, vports->context->fabric->ports[port].node))
			continue;
		g_array_remove_index_fast(vports->in_process, i);
		marks->in_process = false;
		marks->scan->interrupted |= marks->scan->stage != SCAN_DONE;
		vports->roster.changed |= marks->scan->misfit || !marks->scan->own_guid_proven;
		marks->scan->losses = marks->scan->interrupted ? marks->scan->losses + 1 : 0;

		bool repeats = marks->scan->losses && marks->scan->losses < LOSSES_MAX;

		set_first(vports, marks, marks->is_first && repeats);
		if (marks->due || repeats)
			want_scan(vports, port);
		if (vports->context->fabric->ports[port].vports)
			emit_port(vports->context, EVENT_VPORTS_READ, port);
	}
}

static void begin_scans(struct vports *vports)
{
	const struct fabric *fabric = vports->context->fabric;
	uint32_t limit = vports->context->config->virt_max_ports_in_process;

	while (vports->queue.length && (!limit || vports->in_process->len < limit)) {
		uint32_t port = GPOINTER_TO_UINT(g_queue_pop_head(&vports->queue));
		struct vport_marks *marks = &vports->ports[port];

		marks->queued = marks->due = false;
		if (!is_adapter_port(fabric, port)) {
			set_first(vports, marks, false);
			continue;
		}
		marks->in_process = marks->was_scanned = true;
		scan_begin(marks->scan);
		g_array_append_val(vports->in_process, port);
		walker_visit(vports->walker, fabric->ports[port].node);
	}
}

/* The driver swallows a trap for a manager on the same port, so that port is asked. */
static uint64_t poll_own_port(struct vports *vports)
{
	const struct context *context = vports->context;
	uint32_t own = context->fabric->own_port;

	if (own == NO_INDEX || !vports->survey->is_master ||
	    !fabric_vports_are_managed(context->fabric, own))
		return NEVER;
	if (context->now_us >= vports->own_poll_us) {
		vports->own_poll_us = context->now_us + MS(OWN_PORT_MS);
		want_scan(vports, own);
	}
	return vports->own_poll_us;
}

uint64_t vports_run(struct vports *vports)
{
	uint64_t poll_us = poll_own_port(vports);

	FOR_INDICES(port, vports->roster.to_reread)
		want_scan(vports, port);
	g_array_set_size(vports->roster.to_reread, 0);
	end_scans(vports);
	begin_scans(vports);
	return earliest(poll_us, report(vports));
}

bool vports_are_read(const struct vports *vports)
{
	return !vports->queue.length && !vports->in_process->len;
}

/* For those who write. */

static struct vport_scan *scan_under(const struct vports *vports, uint32_t endpoint)
{
	return vports->ports[fabric_port_of(vports->context->fabric, endpoint)].scan;
}

uint32_t vports_modifier(const struct vports *vports, uint32_t port, unsigned index, unsigned block)
{
	return vport_modifier(vports->ports[port].scan->index_is_low, index, block);
}

bool vports_blocks_are_proven(const struct vports *vports, uint32_t port)
{
	return vports->ports[port].scan->block_proven;
}

void vports_doubt(struct vports *vports, uint32_t endpoint, const char *what, const uint8_t *reply)
{
	struct vport_scan *scan = scan_under(vports, endpoint);

	if (scan->fit != VPORTS_FIT)
		return;
	/* A link that retrained refuses too. */
	if (what) {
		scan_note_refusal(scan, what, reply);
		survey_reread_port(vports->survey, scan->port);
	}
	vports->roster.doubted[endpoint] = true;
	want_scan(vports, scan->port);
}

bool vports_has_doubt(const struct vports *vports, uint32_t endpoint)
{
	const struct vport_marks *marks = &vports->ports[scan_under(vports, endpoint)->port];

	return vports->roster.doubted[endpoint] && (marks->queued || marks->in_process);
}

bool vports_take_info(struct vports *vports, uint32_t endpoint, const uint8_t *reply)
{
	struct vport_info info;

	vport_info_decode(&info, reply);
	memcpy(scan_under(vports, endpoint)->last_reply, reply, SMP_DATA_SIZE);
	if (roster_update(&vports->roster, endpoint, &info))
		return true;
	emit_endpoint(vports->context, EVENT_VPORT_RESET, endpoint);
	vports_doubt(vports, endpoint, NULL, NULL);
	return false;
}

void vports_note_activation(struct vports *vports, uint32_t endpoint)
{
	struct vport_scan *scan = scan_under(vports, endpoint);

	scan->refused_sets = scan->unkept_sets = scan->pause_checks = 0;
	vports->roster.doubted[endpoint] = true;
}

void vports_ask_to_reregister(struct vports *vports, uint32_t port)
{
	vports->ports[port].scan->reregister = true;
	want_scan(vports, port);
}
