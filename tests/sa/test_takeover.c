/* Registrations that outlive a manager: through its dump, or through a standby's mirror. */
#include "election/mirror.h"
#include "support/check.h"
#include "support/sa_host.h"

#define GROUP "ff12:401b:ffff::fb"
#define EARLIER_GROUP "ff12:401b:ffff::fa"
#define ALIAS UINT64_C(0x0002c90300aa0001)
#define PARTITIONS "Default=0x7fff, ipoib: ALL=full;\nred=0x10: @H1=full, @H2;"

enum { GROUP_MLID = 0xc002, ALIAS_INDEX = 17 };

/* One of each kind, with a gap in the MLIDs and a name that needs escaping. */
static void register_things(struct site *site)
{
	struct host *host = site_host(site, "H1");
	struct service_record service = { 7,
					  .pkey = 0xffff,
					  .lease_s = 600,
					  .key = "secret",
					  .name = "it's\n\\x41",
					  .data32 = { 1, 2, 3 } };

	host_join(host, EARLIER_GROUP, JOIN_FULL);
	assert_int_equal(host_join(host, GROUP, JOIN_FULL), GROUP_MLID);
	host_leave(host, EARLIER_GROUP, JOIN_FULL);
	host_join(site_host(site, "H6"), GROUP, JOIN_FULL | JOIN_NON_MEMBER);
	host_join(site_host(site, "H4"), GROUP, JOIN_SEND_ONLY);
	host_join(site_host(site, "H4"), BROADCAST_MGID, JOIN_FULL);
	host_alias(host, MAD_SET, ALIAS_INDEX, ALIAS);
	host_subscribe(site_host(site, "H2"), TRAP_GROUP_CREATED, true);
	memcpy(service.gid, host->gid, GID_SIZE);
	assert_int_equal(host_ask_service(host, MAD_SET, 0x17, &service), SA_OK);
}

static void assert_things_work(struct site *site)
{
	struct host *host = site_host(site, "H3");
	struct service_record service = { 7 };
	struct path_record path = path_between(host, host);

	assert_receivers(site, "H4", GROUP_MLID, "H1 H6");
	assert_int_equal(host_join(host, GROUP, JOIN_FULL), GROUP_MLID);
	assert_int_equal(host_join(host, BROADCAST_MGID, JOIN_FULL), 0xc000);
	assert_receivers(site, "H3", 0xc000, "H4");

	gid_make(path.dgid, GID_LINK_LOCAL_PREFIX, ALIAS);
	assert_int_equal(host_ask_path(host, MAD_GET, 0x340c, &path), SA_OK);

	host->key = DEFAULT_SA_KEY;
	assert_int_equal(host_ask_service(host, MAD_GET, SERVICE_MASK_ID, &service), SA_OK);
	assert_string_equal((char *)service.name, "it's\n\\x41");
	assert_string_equal((char *)service.key, "secret");
	assert_int_equal(service.data32[2], 3);
	assert_in_range(service.lease_s, 500, 600);

	host_join(host, EARLIER_GROUP, JOIN_FULL);
	scenario_run_for(site->scenario, MS(10));
	assert_int_equal(host_notices(site_host(site, "H2"), TRAP_GROUP_CREATED), 1);
}

TEST(a_restart_restores_the_dump)
{
	struct site *site = site_new("fattree2 4", "sa_db_dump TRUE", PARTITIONS);

	register_things(site);

	g_autofree char *dump = sa_dump(sm_sa(site->manager->sm));

	site->manager->host.saved_sa = dump;
	manager_restart(site->manager);
	assert_settles(site->scenario);
	assert_things_work(site);
	site_free(site);
}

TEST(a_standby_takes_everything_over)
{
	struct site *site = site_new("fattree2 4", "sm_priority 5", PARTITIONS);

	register_things(site);
	scenario_start(site->scenario, "H7", NULL, NULL);
	scenario_run_for(site->scenario, SECONDS(2));
	manager_kill(site->manager);
	assert_settles_within(site->scenario, SECONDS(60));
	assert_things_work(site);
	site_free(site);
}

TEST(a_dump_of_opensm_is_read_and_written_back_the_same)
{
	g_autofree char *text = NULL;

	assert_true(g_file_get_contents("sa/opensm-sa.dump", &text, NULL, NULL));

	struct registrations *first = registrations_parse("dump", text, NULL);

	assert_non_null(first);

	g_autofree char *written = registrations_format(first);
	struct registrations *second = registrations_parse("dump", written, NULL);
	g_autofree char *rewritten = registrations_format(second);
	const struct member_record *group =
		&g_array_index(first->groups, struct registered_group, 1).record;

	assert_string_equal(gid_format(group->mgid).text, BROADCAST_MGID);
	assert_int_equal(group->mtu, MTU_2048);
	assert_int_equal(group->q_key, 0xb1b);
	assert_true(first->members->len && first->services->len && first->subscriptions->len);
	assert_string_equal(written, rewritten);
	registrations_free(first);
	registrations_free(second);
}

TEST(a_broken_dump_is_refused_with_its_line_and_no_key)
{
	static const char *const cases[][2] = {
		{ "\nhello", "dump:2: the line does not start with MC Group" },
		{ "mcm_port: port_gid=0x1:0x2", "dump:1: mcm_port comes before any MC Group" },
		{ "MC Group 0xc000 : mgid=0x1:0x2", "dump:1: sl_flow_hop is missing" },
		{ "GUIDInfo Record: base_guid=0x1 lid=0x10000", "dump:1: lid is not a number" },
		{ "GUIDInfo Record: base_guid=12", "dump:1: base_guid is not a number" },
		{ "Service Record: id=0x1 id=0x2", "dump:1: id is given twice" },
		{ "Service Record: id=0x1 gid=0x1:0x2 pkey=0x1 key=0x5ec7e7",
		  "dump:1: key is not two" },
		{ "Service Record: name='open", "dump:1: a name has no closing quote" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(registrations_parse("dump", cases[i][0], &error));
		if (!g_str_has_prefix(error->message, cases[i][1]) ||
		    strstr(error->message, "5ec7"))
			fail_msg("%s", error->message);
	}
}

/* A mirror on its own at H7, whose replies can be cut as ibsim cuts them. */
struct follower {
	struct site *site;
	struct requester *requester;
	struct mirror *mirror;
	struct config *config;
	bool cuts_replies;
};

static void follower_receive(void *context, const struct packet *packet)
{
	struct follower *follower = context;
	struct packet passed = *packet;
	uint8_t mad[MAD_SIZE];

	if (follower->cuts_replies && packet->length > MAD_SIZE) {
		memset(mad, 0x5a, sizeof(mad));
		passed.mad = memcpy(mad, packet->mad, 224);
		passed.length = MAD_SIZE;
	}
	requester_receive(follower->requester, &passed, sim_now(follower->site->scenario->sim));
}

static void follower_start(struct follower *follower, struct site *site, bool cuts_replies)
{
	struct sim_client *client =
		sim_attach(site->scenario->sim, scenario_port(site->scenario, "H7"),
			   follower_receive, follower);

	struct requester *requester = requester_new(sim_transport(client));

	*follower =
		(struct follower){ site, requester, mirror_new(requester, &site->manager->log.log),
				   config_new(), cuts_replies };
}

static void follow_for(struct follower *follower, uint64_t duration_us)
{
	struct scenario *scenario = follower->site->scenario;
	uint16_t master = sim_port(scenario->sim, follower->site->manager->port)->info.lid;

	for (uint64_t ms = 0; MS(ms) < duration_us; ms++) {
		requester_run(follower->requester, sim_now(scenario->sim));
		mirror_run(follower->mirror, follower->config,
			   &(struct mad_address){ master, .qp = 1 }, sim_now(scenario->sim));
		scenario_run_for(scenario, MS(1));
	}
}

static void follower_end(struct follower *follower)
{
	site_free(follower->site);
	mirror_free(follower->mirror);
	requester_free(follower->requester);
	config_free(follower->config);
}

static struct mirror_port mirrored(const struct follower *follower, const char *name)
{
	size_t count;
	const struct mirror_port *ports = mirror_ports(follower->mirror, &count);

	assert_int_equal(count, 14);
	for (size_t i = 0; i < count; i++)
		if (ports[i].guid == gid_guid(site_host(follower->site, name)->gid))
			return ports[i];
	g_error("%s is not in the mirror", name);
}

TEST(the_mirror_holds_lids_and_pkeys_even_from_cut_replies)
{
	for (int cuts = 0; cuts < 2; cuts++) {
		struct site *site = site_new("fattree2 4", NULL, PARTITIONS);
		uint16_t lid = host_lid(site_host(site, "H2"));
		struct follower follower;

		register_things(site);
		follower_start(&follower, site, cuts);
		follow_for(&follower, SECONDS(1));
		assert_int_equal(mirror_status(follower.mirror).rounds, 1);
		assert_null(mirror_status(follower.mirror).problem);
		assert_int_equal(mirrored(&follower, "H1").pkey_count, 2);
		assert_int_equal(mirrored(&follower, "H1").pkeys[1], 0x8010);

		scenario_do(site->scenario, "cut H2");
		assert_settles(site->scenario);
		mirror_pause(follower.mirror);
		follow_for(&follower, SECONDS(1));
		assert_false(mirrored(&follower, "H2").present);
		assert_int_equal(mirrored(&follower, "H2").lid, lid);

		manager_restart(site->manager);
		assert_settles(site->scenario);
		mirror_hand_over(follower.mirror, sm_sa(site->manager->sm), follower.config,
				 sim_now(site->scenario->sim));
		assert_receivers(site, "H4", GROUP_MLID, "H1 H6");
		follower_end(&follower);
	}
}

TEST(a_mirror_with_the_wrong_key_says_so)
{
	struct site *site = site_new("fattree2 4", "sa_key 0x77", NULL);
	struct follower follower;

	follower_start(&follower, site, false);
	follow_for(&follower, SECONDS(30));
	assert_int_equal(mirror_status(follower.mirror).rounds, 0);
	assert_int_equal(mirror_status(follower.mirror).queries, 2);
	assert_non_null(strstr(mirror_status(follower.mirror).problem, "is sa_key the same"));
	follower_end(&follower);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restart_restores_the_dump),
		cmocka_unit_test(a_standby_takes_everything_over),
		cmocka_unit_test(a_dump_of_opensm_is_read_and_written_back_the_same),
		cmocka_unit_test(a_broken_dump_is_refused_with_its_line_and_no_key),
		cmocka_unit_test(the_mirror_holds_lids_and_pkeys_even_from_cut_replies),
		cmocka_unit_test(a_mirror_with_the_wrong_key_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
