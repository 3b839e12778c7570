/* The part of the audit that holds after every single write: no loop of packets or of credits. */
#include "sim/vports.h"
#include "support/audit.h"

enum { VLS = 16 };

/* A channel is a port's output VL. It waits for the channels that its packets go on to. */
struct wait {
	uint32_t channel, next; /* the next wait of the same channel, plus 1 */
};

struct walker {
	const struct audit *audit;
	const struct sim *sim;
	const struct sim_node *nodes;
	const struct sim_port *ports;
	uint32_t node_count, port_count;
	uint32_t *visit, visits; /* by port */
	uint32_t *first_wait;	 /* by channel, plus 1; NULL if waits are not wanted */
	GArray *waits;
	GArray *receivers; /* or NULL */
};

static struct walker walker_new(const struct audit *audit)
{
	const struct sim *sim = audit->sim;

	return (struct walker){ audit,
				sim,
				sim_node(sim, 0),
				sim_port(sim, 0),
				sim_node_count(sim),
				sim_port_count(sim),
				g_new0(uint32_t, sim_port_count(sim)) };
}

static void walker_clear(struct walker *walker)
{
	g_free(walker->visit);
	g_free(walker->first_wait);
	if (walker->waits)
		g_array_unref(walker->waits);
}

#define AUTO_WALKER __attribute__((cleanup(walker_clear))) struct walker

static const struct sim_node *node_of(const struct walker *walker, uint32_t port)
{
	return &walker->nodes[walker->ports[port].node];
}

static bool on_switch(const struct walker *walker, uint32_t port)
{
	return node_of(walker, port)->info.type == NODE_SWITCH;
}

/* An Active port sends, and an Armed one already receives. */
static bool sends(const struct walker *walker, uint32_t port)
{
	const bool *ignored = walker->audit->ignored_nodes;

	return walker->ports[port].number && walker->ports[port].info.state == LINK_ACTIVE &&
	       !(ignored && ignored[walker->ports[port].node]);
}

static uint32_t exit_for(const struct walker *walker, const struct sim_node *node, unsigned lid)
{
	unsigned number = node->info.type == NODE_SWITCH ? sim_lft(node, lid) : LFT_DROP;

	return number <= node->info.port_count && sends(walker, node->first_port + number)
		       ? node->first_port + number
		       : NO_INDEX;
}

static void add_wait(struct walker *walker, uint32_t channel, uint32_t on)
{
	if (!walker->first_wait || channel == NO_INDEX)
		return;

	const struct wait *waits = (const struct wait *)walker->waits->data;

	for (uint32_t i = walker->first_wait[channel]; i; i = waits[i - 1].next)
		if (waits[i - 1].channel == on)
			return;
	g_array_append_val(walker->waits, ((struct wait){ on, walker->first_wait[channel] }));
	walker->first_wait[channel] = walker->waits->len;
}

/* NO_INDEX if the packet is discarded for want of a VL. */
static uint32_t channel_of(const struct walker *walker, uint32_t in, uint32_t out, unsigned sl)
{
	unsigned vl = sl2vl_vl(sim_sl2vl(walker->sim, out, walker->ports[in].number), sl);

	return vl < vl_code_count(walker->ports[out].info.operational_vls) ? out * VLS + vl
									   : NO_INDEX;
}

/* Follows a multicast packet that came in by a port. Returns a port it reaches twice, if any. */
static uint32_t flood(struct walker *walker, uint32_t in, uint32_t channel, uint16_t mlid,
		      unsigned sl)
{
	const struct sim_node *node = node_of(walker, in);

	if (walker->visit[in] == walker->visits)
		return in;
	walker->visit[in] = walker->visits;
	if (walker->receivers && (!on_switch(walker, in) || sim_mft(node, mlid, 0)))
		g_array_append_vals(walker->receivers, &(uint32_t){ sim_end_port(walker->sim, in) },
				    1);
	for (unsigned number = 1; on_switch(walker, in) && number <= node->info.port_count;
	     number++) {
		uint32_t out = node->first_port + number;

		if (out == in || !sends(walker, out) || !sim_mft(node, mlid, number))
			continue;

		uint32_t next = channel_of(walker, in, out, sl);

		if (next == NO_INDEX)
			continue;
		add_wait(walker, channel, next);

		uint32_t twice = flood(walker, walker->ports[out].peer, next, mlid, sl);

		if (twice != NO_INDEX)
			return twice;
	}
	return NO_INDEX;
}

GArray *audit_multicast_receivers(const struct sim *sim, uint32_t source, uint16_t mlid)
{
	struct audit audit = { .sim = sim };
	AUTO_WALKER walker = walker_new(&audit);

	walker.receivers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	walker.visits++;
	if (on_switch(&walker, source))
		flood(&walker, source, NO_INDEX, mlid, 0);
	else if (sends(&walker, source))
		flood(&walker, walker.ports[source].peer, NO_INDEX, mlid, 0);
	return walker.receivers;
}

/* From every adapter, to every group. */
static char *flood_all(struct walker *walker)
{
	const struct audit *audit = walker->audit;
	uint32_t groups = 0;

	for (uint32_t node = 0; node < walker->node_count; node++)
		groups = MAX(groups, walker->nodes[node].mft_room);
	for (unsigned mlid = LID_MULTICAST_MIN; mlid < LID_MULTICAST_MIN + groups; mlid++) {
		unsigned sl = audit->group_sl ? audit->group_sl(audit->context, mlid) : 0;

		for (uint32_t port = 0; port < walker->port_count; port++) {
			if (on_switch(walker, port) || !sends(walker, port))
				continue;
			walker->visits++;

			uint32_t twice =
				flood(walker, walker->ports[port].peer, NO_INDEX, mlid, sl);

			if (twice != NO_INDEX)
				return audit_complain(walker->sim, twice,
						      "gets packets for MLID 0x%x twice", mlid);
		}
	}
	return NULL;
}

/* A switch never sends a packet back by the port it came in by, but two may still point at each
 * other, and that counts. */
static char *find_circle(struct walker *walker, unsigned lid)
{
	uint32_t first_walk = walker->visits + 1;

	for (uint32_t start = 0; start < walker->node_count; start++) {
		uint32_t walk = ++walker->visits;
		uint32_t out = exit_for(walker, &walker->nodes[start], lid);

		for (; out != NO_INDEX && walker->visit[out] < first_walk;
		     out = exit_for(walker, node_of(walker, walker->ports[out].peer), lid))
			walker->visit[out] = walk;
		if (out != NO_INDEX && walker->visit[out] == walk)
			return audit_complain(walker->sim, out,
					      "is on a forwarding loop for LID %u", lid);
	}
	return NULL;
}

char *audit_forwarding_loops(const struct audit *audit)
{
	AUTO_WALKER walker = walker_new(audit);
	char *complaint = NULL;
	unsigned top = 0;

	for (uint32_t node = 0; node < walker.node_count; node++)
		top = MAX(top, walker.nodes[node].sw.lft_top);
	for (unsigned lid = 1; lid <= top && !complaint; lid++)
		complaint = find_circle(&walker, lid);
	return complaint ? complaint : flood_all(&walker);
}

/* A guest is reached on the SL of its host, whose LID is `sl_lid`. */
static void follow(struct walker *walker, uint32_t source, uint16_t lid, uint16_t sl_lid)
{
	const struct audit *audit = walker->audit;
	unsigned sl = audit->path_sl ? audit->path_sl(audit->context, source, sl_lid) : 0;
	uint32_t in = walker->ports[source].peer, channel = NO_INDEX;

	for (unsigned hops = 0; hops <= walker->node_count; hops++) {
		uint32_t out = exit_for(walker, node_of(walker, in), lid);
		uint32_t next = out == NO_INDEX ? NO_INDEX : channel_of(walker, in, out, sl);

		if (next == NO_INDEX)
			return;
		add_wait(walker, channel, next);
		channel = next;
		in = walker->ports[out].peer;
	}
}

/* After a merge, a guest may hold a switch's LID until it gets another. The packets go there. */
static bool is_lid_of_a_switch(const struct walker *walker, const uint32_t *parts, uint32_t part,
			       uint16_t lid)
{
	for (uint32_t node = 0; node < walker->node_count; node++)
		if (parts[node] == part &&
		    walker->ports[walker->nodes[node].first_port].info.lid == lid)
			return true;
	return false;
}

static void follow_to_port(struct walker *walker, const uint32_t *parts, uint32_t source,
			   const struct sim_port *goal)
{
	for (unsigned lid = goal->info.lid; lid < goal->info.lid + BIT(goal->info.lmc); lid++)
		follow(walker, source, lid, lid);
	for (guint index = 1; goal->vports && index < goal->vports->by_index->len; index++) {
		const struct sim_vport *guest = goal->vports->by_index->pdata[index];

		if (guest && guest->info.lid &&
		    !is_lid_of_a_switch(walker, parts, parts[walker->ports[goal->peer].node],
					guest->info.lid))
			follow(walker, source, guest->info.lid, goal->info.lid);
	}
}

/* Numbers the parts that sending links join, since each part may use the same LIDs. */
static void mark_part(const struct walker *walker, uint32_t *parts, uint32_t index, uint32_t part)
{
	const struct sim_node *node = &walker->nodes[index];

	if (parts[index] || node->info.type != NODE_SWITCH)
		return;
	parts[index] = part;
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->info.port_count;
	     port++) {
		uint32_t peer = walker->ports[port].peer;

		if (peer != NO_INDEX && (sends(walker, port) || sends(walker, peer)))
			mark_part(walker, parts, walker->ports[peer].node, part);
	}
}

static void follow_all(struct walker *walker)
{
	g_autofree uint32_t *parts = g_new0(uint32_t, walker->node_count);
	g_autofree struct {
		uint32_t port, part;
	} *hosts = g_malloc_n(walker->port_count, sizeof(*hosts));
	uint32_t count = 0;

	for (uint32_t node = 0; node < walker->node_count; node++)
		mark_part(walker, parts, node, node + 1);
	for (uint32_t port = 0; port < walker->port_count; port++) {
		if (on_switch(walker, port) || !sends(walker, port) ||
		    !walker->ports[port].info.lid)
			continue;
		hosts[count].port = port;
		hosts[count++].part = parts[walker->ports[walker->ports[port].peer].node];
	}
	for (uint32_t to = 0; to < count; to++)
		for (uint32_t from = 0; from < count; from++)
			if (from != to && hosts[from].part == hosts[to].part)
				follow_to_port(walker, parts, hosts[from].port,
					       &walker->ports[hosts[to].port]);
}

enum { UNSEEN, OPEN, CLOSED };

/* Depth first. Returns a channel that waits for itself, or NO_INDEX. */
static uint32_t find_cycle(const struct walker *walker, uint8_t *marks, uint32_t channel)
{
	const struct wait *waits = (const struct wait *)walker->waits->data;

	if (marks[channel] != UNSEEN)
		return marks[channel] == OPEN ? channel : NO_INDEX;
	marks[channel] = OPEN;
	for (uint32_t i = walker->first_wait[channel]; i; i = waits[i - 1].next) {
		uint32_t found = find_cycle(walker, marks, waits[i - 1].channel);

		if (found != NO_INDEX)
			return found;
	}
	marks[channel] = CLOSED;
	return NO_INDEX;
}

char *audit_credit_loops(const struct audit *audit)
{
	AUTO_WALKER walker = walker_new(audit);
	g_autofree uint8_t *marks = g_new0(uint8_t, walker.port_count * VLS);

	walker.first_wait = g_new0(uint32_t, walker.port_count * VLS);
	walker.waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
	follow_all(&walker);

	char *complaint = flood_all(&walker);

	for (guint i = 0; i < walker.waits->len && !complaint; i++) {
		uint32_t found = find_cycle(&walker, marks,
					    g_array_index(walker.waits, struct wait, i).channel);

		if (found != NO_INDEX)
			complaint = audit_complain(audit->sim, found / VLS,
						   "is on a credit loop on VL %u", found % VLS);
	}
	return complaint;
}
