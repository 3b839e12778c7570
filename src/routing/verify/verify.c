#include "routing/verify/verify.h"

#include "routing/verify/vl_graph.h"

enum { LOOP_LINKS_NAMED = 16, PEELINGS_MAX = 16 };

typedef uint32_t next_vertex(const void *data, uint32_t vertex, uint32_t after);

struct visit {
	uint32_t vertex, last_tried;
};

static void report(struct verdict *verdict, char *problem)
{
	if (verdict->problem)
		g_free(problem);
	else
		verdict->problem = problem;
}

static char *describe_loop(const struct net *net, const struct visit *loop, uint32_t length)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "a credit loop runs through %u links:", length);
	for (uint32_t i = 0; i < MIN(length, LOOP_LINKS_NAMED); i++) {
		const struct channel *channel = &net->channels[loop[i].vertex % net->channel_count];

		g_string_append(text, i ? " -> " : " ");
		graph_append_port(net->graph, net->nodes[channel->from].sw, channel->port, text);
		if (loop[i].vertex >= net->channel_count)
			g_string_append_printf(text, " VL %u", loop[i].vertex / net->channel_count);
	}
	if (length > LOOP_LINKS_NAMED)
		g_string_append(text, " -> ...");
	return g_string_free(text, false);
}

/* The shortest cycle through a vertex that is on one, which is easier to read than the first. */
static uint32_t shortest_cycle(uint32_t count, next_vertex *next, const void *data, uint32_t start,
			       struct visit *loop)
{
	g_autofree uint32_t *before = g_new(uint32_t, count);
	g_autofree uint32_t *queue = g_new(uint32_t, count + 1);
	uint32_t tail = 0, length = 0, vertex = start;

	memset(before, 0xff, count * sizeof(*before));
	queue[tail++] = start;
	for (uint32_t head = 0; head < tail && before[start] == NO_INDEX; head++) {
		for (uint32_t to = next(data, queue[head], NO_INDEX); to != NO_INDEX;
		     to = next(data, queue[head], to)) {
			if (before[to] == NO_INDEX) {
				before[to] = queue[head];
				queue[tail++] = to;
			}
		}
	}
	INVARIANT(before[start] != NO_INDEX);
	do
		queue[length++] = vertex = before[vertex];
	while (vertex != start);
	for (uint32_t i = 0; i < length; i++)
		loop[i].vertex = queue[length - 1 - i];
	return length;
}

static void check_cycles(const struct net *net, uint32_t count, next_vertex *next, const void *data,
			 struct verdict *verdict)
{
	enum { UNSEEN, OPEN, DONE };
	g_autofree uint8_t *state = g_new0(uint8_t, count + 1);
	g_autofree struct visit *stack = g_new(struct visit, count + 1);
	uint32_t depth = 0;

	for (uint32_t start = 0; start < count; start++) {
		if (state[start] == UNSEEN)
			stack[depth++] = (struct visit){ start, NO_INDEX };
		while (depth) {
			struct visit *top = &stack[depth - 1];
			uint32_t to = top->last_tried = next(data, top->vertex, top->last_tried);

			state[top->vertex] = to == NO_INDEX ? DONE : OPEN;
			if (to == NO_INDEX) {
				depth--;
			} else if (state[to] == UNSEEN) {
				stack[depth++] = (struct visit){ to, NO_INDEX };
			} else if (state[to] == OPEN) {
				uint32_t length = shortest_cycle(count, next, data, to, stack);

				verdict->credit_loop = true;
				report(verdict, describe_loop(net, stack, length));
				return;
			}
		}
	}
}

static uint32_t count_strays(const struct survey *survey, unsigned lid)
{
	uint32_t count = 0;

	for (uint32_t node = 0; node < survey->net->node_count; node++)
		count += !survey_arrives(survey, node, lid) &&
			 survey_is_needed(survey->net, node, lid);
	return count;
}

static void check_delivery(const struct net *net, const struct survey *survey,
			   struct verdict *verdict)
{
	unsigned circling = 0, stray = 0;

	for (unsigned lid = net->graph->lid_top + 1; lid-- > 0;) {
		if (lid_set_has(survey->faults, lid)) {
			verdict->unreachable += count_strays(survey, lid);
			stray = lid;
		}
		if (lid_set_has(survey->circles, lid)) {
			verdict->forwarding_loops++;
			circling = lid;
		}
	}
	if (verdict->forwarding_loops)
		report(verdict, g_strdup_printf("LID %u is forwarded in a circle", circling));
	if (stray) {
		const char *name = net_owner(net, stray)->name;

		report(verdict,
		       g_strdup_printf("LID %u (\"%s\") is not reached from %u of %u switches",
				       stray, name ? name : "", count_strays(survey, stray),
				       net->node_count));
	}
}

/* Marks both directions of a tree's links. False unless it is one tree that holds every adapter. */
static bool read_tree(const struct net *net, const uint8_t *ports, bool *in_tree)
{
	g_autofree uint32_t *queue = g_new(uint32_t, net->node_count);
	uint32_t tail = 0, members = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		unsigned port = ports[net->nodes[node].sw];

		members += port != LFT_DROP || net->nodes[node].adapters;
		if (port == 0 && !tail)
			queue[tail++] = node;
	}
	for (uint32_t head = 0; head < tail; head++) {
		FOR_CHANNELS(down, net, queue[head]) {
			const struct channel *up = &net->channels[net->channels[down].reverse];

			if (ports[net->nodes[up->from].sw] == up->port) {
				in_tree[down] = in_tree[net->channels[down].reverse] = true;
				queue[tail++] = up->from;
			}
		}
	}
	return tail == members;
}

static void add_tree_turns(const struct net *net, const bool *in_tree, struct turns *turns)
{
	for (uint32_t in = 0; in < net->channel_count; in++) {
		if (!in_tree[in])
			continue;
		FOR_CHANNELS(out, net, net->channels[in].to)
			if (in_tree[out] && out != net->channels[in].reverse)
				turns_add(turns, in, out);
	}
}

/* Adds the trees' dependencies to `vls`, or if that is NULL to `turns`. */
static void check_trees(const struct net *net, const struct routes *routes, struct turns *turns,
			struct vl_graph *vls, struct verdict *verdict)
{
	verdict->broken_tree = !routes->tree_count;
	for (uint32_t tree = 0; tree < routes->tree_count; tree++) {
		g_autofree bool *in_tree = g_new0(bool, net->channel_count + 1);
		const uint8_t *ports = routes->tree_ports + (size_t)tree * net->graph->switch_count;

		verdict->broken_tree |= !read_tree(net, ports, in_tree);
		if (vls)
			vl_graph_add_tree(vls, routes->vls, in_tree);
		else
			add_tree_turns(net, in_tree, turns);
	}
}

static void check_vls(const struct routes *routes, struct vl_graph *vls, struct verdict *verdict)
{
	check_trees(vls->net, routes, NULL, vls, verdict);
	verdict->unreachable += vls->discarded;
	if (vls->discarded)
		report(verdict, g_strdup("SL2VL sends traffic to a VL that its link does not run"));
	check_cycles(vls->net, vls->vls * vls->net->channel_count, vl_graph_next, vls, verdict);
}

static uint32_t next_turn(const void *data, uint32_t vertex, uint32_t after)
{
	return turns_next(data, vertex, after);
}

/*
 * A quick proof that turns hold no cycle, where chains of them are short, as in a tree: channels
 * that turn into none that is left are taken away until none is left.
 */
static bool peels_away(const struct turns *turns)
{
	const struct net *net = turns->net;
	g_autofree uint64_t *gone = g_new0(uint64_t, net->node_count); /* by ordinal */
	bool some_left = true;

	for (unsigned round = 0; turns->words == 1 && some_left && round < PEELINGS_MAX; round++) {
		some_left = false;
		for (uint32_t in = 0; in < net->channel_count; in++) {
			const struct channel *channel = &net->channels[in];
			bool stays = turns->bits[in] & ~gone[channel->to];

			gone[channel->from] |= (uint64_t)!stays << channel->ordinal;
			some_left |= stays;
		}
	}
	return !some_left;
}

bool verify_on_net(const struct net *net, const struct routes *routes,
		   const struct verified_tables *verified, unsigned threads,
		   struct verdict *verdict, struct verified_tables *learnt)
{
	struct vl_graph *vls = NULL;
	struct survey survey;

	*verdict = (struct verdict){ 0 };
	if (!net->node_count)
		return true;

	bool partial = survey_incremental(verified, &survey, net, &routes->lfts,
					  (struct survey_options){ .threads = threads });

	check_delivery(net, &survey, verdict);
	if (!routes->vls) {
		check_trees(net, routes, survey.turns, NULL, verdict);
		if (!peels_away(survey.turns))
			check_cycles(net, net->channel_count, next_turn, survey.turns, verdict);
	} else if (!verdict->problem) {
		vls = vl_graph_new(net, routes, verified);
		check_vls(routes, vls, verdict);
	}
	if (verdict->broken_tree)
		report(verdict, g_strdup("no multicast tree joins all adapters"));

	/* The loop may run through a turn that only the verified tables took. */
	bool doubtful = partial && verdict->credit_loop;

	if (learnt && !verdict->problem)
		*learnt = (struct verified_tables){ (struct net *)net, routes,
						    g_steal_pointer(&survey.turns),
						    g_steal_pointer(&vls) };
	vl_graph_free(vls);
	survey_clear(&survey);
	if (!doubtful)
		return !verdict->problem;
	verdict_clear(verdict);
	return verify_on_net(net, routes, NULL, threads, verdict, learnt);
}

void verified_tables_clear(struct verified_tables *verified)
{
	turns_free(verified->turns);
	vl_graph_free(verified->vls);
	*verified = (struct verified_tables){ 0 };
}

bool verify_routes(const struct routes *routes, unsigned threads, struct verdict *verdict)
{
	struct net *net = net_new(routes->graph);
	bool sound = verify_on_net(net, routes, NULL, threads, verdict, NULL);

	net_free(net);
	return sound;
}

void verdict_clear(struct verdict *verdict)
{
	g_free(verdict->problem);
	*verdict = (struct verdict){ 0 };
}
