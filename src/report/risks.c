/*
 * Ranks single failures. One search finds every switch and cable whose loss parts hosts from the
 * manager. The others are ranked by a guess from the loads around them, and only the worst of those
 * get the full estimate of report/capacity.h, which is what is shown.
 */
#include <math.h>

#include "report/capacity.h"
#include "report/describe.h"
#include "report/reports.h"

enum { TOP_DEFAULT = 10, TOP_MAX = 100, SPARE_ESTIMATES = 2 };

/* Of the estimates together; it comes to some seconds. */
#define STEPS_MAX UINT64_C(1000000000)

struct risk {
	uint32_t port; /* a switch's port 0, or one end of a cable */
	uint32_t hosts_cut_off;
	double loss;
};

struct visit {
	uint32_t number, low; /* in the order of the search, from 1 */
	uint32_t parent, arrival, next_link;
	uint32_t hosts, hosts_below;
};

struct survey {
	struct snapshot *snapshot;
	struct capacity *capacity;
	bool *out;
	double kept;
	struct risk *risks; /* by port */
	uint32_t home;	    /* the manager's switch */
};

static unsigned count_hosts(const struct survey *survey, uint32_t sw)
{
	const struct fabric *fabric = &survey->snapshot->fabric;
	uint32_t first = switch_port0(fabric, sw);
	unsigned hosts = 0;

	for (uint32_t port = first + 1;
	     port <= first + fabric_node_of(fabric, first)->info.port_count; port++)
		hosts += capacity_may_cross(fabric, survey->out, port) &&
			 capacity_is_host_port(survey->snapshot, fabric->ports[port].peer);
	return hosts;
}

static void leave(struct survey *survey, struct visit *visits, uint32_t sw)
{
	const struct fabric *fabric = &survey->snapshot->fabric;
	struct visit *visit = &visits[sw];

	survey->risks[switch_port0(fabric, sw)].hosts_cut_off += visit->hosts;
	if (visit->parent == NO_INDEX)
		return;

	struct visit *parent = &visits[visit->parent];
	uint32_t hosts = visit->hosts + visit->hosts_below;

	parent->hosts_below += hosts;
	parent->low = MIN(parent->low, visit->low);
	if (visit->low >= parent->number)
		survey->risks[switch_port0(fabric, visit->parent)].hosts_cut_off += hosts;
	if (visit->low > parent->number)
		survey->risks[MIN(visit->arrival, fabric->ports[visit->arrival].peer)]
			.hosts_cut_off = hosts;
}

/* Tarjan's search for bridges and articulation points, from the manager's switch. */
static void find_cuts(struct survey *survey)
{
	const struct capacity *capacity = survey->capacity;
	g_autofree struct visit *visits =
		g_new0(struct visit, survey->snapshot->fabric.switch_count);
	uint32_t sw = survey->home, count = 1;

	visits[sw] = (struct visit){
		1, 1, NO_INDEX, NO_INDEX, capacity->first_link[sw], count_hosts(survey, sw)
	};
	while (sw != NO_INDEX) {
		struct visit *visit = &visits[sw];

		if (visit->next_link == capacity->first_link[sw + 1]) {
			leave(survey, visits, sw);
			sw = visit->parent;
			continue;
		}

		const struct capacity_link *link = &capacity->links[visit->next_link++];

		if (!link->usable || link->port == visit->arrival)
			continue;
		if (visits[link->to].number) {
			visit->low = MIN(visit->low, visits[link->to].number);
			continue;
		}
		count++;
		visits[link->to] = (struct visit){ count,
						   count,
						   sw,
						   link->far,
						   capacity->first_link[link->to],
						   count_hosts(survey, link->to) };
		sw = link->to;
	}
}

/* What a switch's traffic loses if `load` must do with `lost` less than `rate`. */
static double squeeze(double load, double rate, double lost)
{
	return load * (capacity_share(load / rate) -
		       (rate > lost ? capacity_share(load / (rate - lost)) : 0));
}

/* A link's traffic is taken to move to the switch's other links towards the same level. */
static void guess_losses(struct survey *survey, const uint16_t *levels, uint32_t sw)
{
	const struct fabric *fabric = &survey->snapshot->fabric;
	const struct capacity_link *first =
		&survey->capacity->links[survey->capacity->first_link[sw]];
	const struct capacity_link *end =
		&survey->capacity->links[survey->capacity->first_link[sw + 1]];

	for (const struct capacity_link *link = first; link < end; link++) {
		double load = 0, rate = 0, parallel = 0;

		for (const struct capacity_link *other = first; link->usable && other < end;
		     other++) {
			if (!other->usable || levels[fabric->ports[other->far].node] !=
						      levels[fabric->ports[link->far].node])
				continue;
			load += other->load;
			rate += other->rate;
			parallel += other->to == link->to ? other->rate : 0;
		}
		if (!link->usable)
			continue;
		survey->risks[MIN(link->port, link->far)].loss += squeeze(load, rate, link->rate);
		survey->risks[switch_port0(fabric, link->to)].loss +=
			squeeze(load, rate, parallel) * link->rate / parallel;
	}
}

static int compare_risks(gconstpointer left, gconstpointer right)
{
	const struct risk *a = left, *b = right;

	if (a->hosts_cut_off != b->hosts_cut_off)
		return a->hosts_cut_off < b->hosts_cut_off ? 1 : -1;
	return (a->loss < b->loss - 1e-9) - (a->loss > b->loss + 1e-9);
}

static double estimate_loss(struct survey *survey, uint32_t port)
{
	survey->out[port] = true;

	double kept = capacity_kept(survey->capacity, survey->out);

	survey->out[port] = false;
	return fmax(survey->kept - kept, 0);
}

/* Adds the worst of one kind to `worst`, and returns how many there are of that kind. */
static unsigned rank(struct survey *survey, bool switches, bool cutting, unsigned top,
		     GArray *worst)
{
	const struct fabric *fabric = &survey->snapshot->fabric;
	g_autoptr(GArray) risks = g_array_new(FALSE, FALSE, sizeof(struct risk));

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		struct risk risk = survey->risks[port];

		risk.port = port;
		if (!fabric->ports[port].number == switches && !risk.hosts_cut_off != cutting &&
		    (cutting || risk.loss > 0))
			g_array_append_val(risks, risk);
	}

	unsigned count = risks->len;
	uint64_t affordable = MAX(STEPS_MAX / 4 / survey->capacity->steps, 1);

	g_array_sort(risks, compare_risks);
	g_array_set_size(risks, MIN(MIN(count, affordable), cutting ? top : SPARE_ESTIMATES * top));
	for (unsigned i = 0; i < risks->len; i++)
		g_array_index(risks, struct risk, i).loss =
			estimate_loss(survey, g_array_index(risks, struct risk, i).port);
	g_array_sort(risks, compare_risks);
	g_array_append_vals(worst, risks->data, MIN(risks->len, top));
	return count;
}

static json_t *describe_risks(const struct survey *survey, GArray *risks)
{
	const struct fabric *fabric = &survey->snapshot->fabric;
	json_t *list = json_array();

	g_array_sort(risks, compare_risks);
	for (unsigned i = 0; i < risks->len; i++) {
		const struct risk *risk = &g_array_index(risks, struct risk, i);

		json_array_append_new(
			list,
			json_pack("{so so si so sb}", "port", describe_port(fabric, risk->port),
				  "peer", describe_port(fabric, fabric->ports[risk->port].peer),
				  "hosts_cut_off", risk->hosts_cut_off, "bandwidth_lost",
				  describe_number(risk->loss), "manager",
				  risk->port == switch_port0(fabric, survey->home)));
	}
	return list;
}

static json_t *survey_risks(struct survey *survey, unsigned top)
{
	const struct snapshot *snapshot = survey->snapshot;
	g_autofree uint16_t *levels = snapshot_levels(snapshot, 0.5);
	g_autoptr(GArray) worst = g_array_new(FALSE, FALSE, sizeof(struct risk));
	bool switches = argument_flag(snapshot->arguments, "switches");
	bool cables = argument_flag(snapshot->arguments, "cables");
	unsigned cutting = 0;

	survey->kept = capacity_kept(survey->capacity, survey->out);
	find_cuts(survey);
	for (uint32_t sw = 0; sw < snapshot->fabric.switch_count; sw++)
		guess_losses(survey, levels, sw);
	for (int of_switches = 1; of_switches >= 0; of_switches--) {
		if (switches != cables && of_switches != switches)
			continue;
		cutting += rank(survey, of_switches, true, top, worst);
		rank(survey, of_switches, false, top, worst);
	}
	return json_pack("{so si so}", "bandwidth_kept", describe_number(survey->kept), "cutting",
			 cutting, "risks", describe_risks(survey, worst));
}

json_t *report_risks(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	uint32_t own = fabric->own_port;
	uint32_t home =
		own == NO_INDEX || fabric_on_switch(fabric, own) ? own : fabric->ports[own].peer;
	g_autoptr(GError) error = NULL;
	uint64_t top = TOP_DEFAULT;

	if (!argument_number(snapshot->arguments, "top", TOP_MAX, &top, &error))
		error_set_code(&snapshot->error, ERROR_USAGE, "%s", error->message);
	else if (home == NO_INDEX || !fabric_on_switch(fabric, home))
		error_set(&snapshot->error, "this manager reaches no switch");
	if (snapshot->error)
		return NULL;

	g_autofree bool *out = capacity_out_now(snapshot);
	g_autofree struct risk *risks = g_new0(struct risk, fabric->port_count);
	struct survey survey = { snapshot, capacity_new(snapshot), out, .risks = risks,
				 .home = fabric_node_of(fabric, home)->sw };
	json_t *result = survey_risks(&survey, top);

	capacity_free(survey.capacity);
	return result;
}
