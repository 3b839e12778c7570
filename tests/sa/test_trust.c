/* What a host without sa_key gets from the SA under the enhanced trust model. */
#include "sa/values.h"
#include "support/check.h"
#include "support/sa_host.h"

#define TENANTS "Default=0x7fff, ipoib: ALL; a=1: @H1=full, @H2=full; b=2: @H3=full;"
#define ENHANCED "sa_enhanced_trust_model TRUE\n"

enum { BOTH_GIDS = PATH_MASK_SGID | PATH_MASK_DGID };

TEST(only_what_hosts_need_is_answered_without_the_key)
{
	static const unsigned tables[] = { SA_NODE_RECORD,   SA_PORT_INFO_RECORD, SA_LINK_RECORD,
					   SA_LFT_RECORD,    SA_SM_INFO_RECORD,	  SA_PATH_RECORD,
					   SA_INFORM_RECORD, SA_GUID_INFO_RECORD, SA_MFT_RECORD };
	struct site *site = site_new("fattree2 4",
				     ENHANCED "sa_etm_allow_untrusted_guidinfo_rec FALSE", TENANTS);
	struct host *host = site_host(site, "H1");
	struct path_record path = path_between(host, site_host(site, "H2"));

	for (unsigned i = 0; i < G_N_ELEMENTS(tables); i++) {
		host->key = DEFAULT_SA_KEY;
		assert_int_equal(host_ask(host, MAD_GET_TABLE, tables[i], 0, NULL), SA_OK);
		host->key = 0;
		assert_int_equal(host_ask(host, MAD_GET_TABLE, tables[i], 0, NULL), SA_DENIED);
	}
	assert_int_equal(host_ask_path(host, MAD_GET_TABLE, PATH_MASK_SGID, &path), SA_DENIED);
	assert_int_equal(host_ask_path(host, MAD_GET, BOTH_GIDS, &path), SA_OK);
	assert_int_equal(host_ask(host, MAD_GET, SA_CLASS_PORT_INFO, 0, NULL), SA_OK);
	assert_int_equal(host_subscribe(host, TRAP_GID_IN_SERVICE, true), SA_OK);
	host_join(host, BROADCAST_MGID, JOIN_FULL);

	site_reload(site, (struct settings_texts){
				  ENHANCED "sa_etm_allow_untrusted_guidinfo_rec TRUE", TENANTS });
	assert_int_equal(host_alias(host, MAD_SET, 1, 0x77), 0x77);
	site_free(site);
}

TEST(another_tenants_port_looks_like_one_that_is_absent)
{
	struct site *site = site_new("fattree2 4", ENHANCED, TENANTS);
	struct host *host = site_host(site, "H1");
	struct path_record present = path_between(host, site_host(site, "H3")), absent = present;

	absent.dgid[GID_SIZE - 3] ^= 0x55;
	assert_int_equal(host_ask_path(host, MAD_GET, BOTH_GIDS, &absent), SA_INVALID_GID);
	assert_int_equal(host_ask_path(host, MAD_GET, BOTH_GIDS, &present), SA_INVALID_GID);
	site_free(site);
}

TEST(the_models_own_limits_and_proxy_rule_hold)
{
	struct site *site = site_new(
		"fattree2 4",
		ENHANCED "sa_etm_max_num_event_subs 1\nsa_etm_max_num_mcgs 1\n"
			 "sa_allow_proxy TRUE\nsa_etm_allow_untrusted_proxy_requests FALSE",
		NULL);
	struct host *host = site_host(site, "H1");
	struct member_record other = ipoib_member(site_host(site, "H2"), BROADCAST_MGID, JOIN_FULL);
	struct member_record second = ipoib_member(host, "ff12:401b:ffff::1", JOIN_FULL);

	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_JOIN, &other), SA_DENIED);
	host_join(host, BROADCAST_MGID, JOIN_FULL);
	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_JOIN, &second), SA_NO_RESOURCES);
	assert_int_equal(host_subscribe(host, TRAP_GID_IN_SERVICE, true), SA_OK);
	assert_int_equal(host_subscribe(host, TRAP_GID_OUT_OF_SERVICE, true), SA_NO_RESOURCES);
	site_free(site);
}

/* The simulator's hosts tell the truth, so the request is handed to the manager directly. */
static uint64_t drops_after(struct host *sender, const uint8_t *gid)
{
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = { { host_lid(sender), 1, .has_grh = true }, false, MAD_SIZE, mad };

	memcpy(packet.address.gid, gid, GID_SIZE);
	sa_header_encode(&(struct sa_header){ .base_version = MAD_BASE_VERSION,
					      .mgmt_class = MAD_CLASS_SA,
					      .class_version = SA_CLASS_VERSION,
					      .method = MAD_GET,
					      .attribute = SA_CLASS_PORT_INFO },
			 mad);
	sm_receive(sender->site->manager->sm, &packet, sim_now(sender->site->scenario->sim));
	return site_counters(sender->site)->drops[SA_DROP_FALSE_GID];
}

TEST(a_request_with_another_ports_source_gid_is_dropped)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1"), *other = site_host(site, "H2");
	uint8_t alias[GID_SIZE];

	gid_make(alias, gid_prefix(host->gid), host_alias(host, MAD_SET, 1, 0x77));
	assert_int_equal(drops_after(host, host->gid), 0);
	assert_int_equal(drops_after(host, alias), 0);
	assert_int_equal(drops_after(host, other->gid), 1);
	assert_int_equal(drops_after(other, alias), 2);
	site_reload(site, (struct settings_texts){ "sa_check_sgid_spoofing FALSE" });
	assert_int_equal(drops_after(host, other->gid), 2);
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_hosts_need_is_answered_without_the_key),
		cmocka_unit_test(another_tenants_port_looks_like_one_that_is_absent),
		cmocka_unit_test(the_models_own_limits_and_proxy_rule_hold),
		cmocka_unit_test(a_request_with_another_ports_source_gid_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
