#include "routing/jobs/fit.h"

#include "routing/jobs/colouring.h"
#include "routing/jobs/search.h"

#include <math.h>

/* Work is counted in channels looked at, and bounds time without a clock. */
enum { WORK_LEAST = 2500000, WORK_FOR_EACH_LID = 1000, ROUNDS_WITHOUT_GAIN = 100 };
enum { THOROUGH_FACTOR = 16, STAGE_SHARE = 3 /* a stage gets a third of the work that is left */ };

#define TENANT_SLACK 1.1   /* a tenant gives up this much speed for fewer links */
#define HISTORY_GAIN 10	   /* a link that is a tenth too full grows dearer at the full rate */
#define PROGRESS 0.98	   /* a round gains if it leaves this share of the excess, or less */
#define NEAR_THE_WORST 0.7 /* jobs with this share of the worst excess concede with it */

struct goal {
	bool moves;
	double limit, peak;
	double excess; /* summed over its channels */
};

struct fitter {
	const struct fit_request *request;
	struct draft draft;
	struct job_loads *loads;
	struct path_search search;
	struct goal *goals; /* for each job */
	uint32_t *starts;   /* nodes */
	double first_score, best_score;
	double excess; /* of all jobs that move */
};

#define FOR_DESTINATIONS(i, job) \
	for (uint32_t i = (job)->first_destination; (i) < (job)->end_destination; (i)++)

static uint32_t channel_at(const struct job_load *job, unsigned index)
{
	return g_array_index(job->channels, uint32_t, index);
}

static void set_limits(struct fitter *fitter)
{
	struct job_loads *loads = fitter->loads;
	struct channel_price *prices = fitter->search.prices;

	for (uint32_t channel = 0; channel < loads->net->channel_count; channel++)
		prices[channel] = (struct channel_price){ INFINITY, prices[channel].history };
	for (unsigned j = 0; j < loads->job_count; j++) {
		const struct job_load *job = &loads->jobs[j];

		for (unsigned i = 0; i < job->channels->len; i++) {
			struct channel_price *price = &prices[channel_at(job, i)];

			price->limit = MIN(price->limit, fitter->goals[j].limit);
			price->reserved |= job->traffic->keeps_apart;
			price->users++;
		}
		loads->work += job->channels->len;
	}
	loads->work += loads->net->channel_count / 4;
}

/* How far a channel is over its limit, as a share of that. */
static double excess_of(const struct fitter *fitter, uint32_t channel)
{
	const struct job_loads *loads = fitter->loads;
	double excess = loads->load[channel] * loads->slowness[channel] /
				fitter->search.prices[channel].limit -
			1;

	return excess > LOAD_EPSILON ? excess : 0;
}

/* A job's share of its best speed. Fewer full links count a little, as they leave room for later.
 */
static double judge_job(struct fitter *fitter, unsigned index)
{
	const struct job_loads *loads = fitter->loads;
	const struct job_load *job = &loads->jobs[index];
	struct goal *goal = &fitter->goals[index];
	double best = job->host_load, crowding = 0, shared = 0;

	goal->peak = MAX(job_loads_peak(loads, job), best);
	goal->excess = 0;
	if (!job->channels->len || best == 0)
		return 1;
	for (unsigned i = 0; i < job->channels->len; i++) {
		uint32_t channel = channel_at(job, i);
		double fullness = loads->load[channel] * loads->slowness[channel] / best;

		goal->excess += excess_of(fitter, channel);
		crowding += fullness > 1 + LOAD_EPSILON ? fullness * (fullness - 1) : 0;
		shared += job->traffic->keeps_apart && fitter->search.prices[channel].users > 1;
	}
	return best / goal->peak - 0.001 * log1p(crowding) - shared / job->channels->len;
}

/* Rates the draft, and makes it the one to keep if it is the best so far. */
static bool judge(struct fitter *fitter)
{
	struct job_loads *loads = fitter->loads;
	double score = 0;

	fitter->excess = 0;
	set_limits(fitter);
	for (unsigned j = 0; j < loads->job_count; j++) {
		score += judge_job(fitter, j);
		fitter->excess += fitter->goals[j].moves ? fitter->goals[j].excess : 0;
	}
	if (score <= fitter->best_score + LOAD_EPSILON)
		return false;
	fitter->best_score = score;
	g_array_set_size(fitter->search.journal, 0);
	return true;
}

static void take_job(struct fitter *fitter, unsigned index)
{
	struct path_search *search = &fitter->search;
	struct job_load *job = &fitter->loads->jobs[index];

	search->limit = fitter->goals[index].limit;
	search->keeps_apart = job->traffic->keeps_apart;
	if (!search->keeps_apart)
		return;
	memset(search->own, 0, fitter->loads->net->channel_count * sizeof(*search->own));
	job_loads_list_channels(fitter->loads, job, search->own);
}

static bool path_is_disliked(const struct fitter *fitter, uint32_t node)
{
	const struct job_loads *loads = fitter->loads;

	for (uint32_t next = loads->branches[node].next; next != NO_INDEX;
	     next = loads->branches[loads->net->channels[next].to].next)
		if (path_search_dislikes(&fitter->search, next))
			return true;
	return false;
}

/* Flows can move from where they start, and together from where they have merged. */
static void relieve(struct fitter *fitter, uint32_t index)
{
	struct job_loads *loads = fitter->loads;
	const struct destination *destination = job_loads_destination(loads, index);
	uint32_t count = 0;

	job_loads_follow(loads, destination);
	for (uint32_t i = 0; i < loads->tree_size; i++) {
		struct branch *branch = &loads->branches[loads->tree[i]];

		if (branch->next == NO_INDEX)
			continue;
		branch->disliked =
			loads->branches[loads->net->channels[branch->next].to].disliked ||
			path_search_dislikes(&fitter->search, branch->next);
		if (branch->disliked && (branch->sends || branch->feeders > 1))
			fitter->starts[count++] = loads->tree[i];
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t node = fitter->starts[i];

		if (loads->branches[node].feeders && path_is_disliked(fitter, node))
			path_search_move(&fitter->search, destination, node);
	}
}

static void run_round(struct fitter *fitter, uint64_t work_end)
{
	struct job_loads *loads = fitter->loads;

	for (uint32_t channel = 0; channel < loads->net->channel_count; channel++)
		if (excess_of(fitter, channel) > 0)
			fitter->search.prices[channel].history +=
				MIN(HISTORY_GAIN * excess_of(fitter, channel), 1);
	for (unsigned j = 0; j < loads->job_count; j++) {
		struct job_load *job = &loads->jobs[j];

		if (!fitter->goals[j].moves ||
		    (fitter->goals[j].excess == 0 && !job->traffic->keeps_apart))
			continue;
		take_job(fitter, j);
		FOR_DESTINATIONS(i, job)
			if (job_loads_destination(loads, i)->member && loads->work < work_end)
				relieve(fitter, i);
		job_loads_list_channels(loads, job, NULL);
	}
}

/* Raises the limits of the jobs that are furthest from theirs: the worst, and those near it. */
static void concede(struct fitter *fitter)
{
	const struct job_loads *loads = fitter->loads;
	double worst = 0;

	for (unsigned j = 0; j < loads->job_count; j++) {
		const struct goal *goal = &fitter->goals[j];

		if (goal->moves && goal->peak > goal->limit * (1 + LOAD_EPSILON))
			worst = MAX(worst, goal->excess);
	}
	for (unsigned j = 0; j < loads->job_count; j++) {
		struct goal *goal = &fitter->goals[j];

		if (goal->moves && goal->excess >= NEAR_THE_WORST * worst &&
		    goal->peak > goal->limit)
			goal->limit = MIN(goal->peak, MAX(goal->limit + loads->jobs[j].least_weight,
							  (goal->limit + goal->peak) / 2));
	}
	for (uint32_t channel = 0; channel < loads->net->channel_count; channel++)
		fitter->search.prices[channel].history = 0;
	fitter->excess = worst;
}

static void negotiate(struct fitter *fitter, uint64_t budget)
{
	const struct job_loads *loads = fitter->loads;
	unsigned effort = fitter->request->staying ? 1 : THOROUGH_FACTOR;
	uint64_t end = loads->work + budget * effort;

	while (fitter->excess > 0 && loads->work < end && !net_is_abandoned(loads->net)) {
		uint64_t stage_end = loads->work + (end - loads->work) / STAGE_SHARE;
		double least = INFINITY;

		for (unsigned idle = 0; idle < ROUNDS_WITHOUT_GAIN * effort && fitter->excess > 0 &&
					loads->work <= stage_end;
		     idle++) {
			run_round(fitter, end);
			judge(fitter);
			if (fitter->excess < least * PROGRESS) {
				least = fitter->excess;
				idle = 0;
			}
		}
		concede(fitter);
		if (fitter->excess > 0)
			judge(fitter);
	}
}

/* The only sender to a destination, if it is on another node and leaves no room on a link. */
static const struct sender *lone_sender(const struct job_loads *loads, const struct job_load *job,
					const struct destination *destination)
{
	const struct sender_range *ranges = destination->senders;

	if (!destination->member || ranges[0].first != ranges[0].end ||
	    ranges[1].end - ranges[1].first != 1)
		return NULL;

	const struct sender *sender =
		&g_array_index(loads->senders, struct sender, ranges[1].first);

	return sender->node != destination->node && sender->weight > job->host_load / 2 ? sender
											: NULL;
}

static void take_path(struct fitter *fitter, uint32_t index, const struct coloured_flow *flow)
{
	bool allowed = true;

	for (unsigned i = 0; i < flow->length; i++)
		allowed &= choices_allow(fitter->search.choices, flow->to, flow->path[i]);
	for (unsigned i = 0; allowed && i < flow->length; i++)
		path_search_set(&fitter->search, flow->lid, flow->path[i]);
	job_loads_follow(fitter->loads, job_loads_destination(fitter->loads, index));
	job_loads_add_tree(fitter->loads, 1, fitter->loads->load);
}

static void colour(struct fitter *fitter)
{
	struct job_loads *loads = fitter->loads;
	g_autofree struct coloured_flow *flows =
		g_new0(struct coloured_flow, loads->destinations->len + 1);
	g_autofree uint32_t *indices = g_new0(uint32_t, loads->destinations->len + 1);
	uint32_t count = 0;

	for (unsigned j = 0; j < loads->job_count; j++) {
		FOR_DESTINATIONS(i, &loads->jobs[j]) {
			const struct destination *destination = job_loads_destination(loads, i);
			const struct sender *sender =
				lone_sender(loads, &loads->jobs[j], destination);

			if (!sender || !fitter->goals[j].moves)
				continue;
			indices[count] = i;
			flows[count++] = (struct coloured_flow){ sender->node, destination->node,
								 destination->lid };
			job_loads_follow(loads, destination);
			job_loads_add_tree(loads, -1, loads->load);
		}
	}
	if (!count)
		return;
	colour_flows(fitter->request->levels, loads->tables, loads->load, flows, count);
	for (uint32_t i = 0; i < count; i++)
		take_path(fitter, indices[i], &flows[i]);
	for (unsigned j = 0; j < loads->job_count; j++)
		if (fitter->goals[j].moves)
			job_loads_list_channels(loads, &loads->jobs[j], NULL);
	judge(fitter);
}

static void lay_afresh(struct fitter *fitter, uint32_t index)
{
	struct job_loads *loads = fitter->loads;
	const struct destination *destination = job_loads_destination(loads, index);

	job_loads_follow(loads, &(struct destination){ 0 });
	for (unsigned kind = 0; kind < G_N_ELEMENTS(destination->senders); kind++)
		for (uint32_t i = destination->senders[kind].first;
		     i < destination->senders[kind].end; i++)
			path_search_add(&fitter->search, destination,
					&g_array_index(loads->senders, struct sender, i));
}

/*
 * An engine spreads a tenant over every link, which would leave none to the next. So all of its
 * flows are taken off the fabric, and laid again on as few links as will carry them.
 */
static void pack_tenants(struct fitter *fitter)
{
	struct job_loads *loads = fitter->loads;

	for (int laying = 0; laying <= 1; laying++) {
		for (unsigned j = 0; j < loads->job_count; j++) {
			struct job_load *job = &loads->jobs[j];

			if (!fitter->goals[j].moves || !job->traffic->keeps_apart)
				continue;
			take_job(fitter, j);
			memset(fitter->search.own, 0, loads->net->channel_count * sizeof(double));
			FOR_DESTINATIONS(i, job) {
				if (laying && !net_is_abandoned(loads->net)) {
					lay_afresh(fitter, i);
				} else if (!laying) {
					job_loads_follow(loads, job_loads_destination(loads, i));
					job_loads_add_tree(loads, -1, loads->load);
				}
			}
			job_loads_list_channels(loads, job, NULL);
			fitter->best_score = -INFINITY;
		}
	}
	if (isinf(fitter->best_score))
		judge(fitter);
}

/* Goes back to the best round, and takes back the entries that no flow of a job uses. */
static void finish(struct fitter *fitter)
{
	struct job_loads *loads = fitter->loads;
	const struct net *net = loads->net;
	const GArray *journal = fitter->search.journal;

	for (unsigned i = journal->len; i-- > 0;) {
		const struct table_change *change = &g_array_index(journal, struct table_change, i);

		draft_set(&fitter->draft, change->sw, change->lid, change->was);
	}
	for (uint32_t i = 0; i < loads->destinations->len; i++) {
		const struct destination *destination = job_loads_destination(loads, i);
		const uint64_t *touched = fitter->search.touched[destination->lid];

		if (!touched || !destination->member)
			continue;
		job_loads_follow(loads, destination);
		for (uint32_t word = 0; word <= net->node_count / 64; word++) {
			for (uint64_t rest = touched[word]; rest; rest &= rest - 1) {
				uint32_t node = 64 * word + __builtin_ctzll(rest),
					 sw = net->nodes[node].sw;

				if (!loads->branches[node].feeders)
					draft_set(&fitter->draft, sw, destination->lid,
						  lft_row_port(fitter->request->tables->rows[sw],
							       destination->lid));
			}
		}
	}
}

/* Returns the work that the jobs which move deserve. */
static uint64_t set_goals(struct fitter *fitter, bool *wanted)
{
	const struct job_loads *loads = fitter->loads;
	uint64_t lids = 0;

	for (unsigned j = 0; j < loads->job_count; j++) {
		const struct job_load *job = &loads->jobs[j];
		struct goal *goal = &fitter->goals[j];

		goal->moves = !job_list_has(fitter->request->staying, job->traffic);
		goal->limit = goal->moves ? job->host_load : job_loads_peak(loads, job);
		if (!goal->moves)
			continue;
		goal->limit *= job->traffic->keeps_apart ? TENANT_SLACK : 1;
		lids += job->end_destination - job->first_destination;
		FOR_DESTINATIONS(i, job)
			wanted[job_loads_destination(loads, i)->node] = true;
	}
	return WORK_LEAST + lids * WORK_FOR_EACH_LID;
}

struct lft_set fit_jobs(const struct fit_request *request)
{
	const struct net *net = request->levels->net;
	g_autofree bool *wanted = g_new0(bool, net->node_count);
	g_autofree uint32_t *starts = g_new(uint32_t, net->node_count);
	g_autofree struct goal *goals = g_new0(struct goal, job_list_count(request->jobs) + 1);
	struct fitter fitter = { request, .goals = goals, .starts = starts,
				 .best_score = -INFINITY };

	draft_init(&fitter.draft, request->tables, net->graph);
	fitter.loads = job_loads_new(net, &fitter.draft.tables, request->jobs, request->known);

	uint64_t budget = set_goals(&fitter, wanted);
	struct choices *choices = choices_new(net, request->rank, wanted);

	path_search_init(&fitter.search, fitter.loads, choices, &fitter.draft);
	judge(&fitter);
	fitter.first_score = fitter.best_score;
	pack_tenants(&fitter);
	if (fitter.excess > 0 && request->levels->is_tree)
		colour(&fitter);
	negotiate(&fitter, budget);
	finish(&fitter);
	if (request->least_gain > 0 &&
	    fitter.best_score < fitter.first_score + request->least_gain) {
		draft_clear(&fitter.draft);
		draft_init(&fitter.draft, request->tables, net->graph);
	}
	path_search_clear(&fitter.search);
	choices_free(choices);
	job_loads_free(fitter.loads);
	return draft_finish(&fitter.draft);
}
