#include "sm/multicast.h"

#include "routing/multicast.h"
#include "sm/core.h"
#include "sm/install.h"
#include "sm/lft.h"
#include "sm/mft.h"
#include "sm/paths.h"
#include "sm/probes.h"
#include "sm/trouble.h"

enum { BATCH_GAP_MS = 50, PRUNE_WAIT_MS = 1000 };
enum stage { IDLE, PRUNING, GROWING };

struct multicast {
	struct routes *routes;
	unsigned blocks;
	enum stage stage;
	bool redo;
	bool urgent, must_finish; /* the pass waits for the next batch, or for this one */
	GPtrArray *exits;	  /* for each MLID, a GArray of struct multicast_exit or NULL */
	GArray *waiting;	  /* switches' nodes, for the next batch */
	GArray *batch;
	uint16_t first_changed; /* taken from the SA to learn that there is work; or 0 */
	uint64_t next_batch_us, stuck_since_us;
};

static void free_exits(gpointer exits)
{
	if (exits)
		g_array_unref(exits);
}

struct multicast *multicast_new(void)
{
	struct multicast *multicast = g_new0(struct multicast, 1);

	multicast->exits = g_ptr_array_new_with_free_func(free_exits);
	multicast->stuck_since_us = NEVER;
	multicast->waiting = index_list_new();
	multicast->batch = index_list_new();
	return multicast;
}

void multicast_free(struct multicast *multicast)
{
	g_clear_pointer(&multicast->routes, routes_unref);
	g_ptr_array_unref(multicast->exits);
	g_array_unref(multicast->waiting);
	g_array_unref(multicast->batch);
	g_free(multicast);
}

unsigned multicast_blocks(const struct sm *sm)
{
	return sm->multicast->blocks;
}

static void enlist(struct sm *sm, uint32_t node)
{
	if (sm->nodes[node].multicast_waiting)
		return;
	sm->nodes[node].multicast_waiting = true;
	g_array_append_val(sm->multicast->waiting, node);
}

void multicast_review_switch(struct sm *sm, uint32_t node)
{
	if (sm->multicast->blocks && node_at(sm, node)->present && switch_at(sm, node)->info_read &&
	    mft_needs_work(sm, node))
		enlist(sm, node);
}

static void manage_blocks(struct sm *sm, unsigned blocks)
{
	if (blocks <= sm->multicast->blocks)
		return;
	sm->multicast->blocks = blocks;
	g_ptr_array_set_size(sm->multicast->exits, (int)(blocks * MFT_BLOCK_LIDS));
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++)
		multicast_review_switch(sm, sm->fabric->switches[sw].node);
}

void multicast_start(struct sm *sm)
{
	unsigned blocks = 1;

	sm->multicast->urgent = multicast_is_busy(sm);
	if (sm->multicast->blocks || sm->config->disable_multicast)
		return;
	/* A former master's groups reach as far as the tops that it set. */
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++) {
		unsigned top = sm->fabric->switches[sw].info.mft_top;

		if (top >= LID_MULTICAST_MIN && top <= sm->published.mlid_top)
			blocks = MAX(blocks, (top - LID_MULTICAST_MIN) / MFT_BLOCK_LIDS + 1);
	}
	manage_blocks(sm, blocks);
	sm->multicast->urgent = true;
}

void multicast_stop(struct sm *sm)
{
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++) {
		sm->nodes[sm->fabric->switches[sw].node].multicast_waiting = false;
		mft_free(sm, sm->fabric->switches[sw].node);
	}
	multicast_free(sm->multicast);
	sm->multicast = multicast_new();
}

void multicast_redo(struct sm *sm)
{
	sm->multicast->redo = true;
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

bool multicast_conflicts(const struct sm *sm, const struct routes *previous,
			 const struct routes *next)
{
	const struct routes *used = sm->multicast->routes;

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

void multicast_use(struct sm *sm, const struct routes *routes)
{
	struct multicast *multicast = sm->multicast;

	if (routes == multicast->routes)
		return;
	multicast->redo |= !same_trees(multicast->routes, routes);
	multicast->urgent |= multicast->redo;
	g_clear_pointer(&multicast->routes, routes_unref);
	multicast->routes = routes ? routes_ref(routes) : NULL;
}

static void find_exits(const struct sm *sm, uint16_t mlid, GArray *exits)
{
	const struct graph *graph = sm->multicast->routes->graph;
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(struct sa_member));
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct multicast_member));

	sa_group_members(sm->sa, mlid, ports);
	for (unsigned i = 0; i < ports->len; i++) {
		const struct sa_member *member = &g_array_index(ports, struct sa_member, i);
		const struct fabric_port *end = port_at(sm, member->port);
		uint32_t place = end->number ? end->peer : member->port;

		if (place == NO_INDEX)
			continue;

		struct multicast_member placed = { fabric_node_of(sm->fabric, place)->sw,
						   port_at(sm, place)->number, member->receives };

		if (placed.sw < graph->switch_count && graph->switches[placed.sw].present &&
		    graph_port(graph, placed.sw, placed.port)->cabled == NO_INDEX)
			g_array_append_val(members, placed);
	}
	if (members->len)
		multicast_tree(sm->multicast->routes, mlid,
			       (struct multicast_member *)members->data, members->len, exits);
}

static void want_exits(struct sm *sm, uint16_t mlid, const GArray *exits, bool forwards)
{
	for (unsigned i = 0; exits && i < exits->len; i++) {
		const struct multicast_exit *exit = &g_array_index(exits, struct multicast_exit, i);
		uint32_t node = sm->fabric->switches[exit->sw].node;

		mft_want(sm, node, mlid, exit->port, forwards);
		enlist(sm, node);
	}
}

static void plan_group(struct sm *sm, uint16_t mlid)
{
	struct multicast *multicast = sm->multicast;
	unsigned index = mlid - LID_MULTICAST_MIN;
	GArray *exits = g_array_new(FALSE, FALSE, sizeof(struct multicast_exit));

	manage_blocks(sm, index / MFT_BLOCK_LIDS + 1);
	if (multicast->routes)
		find_exits(sm, mlid, exits);
	want_exits(sm, mlid, multicast->exits->pdata[index], false);
	want_exits(sm, mlid, exits, true);
	free_exits(multicast->exits->pdata[index]);
	multicast->exits->pdata[index] = exits;
}

static void walk(struct sm *sm, enum stage stage)
{
	static const struct source *const prune[] = { &mft_prune_source, NULL };
	static const struct source *const grow[] = { &mft_grow_source, &mft_top_source, NULL };
	const GArray *batch = sm->multicast->batch;

	sm->multicast->stage = stage;
	sm->walkers[WALKER_MULTICAST].sources = stage == PRUNING ? prune : grow;
	for (unsigned i = 0; i < batch->len; i++)
		walker_visit(sm, WALKER_MULTICAST, index_at(batch, i));
}

static void begin_batch(struct sm *sm)
{
	struct multicast *multicast = sm->multicast;
	GArray *spare = multicast->batch;
	uint16_t mlid;

	for (unsigned i = 0; multicast->redo && i < multicast->exits->len; i++)
		if (multicast->exits->pdata[i])
			plan_group(sm, LID_MULTICAST_MIN + i);
	if (multicast->first_changed)
		plan_group(sm, multicast->first_changed);
	while (sa_take_changed_group(sm->sa, &mlid))
		plan_group(sm, mlid);
	multicast->first_changed = 0;
	multicast->redo = multicast->urgent = false;
	multicast->batch = multicast->waiting;
	multicast->waiting = g_array_set_size(spare, 0);
	for (unsigned i = 0; i < multicast->batch->len; i++)
		sm->nodes[index_at(multicast->batch, i)].multicast_waiting = false;
	walk(sm, PRUNING);
}

/* A switch that has stopped answering goes on forwarding until the next pass takes its links down.
 */
static bool has_live_mute_link(const struct sm *sm)
{
	uint32_t count = probes_are_failing(sm) ? sm->fabric->port_count : 0;

	for (uint32_t port = 0; port < count; port++)
		if (sm->ports[port].probe.mute && port_at(sm, port)->info.state == LINK_ACTIVE &&
		    paths_reach(sm, port))
			return true;
	return false;
}

/* Growth waits a moment for a switch that failed to prune, and for as long as it could loop. */
static bool holds_up_growth(struct sm *sm, uint32_t node)
{
	if (!paths_reach(sm, port_of(sm, node, 0)) || !mft_needs_pruning(sm, node))
		return false;
	if (trouble_age_us(sm, node) <= MS(PRUNE_WAIT_MS))
		return true;
	if (!lft_is_live(sm, node) || mft_is_harmless(sm, node))
		return false;
	install_isolate_if_stuck(sm, node);
	return true;
}

static bool pruning_is_complete(struct sm *sm)
{
	struct multicast *multicast = sm->multicast;
	const GArray *batch = multicast->batch;
	bool complete = !batch->len || !has_live_mute_link(sm);

	for (unsigned i = 0; i < batch->len; i++)
		complete &= !holds_up_growth(sm, index_at(batch, i));
	for (unsigned i = 0; i < batch->len && !complete; i++)
		enlist(sm, index_at(batch, i));
	multicast->stuck_since_us =
		complete ? NEVER : earliest(multicast->stuck_since_us, sm->now_us);
	return complete;
}

static bool has_work(const struct multicast *multicast)
{
	return multicast->blocks &&
	       (multicast->redo || multicast->first_changed || multicast->waiting->len);
}

void multicast_run(struct sm *sm)
{
	struct multicast *multicast = sm->multicast;

	if (!multicast->blocks || !walker_is_idle(sm, WALKER_MULTICAST))
		return;
	if (multicast->stage == PRUNING && pruning_is_complete(sm)) {
		walk(sm, GROWING);
		if (!walker_is_idle(sm, WALKER_MULTICAST))
			return;
	}
	if (multicast->stage != IDLE)
		multicast->next_batch_us = sm->now_us + MS(BATCH_GAP_MS);
	/* It may take a pass to remove what is stuck. */
	multicast->must_finish &= multicast->stage == PRUNING && multicast->waiting->len &&
				  sm->now_us - multicast->stuck_since_us <= MS(PRUNE_WAIT_MS);
	multicast->stage = IDLE;
	if (!multicast->first_changed && !sa_take_changed_group(sm->sa, &multicast->first_changed))
		multicast->first_changed = 0;
	if (!has_work(multicast))
		multicast->urgent = false;
	else if (multicast->urgent || sm->now_us >= multicast->next_batch_us) {
		multicast->must_finish |= multicast->urgent;
		begin_batch(sm);
	}
}

uint64_t multicast_deadline(const struct sm *sm)
{
	const struct multicast *multicast = sm->multicast;

	if (!multicast->blocks || !walker_is_idle(sm, WALKER_MULTICAST))
		return NEVER;
	if (multicast->stage != IDLE || multicast->urgent)
		return sm->now_us;
	return has_work(multicast) ? multicast->next_batch_us : NEVER;
}

bool multicast_is_busy(const struct sm *sm)
{
	return sm->multicast->stage != IDLE || has_work(sm->multicast);
}

bool multicast_holds_pass(const struct sm *sm)
{
	return sm->multicast->blocks && (sm->multicast->urgent || sm->multicast->must_finish);
}

bool multicast_is_stuck(const struct sm *sm)
{
	return sm->multicast->stuck_since_us != NEVER;
}
