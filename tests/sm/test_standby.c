/* What a standby learns from the master, and what survives its takeover. */
#include "state/inherited_pkeys.h"
#include "support/rivals.h"
#include "support/sa_host.h"

#define FABRIC "fattree2 4"
#define GROUP "ff12:401b:ffff::42"
#define TENANTS                                                                  \
	"Default=0x7fff, ipoib : ALL=limited, SELF=full;\n"                      \
	"red=0x10 : 0x2c90300000021=full, 0x2c90300000031=full;\n"  /* H1, H2 */ \
	"blue=0x20 : 0x2c90300000041=full, 0x2c90300000051=full;\n" /* H3, H4 */

enum { RED = 0x8010, BLUE = 0x8020, FULL_DEFAULT = 0xffff, ALIAS = 0x1234, READING_S = 11 };

static struct manager *follow(struct site *site, const char *config, const char *partitions)
{
	struct manager *standby = scenario_start(site->scenario, "H7", config, partitions);

	scenario_run_for(site->scenario, SECONDS(1));
	assert_int_equal(rival_state(standby), SM_STANDBY);
	return standby;
}

static bool holds(const struct site *site, const char *name, uint16_t pkey)
{
	return sim_has_pkey(site->scenario->sim, scenario_port(site->scenario, name), pkey);
}

TEST(registrations_survive_a_crash_with_no_host_asking_again)
{
	struct site *site = site_new(FABRIC, NULL, NULL);
	struct manager *standby = follow(site, NULL, NULL);
	struct host *one = site_host(site, "H1"), *other = site_host(site, "H5");
	struct service_record service = {
		.id = 7, .pkey = FULL_DEFAULT, .name = "store", .lease_s = SERVICE_LEASE_FOREVER
	};

	host_join(one, "ff12:401b:ffff::41", JOIN_FULL);

	uint16_t mlid = host_join(one, GROUP, JOIN_FULL);

	host_join(other, GROUP, JOIN_FULL);
	host_leave(one, "ff12:401b:ffff::41", JOIN_FULL);
	memcpy(service.gid, one->gid, GID_SIZE);
	assert_int_equal(host_ask_service(one, MAD_SET,
					  SERVICE_MASK_ID | SERVICE_MASK_GID | SERVICE_MASK_PKEY |
						  SERVICE_MASK_LEASE | SERVICE_MASK_NAME,
					  &service),
			 0);
	assert_int_equal(host_subscribe(other, TRAP_GID_OUT_OF_SERVICE, true), 0);
	assert_int_equal(host_alias(one, MAD_SET, 1, ALIAS), ALIAS);
	scenario_run_for(site->scenario, SECONDS(READING_S));
	assert_null(rival_finding(standby, "mirror_incomplete"));

	manager_kill(site->manager);
	assert_rules(standby);
	assert_receivers(site, "H1", mlid, "H5");
	assert_int_equal(host_join(site_host(site, "H3"), GROUP, JOIN_FULL), mlid);
	service = (struct service_record){ .id = 7 };
	assert_int_equal(host_ask_service(other, MAD_GET, SERVICE_MASK_ID, &service), 0);
	assert_string_equal((char *)service.name, "store");
	assert_int_equal(site_counters(site)->aliases, 1);
	assert_int_equal(sim_alias_guid(site->scenario->sim, one->port, 1), ALIAS);
	scenario_do(site->scenario, "unplug H2");
	assert_settles(site->scenario);
	assert_int_equal(host_notices(other, TRAP_GID_OUT_OF_SERVICE), 1);
	site_free(site);
}

TEST(a_better_manager_copies_the_registrations_before_it_takes_over)
{
	struct site *site = site_new(FABRIC, NULL, NULL);
	uint16_t mlid = host_join(site_host(site, "H1"), GROUP, JOIN_FULL);

	host_join(site_host(site, "H5"), GROUP, JOIN_FULL);

	struct manager *better = scenario_start(site->scenario, "H7", "sm_priority 9", NULL);

	assert_rules(better);
	assert_receivers(site, "H1", mlid, "H5");
	site_free(site);
}

TEST(a_host_that_is_off_during_the_failover_gets_its_own_lid_and_keys_back)
{
	struct site *site = site_prepare("fattree2 4 --spare 1");
	struct scenario *scenario = site->scenario;

	/* It comes after the standby's own survey, so only the master can tell of it. */
	scenario_do(scenario, "unplug H2");
	site_start(site, (struct settings_texts){ .partitions = TENANTS });

	struct manager *standby = follow(site, NULL, NULL);

	scenario_do(scenario, "plug H2");
	scenario_run_for(scenario, SECONDS(READING_S));

	uint16_t lid = rivals_port(scenario, "H2")->info.lid;

	scenario_do(scenario, "unplug H2");
	scenario_run_for(scenario, SECONDS(READING_S));
	manager_kill(site->manager);
	assert_rules(standby);
	scenario_do(scenario, "add stranger S1:5");
	assert_settles(scenario);
	scenario_do(scenario, "plug H2");
	assert_settles(scenario);
	assert_int_equal(rivals_port(scenario, "H2")->info.lid, lid);
	assert_true(holds(site, "H2", RED) && !holds(site, "H2", FULL_DEFAULT));
	assert_false(holds(site, "stranger", FULL_DEFAULT));
	site_free(site);
}

TEST(a_standby_without_partitions_raises_the_alarm_and_keeps_the_keys_until_a_reload)
{
	static const char *const configs[] = { NULL, "sa_mirror_interval_s 0" };

	for (unsigned i = 0; i < G_N_ELEMENTS(configs); i++) {
		struct site *site = site_new(FABRIC, NULL, TENANTS);
		struct manager *standby = follow(site, configs[i], NULL);

		assert_int_equal(rival_finding(standby, "policy_differs") != NULL, !configs[i]);
		manager_kill(site->manager);
		assert_rules(standby);
		scenario_do(site->scenario, "reboot H3");
		scenario_do(site->scenario, "reboot S0");
		assert_settles(site->scenario);
		assert_true(holds(site, "H1", RED) && holds(site, "H3", BLUE));
		assert_false(holds(site, "H1", FULL_DEFAULT) || holds(site, "H3", FULL_DEFAULT));
		assert_true(holds(site, "H7", FULL_DEFAULT));
		assert_non_null(rival_finding(standby, "policy_differs"));

		manager_configure(standby, &(struct settings_texts){ 0 });
		assert_settles(site->scenario);
		assert_true(holds(site, "H1", FULL_DEFAULT) && !holds(site, "H1", RED));
		assert_null(rival_finding(standby, "policy_differs"));
		site_free(site);
	}
}

static void assert_isolated(const struct site *site, const struct manager *manager)
{
	assert_true(holds(site, "H1", RED) && holds(site, "H3", BLUE));
	assert_false(holds(site, "H1", FULL_DEFAULT) || holds(site, "H3", FULL_DEFAULT));
	assert_non_null(rival_finding(manager, "policy_differs"));
}

TEST(inherited_keys_outlive_a_restart_and_a_reload_ends_them_for_good)
{
	for (int took_over = 0; took_over < 2; took_over++) {
		struct site *site = site_new(FABRIC, NULL, TENANTS);
		struct manager *standby = follow(site, NULL, NULL);

		manager_kill(site->manager);
		if (took_over)
			assert_rules(standby);
		manager_kill(standby);
		scenario_do(site->scenario, "unplug H3");
		scenario_do(site->scenario, "reboot H1");
		manager_start(standby);
		assert_rules(standby);
		scenario_do(site->scenario, "plug H3");
		scenario_do(site->scenario, "reboot H3");
		assert_settles(site->scenario);
		assert_isolated(site, standby);

		manager_configure(standby, &(struct settings_texts){ 0 });
		assert_settles(site->scenario);
		manager_restart(standby);
		assert_rules(standby);
		assert_true(holds(site, "H1", FULL_DEFAULT) && !holds(site, "H1", RED));
		assert_null(rival_finding(standby, "policy_differs"));
		site_free(site);
	}
}

TEST(a_restart_with_the_installed_policy_ends_the_inheritance)
{
	struct site *site = site_new(FABRIC, NULL, TENANTS);
	struct manager *standby = follow(site, NULL, NULL);

	manager_kill(site->manager);
	assert_rules(standby);
	assert_isolated(site, standby);
	manager_kill(standby);
	manager_configure(standby, &(struct settings_texts){ .partitions = TENANTS });
	manager_start(standby);
	assert_rules(standby);
	assert_null(rival_finding(standby, "policy_differs"));
	assert_false(holds(site, "H0", FULL_DEFAULT));
	site_free(site);
}

TEST(keys_inherited_on_another_fabric_are_dropped)
{
	struct scenario *scenario = scenario_new(FABRIC);
	struct manager *manager = scenario_add(scenario, "H0", &(struct settings_texts){ 0 });

	manager->host.storage->write(manager->host.storage, INHERITED_PKEYS_FILE,
				     INHERITED_PKEYS_FILE " 1\npresent 0x99 0x8010\n", true, NULL);
	manager_start(manager);
	assert_rules(manager);
	assert_true(sim_has_pkey(scenario->sim, scenario_port(scenario, "H1"), FULL_DEFAULT));
	scenario_free(scenario);
}

TEST(a_tenants_group_survives_under_inherited_keys)
{
	struct site *site = site_new(FABRIC, NULL, TENANTS "red=0x10, ipoib : ;\n");
	struct member_record member;
	static const char *const names[] = { "H1", "H2" };

	for (unsigned i = 0; i < G_N_ELEMENTS(names); i++) {
		struct host *host = site_host(site, names[i]);

		member = ipoib_member(host, "ff12:401b:8010::ffff:ffff", JOIN_FULL);
		member.pkey = RED;
		assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_BROADCAST_JOIN, &member), 0);
	}

	struct manager *standby = follow(site, NULL, NULL);
	struct host *one = site_host(site, "H1");
	struct path_record path = path_between(one, site_host(site, "H2"));

	manager_stop(site->manager);
	assert_rules(standby);
	assert_receivers(site, "H1", member.mlid, "H2");
	assert_int_equal(host_ask_path(one, MAD_GET, PATH_MASK_SGID | PATH_MASK_DGID, &path), 0);
	assert_int_equal(path.pkey, RED);

	/* IPoIB answers a request to register again by leaving and joining. */
	for (unsigned i = 0; i < G_N_ELEMENTS(names); i++)
		assert_int_equal(host_leave(site_host(site, names[i]), "ff12:401b:8010::ffff:ffff",
					    JOIN_FULL),
				 0);
	member = ipoib_member(one, "ff12:401b:8010::ffff:ffff", JOIN_FULL);
	member.pkey = RED;
	assert_int_equal(host_ask_member(one, MAD_SET, IPOIB_BROADCAST_JOIN, &member), 0);
	site_free(site);
}

TEST(the_same_policy_raises_no_alarm_though_the_managers_own_port_differs)
{
	struct site *site = site_new(FABRIC, NULL, TENANTS);
	struct manager *standby = follow(site, NULL, TENANTS);

	manager_kill(site->manager);
	assert_rules(standby);
	assert_true(holds(site, "H7", FULL_DEFAULT) && !holds(site, "H0", FULL_DEFAULT));
	manager_start(site->manager);
	assert_rules(site->manager);
	scenario_run_for(site->scenario, SECONDS(READING_S));
	assert_int_equal(log_capture_count(&standby->log, "partitions differ"), 0);
	assert_int_equal(log_capture_count(&site->manager->log, "partitions differ"), 0);
	site_free(site);
}

TEST(the_alarm_follows_reloads_on_either_side)
{
	struct site *site = site_new(FABRIC, NULL, NULL);
	struct manager *standby = follow(site, NULL, NULL);

	assert_null(rival_finding(standby, "policy_differs"));
	site_reload(site, (struct settings_texts){ .partitions = TENANTS });
	scenario_run_for(site->scenario, SECONDS(READING_S));
	assert_non_null(rival_finding(standby, "policy_differs"));
	manager_configure(standby, &(struct settings_texts){ .partitions = TENANTS });
	assert_null(rival_finding(standby, "policy_differs"));
	site_free(site);
}

TEST(a_standby_with_the_wrong_sa_key_says_so_and_still_takes_over)
{
	struct site *site = site_new(FABRIC, NULL, NULL);
	struct manager *standby = follow(site, "sa_key 2", NULL);
	g_autofree char *lids = rivals_lids(site->scenario);

	scenario_run_for(site->scenario, SECONDS(15));
	assert_non_null(rival_finding(standby, "mirror_incomplete"));
	assert_int_equal(sm_status(standby->sm).counters.sets, 0);
	manager_kill(site->manager);
	assert_rules(standby);
	assert_lids(site->scenario, lids);
	assert_null(rival_finding(standby, "mirror_incomplete"));
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registrations_survive_a_crash_with_no_host_asking_again),
		cmocka_unit_test(
			a_host_that_is_off_during_the_failover_gets_its_own_lid_and_keys_back),
		cmocka_unit_test(
			a_standby_without_partitions_raises_the_alarm_and_keeps_the_keys_until_a_reload),
		cmocka_unit_test(inherited_keys_outlive_a_restart_and_a_reload_ends_them_for_good),
		cmocka_unit_test(a_restart_with_the_installed_policy_ends_the_inheritance),
		cmocka_unit_test(keys_inherited_on_another_fabric_are_dropped),
		cmocka_unit_test(a_better_manager_copies_the_registrations_before_it_takes_over),
		cmocka_unit_test(a_tenants_group_survives_under_inherited_keys),
		cmocka_unit_test(
			the_same_policy_raises_no_alarm_though_the_managers_own_port_differs),
		cmocka_unit_test(the_alarm_follows_reloads_on_either_side),
		cmocka_unit_test(a_standby_with_the_wrong_sa_key_says_so_and_still_takes_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
