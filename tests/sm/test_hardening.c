/* The hardened settings, against a simulated host that sends whatever it likes. */
#include "config/security.h"
#include "settings/hardening.h"
#include "state/cache.h"
#include "state/document_file.h"
#include "support/rivals.h"
#include "support/sa_host.h"
#include "support/stage.h"
#include "support/tenancy.h"

#define FABRIC "fattree2 4 --spare 1"
#define SECRET UINT64_C(0x5ec1e7015ec1e701)
#define MANAGERS "allowed_sm_guids 0x2c90300000011,0x2c90300000081\n" /* H0 and H7 */
#define OTHER_KEYS "sm_key 0x1111222233334444\nsa_key 0x5555666677778888\n"
#define PER_PORT "m_key 0x5ec1e7015ec1e701\nm_key_per_port TRUE\n"
#define HARDENED                                                      \
	MANAGERS OTHER_KEYS PER_PORT "sa_enhanced_trust_model TRUE\n" \
				     "sa_etm_allow_untrusted_guidinfo_rec FALSE\n"

static void assert_own_keys(const struct stage *stage, uint64_t secret)
{
	for (uint32_t index = 0; index < sim_port_count(stage->sim); index++) {
		const struct sim_port *port = sim_port(stage->sim, index);

		if (port->info.lid && sim_end_port(stage->sim, index) == index) {
			assert_int_equal(port->info.m_key, m_key_derive(secret, port->guid));
			assert_int_equal(port->info.m_key_protection, 2);
		}
	}
}

/* No SMP may bring a host the secret, or the key of another port that is in service. */
static bool shows_foreign_key(const struct stage *stage, const struct sim_transit *transit)
{
	struct smp smp;

	smp_decode(&smp, transit->mad);
	for (uint32_t index = 0; index < sim_port_count(stage->sim); index++) {
		const struct sim_port *port = sim_port(stage->sim, index);

		if (index != transit->to && port->info.lid && port->info.m_key &&
		    (!port->number || port->info.state == LINK_ACTIVE) && !transit->is_retry &&
		    port->info.m_key == smp.m_key)
			return true;
	}
	return smp.m_key == SECRET;
}

TEST(each_port_gets_its_own_key_and_a_restart_knows_them)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", PER_PORT, NULL);

	assert_own_keys(stage, SECRET);
	manager_restart(manager);
	assert_settles_within(stage->scenario, MS(150));
	assert_int_equal(sim_stats(stage->sim)->key_violations, 0);
	stage_free(stage);
}

TEST(a_change_of_secret_or_of_mode_can_stop_anywhere)
{
	static const char *const configs[] = { "m_key 0x77\nm_key_protection_level 2", PER_PORT,
					       "m_key 0x99\nm_key_per_port TRUE" };

	for (unsigned step = 0; step < 40; step++) {
		struct stage *stage = stage_new(FABRIC);
		struct manager *manager = stage_bring_up(stage, "H0", configs[step % 3], NULL);
		struct cue *cue = stage_cue(stage, (struct cue){ MAD_SET, ATTR_PORT_INFO,
								 .skip = step / 3, .times = 1 });

		manager_configure(manager, &(struct settings_texts){ configs[(step + 1) % 3] });
		assert_true(stage_await(cue, SECONDS(5)));
		manager_kill(manager);
		manager_configure(manager, &(struct settings_texts){ configs[(step + 2) % 3] });
		manager_start(manager);
		assert_settles_within(stage->scenario, SECONDS(120));
		if (step % 3 == 1)
			assert_int_equal(stage_port(stage, "H5")->info.m_key, 0x77);
		else
			assert_own_keys(stage, step % 3 ? SECRET : 0x99);
		stage_free(stage);
	}
}

TEST(moved_cables_are_found_and_a_silent_host_is_shown_no_key_in_use)
{
	struct stage *stage = stage_new(FABRIC);
	struct cue *leak = stage_cue(stage, (struct cue){ .to = "H3", .when = shows_foreign_key });
	struct manager *manager = stage_bring_up(stage, "H0", PER_PORT, NULL);
	uint32_t one = scenario_port(stage->scenario, "H2"),
		 other = scenario_port(stage->scenario, "H6");
	uint32_t first_socket = sim_port(stage->sim, one)->peer;
	uint32_t second_socket = sim_port(stage->sim, other)->peer;

	scenario_do(stage->scenario, "mute H3");
	scenario_do(stage->scenario, "reset H3");
	scenario_do(stage->scenario, "connect S0:3 S5:5");
	sim_connect(stage->sim, one, second_socket);
	sim_connect(stage->sim, other, first_socket);
	scenario_run_for(stage->scenario, SECONDS(60));
	manager_restart(manager);
	scenario_run_for(stage->scenario, SECONDS(60));
	scenario_do(stage->scenario, "unmute H3");
	assert_settles_within(stage->scenario, SECONDS(120));
	assert_own_keys(stage, SECRET);
	assert_int_equal(leak->hits, 0);
	stage_free(stage);
}

TEST(a_cable_between_former_host_ports_waits_for_the_operator)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", PER_PORT, NULL);
	struct storage *storage = manager->host.storage;
	uint32_t one = stage_port(stage, "H2")->peer, other = stage_port(stage, "H6")->peer;
	const struct sim_port *socket = sim_port(stage->sim, one);

	sim_connect(stage->sim, one, other);
	scenario_run_for(stage->scenario, SECONDS(60));
	assert_int_equal(socket->info.state, LINK_INIT);
	assert_non_null(rival_finding(manager, "mute_peer"));
	manager_kill(manager);

	g_autofree char *before = storage->read(storage, NEIGHBORS_FILE, NULL);
	struct neighbors *neighbors = neighbors_parse(before, NULL);

	neighbors_remove(neighbors,
			 (struct link_end){ stage_port(stage, "S1")->guid, socket->number });

	g_autofree char *after = neighbors_format(neighbors);

	neighbors_free(neighbors);
	storage->write(storage, NEIGHBORS_FILE, after, true, NULL);
	manager_start(manager);
	assert_settles_within(stage->scenario, SECONDS(60));
	stage_free(stage);
}

TEST(a_new_standby_learns_the_cabling_and_can_take_over)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master;

	scenario_do(stage->scenario, "unplug H5");
	master = stage_bring_up(stage, "H0", HARDENED, CLOSED_DEFAULT);

	struct manager *standby = stage_start(stage, "H7", HARDENED, CLOSED_DEFAULT);

	scenario_run_for(stage->scenario, SECONDS(5));
	assert_int_equal(rival_state(standby), SM_STANDBY);
	scenario_do(stage->scenario, "plug H5");
	assert_settles(stage->scenario);
	scenario_run_for(stage->scenario, MS(20));
	manager_kill(master);
	assert_settles_within(stage->scenario, SECONDS(10));
	assert_ptr_equal(scenario_master(stage->scenario), standby);
	assert_own_keys(stage, SECRET);
	stage_free(stage);
}

TEST(a_manager_that_cannot_see_the_fabric_says_so_and_stays_out)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = stage_bring_up(stage, "H0", HARDENED, CLOSED_DEFAULT);

	manager_kill(master);

	struct manager *blind = stage_start(stage, "H7", HARDENED, CLOSED_DEFAULT);

	scenario_run_for(stage->scenario, SECONDS(30));
	assert_int_equal(rival_state(blind), SM_DISCOVERING);
	assert_non_null(rival_finding(blind, "locked_out"));
	manager_start(master);
	scenario_run_for(stage->scenario, SECONDS(40));
	assert_int_equal(rival_state(blind), SM_STANDBY);
	assert_null(rival_finding(blind, "locked_out"));
	stage_free(stage);
}

TEST(a_manager_that_is_not_allowed_is_never_followed)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = stage_bring_up(stage, "H0", MANAGERS, NULL);
	struct cue *asked = stage_cue(stage, (struct cue){ .attribute = ATTR_SM_INFO, .to = "H3" });
	struct manager *stray = stage_start(stage, "H3", "sm_priority 15", NULL);

	scenario_run_for(stage->scenario, SECONDS(60));
	assert_int_equal(rival_state(master), SM_MASTER);
	assert_int_equal(rival_state(stray), SM_STANDBY);
	assert_int_equal(asked->hits, 0);
	assert_non_null(rival_finding(master, "manager_not_allowed"));
	manager_kill(stray);
	scenario_run_for(stage->scenario, SECONDS(1));
	assert_null(rival_finding(master, "manager_not_allowed"));
	stage_free(stage);
}

static char *check_writer(const struct stage *stage, const struct sim_write *write)
{
	return write->from == scenario_port(stage->scenario, "H3") && write->port != write->from &&
			       !write->status
		       ? g_strdup("the tenant changed a port of another")
		       : NULL;
}

/* Whatever a manager can do, with the one M_Key that root on H3 can read. */
static bool tenant_gets_in(const char *config)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = stage_bring_up(stage, "H0", config, CLOSED_DEFAULT);
	g_autofree char *own =
		g_strdup_printf("sm_priority 15\nignore_other_sm TRUE\nm_key 0x%" PRIx64,
				stage_port(stage, "H3")->info.m_key);

	tenancy_do(master, TENANT_ADD, 5, "H3 H4");
	tenancy_do(master, TENANT_ADD, 6, "H1 H2");

	struct manager *tenant = stage_start(stage, "H3", own, PARTITIONS_OPEN_RULE);

	stage->allows_loops = true;
	stage->check = strcmp(config, HARDENED) == 0 ? check_writer : NULL;
	scenario_run_for(stage->scenario, SECONDS(120));

	bool got_in = sm_fabric(tenant->sm)->node_count > 1;

	if (!got_in) {
		assert_int_equal(rival_state(master), SM_MASTER);
		assert_holders(stage->scenario, 0x8006, "H1 H2");
		assert_false(sim_has_pkey(stage->sim, stage_port(stage, "H3")->peer, 0xffff));
	}
	stage_free(stage);
	return got_in;
}

TEST(a_tenant_with_root_neither_sees_nor_changes_another_port)
{
	struct settings *settings = settings_from_texts(
		&(struct settings_texts){ HARDENED, CLOSED_DEFAULT }, NULL, NULL);
	g_autoptr(GPtrArray) gaps = hardening_gaps(settings->config, settings->policy);

	assert_int_equal(gaps->len, 0);
	settings_unref(settings);
	assert_false(tenant_gets_in(HARDENED));
	assert_true(tenant_gets_in(MANAGERS OTHER_KEYS "m_key 0x77\nm_key_protection_level 2"));
}

static void assert_only_gap(const char *config, const char *partitions, const char *id)
{
	struct settings *settings =
		settings_from_texts(&(struct settings_texts){ config, partitions }, NULL, NULL);
	g_autoptr(GPtrArray) gaps = hardening_gaps(settings->config, settings->policy);

	assert_int_equal(gaps->len, id != NULL);
	if (id)
		assert_string_equal(((const struct hardening_gap *)gaps->pdata[0])->id, id);
	settings_unref(settings);
}

TEST(the_check_names_each_way_in_which_tenants_still_share_a_key)
{
	assert_only_gap(HARDENED, "Default=0x7fff : ALL=limited, ALL_VCAS=full, SELF=full;",
			"shared_partition");
	assert_only_gap(HARDENED, CLOSED_DEFAULT "all=5 : ALL_VCAS=full;", "partition_of_all");
	assert_only_gap(HARDENED, CLOSED_DEFAULT "all=5 : ALL_CAS=both;", "partition_of_all");
	assert_only_gap(HARDENED, CLOSED_DEFAULT "disks=5 : ALL=limited, 0x99=full;", NULL);
	assert_only_gap(HARDENED "pkey_revoke_timeout_s 0\n", CLOSED_DEFAULT,
			"pkey_revoke_timeout_s");
}

static bool mentions(const struct host *host, const void *bytes, size_t size)
{
	return host->records->len && memmem(host->records->data, host->records->len, bytes, size);
}

TEST(the_sa_tells_a_tenant_nothing_of_another)
{
	struct site *site = site_new(FABRIC, HARDENED, CLOSED_DEFAULT);
	struct host *tenant = site_host(site, "H3"), *other = site_host(site, "H1");
	struct service_record service = { .id = 7,
					  .pkey = 0x8006,
					  .lease_s = SERVICE_LEASE_FOREVER };
	unsigned told[2] = { 0 };

	tenancy_do(site->manager, TENANT_ADD, 5, "H3 H4");
	assert_int_equal(host_subscribe(tenant, TRAP_GROUP_CREATED, true), SA_OK);
	assert_int_equal(host_subscribe(tenant, TRAP_GID_OUT_OF_SERVICE, true), SA_OK);
	tenancy_do(site->manager, TENANT_ADD, 6, "H1 H2");
	memcpy(service.gid, other->gid, GID_SIZE);
	assert_int_equal(host_ask_service(other, MAD_SET,
					  SERVICE_MASK_ID | SERVICE_MASK_GID | SERVICE_MASK_PKEY |
						  SERVICE_MASK_LEASE,
					  &service),
			 SA_OK);
	for (unsigned trusted = 0; trusted < 2; trusted++) {
		tenant->key = trusted ? UINT64_C(0x5555666677778888) : 0;
		for (unsigned attribute = 1; attribute < SA_ATTRIBUTE_END; attribute++)
			if (host_ask(tenant, MAD_GET_TABLE, attribute, 0, NULL) == SA_OK)
				told[trusted] += mentions(tenant, other->gid + 8, 8) ||
						 mentions(tenant, "\x80\x06", 2);
	}
	scenario_do(site->scenario, "unplug H2");
	assert_settles(site->scenario);
	assert_int_equal(told[false] + tenant->notices->len, 0);
	assert_true(told[true] >= 4);
	site_free(site);
}

static char *check_listed(const struct stage *stage, G_GNUC_UNUSED const struct sim_write *write)
{
	struct manager *manager = stage->context;
	g_autofree char *documents =
		manager->host.storage->read(manager->host.storage, DOCUMENT_FILE, NULL);
	g_autofree char *guid = g_strdup_printf(GUID_FORMAT, stage_port(stage, "H3")->guid);

	return stage_port(stage, "H3")->info.m_key && !(documents && strstr(documents, guid))
		       ? g_strdup("H3 has its key, and a restart would not know to look for it")
		       : NULL;
}

/* After a crash, that list is all that finds a port whose cable was moved meanwhile. */
TEST(a_port_is_listed_on_disk_before_it_gets_a_key_of_its_own)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_start(stage, "H0", PER_PORT, NULL);

	manager->job_us[JOB_DISK] = MS(30);
	stage->context = manager;
	stage->check = check_listed;
	assert_settles_within(stage->scenario, SECONDS(2));
	assert_own_keys(stage, SECRET);
	stage_free(stage);
}

static bool has_former_key(G_GNUC_UNUSED const struct stage *stage,
			   const struct sim_transit *transit)
{
	struct smp smp;

	smp_decode(&smp, transit->mad);
	return smp.m_key == 0x71;
}

static bool has_present_key(const struct stage *stage, const struct sim_transit *transit)
{
	return !has_former_key(stage, transit);
}

/* SMInfo goes to the standby's process, which has not yet learnt of its port's new key. */
TEST(an_answer_to_sm_info_does_not_prove_the_key_that_was_tried)
{
	static const char former[] = "m_key 0x71\nm_key_protection_level 2";
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = stage_bring_up(stage, "H0", former, NULL);

	stage_start(stage, "H7", former, NULL);
	scenario_run_for(stage->scenario, SECONDS(2));
	stage_cue(stage, (struct cue){ MAD_GET, ATTR_SM_INFO, .to = "H7", .when = has_present_key,
				       .fault.lose = true });
	manager_configure(master,
			  &(struct settings_texts){ "m_key 0x72\nm_key_protection_level 2" });
	scenario_run_for(stage->scenario, MS(100));
	assert_int_equal(stage_port(stage, "H7")->info.m_key, 0x72);

	struct cue *poll = stage_cue(
		stage, (struct cue){ MAD_GET, ATTR_SM_INFO, .from = "H0", .when = has_former_key });

	assert_true(stage_await(poll, SECONDS(15)));
	scenario_run_for(stage->scenario, MS(10));

	struct cue *any =
		stage_cue(stage, (struct cue){ .from = "H0", .to = "H7", .when = has_former_key });

	sm_check(master->sm, true);
	scenario_run_for(stage->scenario, MS(100));
	assert_int_equal(any->hits, 0);
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_port_gets_its_own_key_and_a_restart_knows_them),
		cmocka_unit_test(a_change_of_secret_or_of_mode_can_stop_anywhere),
		cmocka_unit_test(moved_cables_are_found_and_a_silent_host_is_shown_no_key_in_use),
		cmocka_unit_test(a_cable_between_former_host_ports_waits_for_the_operator),
		cmocka_unit_test(a_new_standby_learns_the_cabling_and_can_take_over),
		cmocka_unit_test(a_manager_that_cannot_see_the_fabric_says_so_and_stays_out),
		cmocka_unit_test(a_manager_that_is_not_allowed_is_never_followed),
		cmocka_unit_test(a_tenant_with_root_neither_sees_nor_changes_another_port),
		cmocka_unit_test(the_check_names_each_way_in_which_tenants_still_share_a_key),
		cmocka_unit_test(the_sa_tells_a_tenant_nothing_of_another),
		cmocka_unit_test(a_port_is_listed_on_disk_before_it_gets_a_key_of_its_own),
		cmocka_unit_test(an_answer_to_sm_info_does_not_prove_the_key_that_was_tried),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
