#include "discovery/traps.h"

#include "config/security.h"

#include "config/config.h"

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

static int compare_tallies(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
	const struct tally *a = left, *b = right;

	return a->port != b->port ? (a->port > b->port) - (a->port < b->port)
				  : a->number - b->number;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct traps *traps = owner;

	if (event->kind == EVENT_LINK_CAME_BACK)
		findings_close(traps->context->findings, &port_disabled, event->port);
}

void traps_init(struct traps *traps, struct periodic_check *periodic, struct vports *vports)
{
	*traps = (struct traps){ periodic->survey->context,
				 periodic->survey,
				 periodic,
				 vports,
				 g_tree_new_full(compare_tallies, NULL, g_free, NULL),
				 NEVER };
	context_listen(traps->context, on_event, traps);
}

void traps_clear(struct traps *traps)
{
	g_tree_unref(traps->tallies);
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
	case TRAP_VPORT_BAD_P_KEY:
		return "wrong P_Key";
	case TRAP_BAD_Q_KEY:
	case TRAP_VPORT_BAD_Q_KEY:
		return "wrong Q_Key";
	case TRAP_VPORT_LOCAL_CHANGE:
	case TRAP_VPORT_STATE_CHANGE:
		return "a virtual port changed";
	default:
		return NULL;
	}
}

static bool is_link_error(unsigned number)
{
	return number >= TRAP_LINK_INTEGRITY && number <= TRAP_FLOW_CONTROL;
}

static bool is_vport_change(unsigned number)
{
	return number == TRAP_VPORT_LOCAL_CHANGE || number == TRAP_VPORT_STATE_CHANGE;
}

/* Many of the others can come from a device that is well, such as a switch whose hosts all boot. */
static bool is_fault(unsigned number)
{
	return is_link_error(number) || (number >= TRAP_BAD_M_KEY && !is_vport_change(number));
}

/* A switch sends from port 0, and names in a link error the port that has it. */
static uint32_t subject_of(const struct fabric *fabric, const struct notice *notice,
			   uint32_t sender)
{
	struct port_error_details details;

	port_error_details_decode(&details, notice->details);
	if (is_link_error(notice->trap_number) && fabric_on_switch(fabric, sender) &&
	    details.port <= fabric_node_of(fabric, sender)->info.port_count)
		return port_of(fabric, fabric->ports[sender].node, details.port);
	return sender;
}

static void reread_source(struct traps *traps, uint32_t port, unsigned number)
{
	struct survey *survey = traps->survey;
	const struct fabric *fabric = survey->fabric;
	uint32_t node = fabric->ports[port].node;

	if (!fabric->nodes[node].present)
		return;
	if (number == TRAP_LINK_CHANGE && is_switch(fabric, node) &&
	    survey->context->config->sweep_on_trap) {
		survey_note_news(survey);
		survey_check_switch(survey, node);
		/* The link that changed may be on our way there. */
		survey_suspect_way(survey, port);
	} else if (number == TRAP_LOCAL_CHANGE) {
		survey->nodes[node].description = STALE;
		survey_reread_port(survey, port);
		emit_port(survey->context, EVENT_LOCAL_CHANGE, port);
	} else if (number == TRAP_SYSTEM_GUID) {
		survey->nodes[node].identity = STALE;
		survey_visit(survey, node);
	} else if (is_vport_change(number)) {
		vports_take_trap(traps->vports, port, number == TRAP_VPORT_LOCAL_CHANGE);
	}
}

static void disable_babbler(struct traps *traps, uint32_t port)
{
	struct context *context = traps->context;
	const struct fabric *fabric = context->fabric;
	uint32_t near = dr_paths_near_end(traps->survey->paths, port), own = fabric->own_port;

	if (!fabric->ports[near].number || near == own || fabric->ports[near].peer == own)
		return;
	emit_port(context, EVENT_LINK_BABBLES, near);
	findings_raise(context->findings, &port_disabled, near, context->now_us,
		       "the link from %s is disabled by babbling_port_policy",
		       fabric_link_label(fabric, near).text);
}

static struct tally *count_trap(struct traps *traps, uint32_t port, uint16_t number)
{
	struct context *context = traps->context;
	struct tally key = { port, number, .period_end_us = context->now_us + SECONDS(PERIOD_S) };
	struct tally *tally = g_tree_lookup(traps->tallies, &key);

	if (!tally) {
		tally = g_memdup2(&key, sizeof(key));
		g_tree_insert(traps->tallies, tally, tally);
		traps->deadline_us = earliest(traps->deadline_us, key.period_end_us);
	}
	tally->total++;
	if (++tally->in_period <= BURST || tally->storm)
		return tally;
	tally->storm = true;
	if (is_fault(number))
		findings_raise(context->findings, &trap_storm, port, context->now_us,
			       "a storm of trap %u (%s) comes from %s", number,
			       trap_meaning(number), fabric_link_label(context->fabric, port).text);
	return tally;
}

static void act_on(struct traps *traps, const struct notice *notice, uint32_t sender)
{
	struct context *context = traps->context;
	const struct fabric *fabric = context->fabric;
	unsigned number = notice->trap_number;
	struct tally *tally = count_trap(traps, subject_of(fabric, notice, sender), number);

	if (tally->storm) {
		context->counters.traps_throttled++;
		tally->deferred = true;
		traps->deadline_us = earliest(traps->deadline_us, context->now_us + MS(DEFER_MS));
		if (tally->total == BABBLING && is_link_error(number) &&
		    context->config->babbling_port_policy)
			disable_babbler(traps, tally->port);
		return;
	}
	if (!is_vport_change(number) && (tally->total == 1 || !is_link_error(number)))
		log_limited(context->log, &traps->log_limit, context->now_us, LOG_LEVEL_INFO,
			    "Received Generic Notice type:%u num:%u (%s) from %s", notice->type,
			    number, trap_meaning(number),
			    fabric_link_label(fabric, tally->port).text);
	reread_source(traps, tally->port, number);
	if (notice->is_generic)
		emit_event(context, &(struct fabric_event){ EVENT_TRAP, fabric->ports[sender].node,
							    sender, NO_INDEX, notice });
}

/*
 * A repress with the wrong key raises the next trap 256, and answering each at once would never
 * end. Past a burst they are answered at a slow pace; one that is left out comes again.
 */
static bool may_repress(struct traps *traps, const struct notice *notice)
{
	uint64_t now_us = traps->context->now_us;

	if (notice->trap_number != TRAP_BAD_M_KEY)
		return true;
	if (traps->next_echo_us > now_us + BURST * MS(ECHO_MS))
		return false;
	traps->next_echo_us = MAX(traps->next_echo_us, now_us) + MS(ECHO_MS);
	return true;
}

void traps_receive(struct traps *traps, const struct smp *smp, const struct mad_address *source)
{
	struct context *context = traps->context;
	struct survey *survey = traps->survey;
	const struct fabric *fabric = context->fabric;
	uint32_t own = fabric->own_port;
	uint32_t sender = source->lid ? fabric_port_of_lid(fabric, source->lid) : own;
	struct mad_address address = *source;
	struct smp repress = *smp;
	struct notice notice;

	context->counters.traps++;
	repress.method = MAD_TRAP_REPRESS;
	repress.m_key = sender == NO_INDEX ? config_m_key_of(context->config, 0)
					   : m_keys_of_port(&survey->sender->keys, sender);
	if (!address.lid && own != NO_INDEX)
		address.lid = fabric->ports[own].info.lid;
	notice_decode(&notice, smp->data);
	if (address.lid && may_repress(traps, &notice))
		sender_post(survey->sender, &repress, &address);
	if (!notice.is_generic)
		notice.trap_number = vport_trap_number(&notice);
	if (!survey->is_master || !trap_meaning(notice.trap_number))
		return;
	if (sender != NO_INDEX) {
		/* Subscribers are told who sent it, whoever it claims to be. */
		notice.issuer_lid = fabric_endpoint_at(fabric, sender)->lid;
		act_on(traps, &notice, sender);
	} else if (context->config->sweep_on_trap) {
		periodic_check_hurry(traps->periodic, MS(STRANGER_MS));
	}
}

/* Returns false once the tally can be forgotten. */
static bool review_tally(struct traps *traps, struct tally *tally)
{
	struct context *context = traps->context;

	if (tally->deferred && traps->survey->is_master)
		reread_source(traps, tally->port, tally->number);
	tally->deferred = false;
	if (context->now_us < tally->period_end_us)
		return true;
	if (tally->in_period > BURST) {
		tally->in_period = 0;
		tally->period_end_us = context->now_us + SECONDS(PERIOD_S);
		return true;
	}
	if (tally->storm && is_fault(tally->number)) {
		log_info(context->log, "%s sent trap %u %u times in all",
			 fabric_port_label(context->fabric, tally->port).text, tally->number,
			 tally->total);
		findings_close(context->findings, &trap_storm, tally->port);
	}
	return false;
}

void traps_run(struct traps *traps)
{
	uint64_t now_us = traps->context->now_us;

	if (now_us < traps->deadline_us)
		return;

	g_autoptr(GPtrArray) ended = g_ptr_array_new();

	traps->deadline_us = NEVER;
	for (GTreeNode *item = g_tree_node_first(traps->tallies); item;
	     item = g_tree_node_next(item)) {
		struct tally *tally = g_tree_node_key(item);

		if (review_tally(traps, tally))
			traps->deadline_us = earliest(traps->deadline_us, tally->period_end_us);
		else
			g_ptr_array_add(ended, tally);
	}
	for (unsigned i = 0; i < ended->len; i++)
		g_tree_remove(traps->tallies, ended->pdata[i]);
	if (traps->deadline_us != NEVER)
		traps->deadline_us = MAX(traps->deadline_us, now_us + MS(DEFER_MS));
}
