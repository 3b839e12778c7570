/* `weft why`: what is the matter with a node or a port, and what to do about it. */
#include "control/commands.h"
#include "control/operator/describe.h"
#include "control/operator/links.h"

#include "plan/links.h"
enum { NODES_MAX = 64 };

/* A port's trouble in a word, in a sentence, and its remedy. */
struct diagnosis {
	const char *name, *text, *remedy;
};

static struct diagnosis diagnose_down(const struct fabric *fabric, uint32_t port)
{
	uint32_t far = port_far_end(fabric, port);
	uint32_t seen = fabric->ports[port].known || far == NO_INDEX ? port : far;

	if (!fabric->ports[seen].known && far == NO_INDEX)
		return (struct diagnosis){ "unseen", "no cable of this subnet leads here",
					   "Plug it in, unless it is spare or on another subnet" };
	if (!fabric->ports[seen].known)
		return (struct diagnosis){ "cut_off", "the node that it hangs on is gone too",
					   "Ask 'weft why' about that node" };
	if (fabric->ports[seen].info.phys_state == PHYS_DISABLED)
		return (struct diagnosis){ "disabled", "the port is disabled",
					   "Once the cause is mended, enable it with ibportstate" };
	if (port_state(fabric, seen) != LINK_DOWN)
		return (struct diagnosis){ "mute",
					   "the link is up, but the node is mute or was refused",
					   "Check its driver and its M_Key, or reboot it" };
	if (far == NO_INDEX)
		return (struct diagnosis){ "empty",
					   "no link has been seen here since weftd started",
					   "If a cable belongs here, check it and its other end" };
	return (struct diagnosis){
		"link_lost", "the link is lost: there is no signal",
		"Check the cable, and that the other end has power and a driver"
	};
}

static struct diagnosis diagnose(const struct snapshot *snapshot, uint32_t port)
{
	const struct fabric *fabric = &snapshot->fabric;
	const char *state = snapshot_link_state(snapshot, port);
	struct link_ability best;

	if (port_state(fabric, port) == LINK_DOWN)
		return diagnose_down(fabric, port);
	if (fabric->ports[port].peer == NO_INDEX)
		return (struct diagnosis){
			"mute", "the link is up, but the other end is mute or was refused",
			"Check that node's driver and M_Key, or reboot it"
		};
	if (strcmp(state, "drained") == 0)
		return (struct diagnosis){ "drained", "it is drained, so routes avoid it",
					   "End that with 'weft undrain'" };
	if (strcmp(state, "held") == 0)
		return (struct diagnosis){ "held", "it is held out, so routes avoid it",
					   "Mend it, then wait or use 'weft release'" };
	if (strcmp(state, "active") != 0 && !snapshot->subnet_up)
		return (struct diagnosis){ "waiting", "this manager has not brought the subnet up",
					   "See 'weft status'" };
	if (strcmp(state, "active") != 0)
		return (struct diagnosis){
			"waiting",
			"a port goes Active only once both ends are "
			"configured and routed",
			"A finding names any step that failed; else wait a moment"
		};
	if (link_is_slow(fabric, port, &best))
		return (struct diagnosis){ "slow", "it runs below what both ends can do",
					   "Reseat or replace the cable" };
	return (struct diagnosis){ NULL, NULL, NULL };
}

/* The findings at the chosen ports, at their far ends, and about either node as a whole. */
static json_t *find_findings(struct snapshot *snapshot, const struct target *target,
			     const GArray *ports)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
	json_t *findings = json_array();

	g_hash_table_add(wanted, GUINT_TO_POINTER(fabric->nodes[target->node].first_port));
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), far = port_far_end(fabric, port);

		g_hash_table_add(wanted, GUINT_TO_POINTER(port));
		if (far == NO_INDEX)
			continue;
		g_hash_table_add(wanted, GUINT_TO_POINTER(far));
		if (!fabric_on_switch(fabric, port) || target->port != NO_INDEX)
			g_hash_table_add(wanted, GUINT_TO_POINTER(fabric_end_port(fabric, far)));
	}
	for (unsigned i = 0; i < snapshot->findings->len; i++) {
		const struct finding *finding =
			&g_array_index(snapshot->findings, struct finding, i);

		if (g_hash_table_contains(wanted, GUINT_TO_POINTER(finding->port)))
			json_array_append_new(findings,
					      describe_finding(fabric, finding, snapshot->now_us,
							       snapshot->wall_offset_us));
	}
	return findings;
}

static json_t *explain_node(struct snapshot *snapshot, const struct target *target)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct fabric_node *node = &fabric->nodes[target->node];
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	json_t *links = json_array(), *unused = json_array();
	bool well = node->present;

	names_list_ports(fabric, target, ports);
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);
		struct diagnosis diagnosis = diagnose(snapshot, port);

		if (target->port == NO_INDEX && port_far_end(fabric, port) == NO_INDEX &&
		    port_state(fabric, port) == LINK_DOWN &&
		    g_strcmp0(diagnosis.name, "disabled") != 0) {
			json_array_append_new(unused, json_integer(fabric->ports[port].number));
			continue;
		}

		json_t *link = links_describe(snapshot, port);

		json_object_update_new(link, json_pack("{ss? ss? ss?}", "problem", diagnosis.name,
						       "reason", diagnosis.text, "remedy",
						       diagnosis.remedy));
		json_array_append_new(links, link);
		well &= !diagnosis.name;
	}

	json_t *findings = find_findings(snapshot, target, ports);

	well &= !json_array_size(findings) && json_array_size(links);
	snapshot->bad_news |= !well;
	return json_pack(
		"{ss so ss si sb sb so so so}", "name", node->name, "guid",
		describe_guid(node->info.node_guid), "kind", node_kind_name(node), "lid",
		fabric_endpoint_at(fabric, fabric_end_port(fabric, names_port(fabric, target)))
			->lid,
		"present", node->present, "well", well, "links", links, "unused_ports", unused,
		"findings", findings);
}

static json_t *report_why(struct snapshot *snapshot)
{
	if (snapshot->targets->len > NODES_MAX) {
		error_set(&snapshot->error, "'%s' fits %u nodes; 'weft nodes' lists them",
			  argument_text(snapshot->arguments, "node"), snapshot->targets->len);
		return NULL;
	}

	json_t *nodes = json_array();

	for (unsigned i = 0; i < snapshot->targets->len; i++)
		json_array_append_new(
			nodes, explain_node(snapshot,
					    &g_array_index(snapshot->targets, struct target, i)));
	return json_pack("{so}", "nodes", nodes);
}

static void handle_why(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_READINGS, report_why);
}

static void render_link(const json_t *link, bool with_remedy, struct output *out)
{
	const char *state = member_text(link, "state");
	const json_t *to = json_object_get(link, "to"), *load = json_object_get(link, "load");

	output_text(out, STYLE_PLAIN, "  port %" PRId64 "%s%s: ",
		    member_integer(json_object_get(link, "from"), "port"),
		    json_is_object(to) ? " to " : "", show_port(to).text);
	output_text(out, show_state_style(state), "%s", state);
	output_text(out, STYLE_PLAIN, " for %s", show_age(member_number(link, "age_s")).text);
	if (*member_text(link, "speed"))
		output_text(out, STYLE_PLAIN, ", %s", member_text(link, "speed"));
	if (json_is_number(load))
		output_text(out, STYLE_PLAIN, ", %.0f%% load", 100 * json_number_value(load));
	if (*member_text(link, "reason"))
		output_text(out, STYLE_PLAIN, "; %s", member_text(link, "reason"));
	output_end_line(out);
	if (with_remedy)
		output_line(out, "           -> %s", member_text(link, "remedy"));
}

static void render_links(const json_t *node, struct output *out)
{
	const json_t *links = json_object_get(node, "links");
	const json_t *unused = json_object_get(node, "unused_ports");
	const char *last_remedy = "";
	unsigned untold = 0;

	FOR_ITEMS(link, links) {
		const char *remedy = member_text(link, "remedy");

		if (!*remedy && json_array_size(links) > 2) {
			untold++;
			continue;
		}
		/* A finding brings a remedy of its own. */
		render_link(link,
			    *remedy && strcmp(remedy, last_remedy) != 0 &&
				    !*member_text(link, "finding"),
			    out);
		last_remedy = remedy;
	}
	if (untold)
		output_line(out, "  %u port%s active at full speed", untold, plural(untold));
	if (!json_array_size(unused))
		return;
	output_text(out, STYLE_PLAIN, "  no link seen on port%s", plural(json_array_size(unused)));
	FOR_ITEMS(number, unused)
		output_text(out, STYLE_PLAIN, "%s %lld", number_index ? "," : "",
			    json_integer_value(number));
	output_end_line(out);
}

static void render_why(const json_t *result, struct output *out)
{
	const json_t *nodes = json_object_get(result, "nodes");

	FOR_ITEMS(node, nodes) {
		if (node_index)
			output_end_line(out);
		output_text(out, STYLE_HEADING, "%s", member_text(node, "name"));
		output_text(out, STYLE_PLAIN, " (%s %s", member_text(node, "kind"),
			    member_text(node, "guid"));
		if (member_integer(node, "lid"))
			output_text(out, STYLE_PLAIN, ", LID %" PRId64,
				    member_integer(node, "lid"));
		output_text(out, STYLE_PLAIN, "): ");
		if (member_flag(node, "well"))
			output_text(out, STYLE_GOOD, "nothing is wrong");
		else if (member_flag(node, "present"))
			output_text(out, STYLE_WARNING, "needs attention");
		else
			output_text(out, STYLE_BAD, "gone from the fabric");
		output_end_line(out);
		render_links(node, out);
		show_findings(json_object_get(node, "findings"), SIZE_MAX, out);
	}
}

const struct command command_why = {
	.name = "why",
	.summary = "Explain why a node or port is not Active, or is slow, and what to do",
	.details = "Exits with 1 if anything is wrong with it.",
	.example = "why node017",
	.arguments = { { "node", ARGUMENT_REQUIRED, NAME_HELP } },
	.handle = handle_why,
	.render = render_why,
};
