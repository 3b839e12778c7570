#include "support/check.h"
#include "support/sa_host.h"

/* "fattree2 4" has 8 hosts and 6 switches of 4 ports. */
enum { HOSTS = 8, SWITCHES = 6, RADIX = 4, CABLES = 16 };

static const struct sim_port *port_of(const struct host *host)
{
	return sim_port(host->site->scenario->sim, host->port);
}

TEST(every_table_has_a_record_for_each_thing)
{
	static const struct {
		unsigned attribute, count, words;
	} tables[] = {
		{ SA_NODE_RECORD, HOSTS + SWITCHES, 14 },
		{ SA_PORT_INFO_RECORD, HOSTS + SWITCHES * (RADIX + 1), 9 },
		{ SA_SWITCH_INFO_RECORD, SWITCHES, 3 },
		{ SA_LINK_RECORD, 2 * CABLES, 1 },
		{ SA_LFT_RECORD, SWITCHES, 9 },
		{ SA_MFT_RECORD, 0, 0 },
		{ SA_SM_INFO_RECORD, 1, 4 },
		{ SA_MEMBER_RECORD, 1, 7 },
		{ SA_SERVICE_RECORD, 0, 0 },
		{ SA_INFORM_RECORD, 0, 0 },
	};
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H3");

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		assert_int_equal(host_table(host, tables[i].attribute, 0, NULL), tables[i].count);
		assert_int_equal(host->reply.method, 0x92);
		assert_int_equal(host->reply.record_words, tables[i].words);
		assert_int_equal(host->records->len, tables[i].count * tables[i].words * 8);
		assert_true(host->reply.rmpp_flags & SA_RMPP_ACTIVE);
	}
	assert_int_equal(sim_stats(site->scenario->sim)->refused, 0);
	site_free(site);
}

TEST(any_component_selects_and_a_get_needs_exactly_one)
{
	enum { BY_TYPE = 1 << 4, BY_DESCRIPTION = 1 << 14 };
	struct site *site = site_new("fattree2 4", "lmc 1", NULL);
	struct host *host = site_host(site, "H3"), *other = site_host(site, "H6");
	const uint64_t masks[] = { MASK_LID, NODE_MASK_PORT_GUID, BY_DESCRIPTION };
	uint8_t query[RECORD_SIZE_MAX] = { 0 };
	struct node_record found;

	node_record_encode(&(struct node_record){ host_lid(other) + 1, "H6" }, query);
	node_info_encode(
		&(struct node_info){ .type = NODE_SWITCH, .port_guid = port_of(other)->guid },
		query + RECORD_BODY_OFFSET);
	for (size_t i = 0; i < G_N_ELEMENTS(masks); i++) {
		assert_int_equal(host_ask(host, MAD_GET, SA_NODE_RECORD, masks[i], query), SA_OK);
		node_record_decode(&found, host_record(host, 0));
		assert_int_equal(found.lid, host_lid(other));
	}
	assert_int_equal(host_table(host, SA_NODE_RECORD, BY_TYPE, query), SWITCHES);
	assert_int_equal(host_ask(host, MAD_GET, SA_NODE_RECORD, BY_TYPE, query),
			 SA_TOO_MANY_RECORDS);
	assert_int_equal(host_ask(host, MAD_GET, SA_NODE_RECORD, BY_TYPE | MASK_LID, query),
			 SA_NO_RECORDS);
	site_free(site);
}

TEST(srp_daemon_finds_ports_by_one_capability)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H3");
	uint8_t query[RECORD_SIZE_MAX] = { 0 };

	port_info_encode(&(struct port_info){ .capabilities = CAP_IS_SM },
			 query + RECORD_BODY_OFFSET);
	assert_int_equal(host_table(host, SA_PORT_INFO_RECORD, PORT_MASK_CAPABILITIES, query), 0);
	host->modifier = SA_MATCH_CAPABILITIES;
	assert_int_equal(host_table(host, SA_PORT_INFO_RECORD, PORT_MASK_CAPABILITIES, query), 1);
	site_free(site);
}

TEST(table_records_say_what_the_switch_holds)
{
	struct site *site = site_new("fattree2 4", "qos TRUE\nqos_sl2vl 1,0,1,0,1,0,1,0", NULL);
	struct sim *sim = site->scenario->sim;
	struct host *host = site_host(site, "H3");
	const struct sim_port *facing = sim_port(sim, port_of(host)->peer);
	uint16_t lid = sim_port(sim, sim_end_port(sim, port_of(host)->peer))->info.lid;
	uint8_t query[RECORD_SIZE_MAX] = { 0 };
	uint16_t masks[MFT_BLOCK_LIDS];
	struct lft_record lft;
	struct mft_record mft;
	struct sl2vl_record sl2vl = { lid, .input = 4, .output = facing->number };
	struct vlarb_record vlarb = { lid, facing->number, .block = 1 };
	struct vlarb_block held = sim_vlarb(sim, port_of(host)->peer, 1);

	host_join(host, BROADCAST_MGID, JOIN_FULL);
	host_join(site_host(site, "H7"), BROADCAST_MGID, JOIN_FULL);
	assert_receivers(site, "H7", 0xc000, "H3");

	sl2vl_record_encode(&sl2vl, query);
	host_ask(host, MAD_GET, SA_SL2VL_RECORD, 7, query);
	sl2vl_record_decode(&sl2vl, host_record(host, 0));
	assert_int_equal(sl2vl.table, sim_sl2vl(sim, port_of(host)->peer, 4));
	assert_int_equal(sl2vl_vl(sl2vl.table, 0), 1);

	vlarb_record_encode(&vlarb, query);
	host_ask(host, MAD_GET, SA_VLARB_RECORD, 7, query);
	vlarb_record_decode(&vlarb, host_record(host, 0));
	assert_memory_equal(vlarb.entries, &held, 16);

	host_ask(host, MAD_GET, SA_LFT_RECORD, MASK_LID, query);
	lft_record_decode(&lft, host_record(host, 0));
	for (unsigned i = 0; i < LFT_BLOCK_LIDS; i++)
		assert_int_equal(lft.ports[i], sim_lft(sim_node(sim, facing->node), i));

	host_ask(host, MAD_GET, SA_MFT_RECORD, MASK_LID, query);
	mft_record_decode(&mft, host_record(host, 0));
	word_block_decode(masks, mft.masks);
	assert_true(masks[0] & BIT(facing->number));
	site_free(site);
}

TEST(keys_and_other_tenants_are_hidden_from_the_untrusted)
{
	enum { BY_M_KEY = 1 << 3 };
	struct site *site = site_new("fattree2 4", "sa_key 0x77\nm_key 0x1234\nsm_key 0x55",
				     "Default=0x7fff: ALL, SELF=full;\nred=0x10: @H3=full, @H4;");
	struct host *host = site_host(site, "H3");
	uint8_t query[RECORD_SIZE_MAX] = { 0 };
	struct port_info info;
	struct sm_info manager;

	port_record_encode(&(struct port_record){ host_lid(host) }, query);
	port_info_encode(&(struct port_info){ .m_key = 0x1234 }, query + RECORD_BODY_OFFSET);
	assert_int_equal(host_table(host, SA_NODE_RECORD, 0, NULL), 3); /* itself, H4 and the SM */
	assert_int_equal(host_table(host, SA_LINK_RECORD, 0, NULL), 0);
	assert_int_equal(host_table(host, SA_PORT_INFO_RECORD, BY_M_KEY, query), 0);
	host_ask(host, MAD_GET, SA_PORT_INFO_RECORD, MASK_LID, query);
	port_info_decode(&info, host_record(host, 0) + RECORD_BODY_OFFSET);
	assert_int_equal(info.m_key, 0);
	assert_int_equal(host_ask(host, MAD_GET_TABLE, SA_PKEY_RECORD, 0, NULL), SA_INVALID);

	host->key = DEFAULT_SA_KEY;
	assert_int_equal(host_ask(host, MAD_GET, SA_CLASS_PORT_INFO, 0, NULL), UNANSWERED);
	assert_int_equal(site_counters(site)->drops[SA_DROP_WRONG_KEY], 1);

	host->key = 0x77;
	assert_int_equal(host_table(host, SA_NODE_RECORD, 0, NULL), HOSTS + SWITCHES);
	assert_int_equal(host->reply.sm_key, 0);
	assert_true(host_table(host, SA_PKEY_RECORD, MASK_LID, query) > 0);
	host_ask(host, MAD_GET, SA_PORT_INFO_RECORD, MASK_LID, query);
	port_info_decode(&info, host_record(host, 0) + RECORD_BODY_OFFSET);
	assert_int_equal(info.m_key, 0x1234);
	host_ask(host, MAD_GET, SA_SM_INFO_RECORD, 0, NULL);
	sm_info_decode(&manager, host_record(host, 0) + RECORD_BODY_OFFSET);
	assert_int_equal(manager.state, SM_MASTER);
	assert_int_equal(manager.sm_key, 0);
	site_free(site);
}

TEST(the_class_says_what_linux_looks_for_and_refuses_the_unknown)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H3");
	struct class_info info;

	assert_int_equal(host_ask(host, MAD_GET, SA_CLASS_PORT_INFO, 0, NULL), SA_OK);
	class_info_decode(&info, host_record(host, 0));
	assert_int_equal(info.capabilities & 0x2200, 0x2200);
	assert_true(info.capabilities2 & BIT(12));
	assert_int_equal(host_ask(host, MAD_GET, 0x1234, 0, NULL), MAD_STATUS_BAD_ATTRIBUTE);
	assert_int_equal(host_ask(host, MAD_SET, SA_NODE_RECORD, 0, NULL),
			 MAD_STATUS_BAD_ATTRIBUTE);
	assert_int_equal(site_counters(site)->errors[SA_NODE_RECORD], 1);
	site_free(site);
}

TEST(a_port_over_its_rate_is_dropped_and_others_are_served)
{
	struct site *site = site_new("fattree2 4", "sa_port_max_rate 50", NULL);
	struct host *loud = site_host(site, "H3");

	for (int i = 0; i < 200; i++)
		host_send(loud, MAD_GET, SA_CLASS_PORT_INFO, 0, NULL, 0);
	assert_int_equal(host_ask(site_host(site, "H4"), MAD_GET, SA_CLASS_PORT_INFO, 0, NULL),
			 SA_OK);
	assert_int_equal(host_wait(loud), UNANSWERED);
	assert_in_range(site_counters(site)->drops[SA_DROP_RATE_LIMIT], 148, 150);
	assert_in_range(log_capture_count(&site->manager->log, "sa_port_max_rate"), 1, 10);
	scenario_run_for(site->scenario, SECONDS(1));
	assert_int_equal(host_ask(loud, MAD_GET, SA_CLASS_PORT_INFO, 0, NULL), SA_OK);
	site_free(site);
}

TEST(a_long_table_is_made_in_slices)
{
	struct site *site = site_new("fattree2 16", NULL, NULL);
	struct host *host = site_host(site, "H3");
	struct sa *sa = sm_sa(site->manager->sm);
	uint64_t now_us = sim_now(site->scenario->sim);
	uint8_t mad[MAD_SIZE] = { 0 };
	unsigned slices = 0;

	sa_header_encode(&(struct sa_header){ 1, MAD_CLASS_SA, 2, MAD_GET_TABLE,
					      .attribute = SA_PATH_RECORD },
			 mad);
	sa_receive(sa, &(struct packet){ { host_lid(host), 1 }, .length = MAD_SIZE, .mad = mad },
		   now_us);
	while (sa_run(sa, now_us) == now_us)
		slices++;
	assert_in_range(slices, 20, 100);
	site_free(site);
}

TEST(an_acknowledged_table_is_done_with)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H3");

	assert_int_equal(host_table(host, SA_NODE_RECORD, 0, NULL), HOSTS + SWITCHES);

	/*
	 * The SA's Linux would refuse to send a reply while it held another with the same TID. The
	 * host's drops it as a repeat.
	 */
	host->tid = 0;
	assert_int_equal(host_ask(host, MAD_GET_TABLE, SA_NODE_RECORD, 0, NULL), UNANSWERED);
	scenario_run_for(site->scenario, SECONDS(10));
	assert_int_equal(site_counters(site)->failed_sends, 0);
	site_free(site);
}

TEST(long_replies_and_open_path_queries_count_against_the_rate)
{
	struct site *site = site_new("fattree2 16", "sa_port_max_rate 50", NULL);
	struct host *reader = site_host(site, "H3"), *asker = site_host(site, "H4");

	/* 85 packets. */
	assert_int_equal(host_table(reader, SA_NODE_RECORD, 0, NULL), 152);
	assert_int_equal(host_ask(reader, MAD_GET, SA_CLASS_PORT_INFO, 0, NULL), UNANSWERED);

	/* Each lists all ports twice, and ends at its second path. */
	for (int i = 0; i < 3; i++)
		assert_int_equal(host_ask(asker, MAD_GET, SA_PATH_RECORD, 0, NULL),
				 SA_TOO_MANY_RECORDS);
	assert_int_equal(host_ask(asker, MAD_GET, SA_PATH_RECORD, 0, NULL), UNANSWERED);
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_table_has_a_record_for_each_thing),
		cmocka_unit_test(any_component_selects_and_a_get_needs_exactly_one),
		cmocka_unit_test(srp_daemon_finds_ports_by_one_capability),
		cmocka_unit_test(table_records_say_what_the_switch_holds),
		cmocka_unit_test(keys_and_other_tenants_are_hidden_from_the_untrusted),
		cmocka_unit_test(the_class_says_what_linux_looks_for_and_refuses_the_unknown),
		cmocka_unit_test(a_port_over_its_rate_is_dropped_and_others_are_served),
		cmocka_unit_test(a_long_table_is_made_in_slices),
		cmocka_unit_test(an_acknowledged_table_is_done_with),
		cmocka_unit_test(long_replies_and_open_path_queries_count_against_the_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
