/* Services, aliases and subscriptions. */
#include "support/check.h"
#include "support/sa_host.h"

#define GROUP "ff12:401b:ffff::fb"
#define TENANTS "Default=0x7fff: ALL, SELF=full;\nred=0x10, ipoib: @H1=full, @H2=full;"
#define ALIAS UINT64_C(0x0002c90300aa0001)

enum { REGISTER = SERVICE_MASK_ID | SERVICE_MASK_GID | SERVICE_MASK_PKEY | SERVICE_MASK_LEASE };

static struct service_record service_of(const struct host *host, uint64_t id, uint32_t lease_s)
{
	struct service_record service = { id, .pkey = 0xffff, .lease_s = lease_s, .key = "secret",
					  .name = "store" };

	memcpy(service.gid, host->gid, GID_SIZE);
	return service;
}

static int change(struct host *host, unsigned method, struct service_record service)
{
	return host_ask_service(host, method, REGISTER, &service);
}

TEST(a_service_lasts_for_its_lease_which_can_be_renewed)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1"), *other = site_host(site, "H2");
	struct service_record found = { .name = "store" };

	assert_int_equal(change(host, MAD_SET, service_of(host, 7, 5)), SA_OK);
	scenario_run_for(site->scenario, SECONDS(3));
	assert_int_equal(host_ask_service(other, MAD_GET, SERVICE_MASK_NAME, &found), SA_OK);
	assert_int_equal(found.id, 7);
	assert_int_equal(found.lease_s, 2);
	assert_int_equal(found.key[0], 0);

	change(host, MAD_SET, service_of(host, 7, 5));
	change(host, MAD_SET, service_of(host, 8, SERVICE_LEASE_FOREVER));
	scenario_run_for(site->scenario, SECONDS(4));
	assert_int_equal(host_table(other, SA_SERVICE_RECORD, 0, NULL), 2);
	scenario_run_for(site->scenario, SECONDS(2));
	assert_int_equal(site_counters(site)->services, 1);

	other->key = DEFAULT_SA_KEY;
	assert_int_equal(host_ask_service(other, MAD_GET, SERVICE_MASK_NAME, &found), SA_OK);
	assert_string_equal((char *)found.key, "secret");
	assert_int_equal(change(host, MAD_DELETE, service_of(host, 8, 0)), SA_OK);
	assert_int_equal(change(host, MAD_DELETE, service_of(host, 8, 0)), SA_NO_RECORDS);
	site_free(site);
}

TEST(services_belong_to_their_port_and_partition)
{
	struct site *site = site_new("fattree2 4", "sa_port_max_services 1", TENANTS);
	struct host *host = site_host(site, "H1"), *outsider = site_host(site, "H5");
	struct service_record red = service_of(host, 7, 100), stolen = service_of(outsider, 7, 100);

	red.pkey = stolen.pkey = 0x8010;
	assert_int_equal(change(host, MAD_SET, red), SA_OK);
	assert_int_equal(change(host, MAD_SET, service_of(host, 8, 100)), SA_NO_RESOURCES);
	assert_int_equal(change(site_host(site, "H2"), MAD_SET, red), SA_DENIED);
	assert_int_equal(change(site_host(site, "H2"), MAD_DELETE, red), SA_DENIED);
	assert_int_equal(change(outsider, MAD_SET, stolen), SA_INVALID);
	assert_int_equal(host_table(site_host(site, "H2"), SA_SERVICE_RECORD, 0, NULL), 1);
	assert_int_equal(host_table(outsider, SA_SERVICE_RECORD, 0, NULL), 0);
	site_free(site);
}

TEST(a_port_that_leaves_keeps_its_registrations_unless_configured)
{
	for (int drop = 0; drop < 2; drop++) {
		struct site *site =
			site_new("fattree2 4", drop ? "drop_event_subscriptions TRUE" : NULL, NULL);
		struct host *host = site_host(site, "H5");

		change(host, MAD_SET, service_of(host, 7, SERVICE_LEASE_FOREVER));
		host_subscribe(host, TRAP_GROUP_CREATED, true);
		scenario_do(site->scenario, "cut H5");
		assert_settles(site->scenario);
		scenario_do(site->scenario, "restore H5");
		assert_settles(site->scenario);
		host_join(site_host(site, "H1"), GROUP, JOIN_FULL);
		assert_int_equal(host_table(host, SA_SERVICE_RECORD, 0, NULL), !drop);
		assert_int_equal(host_notices(host, TRAP_GROUP_CREATED), !drop);
		site_free(site);
	}
}

TEST(an_alias_reaches_the_port_and_works_as_a_gid)
{
	struct site *site = site_new("fattree2 4", "sm_assigned_guid 0x5a", NULL);
	struct host *host = site_host(site, "H1"), *other = site_host(site, "H6");
	struct path_record path = path_between(other, host);

	assert_int_equal(host_alias(host, MAD_SET, 2, ALIAS), ALIAS);
	assert_int_equal(host_alias(host, MAD_SET, 9, 0) >> 24, UINT64_C(0x0014055a00));
	assert_int_equal(host_alias(other, MAD_SET, 1, ALIAS), 0);
	assert_int_equal(host_alias(other, MAD_SET, 1, gid_guid(host->gid)), 0);
	scenario_run_for(site->scenario, MS(200));
	assert_int_equal(sim_alias_guid(site->scenario->sim, host->port, 2), ALIAS);

	gid_make(path.dgid, GID_LINK_LOCAL_PREFIX, ALIAS);
	assert_int_equal(host_ask_path(other, MAD_GET, 0x340c, &path), SA_OK);
	assert_int_equal(path.dlid, host_lid(host));
	assert_int_equal(gid_guid(path.dgid), ALIAS);

	/* The port receives for as long as any of its GUIDs is a member. */
	uint16_t mlid = host_join(other, GROUP, JOIN_FULL);

	host_join(host, GROUP, JOIN_SEND_ONLY);
	gid_make(host->gid, GID_LINK_LOCAL_PREFIX, ALIAS);
	host_join(host, GROUP, JOIN_FULL);
	assert_receivers(site, "H6", mlid, "H1");
	host_alias(host, MAD_DELETE, 2, 0);
	assert_receivers(site, "H6", mlid, "");
	assert_int_equal(sim_alias_guid(site->scenario->sim, host->port, 2), 0);
	assert_int_equal(host_ask_path(other, MAD_GET, 0x340c, &path), SA_INVALID_GID);
	site_free(site);
}

TEST(aliases_of_another_port_and_the_first_guid_are_out_of_reach)
{
	enum { ADDRESSED = MASK_LID | GUID_MASK_BLOCK };
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1");
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	guid_record_encode(&(struct guid_record){ host_lid(host) }, record);
	assert_int_equal(host_ask(site_host(site, "H2"), MAD_SET, SA_GUID_INFO_RECORD,
				  ADDRESSED | GUID_MASK_FIRST_GUID << 1, record),
			 SA_DENIED);
	assert_int_equal(host_ask(host, MAD_SET, SA_GUID_INFO_RECORD,
				  ADDRESSED | GUID_MASK_FIRST_GUID, record),
			 SA_INVALID);
	assert_int_equal(host_ask(host, MAD_SET, SA_GUID_INFO_RECORD, MASK_LID, record),
			 SA_MISSING_COMPONENTS);
	assert_int_equal(site_counters(site)->aliases, 0);
	site_free(site);
}

TEST(subscribers_hear_of_ports_groups_and_traps)
{
	static const unsigned traps[] = { TRAP_LINK_INTEGRITY, TRAP_BUFFER_OVERRUN,
					  TRAP_FLOW_CONTROL, TRAP_LOCAL_CHANGE, TRAP_SYSTEM_GUID };
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *all = site_host(site, "H1"), *arrivals = site_host(site, "H2");
	struct host *subject = site_host(site, "H7");

	assert_int_equal(host_subscribe(all, INFORM_ANY, true), SA_OK);
	assert_int_equal(host_subscribe(arrivals, TRAP_GID_IN_SERVICE, true), SA_OK);
	assert_int_equal(host_subscribe(arrivals, TRAP_GID_IN_SERVICE, true), SA_OK);
	assert_int_equal(host_table(all, SA_INFORM_RECORD, 0, NULL), 2);

	host_join(subject, GROUP, JOIN_FULL);
	scenario_do(site->scenario, "cut H7");
	assert_settles(site->scenario);
	scenario_do(site->scenario, "restore H7");
	assert_settles(site->scenario);
	for (size_t i = 0; i < G_N_ELEMENTS(traps); i++) {
		sim_send_trap(site->scenario->sim, subject->port, traps[i]);
		scenario_run_for(site->scenario, MS(100));
		assert_int_equal(host_notices(all, traps[i]), 1);
	}
	for (unsigned trap = TRAP_GID_IN_SERVICE; trap <= TRAP_GROUP_DELETED; trap++)
		assert_int_equal(host_notices(all, trap), 1);
	assert_true(host_notices(all, TRAP_LINK_CHANGE) > 0);
	assert_int_equal(arrivals->notices->len, 1);
	assert_memory_equal(g_array_index(arrivals->notices, struct notice, 0).details + 6,
			    subject->gid, GID_SIZE);

	assert_int_equal(host_subscribe(all, INFORM_ANY, false), SA_OK);
	assert_int_equal(host_subscribe(all, INFORM_ANY, false), SA_INVALID);
	host_join(subject, GROUP, JOIN_FULL);
	scenario_run_for(site->scenario, MS(100));
	assert_int_equal(host_notices(all, TRAP_GROUP_CREATED), 1);
	site_free(site);
}

TEST(reports_respect_partitions_and_trust)
{
	struct site *site = site_new("fattree2 4", "sa_port_max_subscriptions 1", TENANTS);
	struct host *red = site_host(site, "H1"), *outsider = site_host(site, "H5");
	struct host *trusted = site_host(site, "H6");

	trusted->key = DEFAULT_SA_KEY;
	assert_int_equal(host_subscribe(red, TRAP_BAD_P_KEY, true), SA_DENIED);
	host_subscribe(red, INFORM_ANY, true);
	host_subscribe(outsider, INFORM_ANY, true);
	host_subscribe(trusted, INFORM_ANY, true);
	assert_int_equal(host_subscribe(red, TRAP_LOCAL_CHANGE, true), SA_NO_RESOURCES);

	sim_send_trap(site->scenario->sim, site_host(site, "H2")->port, TRAP_BAD_P_KEY);
	scenario_run_for(site->scenario, MS(100));
	scenario_do(site->scenario, "cut H2");
	assert_settles(site->scenario);
	assert_int_equal(host_notices(red, TRAP_GID_OUT_OF_SERVICE), 1);
	assert_int_equal(host_notices(red, TRAP_BAD_P_KEY), 0);
	assert_int_equal(host_notices(trusted, TRAP_BAD_P_KEY), 1);
	assert_int_equal(outsider->notices->len, 0);
	site_free(site);
}

TEST(a_silent_subscriber_holds_up_no_other)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *silent = site_host(site, "H1"), *eager = site_host(site, "H2");

	silent->ignores_reports = true;
	host_subscribe(silent, TRAP_GROUP_CREATED, true);
	host_subscribe(eager, TRAP_GROUP_CREATED, true);
	for (int i = 0; i < 20; i++) {
		host_join(site_host(site, "H3"), GROUP, JOIN_FULL);
		host_leave(site_host(site, "H3"), GROUP, JOIN_FULL);
	}
	scenario_run_for(site->scenario, MS(10));
	assert_int_equal(eager->notices->len, 20);
	scenario_run_for(site->scenario, SECONDS(30));
	assert_int_equal(site_counters(site)->reports_unanswered, 20);
	site_free(site);
}

TEST(silent_ports_with_many_subscriptions_hold_up_no_other)
{
	enum { EACH = 256, EVENTS = 3 };
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *silent[] = { site_host(site, "H1"), site_host(site, "H4") };
	struct host *eager = site_host(site, "H2");
	struct inform_info info = { .first_lid = INFORM_ANY,
				    .is_generic = 1,
				    .subscribe = 1,
				    .type = INFORM_ANY,
				    .trap_number = TRAP_GROUP_CREATED,
				    .producer = INFORM_ANY_PRODUCER };
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	for (; info.last_lid < 2 * EACH; info.last_lid++) {
		inform_info_encode(&info, record);
		assert_int_equal(
			host_ask(silent[info.last_lid % 2], MAD_SET, SA_INFORM_INFO, 0, record),
			SA_OK);
	}
	silent[0]->ignores_reports = silent[1]->ignores_reports = true;
	host_subscribe(eager, TRAP_GROUP_CREATED, true);
	for (int i = 0; i < EVENTS; i++) {
		host_join(site_host(site, "H3"), GROUP, JOIN_FULL);
		host_leave(site_host(site, "H3"), GROUP, JOIN_FULL);
	}
	scenario_run_for(site->scenario, MS(10));
	assert_int_equal(eager->notices->len, EVENTS);

	/* Those that were held back lose nothing. */
	silent[0]->ignores_reports = silent[1]->ignores_reports = false;
	scenario_run_for(site->scenario, SECONDS(2));
	assert_int_equal(silent[0]->notices->len, EACH * EVENTS);
	site_free(site);
}

TEST(tenants_do_not_see_each_others_services)
{
	struct site *site = site_new("fattree2 4", NULL, TENANTS);
	struct host *host = site_host(site, "H1");

	/* In the default partition, and in none under an alias that then ends. */
	assert_int_equal(change(host, MAD_SET, service_of(host, 7, 100)), SA_OK);
	gid_make(host->gid, GID_LINK_LOCAL_PREFIX, host_alias(host, MAD_SET, 1, ALIAS));

	struct service_record orphan = service_of(host, 8, 100);

	orphan.pkey = 0;
	assert_int_equal(change(host, MAD_SET, orphan), SA_OK);
	host_alias(host, MAD_DELETE, 1, 0);
	assert_int_equal(host_table(site_host(site, "H2"), SA_SERVICE_RECORD, 0, NULL), 2);
	assert_int_equal(host_table(site_host(site, "H5"), SA_SERVICE_RECORD, 0, NULL), 0);
	site_free(site);
}

TEST(only_the_trusted_learn_the_groups_of_another_node)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *host = site_host(site, "H1"), *other = site_host(site, "H2");
	struct member_record member = ipoib_member(host, GROUP, JOIN_FULL);
	uint8_t query[RECORD_SIZE_MAX] = { 0 };

	member_record_encode(&member, query);
	host_join(host, GROUP, JOIN_FULL);
	assert_int_equal(host_table(host, SA_MEMBER_RECORD, MEMBER_MASK_PORT_GID, query), 1);
	assert_int_equal(host_table(other, SA_MEMBER_RECORD, MEMBER_MASK_PORT_GID, query), 0);
	other->key = DEFAULT_SA_KEY;
	assert_int_equal(host_table(other, SA_MEMBER_RECORD, MEMBER_MASK_PORT_GID, query), 1);
	site_free(site);
}

TEST(a_new_port_takes_its_guid_back_from_an_alias)
{
	struct site *site = site_prepare("fattree2 4");

	scenario_do(site->scenario, "cut H7");
	site_start(site, (struct settings_texts){ 0 });

	struct host *squatter = site_host(site, "H1"), *late = site_host(site, "H7");
	uint16_t mlid = host_join(site_host(site, "H2"), GROUP, JOIN_FULL);

	assert_int_equal(host_alias(squatter, MAD_SET, 1, gid_guid(late->gid)),
			 gid_guid(late->gid));
	memcpy(squatter->gid, late->gid, GID_SIZE);
	host_join(squatter, GROUP, JOIN_FULL);
	scenario_do(site->scenario, "restore H7");
	assert_settles(site->scenario);
	host_join(late, GROUP, JOIN_FULL);
	assert_receivers(site, "H2", mlid, "H7");
	assert_int_equal(site_counters(site)->aliases, 0);
	site_free(site);
}

TEST(a_trap_is_reported_in_its_senders_name)
{
	struct site *site = site_new("fattree2 4", NULL, NULL);
	struct host *listener = site_host(site, "H1"), *sender = site_host(site, "H5");
	struct transport *transport = sim_transport(sender->client);
	struct smp trap = { MAD_BASE_VERSION, MAD_CLASS_SM, SMP_CLASS_VERSION, MAD_TRAP,
			    .attribute = ATTR_NOTICE };
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = { { host_lid(site_host(site, "H0")) },
				 .length = MAD_SIZE,
				 .mad = mad };

	host_subscribe(listener, TRAP_LOCAL_CHANGE, true);
	notice_encode(&(struct notice){ .is_generic = 1,
					.trap_number = TRAP_LOCAL_CHANGE,
					.issuer_lid = host_lid(site_host(site, "H2")) },
		      trap.data);
	smp_encode(&trap, mad);
	assert_int_equal(transport->send(transport, &packet, 0, 0), 0);
	scenario_run_for(site->scenario, MS(100));
	assert_int_equal(listener->notices->len, 1);
	assert_int_equal(g_array_index(listener->notices, struct notice, 0).issuer_lid,
			 host_lid(sender));
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_lasts_for_its_lease_which_can_be_renewed),
		cmocka_unit_test(services_belong_to_their_port_and_partition),
		cmocka_unit_test(a_port_that_leaves_keeps_its_registrations_unless_configured),
		cmocka_unit_test(an_alias_reaches_the_port_and_works_as_a_gid),
		cmocka_unit_test(aliases_of_another_port_and_the_first_guid_are_out_of_reach),
		cmocka_unit_test(subscribers_hear_of_ports_groups_and_traps),
		cmocka_unit_test(reports_respect_partitions_and_trust),
		cmocka_unit_test(a_silent_subscriber_holds_up_no_other),
		cmocka_unit_test(silent_ports_with_many_subscriptions_hold_up_no_other),
		cmocka_unit_test(tenants_do_not_see_each_others_services),
		cmocka_unit_test(only_the_trusted_learn_the_groups_of_another_node),
		cmocka_unit_test(a_new_port_takes_its_guid_back_from_an_alias),
		cmocka_unit_test(a_trap_is_reported_in_its_senders_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
