#include "routing/improve/improve.h"

#include "config/words.h"
#include "routing/improve/harmless.h"
#include "routing/improve/relief.h"
#include "routing/jobs/fit.h"
#include "routing/jobs/loads.h"
#include "routing/layers.h"
#include "routing/order.h"
#include "routing/repair/base.h"
#include "routing/repair/repair.h"
#include "routing/tree.h"
#include "routing/verify/verify.h"

#include <math.h>

/* The routes of a job that runs already move only for this share of its best speed. */
#define REFIT_GAIN 0.02

/* Working routes move once the fullest link has this much more than in a fresh routing. */
#define WEAR_TOLERATED 1.1

enum { REPAIRS_PER_COMPARISON = 8 };

struct step {
	struct improvement *improvement;
	const struct routing_request *request;
	const struct net *net;
	const struct routes *previous;
	uint32_t *rank;
	struct routes *routes; /* the result, which starts with the previous tables */
	struct repair_base *base;
	bool taken; /* something has moved, and nothing more may until that is installed */
};

const char *improve_refuses_jobs(const struct routes *routes)
{
	const struct repair_base *base = routes->repair_base;

	if (!base)
		return "this fabric has no switch, and so no routes";
	if (routes->vls)
		return "these routes use several VLs, and each SL is safe only on its own path";
	if (base->credit_loop)
		return "these routes have a credit loop";

	const char *engine = g_str_equal(routes->engine, "adopted")
				     ? engine_name(base->settings->engines[0])
				     : routes->engine;

	if (!g_str_equal(engine, engine_name(ENGINE_AUTO)) &&
	    !g_str_equal(engine, engine_name(ENGINE_FTREE)))
		return "only the engines auto and ftree fit routes to jobs";
	return NULL;
}

static const GPtrArray *jobs_to_fit(const struct routes *routes, const GPtrArray *jobs)
{
	return improve_refuses_jobs(routes) ? NULL : jobs;
}

static bool jobs_are_due(const struct routes *routes, const GPtrArray *jobs)
{
	return routes->repair_base->job_goal.rows ||
	       !job_lists_equal(routes->repair_base->jobs, jobs_to_fit(routes, jobs));
}

bool improve_is_due(const struct routes *routes, const GPtrArray *jobs)
{
	return routes->repair_base && (routes->repair_base->chores || jobs_are_due(routes, jobs));
}

bool improve_needs_engine(const struct routes *routes, const GPtrArray *jobs)
{
	return routes->repair_base->chores & (CHORE_BALANCE | CHORE_COMPARE) && !routes->vls &&
	       !jobs_are_due(routes, jobs);
}

/* Installs what it safely can of `wanted`, which it takes over. Returns how many LIDs must wait. */
static uint32_t take_harmless(struct step *step, struct lft_set wanted)
{
	const struct verified_tables *verified = repair_base_verified(step->previous);
	struct verified_tables old = { (struct net *)step->net, step->previous };
	struct harmless_tables part =
		harmless_part(verified ? verified : &old, step->rank, &wanted);
	struct verdict verdict = { 0 };

	/* The verifier's turns include those of earlier routes, which may be all that is in the
	 * way. */
	if (part.refused_lids && verified &&
	    verify_on_net(step->net, step->previous, NULL, step->request->threads, &verdict,
			  &old)) {
		lft_set_clear(&part.tables);
		part = harmless_part(&old, step->rank, &wanted);
	}
	verified_tables_clear(&old);
	verdict_clear(&verdict);
	lft_set_clear(&wanted);
	step->taken = part.moved_entries;
	lft_set_clear(step->taken ? &step->routes->lfts : &part.tables);
	if (step->taken)
		step->routes->lfts = part.tables;
	step->improvement->moved_entries = part.moved_entries;
	return part.refused_lids;
}

static uint64_t *pinned_lids(const struct step *step)
{
	uint64_t *lids = lid_set_new(step->net->graph);

	job_add_lids(step->net, step->base->jobs, NULL, lids);
	return lids;
}

/* A multicast tree that went round a failure may have turns that bar the routes' way home. */
static bool move_tree_home(struct step *step)
{
	const struct net *net = step->net;

	if (step->previous->vls || step->previous->tree_count != 1)
		return false;

	g_autofree uint32_t *rank = repair_base_rank(step->base, net, true);
	struct cdg *cdg = cdg_new(net, rank);
	struct survey survey;

	survey_take(&survey, net, &step->previous->lfts,
		    (struct survey_options){ .threads = step->request->threads });
	step->taken = cdg_load(cdg, survey.turns) && tree_fit(net, rank, NULL, cdg, step->routes) &&
		      !tree_keeps(step->previous, step->routes);
	survey_clear(&survey);
	cdg_free(cdg);
	return step->taken;
}

/* Each step takes old turns away, so what must wait is tried again until nothing moves. */
static void approach_job_goal(struct step *step, const struct lft_set *goal)
{
	if (!take_harmless(step, lft_set_share(goal, goal->count)))
		return;
	if (step->taken)
		step->base->job_goal = lft_set_share(goal, goal->count);
	else
		repair_base_set_jobs(step->base, step->net, &step->routes->lfts, step->base->jobs);
}

static void take_fitted(struct step *step, struct fit_request *fit)
{
	fit->known = step->base->footprints;

	struct lft_set goal = fit_jobs(fit);

	repair_base_set_jobs(step->base, step->net, &goal, fit->jobs);
	approach_job_goal(step, &goal);
	lft_set_clear(&goal);
}

/* The routes to the hosts of jobs that have ended go home, and then the new jobs are fitted. */
static void follow_jobs(struct step *step)
{
	const GPtrArray *jobs = jobs_to_fit(step->previous, step->request->jobs);
	g_autofree uint64_t *freed = lid_set_new(step->net->graph);
	g_autoptr(GPtrArray) staying =
		step->base->jobs ? g_ptr_array_ref(step->base->jobs) : job_list_new();

	job_add_lids(step->net, staying, jobs, freed);

	struct lft_set tables = repair_base_restore(step->base, step->net, &step->previous->lfts,
						    freed, step->request->threads);

	take_fitted(step, &(struct fit_request){ step->improvement->levels, step->rank, &tables,
						 jobs, staying });
	lft_set_clear(&tables);
}

/* Fits again the jobs that repairs have slowed. */
static void check_jobs(struct step *step)
{
	g_autoptr(GPtrArray) jobs =
		step->base->jobs ? g_ptr_array_ref(step->base->jobs) : job_list_new();
	const struct lft_set *tables = &step->previous->lfts;
	g_autofree struct job_speed *speeds =
		repair_base_rate_jobs(step->base, step->net, tables, jobs);
	g_autoptr(GPtrArray) staying = g_ptr_array_new();

	step->base->chores &= ~CHORE_CHECK_JOBS;
	for (unsigned i = 0; i < jobs->len; i++) {
		struct job_claim *claim = &step->base->claims[i];

		if (claim->speed == 0)
			claim->speed = speeds[i].speed;
		if (isinf(claim->speed))
			claim->speed = speeds[i].best;
		claim->unmet = speeds[i].speed < claim->speed - LOAD_EPSILON;
		if (!claim->unmet)
			g_ptr_array_add(staying, jobs->pdata[i]);
	}
	if (staying->len < jobs->len)
		take_fitted(step, &(struct fit_request){ step->improvement->levels, step->rank,
							 tables, jobs, staying, REFIT_GAIN });
}

/* Each step takes old turns away and so may open the way for more, until nothing moves. */
static void go_home(struct step *step)
{
	const struct lft_set *tables = &step->previous->lfts;
	g_autofree uint64_t *lids = lid_set_changes(step->net, &step->base->home, tables);
	g_autofree uint64_t *pinned = pinned_lids(step);

	for (uint32_t block = 0; block < graph_lft_blocks(step->net->graph); block++)
		lids[block] &= ~pinned[block];

	uint32_t waiting = take_harmless(step, repair_base_restore(step->base, step->net, tables,
								   lids, step->request->threads));

	if (waiting && (step->taken || move_tree_home(step)))
		return;
	step->base->chores &= ~CHORE_GO_HOME;
	if (waiting)
		notices_add(
			step->improvement->notices,
			"%u LIDs keep their routes, since better ones cannot be installed without "
			"a pause in traffic; see 'weft reroute --dry-run'",
			waiting);
}

static void balance(struct step *step)
{
	const struct routes *fresh = step->improvement->fresh;

	step->base->chores &= ~CHORE_BALANCE;
	if (!fresh || fresh->vls) {
		graph_unref(step->base->home_graph);
		step->base->home_graph = graph_ref(step->net->graph);
		step->base->home_usual_rate_mbps = step->net->usual_rate_mbps;
		notices_add(
			step->improvement->notices,
			"the routes stay as they are after a change of cables, since new ones "
			"cannot "
			"be installed without a pause in traffic; see 'weft reroute --dry-run'");
		return;
	}
	repair_base_move_home(step->base, fresh->repair_base);
	step->routes->engine = fresh->engine;
	g_free(step->routes->roots);
	step->routes->roots =
		fresh->roots ? g_memdup2(fresh->roots, fresh->graph->switch_count) : NULL;
	step->base->chores |= CHORE_GO_HOME;
	go_home(step);
}

static bool is_at_home(const struct step *step, const uint64_t *pinned)
{
	g_autofree uint64_t *lids =
		lid_set_changes(step->net, &step->base->home, &step->previous->lfts);

	for (unsigned lid = 1; lid <= step->net->graph->lid_top; lid++)
		if (lid_set_has(lids, lid) && net_owner(step->net, lid) &&
		    !lid_set_has(pinned, lid))
			return false;
	return true;
}

static bool is_worn(const struct step *step)
{
	uint64_t peak = relief_peak(step->net, &step->previous->lfts, step->request->threads);

	return (double)peak > WEAR_TOLERATED * (double)step->base->wear.fresh_peak;
}

/* A single repair is left as it is, and a fresh routing is made only now and then: it is dear. */
static void look_for_wear(struct step *step)
{
	g_autofree uint64_t *pinned = pinned_lids(step);
	struct wear *wear = &step->base->wear;

	step->base->chores &= ~CHORE_RELIEVE;
	if (is_at_home(step, pinned))
		*wear = (struct wear){ 0 };
	if (wear->repairs > 1 && repair_base_verified(step->previous) &&
	    (wear->repairs >= wear->compared_at + REPAIRS_PER_COMPARISON || is_worn(step)))
		step->base->chores |= CHORE_COMPARE;
}

/* On several VLs there is no fresh routing to compare with, so relief goes as far as it can. */
static void relieve(struct step *step)
{
	const struct verified_tables *verified = repair_base_verified(step->previous);
	const struct routes *fresh = step->improvement->fresh;
	struct wear *wear = &step->base->wear;
	unsigned threads = step->request->threads;

	step->base->chores &= ~CHORE_COMPARE;
	wear->compared_at = wear->repairs;
	wear->fresh_peak = fresh ? relief_peak(step->net, &fresh->lfts, threads) : 0;
	if (!verified || !is_worn(step))
		return;

	g_autofree uint64_t *pinned = pinned_lids(step);
	struct relief_request request = { verified->net,   &step->previous->lfts,
					  verified->turns, step->rank,
					  pinned,	   wear->fresh_peak,
					  threads };

	take_harmless(step, relief_plan(&request));
}

static void run_step(struct step *step)
{
	const struct lft_set *job_goal = &step->previous->repair_base->job_goal;

	if (jobs_are_due(step->previous, step->request->jobs)) {
		step->improvement->for_jobs = true;
		if (job_goal->rows)
			approach_job_goal(step, job_goal);
		else
			follow_jobs(step);
		return;
	}
	if (step->base->chores & CHORE_BALANCE)
		balance(step);
	else if (step->base->chores & CHORE_GO_HOME)
		go_home(step);
	if (!step->taken && step->base->chores & CHORE_COMPARE)
		relieve(step);
	if (!step->taken && step->base->chores & CHORE_RELIEVE)
		look_for_wear(step);
	if (!step->taken && step->base->chores & CHORE_CHECK_JOBS)
		check_jobs(step);
}

struct routes *improve_step(struct improvement *improvement)
{
	const struct net *net = improvement->levels->net;
	const struct routes *previous = improvement->request->previous;
	const struct verified_tables *verified = repair_base_verified(previous);
	g_autofree uint32_t *rank = repair_base_rank(previous->repair_base, net, true);
	struct routes *routes = routes_new(net->graph);

	if (verified && !previous->vls)
		order_fit(verified->net, verified->turns, rank);
	lft_set_clear(&routes->lfts);
	routes->lfts = lft_set_share(&previous->lfts, net->graph->switch_count);
	routes->vls = previous->vls ? layers_plan_copy(previous->vls) : NULL;
	routes->tree_count = previous->tree_count;
	routes->tree_ports = g_memdup2(previous->tree_ports,
				       (size_t)previous->tree_count * net->graph->switch_count);
	repair_inherit(previous, improvement->levels, rank, routes);
	run_step(&(struct step){ improvement, improvement->request, net, previous, rank, routes,
				 routes->repair_base });
	return routes;
}

void improve_fit_afresh(const struct levels *levels, const GPtrArray *jobs, struct routes *routes)
{
	if (!job_list_count(jobs_to_fit(routes, jobs)))
		return;

	g_autofree uint32_t *rank = repair_base_rank(routes->repair_base, levels->net, true);
	struct lft_set fitted =
		fit_jobs(&(struct fit_request){ levels, rank, &routes->lfts, jobs });

	lft_set_clear(&routes->lfts);
	routes->lfts = fitted;
	repair_base_set_jobs(routes->repair_base, levels->net, &routes->lfts, jobs);
}

void improve_adopt_jobs(const struct net *net, const struct routing_request *request,
			struct routes *routes)
{
	const GPtrArray *jobs = jobs_to_fit(routes, request->jobs);
	struct repair_base *base = routes->repair_base;

	if (!job_list_count(jobs))
		return;

	g_autofree uint64_t *moved = lid_set_changes(net, request->installed, &routes->lfts);
	g_autofree uint64_t *members = lid_set_new(net->graph);
	bool repaired = false;

	job_add_lids(net, jobs, NULL, members);
	for (uint32_t block = 0; block < graph_lft_blocks(net->graph); block++)
		repaired |= (moved[block] & members[block]) != 0;
	base->jobs = g_ptr_array_ref((GPtrArray *)jobs);
	base->claims = g_new(struct job_claim, jobs->len);
	for (unsigned i = 0; i < jobs->len; i++)
		base->claims[i] = (struct job_claim){ repaired ? INFINITY : 0 };
	base->chores |= CHORE_CHECK_JOBS;
}
