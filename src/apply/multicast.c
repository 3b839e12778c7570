#include "apply/multicast.h"

#include "apply/tables/mft.h"
#include "routing/multicast.h"
#include "sa/sa.h"

enum { BATCH_GAP_MS = 50, PRUNE_WAIT_MS = 1000 };

static struct mfts *tables_of(const struct multicast *multicast)
{
	return multicast->mft->own;
}

static void free_exits(gpointer exits)
{
	if (exits)
		g_array_unref(exits);
}

static void enlist(struct multicast *multicast, uint32_t node)
{
	if (!multicast->is_waiting[node])
		g_array_append_val(multicast->waiting, node);
	multicast->is_waiting[node] = true;
}

/* Takes a switch into the next batch if it needs anything. */
static void review_switch(struct multicast *multicast, uint32_t node)
{
	const struct ledger *ledger = multicast->ledger;

	if (tables_of(multicast)->blocks && is_switch(ledger->fabric, node) &&
	    ledger->fabric->nodes[node].present && survey_switch(ledger->survey, node)->info_read &&
	    mft_needs_work(multicast->mft, node))
		enlist(multicast, node);
}

static void stop(struct multicast *multicast)
{
	FOR_INDICES(node, multicast->waiting)
		multicast->is_waiting[node] = false;
	g_array_set_size(multicast->waiting, 0);
	g_ptr_array_set_size(multicast->exits, 0);
	g_clear_pointer(&multicast->routes, routes_unref);
	tables_of(multicast)->blocks = multicast->first_changed = 0;
	multicast->stage = MULTICAST_IDLE;
	multicast->redo = multicast->urgent = multicast->must_finish = false;
	multicast->stuck_since_us = NEVER;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct multicast *multicast = owner;

	if (event->kind == EVENT_NODE_READ)
		review_switch(multicast, event->node);
	else if (event->kind == EVENT_NODE_ARRIVED || event->kind == EVENT_NODE_LEFT)
		multicast->redo |= is_switch(multicast->ledger->fabric, event->node);
	else if (event->kind == EVENT_WRITING_ENDED)
		stop(multicast);
}

void multicast_init(struct multicast *multicast, struct ledger *ledger, struct walker *walker)
{
	*multicast = (struct multicast){ ledger,
					 ledger_table(ledger, &mft_table),
					 walker,
					 .exits = g_ptr_array_new_with_free_func(free_exits),
					 .waiting = indices_new(),
					 .batch = indices_new(),
					 .stuck_since_us = NEVER };
	ledger_table(ledger, &mft_top_table);
	CONTEXT_COLUMN(ledger->context, BY_NODE, multicast->is_waiting);
	context_listen(ledger->context, on_event, multicast);
}

void multicast_clear(struct multicast *multicast)
{
	g_clear_pointer(&multicast->routes, routes_unref);
	g_ptr_array_unref(multicast->exits);
	g_array_unref(multicast->waiting);
	g_array_unref(multicast->batch);
}

static void manage_blocks(struct multicast *multicast, unsigned blocks)
{
	if (blocks <= tables_of(multicast)->blocks)
		return;
	tables_of(multicast)->blocks = blocks;
	g_ptr_array_set_size(multicast->exits, (int)(blocks * MFT_BLOCK_LIDS));
	FOR_SWITCHES(node, multicast->ledger->fabric)
		review_switch(multicast, node);
}

void multicast_start(struct multicast *multicast)
{
	const struct ledger *ledger = multicast->ledger;
	unsigned blocks = 1;

	multicast->urgent = multicast_is_busy(multicast);
	if (tables_of(multicast)->blocks || table_config(multicast->mft)->disable_multicast)
		return;
	/* A former master's groups reach as far as the tops that it set. */
	FOR_SWITCHES(node, ledger->fabric) {
		unsigned top = switch_info_of(ledger->fabric, node)->mft_top;

		if (top >= LID_MULTICAST_MIN && top <= ledger->published->mlid_top)
			blocks = MAX(blocks, (top - LID_MULTICAST_MIN) / MFT_BLOCK_LIDS + 1);
	}
	manage_blocks(multicast, blocks);
	multicast->urgent = true;
}

static bool same_trees(const struct routes *a, const struct routes *b)
{
	if (!a || !b)
		return a == b;

	size_t size = (size_t)a->tree_count * a->graph->switch_count;

	if (a->tree_count != b->tree_count || a->graph->switch_count != b->graph->switch_count ||
	    (size && memcmp(a->tree_ports, b->tree_ports, size) != 0))
		return false;
	for (size_t i = 0; i < size; i++) {
		uint32_t sw = i % a->graph->switch_count;

		if (a->tree_ports[i] == LFT_DROP || !a->tree_ports[i])
			continue;

		const struct graph_port *left = graph_port(a->graph, sw, a->tree_ports[i]);
		const struct graph_port *right = graph_port(b->graph, sw, a->tree_ports[i]);

		if (left->peer != right->peer || left->peer_port != right->peer_port)
			return false;
	}
	return true;
}

bool multicast_conflicts(const struct multicast *multicast, const struct routes *previous,
			 const struct routes *next)
{
	const struct routes *used = multicast->routes;

	if (!used)
		return false;
	if (!same_trees(used, previous) || routes_multicast_sls(used) & ~routes_multicast_sls(next))
		return true;
	/* A tree must not follow a cable that now leads elsewhere. */
	for (uint32_t port = 0; port < MIN(used->graph->port_count, next->graph->port_count);
	     port++) {
		const struct graph_port *old = &used->graph->ports[port],
					*now = &next->graph->ports[port];

		if (now->cabled != NO_INDEX &&
		    (old->endpoint != NO_INDEX ||
		     (old->peer != NO_INDEX &&
		      (old->peer != now->cabled || old->peer_port != now->peer_port))))
			return true;
	}
	return false;
}

void multicast_use(struct multicast *multicast, const struct routes *routes)
{
	if (routes == multicast->routes)
		return;
	multicast->redo |= !same_trees(multicast->routes, routes);
	multicast->urgent |= multicast->redo;
	g_clear_pointer(&multicast->routes, routes_unref);
	multicast->routes = routes_ref(routes);
}

static void find_exits(const struct multicast *multicast, uint16_t mlid, GArray *exits)
{
	const struct fabric *fabric = multicast->ledger->fabric;
	const struct graph *graph = multicast->routes->graph;
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(struct sa_member));
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct multicast_member));

	sa_group_members(multicast->ledger->sa, mlid, ports);
	for (unsigned i = 0; i < ports->len; i++) {
		const struct sa_member *member = &g_array_index(ports, struct sa_member, i);
		const struct fabric_port *end = &fabric->ports[member->port];
		uint32_t place = end->number ? end->peer : member->port;

		if (place == NO_INDEX)
			continue;

		struct multicast_member placed = { fabric_node_of(fabric, place)->sw,
						   fabric->ports[place].number, member->receives };

		if (placed.sw < graph->switch_count && graph->switches[placed.sw].present &&
		    graph_port(graph, placed.sw, placed.port)->cabled == NO_INDEX)
			g_array_append_val(members, placed);
	}
	if (members->len)
		multicast_tree(multicast->routes, mlid, (struct multicast_member *)members->data,
			       members->len, exits);
}

static void want_exits(struct multicast *multicast, uint16_t mlid, const GArray *exits,
		       bool forwards)
{
	for (unsigned i = 0; exits && i < exits->len; i++) {
		const struct multicast_exit *exit = &g_array_index(exits, struct multicast_exit, i);
		uint32_t node = multicast->ledger->fabric->switches[exit->sw].node;

		mft_want(multicast->mft, node, mlid, exit->port, forwards);
		enlist(multicast, node);
	}
}

static void plan_group(struct multicast *multicast, uint16_t mlid)
{
	unsigned index = mlid - LID_MULTICAST_MIN;
	GArray *exits = g_array_new(FALSE, FALSE, sizeof(struct multicast_exit));

	manage_blocks(multicast, index / MFT_BLOCK_LIDS + 1);
	if (multicast->routes)
		find_exits(multicast, mlid, exits);
	want_exits(multicast, mlid, multicast->exits->pdata[index], false);
	want_exits(multicast, mlid, exits, true);
	free_exits(multicast->exits->pdata[index]);
	multicast->exits->pdata[index] = exits;
}

static void walk(struct multicast *multicast, bool pruning)
{
	const struct source sources[] = {
		table_writer(multicast->mft),
		table_writer(ledger_table(multicast->ledger, &mft_top_table)),
	};

	multicast->stage = pruning ? MULTICAST_PRUNING : MULTICAST_GROWING;
	tables_of(multicast)->pruning = pruning;
	walker_set_sources(multicast->walker, sources, pruning ? 1 : 2);
	FOR_INDICES(node, multicast->batch)
		walker_visit(multicast->walker, node);
}

static void begin_batch(struct multicast *multicast)
{
	GArray *spare = multicast->batch;
	uint16_t mlid;

	for (unsigned i = 0; multicast->redo && i < multicast->exits->len; i++)
		if (multicast->exits->pdata[i])
			plan_group(multicast, LID_MULTICAST_MIN + i);
	if (multicast->first_changed)
		plan_group(multicast, multicast->first_changed);
	while (sa_take_changed_group(multicast->ledger->sa, &mlid))
		plan_group(multicast, mlid);
	multicast->first_changed = 0;
	multicast->redo = multicast->urgent = false;
	multicast->batch = multicast->waiting;
	multicast->waiting = g_array_set_size(spare, 0);
	FOR_INDICES(node, multicast->batch)
		multicast->is_waiting[node] = false;
	walk(multicast, true);
}

/* Growth waits a moment for a switch that failed to prune, and for as long as it could loop. */
static bool holds_up_growth(struct multicast *multicast, uint32_t node)
{
	const struct ledger *ledger = multicast->ledger;

	if (!dr_paths_reach_node(ledger->survey->paths, node) ||
	    !mft_needs_pruning(multicast->mft, node))
		return false;
	if (failing_age_us(ledger->agenda->failing, node) <= MS(PRUNE_WAIT_MS))
		return true;
	if (!survey_switch_is_live(ledger->survey, node) || mft_is_harmless(multicast->mft, node))
		return false;
	takedown_if_stuck(ledger->takedown, node);
	return true;
}

/* A switch that has stopped answering goes on forwarding until a pass takes its links down. */
static bool pruning_is_complete(struct multicast *multicast)
{
	const struct ledger *ledger = multicast->ledger;
	bool complete = !multicast->batch->len || !probes_see_live_mute_link(ledger->reads->probes);

	FOR_INDICES(node, multicast->batch)
		complete &= !holds_up_growth(multicast, node);
	multicast->stuck_since_us =
		complete ? NEVER : earliest(multicast->stuck_since_us, ledger->context->now_us);
	if (!complete)
		FOR_INDICES(node, multicast->batch)
			enlist(multicast, node);
	return complete;
}

static bool has_work(const struct multicast *multicast)
{
	return tables_of(multicast)->blocks &&
	       (multicast->redo || multicast->first_changed || multicast->waiting->len);
}

void multicast_run(struct multicast *multicast)
{
	uint64_t now_us = multicast->ledger->context->now_us;

	if (!tables_of(multicast)->blocks || !walker_is_idle(multicast->walker))
		return;
	if (multicast->stage == MULTICAST_PRUNING && pruning_is_complete(multicast)) {
		walk(multicast, false);
		if (!walker_is_idle(multicast->walker))
			return;
	}
	if (multicast->stage != MULTICAST_IDLE)
		multicast->next_batch_us = now_us + MS(BATCH_GAP_MS);
	/* It may take a pass to remove what is stuck. */
	multicast->must_finish &= multicast->stage == MULTICAST_PRUNING &&
				  multicast->waiting->len &&
				  now_us - multicast->stuck_since_us <= MS(PRUNE_WAIT_MS);
	multicast->stage = MULTICAST_IDLE;
	if (!multicast->first_changed &&
	    !sa_take_changed_group(multicast->ledger->sa, &multicast->first_changed))
		multicast->first_changed = 0;
	if (!has_work(multicast)) {
		multicast->urgent = false;
	} else if (multicast->urgent || now_us >= multicast->next_batch_us) {
		multicast->must_finish |= multicast->urgent;
		begin_batch(multicast);
	}
}

uint64_t multicast_deadline(const struct multicast *multicast)
{
	if (!tables_of(multicast)->blocks || !walker_is_idle(multicast->walker))
		return NEVER;
	if (multicast->stage != MULTICAST_IDLE || multicast->urgent)
		return multicast->ledger->context->now_us;
	return has_work(multicast) ? multicast->next_batch_us : NEVER;
}

bool multicast_is_busy(const struct multicast *multicast)
{
	return multicast->stage != MULTICAST_IDLE || has_work(multicast);
}

bool multicast_holds_pass(const struct multicast *multicast)
{
	return tables_of(multicast)->blocks && (multicast->urgent || multicast->must_finish);
}

bool multicast_is_stuck(const struct multicast *multicast)
{
	return multicast->stuck_since_us != NEVER;
}
