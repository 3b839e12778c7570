/*
 * Requests into a new SA on a fabric that is brought up only once, which is far quicker than
 * fuzz_mads. Each step is three bytes (action, LID, length) and that many bytes of a request.
 */
#include "fuzz.h"
#include "sa/sa.h"
#include "support/scenario.h"

enum action { PORT_LEAVES = 1, LONG = 2, PORT_ARRIVES = 4, RESTORE = 8, REFRESH = 16, WAIT = 128 };
enum { STEP_HEAD = 3, LONG_SIZE = 600 };

static struct manager *running_manager(void)
{
	static struct manager *manager;

	if (manager)
		return manager;

	struct scenario *scenario = scenario_new("torus 2 1 1 2");

	manager = scenario_start(scenario, "H0",
				 "qos TRUE\nconsolidate_ipv6_snm_req TRUE\n"
				 "sa_port_max_groups 4\nsa_port_max_services 2\n"
				 "sa_port_max_subscriptions 2",
				 "Default=0x7fff, ipoib: ALL=full;\nred=0x10, ipoib: SELF=full;");
	INVARIANT(scenario_settle(scenario, SECONDS(5)));
	return manager;
}

static int check_reply(G_GNUC_UNUSED struct transport *transport, const struct packet *packet,
		       G_GNUC_UNUSED unsigned timeout_ms, G_GNUC_UNUSED unsigned retries)
{
	struct sa_header header;

	sa_header_decode(&header, packet->mad);
	INVARIANT(!header.sm_key);
	if (header.rmpp_flags)
		INVARIANT((packet->length - SA_HEADER_SIZE) % MAX(header.record_words * 8, 1) == 0);
	else
		INVARIANT(packet->length == MAD_SIZE);
	return 0;
}

static void take_step(struct sa *sa, const struct fabric *fabric, const uint8_t *step, size_t size,
		      uint64_t now_us)
{
	uint32_t endpoint = fabric_endpoint_of_lid(fabric, step[1]);
	struct packet packet = { { step[1], .qp = 1 },
				 .length = step[0] & LONG ? LONG_SIZE : MAD_SIZE };
	g_autofree uint8_t *mad = g_malloc0(packet.length);

	packet.mad = memcpy(mad, step + STEP_HEAD, size);
	sa_receive(sa, &packet, now_us);
	if (step[0] & PORT_LEAVES && endpoint != NO_INDEX)
		sa_endpoint_leaving(sa, endpoint, now_us);
	if (step[0] & PORT_ARRIVES && endpoint != NO_INDEX)
		sa_endpoint_arrived(sa, endpoint, now_us);
	if (step[0] & REFRESH)
		sa_refresh(sa, now_us);
	if (step[0] & RESTORE) {
		g_autofree char *dump = sa_dump(sa);

		INVARIANT(sa_restore(sa, "dump", dump, now_us, NULL));
	}
	while (sa_run(sa, now_us) <= now_us)
		;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct manager *manager = running_manager();
	struct published view = *sm_published(manager->sm);
	struct transport transport = { .send = check_reply };
	struct log log = { .write = manager->log.log.write, .context = &manager->log };
	struct findings *findings = findings_new(&log);
	struct requester *requester = requester_new(&transport);
	struct sa *sa = sa_new(&view, requester, &log, findings);
	const struct sa_counters *held = sa_counters(sa);
	uint64_t now_us = 0;

	view.mlid_top = LID_MULTICAST_MIN + 7;
	sa_refresh(sa, now_us);
	while (size >= STEP_HEAD) {
		size_t length = MIN(data[2], size - STEP_HEAD);

		now_us += data[0] & WAIT ? SECONDS(2) : 1;
		requester_run(requester, now_us);
		take_step(sa, view.fabric, data, length, now_us);
		data += STEP_HEAD + length;
		size -= STEP_HEAD + length;
	}

	/* Every count returns to zero, so each thing was counted as it came and went. */
	view.serving = false;
	sa_refresh(sa, now_us);
	INVARIANT(!(held->mlids | held->groups | held->members | held->services |
		    held->subscriptions | held->aliases | sa_highest_mlid(sa)));
	sa_free(sa);
	requester_free(requester);
	findings_free(findings);
	return 0;
}
