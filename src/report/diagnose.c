#include "report/diagnose.h"

#include <math.h>

#include "base/hostlist.h"
#include "plan/jobs/set.h"
#include "report/capacity.h"
#include "report/describe.h"
#include "report/history.h"
#include "report/usage.h"

enum { SINCE_DEFAULT_MS = 3600 * 1000, PROBLEMS_SHOWN = 20, PROBLEMS_MAX = 2000 };

/* A port that is congested for less of the time than this is merely busy. */
#define CONGESTED_SHARE 0.1

/* Counters that were recorded for less of the time than this leave a gap worth a word. */
#define RECORDED_SHARE 0.8

static const struct finding_kind rail_dead = {
	"rail_dead", SEVERITY_ERROR,
	"Ask 'weft why' about it, and keep jobs off the machine meanwhile"
};
static const struct finding_kind host_unseen = {
	"host_unseen", SEVERITY_ERROR,
	"Check the names, and that those machines are up and give their names to their adapters"
};
static const struct finding_kind unreachable = {
	"unreachable", SEVERITY_ERROR, "See 'weft status', and 'weft path' for a pair of them"
};
static const struct finding_kind link_fell = {
	"link_fell", SEVERITY_WARNING,
	"Unless that was planned, see 'weft cables' and replace a cable that keeps falling"
};
static const struct finding_kind link_erred = {
	"link_erred", SEVERITY_WARNING,
	"See 'weft counters --since' for it, and drain it if that goes on"
};
static const struct finding_kind was_congested = {
	"link_was_congested", SEVERITY_NOTICE,
	"Look for a slow link or a busy receiver behind this port, or try 'weft reroute --dry-run'"
};
static const struct finding_kind uplinks_out = {
	"uplinks_out", SEVERITY_NOTICE, "Mend or undrain them; 'weft links --problems' lists them"
};

static const struct finding_kind links_shared = {
	"links_shared", SEVERITY_NOTICE,
	"See 'weft jobs' for what that costs, and 'weft reroute --dry-run' for what could be gained"
};

struct diagnosis {
	struct snapshot *snapshot;
	const struct fabric *fabric;
	GArray *hosts;	  /* end ports */
	uint64_t *routes; /* by port: the pairs of hosts whose packets leave there */
	bool *own;	  /* by port: one of the hosts', or facing one */
	bool *is_leaf;	  /* by switch: one of theirs that their routes leave */
	bool *out;	  /* by port: lost, held out or drained */
	GArray *problems; /* struct finding; one from the history has no since_us */
};

const struct job_spec *diagnose_job(const struct snapshot *snapshot)
{
	g_autofree const char **words = argument_words(snapshot->arguments, "hosts");
	uint32_t index = !words || words[1] ? NO_INDEX : job_set_find(snapshot->jobs, words[0]);

	return index == NO_INDEX ? NULL : job_set_at(snapshot->jobs, index);
}

static uint64_t routes_over(const struct diagnosis *diagnosis, uint32_t port)
{
	uint32_t peer = port == NO_INDEX ? NO_INDEX : diagnosis->fabric->ports[port].peer;

	return peer == NO_INDEX ? 0 : diagnosis->routes[port] + diagnosis->routes[peer];
}

static void take_host(struct diagnosis *diagnosis, const struct target *target)
{
	const struct fabric *fabric = diagnosis->fabric;
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	diagnosis->own[fabric->nodes[target->node].first_port] = true;
	names_list_ports(fabric, target, ports);
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), far = port_far_end(fabric, port);

		/* A second port that was never cabled is no rail. */
		if (far == NO_INDEX && port != names_port(fabric, target))
			continue;
		g_array_append_val(diagnosis->hosts, port);
		diagnosis->own[port] = true;
		if (far != NO_INDEX)
			diagnosis->own[far] = true;
		if (far != NO_INDEX && fabric_on_switch(fabric, far))
			diagnosis->is_leaf[fabric_node_of(fabric, far)->sw] = true;
		if (!diagnosis->snapshot->in_service[port])
			finding_list_add(
				diagnosis->problems, &rail_dead, port,
				fabric->ports[port].state_since_us, "%s is not in service%s%s",
				fabric_port_label(fabric, port).text,
				far == NO_INDEX ? "" : "; it belongs on ",
				far == NO_INDEX ? "" : fabric_port_label(fabric, far).text);
	}
}

/* A link that fell may have been routed round since, so those of the hosts' leaves count too. */
static bool is_uplink(const struct diagnosis *diagnosis, uint32_t port)
{
	const struct fabric *fabric = diagnosis->fabric;
	uint32_t far = port_far_end(fabric, port);

	return far != NO_INDEX && fabric_on_switch(fabric, port) && fabric_on_switch(fabric, far) &&
	       (diagnosis->is_leaf[fabric_node_of(fabric, port)->sw] ||
		diagnosis->is_leaf[fabric_node_of(fabric, far)->sw]);
}

static void drop_idle_leaves(struct diagnosis *diagnosis)
{
	const struct fabric *fabric = diagnosis->fabric;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t first = switch_port0(fabric, sw);
		bool sends = false;

		for (uint32_t port = first + 1;
		     port <= first + fabric_node_of(fabric, first)->info.port_count; port++)
			sends |= diagnosis->routes[port] && is_uplink(diagnosis, port);
		diagnosis->is_leaf[sw] &= sends;
	}
}

static bool concerns(const struct diagnosis *diagnosis, uint32_t port)
{
	return port != NO_INDEX && (diagnosis->own[port] || routes_over(diagnosis, port));
}

static bool switch_is_crossed(const struct diagnosis *diagnosis, uint32_t port0)
{
	for (unsigned number = 1;
	     number <= fabric_node_of(diagnosis->fabric, port0)->info.port_count; number++)
		if (diagnosis->routes[port0 + number])
			return true;
	return false;
}

static void add_findings(struct diagnosis *diagnosis)
{
	const struct snapshot *snapshot = diagnosis->snapshot;
	const struct fabric *fabric = diagnosis->fabric;

	for (unsigned i = 0; i < snapshot->findings->len; i++) {
		const struct finding *finding =
			&g_array_index(snapshot->findings, struct finding, i);
		uint32_t port = finding->port;
		bool grave = finding->kind->severity == SEVERITY_ERROR;

		/* A link that is down is told of as a dead rail, or among its leaf's uplinks. */
		if (port != NO_INDEX && fabric->ports[port].number &&
		    fabric->ports[port].peer == NO_INDEX)
			continue;
		if (port == NO_INDEX
			    ? grave && g_str_equal(finding->kind->name, "credit_loop")
			    : concerns(diagnosis, port) || (grave && !fabric->ports[port].number &&
							    switch_is_crossed(diagnosis, port)))
			finding_list_add(diagnosis->problems, finding->kind, port,
					 finding->since_us, "%s", finding->text);
	}
}

/* One problem for all leaves, since a spine that is out takes a link from each. */
static void add_uplinks(struct diagnosis *diagnosis)
{
	const struct fabric *fabric = diagnosis->fabric;
	unsigned leaves = 0, worst_out = 0, worst_all = 1;
	uint32_t worst = NO_INDEX;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t first = switch_port0(fabric, sw);
		unsigned all = 0, lacking = 0;

		for (uint32_t port = first + 1;
		     diagnosis->is_leaf[sw] &&
		     port <= first + fabric_node_of(fabric, first)->info.port_count;
		     port++) {
			if (!is_uplink(diagnosis, port))
				continue;
			all++;
			lacking += !capacity_may_cross(fabric, diagnosis->out, port);
		}
		if (!lacking)
			continue;
		leaves++;
		if (lacking * worst_all > worst_out * all) {
			worst = first;
			worst_out = lacking;
			worst_all = all;
		}
	}
	if (leaves)
		finding_list_add(diagnosis->problems, &uplinks_out, worst, 0,
				 "%u of their leaves %s uplinks that are lost, held out or "
				 "drained; \"%s\" lacks %u of %u",
				 leaves, leaves == 1 ? "has" : "have",
				 fabric_node_of(fabric, worst)->name, worst_out, worst_all);
}

static bool is_another_job(const struct diagnosis *diagnosis, struct usage *usage,
			   const struct job_traffic *traffic)
{
	for (unsigned i = 0; i < traffic->ports->len; i++) {
		uint32_t port = usage_job_port(usage, traffic, i);

		if (job_traffic_port(traffic, i)->member && port != NO_INDEX &&
		    diagnosis->own[port])
			return false;
	}
	return true;
}

/* A link counts if both use it in the same direction. A job's own pattern is known, and so used. */
static void add_sharing(struct diagnosis *diagnosis)
{
	const struct job_set *jobs = diagnosis->snapshot->jobs;
	const struct job_spec *own = diagnose_job(diagnosis->snapshot);
	struct usage ours = usage_new(diagnosis->snapshot), theirs = usage_new(diagnosis->snapshot);
	const uint64_t *routes = own ? ours.routes : diagnosis->routes;

	if (own)
		usage_add_job(&ours, own->traffic);
	for (unsigned j = 0; j < jobs->specs->len; j++) {
		const struct job_spec *other = job_set_at(jobs, j);
		uint32_t worst = NO_INDEX;
		unsigned shared = 0;

		usage_reset(&theirs);
		if (is_another_job(diagnosis, &theirs, other->traffic))
			usage_add_job(&theirs, other->traffic);
		for (unsigned i = 0; i < theirs.used->len; i++) {
			uint32_t port = g_array_index(theirs.used, uint32_t, i);

			shared += routes[port] > 0;
			if (routes[port] &&
			    (worst == NO_INDEX || routes[port] * theirs.routes[port] >
							  routes[worst] * theirs.routes[worst]))
				worst = port;
		}
		if (shared)
			finding_list_add(diagnosis->problems, &links_shared, worst, 0,
					 "they share %u link%s with job %s, above all %s", shared,
					 plural(shared), other->name,
					 fabric_link_label(diagnosis->fabric, worst).text);
	}
	usage_clear(&ours);
	usage_clear(&theirs);
}

static void add_falls(struct diagnosis *diagnosis, GHashTable *finder, struct history_window window)
{
	const struct fabric *fabric = diagnosis->fabric;
	g_autoptr(GArray) list = history_events_falls(diagnosis->snapshot->history, window);
	g_autofree bool *told = g_new0(bool, fabric->port_count);

	for (unsigned i = 0; i < list->len; i++) {
		const struct history_falls *falls = &g_array_index(list, struct history_falls, i);
		uint32_t port = port_finder_find(finder, fabric, &falls->port);
		uint32_t far = port == NO_INDEX ? NO_INDEX : port_far_end(fabric, port);

		/* One that fell once and stayed down is told of already. */
		if (far == NO_INDEX || told[far] ||
		    (fabric->ports[port].peer == NO_INDEX && falls->count == 1) ||
		    !(concerns(diagnosis, port) ||
		      (falls->count > 1 && is_uplink(diagnosis, port))))
			continue;
		told[port] = true;
		finding_list_add(diagnosis->problems, &link_fell, port, 0,
				 "the link from %s to %s fell %u time%s, last %" PRId64 " min ago",
				 fabric_port_label(fabric, port).text,
				 fabric_port_label(fabric, far).text, falls->count,
				 plural(falls->count),
				 (snapshot_wall_ms(diagnosis->snapshot) - falls->last_ms) / 60000);
	}
}

/* Routes are followed from the leaves, but what a host sends can wait at its own port too. */
static bool sends_for_them(const struct diagnosis *diagnosis, uint32_t port)
{
	return diagnosis->routes[port] ||
	       (!fabric_on_switch(diagnosis->fabric, port) && routes_over(diagnosis, port));
}

/*
 * A port that has a finding now needs no word on its past. Returns the longest time for which any
 * port was measured.
 */
static int64_t add_counters(struct diagnosis *diagnosis, GHashTable *finder,
			    struct history_window window)
{
	const struct fabric *fabric = diagnosis->fabric;
	g_autoptr(GArray) totals = history_counters_faults(diagnosis->snapshot->history, window);
	uint64_t longest_ms = 0;

	for (unsigned i = 0; i < totals->len; i++) {
		const struct history_sample *total =
			&g_array_index(totals, struct history_sample, i);
		const uint64_t *of = total->amounts.of;
		uint32_t port = port_finder_find(finder, fabric, &total->port);
		double congested = (double)of[AMOUNT_CONGESTED_MS] / (double)MAX(of[AMOUNT_MS], 1);

		longest_ms = MAX(longest_ms, of[AMOUNT_MS]);
		if (port == NO_INDEX ||
		    (concerns(diagnosis, port) && diagnosis->snapshot->worst[port]))
			continue;
		if (of[AMOUNT_ERRING_MS] && (concerns(diagnosis, port) ||
					     (is_uplink(diagnosis, port) &&
					      !capacity_may_cross(fabric, diagnosis->out, port))))
			finding_list_add(diagnosis->problems, &link_erred, port, 0,
					 "%s received with errors for %.0f s (%" PRIu64
					 " errors, of them %" PRIu64 " uncorrectable blocks)",
					 fabric_link_label(fabric, port).text,
					 (double)of[AMOUNT_ERRING_MS] / 1000,
					 sample_cable_errors(&total->amounts),
					 of[AMOUNT_FEC_UNCORRECTABLE]);
		else if (congested >= CONGESTED_SHARE && sends_for_them(diagnosis, port))
			finding_list_add(diagnosis->problems, &was_congested, port, 0,
					 "%s was congested for %.0f%% of the time",
					 fabric_link_label(fabric, port).text, 100 * congested);
	}
	return (int64_t)longest_ms;
}

/* Returns what limits the look back, or NULL. */
static char *add_history(struct diagnosis *diagnosis, struct history_window window)
{
	struct database *history = diagnosis->snapshot->history;
	g_autoptr(GHashTable) finder = port_finder_new(diagnosis->fabric);
	g_autoptr(GError) error = NULL;

	if (!history)
		return g_strdup(diagnosis->snapshot->history_obstacle);
	database_begin(history, DATABASE_READ);
	add_falls(diagnosis, finder, window);

	int64_t recorded_ms = add_counters(diagnosis, finder, window);
	int64_t begin_ms = history_events_begin_ms(history);
	int64_t now_ms = snapshot_wall_ms(diagnosis->snapshot);

	if (!database_end(history, &error))
		return g_strdup(error->message);
	if (begin_ms > window.since_ms)
		return g_strdup_printf("the history reaches back only %" PRId64 " min",
				       (now_ms - begin_ms) / 60000);
	if ((double)recorded_ms < RECORDED_SHARE * (double)(now_ms - window.since_ms))
		return g_strdup_printf("the history has counters for only %.0f%% of that time",
				       100.0 * (double)recorded_ms /
					       (double)(now_ms - window.since_ms));
	return NULL;
}

static int compare_problems(gconstpointer left, gconstpointer right, gpointer diagnosis)
{
	const struct finding *a = left, *b = right;
	uint64_t a_routes = routes_over(diagnosis, a->port),
		 b_routes = routes_over(diagnosis, b->port);

	if (a->kind->severity != b->kind->severity)
		return (int)b->kind->severity - (int)a->kind->severity;
	return (a_routes < b_routes) - (a_routes > b_routes);
}

static json_t *describe_problems(struct diagnosis *diagnosis)
{
	unsigned most = argument_flag(diagnosis->snapshot->arguments, "all") ? PROBLEMS_MAX
									     : PROBLEMS_SHOWN;
	json_t *list = json_array();

	g_array_sort_with_data(diagnosis->problems, compare_problems, diagnosis);
	for (unsigned i = 0; i < MIN(diagnosis->problems->len, most); i++) {
		const struct finding *problem =
			&g_array_index(diagnosis->problems, struct finding, i);

		json_array_append_new(
			list, json_pack("{ss ss ss ss so sI}", "kind", problem->kind->name,
					"severity", severity_name(problem->kind->severity), "text",
					problem->text, "remedy", problem->kind->remedy, "port",
					describe_port(diagnosis->fabric, problem->port), "routes",
					(json_int_t)routes_over(diagnosis, problem->port)));
	}
	return list;
}

static bool is_measured(const struct snapshot *snapshot, uint32_t port)
{
	return snapshot_reading(snapshot, port) && !isnan(snapshot_reading(snapshot, port)->errors);
}

static json_t *sum_up(struct diagnosis *diagnosis, const char *history_limit)
{
	const struct fabric *fabric = diagnosis->fabric;
	json_t *unknown = json_array();
	unsigned links = 0, unmeasured = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (port > fabric->ports[port].peer || !routes_over(diagnosis, port))
			continue;
		links++;
		unmeasured += !is_measured(diagnosis->snapshot, port) ||
			      !is_measured(diagnosis->snapshot, fabric->ports[port].peer);
	}
	if (unmeasured)
		json_array_append_new(unknown,
				      json_sprintf("errors and congestion are not measured on %u "
						   "of the links; that takes 'perfmgr TRUE', and "
						   "two sweeps of both ends",
						   unmeasured));
	if (diagnosis->snapshot->routes && !diagnosis->snapshot->tables_installed)
		json_array_append_new(unknown,
				      json_string("some switches have not confirmed their tables, "
						  "so packets may take other routes"));
	if (history_limit)
		json_array_append_new(unknown, describe_text(history_limit));
	diagnosis->snapshot->bad_news = diagnosis->problems->len > 0;
	return json_pack("{si si si so so}", "adapters", diagnosis->hosts->len, "links", links,
			 "problem_total", diagnosis->problems->len, "problems",
			 describe_problems(diagnosis), "unknown", unknown);
}

/* The hosts by GUID; and for each node's GUID, one port of each link that their routes cross. */
static json_t *describe_routes(const struct diagnosis *diagnosis)
{
	const struct fabric *fabric = diagnosis->fabric;
	json_t *hosts = json_array(), *crossed = json_object();

	for (unsigned i = 0; i < diagnosis->hosts->len; i++)
		json_array_append_new(
			hosts, describe_guid(fabric_node_of(fabric, g_array_index(diagnosis->hosts,
										  uint32_t, i))
						     ->info.node_guid));
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (port > fabric->ports[port].peer || !routes_over(diagnosis, port))
			continue;

		json_auto_t *guid = describe_guid(fabric_node_of(fabric, port)->info.node_guid);

		if (!json_object_get(crossed, json_string_value(guid)))
			json_object_set_new(crossed, json_string_value(guid), json_array());
		json_array_append_new(json_object_get(crossed, json_string_value(guid)),
				      json_integer(fabric->ports[port].number));
	}
	return json_pack("{so so}", "hosts", hosts, "crossed", crossed);
}

json_t *report_diagnose(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct history_window window = { snapshot_wall_ms(snapshot) - SINCE_DEFAULT_MS };
	g_autoptr(GArray) hosts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) problems = finding_list_new();
	g_autofree bool *own = g_new0(bool, fabric->port_count);
	g_autofree bool *is_leaf = g_new0(bool, fabric->switch_count + 1);
	g_autofree bool *out = capacity_out_now(snapshot);
	struct diagnosis diagnosis = { snapshot, fabric, hosts, NULL, own, is_leaf, out, problems };

	if (!window_read(snapshot->arguments, snapshot_wall_ms(snapshot), &window,
			 &snapshot->error))
		return NULL;
	for (unsigned i = 0; i < snapshot->targets->len; i++) {
		const struct target *target = &g_array_index(snapshot->targets, struct target, i);

		if (fabric->nodes[target->node].sw == NO_INDEX)
			take_host(&diagnosis, target);
	}
	if (!hosts->len) {
		error_set_code(&snapshot->error, ERROR_NOT_FOUND,
			       "that names no host; ask 'weft why' about a switch");
		return NULL;
	}

	struct usage usage = usage_new(snapshot);

	usage_add_pairs(&usage, hosts);
	diagnosis.routes = usage.routes;
	if (usage.undelivered)
		finding_list_add(problems, &unreachable, NO_INDEX, 0,
				 "%" PRIu64 " pairs of them have no route", usage.undelivered);
	if (snapshot->unseen && snapshot->unseen->len) {
		g_autofree char *names = hostlist_compress(snapshot->unseen);

		finding_list_add(problems, &host_unseen, NO_INDEX, 0,
				 "no adapter has been seen of %s", names);
	}
	drop_idle_leaves(&diagnosis);
	add_findings(&diagnosis);
	add_uplinks(&diagnosis);
	add_sharing(&diagnosis);

	g_autofree char *history_limit = add_history(&diagnosis, window);
	json_t *result = sum_up(&diagnosis, history_limit);

	if (argument_flag(snapshot->arguments, "routes"))
		json_object_update_new(result, describe_routes(&diagnosis));
	usage_clear(&usage);
	return result;
}
