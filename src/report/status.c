#include "report/status.h"

#include "perf/perf.h"
#include "report/describe.h"
#include "report/drain_notes.h"
#include "report/findings.h"
#include "sa/sa.h"

enum { DRAINS_MAX = 200 };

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
		if (json_array_size(drains) == DRAINS_MAX)
			break;

		json_t *drain = describe_port(fabric, port);

		drain_notes_describe(sm, port, drain);
		json_array_append_new(drains, drain);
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

static json_t *describe_perf(const struct perf_status *status, uint64_t now_us)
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
	if (status->sweeps)
		set_seconds(object, "last_sweep_age_s", now_us - status->swept_us);
	return object;
}

/* Returns whether any finding is an error. */
static bool add_findings(json_t *result, const struct status_input *input)
{
	g_autoptr(GArray) list = findings_report(input->sm);
	json_t *findings = json_array(), *counts = json_object();

	for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTICE; severity--)
		json_object_set_new(counts, severity_name(severity), json_object());
	for (unsigned i = 0; i < list->len; i++) {
		const struct finding *finding = &g_array_index(list, struct finding, i);
		json_t *kinds = json_object_get(counts, severity_name(finding->kind->severity));

		set_count(kinds, finding->kind->name,
			  member_integer(kinds, finding->kind->name) + 1);
		if (i < input->findings_max)
			json_array_append_new(findings, describe_finding(sm_fabric(input->sm),
									 finding, input->now_us,
									 input->wall_offset_us));
	}
	json_object_set_new(result, "findings", findings);
	json_object_set_new(result, "finding_counts", counts);
	set_count(result, "finding_total", list->len);
	return json_object_size(json_object_get(counts, severity_name(SEVERITY_ERROR))) > 0;
}

json_t *report_status(const struct status_input *input, bool *bad_news)
{
	const struct fabric *fabric = sm_fabric(input->sm);
	struct sm_status status = sm_status(input->sm);
	struct perf_status perf = perf_status(sm_perf(input->sm));
	bool has_port = fabric->own_port != NO_INDEX;
	json_t *result = json_pack(
		"{ss ss si ss? so si so sb sb sb ss sI sI sb so so so so so so so}", "version",
		WEFT_VERSION, "state", state_names[status.state], "priority", status.priority,
		"note", status.role_note, "port", describe_port(fabric, fabric->own_port), "lid",
		has_port ? fabric->ports[fabric->own_port].info.lid : 0, "master_guid",
		status.master_guid ? describe_guid(status.master_guid) : json_null(), "subnet_up",
		status.subnet_up, "settled", status.settled, "complete", status.complete, "phase",
		status.phase, "generation", (json_int_t)status.generation, "uptime_s",
		(json_int_t)((input->now_us - input->started_us) / SECONDS(1)), "simulated",
		input->simulated, "fabric", count_fabric(fabric), "routing",
		describe_routing(input->sm), "managers", describe_managers(fabric), "drained",
		describe_drains(input->sm), "sm", describe_sm_counters(&status.counters), "sa",
		describe_sa_counters(sa_counters(sm_sa(input->sm))), "perfmgr",
		describe_perf(&perf, input->now_us));

	*bad_news =
		add_findings(result, input) || !(status.subnet_up || status.state == SM_STANDBY);
	return result;
}
