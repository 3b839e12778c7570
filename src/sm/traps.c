#include "sm/traps.h"

#include "sm/checks.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/m_keys.h"
#include "sm/mastership/election.h"
#include "sm/pass.h"
#include "sm/paths.h"

enum {
	BURST = 10,	/* from one port within a period; more make a storm */
	BABBLING = 250, /* link errors within a storm that disable the port, if policy says so */
	PERIOD_S = 10,	/* a storm ends after one in which it stayed within the burst */
	DEFER_MS = 100, /* how often a storm may have its source read again */
	STRANGER_MS = 1000,
	ECHO_MS = 10,
};

static const struct finding_kind trap_storm = {
	"trap_storm", SEVERITY_WARNING,
	"They are repressed and no longer logged; check the cable, or the keys that the host uses"
};
static const struct finding_kind port_disabled = {
	"port_disabled", SEVERITY_ERROR,
	"Replace the cable, then enable the port again with ibportstate"
};

/* Traps of one number about one port. */
struct tally {
	uint32_t port;
	uint16_t number;
	unsigned in_period, total;
	bool storm, deferred;
	uint64_t period_end_us;
};

struct traps {
	GTree *tallies;
	uint64_t deadline_us, next_echo_us;
	struct log_limit log_limit;
};

static int compare_tallies(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
	const struct tally *a = left, *b = right;

	return a->port != b->port ? (a->port > b->port) - (a->port < b->port)
				  : a->number - b->number;
}

struct traps *traps_new(void)
{
	struct traps *traps = g_new(struct traps, 1);

	*traps = (struct traps){ g_tree_new_full(compare_tallies, NULL, g_free, NULL), NEVER };
	return traps;
}

void traps_free(struct traps *traps)
{
	g_tree_unref(traps->tallies);
	g_free(traps);
}

static const char *trap_meaning(unsigned number)
{
	switch (number) {
	case TRAP_LINK_CHANGE:
		return "link change";
	case TRAP_LINK_INTEGRITY:
		return "link errors";
	case TRAP_BUFFER_OVERRUN:
		return "buffer overruns";
	case TRAP_FLOW_CONTROL:
		return "flow control timed out";
	case TRAP_LOCAL_CHANGE:
		return "capabilities or description changed";
	case TRAP_SYSTEM_GUID:
		return "system GUID changed";
	case TRAP_BAD_M_KEY:
		return "wrong M_Key";
	case TRAP_BAD_P_KEY:
	case TRAP_SWITCH_BAD_P_KEY:
		return "wrong P_Key";
	case TRAP_BAD_Q_KEY:
		return "wrong Q_Key";
	default:
		return NULL;
	}
}

static bool is_link_error(unsigned number)
{
	return number >= TRAP_LINK_INTEGRITY && number <= TRAP_FLOW_CONTROL;
}

/* Many of the others can come from a device that is well, such as a switch whose hosts all boot. */
static bool is_fault(unsigned number)
{
	return is_link_error(number) || number >= TRAP_BAD_M_KEY;
}

/* A switch sends from port 0, and names in a link error the port that has it. */
static uint32_t subject_of(const struct sm *sm, const struct notice *notice, uint32_t sender)
{
	uint32_t node = port_at(sm, sender)->node;
	struct port_error_details details;

	port_error_details_decode(&details, notice->details);
	if (is_link_error(notice->trap_number) && is_switch(sm, node) &&
	    details.port < port_slots(sm, node))
		return port_of(sm, node, details.port);
	return sender;
}

static void reread_source(struct sm *sm, uint32_t port, unsigned number)
{
	uint32_t node = port_at(sm, port)->node;

	if (!node_at(sm, node)->present)
		return;
	if (number == TRAP_LINK_CHANGE && is_switch(sm, node) && sm->config->sweep_on_trap) {
		sm->first_news_us = earliest(sm->first_news_us, sm->now_us);
		discovery_check_switch(sm, node);
		/* The link that changed may be on our way there. */
		paths_suspect(sm, port);
	} else if (number == TRAP_LOCAL_CHANGE) {
		sm->nodes[node].description = STALE;
		discovery_reread_port(sm, port);
		election_poll(sm, port);
	} else if (number == TRAP_SYSTEM_GUID) {
		sm->nodes[node].identity = STALE;
		discovery_visit(sm, node);
	}
}

static void disable_babbler(struct sm *sm, uint32_t port)
{
	uint32_t near = paths_near_end(sm, port), own = sm->fabric->own_port;

	if (!port_at(sm, near)->number || near == own || port_at(sm, near)->peer == own)
		return;
	sm->ports[near].disable = true;
	pass_want_node(sm, port_at(sm, near)->node);
	findings_raise(sm->findings, &port_disabled, near, sm->now_us,
		       "the link from %s is disabled by babbling_port_policy",
		       fabric_link_label(sm->fabric, near).text);
}

void traps_port_enabled(struct sm *sm, uint32_t port)
{
	findings_close(sm->findings, &port_disabled, port);
}

static struct tally *count_trap(struct sm *sm, uint32_t port, uint16_t number)
{
	struct tally key = { port, number, .period_end_us = sm->now_us + SECONDS(PERIOD_S) };
	struct tally *tally = g_tree_lookup(sm->traps->tallies, &key);

	if (!tally) {
		tally = g_memdup2(&key, sizeof(key));
		g_tree_insert(sm->traps->tallies, tally, tally);
		sm->traps->deadline_us = earliest(sm->traps->deadline_us, key.period_end_us);
	}
	tally->total++;
	if (++tally->in_period <= BURST || tally->storm)
		return tally;
	tally->storm = true;
	if (is_fault(number))
		findings_raise(sm->findings, &trap_storm, port, sm->now_us,
			       "a storm of trap %u (%s) comes from %s", number,
			       trap_meaning(number), fabric_link_label(sm->fabric, port).text);
	return tally;
}

static void act_on(struct sm *sm, const struct notice *notice, uint32_t sender)
{
	unsigned number = notice->trap_number;
	struct tally *tally = count_trap(sm, subject_of(sm, notice, sender), number);

	if (tally->storm) {
		sm->counters.traps_throttled++;
		tally->deferred = true;
		sm->traps->deadline_us =
			earliest(sm->traps->deadline_us, sm->now_us + MS(DEFER_MS));
		if (tally->total == BABBLING && is_link_error(number) &&
		    sm->config->babbling_port_policy)
			disable_babbler(sm, tally->port);
		return;
	}
	if (tally->total == 1 || !is_link_error(number))
		log_limited(sm->host.log, &sm->traps->log_limit, sm->now_us, LOG_LEVEL_INFO,
			    "Received Generic Notice type:%u num:%u (%s) from %s", notice->type,
			    number, trap_meaning(number),
			    fabric_link_label(sm->fabric, tally->port).text);
	reread_source(sm, tally->port, number);
	if (sm->published.serving)
		sa_forward_trap(sm->sa, notice, sm->now_us);
}

/*
 * A repress with the wrong key raises the next trap 256, and answering each at once would never
 * end. Past a burst they are answered at a slow pace; one that is left out comes again.
 */
static bool may_repress(struct sm *sm, const struct notice *notice)
{
	uint64_t *paid_until_us = &sm->traps->next_echo_us;

	if (notice->trap_number != TRAP_BAD_M_KEY)
		return true;
	if (*paid_until_us > sm->now_us + BURST * MS(ECHO_MS))
		return false;
	*paid_until_us = MAX(*paid_until_us, sm->now_us) + MS(ECHO_MS);
	return true;
}

void traps_receive(struct sm *sm, const struct smp *smp, const struct mad_address *source)
{
	uint32_t own = sm->fabric->own_port;
	uint32_t sender = source->lid ? fabric_port_of_lid(sm->fabric, source->lid) : own;
	struct mad_address address = *source;
	struct smp repress = *smp;
	struct notice notice;

	sm->counters.traps++;
	repress.method = MAD_TRAP_REPRESS;
	repress.m_key = sender == NO_INDEX ? sm->config->m_key : m_keys_of_port(sm, sender);
	if (!address.lid && own != NO_INDEX)
		address.lid = port_at(sm, own)->info.lid;
	notice_decode(&notice, smp->data);
	if (address.lid && may_repress(sm, &notice))
		smp_send_unanswered(sm, &repress, &address);
	if (!sm->may_write || !notice.is_generic || !trap_meaning(notice.trap_number))
		return;
	if (sender != NO_INDEX) {
		/* Subscribers are told who sent it, whoever it claims to be. */
		notice.issuer_lid = endpoint_at(sm, sender)->lid;
		act_on(sm, &notice, sender);
	} else if (sm->config->sweep_on_trap) {
		checks_hurry(sm, MS(STRANGER_MS));
	}
}

/* Returns false once the tally can be forgotten. */
static bool review_tally(struct sm *sm, struct tally *tally)
{
	if (tally->deferred && sm->may_write)
		reread_source(sm, tally->port, tally->number);
	tally->deferred = false;
	if (sm->now_us < tally->period_end_us)
		return true;
	if (tally->in_period > BURST) {
		tally->in_period = 0;
		tally->period_end_us = sm->now_us + SECONDS(PERIOD_S);
		return true;
	}
	if (tally->storm && is_fault(tally->number)) {
		log_info(sm->host.log, "%s sent trap %u %u times in all",
			 fabric_port_label(sm->fabric, tally->port).text, tally->number,
			 tally->total);
		findings_close(sm->findings, &trap_storm, tally->port);
	}
	return false;
}

void traps_run(struct sm *sm)
{
	struct traps *traps = sm->traps;

	if (sm->now_us < traps->deadline_us)
		return;

	g_autoptr(GPtrArray) ended = g_ptr_array_new();

	traps->deadline_us = NEVER;
	for (GTreeNode *item = g_tree_node_first(traps->tallies); item;
	     item = g_tree_node_next(item)) {
		struct tally *tally = g_tree_node_key(item);

		if (review_tally(sm, tally))
			traps->deadline_us = earliest(traps->deadline_us, tally->period_end_us);
		else
			g_ptr_array_add(ended, tally);
	}
	for (unsigned i = 0; i < ended->len; i++)
		g_tree_remove(traps->tallies, ended->pdata[i]);
	if (traps->deadline_us != NEVER)
		traps->deadline_us = MAX(traps->deadline_us, sm->now_us + MS(DEFER_MS));
}

uint64_t traps_deadline(const struct sm *sm)
{
	return sm->traps->deadline_us;
}
