#include "apply/pass.h"

enum {
	/* A fabric that never comes to rest still gets its passes, and its announcement. */
	DISCOVERY_WAIT_MS = 1000,
	FIRST_DISCOVERY_WAIT_MS = 10000,
	PASSES_PER_ANNOUNCEMENT = 8,
};

static void on_event(void *owner, const struct fabric_event *event)
{
	struct pass *pass = owner;

	if (event->kind == EVENT_WRITING_ENDED) {
		pass->phase = NULL;
		pass->subnet_up = pass->announce = false;
	}
	if (event->kind == EVENT_LINK_UP && pass->subnet_up &&
	    !flaps_hold(&pass->discovery->flaps, event->port))
		log_info(pass->context->log, "link up: %s",
			 fabric_link_label(pass->context->fabric, event->port).text);
}

void pass_init(struct pass *pass, struct parts *parts, struct discovery *discovery,
	       struct walker *walker)
{
	*pass = (struct pass){ parts, parts->ledger.context, discovery, walker, phases_new(parts) };
	context_listen(pass->context, on_event, pass);
}

void pass_clear(struct pass *pass)
{
	g_free(pass->phases);
}

uint64_t pass_ticket(struct pass *pass)
{
	agenda_want(&pass->parts->agenda);
	return ++pass->tickets;
}

static bool is_finished(const void *owner, uint32_t node)
{
	const struct ledger *ledger = owner;
	const struct fabric *fabric = ledger->fabric;

	FOR_PORTS(port, fabric, node) {
		const struct fabric_port *observed = &fabric->ports[port];
		bool is_end = fabric_is_end_port(fabric, port);

		if (observed->number ? observed->peer == NO_INDEX : !is_end)
			continue;
		if (!survey_is_ready(ledger->survey, port) ||
		    (observed->number && observed->info.state != LINK_ACTIVE) ||
		    (is_end && !published_port_in_service(ledger->published, port)))
			return false;
	}
	return true;
}

static bool has_work(const void *owner, uint32_t node)
{
	const struct parts *parts = owner;
	const struct survey *survey = parts->ledger.survey;

	return walker_is_visiting(survey->walker, node) ||
	       walker_is_visiting(parts->multicast.walker, node) ||
	       walker_is_visiting(parts->guests.walker, node) ||
	       (parts->agenda.nodes[node].changed && survey->is_master);
}

void pass_review_failing(struct pass *pass)
{
	failing_review(&pass->discovery->survey.sender->failing, has_work, pass->parts);
}

static void end_pass(struct pass *pass, bool went_through)
{
	struct parts *parts = pass->parts;

	agenda_end_pass(&parts->agenda, went_through ? is_finished : NULL, &parts->ledger);
	pass->phase = NULL;
	pass->went_through = went_through;
	pass->announce = true;
	pass->unannounced++;
	pass->context->counters.passes++;
	parts->ledger.published->busy = false;
	emit(pass->context, EVENT_PASS_ENDED, NULL);
	if (went_through)
		pass_review_failing(pass);
	store_save(parts->planner.store);
}

static void visit_scope(struct pass *pass, const struct phase *phase)
{
	const struct fabric *fabric = pass->context->fabric;
	unsigned count = 0;

	while (count < PHASE_SOURCES_MAX && phase->sources[count].kind)
		count++;
	if (!count)
		return;
	walker_set_sources(pass->walker, phase->sources, count);
	if (phase->scope == ON_OWN_NODE)
		walker_visit(pass->walker, fabric->ports[fabric->own_port].node);
	if (phase->scope == ON_CHANGED_NODES)
		FOR_INDICES(node, pass->parts->agenda.work)
			walker_visit(pass->walker, node);
	if (phase->scope == ON_SWITCHES)
		FOR_SWITCHES(node, fabric)
			walker_visit(pass->walker, node);
}

static void begin_phase(struct pass *pass, const struct phase *phase)
{
	enum phase_verdict verdict = PHASE_GO;

	while (phase->name && phase->begin && (verdict = phase->begin(pass->parts)) == PHASE_SKIP) {
		verdict = PHASE_GO;
		phase++;
	}
	pass->phase = phase;
	if (!phase->name || verdict == PHASE_ABORT)
		end_pass(pass, !phase->name);
	else
		visit_scope(pass, phase);
}

static bool end_phase(struct pass *pass, enum pass_leave leave)
{
	const struct phase *phase = pass->phase;

	if (!walker_is_idle(pass->walker) || (phase->waits && phase->waits(pass->parts)))
		return false;

	enum phase_verdict verdict = phase->end ? phase->end(pass->parts) : PHASE_GO;

	if (leave == PASS_CONTESTED)
		agenda_want(&pass->parts->agenda);
	if (verdict == PHASE_ABORT || leave == PASS_CONTESTED)
		end_pass(pass, false);
	else
		begin_phase(pass, phase + (verdict != PHASE_REPEAT));
	return true;
}

static bool may_begin(const struct pass *pass)
{
	const struct survey *survey = &pass->discovery->survey;
	uint64_t now_us = pass->context->now_us, wanted_us = pass->parts->agenda.wanted_us;

	if (!survey->is_master || now_us < wanted_us || survey->sender->outage)
		return false;
	if (discovery_is_complete(pass->discovery))
		return true;
	if (!survey->written)
		return walker_is_idle(survey->walker) &&
		       now_us - wanted_us >= MS(FIRST_DISCOVERY_WAIT_MS);
	return now_us - wanted_us >= MS(DISCOVERY_WAIT_MS) ||
	       (pass->subnet_up && walker_is_stalled(survey->walker));
}

/* Better routes that follow from a request are part of the answer to it. */
static bool is_owed_an_answer(const struct pass *pass)
{
	return pass->served != pass->taken && !improver_is_busy(&pass->parts->improver);
}

static void announce(struct pass *pass)
{
	struct agenda *agenda = &pass->parts->agenda;
	uint64_t sets = pass->context->counters.sets;
	bool asked = is_owed_an_answer(pass);
	bool changed =
		asked || agenda->progress || agenda->outward_news || sets != pass->sets_before;

	if (pass->went_through && (!pass->subnet_up || agenda->progress || asked))
		emit(pass->context, EVENT_SUBNET_UP, NULL);
	pass->subnet_up |= pass->went_through;
	pass->generation += changed;
	pass->served = asked ? pass->taken : pass->served;
	pass->announce = agenda->progress = agenda->outward_news = false;
	pass->unannounced = 0;
	pass->sets_before = sets;
	if (changed)
		emit(pass->context, EVENT_SUBNET_CHANGED, NULL);
	/* A device that does not answer may be locked by a former key. */
	if (pass->went_through && discovery_has_no_failures(pass->discovery) &&
	    !probes_are_unanswered(&pass->discovery->probes))
		m_keys_retire(&pass->discovery->survey.sender->keys, pass->parts->ledger.published);
}

/* What follows at once from a pass belongs to it, as far as anybody waiting is concerned. */
static bool may_announce(const struct pass *pass)
{
	const struct parts *parts = pass->parts;
	const struct survey *survey = &pass->discovery->survey;

	if (!(pass->announce || is_owed_an_answer(pass)) || store_is_busy(parts->planner.store) ||
	    survey->sender->outage)
		return false;
	if (pass->went_through && pass->unannounced >= PASSES_PER_ANNOUNCEMENT)
		return true;
	return parts->agenda.wanted_us == NEVER && !failing_is_patient(parts->agenda.failing) &&
	       walker_is_stalled(survey->walker) && !multicast_holds_pass(&parts->multicast);
}

bool pass_run(struct pass *pass, enum pass_leave leave)
{
	struct survey *survey = &pass->discovery->survey;
	struct agenda *agenda = &pass->parts->agenda;

	if (pass->phase)
		return end_phase(pass, leave);
	if (!survey->is_master)
		pass->served = pass->taken = pass->tickets;
	if (agenda->wanted_us == NEVER && walker_is_idle(survey->walker))
		survey->first_news_us = NEVER;
	if (may_announce(pass))
		announce(pass);
	if (leave != PASS_ALLOWED || !may_begin(pass))
		return false;
	sender_refresh(survey->sender);
	survey->written = pass->parts->ledger.published->busy = true;
	pass->taken = pass->tickets;
	agenda_begin_pass(agenda);
	begin_phase(pass, pass->phases);
	return true;
}

uint64_t pass_deadline(const struct pass *pass)
{
	const struct survey *survey = &pass->discovery->survey;
	uint64_t due_us = pass->parts->agenda.wanted_us;

	if (pass->phase || !survey->is_master || due_us == NEVER)
		return NEVER;
	if (due_us <= pass->context->now_us)
		due_us += survey->written ? MS(DISCOVERY_WAIT_MS) : MS(FIRST_DISCOVERY_WAIT_MS);
	return if_ahead(pass->context, due_us);
}

bool pass_is_pending(const struct pass *pass)
{
	return pass->discovery->survey.is_master &&
	       (pass->phase || pass->parts->agenda.wanted_us != NEVER || pass->announce);
}
