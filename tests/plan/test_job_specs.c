/* From host lists, patterns and flows to traffic, and from there to the stored form and back. */
#include "plan/jobs/stored.h"
#include "plan/offline.h"
#include "support/check.h"

/* Machines gpu1 to gpu4 with mlx5_0 and mlx5_1, of which gpu3 lacks the first; and "store". */
static struct fabric *machines(void)
{
	struct topology *topology = topology_new();
	uint32_t sw = topology_add_node(topology, NODE_SWITCH, 16, 0, "leaf");

	for (unsigned i = 0; i < 9; i++) {
		g_autofree char *name = i < 8 ? g_strdup_printf("gpu%u mlx5_%u", 1 + i / 2, i % 2)
					      : g_strdup("store");

		if (i != 4)
			topology_connect(
				topology, topology_port(topology, sw, 1 + i),
				topology_port(topology,
					      topology_add_node(topology, NODE_ADAPTER, 1, 0, name),
					      1));
	}

	struct fabric *fabric = offline_fabric(topology, 0, NULL);

	topology_free(topology);
	return fabric;
}

static void append_port(GString *text, const struct fabric *fabric, const struct job_port *port)
{
	const char *name = fabric_node_of(fabric, fabric_find_port(fabric, port->guid))->name;

	if (g_str_has_prefix(name, "gpu"))
		g_string_append_printf(text, "%c%c", name[3], 'a' + name[strlen(name) - 1] - '0');
	else
		g_string_append(text, port->member ? "S" : "s");
}

/* Flows read "1a>2a*1" for mlx5_0 of gpu1 to that of gpu2; "s" is the store, as an outsider. */
static char *show(const struct fabric *fabric, const struct job_traffic *traffic)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%g:", traffic->all_to_all);
	for (unsigned i = 0; i < traffic->flows->len; i++) {
		const struct job_flow *flow = &g_array_index(traffic->flows, struct job_flow, i);

		append_port(g_string_append_c(text, ' '), fabric,
			    job_traffic_port(traffic, flow->source));
		append_port(g_string_append_c(text, '>'), fabric,
			    job_traffic_port(traffic, flow->target));
		g_string_append_printf(text, "*%g", flow->weight);
	}
	return g_string_free(text, false);
}

static struct job_spec *resolve(const struct fabric *fabric, struct job_order order,
				const char *hosts, const char *flows_text, GError **error)
{
	struct flows_file *flows = flows_text ? flows_file_parse("f", flows_text, NULL) : NULL;
	const char *words[] = { hosts, NULL };

	order.hosts = hosts ? words : NULL;
	order.flows = flows;

	struct job_spec *spec = job_spec_resolve(fabric, &order, error);

	flows_file_free(flows);
	return spec;
}

static struct job_set *load(const struct documents *documents, unsigned beaten_count)
{
	g_autoptr(GPtrArray) beaten =
		g_ptr_array_new_with_free_func((GDestroyNotify)job_spec_unref);
	struct job_set *none = job_set_new(), *loaded = jobs_load(documents, none, beaten);

	assert_int_equal(beaten->len, beaten_count);
	job_set_unref(none);
	return loaded;
}

/* The traffic is judged after it has been stored and read back. */
static void assert_job(const char *hosts, const char *pattern, const char *flows,
		       const char *expected)
{
	struct fabric *fabric = machines();
	g_autoptr(GError) error = NULL;
	struct job_spec *spec = resolve(fabric, (struct job_order){ "j", .pattern = pattern },
					hosts, flows, &error);
	struct documents *documents = documents_new(1);

	if (spec)
		jobs_store(documents, spec);

	struct job_set *loaded = load(documents, 0);
	g_autofree char *shown =
		spec ? show(fabric, job_set_at(loaded, 0)->traffic) : g_strdup(error->message);

	if (spec ? !g_str_equal(shown, expected) : !strstr(shown, expected))
		fail_msg("got '%s'", shown);
	job_set_unref(loaded);
	documents_free(documents);
	job_spec_unref(spec);
	fabric_free(fabric);
}

TEST(machines_talk_rail_by_rail_in_the_order_of_ranks)
{
	assert_job("gpu[1-4]", NULL, NULL, "1:");
	assert_job("gpu4,gpu[1-2]", "ring", NULL,
		   "0: 4a>1a*1 1a>2a*1 2a>4a*1 4b>1b*1 1b>2b*1 2b>4b*1");
	assert_job("gpu1 mlx5_1,gpu2 mlx5_0,store", "RING:2", NULL, "0: 1b>S*1 2a>1b*1 S>2a*1");
	assert_job("gpu[1-2]", "ring=3, alltoall", NULL,
		   "0.25: 1a>2a*0.75 2a>1a*0.75 1b>2b*0.75 2b>1b*0.75");
}

TEST(a_machine_that_lacks_a_rail_keeps_its_others)
{
	assert_job("gpu[2-4]", "ring", NULL, "0: 2a>4a*1 4a>2a*1 2b>3b*1 3b>4b*1 4b>2b*1");
}

TEST(a_grid_has_rings_in_its_stages_and_flows_between_them)
{
	assert_job("gpu1 mlx5_1,gpu2 mlx5_1,gpu3 mlx5_1,gpu4 mlx5_1", "grid:2x2", NULL,
		   "0: 1b>2b*0.5 2b>1b*0.5 3b>4b*0.5 4b>3b*0.5 1b>3b*0.25 3b>1b*0.25 2b>4b*0.25 "
		   "4b>2b*0.25");
}

TEST(hosts_of_flows_are_outsiders_only_beside_a_host_list)
{
	assert_job(NULL, NULL, "gpu1 gpu2 0.5\ngpu1 store", "0: 1a>2a*0.5 1b>2b*0.5 1a>S*1 1b>S*1");
	assert_job("gpu1", NULL, "store gpu1", "0: s>1a*1 s>1b*1");
}

TEST(a_mistake_is_named)
{
	assert_job("gpu[1-5]", NULL, NULL, "gpu5");
	assert_job("gpu1,gpu1", NULL, NULL, "'gpu1' is in the host list twice");
	assert_job("leaf", NULL, NULL, "'leaf' is no host");
	assert_job("gpu[1-4]", "rings", NULL, "'rings' is no pattern");
	assert_job("gpu[1-4]", "ring:8", NULL, "send to itself");
	assert_job("gpu[1-4]", "grid:2x3", NULL, "needs 6 hosts, and the job has 4");
	assert_job("gpu[1-4]", "ring=0", NULL, "the weight in 'ring=0'");
	assert_job(NULL, NULL, "gpu1 gpu2\ngpu2 gpu7", "f:2: ");
}

TEST(long_flows_are_stored_in_parts_and_erased_whole)
{
	struct fabric *fabric = machines();
	struct documents *documents = documents_new(1);
	g_autoptr(GString) flows = g_string_new(NULL);

	for (unsigned i = 0; i < 70000; i++)
		g_string_append(flows, "gpu1 gpu2\n");

	struct job_spec *spec = resolve(fabric, (struct job_order){ "j" }, NULL, flows->str, NULL);

	jobs_store(documents, spec);

	struct job_set *loaded = load(documents, 0);

	assert_int_equal(job_set_at(loaded, 0)->traffic->flows->len, 140000);
	assert_non_null(documents_get(documents, JOBS_DOCUMENT, "j/0/1"));
	jobs_erase(documents, spec);
	assert_null(documents_get(documents, JOBS_DOCUMENT, "j/0/1"));
	job_set_unref(loaded);
	job_spec_unref(spec);
	documents_free(documents);
	fabric_free(fabric);
}

TEST(of_two_stored_jobs_with_one_host_the_newer_runs_and_strange_entries_are_skipped)
{
	struct fabric *fabric = machines();
	struct documents *documents = documents_new(1);
	struct job_spec *newer =
		resolve(fabric, (struct job_order){ "a", .wall_us = 2 }, "gpu[1-2]", NULL, NULL);
	struct job_spec *older =
		resolve(fabric, (struct job_order){ "b", .wall_us = 1 }, "gpu[2-3]", NULL, NULL);

	jobs_store(documents, newer);
	jobs_store(documents, older);
	documents_put(documents, JOBS_DOCUMENT, "c", "{\"version\":2}");

	struct job_set *loaded = load(documents, 1);

	assert_int_equal(loaded->specs->len, 1);
	assert_string_equal(job_set_at(loaded, 0)->hosts, "gpu[1-2]");
	job_set_unref(loaded);
	job_spec_unref(newer);
	job_spec_unref(older);
	documents_free(documents);
	fabric_free(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(machines_talk_rail_by_rail_in_the_order_of_ranks),
		cmocka_unit_test(a_machine_that_lacks_a_rail_keeps_its_others),
		cmocka_unit_test(a_grid_has_rings_in_its_stages_and_flows_between_them),
		cmocka_unit_test(hosts_of_flows_are_outsiders_only_beside_a_host_list),
		cmocka_unit_test(a_mistake_is_named),
		cmocka_unit_test(long_flows_are_stored_in_parts_and_erased_whole),
		cmocka_unit_test(
			of_two_stored_jobs_with_one_host_the_newer_runs_and_strange_entries_are_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
