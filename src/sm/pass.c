#include "sm/pass.h"

#include "sm/congestion.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/install.h"
#include "sm/mastership/election.h"
#include "sm/mastership/peers.h"
#include "sm/multicast.h"
#include "sm/paths.h"
#include "sm/phases.h"
#include "sm/probes.h"
#include "sm/store.h"
#include "sm/summary.h"
#include "sm/trouble.h"

enum {
	/* A fabric that never comes to rest still gets its passes, and its announcement. */
	DISCOVERY_WAIT_MS = 1000,
	FIRST_DISCOVERY_WAIT_MS = 10000,
	PASSES_PER_ANNOUNCEMENT = 8,
};

struct pass {
	const struct phase *phase; /* NULL between passes */
	GArray *dirty, *work, *unfinished;
	uint64_t wanted_us; /* since when, or by when; NEVER if not */
	bool overlapped;    /* discovery ran during this pass, which skips what is being read */
	bool begun, progress, went_through, announce;
	unsigned unannounced;
	uint64_t tickets, taken, served, generation;
	uint64_t sets_before, began_us;
};

struct pass *pass_new(void)
{
	struct pass *pass = g_new(struct pass, 1);

	*pass = (struct pass){ NULL, index_list_new(), index_list_new(), index_list_new(), NEVER };
	return pass;
}

void pass_free(struct pass *pass)
{
	g_array_unref(pass->dirty);
	g_array_unref(pass->work);
	g_array_unref(pass->unfinished);
	g_free(pass);
}

void pass_want_by(struct sm *sm, uint64_t time_us)
{
	sm->pass->wanted_us = earliest(sm->pass->wanted_us, time_us);
}

void pass_want(struct sm *sm)
{
	pass_want_by(sm, sm->now_us);
}

void pass_want_node(struct sm *sm, uint32_t node)
{
	pass_want(sm);
	if (!sm->nodes[node].dirty)
		g_array_append_val(sm->pass->dirty, node);
	sm->nodes[node].dirty = true;
}

void pass_want_all(struct sm *sm)
{
	pass_want(sm);
	for (uint32_t node = 0; node < sm->fabric->node_count; node++)
		pass_want_node(sm, node);
}

void pass_resume(struct sm *sm)
{
	sm->pass->overlapped = true;
	if (sm->pass->phase || sm->pass->unfinished->len || sm->pass->wanted_us != NEVER)
		pass_want(sm);
}

static void add_work(struct sm *sm, uint32_t node)
{
	if (sm->nodes[node].in_work || !node_at(sm, node)->present)
		return;
	sm->nodes[node].in_work = true;
	g_array_append_val(sm->pass->work, node);
}

/* A link rises only with both its ends, and a switch port's keys follow its host's. */
void pass_include(struct sm *sm, uint32_t node)
{
	add_work(sm, node);
	for (unsigned number = 1; number < port_slots(sm, node); number++) {
		const struct fabric_port *port = port_at(sm, port_of(sm, node, number));

		if (port->peer != NO_INDEX &&
		    (!is_switch(sm, node) || port->info.state != LINK_ACTIVE ||
		     port_at(sm, port->peer)->info.state != LINK_ACTIVE))
			add_work(sm, port_at(sm, port->peer)->node);
	}
}

void pass_include_all(struct sm *sm)
{
	for (uint32_t node = 0; node < sm->fabric->node_count; node++)
		add_work(sm, node);
}

uint64_t pass_ticket(struct sm *sm)
{
	pass_want(sm);
	return ++sm->pass->tickets;
}

void pass_note_progress(struct sm *sm)
{
	sm->pass->progress = true;
}

static void take_work(struct sm *sm)
{
	struct pass *pass = sm->pass;

	for (unsigned i = 0; i < pass->dirty->len; i++) {
		sm->nodes[index_at(pass->dirty, i)].dirty = false;
		pass_include(sm, index_at(pass->dirty, i));
	}
	/* A node that is failing comes back when its retry is due. */
	for (unsigned i = 0; i < pass->unfinished->len; i++)
		if (!sm->nodes[index_at(pass->unfinished, i)].trouble.failed_again)
			add_work(sm, index_at(pass->unfinished, i));
	g_array_set_size(pass->dirty, 0);
	g_array_set_size(pass->unfinished, 0);
}

static bool is_finished(const struct sm *sm, uint32_t node)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);
		const struct fabric_port *observed = port_at(sm, port);
		bool is_end = fabric_is_end_port(sm->fabric, port);

		if (number ? observed->peer == NO_INDEX : !is_end)
			continue;
		if (!port_is_ready(sm, port) || (number && observed->info.state != LINK_ACTIVE) ||
		    (is_end && !published_port_in_service(&sm->published, port)))
			return false;
	}
	return true;
}

static void end_pass(struct sm *sm, bool went_through)
{
	struct pass *pass = sm->pass;

	for (unsigned i = 0; i < pass->work->len; i++) {
		uint32_t node = index_at(pass->work, i);

		sm->nodes[node].in_work = false;
		if (node_at(sm, node)->present &&
		    (!went_through || pass->overlapped || !is_finished(sm, node)))
			g_array_append_val(pass->unfinished, node);
	}
	g_array_set_size(pass->work, 0);
	pass->phase = NULL;
	pass->went_through = went_through;
	pass->announce = true;
	pass->unannounced++;
	sm->counters.passes++;
	sm->published.busy = false;
	congestion_refresh(sm);
	if (went_through)
		troubles_review(sm);
	store_save(sm);
}

static void visit_scope(struct sm *sm, const struct phase *phase)
{
	const GArray *work = sm->pass->work;

	sm->walkers[WALKER_PASS].sources = phase->sources;
	if (phase->scope == ON_OWN_NODE)
		walker_visit(sm, WALKER_PASS, port_at(sm, sm->fabric->own_port)->node);
	for (unsigned i = 0; phase->scope == ON_CHANGED_NODES && i < work->len; i++)
		walker_visit(sm, WALKER_PASS, index_at(work, i));
	for (uint32_t sw = 0; phase->scope == ON_SWITCHES && sw < sm->fabric->switch_count; sw++)
		walker_visit(sm, WALKER_PASS, sm->fabric->switches[sw].node);
}

static void begin_phase(struct sm *sm, const struct phase *phase)
{
	enum phase_verdict verdict = PHASE_GO;

	while (phase->name && phase->begin && (verdict = phase->begin(sm)) == PHASE_SKIP) {
		verdict = PHASE_GO;
		phase++;
	}
	sm->pass->phase = phase;
	if (!phase->name || verdict == PHASE_ABORT)
		end_pass(sm, !phase->name);
	else if (phase->sources)
		visit_scope(sm, phase);
}

static bool may_begin(const struct sm *sm)
{
	const struct pass *pass = sm->pass;

	if (!sm->may_write || sm->now_us < pass->wanted_us || election_is_contested(sm) ||
	    !peers_are_known(sm))
		return false;
	if (discovery_is_complete(sm))
		return true;
	if (!pass->begun)
		return walker_is_idle(sm, WALKER_DISCOVERY) &&
		       sm->now_us - pass->wanted_us >= MS(FIRST_DISCOVERY_WAIT_MS);
	return sm->now_us - pass->wanted_us >= MS(DISCOVERY_WAIT_MS) ||
	       (sm->subnet_up && walker_is_stalled(sm, WALKER_DISCOVERY));
}

static void announce(struct sm *sm)
{
	struct pass *pass = sm->pass;
	bool asked = pass->served != pass->taken;
	bool changed = pass->progress || sm->counters.sets != pass->sets_before;

	if (pass->went_through && (!sm->subnet_up || pass->progress || asked))
		summary_log(sm);
	sm->subnet_up |= pass->went_through;
	pass->generation += changed || asked;
	pass->served = pass->taken;
	pass->announce = pass->progress = false;
	pass->unannounced = 0;
	pass->sets_before = sm->counters.sets;
	if (changed || asked)
		perf_refresh(sm->perf);
	if (pass->went_through && !troubles_are_open(sm) && !probes_are_failing(sm))
		store_retire_m_keys(sm);
}

/* What follows at once from a pass belongs to it, as far as anybody waiting is concerned. */
static bool may_announce(const struct sm *sm)
{
	const struct pass *pass = sm->pass;

	if (!pass->announce || sm->store->jobs)
		return false;
	if (pass->went_through && pass->unannounced >= PASSES_PER_ANNOUNCEMENT)
		return true;
	return pass->wanted_us == NEVER && sm->now_us >= sm->patience_us &&
	       walker_is_stalled(sm, WALKER_DISCOVERY) && !multicast_holds_pass(sm);
}

bool pass_run(struct sm *sm)
{
	struct pass *pass = sm->pass;
	const struct phase *phase = pass->phase;

	if (phase) {
		if (!walker_is_idle(sm, WALKER_PASS) || (phase->waits && phase->waits(sm)))
			return false;

		enum phase_verdict verdict = phase->end ? phase->end(sm) : PHASE_GO;

		/* Our tables and a rival's were never verified together. */
		if (election_is_contested(sm)) {
			verdict = PHASE_ABORT;
			pass_want(sm);
		}
		if (verdict == PHASE_ABORT)
			end_pass(sm, false);
		else
			begin_phase(sm, phase + (verdict != PHASE_REPEAT));
		return true;
	}
	if (!sm->may_write)
		pass->served = pass->taken = pass->tickets;
	if (pass->wanted_us == NEVER && walker_is_idle(sm, WALKER_DISCOVERY))
		sm->first_news_us = NEVER;
	if (may_announce(sm))
		announce(sm);
	if (!may_begin(sm))
		return false;
	paths_refresh(sm);
	pass->wanted_us = NEVER;
	pass->begun = sm->published.busy = true;
	pass->overlapped = false;
	pass->began_us = sm->now_us;
	pass->taken = pass->tickets;
	take_work(sm);
	begin_phase(sm, phases);
	return true;
}

uint64_t pass_deadline(const struct sm *sm)
{
	const struct pass *pass = sm->pass;
	uint64_t due_us = pass->wanted_us;

	if (pass->phase || !sm->may_write || due_us == NEVER)
		return NEVER;
	if (due_us <= sm->now_us)
		due_us += pass->begun ? MS(DISCOVERY_WAIT_MS) : MS(FIRST_DISCOVERY_WAIT_MS);
	return due_us > sm->now_us ? due_us : NEVER;
}

void pass_cancel(struct sm *sm)
{
	struct pass *pass = sm->pass;

	for (unsigned i = 0; i < pass->work->len; i++)
		sm->nodes[index_at(pass->work, i)].in_work = false;
	g_array_set_size(pass->work, 0);
	g_array_set_size(pass->unfinished, 0);
	pass->phase = NULL;
	pass->begun = pass->announce = sm->published.busy = false;
}

bool pass_has_begun(const struct sm *sm)
{
	return sm->pass->begun;
}

bool pass_is_running(const struct sm *sm)
{
	return sm->pass->phase;
}

uint64_t pass_age_us(const struct sm *sm)
{
	return sm->now_us - sm->pass->began_us;
}

bool pass_is_pending(const struct sm *sm)
{
	return sm->may_write &&
	       (sm->pass->phase || sm->pass->wanted_us != NEVER || sm->pass->announce);
}

void pass_describe(const struct sm *sm, struct sm_status *status)
{
	const struct pass *pass = sm->pass;

	status->phase = walker_is_idle(sm, WALKER_DISCOVERY) ? "idle" : "discovering";
	if (pass->phase)
		status->phase = pass->phase->name;
	status->generation = pass->generation;
	status->served = pass->served;
}
