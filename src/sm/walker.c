#include "sm/walker.h"

#include "sm/core.h"
#include "sm/paths.h"

static void enqueue(struct sm *sm, enum walker_id id, uint32_t node, bool first)
{
	struct visit *visit = &sm->nodes[node].visits[id];

	if (!visit->open || visit->queued)
		return;
	visit->queued = true;
	(first ? g_queue_push_head : g_queue_push_tail)(&sm->walkers[id].queue,
							GUINT_TO_POINTER(node));
}

void walker_visit(struct sm *sm, enum walker_id id, uint32_t node)
{
	struct visit *visit = &sm->nodes[node].visits[id];

	if (visit->open) {
		visit->again = visit->source || visit->cursor;
		return;
	}
	*visit = (struct visit){ .open = true, .queued = visit->queued };
	sm->walkers[id].open_visits++;
	enqueue(sm, id, node, false);
}

void walker_step_ended(struct sm *sm, struct step *step)
{
	if (step->in_background)
		return;

	uint32_t node = port_at(sm, step->port)->node;

	step->in_background = true;
	sm->walkers[step->walker].in_flight--;
	sm->walkers[step->walker].overdue -= step->overdue;
	sm->nodes[node].in_flight--;
	for (enum walker_id id = 0; id < WALKERS; id++)
		enqueue(sm, id, node, true);
}

void walker_step_overdue(struct sm *sm, struct step *step)
{
	/* A switch need not wait for a neighbour that does not answer. */
	if (step->kind->goes_beyond)
		walker_step_ended(sm, step);
	if (step->in_background || step->overdue)
		return;
	step->overdue = true;
	sm->walkers[step->walker].overdue++;
}

static void send_step(struct sm *sm, enum walker_id id, uint32_t node, struct step *step)
{
	step->walker = id;
	if (!step->in_background) {
		sm->walkers[id].in_flight++;
		sm->nodes[node].in_flight++;
		sm->nodes[node].holder = id;
	}
	step_send(sm, step);
}

enum progress { SOURCE_DONE, SOURCE_WAITS, WINDOW_FULL };

static enum progress run_source(struct sm *sm, enum walker_id id, uint32_t node,
				const struct source *source)
{
	uint32_t count = source->count ? source->count(sm, node) : 0;
	unsigned limit = CLAMP(sm->config->max_smps_per_device, 1, UINT8_MAX);

	while (sm->nodes[node].visits[id].cursor < count) {
		struct step step = { 0 };

		if (sm->nodes[node].in_flight >= limit)
			return SOURCE_WAITS;
		if (!steps_have_room(sm))
			return WINDOW_FULL;
		if (source->next_step(sm, node, sm->nodes[node].visits[id].cursor++, &step))
			send_step(sm, id, node, &step);
	}
	return sm->nodes[node].in_flight ? SOURCE_WAITS : SOURCE_DONE;
}

static void close_visit(struct sm *sm, enum walker_id id, uint32_t node)
{
	struct visit *visit = &sm->nodes[node].visits[id];

	/* A queued entry stays good for the next visit. */
	*visit = (struct visit){ .open = visit->again, .queued = visit->queued };
	sm->walkers[id].open_visits -= !visit->open;
	enqueue(sm, id, node, false);
}

/* A visit that waits is queued again when one of the node's SMPs ends. */
static void advance(struct sm *sm, enum walker_id id, uint32_t node)
{
	struct node_state *state = &sm->nodes[node];
	struct visit *visit = &state->visits[id];
	bool reachable = !state->silent && paths_port_of_node(sm, node) != NO_INDEX;

	if (state->in_flight && (state->holder != id || !reachable))
		return;
	for (const struct source *source;
	     reachable && (source = sm->walkers[id].sources[visit->source]);) {
		enum progress progress = run_source(sm, id, node, source);

		if (progress == WINDOW_FULL)
			enqueue(sm, id, node, true);
		if (progress != SOURCE_DONE)
			return;
		visit->source++;
		visit->cursor = 0;
		if (source->review)
			source->review(sm, node);
	}
	close_visit(sm, id, node);
}

void walkers_pump(struct sm *sm)
{
	for (enum walker_id id = 0; id < WALKERS && steps_have_room(sm);) {
		if (g_queue_is_empty(&sm->walkers[id].queue)) {
			id++;
			continue;
		}

		uint32_t node = GPOINTER_TO_UINT(g_queue_pop_head(&sm->walkers[id].queue));

		paths_refresh(sm);
		sm->nodes[node].visits[id].queued = false;
		if (sm->nodes[node].visits[id].open)
			advance(sm, id, node);
		id = 0;
	}
}

void walkers_stop(struct sm *sm)
{
	for (enum walker_id id = 0; id < WALKERS; id++) {
		INVARIANT(!sm->walkers[id].in_flight);
		g_queue_clear(&sm->walkers[id].queue);
		sm->walkers[id].open_visits = 0;
	}
	for (uint32_t node = 0; node < sm->fabric->node_count; node++)
		memset(sm->nodes[node].visits, 0, sizeof(sm->nodes[node].visits));
}

bool walker_is_idle(const struct sm *sm, enum walker_id id)
{
	return !sm->walkers[id].open_visits;
}

bool walker_is_stalled(const struct sm *sm, enum walker_id id)
{
	const struct walker *walker = &sm->walkers[id];

	return !walker->queue.length && walker->in_flight == walker->overdue;
}
