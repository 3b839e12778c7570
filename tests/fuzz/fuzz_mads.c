/*
 * Packets of every class, into a real master and a real standby on a small simulated fabric.
 *
 * The first byte picks the settings. Each step after it is three bytes (action, LID, length) and
 * that many bytes, which are the start of a packet, or are laid over the next reply to a core.
 */
#include "fuzz.h"
#include "sa/sa.h"
#include "support/scenario.h"

enum action {
	TO_STANDBY = 1,
	LONG = 2,  /* a message of several RMPP segments */
	SHORT = 4, /* only as long as the step, if it holds a header */
	TIMED_OUT = 8,
	AS_REPLY = 16,
	CHECK = 32, /* the master first checks every port, which gives replies to spoil */
	BOUNCE = 64,
	WAIT = 128,
};

enum { STEP_HEAD = 3, STEPS_MAX = 24, LONG_SIZE = 600, TID_AT = 8, TID_END = 16 };

struct run {
	struct scenario *scenario;
	struct manager *managers[2];

	/* What the core's next request will be answered with. */
	struct manager *target;
	struct packet forged;
	uint8_t mad[LONG_SIZE];
	size_t given;
	unsigned skip;
};

static void deliver_forged(void *context)
{
	struct run *run = context;

	sm_receive(run->target->sm, &run->forged, sim_now(run->scenario->sim));
	run->target->wake_us = 0;
}

/* A false reply needs the TID of a real request, which the input cannot know. */
static struct sim_fault forge_reply(void *context, const struct sim_transit *transit)
{
	struct run *run = context;
	struct mad_header header = transit->header;

	if (!run->given || transit->client != run->target->client || header.method & MAD_RESPONSE ||
	    run->skip--)
		return (struct sim_fault){ 0 };

	uint8_t flips[LONG_SIZE];

	memcpy(flips, run->mad, sizeof(flips));
	memcpy(run->mad, transit->mad, MAD_SIZE);
	header.method = header.method == MAD_SET ? MAD_GET_RESPONSE : header.method | MAD_RESPONSE;
	header.status = header.mgmt_class == MAD_CLASS_SM_DIRECTED ? MAD_STATUS_RETURNING : 0;
	mad_header_encode(&header, run->mad);
	for (size_t i = 0; i < run->given; i++)
		run->mad[i] ^= i >= TID_AT && i < TID_END ? 0 : flips[i];
	if (transit->to != NO_INDEX)
		run->forged.address.lid = sim_port(run->scenario->sim, transit->to)->info.lid;
	run->given = 0;
	sim_schedule(run->scenario->sim, sim_now(run->scenario->sim), deliver_forged, run);
	return (struct sim_fault){ .lose = true };
}

static void take_step(struct run *run, unsigned action, unsigned lid, const uint8_t *bytes,
		      size_t size)
{
	size_t length = action & SHORT ? MAX(size, MAD_HEADER_SIZE) : MAD_SIZE;

	run->target = run->managers[action & TO_STANDBY];
	run->forged = (struct packet){ { lid, .qp = 1 },
				       .timed_out = action & TIMED_OUT,
				       .length = action & LONG ? LONG_SIZE : length,
				       .mad = run->mad };
	memset(run->mad, 0, sizeof(run->mad));
	memcpy(run->mad, bytes, size);
	run->given = action & AS_REPLY ? size : 0;
	run->skip = lid;
	if (!(action & AS_REPLY)) {
		/* An exact copy, so that reading past the end is caught. */
		g_autofree uint8_t *exact = g_memdup2(run->mad, run->forged.length);

		run->forged.mad = exact;
		deliver_forged(run);
		run->forged.mad = NULL;
	}
	if (action & CHECK)
		sm_check(run->managers[0]->sm, true);
	if (action & BOUNCE)
		sim_reset_port(run->scenario->sim, scenario_port(run->scenario, "H1"));
	scenario_run_for(run->scenario, action & WAIT ? MS(1100) : MS(3));
}

static void check_dump(struct manager *manager)
{
	g_autofree char *dump = sa_dump(sm_sa(manager->sm));
	struct registrations *read = registrations_parse("dump", dump, NULL);

	INVARIANT(read && read->members->len == sa_counters(sm_sa(manager->sm))->members);
	registrations_free(read);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const configs[] = {
		"sm_priority 9",
		"sm_priority 9\nlmc 1\nqos TRUE\nconsolidate_ipv6_snm_req TRUE\nsa_allow_proxy "
		"TRUE",
		"sm_priority 9\nperfmgr TRUE\nperfmgr_sweep_time_s 1\ncongestion_control TRUE",
		"sm_priority 9\nsa_port_max_groups 2\nsa_port_max_services 1\n"
		"drop_event_subscriptions TRUE",
	};

	if (!size)
		return 0;

	struct run run = { scenario_new("torus 2 1 1 2") };
	const char *config = configs[data[0] % G_N_ELEMENTS(configs)];
	const uint8_t *end = data + size;

	run.managers[0] = scenario_start(run.scenario, "H0", config, NULL);
	INVARIANT(scenario_settle(run.scenario, SECONDS(5)));
	run.managers[1] = scenario_start(run.scenario, "H3", "sa_mirror_interval_s 1", NULL);
	scenario_run_for(run.scenario, MS(1));
	sim_set_fault_hook(run.scenario->sim, forge_reply, &run);

	data++;
	for (int steps = 0; end - data >= STEP_HEAD && steps < STEPS_MAX; steps++) {
		size_t length = MIN(data[2], (size_t)(end - data - STEP_HEAD));

		take_step(&run, data[0], data[1], data + STEP_HEAD, length);
		data += STEP_HEAD + length;
	}
	check_dump(run.managers[0]);

	/* The standby takes over with whatever it was told. */
	run.given = 0;
	manager_stop(run.managers[0]);
	scenario_run_for(run.scenario, MS(50));
	check_dump(run.managers[1]);
	scenario_free(run.scenario);
	return 0;
}
