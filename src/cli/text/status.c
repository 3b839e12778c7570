/* Shows `weft status`. */
#include "cli/text/renderers.h"

enum { FINDINGS_MAX = 2000 };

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
	int64_t vls = member_integer(routing, "lanes"),
		repairs = member_integer(counters, "repairs");

	heading(out, "Routing");
	output_text(out, STYLE_PLAIN, "%s on %" PRId64 " VL%s, ", member_text(routing, "engine"),
		    vls, plural(vls));
	if (strcmp(member_text(routing, "verdict"), "sound") == 0)
		output_text(out, STYLE_GOOD, "verified: every LID reachable, no credit loop");
	else
		output_text(out, STYLE_BAD, "has a credit loop, as allow_credit_loops permits");
	output_end_line(out);
	if (repairs)
		output_line(out, "%10s%" PRId64 " repair%s, the last in %.1f ms", "", repairs,
			    plural(repairs), 1e3 * member_number(counters, "last_repair_s"));
}

void render_status(const json_t *result, struct output *out)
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
		output_line(out, "%s (%s)%s%s%s%s", show_port(port).text, member_text(port, "guid"),
			    *member_text(port, "who") ? " by " : "", member_text(port, "who"),
			    *member_text(port, "reason") ? ": " : "", member_text(port, "reason"));
	}
	heading(out, "Counters");
	if (json_object_get(result, "standby"))
		output_line(out, "not polled by a standby");
	else if (member_flag(perf, "enabled"))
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
