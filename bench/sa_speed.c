/*
 * The SA's speed with a real core on the simulator: PathRecords a second on one thread, a whole
 * fabric joining IPoIB at once, and the longest that a table query holds the thread.
 *
 *	sa_speed [SHAPE]
 */
#include <stdio.h>

#include "sa_load.h"

enum { IPOIB_JOIN_MASK = 0x10083 };

/* Asks for every PortInfoRecord; returns the longest call in seconds. */
static double longest_table_slice(struct sa *sa, uint16_t lid)
{
	uint8_t mad[MAD_SIZE];
	struct packet packet = make_request(mad, lid, MAD_GET_TABLE, SA_PORT_INFO_RECORD, 0);
	double longest = -cpu_seconds();

	sa_receive(sa, &packet, SECONDS(100));
	longest += cpu_seconds();
	for (bool more = true; more;) {
		double started = cpu_seconds();

		more = sa_run(sa, SECONDS(100)) == SECONDS(100);
		started = cpu_seconds() - started;
		longest = MAX(longest, started);
	}
	return longest;
}

/* A second SA on the core's view, so that its replies cost no simulation. */
static void measure_queries(struct manager *manager, const GArray *hosts)
{
	struct sm *sm = manager->sm;
	struct published view = *sm_published(sm);
	struct tally tally = { .transport.send = count_reply };
	struct requester *requester = requester_new(&tally.transport);
	struct sa *sa = sa_new(&view, requester, &manager->log.log, sm_findings(sm));

	printf("\"paths_per_second_by_gid\": %.0f, ",
	       paths_per_second(sa, &tally, hosts, IPOIB_PATH_MASK));
	printf("\"paths_per_second_by_lid\": %.0f, ",
	       paths_per_second(sa, &tally, hosts, PATH_MASK_SLID | PATH_MASK_DLID));
	tally.bytes = 0;
	printf("\"longest_table_slice_s\": %.6f, ",
	       longest_table_slice(sa, g_array_index(hosts, struct host, 0).lid));
	printf("\"table_bytes\": %" PRIu64 ", ", tally.bytes);
	sa_free(sa);
	requester_free(requester);
}

/*
 * All joins wait from the start, and the core runs after each batch as in the daemon. The virtual
 * clock follows the real one, and the simulator's own work counts against the SA.
 */
static void measure_joins(struct manager *manager, const GArray *hosts)
{
	struct scenario *scenario = manager->scenario;
	uint64_t first_us = sim_now(scenario->sim);
	uint64_t writes = sim_count(scenario->sim, MAD_SET, ATTR_MFT);
	double started = cpu_seconds();

	for (guint i = 0; i < hosts->len; i++) {
		struct host host = g_array_index(hosts, struct host, i);
		struct member_record member = { .pkey = 0xffff, .join_state = JOIN_FULL };
		uint8_t mad[MAD_SIZE];
		struct packet packet =
			make_request(mad, host.lid, MAD_SET, SA_MEMBER_RECORD, IPOIB_JOIN_MASK);

		gid_make(member.mgid, UINT64_C(0xff12401bffff0000), UINT32_MAX);
		gid_make(member.port_gid, GID_LINK_LOCAL_PREFIX, host.guid);
		member_record_encode(&member, mad + SA_HEADER_SIZE);
		sm_receive(manager->sm, &packet, sim_now(scenario->sim));
		if (i % BATCH == BATCH - 1) {
			uint64_t now_us = first_us + (uint64_t)((cpu_seconds() - started) * 1e6);

			scenario_run_for(scenario, now_us - MIN(now_us, sim_now(scenario->sim)));
		}
	}
	printf("\"slowest_join_s\": %.6f, ", cpu_seconds() - started);
	scenario_run_for(scenario, SECONDS(1));

	g_autoptr(GArray) receivers =
		audit_multicast_receivers(scenario->sim, manager->port, LID_MULTICAST_MIN);

	printf("\"joined\": %u, \"broadcast_receivers\": %u, \"mft_writes\": %" PRIu64,
	       sa_counters(sm_sa(manager->sm))->members, receivers->len,
	       sim_count(scenario->sim, MAD_SET, ATTR_MFT) - writes);
}

int main(int argc, char **argv)
{
	struct scenario *scenario = scenario_new(argc > 1 ? argv[1] : "fattree3 64 40");
	struct manager *manager = scenario_start(scenario, NULL, NULL, NULL);

	if (!scenario_settle(scenario, SECONDS(3600))) {
		fprintf(stderr, "sa_speed: the fabric did not come up\n");
		return 1;
	}

	g_autoptr(GArray) hosts = list_hosts(sm_routes(manager->sm)->graph);

	printf("{\"hosts\": %u, ", hosts->len);
	measure_queries(manager, hosts);
	measure_joins(manager, hosts);
	puts("}");
	scenario_free(scenario);
	return 0;
}
