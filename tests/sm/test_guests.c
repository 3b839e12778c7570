/* Virtual ports: how guests come up, move and go, and what is done with devices that surprise. */
#include "apply/rekeying.h"
#include "sim/vports.h"
#include "support/rivals.h"
#include "support/stage.h"
#include "support/tenancy.h"
#include "support/watch.h"

#define FABRIC "fattree2 4"
#define ENABLED "virt_enabled 2\n"
#define TENANTS \
	CLOSED_DEFAULT "blue=0x5, indx0 : 0xa1=full, 0xa2=full;\nred=0x6, indx0 : 0xb1=full;\n"

enum { BLUE = 0x8005, RED = 0x8006 };

static struct sim_vport *guest(const struct scenario *scenario, uint64_t guid)
{
	return sim_find_vport(scenario->sim, guid);
}

static bool switch_admits(const struct scenario *scenario, const char *host, uint16_t key)
{
	return sim_has_pkey(scenario->sim, rivals_port(scenario, host)->peer, key);
}

static uint64_t count_sets(const struct scenario *scenario, uint16_t attribute)
{
	return sim_count(scenario->sim, MAD_SET, attribute);
}

static unsigned vport_sets;

/* The keys must be in place by the Set that lets traffic in. */
static void check_activation(void *context, const struct sim_write *write)
{
	const struct scenario *scenario = context;
	const struct sim_vport *blue = guest(scenario, 0xa1);

	vport_sets += write->request->attribute >= ATTR_VIRTUALIZATION_INFO &&
		      write->request->attribute <= ATTR_VPORT_PKEY_TABLE;
	if (!blue || blue->info.state != LINK_ACTIVE)
		return;
	assert_int_equal(blue->pkeys[0], BLUE);
	assert_false(sim_vport_has_pkey(blue, 0xffff));
	assert_true(sim_has_pkey(scenario->sim, sim_port(scenario->sim, blue->port)->peer, BLUE));
}

static struct scenario *watched(const char *config)
{
	struct scenario *scenario = watch_up(FABRIC, config, TENANTS);

	vport_sets = 0;
	sim_set_observer(scenario->sim, check_activation, scenario);
	return scenario;
}

TEST(every_reading_of_the_inferred_facts_brings_guests_up)
{
	static const unsigned arming[] = { 0, SIM_VPORT_NEEDS_ARMED, SIM_VPORT_REFUSES_ARMED };
	static const unsigned clearing[] = { 0, SIM_VPORT_ZERO_CLEARS, SIM_VPORT_READ_CLEARS,
					     SIM_VPORT_NOTHING_CLEARS };

	for (unsigned mix = 0; mix < 8 * 3 * 4; mix++) {
		struct scenario *scenario = watched(ENABLED);

		watch_node(scenario, "H3")->vport_reading =
			(mix & 1 ? SIM_VPORT_INDEX_LOW : 0) |
			(mix & 2 ? SIM_VPORT_HIDDEN_WHILE_OFF : 0) |
			(mix & 4 ? SIM_VPORT_OWN_TABLE : 0) | arming[mix / 8 % 3] |
			clearing[mix / 24];
		scenario_do(scenario, "vport H3 0xa1 lid");
		assert_settles(scenario);
		scenario_do(scenario, "vport H3 0xb1");
		assert_settles(scenario);
		assert_int_equal(guest(scenario, 0xb1)->pkeys[0], RED);
		assert_false(sim_vport_has_pkey(guest(scenario, 0xb1), BLUE));
		assert_true(switch_admits(scenario, "H3", RED));
		assert_holders(scenario, BLUE, "");
		scenario_do(scenario, "unvport 0xb1");
		assert_settles(scenario);
		assert_false(switch_admits(scenario, "H3", RED));
		assert_null(watch_finding(scenario, "vports_misfit"));
		assert_at_rest(scenario);
		scenario_free(scenario);
	}
}

TEST(guests_beyond_the_first_block_of_states_come_up)
{
	for (unsigned low = 0; low <= SIM_VPORT_INDEX_LOW; low++) {
		struct scenario *scenario = scenario_new(FABRIC);

		watch_node(scenario, "H3")->vport_reading = low;
		for (unsigned i = 1; i <= 140; i++)
			scenario_do(scenario, "vport H3 0x%x", 0x1000 + i);
		for (unsigned i = 1; i <= 130; i++)
			scenario_do(scenario, "unvport 0x%x", 0x1000 + i);
		scenario_start(scenario, NULL, ENABLED, NULL);
		assert_settles(scenario);
		assert_int_equal(guest(scenario, 0x1000 + 140)->info.state, LINK_ACTIVE);
		scenario_free(scenario);
	}
}

TEST(by_default_nothing_is_written_and_the_finding_names_the_key)
{
	struct scenario *scenario = watched(NULL);

	scenario_do(scenario, "vport H3 0xa1 lid");
	assert_settles(scenario);
	assert_at_rest(scenario);
	assert_int_equal(vport_sets, 0);
	assert_false(switch_admits(scenario, "H3", BLUE));
	assert_non_null(
		strstr(rival_finding(watch_manager(scenario), "guests_waiting")->kind->remedy,
		       "virt_enabled 2"));
	manager_configure(watch_manager(scenario), &(struct settings_texts){ ENABLED, TENANTS });
	assert_settles(scenario);
	assert_null(watch_finding(scenario, "guests_waiting"));
	sim_set_observer(scenario->sim, NULL, NULL);
	manager_configure(watch_manager(scenario),
			  &(struct settings_texts){ "virt_enabled 1", TENANTS });
	assert_settles(scenario);
	assert_false(rivals_port(scenario, "H3")->vports->enabled);
	assert_false(switch_admits(scenario, "H3", BLUE));
	scenario_free(scenario);
}

TEST(a_device_that_fits_no_reading_is_left_alone)
{
	static const struct {
		const char *reading;
		bool shows_before_any_set;
	} cases[] = { { "index-elsewhere", true },
		      { "ignores-block", true },
		      { "never-active", false },
		      { "index-elsewhere hidden-while-off", false } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct scenario *scenario = watched(ENABLED);

		scenario_do(scenario, "virt H3 %s", cases[i].reading);
		scenario_do(scenario, "vport H3 0xa1");
		scenario_do(scenario, "vport H5 0xb1");
		assert_settles(scenario);
		assert_true(g_regex_match_simple("1, such as \"H3\".*reply.* [0-9a-f]{128}$",
						 watch_finding(scenario, "vports_misfit"), 0, 0));
		assert_int_not_equal(guest(scenario, 0xa1)->info.state, LINK_ACTIVE);
		assert_int_equal(guest(scenario, 0xb1)->info.state, LINK_ACTIVE);
		if (cases[i].shows_before_any_set)
			assert_int_equal(guest(scenario, 0xa1)->pkeys[0], 0xffff);
		assert_int_equal(rivals_port(scenario, "H3")->vports->enabled, i == 2);
		assert_false(switch_admits(scenario, "H3", BLUE));
		assert_at_rest(scenario);
		scenario_free(scenario);
	}
}

/* As after a reboot that the manager missed, since the port was not yet Active. */
TEST(a_device_that_hides_its_guests_while_off_is_enabled_again)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "virt H3 hidden-while-off");
	scenario_do(scenario, "vport H3 0xa1");
	assert_settles(scenario);
	sim_set_observer(scenario->sim, NULL, NULL);
	sim_vports_reset(scenario->sim, scenario_port(scenario, "H3"), true);
	scenario_run_for(scenario, SECONDS(12));
	assert_null(watch_finding(scenario, "vports_misfit"));
	assert_int_equal(guest(scenario, 0xa1)->info.state, LINK_ACTIVE);
	scenario_free(scenario);
}

TEST(an_arrival_runs_no_routing_and_writes_one_block_a_switch)
{
	struct scenario *scenario = watched(ENABLED);
	const struct sm *sm = watch_manager(scenario)->sm;
	uint64_t routings = sm_status(sm).counters.routings;

	scenario_do(scenario, "vport H3 0xb1 lid");
	assert_settles(scenario);
	watch_from_now(scenario);
	scenario_do(scenario, "vport H3 0xa1");
	assert_settles(scenario);
	assert_int_equal(count_sets(scenario, ATTR_LFT), 0);
	assert_int_equal(count_sets(scenario, ATTR_PKEY_TABLE), 1);
	scenario_do(scenario, "vport H3 0xa2 lid");
	scenario_do(scenario, "vport H6 0xc1 lid");
	assert_settles(scenario);
	assert_int_equal(count_sets(scenario, ATTR_LFT), 6);
	assert_int_equal(
		count_sets(scenario, ATTR_SWITCH_INFO) + count_sets(scenario, ATTR_PORT_INFO), 0);
	assert_int_equal(sm_status(sm).counters.routings, routings);
	scenario_free(scenario);
}

TEST(a_guest_that_migrates_keeps_its_lid_and_tenant)
{
	for (unsigned overlap = 0; overlap < 2; overlap++) {
		struct scenario *scenario = watched(ENABLED);

		scenario_do(scenario, "vport H3 0xa1 lid");
		assert_settles(scenario);
		watch_for_loops(scenario);

		uint16_t lid = guest(scenario, 0xa1)->info.lid;

		scenario_do(scenario, "vport H6 0xa1 lid");
		if (overlap) {
			scenario_run_for(scenario, SECONDS(1));
			assert_non_null(watch_finding(scenario, "duplicate_guest"));
			assert_int_equal(guest(scenario, 0xa1)->info.state, LINK_ACTIVE);
			assert_int_equal(guest(scenario, 0xa1)->duplicate->info.state, LINK_INIT);
		}
		scenario_do(scenario, "unvport 0xa1");
		assert_settles(scenario);
		assert_int_equal(guest(scenario, 0xa1)->info.lid, lid);
		assert_int_equal(guest(scenario, 0xa1)->pkeys[0], BLUE);
		assert_false(switch_admits(scenario, "H3", BLUE));
		assert_null(watch_finding(scenario, "duplicate_guest"));
		assert_int_equal(watch_lines(scenario, "has a GUID that is in use") > 0, overlap);
		scenario_free(scenario);
	}
}

TEST(a_guest_cannot_take_a_physical_ports_guid)
{
	for (unsigned guest_first = 0; guest_first < 2; guest_first++) {
		struct scenario *scenario = scenario_new(FABRIC);
		uint64_t guid = rivals_port(scenario, "H6")->guid;

		if (guest_first)
			scenario_do(scenario, "cut H6");
		scenario_do(scenario, "vport H3 " GUID_FORMAT, guid);
		scenario_start(scenario, NULL, ENABLED, NULL);
		scenario_run_for(scenario, SECONDS(1));
		scenario_do(scenario, "vport H5 " GUID_FORMAT, guid);
		scenario_run_for(scenario, SECONDS(1));
		if (guest_first)
			scenario_do(scenario, "restore H6");
		scenario_run_for(scenario, SECONDS(2));
		assert_int_equal(watch_info(scenario, "H6")->state, LINK_ACTIVE);
		assert_int_equal(guest(scenario, guid)->info.state,
				 guest_first ? LINK_ACTIVE : LINK_INIT);
		assert_int_equal(guest(scenario, guid)->pkeys[0], guest_first ? 0 : 0xffff);
		assert_int_equal(guest(scenario, guid)->duplicate->info.state, LINK_INIT);
		assert_non_null(watch_finding(scenario, "duplicate_guest"));
		scenario_free(scenario);
	}
}

TEST(a_new_master_leaves_running_guests_as_they_are)
{
	for (unsigned manages = 0; manages < 2; manages++) {
		struct scenario *scenario = watched(ENABLED);

		scenario_do(scenario, "vport H3 0xa1 lid");
		scenario_do(scenario, "vport H6 0xb1 lid");
		assert_settles(scenario);

		g_autoptr(GByteArray) tables = watch_tables(scenario);

		manager_kill(watch_manager(scenario));
		watch_from_now(scenario);
		scenario_start(scenario, "H7", manages ? ENABLED : NULL, TENANTS);
		assert_settles(scenario);
		assert_int_equal(watch_moved(scenario, tables), 0);
		assert_int_equal(count_sets(scenario, ATTR_LFT), 0);
		assert_int_equal(guest(scenario, 0xa1)->info.state, LINK_ACTIVE);
		assert_true(switch_admits(scenario, "H6", RED));
		assert_int_equal(sim_stats(scenario->sim)->guest_reregistrations, 2 * manages);
		scenario_free(scenario);
	}
}

TEST(a_master_with_no_partition_file_keeps_the_guests_keys)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "vport H3 0xa1");
	assert_settles(scenario);
	manager_kill(watch_manager(scenario));

	struct manager *next = scenario_start(scenario, "H7", ENABLED, NULL);

	assert_settles(scenario);
	assert_non_null(rival_finding(next, "policy_differs"));
	assert_int_equal(guest(scenario, 0xa1)->pkeys[0], BLUE);
	scenario_free(scenario);
}

TEST(a_standby_does_not_take_a_guest_for_an_adapter_with_the_wrong_keys)
{
	const char *partitions = CLOSED_DEFAULT "hosts=0x9 : ALL_CAS=full;\n";
	struct scenario *scenario = watch_up(FABRIC, ENABLED, partitions);

	scenario_do(scenario, "vport H3 0xa1 lid");
	assert_settles(scenario);

	struct manager *standby = scenario_start(scenario, "H7", ENABLED, partitions);

	scenario_run_for(scenario, SECONDS(30));
	assert_int_equal(rival_state(standby), SM_STANDBY);
	assert_null(rival_finding(standby, "policy_differs"));
	scenario_free(scenario);
}

TEST(a_lid_outlives_the_manager_and_the_guest)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "vport H3 0xa1 lid");
	assert_settles(scenario);

	uint16_t lid = guest(scenario, 0xa1)->info.lid;

	manager_stop(watch_manager(scenario));
	scenario_do(scenario, "unvport 0xa1");
	scenario_do(scenario, "vport H2 0x11 lid");
	manager_start(watch_manager(scenario));
	assert_settles(scenario);
	scenario_do(scenario, "vport H5 0xa1 lid");
	assert_settles(scenario);
	assert_int_equal(guest(scenario, 0xa1)->info.lid, lid);
	scenario_free(scenario);
}

TEST(a_guests_route_is_repaired_with_its_hosts)
{
	struct scenario *scenario = watched(ENABLED);

	for (unsigned host = 1; host < 8; host++)
		scenario_do(scenario, "vport H%u 0x1%u lid", host, host);
	assert_settles(scenario);
	watch_for_loops(scenario);
	scenario_do(scenario, "cut S1:3");
	assert_settles(scenario);
	scenario_do(scenario, "reboot S2");
	assert_settles(scenario);
	scenario_free(scenario);
}

static struct sim_fault lose_traps(G_GNUC_UNUSED void *context, const struct sim_transit *transit)
{
	return (struct sim_fault){ .lose = !transit->client };
}

TEST(the_periodic_check_finds_a_guest_whose_trap_was_lost)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "vport H3 0xb1");
	assert_settles(scenario);
	sim_set_fault_hook(scenario->sim, lose_traps, NULL);
	scenario_do(scenario, "vport H3 0xa1");
	assert_settles_within(scenario, SECONDS(12));
	scenario_free(scenario);
}

static struct sim_fault refuse_general_info(G_GNUC_UNUSED void *context,
					    const struct sim_transit *transit)
{
	return (struct sim_fault){ .bad_status = transit->header.attribute == ATTR_GENERAL_INFO
							 ? MAD_STATUS_BAD_VALUE
							 : 0 };
}

TEST(one_refusal_does_not_hide_that_an_adapter_has_virtual_ports)
{
	struct scenario *scenario = scenario_new(FABRIC);

	scenario_do(scenario, "vport H3 0xa1");
	sim_set_fault_hook(scenario->sim, refuse_general_info, NULL);
	scenario_start(scenario, NULL, ENABLED, NULL);
	scenario_run_for(scenario, MS(100));
	assert_int_equal(guest(scenario, 0xa1)->info.state, LINK_INIT);
	sim_set_fault_hook(scenario->sim, NULL, NULL);
	assert_settles_within(scenario, SECONDS(12));
	scenario_free(scenario);
}

TEST(guests_on_the_managers_own_port_come_up_without_a_trap)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "vport H0 0xb1");
	assert_settles_within(scenario, SECONDS(12));
	scenario_do(scenario, "vport H0 0xa1 lid");
	assert_settles_within(scenario, SECONDS(2));
	scenario_free(scenario);
}

TEST(running_out_of_lids_harms_no_physical_port)
{
	struct scenario *scenario = scenario_new(FABRIC);
	unsigned active = 0;

	watch_node(scenario, "S0")->sw.lft_cap = 64;
	scenario_do(scenario, "cut H6");
	scenario_do(scenario, "cut H7");
	scenario_start(scenario, NULL, ENABLED, NULL);
	for (unsigned i = 0; i < 60; i++)
		scenario_do(scenario, "vport H3 0x%x lid", 0x100 + i);
	scenario_run_for(scenario, SECONDS(2));
	assert_non_null(strstr(watch_finding(scenario, "no_lid_for_guests"), "spared: 9,"));
	watch_for_loops(scenario);
	scenario_do(scenario, "restore H6");
	scenario_do(scenario, "restore H7");
	scenario_run_for(scenario, SECONDS(2));
	assert_null(watch_finding(scenario, "no_lid"));
	assert_int_equal(watch_info(scenario, "H7")->state, LINK_ACTIVE);
	for (unsigned i = 0; i < 60; i++) {
		active += guest(scenario, 0x100 + i)->info.lid != 0;
		assert_int_not_equal(guest(scenario, 0x100 + i)->info.lid,
				     watch_info(scenario, "H7")->lid);
	}
	assert_int_equal(active, 63 - 14);
	assert_null(audit_reachability(
		&(struct audit){ scenario->sim, watch_manager(scenario)->port }));
	scenario_free(scenario);
}

TEST(keys_that_overflow_the_switch_port_are_named_and_enforcement_stays_on)
{
	struct scenario *scenario = scenario_new(FABRIC);
	g_autoptr(GString) partitions = g_string_new(CLOSED_DEFAULT "all=0x70 : ALL_VCAS=full;\n");
	const struct sim_port *facing = sim_port(scenario->sim, rivals_port(scenario, "H3")->peer);

	sim_node(scenario->sim, facing->node)->sw.enforcement_cap = 32;
	for (unsigned i = 1; i <= 31; i++) {
		g_string_append_printf(partitions, "t%u=0x%x : 0x%x=full;\n", i, i, 0x100 + i);
		scenario_do(scenario, "vport H3 0x%x", 0x100 + i);
	}
	scenario_start(scenario, NULL, ENABLED, partitions->str);
	assert_settles(scenario);
	assert_non_null(strstr(watch_finding(scenario, "pkeys_left_out"), "left out: 0x801f"));
	assert_true(facing->info.enforce_inbound && facing->info.enforce_outbound);
	assert_true(sim_vport_has_pkey(guest(scenario, 0x101), 0x8070));
	assert_holders(scenario, 0x8070, "");
	scenario_free(scenario);
}

TEST(a_tenant_takes_a_guest_and_lets_it_go)
{
	struct scenario *scenario = watch_up(FABRIC, ENABLED, CLOSED_DEFAULT);
	struct sm *sm = watch_manager(scenario)->sm;

	scenario_do(scenario, "vport H3 0xa1");
	assert_settles(scenario);
	for (enum tenant_action action = TENANT_ADD; action <= TENANT_REMOVE; action += 2) {
		struct tenant_change change = { action, 5,
						.members = &(struct tenant_member){ .guid = 0xa1 },
						.member_count = 1 };
		struct tenant_effect effect = { 0 };

		sm_change_tenant(sm, &change, false, &effect, NULL);
		tenant_effect_clear(&effect);
		assert_int_equal(rekeying_state(sm_rekeying(sm), 0xa1, 5), KEYS_PENDING);
		scenario_run_for(scenario, MS(20));
		assert_int_equal(rekeying_state(sm_rekeying(sm), 0xa1, 5), KEYS_INSTALLED);
		assert_int_equal(sim_vport_has_pkey(guest(scenario, 0xa1), BLUE),
				 action == TENANT_ADD);
		assert_int_equal(switch_admits(scenario, "H3", BLUE), action == TENANT_ADD);
	}
	scenario_free(scenario);
}

static void swap_on_first_keys(void *context, const struct sim_write *write)
{
	struct scenario *scenario = context;
	const struct sim_vport *red = guest(scenario, 0xb1);

	if (red && red->info.state == LINK_ACTIVE)
		assert_int_equal(red->pkeys[0], RED);
	if (write->request->attribute == ATTR_VPORT_PKEY_TABLE && !red &&
	    guest(scenario, 0xa1)->pkeys[0] == BLUE) {
		scenario_do(scenario, "unvport 0xa1");
		scenario_do(scenario, "vport H3 0xb1");
	}
}

TEST(a_guest_that_takes_anothers_index_meanwhile_is_not_activated_with_its_keys)
{
	struct scenario *scenario = watched(ENABLED);

	sim_set_observer(scenario->sim, swap_on_first_keys, scenario);
	scenario_do(scenario, "vport H3 0xa1");
	sim_set_fault_hook(scenario->sim, lose_traps, NULL);
	assert_settles(scenario);
	assert_int_equal(guest(scenario, 0xb1)->info.state, LINK_ACTIVE);
	scenario_free(scenario);
}

static struct sim_fault lose_traps_and_switch_keys(void *context, const struct sim_transit *transit)
{
	return transit->header.attribute == ATTR_PKEY_TABLE ? (struct sim_fault){ .lose = true }
							    : lose_traps(context, transit);
}

static void check_red(void *context, G_GNUC_UNUSED const struct sim_write *write)
{
	const struct sim_vport *red = guest(context, 0xb1);

	if (red && red->info.state == LINK_ACTIVE)
		assert_true(red->pkeys[0] == RED && !sim_vport_has_pkey(red, BLUE));
}

TEST(a_guest_that_takes_the_index_while_the_switch_is_late_is_not_activated_unchecked)
{
	struct scenario *scenario = watched(ENABLED);

	/* The reply to Armed would give the change away. */
	scenario_do(scenario, "virt H3 refuses-armed");
	scenario_do(scenario, "vport H3 0xa1");
	sim_set_fault_hook(scenario->sim, lose_traps_and_switch_keys, NULL);
	while (guest(scenario, 0xa1)->pkeys[0] != BLUE)
		scenario_run_for(scenario, MS(1));
	scenario_run_for(scenario, MS(1));
	assert_int_equal(guest(scenario, 0xa1)->info.state, LINK_INIT);
	scenario_do(scenario, "unvport 0xa1");
	scenario_do(scenario, "vport H3 0xb1");
	sim_set_observer(scenario->sim, check_red, scenario);
	sim_set_fault_hook(scenario->sim, lose_traps, NULL);
	assert_settles(scenario);
	assert_int_equal(guest(scenario, 0xb1)->info.state, LINK_ACTIVE);
	scenario_free(scenario);
}

/* It has the same GUID, index and state as before, and only its keys tell. */
TEST(a_guest_that_restarts_while_it_waits_is_not_activated_without_its_keys)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "vport H3 0xa1");
	sim_set_fault_hook(scenario->sim, lose_traps_and_switch_keys, NULL);
	while (guest(scenario, 0xa1)->pkeys[0] != BLUE)
		scenario_run_for(scenario, MS(1));
	scenario_run_for(scenario, MS(1));
	scenario_do(scenario, "unvport 0xa1");
	scenario_do(scenario, "vport H3 0xa1");
	sim_set_fault_hook(scenario->sim, lose_traps, NULL);
	assert_settles(scenario);
	assert_int_equal(guest(scenario, 0xa1)->info.state, LINK_ACTIVE);
	scenario_free(scenario);
}

static bool activates_guest(const struct stage *stage, const struct sim_transit *transit)
{
	struct smp smp;
	struct vport_info set;

	smp_decode(&smp, transit->mad);
	vport_info_decode(&set, smp.data);
	return set.state == LINK_ACTIVE && guest(stage->scenario, 0xa1);
}

TEST(a_guest_that_restarts_just_before_its_activation_gets_its_keys_again)
{
	struct stage *stage = stage_new(FABRIC);

	stage_bring_up(stage, "H0", ENABLED, TENANTS);

	struct cue *cue = stage_cue(
		stage, (struct cue){ MAD_SET, ATTR_VPORT_INFO, .when = activates_guest, .times = 1,
				     .commands = "unvport 0xa1; vport H3 0xa1" });

	scenario_do(stage->scenario, "vport H3 0xa1");
	assert_true(stage_await(cue, SECONDS(1)));
	scenario_run_for(stage->scenario, MS(100));
	assert_int_equal(guest(stage->scenario, 0xa1)->info.state, LINK_ACTIVE);
	assert_int_equal(guest(stage->scenario, 0xa1)->pkeys[0], BLUE);
	stage_free(stage);
}

TEST(a_new_master_gives_a_duplicate_guid_to_the_guest_that_is_running)
{
	static const char *const hosts[] = { "H1", "H6" };

	for (unsigned running = 0; running < 2; running++) {
		struct scenario *scenario = watched(ENABLED);

		scenario_do(scenario, "vport %s 0xa1 lid", hosts[running]);
		assert_settles(scenario);
		manager_stop(watch_manager(scenario));
		scenario_do(scenario, "vport %s 0xa1 lid", hosts[!running]);
		manager_start(watch_manager(scenario));
		assert_settles(scenario);
		assert_int_equal(guest(scenario, 0xa1)->duplicate->info.state, LINK_INIT);
		assert_true(switch_admits(scenario, hosts[running], BLUE));
		assert_false(switch_admits(scenario, hosts[!running], BLUE));
		scenario_free(scenario);
	}
}

/* Linux makes virtual functions with no GUID, and they get one later or never. */
TEST(a_function_with_no_guid_stays_down_and_harms_no_other)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "vport H3 0xb1");
	scenario_do(scenario, "vport H3 0xb2");
	guest(scenario, 0xb1)->info.guid = guest(scenario, 0xb2)->info.guid = 0;
	scenario_do(scenario, "vport H3 0xa1");
	scenario_run_for(scenario, SECONDS(2));
	assert_null(watch_finding(scenario, "vports_misfit"));
	assert_null(watch_finding(scenario, "duplicate_guest"));
	assert_int_equal(guest(scenario, 0xa1)->info.state, LINK_ACTIVE);
	assert_int_equal(guest(scenario, 0xb1)->info.state, LINK_INIT);
	guest(scenario, 0xb1)->info.guid = 0xb1;
	sim_rename_vport(scenario->sim, guest(scenario, 0xb1), "bound again");
	scenario_run_for(scenario, SECONDS(2));
	assert_int_equal(guest(scenario, 0xb1)->info.state, LINK_ACTIVE);
	assert_int_equal(guest(scenario, 0xb1)->pkeys[0], RED);
	assert_int_equal(guest(scenario, 0xb2)->info.state, LINK_INIT);
	scenario_free(scenario);
}

TEST(a_table_that_starts_empty_proves_nothing_about_blocks)
{
	for (unsigned ignores = 0; ignores < 2; ignores++) {
		struct scenario *scenario = watched(ENABLED);
		uint32_t host = sim_find_port(scenario->sim, "H3", NULL);

		scenario_do(scenario, "virt H3 %s", ignores ? "ignores-block" : "");
		scenario_do(scenario, "vport H3 0xb1");
		guest(scenario, 0xb1)->pkeys[0] = 0;
		guest(scenario, 0xb1)->pkeys[100] = BLUE;
		sim_set_observer(scenario->sim, check_red, scenario);
		scenario_run_for(scenario, SECONDS(1));
		assert_true(sim_has_pkey(scenario->sim, host, 0x7fff));
		assert_int_equal(watch_finding(scenario, "vports_misfit") != NULL, ignores);
		assert_int_equal(guest(scenario, 0xb1)->info.state == LINK_ACTIVE, !ignores);
		scenario_free(scenario);
	}
}

static struct sim_fault count_key_smps(void *count, const struct sim_transit *transit)
{
	*(unsigned *)count += transit->header.attribute == ATTR_VPORT_PKEY_TABLE;
	return (struct sim_fault){ 0 };
}

/* Any guest can cause that trap at will, and a revocation waits for tables that are unknown. */
TEST(a_guest_that_renames_itself_puts_no_running_guests_keys_in_doubt)
{
	struct scenario *scenario = watched(ENABLED);
	const struct fabric *fabric = sm_published(watch_manager(scenario)->sm)->fabric;
	unsigned count = 0;

	scenario_do(scenario, "vport H3 0xa1");
	scenario_do(scenario, "vport H3 0xb1");
	assert_settles(scenario);
	assert_at_rest(scenario);
	sim_set_fault_hook(scenario->sim, count_key_smps, &count);
	sim_rename_vport(scenario->sim, guest(scenario, 0xb1), "new name");
	assert_settles(scenario);
	assert_string_equal(
		(char *)fabric->endpoints[fabric_find_endpoint(fabric, 0xb1)].vport->description,
		"new name");
	assert_int_equal(count, 0);
	scenario_free(scenario);
}

static struct sim_fault ignore_vnode_info(G_GNUC_UNUSED void *context,
					  const struct sim_transit *transit)
{
	return (struct sim_fault){ .lose = transit->header.attribute == ATTR_VNODE_INFO };
}

TEST(a_device_that_ignores_an_attribute_is_reported)
{
	struct scenario *scenario = watched(ENABLED);

	sim_set_fault_hook(scenario->sim, ignore_vnode_info, NULL);
	scenario_do(scenario, "vport H3 0xa1");
	scenario_run_for(scenario, SECONDS(60));
	assert_non_null(watch_finding(scenario, "vports_misfit"));
	assert_non_null(strstr(watch_finding(scenario, "vports_misfit"), "0xffb2"));
	assert_int_equal(watch_info(scenario, "H3")->state, LINK_ACTIVE);
	sim_set_fault_hook(scenario->sim, NULL, NULL);
	scenario_run_for(scenario, SECONDS(60));
	assert_settles(scenario);
	assert_null(watch_finding(scenario, "vports_misfit"));
	scenario_free(scenario);
}

static struct sim_fault refuse_guest_keys(G_GNUC_UNUSED void *context,
					  const struct sim_transit *transit)
{
	bool refuses = transit->header.attribute == ATTR_VPORT_PKEY_TABLE &&
		       transit->header.method == MAD_SET;

	return (struct sim_fault){ .bad_status = refuses ? MAD_STATUS_BAD_VALUE : 0 };
}

/* The other guest keeps the key on the switch port, so only the adapter can take it away. */
TEST(a_guest_that_keeps_a_revoked_key_does_not_stay_up_with_it)
{
	for (unsigned by_reload = 0; by_reload < 2; by_reload++) {
		struct scenario *scenario =
			watch_up(FABRIC, ENABLED, by_reload ? TENANTS : CLOSED_DEFAULT);
		struct manager *manager = watch_manager(scenario);
		struct tenant_member members[] = { { .guid = 0xa1 }, { .guid = 0xa2 } };
		struct tenant_change change = { TENANT_ADD, 5, .members = members,
						.member_count = 2 };
		struct tenant_effect effect = { 0 };

		if (!by_reload)
			sm_change_tenant(manager->sm, &change, false, &effect, NULL);
		tenant_effect_clear(&effect);
		scenario_do(scenario, "vport H3 0xa1");
		scenario_do(scenario, "vport H3 0xa2");
		assert_settles(scenario);
		assert_true(sim_vport_has_pkey(guest(scenario, 0xa1), BLUE));
		sim_set_fault_hook(scenario->sim, refuse_guest_keys, NULL);
		change = (struct tenant_change){ TENANT_REMOVE, 5, .members = members,
						 .member_count = 1 };
		effect = (struct tenant_effect){ 0 };
		if (by_reload)
			manager_configure(manager, &(struct settings_texts){
							   ENABLED, CLOSED_DEFAULT
							   "blue=0x5, indx0 : 0xa2=full;" });
		else
			sm_change_tenant(manager->sm, &change, false, &effect, NULL);
		tenant_effect_clear(&effect);
		scenario_run_for(scenario, SECONDS(8));
		assert_int_not_equal(watch_lines(scenario, "has not given up a P_Key"), 0);
		assert_int_not_equal(guest(scenario, 0xa1)->info.state, LINK_ACTIVE);
		sim_set_fault_hook(scenario->sim, NULL, NULL);
		scenario_run_for(scenario, SECONDS(120));
		assert_settles(scenario);
		assert_false(sim_vport_has_pkey(guest(scenario, 0xa1), BLUE));
		assert_null(watch_finding(scenario, "pkeys_not_revoked"));
		scenario_free(scenario);
	}
}

static struct sim_fault restart_before_keys_are_read(void *context,
						     const struct sim_transit *transit)
{
	struct scenario *scenario = context;

	if (transit->header.attribute == ATTR_PKEY_TABLE) {
		sim_set_fault_hook(scenario->sim, NULL, NULL);
		scenario_do(scenario, "unvport 0xa1");
		scenario_do(scenario, "vport H3 0xb1");
	}
	return (struct sim_fault){ 0 };
}

TEST(a_guest_that_is_replaced_during_a_takeover_is_no_sign_of_another_policy)
{
	struct scenario *scenario = watched(ENABLED);

	scenario_do(scenario, "vport H3 0xa1");
	assert_settles(scenario);

	struct manager *next = scenario_start(scenario, "H7", ENABLED, TENANTS);

	scenario_run_for(scenario, SECONDS(30));
	sim_set_fault_hook(scenario->sim, restart_before_keys_are_read, scenario);
	manager_kill(watch_manager(scenario));
	assert_rules(next);
	assert_settles(scenario);
	assert_null(rival_finding(next, "policy_differs"));
	assert_int_equal(guest(scenario, 0xb1)->pkeys[0], RED);
	scenario_free(scenario);
}

static void show_own_guid(struct stage *stage)
{
	stage_port(stage, "H3")->guid = *(const uint64_t *)stage->context;
}

static void show_guid_of_h5(struct stage *stage)
{
	stage_port(stage, "H3")->guid = stage_port(stage, "H5")->guid;
}

/* H3 has a guest, and gives H5's GUID for its virtual port 0 while the returned cue is on. */
static struct cue *answer_as_h5(struct stage *stage, uint64_t *own_guid)
{
	*own_guid = stage_port(stage, "H3")->guid;
	stage->context = own_guid;
	scenario_do(stage->scenario, "vport H3 0xa1");
	stage_cue(stage,
		  (struct cue){ MAD_GET, ATTR_NODE_INFO, .to = "H3", .action = show_own_guid });
	return stage_cue(stage, (struct cue){ MAD_GET, ATTR_VPORT_INFO, .to = "H3",
					      .action = show_guid_of_h5 });
}

/* A Get that crosses a cable which has just been moved is answered by another host. */
TEST(replies_of_another_host_do_not_make_a_port_a_misfit)
{
	struct stage *stage = stage_new(FABRIC);
	uint64_t guid;
	struct cue *cue = answer_as_h5(stage, &guid);
	const struct manager *manager = stage_start(stage, "H0", ENABLED, TENANTS);

	scenario_run_for(stage->scenario, MS(100));
	assert_true(cue->hits);
	cue->off = true;
	show_own_guid(stage);
	scenario_run_for(stage->scenario, SECONDS(12));
	assert_null(rival_finding(manager, "vports_misfit"));
	assert_int_equal(guest(stage->scenario, 0xa1)->info.state, LINK_ACTIVE);
	stage_free(stage);
}

TEST(a_port_that_always_shows_another_hosts_guid_is_a_misfit)
{
	struct stage *stage = stage_new(FABRIC);
	uint64_t guid;

	answer_as_h5(stage, &guid);

	const struct manager *manager = stage_start(stage, "H0", ENABLED, TENANTS);

	scenario_run_for(stage->scenario, SECONDS(120));
	assert_non_null(rival_finding(manager, "vports_misfit"));
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_reading_of_the_inferred_facts_brings_guests_up),
		cmocka_unit_test(guests_beyond_the_first_block_of_states_come_up),
		cmocka_unit_test(by_default_nothing_is_written_and_the_finding_names_the_key),
		cmocka_unit_test(a_device_that_fits_no_reading_is_left_alone),
		cmocka_unit_test(a_device_that_hides_its_guests_while_off_is_enabled_again),
		cmocka_unit_test(an_arrival_runs_no_routing_and_writes_one_block_a_switch),
		cmocka_unit_test(a_guest_that_migrates_keeps_its_lid_and_tenant),
		cmocka_unit_test(a_guest_cannot_take_a_physical_ports_guid),
		cmocka_unit_test(a_new_master_leaves_running_guests_as_they_are),
		cmocka_unit_test(a_master_with_no_partition_file_keeps_the_guests_keys),
		cmocka_unit_test(
			a_standby_does_not_take_a_guest_for_an_adapter_with_the_wrong_keys),
		cmocka_unit_test(a_lid_outlives_the_manager_and_the_guest),
		cmocka_unit_test(a_guests_route_is_repaired_with_its_hosts),
		cmocka_unit_test(the_periodic_check_finds_a_guest_whose_trap_was_lost),
		cmocka_unit_test(one_refusal_does_not_hide_that_an_adapter_has_virtual_ports),
		cmocka_unit_test(guests_on_the_managers_own_port_come_up_without_a_trap),
		cmocka_unit_test(running_out_of_lids_harms_no_physical_port),
		cmocka_unit_test(
			keys_that_overflow_the_switch_port_are_named_and_enforcement_stays_on),
		cmocka_unit_test(a_tenant_takes_a_guest_and_lets_it_go),
		cmocka_unit_test(
			a_guest_that_takes_anothers_index_meanwhile_is_not_activated_with_its_keys),
		cmocka_unit_test(
			a_guest_that_takes_the_index_while_the_switch_is_late_is_not_activated_unchecked),
		cmocka_unit_test(
			a_guest_that_restarts_while_it_waits_is_not_activated_without_its_keys),
		cmocka_unit_test(
			a_guest_that_restarts_just_before_its_activation_gets_its_keys_again),
		cmocka_unit_test(a_new_master_gives_a_duplicate_guid_to_the_guest_that_is_running),
		cmocka_unit_test(a_function_with_no_guid_stays_down_and_harms_no_other),
		cmocka_unit_test(a_table_that_starts_empty_proves_nothing_about_blocks),
		cmocka_unit_test(a_guest_that_renames_itself_puts_no_running_guests_keys_in_doubt),
		cmocka_unit_test(a_device_that_ignores_an_attribute_is_reported),
		cmocka_unit_test(a_guest_that_keeps_a_revoked_key_does_not_stay_up_with_it),
		cmocka_unit_test(
			a_guest_that_is_replaced_during_a_takeover_is_no_sign_of_another_policy),
		cmocka_unit_test(replies_of_another_host_do_not_make_a_port_a_misfit),
		cmocka_unit_test(a_port_that_always_shows_another_hosts_guid_is_a_misfit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
