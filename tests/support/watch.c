#include "support/watch.h"

enum { LIDS_COMPARED = 1024 };

static void assert_nothing_refused(struct scenario *scenario)
{
	const struct sim_stats *stats = sim_stats(scenario->sim);

	if (stats->refused)
		fail_msg("%s", stats->last_refusal);
}

struct scenario *watch_up(const char *fabric, const char *config, const char *partitions)
{
	struct scenario *scenario = scenario_new(fabric);

	scenario_start(scenario, NULL, config, partitions);
	assert_settles(scenario);
	assert_nothing_refused(scenario);
	return scenario;
}

struct manager *watch_manager(const struct scenario *scenario)
{
	return scenario->managers->pdata[0];
}

struct port_info *watch_info(const struct scenario *scenario, const char *port)
{
	return &sim_port(scenario->sim, scenario_port(scenario, port))->info;
}

struct sim_node *watch_node(const struct scenario *scenario, const char *node)
{
	return sim_node(scenario->sim, scenario_node(scenario, node));
}

void watch_from_now(struct scenario *scenario)
{
	*sim_stats(scenario->sim) = (struct sim_stats){ 0 };
}

const char *watch_finding(const struct scenario *scenario, const char *kind)
{
	g_autoptr(GPtrArray) findings = findings_list(sm_findings(watch_manager(scenario)->sm));

	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		if (strcmp(finding->kind->name, kind) == 0)
			return finding->text;
	}
	return NULL;
}

unsigned watch_lines(const struct scenario *scenario, const char *text)
{
	return log_capture_count(&watch_manager(scenario)->log, text);
}

GByteArray *watch_tables(const struct scenario *scenario)
{
	GByteArray *tables = g_byte_array_new();

	for (uint32_t index = 0; index < sim_node_count(scenario->sim); index++) {
		const struct sim_node *node = sim_node(scenario->sim, index);

		for (unsigned lid = 0; node->info.type == NODE_SWITCH && lid < LIDS_COMPARED; lid++)
			g_byte_array_append(tables, &(uint8_t){ sim_lft(node, lid) }, 1);
	}
	return tables;
}

unsigned watch_moved(const struct scenario *scenario, const GByteArray *before)
{
	g_autoptr(GByteArray) now = watch_tables(scenario);
	unsigned moved = 0;

	assert_int_equal(now->len, before->len);
	for (unsigned i = 0; i < now->len; i++)
		moved += now->data[i] != before->data[i];
	return moved;
}

unsigned watch_routes_by(const struct scenario *scenario, const char *port)
{
	const struct sim_port *exit = sim_port(scenario->sim, scenario_port(scenario, port));
	unsigned count = 0;

	for (unsigned lid = 1; lid < LIDS_COMPARED; lid++)
		count += sim_lft(sim_node(scenario->sim, exit->node), lid) == exit->number;
	return count;
}

static void check_loops(void *context, G_GNUC_UNUSED const struct sim_write *write)
{
	struct scenario *scenario = context;
	struct audit audit = { scenario->sim, watch_manager(scenario)->port };
	char *complaint = audit_forwarding_loops(&audit);

	if (!complaint)
		complaint = audit_credit_loops(&audit);
	if (complaint)
		fail_msg("%s", complaint);
}

void watch_for_loops(struct scenario *scenario)
{
	sim_set_observer(scenario->sim, check_loops, scenario);
}

void assert_at_rest(struct scenario *scenario)
{
	scenario_run_for(scenario, MS(200));
	watch_from_now(scenario);
	scenario_run_for(scenario, SECONDS(21));
	assert_int_not_equal(sim_stats(scenario->sim)->gets, 0);
	assert_int_equal(sim_stats(scenario->sim)->sets, 0);
	assert_nothing_refused(scenario);
}
