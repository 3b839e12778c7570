#include "base/rng.h"
#include "sa/path.h"
#include "support/check.h"
#include "support/sa_host.h"

enum { BY_GID = PATH_MASK_SGID | PATH_MASK_DGID, BY_LID = PATH_MASK_SLID | PATH_MASK_DLID };
enum { RATE_2_5G = 2, RATE_10G = 3, RATE_40G = 7, RATE_80G = 9, RATE_100G = 16, RATE_300G = 18 };

#define TENANTS                                   \
	"Default=0x7fff: ALL, SELF=full;\n"       \
	"red=0x0010, sl=3: @H1=full, @H2, @H3;\n" \
	"blue=0x0020: @H4=full, @H5=full;\n"

/* Asks from the first host, which must succeed. */
static struct path_record get_path(struct site *site, const char *from, const char *to,
				   uint64_t mask)
{
	struct path_record path = path_between(site_host(site, from), site_host(site, to));

	assert_int_equal(host_ask_path(site_host(site, from), MAD_GET, mask, &path), SA_OK);
	return path;
}

static int path_status(struct site *site, const char *asker, const char *from, const char *to)
{
	struct path_record path = path_between(site_host(site, from), site_host(site, to));

	return host_ask_path(site_host(site, asker), MAD_GET, BY_GID, &path);
}

TEST(answers_the_masks_that_linux_sends)
{
	static const uint64_t masks[] = {
		0x340c, /* IPoIB */
		0x780f, /* rdma_cm over IPv4 */
		0x3c0f, /* rdma_cm over IPv6 */
		0x300f, /* SRP */
		0x2030, /* srp_daemon */
		0x383f, /* ibacm, with every address known */
	};
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *from = site_host(site, "H1"), *to = site_host(site, "H6");

	for (size_t i = 0; i < G_N_ELEMENTS(masks); i++) {
		struct path_record path = path_between(from, to);

		path.service_id = UINT64_C(0x0000000001061234);
		path.qos_class = 96;
		path.traffic_class = 32;
		assert_int_equal(host_ask_path(from, MAD_GET, masks[i], &path), SA_OK);
		assert_int_equal(from->reply.method, MAD_GET_RESPONSE);
		assert_int_equal(from->reply.rmpp_version | from->reply.rmpp_flags, 0);
		assert_int_equal(path.slid, host_lid(from));
		assert_int_equal(path.dlid, host_lid(to));
		assert_memory_equal(path.sgid, from->gid, GID_SIZE);
		assert_memory_equal(path.dgid, to->gid, GID_SIZE);
		assert_int_equal(path.pkey, 0xffff);
		assert_int_equal(path.mtu, MTU_4096);
		assert_int_equal(path.rate, RATE_100G);
		assert_int_equal(path.life, 18);
		assert_int_equal(path.mtu_selector & path.rate_selector & path.life_selector, 2);
		assert_int_equal(path.reversible, 1);
		assert_int_equal(path.hop_limit | path.sl, 0);
	}

	/* srp_daemon's question about itself, which masks the raw-traffic bit. */
	assert_int_equal(get_path(site, "H1", "H1", 0x124c).life, 0);
	site_free(site);
}

TEST(the_slowest_link_on_the_way_sets_rate_and_mtu)
{
	struct site *site = site_prepare("torus 2 1 1 2");
	struct sim *sim = site->scenario->sim;

	for (uint32_t port = 0; port < sim_port_count(sim); port++) {
		uint32_t peer = sim_port(sim, port)->peer;

		if (peer != NO_INDEX && sim_end_port(sim, port) != port &&
		    sim_end_port(sim, peer) != peer) {
			sim_port(sim, port)->info.mtu_cap = MTU_2048;
			sim_limit_link(sim, port, WIDTH_4X, SPEED_QDR);
		}
	}
	site_start(site, (struct settings_texts){ 0 });
	assert_int_equal(get_path(site, "H0", "H1", BY_GID).rate, RATE_100G);
	assert_int_equal(get_path(site, "H0", "H1", BY_GID).mtu, MTU_4096);
	assert_int_equal(get_path(site, "H1", "H3", BY_GID).rate, RATE_40G);
	assert_int_equal(get_path(site, "H1", "H3", BY_GID).mtu, MTU_2048);
	site_free(site);
}

TEST(answers_agree_with_a_walk_of_the_route_whichever_link_is_weak)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 12; round++) {
		struct site *site = site_prepare("fattree2 4");
		struct sim *sim = site->scenario->sim;
		struct host *host = site_host(site, "H1");
		uint32_t weak = sim_port_of(sim, rng_below(&rng, 6), 1 + rng_below(&rng, 4));

		if (round % 3 == 1)
			sim_port(sim, weak)->info.mtu_cap = MTU_2048;
		if (round % 3 == 2)
			sim_limit_link(sim, weak, WIDTH_1X, SPEED_QDR);
		site_start(site, (struct settings_texts){ 0 });

		struct sm *sm = site->manager->sm;
		struct published view = *sm_published(sm);

		assert_int_equal(host_table(host, SA_PATH_RECORD, 0, NULL), 14 * 14);
		for (unsigned i = 0; i < host_count(host); i++) {
			struct path_record given, walked;

			path_record_decode(&given, host_record(host, i));
			assert_int_equal(path_find(&view, given.slid, given.dlid, NULL, 0, &walked),
					 PATH_FOUND);
			assert_int_equal(given.mtu, walked.mtu);
			assert_int_equal(given.rate, walked.rate);
		}
		site_free(site);
	}
}

TEST(fast_links_give_their_true_rate_unless_old_codes_are_asked_for)
{
	static const struct {
		enum link_speed speed;
		const char *config;
		unsigned rate;
	} cases[] = {
		{ SPEED_HDR, NULL, 17 },
		{ SPEED_NDR, NULL, 21 },
		{ SPEED_XDR, NULL, 23 },
		{ SPEED_NDR, "use_original_extended_sa_rates_only TRUE", RATE_300G },
		{ SPEED_XDR, "max_rate_enum 21", 21 },
		{ SPEED_NDR, "max_rate_enum 17", 17 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct site *site = site_prepare("fattree2 4");
		struct sim *sim = site->scenario->sim;

		for (uint32_t port = 0; port < sim_port_count(sim); port++)
			if (sim_port(sim, port)->peer < port)
				sim_upgrade_link(sim, port, WIDTH_4X, cases[i].speed);
		site_start(site, (struct settings_texts){ .config = cases[i].config });
		assert_int_equal(get_path(site, "H1", "H7", BY_LID).rate, cases[i].rate);
		assert_int_equal(get_path(site, "H1", "H7", BY_LID).mtu, MTU_4096);
		site_free(site);
	}
}

TEST(selectors_compare_what_codes_stand_for)
{
	static const struct {
		uint64_t mask;
		unsigned selector, value;
		int status;
		unsigned result;
	} cases[] = {
		{ PATH_MASK_RATE, SELECT_GREATER, 13, SA_NO_RECORDS }, /* 112 Gb/s */
		{ PATH_MASK_RATE, SELECT_GREATER, RATE_80G, SA_OK, RATE_100G },
		{ PATH_MASK_RATE, SELECT_LESS, RATE_100G, SA_OK, RATE_80G },
		{ PATH_MASK_RATE, SELECT_LESS, RATE_2_5G, SA_NO_RECORDS },
		{ PATH_MASK_RATE, SELECT_EXACTLY, RATE_10G, SA_OK, RATE_10G },
		{ PATH_MASK_RATE, SELECT_EXACTLY, RATE_300G, SA_NO_RECORDS },
		{ PATH_MASK_RATE, SELECT_EXACTLY, 63, SA_INVALID },
		{ PATH_MASK_RATE, SELECT_BEST, 0, SA_OK, RATE_100G },
		{ BIT(19), SELECT_EXACTLY, RATE_10G, SA_OK, RATE_100G }, /* no selector masked */
		{ PATH_MASK_MTU, SELECT_LESS, MTU_4096, SA_OK, MTU_2048 },
		{ PATH_MASK_MTU, SELECT_LESS, MTU_256, SA_NO_RECORDS },
		{ PATH_MASK_MTU, SELECT_GREATER, MTU_4096, SA_NO_RECORDS },
		{ PATH_MASK_MTU, SELECT_EXACTLY, 6, SA_INVALID },
	};
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1");

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct path_record path = path_between(host, site_host(site, "H5"));

		path.mtu_selector = path.rate_selector = cases[i].selector;
		path.mtu = path.rate = cases[i].value;
		assert_int_equal(host_ask_path(host, MAD_GET, BY_GID | cases[i].mask, &path),
				 cases[i].status);
		if (!cases[i].status)
			assert_int_equal(cases[i].mask == PATH_MASK_MTU ? path.mtu : path.rate,
					 cases[i].result);
	}
	site_free(site);
}

TEST(paths_stay_inside_partitions)
{
	struct site *site = site_new("fattree2 4", NULL, TENANTS);
	struct host *red = site_host(site, "H1");
	struct path_record path = path_between(red, site_host(site, "H2"));

	assert_int_equal(get_path(site, "H1", "H2", BY_GID).pkey, 0x8010);
	assert_int_equal(get_path(site, "H2", "H1", BY_GID).pkey, 0x0010);
	assert_int_equal(path_status(site, "H2", "H2", "H3"), SA_NO_RECORDS); /* both limited */
	assert_int_equal(path_status(site, "H1", "H1", "H4"), SA_NO_RECORDS);
	assert_int_equal(path_status(site, "H1", "H4", "H5"), SA_NO_RECORDS);
	assert_int_equal(path_status(site, "H0", "H4", "H5"), SA_OK);

	/* Claiming full membership of the default partition does not grant it. */
	assert_int_equal(host_ask_path(red, MAD_GET, BY_GID | PATH_MASK_PKEY, &path),
			 SA_NO_RECORDS);
	site_free(site);
}

TEST(the_qos_policy_and_then_the_partition_give_the_sl)
{
	struct site *site = site_prepare("fattree2 4");

	site_start(site, (struct settings_texts){ "qos TRUE", TENANTS });
	assert_int_equal(get_path(site, "H1", "H2", BY_GID).sl, 3);
	assert_int_equal(get_path(site, "H4", "H5", BY_GID).sl, 0);

	site_reload(site,
		    (struct settings_texts){
			    "qos TRUE", TENANTS,
			    "qos-levels\nqos-level\nname: default\nsl: 1\nend-qos-level\n"
			    "qos-level\nname: storage\nsl: 2\nmtu-limit: 4\nrate-limit: 7\n"
			    "packet-life: 12\nend-qos-level\nend-qos-levels\n"
			    "qos-match-rules\nqos-match-rule\nservice-id: 0x77\n"
			    "qos-level-name: storage\nend-qos-match-rule\nend-qos-match-rules\n" });
	assert_int_equal(get_path(site, "H4", "H5", BY_GID).sl, 1);

	struct host *host = site_host(site, "H4");
	struct path_record path = path_between(host, site_host(site, "H5"));

	path.service_id = 0x77;
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID | PATH_MASK_SERVICE_ID, &path), SA_OK);
	assert_int_equal(path.sl, 2);
	assert_int_equal(path.mtu, MTU_2048);
	assert_int_equal(path.rate, RATE_40G);
	assert_int_equal(path.life, 12);
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID | PATH_MASK_SL, &path), SA_NO_RECORDS);
	site_free(site);
}

TEST(an_sl_that_a_switch_discards_is_not_offered)
{
	struct site *site = site_new(
		"fattree2 4", "qos TRUE\nqos_swe_sl2vl 0,1,15,0,0,0,0,0,0,0,0,0,0,0,0,0", NULL);
	struct host *host = site_host(site, "H1");
	struct path_record path = path_between(host, site_host(site, "H5"));

	path.sl = 1;
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID | PATH_MASK_SL, &path), SA_OK);
	path.sl = 2;
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID | PATH_MASK_SL, &path), SA_NO_RECORDS);
	site_free(site);
}

TEST(lmc_gives_one_path_to_a_get_and_disjoint_ones_first_to_a_table)
{
	struct site *site = site_new("fattree2 4", "lmc 2", NULL);
	struct host *from = site_host(site, "H1"), *to = site_host(site, "H6");
	struct path_record asked = path_between(from, to), path = asked;
	unsigned pairs_seen = 0;

	assert_int_equal(get_path(site, "H1", "H6", BY_GID).dlid, host_lid(to));
	assert_int_equal(host_ask_path(from, MAD_GET_TABLE, BY_GID, &path), SA_OK);
	assert_int_equal(host_count(from), 16);
	for (unsigned i = 0; i < 16; i++) {
		path_record_decode(&path, host_record(from, i));
		pairs_seen |= 1U << (4 * (path.slid - asked.slid) + path.dlid - asked.dlid);
		assert_int_equal(path.slid - asked.slid == path.dlid - asked.dlid, i < 4);
	}
	assert_int_equal(pairs_seen, 0xffff);

	path = asked;
	path.path_count = 3;
	host_ask_path(from, MAD_GET_TABLE, BY_GID | PATH_MASK_PATH_COUNT, &path);
	assert_int_equal(host_count(from), 3);

	path.dlid = asked.dlid + 3;
	assert_int_equal(host_ask_path(from, MAD_GET, BY_LID, &path), SA_OK);
	assert_int_equal(path.dlid, asked.dlid + 3);
	site_free(site);
}

TEST(ends_may_be_left_open_and_must_exist)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1");
	struct path_record asked = path_between(host, site_host(site, "H2")), path = asked;

	assert_int_equal(host_ask_path(host, MAD_GET_TABLE, PATH_MASK_SGID, &path), SA_OK);
	assert_int_equal(host_count(host), 14);
	assert_int_equal(host_ask_path(host, MAD_GET, PATH_MASK_SGID, &path), SA_TOO_MANY_RECORDS);

	path = asked;
	path.dgid[15] ^= 0x80;
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID, &path), SA_INVALID_GID);
	path = asked;
	path.dlid = 999;
	assert_int_equal(host_ask_path(host, MAD_GET, BY_LID, &path), SA_NO_RECORDS);
	path.dlid = asked.slid;
	assert_int_equal(host_ask_path(host, MAD_GET, BY_LID | BY_GID, &path), SA_NO_RECORDS);
	site_free(site);
}

TEST(all_to_all_is_answered_when_it_fits_and_refused_when_not)
{
	struct site *site = site_new("fattree2 16", NULL, NULL);
	struct host *host = site_host(site, "H1");

	assert_in_range(host_table(host, SA_PATH_RECORD, 0, NULL), 128 * 152, 152 * 152);
	site_reload(site, (struct settings_texts){ "sa_max_reply_mib 1" });
	assert_int_equal(host_ask(host, MAD_GET_TABLE, SA_PATH_RECORD, 0, NULL), SA_NO_RESOURCES);
	assert_int_equal(log_capture_count(&site->manager->log, "raise sa_max_reply_mib"), 1);
	site_free(site);
}

TEST(multipath_pairs_distinct_ends_first)
{
	enum { SIDE = 8, GIDS_AT = 24 }; /* 280 bytes, so it takes RMPP */
	struct site *site = site_new("fattree2 6", NULL, NULL);
	struct host *hosts[2 * SIDE];
	uint8_t data[GIDS_AT + 2 * SIDE * GID_SIZE] = { 0 };
	uint64_t mask = MULTIPATH_MASK_COUNTS | BIT(6);

	for (unsigned i = 0; i < 2 * SIDE; i++) {
		g_autofree char *name = g_strdup_printf("H%u", i + 1);

		hosts[i] = site_host(site, name);
		memcpy(data + GIDS_AT + i * GID_SIZE, hosts[i]->gid, GID_SIZE);
	}
	multipath_record_encode(&(struct multipath_record){ .path_count = 10,
							    .source_count = SIDE,
							    .destination_count = SIDE },
				data);
	host_send(hosts[0], MAD_GET_MULTI, SA_MULTIPATH_RECORD, mask, data, sizeof(data));
	assert_int_equal(host_wait(hosts[0]), SA_OK);
	assert_int_equal(hosts[0]->reply.attribute, SA_PATH_RECORD);
	assert_int_equal(host_count(hosts[0]), 10);
	for (unsigned i = 0; i < SIDE; i++) {
		struct path_record path;

		path_record_decode(&path, host_record(hosts[0], i));
		assert_int_equal(path.slid, host_lid(hosts[i]));
		assert_int_equal(path.dlid, host_lid(hosts[SIDE + i]));
	}

	host_send(hosts[0], MAD_GET_MULTI, SA_MULTIPATH_RECORD, mask, data, SA_DATA_SIZE);
	assert_int_equal(host_wait(hosts[0]), SA_INVALID);
	site_free(site);
}

TEST(another_subnet_is_reached_through_the_router_of_its_prefix)
{
	struct site *site = site_prepare("fattree2 4 --spare 1");
	struct sim *sim = site->scenario->sim;
	uint32_t router = sim_port_of(sim, sim_add_node(sim, NODE_ROUTER, 1, 0, "R"), 1);
	struct host *host = site_host(site, "H1");

	sim_connect(sim, router, scenario_port(site->scenario, "S0:5"));
	site_start(site, (struct settings_texts){ .prefix_routes = "0xfec0000000000002 *\n" });

	struct path_record path = path_between(host, host);

	gid_parse(path.dgid, "fec0:0:0:2::7");
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID, &path), SA_OK);
	assert_int_equal(path.dlid, sim_port(sim, router)->info.lid);
	assert_string_equal(gid_format(path.dgid).text, "fec0:0:0:2::7");
	assert_int_equal(path.hop_limit, 255);
	gid_parse(path.dgid, "fec0:0:0:3::7");
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID, &path), SA_INVALID_GID);
	site_free(site);
}

TEST(adapters_back_to_back_have_paths_and_groups)
{
	struct site *site =
		site_new("Ca 1 \"H0\"\n[1] \"H1\"[1]\n\nCa 1 \"H1\"\n[1] \"H0\"[1]\n", NULL, NULL);

	assert_int_equal(get_path(site, "H1", "H0", BY_GID).mtu, MTU_4096);
	assert_int_equal(host_join(site_host(site, "H1"), BROADCAST_MGID, JOIN_FULL), 0xc000);
	site_free(site);
}

TEST(a_multicast_dgid_is_answered_from_its_group)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1");
	struct path_record path = path_between(host, host);

	gid_parse(path.dgid, BROADCAST_MGID);
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID, &path), SA_OK);
	assert_int_equal(path.dlid, 0xc000);
	assert_int_equal(path.rate, RATE_10G);
	gid_parse(path.dgid, "ff12:401b:ffff::99");
	assert_int_equal(host_ask_path(host, MAD_GET, BY_GID, &path), SA_INVALID_GID);
	site_free(site);
}

TEST(queries_and_joins_are_answered_while_routing_runs)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	uint64_t started_us = sim_now(site->scenario->sim);

	site->manager->job_us[JOB_COMPUTE] = SECONDS(60);
	sm_reroute(site->manager->sm);
	scenario_run_for(site->scenario, MS(100));
	assert_false(g_queue_is_empty(&site->manager->jobs[JOB_COMPUTE]));

	get_path(site, "H1", "H6", BY_GID);
	host_join(site_host(site, "H1"), BROADCAST_MGID, JOIN_FULL);
	host_join(site_host(site, "H6"), BROADCAST_MGID, JOIN_FULL);
	assert_receivers(site, "H1", 0xc000, "H6");
	assert_true(sim_now(site->scenario->sim) - started_us < SECONDS(1));
	site_free(site);
}

TEST(a_search_of_more_paths_than_a_reply_holds_is_cut_short)
{
	struct site *site = site_new("fattree2 4", "lmc 5\nsa_max_reply_mib 1", NULL);
	struct path_record impossible = { .mtu_selector = SELECT_GREATER, .mtu = MTU_4096 };

	assert_int_equal(
		host_ask_path(site_host(site, "H1"), MAD_GET_TABLE, PATH_MASK_MTU, &impossible),
		SA_NO_RESOURCES);
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(answers_the_masks_that_linux_sends),
		cmocka_unit_test(the_slowest_link_on_the_way_sets_rate_and_mtu),
		cmocka_unit_test(answers_agree_with_a_walk_of_the_route_whichever_link_is_weak),
		cmocka_unit_test(fast_links_give_their_true_rate_unless_old_codes_are_asked_for),
		cmocka_unit_test(selectors_compare_what_codes_stand_for),
		cmocka_unit_test(paths_stay_inside_partitions),
		cmocka_unit_test(the_qos_policy_and_then_the_partition_give_the_sl),
		cmocka_unit_test(an_sl_that_a_switch_discards_is_not_offered),
		cmocka_unit_test(lmc_gives_one_path_to_a_get_and_disjoint_ones_first_to_a_table),
		cmocka_unit_test(ends_may_be_left_open_and_must_exist),
		cmocka_unit_test(all_to_all_is_answered_when_it_fits_and_refused_when_not),
		cmocka_unit_test(multipath_pairs_distinct_ends_first),
		cmocka_unit_test(another_subnet_is_reached_through_the_router_of_its_prefix),
		cmocka_unit_test(adapters_back_to_back_have_paths_and_groups),
		cmocka_unit_test(a_multicast_dgid_is_answered_from_its_group),
		cmocka_unit_test(queries_and_joins_are_answered_while_routing_runs),
		cmocka_unit_test(a_search_of_more_paths_than_a_reply_holds_is_cut_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
