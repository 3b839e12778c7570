#include "sm/walker.h"

#include "sm/core.h"
#include "sm/paths.h"

enum { BLIND_WAIT_MS = 5, PARKED_TRIES = 2 };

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
	*visit = (struct visit){ .open = true, .queued = visit->queued, .parked = visit->parked };
	sm->walkers[id].open_visits++;
	enqueue(sm, id, node, false);
}

static void wake(struct sm *sm, uint32_t node)
{
	for (enum walker_id id = 0; id < WALKERS; id++)
		enqueue(sm, id, node, true);
}

static bool has_room(const struct sm *sm, uint32_t node)
{
	const struct node_state *state = &sm->nodes[node];

	return state->in_flight + state->probed <
	       (state->slow ? 1 : CLAMP(sm->config->max_smps_per_device, 1, INT8_MAX));
}

/* A slot that was taken at this time, or else one that is free; NULL if there is none. */
static uint64_t *blind_slot(struct sm *sm, uint64_t taken_us)
{
	for (uint64_t *slot = sm->pacing.blind_until_us;
	     slot < sm->pacing.blind_until_us + BLIND_SLOTS; slot++)
		if (taken_us == NEVER ? *slot <= sm->now_us : *slot == taken_us + MS(BLIND_WAIT_MS))
			return slot;
	return NULL;
}

static void leave_target(struct sm *sm, const struct step *step)
{
	uint64_t *slot = step->target == NO_INDEX ? blind_slot(sm, step->started_us) : NULL;

	if (slot)
		*slot = 0;
	if (step->target == NO_INDEX)
		return;
	sm->nodes[step->target].probed--;
	wake(sm, step->target);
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
	wake(sm, node);
	if (step->lands_beyond)
		leave_target(sm, step);
}

void walker_step_overdue(struct sm *sm, struct step *step)
{
	/* A switch need not wait for a neighbour that does not answer. */
	if (step->kind->goes_beyond)
		walker_step_ended(sm, step);
	if (step->in_background || step->overdue)
		return;
	step->overdue = sm->nodes[port_at(sm, step->port)->node].slow = true;
	sm->walkers[step->walker].overdue++;
}

static void send_step(struct sm *sm, enum walker_id id, uint32_t node, struct step *step)
{
	step->walker = id;
	if (!step->in_background) {
		sm->walkers[id].in_flight++;
		sm->nodes[node].in_flight++;
		sm->nodes[node].holder = id;
		if (step->lands_beyond && step->target == NO_INDEX)
			*blind_slot(sm, NEVER) = sm->now_us + MS(BLIND_WAIT_MS);
		else if (step->lands_beyond)
			sm->nodes[step->target].probed++;
	}
	step_send(sm, step);
}

enum progress { SOURCE_DONE, SOURCE_WAITS, TARGET_BUSY, WINDOW_FULL };

static enum progress run_source(struct sm *sm, enum walker_id id, uint32_t node,
				const struct source *source)
{
	uint32_t count = source->count ? source->count(sm, node) : 0;

	while (sm->nodes[node].visits[id].cursor < count) {
		struct step step = { 0 };

		step.lands_beyond =
			source->lands_on &&
			source->lands_on(sm, node, sm->nodes[node].visits[id].cursor, &step.target);
		if (!has_room(sm, node))
			return SOURCE_WAITS;
		if (!steps_have_room(sm))
			return WINDOW_FULL;
		if (step.lands_beyond && !(step.target == NO_INDEX ? blind_slot(sm, NEVER) != NULL
								   : has_room(sm, step.target)))
			return TARGET_BUSY;
		if (source->next_step(sm, node, sm->nodes[node].visits[id].cursor++, &step))
			send_step(sm, id, node, &step);
	}
	return sm->nodes[node].in_flight ? SOURCE_WAITS : SOURCE_DONE;
}

static void close_visit(struct sm *sm, enum walker_id id, uint32_t node)
{
	struct visit *visit = &sm->nodes[node].visits[id];

	/* A queued entry stays good for the next visit. */
	*visit = (struct visit){ .open = visit->again,
				 .queued = visit->queued,
				 .parked = visit->parked };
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
		if (progress == TARGET_BUSY && !visit->parked) {
			visit->parked = true;
			g_queue_push_tail(&sm->pacing.parked, GUINT_TO_POINTER(node));
		}
		if (progress != SOURCE_DONE)
			return;
		visit->source++;
		visit->cursor = 0;
		if (source->review)
			source->review(sm, node);
	}
	close_visit(sm, id, node);
}

static void drain_queues(struct sm *sm)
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

/* Parked nodes take turns, until a few in a row find that they must go on waiting. */
void walkers_pump(struct sm *sm)
{
	GQueue *parked = &sm->pacing.parked;

	drain_queues(sm);
	for (unsigned in_vain = 0;
	     in_vain < PARKED_TRIES && parked->length && steps_have_room(sm);) {
		uint32_t node = GPOINTER_TO_UINT(g_queue_pop_head(parked));

		sm->nodes[node].visits[WALKER_DISCOVERY].parked = false;
		enqueue(sm, WALKER_DISCOVERY, node, true);
		drain_queues(sm);
		in_vain += sm->nodes[node].visits[WALKER_DISCOVERY].parked;
	}
}

uint64_t walkers_deadline(const struct sm *sm)
{
	return sm->pacing.parked.length ? sm->now_us + MS(1) : NEVER;
}

void walkers_stop(struct sm *sm)
{
	g_queue_clear(&sm->pacing.parked);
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

	return !walker->queue.length && !sm->pacing.parked.length &&
	       walker->in_flight == walker->overdue;
}
