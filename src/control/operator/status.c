/* `weft status`: the manager's role, what the fabric holds, and what is wrong. */
#include "control/call.h"
#include "control/commands.h"
#include "control/operator/concerns.h"
#include "control/operator/describe.h"
#include "perf/perf.h"
#include "sa/sa.h"
#include "sm/sm.h"

enum { FINDINGS_SHOWN = 20, FINDINGS_MAX = 2000, DRAINS_MAX = 200 };

static const char *const state_names[] = { "inactive", "discovering", "standby", "master" };

static json_t *count_fabric(const struct fabric *fabric)
{
	unsigned nodes[ENDPOINT_SWITCH + 1] = { 0 };
	unsigned absent = 0, links = 0, active = 0, down = 0;

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		if (fabric->nodes[node].present)
			nodes[node_kind(&fabric->nodes[node])]++;
		else
			absent += !node_is_replaced(fabric, node);
	}
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t far = port_far_end(fabric, port);

		if (far == NO_INDEX || far < port)
			continue;
		if (fabric->ports[port].peer == NO_INDEX) {
			down += fabric->ports[port].known || fabric->ports[far].known;
			continue;
		}
		links++;
		active += MIN(port_state(fabric, port), port_state(fabric, far)) == LINK_ACTIVE;
	}
	return json_pack("{si si si si si si si si}", "switches", nodes[ENDPOINT_SWITCH], "hosts",
			 nodes[ENDPOINT_HOST], "routers", nodes[ENDPOINT_ROUTER],
			 "aggregation_nodes", nodes[ENDPOINT_AGGREGATION], "absent_nodes", absent,
			 "links", links, "active_links", active, "down_links", down);
}

static json_t *describe_routing(const struct sm *sm)
{
	const struct routes *routes = sm_routes(sm);

	if (!routes)
		return json_null();
	return json_pack("{ss ss si}", "engine", routes->engine, "verdict",
			 sm_status(sm).credit_loop ? "credit_loop" : "sound", "lanes",
			 routes->vls ? routes->vls->count : 1);
}

static json_t *describe_managers(const struct fabric *fabric)
{
	json_t *managers = json_array();

	for (unsigned i = 0; i < fabric->managers->len; i++) {
		const struct fabric_manager *other =
			&g_array_index(fabric->managers, struct fabric_manager, i);

		json_array_append_new(
			managers,
			json_pack("{so ss si}", "port", describe_port(fabric, other->port), "state",
				  other->info.state <= SM_MASTER ? state_names[other->info.state]
								 : "unknown",
				  "priority", other->info.priority));
	}
	return managers;
}

static json_t *describe_drains(const struct sm *sm)
{
	const struct fabric *fabric = sm_fabric(sm);
	json_t *drains = json_array();

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t far = port_far_end(fabric, port);

		if (!sm_is_drained(sm, port) || (far < port && sm_is_drained(sm, far)))
			continue;
		if (json_array_size(drains) < DRAINS_MAX)
			json_array_append_new(drains, describe_port(fabric, port));
	}
	return drains;
}

static void set_count(json_t *object, const char *name, uint64_t count)
{
	json_object_set_new(object, name, json_integer((json_int_t)count));
}

static void set_seconds(json_t *object, const char *name, uint64_t time_us)
{
	json_object_set_new(object, name, json_real((double)time_us / SECONDS(1)));
}

#define COPY_COUNT(object, from, member) set_count(object, #member, (from)->member)

static json_t *describe_sm_counters(const struct sm_counters *counters)
{
	json_t *object = json_object();

	COPY_COUNT(object, counters, gets);
	COPY_COUNT(object, counters, sets);
	COPY_COUNT(object, counters, lft_writes);
	COPY_COUNT(object, counters, mft_writes);
	COPY_COUNT(object, counters, timeouts);
	COPY_COUNT(object, counters, bad_statuses);
	COPY_COUNT(object, counters, failed_sends);
	COPY_COUNT(object, counters, traps);
	COPY_COUNT(object, counters, traps_throttled);
	COPY_COUNT(object, counters, bad_packets);
	COPY_COUNT(object, counters, passes);
	COPY_COUNT(object, counters, routings);
	COPY_COUNT(object, counters, repairs);
	set_seconds(object, "last_repair_s", counters->last_repair_us);
	set_seconds(object, "total_repair_s", counters->total_repair_us);
	set_seconds(object, "last_routing_s", counters->last_routing_us);
	return object;
}

static json_t *describe_sa_counters(const struct sa_counters *counters)
{
	json_t *requests = json_object(), *errors = json_object(), *drops = json_object();
	json_t *object =
		json_pack("{so so so}", "requests", requests, "errors", errors, "drops", drops);

	for (unsigned i = 0; i < SA_ATTRIBUTE_END; i++) {
		const char *name = i ? sa_attribute_name(i) : "unknown";

		if (counters->requests[i] || i == SA_PATH_RECORD) {
			set_count(requests, name, counters->requests[i]);
			set_count(errors, name, counters->errors[i]);
		}
	}
	for (unsigned i = 0; i < SA_DROP_REASONS; i++)
		set_count(drops, sa_drop_name(i), counters->drops[i]);
	COPY_COUNT(object, counters, reports);
	COPY_COUNT(object, counters, groups);
	COPY_COUNT(object, counters, members);
	COPY_COUNT(object, counters, services);
	COPY_COUNT(object, counters, subscriptions);
	return object;
}

static json_t *describe_perf(const struct perf_status *status)
{
	json_t *object = json_pack("{sb si}", "enabled", status->options.enabled, "sweep_time_s",
				   status->options.sweep_time_s);

	COPY_COUNT(object, status, sweeps);
	COPY_COUNT(object, status, queries);
	COPY_COUNT(object, status, timeouts);
	COPY_COUNT(object, status, failures);
	COPY_COUNT(object, status, clears);
	COPY_COUNT(object, status, outside_clears);
	COPY_COUNT(object, status, saturations);
	set_seconds(object, "last_sweep_s", status->last_sweep_us);
	return object;
}

/* Returns whether any finding is an error. */
static bool add_findings(json_t *result, const struct control_host *host, unsigned most)
{
	g_autoptr(GArray) list = concerns_list(host->sm);
	json_t *findings = json_array(), *counts = json_object();

	for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTICE; severity--)
		json_object_set_new(counts, severity_name(severity), json_object());
	for (unsigned i = 0; i < list->len; i++) {
		const struct finding *finding = &g_array_index(list, struct finding, i);
		json_t *kinds = json_object_get(counts, severity_name(finding->kind->severity));

		set_count(kinds, finding->kind->name,
			  member_integer(kinds, finding->kind->name) + 1);
		if (i < most)
			json_array_append_new(findings,
					      describe_finding(sm_fabric(host->sm), finding,
							       host->now_us, host->wall_offset_us));
	}
	json_object_set_new(result, "findings", findings);
	json_object_set_new(result, "finding_counts", counts);
	set_count(result, "finding_total", list->len);
	return json_object_size(json_object_get(counts, severity_name(SEVERITY_ERROR))) > 0;
}

static void handle_status(struct call *call)
{
	const struct control_host *host = call->host;
	const struct fabric *fabric = sm_fabric(host->sm);
	struct sm_status status = sm_status(host->sm);
	struct perf_status perf = perf_status(sm_perf(host->sm));
	bool has_port = fabric->own_port != NO_INDEX;
	json_t *result = json_pack(
		"{ss ss si ss? so si so sb sb sb ss sI sI sb so so so so so so so}", "version",
		WEFT_VERSION, "state", state_names[status.state], "priority", status.priority,
		"note", status.role_note, "port", describe_port(fabric, fabric->own_port), "lid",
		has_port ? fabric->ports[fabric->own_port].info.lid : 0, "master_guid",
		status.master_guid ? describe_guid(status.master_guid) : json_null(), "subnet_up",
		status.subnet_up, "settled", status.settled, "complete", status.complete, "phase",
		status.phase, "generation", (json_int_t)status.generation, "uptime_s",
		(json_int_t)((host->now_us - host->started_us) / SECONDS(1)), "simulated",
		host->sim != NULL, "fabric", count_fabric(fabric), "routing",
		describe_routing(host->sm), "managers", describe_managers(fabric), "drained",
		describe_drains(host->sm), "sm", describe_sm_counters(&status.counters), "sa",
		describe_sa_counters(sa_counters(sm_sa(host->sm))), "perfmgr",
		describe_perf(&perf));
	bool errors =
		add_findings(result, host,
			     argument_flag(call->arguments, "all") ? FINDINGS_MAX : FINDINGS_SHOWN);

	if (errors || !(status.subnet_up || status.state == SM_STANDBY))
		call_reply_bad_news(call, result);
	else
		call_reply(call, result);
}

static void heading(struct output *out, const char *name)
{
	output_text(out, STYLE_HEADING, "%-10s", name);
}

static void render_role(const json_t *result, struct output *out)
{
	const char *state = member_text(result, "state");
	const json_t *managers = json_object_get(result, "managers");

	heading(out, "Manager");
	output_text(out, show_state_style(state), "%s", state);
	output_line(out, " on %s, LID %" PRId64 ", priority %" PRId64 ", running for %s%s",
		    show_port(json_object_get(result, "port")).text, member_integer(result, "lid"),
		    member_integer(result, "priority"),
		    show_age(member_number(result, "uptime_s")).text,
		    member_flag(result, "simulated") ? " (simulated fabric)" : "");
	if (*member_text(result, "note"))
		output_line(out, "%10s%s", "", member_text(result, "note"));
	FOR_ITEMS(other, managers)
		output_line(out, "%10salso %s: %s, priority %" PRId64, "",
			    show_port(json_object_get(other, "port")).text,
			    member_text(other, "state"), member_integer(other, "priority"));
	if (strcmp(state, "standby") == 0)
		return;
	heading(out, "Subnet");
	if (member_flag(result, "subnet_up"))
		output_text(out, STYLE_GOOD, "up");
	else
		output_text(out, STYLE_BAD, "not up");
	if (!member_flag(result, "settled"))
		output_line(out, ", at work (%s)", member_text(result, "phase"));
	else
		output_line(out, member_flag(result, "complete")
					 ? ", settled"
					 : ", with failed steps to try again");
}

/* Says nothing of a count of 0. */
static void render_count(const json_t *fabric, const char *key, const char *one, const char *many,
			 enum style style, struct output *out)
{
	int64_t count = member_integer(fabric, key);

	if (count) {
		output_text(out, STYLE_PLAIN, ", ");
		output_text(out, style, "%" PRId64 " %s", count, count == 1 ? one : many);
	}
}

static void render_fabric(const json_t *fabric, struct output *out)
{
	int64_t switches = member_integer(fabric, "switches"),
		links = member_integer(fabric, "links");

	heading(out, "Fabric");
	output_text(out, STYLE_PLAIN, "%" PRId64 " switch%s", switches, switches == 1 ? "" : "es");
	render_count(fabric, "hosts", "host", "hosts", STYLE_PLAIN, out);
	render_count(fabric, "routers", "router", "routers", STYLE_PLAIN, out);
	render_count(fabric, "aggregation_nodes", "aggregation node", "aggregation nodes",
		     STYLE_PLAIN, out);
	output_text(out, STYLE_PLAIN, ", %" PRId64 " of %" PRId64 " link%s active",
		    member_integer(fabric, "active_links"), links, plural(links));
	render_count(fabric, "down_links", "link lost", "links lost", STYLE_WARNING, out);
	render_count(fabric, "absent_nodes", "node gone", "nodes gone", STYLE_WARNING, out);
	if (member_integer(fabric, "down_links"))
		output_text(out, STYLE_FAINT, " (see 'weft links --problems')");
	output_end_line(out);
}

static void render_routing(const json_t *routing, const json_t *counters, struct output *out)
{
	int64_t lanes = member_integer(routing, "lanes"),
		repairs = member_integer(counters, "repairs");

	heading(out, "Routing");
	output_text(out, STYLE_PLAIN, "%s on %" PRId64 " lane%s, ", member_text(routing, "engine"),
		    lanes, plural(lanes));
	if (strcmp(member_text(routing, "verdict"), "sound") == 0)
		output_text(out, STYLE_GOOD, "verified: every LID reachable, no credit loop");
	else
		output_text(out, STYLE_BAD, "has a credit loop, as allow_credit_loops permits");
	output_end_line(out);
	if (repairs)
		output_line(out, "%10s%" PRId64 " repair%s, the last in %.1f ms", "", repairs,
			    plural(repairs), 1e3 * member_number(counters, "last_repair_s"));
}

static void render_status(const json_t *result, struct output *out)
{
	const json_t *perf = json_object_get(result, "perfmgr");
	const json_t *findings = json_object_get(result, "findings");
	const json_t *drained = json_object_get(result, "drained");
	int64_t total = member_integer(result, "finding_total");

	render_role(result, out);
	render_fabric(json_object_get(result, "fabric"), out);
	if (json_is_object(json_object_get(result, "routing")))
		render_routing(json_object_get(result, "routing"), json_object_get(result, "sm"),
			       out);
	FOR_ITEMS(port, drained) {
		heading(out, port_index ? "" : "Drained");
		output_line(out, "%s (%s)", show_port(port).text, member_text(port, "guid"));
	}
	heading(out, "Counters");
	if (member_flag(perf, "enabled"))
		output_line(out, "read every %s",
			    show_age(member_number(perf, "sweep_time_s")).text);
	else
		output_line(out, "not polled (perfmgr is off)");
	heading(out, "Findings");
	if (total)
		output_line(out, "%" PRId64, total);
	else
		output_line(out, "none");
	show_findings(findings, SIZE_MAX, out);
	if ((size_t)total > json_array_size(findings))
		output_line(out, "  and %zu more%s", total - json_array_size(findings),
			    json_array_size(findings) < FINDINGS_MAX ? ": see 'weft status --all'"
								     : "");
}

const struct command command_status = {
	.name = "status",
	.summary = "Show the manager's role, the fabric, and what is wrong",
	.details = "Exits with 1 if a finding is an error, or if the manager is neither a standby\n"
		   "nor a master with the subnet up.",
	.example = "status",
	.arguments = { { "all", ARGUMENT_FLAG,
			 "list up to 2,000 findings instead of the worst 20" } },
	.handle = handle_status,
	.render = render_status,
};
