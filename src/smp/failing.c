#include "smp/failing.h"

#include "mad/backoff.h"

enum { REPORT_AFTER_TRIES = 3 };

static const struct finding_kind failing_device = {
	"failing_device", SEVERITY_ERROR,
	"Weft keeps trying; if this lasts, check the device's firmware and M_Key, or restart it"
};

static void on_event(void *owner, const struct fabric_event *event)
{
	struct failing *failing = owner;

	if (event->kind == EVENT_NODE_ARRIVED)
		failing->nodes[event->node].answered_probe = false;
}

void failing_init(struct failing *failing, struct dr_paths *paths)
{
	*failing = (struct failing){ paths->context, paths, NULL, indices_new(), NEVER };
	CONTEXT_COLUMN(paths->context, BY_NODE, failing->nodes);
	context_listen(paths->context, on_event, failing);
}

void failing_clear(struct failing *failing)
{
	g_array_unref(failing->open);
}

uint64_t failing_retry_time(struct failing *failing, unsigned tries, uint64_t since_us)
{
	uint64_t retry_us = backoff_retry_us(failing->context->now_us, tries);

	if (retry_us - since_us < MS(PATIENCE_MS))
		failing->patience_us = MAX(failing->patience_us, retry_us);
	return retry_us;
}

static void close_findings(struct context *context, uint32_t node, uint32_t kept_port)
{
	FOR_PORTS(port, context->fabric, node)
		if (port != kept_port)
			findings_close(context->findings, &failing_device, port);
}

void failing_note(struct failing *failing, const struct step *step, bool timed_out,
		  const char *text)
{
	struct context *context = failing->context;
	uint32_t node = context->fabric->ports[step->port].node;
	struct failing_node *record = &failing->nodes[node];

	if (!record->open) {
		record->open = true;
		record->since_us = step->started_us;
		g_array_append_val(failing->open, node);
	}
	if (timed_out && !record->answered_probe && !failing->paths->nodes[node].silent) {
		dr_paths_silence(failing->paths, node);
		emit_port(context, EVENT_NO_ANSWER, step->port);
	}
	record->timed_out |= timed_out;
	if (record->awaits_retry)
		return;
	record->awaits_retry = true;
	record->retry_us = failing_retry_time(failing, record->tries, record->since_us);
	failing->deadline_us = earliest(failing->deadline_us, record->retry_us);
	if (record->tries >= REPORT_AFTER_TRIES ||
	    (record->tries && record->retry_us - record->since_us >= MS(PATIENCE_MS))) {
		close_findings(context, node, step->port);
		findings_raise(context->findings, &failing_device, step->port, context->now_us,
			       "%s", text);
	}
}

void failing_probe_answered(struct failing *failing, uint32_t node)
{
	if (!failing->paths->nodes[node].silent)
		return;
	failing->paths->nodes[node].silent = false;
	failing->nodes[node].answered_probe = true;
	emit_node(failing->context, EVENT_NODE_REACHABLE, node);
}

/* A node that timed out is probed first, in the background, so that no walker waits for it. */
static void retry(struct failing *failing, uint32_t node)
{
	struct failing_node *record = &failing->nodes[node];
	uint32_t port = dr_paths_port_of_node(failing->paths, node);
	uint32_t exit = port == NO_INDEX ? NO_INDEX : dr_paths_last_exit(failing->paths, port);
	bool silent = record->timed_out && exit != NO_INDEX;

	record->tries += record->tries < UINT8_MAX;
	record->awaits_retry = record->timed_out = record->answered_probe = false;
	failing->paths->nodes[node].silent = silent;
	if (silent)
		emit_port(failing->context, EVENT_LINK_UNCONFIRMED, exit);
	else
		emit_node(failing->context, EVENT_NODE_REACHABLE, node);
}

void failing_run(struct failing *failing)
{
	uint64_t now_us = failing->context->now_us;

	if (now_us < failing->deadline_us)
		return;
	failing->deadline_us = NEVER;
	FOR_INDICES(node, failing->open) {
		const struct failing_node *record = &failing->nodes[node];

		if (record->awaits_retry && record->retry_us <= now_us)
			retry(failing, node);
		else if (record->awaits_retry)
			failing->deadline_us = earliest(failing->deadline_us, record->retry_us);
	}
}

void failing_review(struct failing *failing, bool (*has_work)(const void *owner, uint32_t node),
		    const void *owner)
{
	for (unsigned i = failing->open->len; i-- > 0;) {
		uint32_t node = index_at(failing->open, i);

		if (failing->context->fabric->nodes[node].present &&
		    (failing->nodes[node].awaits_retry || failing->paths->nodes[node].silent ||
		     has_work(owner, node)))
			continue;
		close_findings(failing->context, node, NO_INDEX);
		failing->nodes[node] = (struct failing_node){ 0 };
		g_array_remove_index_fast(failing->open, i);
		emit_node(failing->context, EVENT_NODE_RECOVERED, node);
	}
}

uint64_t failing_age_us(const struct failing *failing, uint32_t node)
{
	const struct failing_node *record = &failing->nodes[node];

	return record->open ? failing->context->now_us - record->since_us + 1 : 0;
}
