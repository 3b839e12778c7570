#include "control/operator/survey.h"

#include "control/operator/describe.h"
#include "sa/registrations.h"
#include "sa/sa.h"
#include "sm/sm.h"

static void copy_fabric(struct fabric *copy, const struct fabric *fabric, bool with_pkeys)
{
	*copy = (struct fabric){
		.nodes = g_memdup2(fabric->nodes, fabric->node_count * sizeof(*fabric->nodes)),
		.ports = g_memdup2(fabric->ports, fabric->port_count * sizeof(*fabric->ports)),
		.switches = g_memdup2(fabric->switches,
				      fabric->switch_count * sizeof(*fabric->switches)),
		.node_count = fabric->node_count,
		.port_count = fabric->port_count,
		.switch_count = fabric->switch_count,
		.own_port = fabric->own_port,
	};
	for (uint32_t node = 0; node < copy->node_count; node++)
		g_ref_string_acquire(copy->nodes[node].name);
	for (uint32_t sw = 0; sw < copy->switch_count; sw++)
		copy->switches[sw].mft = NULL;
	for (struct fabric_port *port = copy->ports; port < copy->ports + copy->port_count;
	     port++) {
		if (!with_pkeys || !port->guid)
			port->pkey_count = 0;
		port->pkeys = g_memdup2(port->pkeys, port->pkey_count * sizeof(uint16_t));
		port->qos = NULL;
	}
}

static void copy_findings(struct survey *survey, const struct findings *findings)
{
	g_autoptr(GPtrArray) list = findings_list(findings);

	survey->findings = g_array_sized_new(FALSE, FALSE, sizeof(struct finding), list->len);
	survey->worst = g_new0(const struct finding *, survey->fabric.port_count);
	g_array_set_size(survey->findings, list->len);
	for (unsigned i = list->len; i-- > 0;) {
		struct finding *copy = &g_array_index(survey->findings, struct finding, i);

		*copy = *(const struct finding *)list->pdata[i];
		copy->text = g_strdup(copy->text);
		if (copy->port != NO_INDEX)
			survey->worst[copy->port] = copy;
	}
}

static void copy_readings(struct survey *survey, const struct perf *perf)
{
	const struct fabric *fabric = &survey->fabric;

	survey->readings = g_new0(struct perf_reading, fabric->port_count);
	if (!survey->targets) {
		for (uint32_t port = 0; port < fabric->port_count; port++)
			perf_reading(perf, port, &survey->readings[port]);
		return;
	}

	g_autoptr(GArray) ports = survey_ports(survey);

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), peer = fabric->ports[port].peer;

		perf_reading(perf, port, &survey->readings[port]);
		if (peer != NO_INDEX)
			perf_reading(perf, peer, &survey->readings[peer]);
	}
}

static void free_survey(void *state)
{
	struct survey *survey = state;

	for (uint32_t node = 0; node < survey->fabric.node_count; node++)
		g_ref_string_release(survey->fabric.nodes[node].name);
	for (uint32_t port = 0; port < survey->fabric.port_count; port++)
		g_free(survey->fabric.ports[port].pkeys);
	for (unsigned i = 0; i < survey->findings->len; i++)
		g_free(g_array_index(survey->findings, struct finding, i).text);
	g_free(survey->fabric.nodes);
	g_free(survey->fabric.ports);
	g_free(survey->fabric.switches);
	g_clear_pointer(&survey->routes, routes_unref);
	g_clear_pointer(&survey->earlier_routes, routes_unref);
	g_clear_pointer(&survey->targets, g_array_unref);
	g_clear_pointer(&survey->registrations, registrations_free);
	settings_unref(survey->settings);
	g_array_unref(survey->findings);
	g_free(survey->drained);
	g_free(survey->worst);
	g_free(survey->readings);
	json_decref(survey->result);
	g_clear_error(&survey->error);
	g_free(survey);
}

/* Takes over `targets`. */
static struct survey *take(struct call *call, GArray *targets, unsigned parts)
{
	const struct sm *sm = call->host->sm;
	const struct fabric *fabric = sm_fabric(sm);
	struct survey *survey = g_new(struct survey, 1);

	*survey = (struct survey){
		.routes = sm_routes(sm) ? routes_ref(sm_routes(sm)) : NULL,
		.settings = settings_ref(sm_settings(sm)),
		.arguments = call->arguments,
		.now_us = call->host->now_us,
		.counting_since_us = MAX(call->host->started_us, perf_status(sm_perf(sm)).reset_us),
		.wall_offset_us = call->host->wall_offset_us,
		.subnet_up = sm_status(sm).subnet_up,
		.tables_installed = sm_status(sm).tables_installed,
		.generation = sm_status(sm).generation,
		.targets = targets,
		.drained = g_new(bool, fabric->port_count),
		.registrations = parts & SURVEY_GROUPS ? sa_registrations(sm_sa(sm)) : NULL,
	};
	copy_fabric(&survey->fabric, fabric, parts & SURVEY_PKEYS);
	copy_findings(survey, sm_findings(sm));
	for (uint32_t port = 0; port < fabric->port_count; port++)
		survey->drained[port] = sm_is_drained(sm, port);
	if (parts & SURVEY_READINGS)
		copy_readings(survey, sm_perf(sm));
	if (call->state)
		call->free_state(call->state);
	call->state = survey;
	call->free_state = free_survey;
	return survey;
}

struct survey *survey_take(struct call *call, unsigned parts)
{
	const char *name = argument_text(call->arguments, "node");
	g_autoptr(GError) error = NULL;
	GArray *targets =
		name ? names_find(sm_fabric(call->host->sm), name, NAMING_LOOSE, &error) : NULL;

	if (!error)
		return take(call, targets, parts);
	call_fail(call, "%s", error->message);
	return NULL;
}

void survey_retake(struct call *call)
{
	struct survey *old = call->state;
	struct routes *routes = g_steal_pointer(&old->routes);

	take(call, g_steal_pointer(&old->targets), 0)->earlier_routes = routes;
}

bool survey_needs_master(struct call *call)
{
	struct sm_status status = sm_status(call->host->sm);

	if (status.state != SM_MASTER)
		call_fail(call, "this manager is not the master; use '%s' on the one that is",
			  call->command->name);
	else if (!status.subnet_up)
		call_fail(call, "the subnet is not up yet; try 'weft wait' first");
	return status.state == SM_MASTER && status.subnet_up;
}

static void work(void *state)
{
	struct survey *survey = state;

	survey->result = survey->report(survey);
}

void survey_run(struct call *call, json_t *(*report)(struct survey *survey), call_step *step)
{
	((struct survey *)call->state)->report = report;
	call_await_job(call, JOB_REPORT, work, step);
}

void survey_answer(struct call *call)
{
	struct survey *survey = call->state;

	if (survey->error)
		call_fail(call, "%s", survey->error->message);
	else if (survey->bad_news)
		call_reply_bad_news(call, g_steal_pointer(&survey->result));
	else
		call_reply(call, g_steal_pointer(&survey->result));
}

void survey_reply(struct call *call, unsigned parts, json_t *(*report)(struct survey *survey))
{
	if (survey_take(call, parts))
		survey_run(call, report, survey_answer);
}

static int compare_nodes(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct fabric *fabric = context;
	const struct fabric_node *a = &fabric->nodes[*(const uint32_t *)left];
	const struct fabric_node *b = &fabric->nodes[*(const uint32_t *)right];

	if ((a->sw == NO_INDEX) != (b->sw == NO_INDEX))
		return a->sw == NO_INDEX ? 1 : -1;

	int by_name = strverscmp(a->name, b->name);

	return by_name ? by_name
		       : (a->info.node_guid > b->info.node_guid) -
				 (a->info.node_guid < b->info.node_guid);
}

GArray *survey_nodes(const struct survey *survey)
{
	const GArray *targets = survey->targets;
	GArray *nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (uint32_t i = 0; i < (targets ? targets->len : survey->fabric.node_count); i++)
		g_array_append_vals(
			nodes, targets ? &g_array_index(targets, struct target, i).node : &i, 1);
	g_array_sort_with_data(nodes, compare_nodes, (gpointer)&survey->fabric);
	return nodes;
}

GArray *survey_ports(const struct survey *survey)
{
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	if (survey->targets && g_array_index(survey->targets, struct target, 0).port != NO_INDEX) {
		for (unsigned i = 0; i < survey->targets->len; i++)
			names_list_ports(&survey->fabric,
					 &g_array_index(survey->targets, struct target, i), ports);
		return ports;
	}

	g_autoptr(GArray) nodes = survey_nodes(survey);

	for (unsigned i = 0; i < nodes->len; i++)
		names_list_ports(&survey->fabric,
				 &(struct target){ g_array_index(nodes, uint32_t, i), NO_INDEX },
				 ports);
	return ports;
}

GArray *survey_end_ports(const struct survey *survey)
{
	g_autoptr(GArray) ports = survey_ports(survey);
	GArray *ends = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t end = fabric_end_port(&survey->fabric, g_array_index(ports, uint32_t, i));

		if (survey->fabric.ports[end].known &&
		    !(ends->len && g_array_index(ends, uint32_t, ends->len - 1) == end))
			g_array_append_val(ends, end);
	}
	return ends;
}

const struct perf_reading *survey_reading(const struct survey *survey, uint32_t port)
{
	return port != NO_INDEX && survey->readings[port].counters ? &survey->readings[port] : NULL;
}

static bool end_is_drained(const struct survey *survey, uint32_t port)
{
	return survey->drained[port] || survey->drained[fabric_end_port(&survey->fabric, port)];
}

static bool is_held(const struct survey *survey, uint32_t port)
{
	uint32_t sw = fabric_node_of(&survey->fabric, port)->sw;
	const struct graph *graph = survey->routes ? survey->routes->graph : NULL;
	unsigned number = survey->fabric.ports[port].number;

	if (!graph || sw >= graph->switch_count || number > graph->switches[sw].port_count)
		return false;
	return graph_port(graph, sw, number)->cabled != NO_INDEX &&
	       graph_port(graph, sw, number)->peer == NO_INDEX;
}

const char *survey_link_state(const struct survey *survey, uint32_t port)
{
	uint32_t peer = survey->fabric.ports[port].peer;
	enum link_state state = port_state(&survey->fabric, port);

	if (peer != NO_INDEX)
		state = MIN(state, port_state(&survey->fabric, peer));
	if (state == LINK_DOWN)
		return link_state_name(state);
	if (end_is_drained(survey, port) || (peer != NO_INDEX && end_is_drained(survey, peer)))
		return "drained";
	return is_held(survey, port) ? "held" : link_state_name(state);
}

static int compare_counts(gconstpointer a, gconstpointer b)
{
	return *(const uint8_t *)a - *(const uint8_t *)b;
}

/* For each node, how many hosts hang on it; and the median of those that have any. */
static uint8_t *count_hosts(const struct fabric *fabric, unsigned *typical)
{
	uint8_t *hosts = g_new0(uint8_t, fabric->node_count);
	g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, 1);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		if (peer != NO_INDEX && fabric_on_switch(fabric, port) &&
		    node_kind(fabric_node_of(fabric, peer)) == ENDPOINT_HOST)
			hosts[fabric->ports[port].node]++;
	}
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (hosts[node])
			g_array_append_val(counts, hosts[node]);
	g_array_sort(counts, compare_counts);
	*typical = counts->len ? g_array_index(counts, uint8_t, counts->len / 2) : 0;
	return hosts;
}

uint16_t *survey_levels(const struct survey *survey, double share)
{
	const struct fabric *fabric = &survey->fabric;
	uint16_t *levels = g_new0(uint16_t, fabric->node_count);
	g_autofree uint32_t *queue = g_new(uint32_t, fabric->switch_count);
	unsigned typical, queued = 0;
	g_autofree uint8_t *hosts = count_hosts(fabric, &typical);

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		if (hosts[node] && hosts[node] >= share * typical) {
			levels[node] = 1;
			queue[queued++] = node;
		}
	}
	for (unsigned i = 0; i < queued; i++) {
		const struct fabric_node *node = &fabric->nodes[queue[i]];

		for (unsigned number = 1; number <= node->info.port_count; number++) {
			uint32_t far = port_far_end(fabric, node->first_port + number);

			if (far == NO_INDEX || !fabric_on_switch(fabric, far) ||
			    levels[fabric->ports[far].node])
				continue;
			levels[fabric->ports[far].node] = levels[queue[i]] + 1;
			queue[queued++] = fabric->ports[far].node;
		}
	}
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (fabric->nodes[node].sw != NO_INDEX && !levels[node])
			levels[node] = 1;
	return levels;
}
