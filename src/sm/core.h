/*
 * The reconciler's state, shared by the files of this folder and by nothing else.
 * What devices said is in the fabric; here is how far it can be trusted and what is left to do,
 * in arrays that run parallel to the fabric's.
 */
#pragma once

#include "perf/perf.h"
#include "sa/sa.h"
#include "sm/sm.h"
#include "sm/walker.h"

/* A read clears only a doubt that was raised before the read was sent. */
enum freshness { STALE, READING, FRESH };

/* What it takes to find out what is behind a port. */
struct probe_state {
	enum freshness peer;
	uint32_t claim;	   /* the port that last answered here, if the link is not recorded */
	uint32_t claimant; /* a port whose probe landed here: a hint of what is behind */
	uint32_t asked, answered; /* serial numbers, for settling rival claims */
	uint8_t strikes, disputes;
	bool failed; /* and it is not yet known whether the link or the way here is to blame */
	bool due, mute, duplicate;
	bool strayed;	 /* a reply's return path was at odds with the recorded link */
	bool misreports; /* and yet a probe confirmed the link, so return paths say nothing here */
	bool runs_manager; /* the disputed device behind it does */
	uint64_t failing_since_us, retry_us;
};

struct port_state {
	uint32_t epoch; /* rises at each reset, which voids the SMPs in flight */
	enum freshness info;
	struct probe_state probe;
	bool distrusted; /* its switch saw a link change: unless it is Active, it was reset */
	bool set_by_us, reregister, bounce, disable;
	bool may_be_active; /* it was told to be, and has not shown its state since */
	bool pkeys_ready;
	bool pkeys_confirmed; /* its state was read again after its P_Keys */
	bool vendor_known, has_aliases;
	uint8_t vlarb_known; /* a bit for each block */
	uint8_t lmc;
	uint16_t lid;		/* planned */
	uint32_t aliases_known; /* a bit for each block */
	uint64_t pkeys_known;	/* likewise */
	uint32_t qos_serial;	/* the plan_serial for which its QoS tables are confirmed */
	uint64_t *sl2vl_known;	/* a bit for each input port; NULL for none */
	struct vendor_port_info *vendor;
	uint64_t tolerated; /* a hash of a difference that a Set could not remove */
	uint64_t m_key;	    /* of an end port, if m_key_known */
	bool m_key_known;
};

struct trouble {
	uint64_t since_us, retry_us;
	uint8_t tries;
	bool open, failed_again, timed_out;
};

struct node_state {
	uint32_t via; /* a switch's port that directed routes enter by; NO_INDEX if none does */
	enum freshness description, identity;
	struct visit visits[WALKERS];
	uint8_t in_flight, holder; /* SMPs awaited, all for one walker */
	uint8_t probed;		   /* SMPs from its neighbours that will land on it */
	bool slow;		   /* it was once late, and gets one SMP at a time */
	bool silent;  /* it stopped answering; nothing is sent until a probe gets through */
	bool vouched; /* a probe did, so a timeout is about one attribute */
	bool dirty, in_work, multicast_waiting;
	bool lacks_vendor_info;
	struct trouble trouble;
	uint64_t left_us;
	GList *departure; /* its place among the absent nodes */
};

enum { LFT_BLOCKS_MAX = (LID_UNICAST_MAX + 1) / LFT_BLOCK_LIDS };

struct switch_state {
	enum freshness info;
	bool info_read, recheck;
	bool links_changed, armed_unchecked;
	bool clear_failed; /* the last Set to clear its change bit did */
	bool life_time_set;
	uint8_t mft_top_refusals;
	uint16_t mft_top_set; /* the last that was accepted, kept or not */
	struct lft_row *lft;  /* confirmed contents, where lft_known says so */
	bool lft_private, top_first;
	bool in_transition; /* it was there for the routing job, and has missed no step since */
	uint64_t lft_known[LFT_BLOCKS_MAX / 64];
	uint64_t next_isolation_us;
	bool began_blank; /* it had no tables, and only we have written since */
	struct mft_state *mft;
};

struct sm {
	struct sm_host host;
	struct settings *settings;
	const struct config *config;
	uint64_t now_us;
	struct sm_counters counters;

	struct fabric *fabric;
	struct findings *findings;
	struct node_state *nodes;
	struct port_state *ports;
	struct switch_state *switches;
	uint32_t node_room, port_room, switch_room;

	enum sm_state state;
	bool may_write; /* master, and no rival was found in a whole discovery */
	bool subnet_up, lids_reassigned;
	bool pkeys_rewritten; /* on a port in service, since the SA last heard of it */
	bool paths_stale, addresses_stale, graph_stale;
	bool steps_doubted;	/* a link went that SMPs in flight may need */
	uint32_t plan_serial;	/* rises whenever what ports should hold may change */
	uint64_t patience_us;	/* a first quick retry is due by then, and worth waiting for */
	uint64_t first_news_us; /* of a change that is not repaired yet, or NEVER */

	struct walker walkers[WALKERS];
	struct pacing pacing;
	struct steps *steps;
	struct troubles *troubles;
	struct probes *probes;
	struct changes *changes;
	struct checks *checks;
	struct flaps *flaps;
	struct traps *traps;
	struct election *election;
	struct store *store;
	struct pass *pass;
	struct install *install;
	struct multicast *multicast;
	struct congestion *congestion;
	struct inheritance *inheritance;
	struct standby *standby;
	struct rehearsal *rehearsal;
	uint64_t unkept_fields; /* a bit for each PortInfo field that some device did not keep */

	struct published published;
	struct requester *requester;
	struct sa *sa;
	struct perf *perf;
};

static inline struct fabric_node *node_at(const struct sm *sm, uint32_t node)
{
	return &sm->fabric->nodes[node];
}

static inline struct fabric_port *port_at(const struct sm *sm, uint32_t port)
{
	return &sm->fabric->ports[port];
}

static inline const struct fabric_endpoint *endpoint_at(const struct sm *sm, uint32_t port)
{
	return fabric_endpoint_at(sm->fabric, port);
}

static inline uint32_t port_of(const struct sm *sm, uint32_t node, unsigned number)
{
	return node_at(sm, node)->first_port + number;
}

/* Port slots, counting slot 0. */
static inline uint32_t port_slots(const struct sm *sm, uint32_t node)
{
	return node_at(sm, node)->info.port_count + 1U;
}

static inline bool is_switch(const struct sm *sm, uint32_t node)
{
	return node_at(sm, node)->sw != NO_INDEX;
}

static inline struct switch_state *switch_at(const struct sm *sm, uint32_t node)
{
	return &sm->switches[node_at(sm, node)->sw];
}

static inline struct switch_info *switch_info_at(const struct sm *sm, uint32_t node)
{
	return &sm->fabric->switches[node_at(sm, node)->sw].info;
}

/* Port 0 of a switch has no link, and counts as up. */
static inline bool port_is_up(const struct sm *sm, uint32_t port)
{
	const struct fabric_port *observed = port_at(sm, port);

	return observed->known && (observed->info.state > LINK_DOWN || observed->number == 0);
}

/* Up, and nothing about it waits to be read again. */
static inline bool port_is_fresh(const struct sm *sm, uint32_t port)
{
	return port_is_up(sm, port) && sm->ports[port].info == FRESH &&
	       (port_at(sm, port)->peer == NO_INDEX || sm->ports[port].probe.peer == FRESH);
}

/* Nothing is written to a port until both ends of its link are fresh. */
static inline bool port_is_ready(const struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	return port_is_fresh(sm, port) && (peer == NO_INDEX || port_is_fresh(sm, peer));
}

static inline bool port_is_trunk(const struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	return peer != NO_INDEX && fabric_on_switch(sm->fabric, port) &&
	       fabric_on_switch(sm->fabric, peer);
}

static inline bool rule_holds(const struct sm *sm, enum sm_rule rule)
{
	return !(sm->host.disabled_rules & rule);
}

static inline bool bit_get(const uint64_t *bits, unsigned index)
{
	return bits[index / 64] >> index % 64 & 1;
}

static inline void bit_put(uint64_t *bits, unsigned index, bool value)
{
	bits[index / 64] = (bits[index / 64] & ~BIT(index % 64)) | (uint64_t)value << index % 64;
}

static inline GArray *index_list_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static inline uint32_t index_at(const GArray *list, unsigned position)
{
	return g_array_index(list, uint32_t, position);
}
