/* The SA and guests, which it must tell apart although they share a port and often a LID. */
#include "sim/vports.h"
#include "support/rivals.h"
#include "support/sa_host.h"

#define CONFIG "virt_enabled 2\nsm_key 0x1234567890\n"
#define TENANTS                                                                               \
	"Default=0x7fff, ipoib : ALL=limited, SELF=full;\n"                                   \
	"blue=0x5, ipoib, indx0 : 0xa1=full, 0xa2=full, 0xa3=full;\nred=0x6, ipoib, indx0 : " \
	"0xb1=full;\n"
#define BLUE_GROUP "ff12:401b:8005::ffff:ffff"

enum { BLUE = 0x8005, GIDS = PATH_MASK_SGID | PATH_MASK_DGID };

/* 0xa1, 0xa3 and 0xb1 share H3's LID. 0xa2 has its own, on H6. */
static struct site *site_with_guests(const char *config)
{
	struct site *site = site_prepare("fattree2 4");

	scenario_do(site->scenario, "vport H3 0xa1");
	scenario_do(site->scenario, "vport H3 0xa3");
	scenario_do(site->scenario, "vport H3 0xb1");
	scenario_do(site->scenario, "vport H6 0xa2 lid");
	site_start(site, (struct settings_texts){ config, TENANTS });
	assert_settles(site->scenario);
	return site;
}

static int join_blue(struct host *asker, const struct host *member, uint16_t *mlid)
{
	struct member_record record = ipoib_member(member, BLUE_GROUP, JOIN_FULL);

	record.pkey = BLUE;

	int status = host_ask_member(asker, MAD_SET, IPOIB_BROADCAST_JOIN, &record);

	*mlid = record.mlid;
	return status;
}

TEST(a_path_between_guests_has_their_lids_their_key_and_a_hop_limit)
{
	struct site *site = site_with_guests(CONFIG "virt_default_hop_limit 3");
	struct host *shared = site_guest(site, 0xa1), *own = site_guest(site, 0xa2);
	struct path_record path = path_between(shared, own);

	assert_int_equal(host_ask_path(shared, MAD_GET, GIDS, &path), SA_OK);
	assert_int_equal(path.slid, host_lid(site_host(site, "H3")));
	assert_int_equal(path.dlid, host_lid(own));
	assert_int_not_equal(path.dlid, host_lid(site_host(site, "H6")));
	assert_int_equal(path.pkey, BLUE);
	assert_int_equal(path.hop_limit, 3);
	path = path_between(own, shared);
	assert_int_equal(host_ask_path(own, MAD_GET, GIDS, &path), SA_OK);
	path = path_between(site_host(site, "H0"), site_host(site, "H3"));
	assert_int_equal(host_ask_path(site_host(site, "H0"), MAD_GET, GIDS, &path), SA_OK);
	assert_int_equal(path.hop_limit, 0);
	site_free(site);
}

TEST(a_guest_can_neither_see_nor_act_for_another_on_its_adapter)
{
	struct site *site = site_with_guests(CONFIG);
	struct host *blue = site_guest(site, 0xa1), *red = site_guest(site, 0xb1);
	struct path_record path = path_between(blue, site_guest(site, 0xa2));
	struct member_record member = ipoib_member(blue, BLUE_GROUP, JOIN_FULL);
	uint16_t mlid;

	assert_int_not_equal(host_ask_path(red, MAD_GET, GIDS, &path), SA_OK);
	assert_int_not_equal(join_blue(red, red, &mlid), SA_OK);
	assert_int_not_equal(join_blue(red, blue, &mlid), SA_OK);
	assert_int_not_equal(join_blue(site_guest(site, 0xa3), blue, &mlid), SA_OK);
	assert_int_equal(join_blue(blue, blue, &mlid), SA_OK);
	assert_int_not_equal(
		host_ask_member(site_guest(site, 0xa3), MAD_DELETE, IPOIB_LEAVE, &member), SA_OK);
	assert_receivers(site, "H6", mlid, "");
	assert_int_equal(join_blue(site_guest(site, 0xa2), site_guest(site, 0xa2), &mlid), SA_OK);
	assert_receivers(site, "H6", mlid, "H3");
	site_free(site);
}

TEST(a_port_stays_in_a_tree_until_its_last_guest_has_gone)
{
	struct site *site = site_with_guests(CONFIG);
	uint16_t mlid;

	for (uint64_t guid = 0xa1; guid <= 0xa3; guid++)
		assert_int_equal(join_blue(site_guest(site, guid), site_guest(site, guid), &mlid),
				 SA_OK);
	scenario_do(site->scenario, "unvport 0xa1");
	assert_receivers(site, "H6", mlid, "H3");
	scenario_do(site->scenario, "unvport 0xa3");
	assert_receivers(site, "H6", mlid, "");
	site_free(site);
}

TEST(reports_reach_the_guests_that_may_know)
{
	struct site *site = site_with_guests(CONFIG);
	struct host *blue = site_guest(site, 0xa1), *red = site_guest(site, 0xb1);

	for (unsigned trap = TRAP_GID_IN_SERVICE; trap <= TRAP_GID_OUT_OF_SERVICE; trap++) {
		assert_int_equal(host_subscribe(blue, trap, true), SA_OK);
		assert_int_equal(host_subscribe(red, trap, true), SA_OK);
	}
	scenario_do(site->scenario, "unvport 0xa2");
	scenario_do(site->scenario, "vport H5 0xa2 lid");
	assert_settles(site->scenario);
	assert_int_equal(host_notices(blue, TRAP_GID_OUT_OF_SERVICE), 1);
	assert_int_equal(host_notices(blue, TRAP_GID_IN_SERVICE), 1);
	assert_int_equal(red->notices->len, 0);
	site_free(site);
}

TEST(each_guest_has_limits_of_its_own)
{
	struct site *site = site_with_guests(
		CONFIG "sa_enhanced_trust_model TRUE\nsa_etm_max_num_event_subs 1");

	assert_int_equal(host_subscribe(site_guest(site, 0xb1), TRAP_GID_IN_SERVICE, true), SA_OK);
	assert_int_equal(host_subscribe(site_guest(site, 0xb1), TRAP_GID_OUT_OF_SERVICE, true),
			 SA_NO_RESOURCES);
	assert_int_equal(host_subscribe(site_guest(site, 0xa1), TRAP_GID_OUT_OF_SERVICE, true),
			 SA_OK);
	assert_int_equal(host_subscribe(site_host(site, "H3"), TRAP_GID_OUT_OF_SERVICE, true),
			 SA_OK);
	site_free(site);
}

TEST(a_guest_with_a_lid_has_node_and_port_records_unless_they_are_turned_off)
{
	for (unsigned extended = 0; extended < 2; extended++) {
		struct site *site =
			site_with_guests(extended ? CONFIG : CONFIG "enable_virt_rec_ext FALSE");

		assert_int_equal(host_table(site_host(site, "H0"), SA_NODE_RECORD, 0, NULL),
				 14 + extended);
		site_free(site);
	}
}

TEST(a_standby_takes_over_the_guests_registrations)
{
	struct site *site = site_with_guests(CONFIG "no_clients_rereg TRUE");
	struct host *blue = site_guest(site, 0xa1);
	struct manager *standby =
		scenario_start(site->scenario, "H7", CONFIG "no_clients_rereg TRUE", TENANTS);
	uint16_t mlid;

	assert_int_equal(join_blue(blue, blue, &mlid), SA_OK);
	assert_int_equal(join_blue(site_guest(site, 0xa2), site_guest(site, 0xa2), &mlid), SA_OK);
	assert_int_equal(host_subscribe(blue, TRAP_GID_OUT_OF_SERVICE, true), SA_OK);
	scenario_run_for(site->scenario, SECONDS(30));
	manager_kill(site->manager);
	assert_rules(standby);
	assert_receivers(site, "H6", mlid, "H3");
	scenario_do(site->scenario, "unvport 0xa2");
	assert_settles(site->scenario);
	assert_int_equal(host_notices(blue, TRAP_GID_OUT_OF_SERVICE), 1);
	site_free(site);
}

TEST(a_guest_is_no_proxy_even_where_a_host_may_be_one)
{
	struct site *site = site_with_guests(CONFIG "sa_allow_proxy TRUE");
	struct host *blue = site_guest(site, 0xa1), *other = site_guest(site, 0xa3);
	struct member_record private = ipoib_member(other, "::", JOIN_FULL);
	uint16_t mlid;

	private.pkey = BLUE;
	assert_int_equal(host_ask_member(blue, MAD_SET, IPOIB_JOIN, &private), SA_DENIED);
	assert_int_equal(join_blue(blue, other, &mlid), SA_DENIED);
	assert_int_equal(host_ask_member(other, MAD_SET, IPOIB_JOIN, &private), SA_OK);
	assert_int_equal(
		host_ask_member(blue, MAD_GET, MEMBER_MASK_PORT_GID,
				&(struct member_record){ .port_gid = { 0xfe, 0x80, [15] = 0xa3 } }),
		SA_NO_RECORDS);
	site_free(site);
}

TEST(forwarding_records_show_the_guests_lids)
{
	struct site *site = site_with_guests(CONFIG);
	struct host *asker = site_host(site, "H0");
	struct sim *sim = site->scenario->sim;
	unsigned lid = host_lid(site_guest(site, 0xa2)), shown = 0;
	struct lft_record block;

	for (unsigned i = 0, count = host_table(asker, SA_LFT_RECORD, 0, NULL); i < count; i++) {
		lft_record_decode(&block, host_record(asker, i));
		for (uint32_t port = 0; port < sim_port_count(sim); port++) {
			if (sim_port(sim, port)->info.lid != block.lid ||
			    block.block != lid / LFT_BLOCK_LIDS)
				continue;
			assert_int_equal(block.ports[lid % LFT_BLOCK_LIDS],
					 sim_lft(sim_node(sim, sim_port(sim, port)->node), lid));
			shown++;
		}
	}
	assert_int_equal(shown, 6);
	site_free(site);
}

TEST(guests_are_asked_to_join_again_when_their_group_is_ended)
{
	static const char partitions[] = "Default=0x7fff,ipoib,sl=1 : ALL=full;";
	struct site *site = site_prepare("torus 5 5 1 1");

	scenario_do(site->scenario, "vport H7 0xa1");
	site_start(site,
		   (struct settings_texts){ CONFIG "qos TRUE\nrouting_engine updn", partitions });
	assert_settles(site->scenario);

	struct host *guest = site_guest(site, 0xa1);
	struct member_record member = ipoib_member(guest, BROADCAST_MGID, JOIN_FULL);

	assert_int_equal(host_ask_member(guest, MAD_SET, IPOIB_BROADCAST_JOIN, &member), SA_OK);
	assert_int_equal(sim_stats(site->scenario->sim)->guest_reregistrations, 0);
	site_reload(site,
		    (struct settings_texts){ CONFIG "qos TRUE\nrouting_engine lash", partitions });
	assert_int_equal(site_counters(site)->members, 0);
	assert_int_equal(sim_stats(site->scenario->sim)->guest_reregistrations, 1);
	site_free(site);
}

TEST(a_guest_is_asked_to_register_again_when_its_hosts_lid_changes)
{
	struct site *site = site_with_guests(CONFIG);
	struct host *guest = site_guest(site, 0xa2);
	uint16_t mlid, before = host_lid(site_host(site, "H6"));

	assert_int_equal(join_blue(guest, guest, &mlid), SA_OK);
	site_reload(site, (struct settings_texts){ CONFIG "lmc 2", TENANTS });
	assert_int_not_equal(host_lid(site_host(site, "H6")), before);
	assert_int_equal(site_counters(site)->members, 0);
	assert_int_equal(sim_stats(site->scenario->sim)->guest_reregistrations, 2);
	site_free(site);
}

TEST(a_guest_over_its_rate_does_not_silence_its_neighbours)
{
	struct site *site = site_with_guests(CONFIG "sa_port_max_rate 50");
	struct host *loud = site_guest(site, 0xb1);

	for (int i = 0; i < 200; i++)
		host_send(loud, MAD_GET, SA_CLASS_PORT_INFO, 0, NULL, 0);
	assert_int_equal(host_ask(site_guest(site, 0xa1), MAD_GET, SA_CLASS_PORT_INFO, 0, NULL),
			 SA_OK);
	assert_int_equal(host_ask(site_host(site, "H3"), MAD_GET, SA_CLASS_PORT_INFO, 0, NULL),
			 SA_OK);
	assert_int_equal(host_wait(loud), UNANSWERED);
	site_free(site);
}

TEST(a_guests_service_is_its_own_and_ends_with_it)
{
	enum { NAMED = SERVICE_MASK_ID | SERVICE_MASK_GID };
	struct site *site = site_with_guests(CONFIG);
	struct host *owner = site_guest(site, 0xa1), *peer = site_guest(site, 0xa3);
	struct service_record service = { .id = 7 };

	memcpy(service.gid, owner->gid, GID_SIZE);
	assert_int_equal(host_ask_service(owner, MAD_SET, NAMED, &service), SA_OK);
	assert_int_equal(host_ask_service(peer, MAD_DELETE, NAMED, &service), SA_DENIED);
	assert_int_equal(host_ask_service(site_host(site, "H3"), MAD_DELETE, NAMED, &service),
			 SA_DENIED);
	assert_int_equal(host_table(peer, SA_SERVICE_RECORD, 0, NULL), 1);
	assert_int_equal(host_table(site_guest(site, 0xb1), SA_SERVICE_RECORD, 0, NULL), 0);
	scenario_do(site->scenario, "unvport 0xa1");
	assert_settles(site->scenario);
	assert_int_equal(host_table(peer, SA_SERVICE_RECORD, 0, NULL), 0);
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_between_guests_has_their_lids_their_key_and_a_hop_limit),
		cmocka_unit_test(a_guest_can_neither_see_nor_act_for_another_on_its_adapter),
		cmocka_unit_test(a_port_stays_in_a_tree_until_its_last_guest_has_gone),
		cmocka_unit_test(reports_reach_the_guests_that_may_know),
		cmocka_unit_test(each_guest_has_limits_of_its_own),
		cmocka_unit_test(
			a_guest_with_a_lid_has_node_and_port_records_unless_they_are_turned_off),
		cmocka_unit_test(a_standby_takes_over_the_guests_registrations),
		cmocka_unit_test(a_guest_is_no_proxy_even_where_a_host_may_be_one),
		cmocka_unit_test(forwarding_records_show_the_guests_lids),
		cmocka_unit_test(guests_are_asked_to_join_again_when_their_group_is_ended),
		cmocka_unit_test(a_guest_is_asked_to_register_again_when_its_hosts_lid_changes),
		cmocka_unit_test(a_guest_over_its_rate_does_not_silence_its_neighbours),
		cmocka_unit_test(a_guests_service_is_its_own_and_ends_with_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
