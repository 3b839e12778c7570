#include "smp/walker.h"

enum {
	/* SMPs whose target is not known could all land on one device, so few are out at a time. */
	BLIND_SLOTS = 2,
	BLIND_WAIT_MS = 5,
	PARKED_TRIES = 2,
};

struct visit {
	uint32_t index;
	uint16_t number; /* of the port */
	uint8_t source;
	bool open, queued, parked, again;
};

struct walker {
	struct walkers *all;
	GArray *sources;
	struct visit *visits; /* by node */
	GQueue queue;
	GQueue parked; /* nodes that wait for another node to have room, or for a blind slot */
	unsigned open_visits, in_flight, overdue;
};

struct walkers {
	struct context *context;
	struct sender *sender;
	GPtrArray *list;
	unsigned last_count; /* the walkers that stay at its end */
	struct load {
		const struct walker *holder; /* whose SMPs are in flight */
		uint8_t in_flight;
		uint8_t probed; /* SMPs from its neighbours that will land on it */
		bool slow;	/* it was once late, and gets one SMP at a time */
	} * loads;		/* by node */
	uint64_t blind_until_us[BLIND_SLOTS];
};

static void enqueue(struct walker *walker, uint32_t node, bool first)
{
	struct visit *visit = &walker->visits[node];

	if (!visit->open || visit->queued)
		return;
	visit->queued = true;
	(first ? g_queue_push_head : g_queue_push_tail)(&walker->queue, GUINT_TO_POINTER(node));
}

/* An entry in a queue stays good for the next visit. */
static void restart_visit(struct walker *walker, uint32_t node, bool open)
{
	struct visit *visit = &walker->visits[node];

	walker->open_visits += open - visit->open;
	*visit = (struct visit){ .open = open, .queued = visit->queued, .parked = visit->parked };
	enqueue(walker, node, false);
}

void walker_visit(struct walker *walker, uint32_t node)
{
	struct visit *visit = &walker->visits[node];

	if (visit->open)
		visit->again = visit->source || visit->number || visit->index;
	else
		restart_visit(walker, node, true);
}

static void wake(struct walkers *all, uint32_t node)
{
	for (guint i = 0; i < all->list->len; i++)
		enqueue(all->list->pdata[i], node, true);
}

static bool has_room(const struct walkers *all, uint32_t node)
{
	const struct load *load = &all->loads[node];

	return load->in_flight + load->probed <
	       (load->slow ? 1 : CLAMP(all->context->config->max_smps_per_device, 1, INT8_MAX));
}

/* The slot that was taken at this time, or for NEVER one that is free; NULL if there is none. */
static uint64_t *blind_slot(struct walkers *all, uint64_t taken_us)
{
	for (uint64_t *slot = all->blind_until_us; slot < all->blind_until_us + BLIND_SLOTS; slot++)
		if (taken_us == NEVER ? *slot <= all->context->now_us
				      : *slot == taken_us + MS(BLIND_WAIT_MS))
			return slot;
	return NULL;
}

static void leave_target(struct walkers *all, const struct step *step)
{
	uint64_t *slot = step->target == NO_INDEX ? blind_slot(all, step->started_us) : NULL;

	if (slot)
		*slot = 0;
	if (step->target == NO_INDEX)
		return;
	all->loads[step->target].probed--;
	wake(all, step->target);
}

static void step_ended(struct step *step)
{
	if (step->in_background)
		return;

	struct walkers *all = step->walker->all;
	uint32_t node = all->context->fabric->ports[step->port].node;

	step->in_background = true;
	step->walker->in_flight--;
	step->walker->overdue -= step->overdue;
	all->loads[node].in_flight--;
	wake(all, node);
	if (step->lands_beyond)
		leave_target(all, step);
}

static void step_overdue(struct step *step)
{
	/* A switch need not wait for a neighbour that does not answer. */
	if (step->kind->goes_beyond)
		step_ended(step);
	if (step->in_background || step->overdue)
		return;

	struct walkers *all = step->walker->all;

	step->overdue = all->loads[all->context->fabric->ports[step->port].node].slow = true;
	step->walker->overdue++;
}

static void send_step(struct walker *walker, uint32_t node, struct step *step)
{
	struct walkers *all = walker->all;

	if (!step->in_background) {
		walker->in_flight++;
		all->loads[node].in_flight++;
		all->loads[node].holder = walker;
		if (step->lands_beyond && step->target == NO_INDEX)
			*blind_slot(all, NEVER) = all->context->now_us + MS(BLIND_WAIT_MS);
		else if (step->lands_beyond)
			all->loads[step->target].probed++;
	}
	sender_send(all->sender, step);
}

enum progress { DONE, NODE_BUSY, TARGET_BUSY, WINDOW_FULL };

static enum progress run_port(struct walker *walker, uint32_t node, uint32_t port,
			      const struct source *source)
{
	const struct source_kind *kind = source->kind;
	struct walkers *all = walker->all;
	struct visit *visit = &walker->visits[node];
	uint32_t count = kind->count ? kind->count(source->owner, port) : 1;

	while (visit->index < count) {
		struct step step = { .owner = source->owner,
				     .port = port,
				     .index = visit->index,
				     .walker = walker };

		step.lands_beyond =
			kind->lands_on && kind->lands_on(source->owner, port, &step.target);
		if (!has_room(all, node))
			return NODE_BUSY;
		if (!sender_has_room(all->sender))
			return WINDOW_FULL;
		if (step.lands_beyond && !(step.target == NO_INDEX ? blind_slot(all, NEVER) != NULL
								   : has_room(all, step.target)))
			return TARGET_BUSY;
		visit->index++;
		if (kind->next_step(source->owner, &step))
			send_step(walker, node, &step);
	}
	return DONE;
}

static enum progress run_source(struct walker *walker, uint32_t node, uint32_t reachable_port,
				const struct source *source)
{
	const struct fabric *fabric = walker->all->context->fabric;
	enum source_scope scope = source->kind->scope;
	struct visit *visit = &walker->visits[node];
	unsigned ports = scope == EACH_PORT ? fabric->nodes[node].info.port_count + 1
					    : scope == EACH_NODE || is_switch(fabric, node);

	for (; source->kind->next_step && visit->number < ports;
	     visit->number++, visit->index = 0) {
		uint32_t port =
			scope == EACH_NODE ? reachable_port : port_of(fabric, node, visit->number);
		enum progress progress = run_port(walker, node, port, source);

		if (progress != DONE)
			return progress;
	}
	return walker->all->loads[node].in_flight ? NODE_BUSY : DONE;
}

/* A visit that waits is queued again when one of the node's SMPs ends. */
static void advance(struct walker *walker, uint32_t node)
{
	const struct dr_paths *paths = &walker->all->sender->paths;
	const struct load *load = &walker->all->loads[node];
	struct visit *visit = &walker->visits[node];
	uint32_t port = paths->nodes[node].silent ? NO_INDEX : dr_paths_port_of_node(paths, node);

	if (load->in_flight && (load->holder != walker || port == NO_INDEX))
		return;
	while (port != NO_INDEX && visit->source < walker->sources->len) {
		const struct source *source =
			&g_array_index(walker->sources, struct source, visit->source);
		enum progress progress = run_source(walker, node, port, source);

		if (progress == WINDOW_FULL)
			enqueue(walker, node, true);
		if (progress == TARGET_BUSY && !visit->parked) {
			visit->parked = true;
			g_queue_push_tail(&walker->parked, GUINT_TO_POINTER(node));
		}
		if (progress != DONE)
			return;
		visit->source++;
		visit->number = 0;
		if (source->kind->review)
			source->kind->review(source->owner, node);
	}
	restart_visit(walker, node, visit->again);
}

static struct walker *first_with_work(const struct walkers *all)
{
	for (guint i = 0; i < all->list->len && sender_has_room(all->sender); i++)
		if (((struct walker *)all->list->pdata[i])->queue.length)
			return all->list->pdata[i];
	return NULL;
}

static void drain_queues(struct walkers *all)
{
	for (struct walker *walker; (walker = first_with_work(all));) {
		uint32_t node = GPOINTER_TO_UINT(g_queue_pop_head(&walker->queue));

		sender_refresh(all->sender);
		walker->visits[node].queued = false;
		if (walker->visits[node].open)
			advance(walker, node);
	}
}

/* Parked nodes take turns, until a few in a row find that they must go on waiting. */
static void retry_parked(struct walker *walker)
{
	for (unsigned in_vain = 0; in_vain < PARKED_TRIES && walker->parked.length &&
				   sender_has_room(walker->all->sender);) {
		uint32_t node = GPOINTER_TO_UINT(g_queue_pop_head(&walker->parked));

		walker->visits[node].parked = false;
		enqueue(walker, node, true);
		drain_queues(walker->all);
		in_vain += walker->visits[node].parked;
	}
}

void walkers_pump(struct walkers *walkers)
{
	sender_refresh(walkers->sender);
	drain_queues(walkers);
	for (guint i = 0; i < walkers->list->len; i++)
		retry_parked(walkers->list->pdata[i]);
}

bool walkers_can_send(const struct walkers *walkers)
{
	return first_with_work(walkers);
}

uint64_t walkers_deadline(const struct walkers *walkers)
{
	for (guint i = 0; i < walkers->list->len && !walkers->sender->outage; i++)
		if (((struct walker *)walkers->list->pdata[i])->parked.length)
			return walkers->context->now_us + MS(1);
	return NEVER;
}

void walkers_stop(struct walkers *walkers)
{
	sender_abandon_all(walkers->sender);
	for (guint i = 0; i < walkers->list->len; i++) {
		struct walker *walker = walkers->list->pdata[i];

		INVARIANT(!walker->in_flight);
		g_queue_clear(&walker->queue);
		g_queue_clear(&walker->parked);
		walker->open_visits = 0;
		for (uint32_t node = 0; node < walkers->context->fabric->node_count; node++)
			walker->visits[node] = (struct visit){ 0 };
	}
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct walkers *all = owner;

	if (event->kind == EVENT_NODE_ARRIVED)
		all->loads[event->node].slow = false;
}

static void walker_free(void *item)
{
	struct walker *walker = item;

	g_array_unref(walker->sources);
	g_queue_clear(&walker->queue);
	g_queue_clear(&walker->parked);
	g_free(walker);
}

struct walkers *walkers_new(struct sender *sender)
{
	struct walkers *all = g_new(struct walkers, 1);

	*all = (struct walkers){ sender->context, sender,
				 g_ptr_array_new_with_free_func(walker_free) };
	sender->pacer = (struct pacer){ step_overdue, step_ended };
	CONTEXT_COLUMN(all->context, BY_NODE, all->loads);
	context_listen(all->context, on_event, all);
	return all;
}

void walkers_free(struct walkers *walkers)
{
	g_ptr_array_unref(walkers->list);
	g_free(walkers);
}

static struct walker *insert_walker(struct walkers *walkers, unsigned place)
{
	struct walker *walker = g_new(struct walker, 1);

	*walker = (struct walker){ walkers, g_array_new(FALSE, FALSE, sizeof(struct source)) };
	CONTEXT_COLUMN(walkers->context, BY_NODE, walker->visits);
	g_ptr_array_insert(walkers->list, (int)place, walker);
	return walker;
}

struct walker *walker_new(struct walkers *walkers)
{
	return insert_walker(walkers, walkers->list->len - walkers->last_count);
}

struct walker *walker_new_last(struct walkers *walkers)
{
	walkers->last_count++;
	return insert_walker(walkers, walkers->list->len);
}

void walker_set_sources(struct walker *walker, const struct source *sources, unsigned count)
{
	INVARIANT(walker_is_idle(walker));
	g_array_append_vals(g_array_set_size(walker->sources, 0), sources, count);
}

bool walker_is_visiting(const struct walker *walker, uint32_t node)
{
	return walker->visits[node].open;
}

bool walker_is_idle(const struct walker *walker)
{
	return !walker->open_visits;
}

bool walker_is_stalled(const struct walker *walker)
{
	return !walker->queue.length && !walker->parked.length &&
	       walker->in_flight == walker->overdue;
}
