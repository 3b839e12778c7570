/* Tenants that are made at run time: their cost, their revocation, and what they outlive. */
#include "apply/rekeying.h"
#include "election/archive.h"
#include "settings/stored.h"
#include "support/rivals.h"
#include "support/sa_host.h"
#include "support/stage.h"
#include "support/tenancy.h"

#define FABRIC "fattree2 4"
#define SHARED_KEY "sm_key 0x1234567890\n"
#define BLUE_GROUP "ff12:401b:8005::ffff:ffff"

enum { BLUE = 5, RED = 6, FULL_BLUE = 0x8005, FULL_RED = 0x8006, FULL_DEFAULT = 0xffff };

static enum keys_state state_of(const struct manager *manager, const char *host)
{
	return rekeying_state(sm_rekeying(manager->sm), rivals_port(manager->scenario, host)->guid,
			      BLUE);
}

static struct manager *stand_by(struct stage *stage, const char *config, const char *partitions)
{
	struct manager *standby = stage_start(stage, "H7", config, partitions);

	scenario_run_for(stage->scenario, SECONDS(2));
	assert_int_equal(rival_state(standby), SM_STANDBY);
	return standby;
}

static bool is_copied(const struct manager *master)
{
	const struct archive *archive = sm_archive(master->sm);
	struct replica replica = replication_replica(archive->replication, 0);

	return replica_holds(&replica, documents_serial(archive->documents));
}

TEST(one_member_costs_two_sets_and_no_pass)
{
	struct stage *stage = stage_new("fattree2 8");
	struct manager *manager = stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT);

	tenancy_do(manager, TENANT_ADD, BLUE, "H1 H2");
	scenario_run_for(stage->scenario, SECONDS(1));
	for (enum tenant_action action = TENANT_ADD; action <= TENANT_REMOVE; action += 2) {
		uint64_t passes = sm_status(manager->sm).counters.passes;

		*sim_stats(stage->sim) = (struct sim_stats){ 0 };
		tenancy_do(manager, action, BLUE, "H9");
		assert_holders(stage->scenario, FULL_BLUE,
			       action == TENANT_ADD ? "H1 H2 H9" : "H1 H2");
		assert_int_equal(sim_has_pkey(stage->sim, stage_port(stage, "H9")->peer, FULL_BLUE),
				 action == TENANT_ADD);
		assert_int_equal(state_of(manager, "H9"), KEYS_INSTALLED);
		assert_int_equal(sim_stats(stage->sim)->sets, 2);
		assert_int_equal(sim_stats(stage->sim)->gets, 0);
		assert_int_equal(sm_status(manager->sm).counters.passes, passes);
	}
	stage_free(stage);
}

TEST(a_tenant_has_a_broadcast_group_which_a_leaver_loses)
{
	struct site *site = site_new(FABRIC, NULL, CLOSED_DEFAULT);
	struct member_record member;

	tenancy_do(site->manager, TENANT_ADD, BLUE, "H1 H2 H5");
	for (const char *const *name = (const char *[]){ "H1", "H2", "H5", "H6", NULL }; *name;
	     name++) {
		member = ipoib_member(site_host(site, *name), BLUE_GROUP, JOIN_FULL);
		member.pkey = FULL_BLUE;
		assert_int_equal(host_ask_member(site_host(site, *name), MAD_SET,
						 IPOIB_BROADCAST_JOIN, &member) == SA_OK,
				 strcmp(*name, "H6") != 0);
	}
	tenancy_do(site->manager, TENANT_REMOVE, BLUE, "H2");
	assert_settles(site->scenario);
	assert_int_equal(site_counters(site)->members, 2);
	assert_receivers(site, "H1", LID_MULTICAST_MIN, "H5");
	tenancy_do(site->manager, TENANT_DELETE, BLUE, "");
	assert_int_equal(site_counters(site)->groups, 0);
	site_free(site);
}

static struct sim_fault refuse_later_key_blocks(G_GNUC_UNUSED void *context,
						const struct sim_transit *transit)
{
	bool later = transit->header.attribute == ATTR_PKEY_TABLE &&
		     (uint16_t)transit->header.modifier > 0;

	return (struct sim_fault){ .bad_status = later ? MAD_STATUS_BAD_VALUE : 0 };
}

/* A tenant takes index 0, and the default key moves to a block whose first Set is refused. */
TEST(a_key_that_moves_between_blocks_keeps_its_groups)
{
	g_autoptr(GString) partitions = g_string_new("Default=0x7fff, ipoib : ALL=full;\n");

	for (unsigned i = 1; i < PKEY_BLOCK_KEYS; i++)
		g_string_append_printf(partitions, "p%u=0x%x : ALL=full;\n", i, 0x100 + i);

	struct site *site = site_new(FABRIC, NULL, partitions->str);
	const struct sim_port *port = rivals_port(site->scenario, "H1");
	struct tenant_member member = { port->guid, .index0 = true };
	struct tenant_change change = { TENANT_ADD, BLUE, .members = &member, .member_count = 1 };
	struct tenant_effect effect = { 0 };

	host_join(site_host(site, "H1"), BROADCAST_MGID, JOIN_FULL);
	sim_set_fault_hook(site->scenario->sim, refuse_later_key_blocks, NULL);
	assert_true(sm_change_tenant(site->manager->sm, &change, false, &effect, NULL));
	scenario_run_for(site->scenario, MS(50));
	assert_holders(site->scenario, FULL_DEFAULT, "H0 H2 H3 H4 H5 H6 H7");
	sim_set_fault_hook(site->scenario->sim, NULL, NULL);
	assert_settles(site->scenario);
	assert_holders(site->scenario, FULL_BLUE, "H1");
	assert_int_equal(site_counters(site)->members, 1);
	tenant_effect_clear(&effect);
	site_free(site);
}

TEST(tenants_outlive_a_restart_a_reload_and_a_members_absence)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT);

	scenario_do(stage->scenario, "unplug H3");
	assert_settles(stage->scenario);
	tenancy_do(manager, TENANT_ADD, BLUE, "H1 H3");
	assert_int_equal(state_of(manager, "H3"), KEYS_ABSENT);
	manager_restart(manager);
	assert_settles(stage->scenario);
	manager_configure(manager, &(struct settings_texts){ "qos TRUE", CLOSED_DEFAULT });
	scenario_do(stage->scenario, "plug H3");
	assert_settles(stage->scenario);
	assert_holders(stage->scenario, FULL_BLUE, "H1 H3");
	stage_free(stage);
}

/* The key goes by a tenant's change, or by a reload. */
static void check_hold(bool by_reload)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL,
						 by_reload ? "blue=5 : @H3=full;" : CLOSED_DEFAULT);

	if (!by_reload)
		tenancy_do(manager, TENANT_ADD, BLUE, "H3");

	struct cue *cue =
		stage_cue(stage, (struct cue){ MAD_SET, ATTR_PKEY_TABLE, .to = "H3",
					       .fault.bad_status = MAD_STATUS_BAD_VALUE });

	if (by_reload)
		manager_configure(manager, &(struct settings_texts){ NULL, CLOSED_DEFAULT });
	else
		tenancy_do(manager, TENANT_REMOVE, BLUE, "H3");
	scenario_run_for(stage->scenario, SECONDS(4));
	assert_false(sim_has_pkey(stage->sim, stage_port(stage, "H3")->peer, FULL_BLUE));
	assert_int_equal(stage_port(stage, "H3")->info.state, LINK_ACTIVE);
	assert_int_equal(state_of(manager, "H3"), KEYS_PENDING);
	for (unsigned seconds = 2; seconds <= 30; seconds += 28) {
		scenario_run_for(stage->scenario, SECONDS(seconds));
		assert_true(stage_port(stage, "H3")->info.state <= LINK_INIT);
		assert_int_equal(state_of(manager, "H3"), KEYS_OUT_OF_SERVICE);
		assert_non_null(rival_finding(manager, "pkeys_not_revoked"));
	}
	assert_true(cue->hits);
	stage_recover(stage, SECONDS(90));
	scenario_run_for(stage->scenario, SECONDS(1));
	assert_holders(stage->scenario, FULL_BLUE, "");
	assert_null(rival_finding(manager, "pkeys_not_revoked"));
	stage_free(stage);
}

TEST(a_port_that_keeps_a_key_is_held_out_of_service_until_it_gives_it_up)
{
	check_hold(false);
	check_hold(true);
}

TEST(a_silent_host_loses_its_link_when_a_reload_revokes_its_key)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, "blue=5 : @H3=full;");

	scenario_do(stage->scenario, "mute H3");
	sm_check(manager->sm, true);
	scenario_run_for(stage->scenario, SECONDS(60));
	assert_int_equal(stage_port(stage, "H3")->info.state, LINK_ACTIVE);
	manager_configure(manager, &(struct settings_texts){ NULL, CLOSED_DEFAULT });
	scenario_run_for(stage->scenario, SECONDS(7));
	assert_true(stage_port(stage, "H3")->info.state <= LINK_INIT);
	stage_free(stage);
}

/* Deletes the tenant, whose one member is H3. The outcome must wait until the link is down. */
static void delete_and_await(struct stage *stage, struct manager *manager,
			     const struct sim_port *link, struct cue *refusal)
{
	g_autoptr(GArray) leavers = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	tenancy_do(manager, TENANT_DELETE, BLUE, "");
	scenario_run_for(stage->scenario, SECONDS(1));
	assert_int_equal(link->info.state, LINK_ACTIVE);
	assert_int_equal(state_of(manager, "H3"), KEYS_PENDING);
	rekeying_list_leavers(sm_rekeying(manager->sm), BLUE, leavers);
	assert_int_equal(leavers->len, 1);
	if (refusal)
		refusal->off = true;
	for (unsigned ms = 0; state_of(manager, "H3") == KEYS_PENDING; ms += 10) {
		assert_true(ms < (refusal ? 30000 : 5000));
		scenario_run_for(stage->scenario, MS(10));
	}
	assert_true(link->info.state <= LINK_INIT);
}

TEST(a_member_that_withholds_its_port_info_is_not_absent_while_its_link_is_active)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT);

	tenancy_do(manager, TENANT_ADD, BLUE, "H3");
	stage_cue(stage,
		  (struct cue){ .attribute = ATTR_PORT_INFO, .to = "H3", .fault.lose = true });
	manager_restart(manager);
	scenario_run_for(stage->scenario, SECONDS(20));
	delete_and_await(stage, manager, stage_port(stage, "H3"), NULL);
	stage_recover(stage, SECONDS(90));
	assert_holders(stage->scenario, FULL_BLUE, "");
	stage_free(stage);
}

TEST(a_member_behind_a_silent_switch_is_not_absent_while_that_switch_has_a_link)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT);
	const struct sim_port *uplink =
		sim_port(stage->sim, scenario_port(stage->scenario, "S1:3"));

	tenancy_do(manager, TENANT_ADD, BLUE, "H3");

	struct cue *refusal =
		stage_cue(stage, (struct cue){ MAD_SET, ATTR_PORT_INFO,
					       .fault.bad_status = MAD_STATUS_BAD_VALUE });

	scenario_do(stage->scenario, "mute S1");
	sm_check(manager->sm, true);
	scenario_run_for(stage->scenario, SECONDS(20));
	delete_and_await(stage, manager, uplink, refusal);
	scenario_do(stage->scenario, "unmute S1");
	stage_recover(stage, SECONDS(90));
	assert_holders(stage->scenario, FULL_BLUE, "");
	stage_free(stage);
}

TEST(a_port_that_refuses_a_new_key_keeps_its_link)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT);

	stage_cue(stage, (struct cue){ MAD_SET, ATTR_PKEY_TABLE, .to = "H3",
				       .fault.bad_status = MAD_STATUS_BAD_VALUE });
	tenancy_do(manager, TENANT_ADD, BLUE, "H3");
	scenario_run_for(stage->scenario, SECONDS(20));
	assert_int_equal(stage_port(stage, "H3")->info.state, LINK_ACTIVE);
	assert_int_equal(state_of(manager, "H3"), KEYS_PENDING);
	stage_recover(stage, SECONDS(90));
	assert_holders(stage->scenario, FULL_BLUE, "H3");
	stage_free(stage);
}

TEST(a_full_disk_delays_no_revocation_and_is_tried_until_it_holds)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT);

	tenancy_do(manager, TENANT_ADD, BLUE, "H1 H2");
	storage_memory_set_full(manager->host.storage, true);
	tenancy_do(manager, TENANT_REMOVE, BLUE, "H2");
	assert_holders(stage->scenario, FULL_BLUE, "H1");
	assert_non_null(rival_finding(manager, "documents_unsaved"));
	storage_memory_set_full(manager->host.storage, false);
	scenario_run_for(stage->scenario, SECONDS(10));
	assert_null(rival_finding(manager, "documents_unsaved"));
	manager_restart(manager);
	assert_settles(stage->scenario);
	assert_holders(stage->scenario, FULL_BLUE, "H1");
	stage_free(stage);
}

TEST(a_policy_that_could_not_be_stored_is_stored_later)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);
	struct storage *storage = manager->host.storage;
	struct settings *strict =
		settings_from_texts(&(struct settings_texts){ NULL, CLOSED_DEFAULT }, NULL, NULL);

	storage_memory_set_full(storage, true);
	strict->unstored = true;
	sm_reload(manager->sm, strict);
	settings_unref(strict);
	scenario_run_for(stage->scenario, SECONDS(20));
	assert_contains(rival_finding(manager, "cannot_save")->text, STORED_POLICY_FILE);
	storage_memory_set_full(storage, false);
	scenario_run_for(stage->scenario, SECONDS(10));
	assert_null(rival_finding(manager, "cannot_save"));

	g_autofree char *stored = storage->read(storage, STORED_POLICY_FILE, NULL);

	assert_contains(stored, CLOSED_DEFAULT);
	stage_free(stage);
}

TEST(a_standby_has_tenants_and_drains_and_finishes_a_revocation)
{
	static const char *const trusts[] = { SHARED_KEY,
					      "allowed_sm_guids 0x2c90300000011,0x2c90300000081" };

	for (unsigned i = 0; i < G_N_ELEMENTS(trusts); i++) {
		struct stage *stage = stage_new(FABRIC);
		struct manager *master = stage_bring_up(stage, "H0", trusts[i], CLOSED_DEFAULT);

		tenancy_do(master, TENANT_ADD, BLUE, "H1 H2");
		tenancy_do(master, TENANT_ADD, RED, "H4");

		struct manager *standby = stand_by(stage, trusts[i], CLOSED_DEFAULT);
		struct cue *cue =
			stage_cue(stage, (struct cue){ MAD_SET, ATTR_PKEY_TABLE, .from = "H0",
						       .fault.lose = true });
		uint64_t spine = stage_port(stage, "S5")->guid;

		sm_drain(master->sm, fabric_find_port(sm_fabric(master->sm), spine), true);
		tenancy_do(master, TENANT_REPLACE, BLUE, "H1 H3");
		tenancy_do(master, TENANT_DELETE, RED, "");
		assert_true(cue->hits && is_copied(master));
		manager_kill(master);
		assert_rules(standby);
		assert_holders(stage->scenario, FULL_BLUE, "H1 H3");
		assert_holders(stage->scenario, FULL_RED, "");
		assert_null(rival_finding(standby, "policy_differs"));
		assert_true(sm_is_drained(standby->sm,
					  fabric_find_port(sm_fabric(standby->sm), spine)));

		/* The former master returns with an older copy, and is handed the subnet. */
		cue->off = true;
		tenancy_do(standby, TENANT_REMOVE, BLUE, "H1");
		sm_drain(standby->sm, fabric_find_port(sm_fabric(standby->sm), spine), false);
		manager_start(master);
		assert_rules(master);
		assert_holders(stage->scenario, FULL_BLUE, "H3");
		assert_false(
			sm_is_drained(master->sm, fabric_find_port(sm_fabric(master->sm), spine)));
		assert_null(rival_finding(master, "policy_differs"));
		stage_free(stage);
	}
}

TEST(a_standby_that_is_not_trusted_gets_nothing_and_keeps_the_installed_keys)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT);
	struct manager *standby = stand_by(stage, NULL, CLOSED_DEFAULT);

	documents_put(sm_archive(master->sm)->documents, "other", "key", "value");
	scenario_run_for(stage->scenario, MS(20));
	assert_null(rival_finding(master, "no_copy"));
	tenancy_do(master, TENANT_ADD, BLUE, "H1 H2");
	scenario_run_for(stage->scenario, SECONDS(2));
	assert_int_equal(documents_serial(sm_archive(standby->sm)->documents), 0);
	assert_non_null(rival_finding(master, "no_copy"));
	manager_kill(master);
	assert_rules(standby);
	assert_holders(stage->scenario, FULL_BLUE, "H1 H2");

	g_autofree char *refusal = tenancy_try(standby, TENANT_ADD, BLUE, "H3");

	assert_contains(refusal, "whose tenants it does not have");
	stage_free(stage);
}

TEST(a_standby_that_missed_a_revocation_does_not_undo_it)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = stage_bring_up(stage, "H0", SHARED_KEY, CLOSED_DEFAULT);
	struct manager *standby = stand_by(stage, SHARED_KEY, CLOSED_DEFAULT);

	tenancy_do(master, TENANT_ADD, BLUE, "H1 H2");
	manager_kill(standby);
	tenancy_do(master, TENANT_REMOVE, BLUE, "H2");
	manager_kill(master);
	manager_start(standby);
	assert_rules(standby);
	assert_holders(stage->scenario, FULL_BLUE, "H1");
	assert_non_null(rival_finding(standby, "policy_differs"));

	manager_configure(master, &(struct settings_texts){ SHARED_KEY, CLOSED_DEFAULT });
	sm_set_priority(standby->sm, 9);
	manager_start(master);
	scenario_run_for(stage->scenario, SECONDS(3));
	assert_null(rival_finding(standby, "policy_differs"));
	tenancy_do(standby, TENANT_ADD, BLUE, "H3");
	assert_holders(stage->scenario, FULL_BLUE, "H1 H3");
	stage_free(stage);
}

TEST(tenants_can_change_while_the_files_keys_are_inherited)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master =
		stage_bring_up(stage, "H0", SHARED_KEY, CLOSED_DEFAULT "red=6 : @H4=full;");
	struct manager *standby = stand_by(stage, SHARED_KEY, CLOSED_DEFAULT);

	tenancy_do(master, TENANT_ADD, BLUE, "H1 H4");
	manager_kill(master);
	assert_rules(standby);
	tenancy_do(standby, TENANT_REPLACE, BLUE, "H1 H2");

	g_autofree char *refusal = tenancy_try(standby, TENANT_ADD, RED, "H3");

	assert_contains(refusal, "ports still hold 0x0006");
	manager_restart(standby);
	assert_rules(standby);
	assert_holders(stage->scenario, FULL_BLUE, "H1 H2");
	assert_holders(stage->scenario, FULL_RED, "H4");
	stage_free(stage);
}

TEST(changes_on_both_sides_of_a_split_survive_the_merge)
{
	struct stage *stage = stage_new("torus 2 1 1 4");
	struct manager *left = stage_bring_up(stage, "H0", SHARED_KEY, CLOSED_DEFAULT);
	struct manager *right = stand_by(stage, SHARED_KEY, CLOSED_DEFAULT);
	g_autofree bool *side = g_new0(bool, sim_node_count(stage->sim));

	tenancy_do(left, TENANT_ADD, BLUE, "H1 H5");
	for (const char *const *name = (const char *[]){ "S0", "H0", "H1", "H2", "H3", NULL };
	     *name; name++)
		side[scenario_node(stage->scenario, *name)] = true;
	sim_split(stage->sim, side);
	scenario_run_for(stage->scenario, SECONDS(15));
	tenancy_do(left, TENANT_ADD, BLUE, "H2");
	tenancy_do(right, TENANT_REMOVE, BLUE, "H5");
	tenancy_do(right, TENANT_ADD, RED, "H5");
	sim_restore_all(stage->sim);
	scenario_run_for(stage->scenario, SECONDS(5));
	assert_rules(left);
	assert_holders(stage->scenario, FULL_BLUE, "H1 H2");
	assert_holders(stage->scenario, FULL_RED, "H5");
	stage_free(stage);
}

TEST(the_keys_of_a_manager_that_was_started_by_mistake_are_not_inherited)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *ours =
		stage_bring_up(stage, "H1", NULL, CLOSED_DEFAULT "red=6 : @H4=full;");

	for (const char *const *file = (const char *[]){ PARTITIONS_OPEN_RULE,
							 PARTITIONS_OPEN_RULE "x=9 : ALL;", NULL };
	     *file; file++) {
		struct manager *stray = stage_start(stage, "H0", NULL, *file);

		assert_rules(stray);
		manager_configure(stray, &(struct settings_texts){ NULL, *file });
		assert_settles(stage->scenario);
		assert_true(sim_has_pkey(stage->sim, scenario_port(stage->scenario, "H4"),
					 FULL_DEFAULT));
		manager_kill(stray);
		assert_rules(ours);
		assert_holders(stage->scenario, FULL_DEFAULT, "H1");
		assert_holders(stage->scenario, FULL_RED, strstr(*file, "x=9") ? "" : "H4");
	}
	manager_restart(ours);
	assert_rules(ours);
	assert_holders(stage->scenario, FULL_DEFAULT, "H1");
	stage_free(stage);
}

TEST(a_first_start_with_no_file_keeps_the_partitions_that_it_finds)
{
	struct stage *stage = stage_new(FABRIC);

	manager_kill(stage_bring_up(stage, "H0", NULL, CLOSED_DEFAULT "red=6 : @H4=full;"));

	struct manager *bare = stage_bring_up(stage, "H0", NULL, NULL);

	assert_holders(stage->scenario, FULL_RED, "H4");
	assert_holders(stage->scenario, FULL_DEFAULT, "H0");
	assert_non_null(rival_finding(bare, "policy_differs"));
	manager_configure(bare, &(struct settings_texts){ 0 });
	assert_settles(stage->scenario);
	assert_holders(stage->scenario, FULL_DEFAULT, "H0 H1 H2 H3 H4 H5 H6 H7");
	stage_free(stage);
}

TEST(a_group_that_lags_behind_the_policy_is_a_finding_until_a_new_master_applies_it)
{
	struct settings_texts larger = { .partitions = "Default=0x7fff, ipoib, mtu=5 : ALL=full;" };
	struct site *site = site_new(FABRIC, NULL, NULL);
	struct manager *standby = scenario_add(site->scenario, "H7", &larger);
	struct host *host = site_host(site, "H1");
	struct member_record group = ipoib_member(host, BROADCAST_MGID, JOIN_FULL);

	host_join(host, BROADCAST_MGID, JOIN_FULL);
	site_reload(site, larger);
	assert_contains(rival_finding(site->manager, "group_outdated")->text, BROADCAST_MGID);
	manager_start(standby);
	scenario_run_for(site->scenario, SECONDS(2));
	manager_kill(site->manager);
	assert_rules(standby);
	assert_null(rival_finding(standby, "group_outdated"));
	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_BROADCAST_JOIN, &group), SA_OK);
	assert_int_equal(group.mtu, MTU_4096);
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_member_costs_two_sets_and_no_pass),
		cmocka_unit_test(a_tenant_has_a_broadcast_group_which_a_leaver_loses),
		cmocka_unit_test(a_key_that_moves_between_blocks_keeps_its_groups),
		cmocka_unit_test(tenants_outlive_a_restart_a_reload_and_a_members_absence),
		cmocka_unit_test(
			a_port_that_keeps_a_key_is_held_out_of_service_until_it_gives_it_up),
		cmocka_unit_test(a_silent_host_loses_its_link_when_a_reload_revokes_its_key),
		cmocka_unit_test(
			a_member_that_withholds_its_port_info_is_not_absent_while_its_link_is_active),
		cmocka_unit_test(
			a_member_behind_a_silent_switch_is_not_absent_while_that_switch_has_a_link),
		cmocka_unit_test(a_port_that_refuses_a_new_key_keeps_its_link),
		cmocka_unit_test(a_full_disk_delays_no_revocation_and_is_tried_until_it_holds),
		cmocka_unit_test(a_policy_that_could_not_be_stored_is_stored_later),
		cmocka_unit_test(a_standby_has_tenants_and_drains_and_finishes_a_revocation),
		cmocka_unit_test(
			a_standby_that_is_not_trusted_gets_nothing_and_keeps_the_installed_keys),
		cmocka_unit_test(a_standby_that_missed_a_revocation_does_not_undo_it),
		cmocka_unit_test(tenants_can_change_while_the_files_keys_are_inherited),
		cmocka_unit_test(changes_on_both_sides_of_a_split_survive_the_merge),
		cmocka_unit_test(
			the_keys_of_a_manager_that_was_started_by_mistake_are_not_inherited),
		cmocka_unit_test(a_first_start_with_no_file_keeps_the_partitions_that_it_finds),
		cmocka_unit_test(
			a_group_that_lags_behind_the_policy_is_a_finding_until_a_new_master_applies_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
