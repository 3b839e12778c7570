#include "support/check.h"
#include "support/sa_host.h"

#define GROUP "ff12:401b:ffff::fb"
#define OTHER_GROUP "ff12:401b:ffff::fc"

enum { IBACM_JOIN = 0x1b3f7, CREATE = 0x130c7 };

static int try_join(struct host *host, uint64_t mask, struct member_record member)
{
	return host_ask_member(host, MAD_SET, mask, &member);
}

static struct host *numbered_host(struct site *site, unsigned number)
{
	g_autofree char *name = g_strdup_printf("H%u", number);

	return site_host(site, name);
}

static int try_numbered_group(struct host *host, unsigned number)
{
	g_autofree char *mgid = g_strdup_printf("ff12:401b:ffff::%x", number);

	return try_join(host, IPOIB_JOIN, ipoib_member(host, mgid, JOIN_FULL));
}

TEST(ipoib_comes_up_and_goes_down_as_linux_does_it)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	const char *names[] = { "H1", "H2", "H7" };
	uint16_t mlid = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct host *host = site_host(site, names[i]);
		struct member_record member = { .pkey = 0xffff, .join_state = JOIN_FULL };

		gid_parse(member.mgid, BROADCAST_MGID);
		memcpy(member.port_gid, host->gid, GID_SIZE);
		assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_BROADCAST_JOIN, &member),
				 SA_OK);
		assert_int_equal(member.mlid, 0xc000);
		assert_int_equal(member.q_key, 0xb1b);
		assert_int_equal(member.mtu, MTU_2048);
		assert_int_equal(member.rate, 3);
		assert_memory_equal(member.port_gid, host->gid, GID_SIZE);

		gid_parse(member.mgid, GROUP);
		assert_int_equal(
			host_ask_member(host, MAD_SET, i ? IPOIB_JOIN : IBACM_JOIN, &member),
			SA_OK);
		assert_true(member.mlid > 0xc000 && (!mlid || member.mlid == mlid));
		mlid = member.mlid;
	}
	assert_receivers(site, "H1", 0xc000, "H2 H7");
	assert_receivers(site, "H7", mlid, "H1 H2");

	assert_int_equal(host_leave(site_host(site, "H2"), GROUP, JOIN_FULL), SA_OK);
	assert_int_equal(site_host(site, "H2")->reply.method, 0x95);
	assert_receivers(site, "H7", mlid, "H1");
	host_leave(site_host(site, "H1"), GROUP, JOIN_FULL);
	host_leave(site_host(site, "H7"), GROUP, JOIN_FULL);
	assert_receivers(site, "H7", mlid, "");
	assert_int_equal(site_counters(site)->groups, 1);
	assert_settles(site->scenario);
	site_free(site);
}

TEST(join_states_add_up_and_decide_who_receives)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *sender = site_host(site, "H2"), *listener = site_host(site, "H6");
	uint16_t mlid = host_join(sender, GROUP, JOIN_SEND_ONLY_FULL);

	host_join(listener, GROUP, JOIN_NON_MEMBER);
	host_join(site_host(site, "H4"), GROUP, JOIN_SEND_ONLY);
	assert_receivers(site, "H2", mlid, "H6");
	assert_receivers(site, "H4", mlid, "H6");
	assert_receivers(site, "H6", mlid, "");

	struct member_record member = ipoib_member(sender, GROUP, JOIN_FULL);

	host_ask_member(sender, MAD_SET, IPOIB_JOIN, &member);
	assert_int_equal(member.join_state, JOIN_FULL | JOIN_SEND_ONLY_FULL);
	assert_receivers(site, "H6", mlid, "H2");
	assert_int_equal(host_leave(sender, GROUP, JOIN_SEND_ONLY), SA_INVALID);
	assert_int_equal(host_leave(sender, GROUP, JOIN_FULL), SA_OK);
	assert_receivers(site, "H6", mlid, "");

	/* The last full member takes the group with it. */
	assert_int_equal(host_leave(sender, GROUP, JOIN_SEND_ONLY_FULL), SA_OK);
	assert_int_equal(site_counters(site)->members, 0);
	assert_int_equal(
		try_join(listener, IPOIB_JOIN, ipoib_member(listener, GROUP, JOIN_NON_MEMBER)),
		SA_INVALID);
	site_free(site);
}

TEST(a_slow_port_is_told_its_rate_and_the_groups)
{
	struct site *site = site_prepare("fattree2 4");
	struct host *host = site_host(site, "H3");

	sim_limit_link(site->scenario->sim, host->port, WIDTH_1X, SPEED_SDR);
	site_start(site, (struct settings_texts){ 0 });
	assert_int_equal(
		try_join(host, IPOIB_BROADCAST_JOIN, ipoib_member(host, BROADCAST_MGID, JOIN_FULL)),
		SA_INVALID);
	assert_int_equal(log_capture_count(&site->manager->log,
					   "\"H3\" port 1 cannot join group " BROADCAST_MGID
					   ": its link runs at 2.5 Gb/s (1x SDR), and the group's "
					   "rate is 10 Gb/s"),
			 1);
	site_free(site);
}

TEST(joins_to_a_group_nobody_made_use_no_mlid_and_little_log)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H3");

	site->manager->stamped_log.mask |= LOG_LEVEL_VERBOSE;
	for (int i = 0; i < 100; i++)
		assert_int_equal(try_join(host, IPOIB_BROADCAST_JOIN,
					  ipoib_member(host, GROUP, JOIN_SEND_ONLY)),
				 SA_MISSING_COMPONENTS);
	assert_int_equal(site_counters(site)->mlids, 1);
	assert_in_range(log_capture_count(&site->manager->log, GROUP), 1, 10);
	site_free(site);
}

TEST(a_join_writes_only_the_blocks_that_change)
{
	struct site *site = site_new("fattree2 8", NULL, NULL);
	struct sim *sim = site->scenario->sim;

	host_join(site_host(site, "H1"), BROADCAST_MGID, JOIN_FULL);
	host_join(site_host(site, "H30"), BROADCAST_MGID, JOIN_FULL);
	assert_receivers(site, "H1", 0xc000, "H30");

	*sim_stats(sim) = (struct sim_stats){ 0 };
	host_join(site_host(site, "H31"), BROADCAST_MGID, JOIN_FULL);
	host_join(site_host(site, "H30"), BROADCAST_MGID, JOIN_FULL);
	assert_receivers(site, "H1", 0xc000, "H30 H31");
	assert_int_equal(sim_count(sim, MAD_SET, ATTR_MFT), 1);
	assert_int_equal(sim_stats(sim)->sets, 1);
	site_free(site);
}

TEST(hosts_that_boot_together_share_the_writes)
{
	enum { HOSTS = 128, SWITCHES = 24, POSITIONS = 2 };
	struct site *site = site_new("fattree2 16", NULL, NULL);
	struct sim *sim = site->scenario->sim;

	*sim_stats(sim) = (struct sim_stats){ 0 };
	for (unsigned i = 0; i < HOSTS; i++) {
		struct host *host = numbered_host(site, i);
		struct member_record member = ipoib_member(host, BROADCAST_MGID, JOIN_FULL);
		uint8_t record[RECORD_SIZE_MAX] = { 0 };

		member_record_encode(&member, record);
		host_send(host, MAD_SET, SA_MEMBER_RECORD, IPOIB_BROADCAST_JOIN, record,
			  sizeof(record));
	}
	for (unsigned i = 0; i < HOSTS; i++)
		assert_int_equal(host_wait(numbered_host(site, i)), SA_OK);
	scenario_run_for(site->scenario, MS(200));

	g_autoptr(GArray) receivers =
		audit_multicast_receivers(sim, site_host(site, "H9")->port, 0xc000);

	assert_int_equal(receivers->len, HOSTS - 1);
	assert_in_range(sim_count(sim, MAD_SET, ATTR_MFT), 16, SWITCHES * POSITIONS);
	site_free(site);
}

TEST(delivery_survives_a_lost_spine_and_ends_with_a_lost_member)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	uint16_t mlid = host_join(site_host(site, "H1"), GROUP, JOIN_FULL);

	host_join(site_host(site, "H4"), GROUP, JOIN_FULL);
	host_join(site_host(site, "H7"), GROUP, JOIN_FULL);
	for (uint32_t node = 0; node < 6; node++) {
		struct sim *sim = site->scenario->sim;
		uint32_t peer = sim_port(sim, sim_port_of(sim, node, 1))->peer;

		if (sim_end_port(sim, peer) == peer)
			continue; /* a leaf */
		sim_unplug(sim, node);
		assert_settles(site->scenario);
		assert_receivers(site, "H1", mlid, "H4 H7");
		sim_plug(sim, node);
		assert_settles(site->scenario);
	}
	scenario_do(site->scenario, "cut H4");
	assert_settles(site->scenario);
	scenario_do(site->scenario, "restore H4");
	assert_settles(site->scenario);
	assert_receivers(site, "H1", mlid, "H7");
	site_free(site);
}

TEST(validation_refuses_other_values_unless_switched_off)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1");
	struct member_record join = ipoib_member(host, BROADCAST_MGID, JOIN_FULL);
	struct member_record create = ipoib_member(host, GROUP, JOIN_FULL);

	join.mtu = create.mtu = MTU_4096;
	assert_int_equal(try_join(host, IPOIB_JOIN, join), SA_INVALID);
	assert_int_equal(try_join(host, IPOIB_JOIN, create), SA_INVALID);
	site_reload(site, (struct settings_texts){ "mcgroup_join_validation FALSE\n"
						   "ipoib_mcgroup_creation_validation FALSE" });
	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_JOIN, &join), SA_OK);
	assert_int_equal(join.mtu, MTU_2048);
	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_JOIN, &create), SA_OK);
	assert_int_equal(create.mtu, MTU_4096);

	site_reload(site, (struct settings_texts){ "disable_multicast TRUE" });
	assert_int_equal(try_join(host, IPOIB_JOIN, join), SA_INVALID);
	site_free(site);
}

TEST(a_new_group_suits_the_slowest_host_unless_it_asks_for_more)
{
	struct site *site = site_prepare("fattree2 4");
	struct host *host = site_host(site, "H1");

	sim_limit_link(site->scenario->sim, site_host(site, "H5")->port, WIDTH_4X, SPEED_QDR);
	site_start(site, (struct settings_texts){ 0 });

	struct member_record member = ipoib_member(host, "::", JOIN_FULL);

	assert_int_equal(host_ask_member(host, MAD_SET, CREATE, &member), SA_OK);
	assert_int_equal(gid_prefix(member.mgid), UINT64_C(0xff12a01bfe800000));
	assert_int_equal(sa_rate_mbps(member.rate), 40000);

	memset(member.mgid, 0, GID_SIZE);
	member.rate_selector = SELECT_GREATER;
	assert_int_equal(host_ask_member(host, MAD_SET, CREATE | MEMBER_MASK_RATE, &member), SA_OK);
	assert_int_equal(sa_rate_mbps(member.rate), 100000);
	site_free(site);
}

TEST(solicited_node_groups_can_share_one_mlid)
{
	struct site *site = site_new("fattree2 4", "consolidate_ipv6_snm_req TRUE", NULL);
	uint16_t mlid = host_join(site_host(site, "H1"), "ff12:601b:ffff::1:ff00:1", JOIN_FULL);

	assert_int_equal(host_join(site_host(site, "H5"), "ff12:601b:ffff::1:ff00:5", JOIN_FULL),
			 mlid);
	assert_int_equal(host_join(site_host(site, "H6"), "ff12:601b:ffff::1:ff00:6", JOIN_FULL),
			 mlid);
	assert_int_not_equal(host_join(site_host(site, "H6"), "ff12:601b:ffff::1", JOIN_FULL),
			     mlid);
	host_leave(site_host(site, "H1"), "ff12:601b:ffff::1:ff00:1", JOIN_FULL);
	assert_receivers(site, "H5", mlid, "H6");
	site_free(site);
}

TEST(no_host_can_take_all_mlids_and_running_out_is_reported)
{
	struct site *site = site_prepare("fattree2 4");
	struct host *greedy = site_host(site, "H1"), *other = site_host(site, "H2");
	unsigned made = 0;

	sim_node(site->scenario->sim, 3)->sw.mft_cap = 32;
	site_start(site, (struct settings_texts){ 0 });
	while (try_numbered_group(greedy, made + 1) == SA_OK)
		made++;
	assert_int_equal(made, 16);
	while (try_numbered_group(other, made + 1) == SA_OK)
		made++;
	assert_int_equal(made, 31);
	assert_int_equal(other->reply.status, SA_NO_RESOURCES);
	assert_int_equal(log_capture_count(&site->manager->log, "all 32 multicast LIDs"), 1);

	host_leave(greedy, "ff12:401b:ffff::5", JOIN_FULL);
	assert_int_equal(host_join(other, GROUP, JOIN_FULL), 0xc005);
	site_free(site);
}

TEST(a_port_has_a_limit_of_groups)
{
	struct site *site = site_new("fattree2 4", "sa_port_max_groups 2", NULL);
	struct host *host = site_host(site, "H1");

	host_join(host, BROADCAST_MGID, JOIN_FULL);
	host_join(host, GROUP, JOIN_FULL);
	host_join(host, GROUP, JOIN_NON_MEMBER);
	assert_int_equal(try_numbered_group(host, 1), SA_NO_RESOURCES);
	host_leave(host, BROADCAST_MGID, JOIN_FULL);
	assert_int_equal(try_numbered_group(host, 1), SA_OK);
	site_free(site);
}

TEST(a_host_joins_and_leaves_only_for_itself)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1"), *other = site_host(site, "H5");
	struct member_record its_own = ipoib_member(other, GROUP, JOIN_FULL);
	struct member_record for_it = ipoib_member(other, BROADCAST_MGID, JOIN_FULL);
	struct member_record private_group = ipoib_member(other, "::", JOIN_FULL);

	host_join(other, GROUP, JOIN_FULL);
	assert_int_equal(host_ask_member(host, MAD_DELETE, IPOIB_LEAVE, &its_own), SA_DENIED);
	assert_int_equal(try_join(host, IPOIB_JOIN, for_it), SA_DENIED);
	assert_int_equal(host_ask_member(host, MAD_SET, CREATE, &private_group), SA_OK);
	assert_int_equal(host_ask_member(host, MAD_DELETE, IPOIB_LEAVE, &private_group), SA_OK);

	site_reload(site, (struct settings_texts){ "sa_allow_proxy TRUE" });
	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_JOIN, &for_it), SA_OK);
	assert_int_equal(for_it.proxy, 1);
	assert_int_equal(host_ask_member(host, MAD_DELETE, IPOIB_LEAVE, &for_it), SA_OK);
	assert_int_equal(host_ask_member(host, MAD_DELETE, IPOIB_LEAVE, &its_own), SA_DENIED);

	host->key = DEFAULT_SA_KEY;
	assert_int_equal(host_ask_member(host, MAD_DELETE, IPOIB_LEAVE, &its_own), SA_OK);
	site_free(site);
}

TEST(groups_follow_the_partition_policy)
{
	const char *red = "ff12:401b:8010::ffff:ffff";
	struct site *site = site_new("fattree2 4", NULL,
				     "Default=0x7fff, ipoib: ALL=full;\n"
				     "red=0x10, ipoib: @H1=full, @H4=full, @H6=full;\n");
	struct host *outsider = site_host(site, "H2");
	const char *members[] = { "H1", "H4", "H6" };
	struct member_record member;

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
		member = ipoib_member(site_host(site, members[i]), red, JOIN_FULL);
		member.pkey = 0x8010;
		assert_int_equal(
			host_ask_member(site_host(site, members[i]), MAD_SET, IPOIB_JOIN, &member),
			SA_OK);
	}
	assert_int_equal(try_join(outsider, IPOIB_LEAVE, ipoib_member(outsider, red, JOIN_FULL)),
			 SA_INVALID);
	assert_int_equal(host_table(outsider, SA_MEMBER_RECORD, 0, NULL), 1);

	/* Nor can it take one of the partition's MGIDs for a group in its own. */
	assert_int_equal(try_join(outsider, IPOIB_JOIN,
				  ipoib_member(outsider, "ff12:401b:8010::1", JOIN_FULL)),
			 SA_INVALID);

	site_reload(site, (struct settings_texts){
				  .partitions = "Default=0x7fff, ipoib: ALL=full;\n"
						"red=0x10, ipoib: @H1=full, @H6=full;\n" });
	assert_receivers(site, "H1", member.mlid, "H6");
	site_reload(site,
		    (struct settings_texts){ .partitions = "Default=0x7fff, ipoib: ALL=full;" });
	assert_int_equal(site_counters(site)->groups, 1);
	site_free(site);
}

TEST(a_group_in_use_takes_new_values_once_it_is_empty)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1");
	struct member_record member = ipoib_member(host, BROADCAST_MGID, JOIN_FULL);

	host_join(host, BROADCAST_MGID, JOIN_FULL);
	site_reload(site, (struct settings_texts){
				  .partitions = "Default=0x7fff, ipoib, mtu=5: ALL=full;" });
	assert_in_range(log_capture_count(&site->manager->log, "keeps its MTU"), 1, 2);
	host_ask_member(host, MAD_SET, IPOIB_BROADCAST_JOIN, &member);
	assert_int_equal(member.mtu, MTU_2048);

	host_leave(host, BROADCAST_MGID, JOIN_FULL);
	host_ask_member(host, MAD_SET, IPOIB_BROADCAST_JOIN, &member);
	assert_int_equal(member.mtu, MTU_4096);
	assert_int_equal(member.mlid, 0xc000);
	site_free(site);
}

TEST(only_the_trusted_see_who_is_a_member)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H3");
	struct member_record member = ipoib_member(host, OTHER_GROUP, 0);

	host_join(site_host(site, "H1"), OTHER_GROUP, JOIN_FULL);
	host_join(site_host(site, "H2"), OTHER_GROUP, JOIN_FULL);
	host_ask_member(host, MAD_GET_TABLE, MEMBER_MASK_MGID, &member);
	assert_int_equal(host_count(host), 1);
	assert_true(gid_is_zero(member.port_gid) && !member.join_state);

	host->key = DEFAULT_SA_KEY;
	host_ask_member(host, MAD_GET_TABLE, MEMBER_MASK_MGID, &member);
	assert_int_equal(host_count(host), 2);
	assert_memory_equal(member.port_gid, site_host(site, "H1")->gid, GID_SIZE);
	assert_int_equal(member.join_state, JOIN_FULL);
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ipoib_comes_up_and_goes_down_as_linux_does_it),
		cmocka_unit_test(join_states_add_up_and_decide_who_receives),
		cmocka_unit_test(a_slow_port_is_told_its_rate_and_the_groups),
		cmocka_unit_test(joins_to_a_group_nobody_made_use_no_mlid_and_little_log),
		cmocka_unit_test(a_join_writes_only_the_blocks_that_change),
		cmocka_unit_test(hosts_that_boot_together_share_the_writes),
		cmocka_unit_test(delivery_survives_a_lost_spine_and_ends_with_a_lost_member),
		cmocka_unit_test(validation_refuses_other_values_unless_switched_off),
		cmocka_unit_test(a_new_group_suits_the_slowest_host_unless_it_asks_for_more),
		cmocka_unit_test(solicited_node_groups_can_share_one_mlid),
		cmocka_unit_test(no_host_can_take_all_mlids_and_running_out_is_reported),
		cmocka_unit_test(a_port_has_a_limit_of_groups),
		cmocka_unit_test(a_host_joins_and_leaves_only_for_itself),
		cmocka_unit_test(groups_follow_the_partition_policy),
		cmocka_unit_test(a_group_in_use_takes_new_values_once_it_is_empty),
		cmocka_unit_test(only_the_trusted_see_who_is_a_member),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
