/* Mistakes that operators make in their files, with the real core on a simulated fabric. */
#include "sa/sa.h"
#include "support/scenario.h"
#include "support/texts.h"

struct site {
	char *folder;
	struct scenario *scenario;
	struct manager *manager;
	char *said; /* the notices of the last load, and its error */
};

static void configure(const struct site *site, const char *more)
{
	g_autofree char *text = g_strdup_printf("partition_config_file %s/p.conf\nqos_policy_file "
						"(null)\nprefix_routes_file (null)\n%s",
						site->folder, more);

	scratch_write(site->folder, "opensm.conf", text);
}

static int open_site(void **state)
{
	struct site *site = *state = g_new0(struct site, 1);

	site->folder = scratch_new();
	site->scenario = scenario_new("fattree2 4");
	site->manager = scenario_add(site->scenario, "H0", &(struct settings_texts){ 0 });
	configure(site, "");
	return 0;
}

static int close_site(void **state)
{
	struct site *site = *state;

	scenario_free(site->scenario);
	scratch_remove(site->folder);
	g_free(site->said);
	g_free(site);
	return 0;
}

/* As the daemon starts: from the files and the manager's own disk. */
static bool start(struct site *site)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *path = g_build_filename(site->folder, "opensm.conf", NULL);
	g_autoptr(GError) error = NULL;
	struct manager *manager = site->manager;

	if (manager->sm)
		manager_kill(manager);

	struct config *config = config_load((char *[]){ "-F", path, NULL }, NULL, notices, &error);
	struct settings *settings =
		config ? settings_load(config, manager->host.storage, notices, &error) : NULL;

	if (error)
		g_ptr_array_add(notices, g_strdup(error->message));
	g_free(site->said);
	site->said = texts_join(notices);
	if (!settings)
		return false;
	settings_unref(manager->settings);
	manager->settings = settings;
	manager_start(manager);
	assert_settles(site->scenario);
	return true;
}

static struct sim_port *port_named(const struct site *site, const char *name)
{
	return sim_port(site->scenario->sim, scenario_port(site->scenario, name));
}

static bool holds(const struct site *site, const char *name, uint16_t key)
{
	return sim_has_pkey(site->scenario->sim, scenario_port(site->scenario, name), key);
}

static bool has_finding(const struct site *site, const char *text)
{
	g_autoptr(GPtrArray) findings = findings_list(sm_findings(site->manager->sm));

	for (unsigned i = 0; i < findings->len; i++)
		if (strstr(((struct finding *)findings->pdata[i])->text, text))
			return true;
	return false;
}

static void assert_isolated(const struct site *site)
{
	assert_true(holds(site, "H1", 0x8005) && !holds(site, "H2", 0x8005));
	assert_false(holds(site, "H1", 0xffff) || holds(site, "H2", 0xffff));
}

static void isolation_outlives_a_bad_file_link_events_and_restarts(void **state)
{
	static const char *const faults[][2] = {
		{ "Default=0x7fff: ALL\nblue=5: ALL;", "p.conf:1: missing ';'" },
		{ "blue=5: 0xZ;", "p.conf:1: '0xZ'" },
		{ "", "p.conf holds no rule" },
		{ NULL, "p.conf does not exist" },
	};
	struct site *site = *state;
	g_autofree char *tenants =
		g_strdup_printf("blue=5: " GUID_FORMAT "=full;", port_named(site, "H1")->guid);

	scratch_write(site->folder, "p.conf", tenants);
	assert_true(start(site));
	for (unsigned i = 0; i < G_N_ELEMENTS(faults); i++) {
		scratch_write(site->folder, "p.conf", faults[i][0]);
		scenario_do(site->scenario, "reboot H1");
		assert_settles(site->scenario);
		assert_isolated(site);

		manager_kill(site->manager);
		scenario_do(site->scenario, "reboot H1");
		scenario_do(site->scenario, "reboot H2");
		assert_true(start(site));
		assert_isolated(site);
		assert_true(has_finding(site, faults[i][1]));
	}

	scratch_write(site->folder, "opensm.conf", "partition_confg_file p.conf");
	assert_false(start(site));
	assert_contains(site->said, "opensm.conf:1:");
}

static void typed_values_are_understood_as_meant(void **state)
{
	struct site *site = *state;

	configure(site, "qos yes\nqos_sl2vl 0,1,1");
	scratch_write(site->folder, "p.conf", "Default=0x7fff, ipoib, mtu=4096: ALL=full;");
	assert_true(start(site));

	g_autofree char *groups = sa_dump(sm_sa(site->manager->sm));

	assert_int_equal(sim_sl2vl(site->scenario->sim, scenario_port(site->scenario, "H1"), 0),
			 0x0110000000000000);
	assert_contains(groups, "mtu=0x85");
}

static void a_file_of_comments_gives_the_default_partition_and_its_group(void **state)
{
	struct site *site = *state;

	scratch_write(site->folder, "p.conf", "# Default=0x7fff: ALL;\n");
	assert_true(start(site));

	g_autofree char *groups = sa_dump(sm_sa(site->manager->sm));

	assert_true(holds(site, "H1", 0xffff));
	assert_contains(groups, "mgid=0xff12401bffff0000:0x00000000ffffffff");
	assert_string_equal(strchr(site->said, '\n'), "\n");
}

static void a_small_switch_table_goes_on_enforcing_and_names_the_rest(void **state)
{
	struct site *site = *state;
	struct sim *sim = site->scenario->sim;
	uint32_t facing = port_named(site, "H1")->peer;

	sim_node(sim, sim_port(sim, facing)->node)->sw.enforcement_cap = 2;
	scratch_write(site->folder, "p.conf", "a=1: ALL=full; b=0x77: ALL=full;");
	assert_true(start(site));
	assert_true(holds(site, "H1", 0x8077));
	assert_true(sim_has_pkey(sim, facing, 0x7fff) && sim_has_pkey(sim, facing, 0x8001));
	assert_true(sim_port(sim, facing)->info.enforce_inbound);
	assert_true(sim_port(sim, facing)->info.enforce_outbound);
	assert_true(has_finding(site, "0x8077"));
}

static void a_file_from_nvidias_manager_starts_and_says_what_is_lacking(void **state)
{
	struct site *site = *state;

	configure(site, "routing_engine ar_updn\nvirt_enabled 2\nfdr10 255\nm_key_per_port FALSE\n"
			"m_key_lease_period 60\nmax_op_vls 2\nqos TRUE\nuse_optimized_slvl TRUE");
	assert_true(start(site));
	assert_contains(site->said, "ar_updn");
}

#define SITE_TEST(name) cmocka_unit_test_setup_teardown(name, open_site, close_site)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(isolation_outlives_a_bad_file_link_events_and_restarts),
		SITE_TEST(typed_values_are_understood_as_meant),
		SITE_TEST(a_file_of_comments_gives_the_default_partition_and_its_group),
		SITE_TEST(a_small_switch_table_goes_on_enforcing_and_names_the_rest),
		SITE_TEST(a_file_from_nvidias_manager_starts_and_says_what_is_lacking),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
