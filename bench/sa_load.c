#include "sa_load.h"

#include <time.h>

#include "base/rng.h"

enum { PATH_QUERIES = 2000000 };

double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int count_reply(struct transport *transport, const struct packet *packet,
		G_GNUC_UNUSED unsigned timeout_ms, G_GNUC_UNUSED unsigned retries)
{
	enum { STATUS_BIT = 32 };
	struct tally *tally = (struct tally *)transport;

	tally->answered += !wire_get(packet->mad, STATUS_BIT, 16);
	tally->bytes += packet->length;
	return 0;
}

GArray *list_hosts(const struct graph *graph)
{
	GArray *hosts = g_array_new(FALSE, FALSE, sizeof(struct host));

	for (uint32_t e = 0; e < graph->endpoint_count; e++) {
		struct host host = { graph->endpoints[e].guid, graph->endpoints[e].lid };

		if (graph->endpoints[e].kind == ENDPOINT_HOST && host.lid)
			g_array_append_val(hosts, host);
	}
	return hosts;
}

struct packet make_request(uint8_t *mad, uint16_t lid, unsigned method, unsigned attribute,
			   uint64_t mask)
{
	memset(mad, 0, MAD_SIZE);
	sa_header_encode(&(struct sa_header){ MAD_BASE_VERSION, MAD_CLASS_SA, SA_CLASS_VERSION,
					      method, .attribute = attribute, .mask = mask },
			 mad);
	return (struct packet){ { lid, .qp = 1 }, .length = MAD_SIZE, .mad = mad };
}

double paths_per_second(struct sa *sa, struct tally *tally, const GArray *hosts, uint64_t mask)
{
	uint8_t mads[BATCH][MAD_SIZE];
	struct packet packets[BATCH];
	struct rng rng = { 1 };
	double spent = 0;

	tally->answered = 0;
	for (uint64_t done = 0; done < PATH_QUERIES; done += BATCH) {
		for (unsigned i = 0; i < BATCH; i++) {
			struct host from =
				g_array_index(hosts, struct host, rng_below(&rng, hosts->len));
			struct host to =
				g_array_index(hosts, struct host, rng_below(&rng, hosts->len));
			struct path_record path = { .slid = from.lid,
						    .dlid = to.lid,
						    .pkey = 0xffff };

			gid_make(path.sgid, GID_LINK_LOCAL_PREFIX, from.guid);
			gid_make(path.dgid, GID_LINK_LOCAL_PREFIX, to.guid);
			packets[i] = make_request(mads[i], from.lid, MAD_GET, SA_PATH_RECORD, mask);
			path_record_encode(&path, mads[i] + SA_HEADER_SIZE);
		}
		spent -= cpu_seconds();
		for (unsigned i = 0; i < BATCH; i++)
			sa_receive(sa, &packets[i], ++tally->now_us);
		spent += cpu_seconds();
	}
	INVARIANT(tally->answered >= PATH_QUERIES);
	return (double)tally->answered / spent;
}
