#include "web/manager_metrics.h"

#include "web/exposition.h"

/* A number or flag in the status; or, given a label, an object with one for each of its values. */
static const struct metric {
	const char *name, *section, *key, *help, *label;
} table[] = {
	{ "weft_uptime_seconds", NULL, "uptime_s", "Time since weftd started." },
	{ "weft_sm_priority", NULL, "priority", "Priority in the election of the master." },
	{ "weft_subnet_up", NULL, "subnet_up", "Whether this is the master, with the subnet up." },
	{ "weft_settled", NULL, "settled", "Whether no work is under way." },
	{ "weft_switches", "fabric", "switches", "Switches in the fabric." },
	{ "weft_hosts", "fabric", "hosts", "Host adapters in the fabric." },
	{ "weft_absent_nodes", "fabric", "absent_nodes", "Nodes that were seen and are gone." },
	{ "weft_links", "fabric", "links", "Links that are up." },
	{ "weft_active_links", "fabric", "active_links", "Links that are Active at both ends." },
	{ "weft_lost_links", "fabric", "down_links", "Links that were seen and are down." },
	{ "weft_passes_total", "sm", "passes",
	  "Times that the manager wrote what the fabric lacked." },
	{ "weft_routings_total", "sm", "routings", "Runs of routing." },
	{ "weft_last_routing_seconds", "sm", "last_routing_s", "Time that the last routing took." },
	{ "weft_repairs_total", "sm", "repairs", "Changes in the fabric that were dealt with." },
	{ "weft_repair_seconds_total", "sm", "total_repair_s",
	  "Time from the first news of each change to its last write." },
	{ "weft_last_repair_seconds", "sm", "last_repair_s", "Time that the last repair took." },
	{ "weft_smp_gets_total", "sm", "gets", "SMPs sent to read." },
	{ "weft_smp_sets_total", "sm", "sets", "SMPs sent to write." },
	{ "weft_smp_timeouts_total", "sm", "timeouts", "SMPs that got no answer." },
	{ "weft_smp_bad_statuses_total", "sm", "bad_statuses", "SMPs that were refused." },
	{ "weft_smp_failed_sends_total", "sm", "failed_sends", "SMPs that could not be sent." },
	{ "weft_bad_packets_total", "sm", "bad_packets", "Malformed packets received." },
	{ "weft_lft_writes_total", "sm", "lft_writes", "Unicast forwarding blocks written." },
	{ "weft_mft_writes_total", "sm", "mft_writes", "Multicast forwarding blocks written." },
	{ "weft_traps_total", "sm", "traps", "Traps received." },
	{ "weft_traps_throttled_total", "sm", "traps_throttled", "Traps ignored as repeats." },
	{ "weft_sa_requests_total", "sa", "requests", "SA requests.", "attribute" },
	{ "weft_sa_errors_total", "sa", "errors", "SA replies with an error status.", "attribute" },
	{ "weft_sa_drops_total", "sa", "drops", "SA requests left unanswered.", "reason" },
	{ "weft_sa_reports_total", "sa", "reports", "Reports sent to subscribers." },
	{ "weft_multicast_groups", "sa", "groups", "Multicast groups." },
	{ "weft_multicast_members", "sa", "members", "Memberships of multicast groups." },
	{ "weft_sa_services", "sa", "services", "Service records." },
	{ "weft_sa_subscriptions", "sa", "subscriptions", "Subscriptions to events." },
	{ "weft_perfmgr_enabled", "perfmgr", "enabled", "Whether port counters are polled." },
	{ "weft_perfmgr_sweeps_total", "perfmgr", "sweeps", "Sweeps over all port counters." },
	{ "weft_perfmgr_last_sweep_seconds", "perfmgr", "last_sweep_s",
	  "Time that the last sweep took." },
	{ "weft_perfmgr_last_sweep_age_seconds", "perfmgr", "last_sweep_age_s",
	  "Time since the last sweep ended, and so the age of the ports' counters." },
	{ "weft_perfmgr_queries_total", "perfmgr", "queries", "Queries for counters." },
	{ "weft_perfmgr_timeouts_total", "perfmgr", "timeouts", "Queries that got no answer." },
	{ "weft_perfmgr_failures_total", "perfmgr", "failures", "Queries refused or not sent." },
	{ "weft_perfmgr_saturations_total", "perfmgr", "saturations",
	  "Readings in which a counter was stuck at its limit." },
	{ "weft_perfmgr_outside_clears_total", "perfmgr", "outside_clears",
	  "Readings after something else had cleared a counter." },
};

static void write_metric(GString *out, const struct metric *metric, const json_t *status)
{
	json_t *value = json_object_get(
		metric->section ? json_object_get(status, metric->section) : status, metric->key);
	const char *key;
	json_t *count;

	if (value && !metric->label) {
		exposition_gauge(out, metric->name, metric->help,
				 json_is_true(value) + json_number_value(value));
	} else if (value) {
		exposition_family(out, metric->name, metric->help);
		json_object_foreach(value, key, count)
			exposition_labelled(out, metric->name, metric->label, key,
					    json_number_value(count));
	}
}

static void write_findings(GString *out, json_t *counts)
{
	const char *severity, *kind;
	json_t *kinds, *count;

	exposition_family(out, "weft_findings", "Open findings.");
	json_object_foreach(counts, severity, kinds) {
		double sum = 0;

		json_object_foreach(kinds, kind, count)
			sum += json_number_value(count);
		exposition_labelled(out, "weft_findings", "severity", severity, sum);
	}
	exposition_family(out, "weft_findings_by_kind", "Open findings of each kind that has any.");
	json_object_foreach(counts, severity, kinds) {
		json_object_foreach(kinds, kind, count)
			g_string_append_printf(
				out, "weft_findings_by_kind{severity=\"%s\",kind=\"%s\"} %.15g\n",
				severity, kind, json_number_value(count));
	}
}

void manager_metrics_write(const json_t *status, GString *out)
{
	static const char *const states[] = { "inactive", "discovering", "standby", "master" };
	const json_t *routing = json_object_get(status, "routing");

	exposition_gauge(out, "weft_up", "Whether weftd answered.", status != NULL);
	if (!status)
		return;
	exposition_family(out, "weft_build_info", "The version of weftd.");
	exposition_labelled(out, "weft_build_info", "version", member_text(status, "version"), 1);
	exposition_family(out, "weft_sm_state", "1 for the state that this manager is in.");
	for (unsigned i = 0; i < G_N_ELEMENTS(states); i++)
		exposition_labelled(out, "weft_sm_state", "state", states[i],
				    strcmp(states[i], member_text(status, "state")) == 0);
	exposition_gauge(out, "weft_other_managers", "Other subnet managers in the fabric.",
			 (double)json_array_size(json_object_get(status, "managers")));
	exposition_gauge(out, "weft_drains", "Switches and links that are drained.",
			 (double)json_array_size(json_object_get(status, "drained")));
	exposition_gauge(out, "weft_credit_loop",
			 "Whether the installed routes have a credit loop.",
			 strcmp(member_text(routing, "verdict"), "credit_loop") == 0);
	if (json_is_object(routing)) {
		exposition_family(out, "weft_routing_info", "The engine that made the routes.");
		exposition_labelled(out, "weft_routing_info", "engine",
				    member_text(routing, "engine"), 1);
	}
	write_findings(out, json_object_get(status, "finding_counts"));
	for (unsigned i = 0; i < G_N_ELEMENTS(table); i++)
		write_metric(out, &table[i], status);
}
