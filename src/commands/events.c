/* `weft events` shows the recent lines of the log, follows them, or searches the history. */
#include "commands/handlers.h"
#include "commands/search_events.h"

enum { EVENTS_SHOWN = 20 };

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

static void show_log(struct call *call)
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
		call_set_state(call, g_memdup2(&seen, sizeof(seen)), g_free);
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

void handle_events(struct call *call)
{
	static const char *const filters[] = { "since", "until", "node", "kind" };
	bool searching = false;

	for (unsigned i = 0; i < G_N_ELEMENTS(filters); i++)
		searching |= argument_text(call->arguments, filters[i]) != NULL;
	if (!searching)
		show_log(call);
	else if (argument_flag(call->arguments, "follow"))
		call_fail_usage(call, "--follow shows the log, and takes no filter");
	else
		search_events(call);
}
