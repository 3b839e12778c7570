/* `weft events` and `weft wait`. */
#include "control/commands.h"
#include "control/operator/concerns.h"
#include "control/operator/describe.h"
#include "control/operator/names.h"
#include "sm/sm.h"

enum { EVENTS_SHOWN = 20, WAIT_DEFAULT_S = 60, WAIT_MAX_S = 7 * 24 * 3600, WAIT_PERIOD_MS = 20 };

static json_t *describe_event(const struct event *event)
{
	return json_pack("{sI so ss ss}", "sequence", (json_int_t)event->sequence, "time",
			 describe_time(event->wall_us), "level",
			 event->level == LOG_LEVEL_ERROR ? "error" : "info", "text", event->text);
}

static void follow_events(struct call *call)
{
	uint64_t *seen = call->state;

	for (const struct event *event; (event = event_ring_after(call->host->events, *seen));) {
		*seen = event->sequence;
		call_stream(call, describe_event(event));
	}
}

static void handle_events(struct call *call)
{
	const struct event_ring *ring = call->host->events;
	g_autoptr(GError) error = NULL;
	uint64_t seen = 0;
	uint64_t last = argument_text(call->arguments, "after") ? EVENT_RING_SIZE : EVENTS_SHOWN;

	if (!argument_number(call->arguments, "last", UINT32_MAX, &last, &error) ||
	    !argument_number(call->arguments, "after", INT64_MAX, &seen, &error)) {
		call_fail_usage(call, "%s", error->message);
		return;
	}
	seen = CLAMP(seen, ring->newest - MIN(last, ring->newest), ring->newest);
	if (argument_flag(call->arguments, "follow")) {
		call->state = g_memdup2(&seen, sizeof(seen));
		call->free_state = g_free;
		follow_events(call);
		call_await_turns(call, NEVER, follow_events);
		return;
	}

	json_t *events = json_array();

	for (const struct event *event; (event = event_ring_after(ring, seen));
	     seen = event->sequence)
		json_array_append_new(events, describe_event(event));
	call_reply(call,
		   json_pack("{sI so}", "newest", (json_int_t)ring->newest, "events", events));
}

static void render_event(const json_t *event, struct output *out)
{
	g_autoptr(GDateTime) utc = g_date_time_new_from_iso8601(member_text(event, "time"), NULL);
	g_autoptr(GDateTime) local = utc ? g_date_time_to_local(utc) : NULL;
	g_autofree char *time = local ? g_date_time_format(local, "%b %d %H:%M:%S") : g_strdup("?");

	output_text(out, STYLE_FAINT, "%s ", time);
	output_text(out,
		    strcmp(member_text(event, "level"), "error") == 0 ? STYLE_BAD : STYLE_PLAIN,
		    "%s", member_text(event, "text"));
	output_end_line(out);
}

static void render_events(const json_t *result, struct output *out)
{
	const json_t *events = json_object_get(result, "events");

	FOR_ITEMS(event, events)
		render_event(event, out);
}

const struct command command_events = {
	.name = "events",
	.summary = "Show what has happened lately, or follow it",
	.example = "events --follow",
	.arguments = { { "follow", ARGUMENT_FLAG,
			 "go on printing; with --json, one object a line" },
		       { "last", ARGUMENT_VALUE,
			 "how many past events to show (20; 4,096 are kept)" },
		       { "after", ARGUMENT_VALUE, "only those after this sequence number" } },
	.handle = handle_events,
	.render = render_events,
	.render_item = render_event,
};

struct wait {
	uint64_t began_us, deadline_us, next_look_us;
	uint64_t hosts, switches;
};

static char *missing_counts(const struct published *published, const struct wait *wait)
{
	const struct fabric *fabric = published->fabric;
	uint64_t hosts = 0, switches = 0;

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		enum endpoint_kind kind = node_kind(&fabric->nodes[node]);
		uint32_t home = names_port(fabric, &(struct target){ node, NO_INDEX });

		hosts += kind == ENDPOINT_HOST && published_port_in_service(published, home);
		switches += kind == ENDPOINT_SWITCH && published_port_in_service(published, home);
	}
	if (hosts < wait->hosts)
		return g_strdup_printf("only %" PRIu64 " hosts are in service", hosts);
	if (switches < wait->switches)
		return g_strdup_printf("only %" PRIu64 " switches are in service", switches);
	return NULL;
}

static char *missing_node(const struct published *published, const char *name)
{
	const struct fabric *fabric = published->fabric;
	g_autoptr(GArray) targets = names_find(fabric, name, NAMING_EXACT, NULL);

	if (!targets)
		return g_strdup_printf("no node '%s' has been seen", name);
	for (unsigned i = 0; i < targets->len; i++) {
		uint32_t port = names_port(fabric, &g_array_index(targets, struct target, i));

		if (fabric_is_end_port(fabric, port) ? !published_port_in_service(published, port)
						     : port_state(fabric, port) != LINK_ACTIVE)
			return g_strdup_printf("%s is not active",
					       fabric_port_label(fabric, port).text);
	}
	return NULL;
}

static char *missing_health(const struct sm *sm)
{
	g_autoptr(GArray) findings = concerns_list(sm);
	const struct finding *worst =
		findings->len ? &g_array_index(findings, struct finding, 0) : NULL;

	if (worst && worst->kind->severity > SEVERITY_NOTICE)
		return g_strdup(worst->text);
	return sm_status(sm).complete ? NULL : g_strdup("failed steps wait for another try");
}

/* What is not yet as asked, or NULL. */
static char *missing(const struct call *call)
{
	const struct sm *sm = call->host->sm;
	const struct wait *wait = call->state;
	const char *node = argument_text(call->arguments, "node");
	struct sm_status status = sm_status(sm);
	char *lack = NULL;

	if (argument_flag(call->arguments, "standby"))
		return status.state == SM_STANDBY ? NULL
						  : g_strdup("this manager is not a standby");
	if (!status.subnet_up)
		return g_strdup(status.role_note ? status.role_note : "the subnet is not up");
	if (!status.settled)
		return g_strdup_printf("the manager is still at work (%s)", status.phase);
	if (wait->hosts || wait->switches)
		lack = missing_counts(sm_published(sm), wait);
	if (!lack && node)
		lack = missing_node(sm_published(sm), node);
	if (!lack && argument_flag(call->arguments, "healthy"))
		lack = missing_health(sm);
	return lack;
}

static void look(struct call *call)
{
	struct wait *wait = call->state;
	uint64_t now_us = call->host->now_us;

	/* The core may turn for every packet, and a look costs time that grows with the fabric. */
	if (now_us < wait->next_look_us) {
		call_await_turns(call, wait->next_look_us, look);
		return;
	}

	g_autofree char *lack = missing(call);

	wait->next_look_us = MIN(now_us + MS(WAIT_PERIOD_MS), wait->deadline_us);
	if (!lack)
		call_reply(call, json_pack("{so}", "waited_s",
					   describe_number((double)(now_us - wait->began_us) /
							   SECONDS(1))));
	else if (now_us >= wait->deadline_us)
		call_fail(call, "timed out: %s", lack);
	else
		call_await_turns(call, wait->deadline_us, look);
}

static void handle_wait(struct call *call)
{
	struct wait *wait = g_new0(struct wait, 1);
	g_autoptr(GError) error = NULL;
	uint64_t timeout_s = WAIT_DEFAULT_S;

	call->state = wait;
	call->free_state = g_free;
	if (!argument_number(call->arguments, "timeout", WAIT_MAX_S, &timeout_s, &error) ||
	    !argument_number(call->arguments, "hosts", LID_UNICAST_MAX, &wait->hosts, &error) ||
	    !argument_number(call->arguments, "switches", LID_UNICAST_MAX, &wait->switches,
			     &error)) {
		call_fail_usage(call, "%s", error->message);
		return;
	}
	wait->began_us = call->host->now_us;
	wait->deadline_us = wait->began_us + SECONDS(timeout_s);
	look(call);
}

static void render_wait(const json_t *result, struct output *out)
{
	output_line(out, "Ready after %.1f s.", member_number(result, "waited_s"));
}

const struct command command_wait = {
	.name = "wait",
	.summary = "Wait until the subnet is up and settled, for scripts",
	.details = "Exits with 1, saying what is missing, if the time runs out.",
	.example = "wait --hosts 512 --timeout 300",
	.arguments = { { "node", ARGUMENT_OPTIONAL, "and until this node or port is active" },
		       { "hosts", ARGUMENT_VALUE, "and at least so many hosts are in service" },
		       { "switches", ARGUMENT_VALUE, "and at least so many switches" },
		       { "healthy", ARGUMENT_FLAG, "and no finding is a warning or an error" },
		       { "standby", ARGUMENT_FLAG, "instead, until this manager is a standby" },
		       { "timeout", ARGUMENT_VALUE, "give up after so many seconds (60)" } },
	.handle = handle_wait,
	.render = render_wait,
};
