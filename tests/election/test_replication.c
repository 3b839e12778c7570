/* Two managers' documents, on a fabric that a third manager has brought up. */
#include "base/rng.h"
#include "election/replication.h"
#include "support/scenario.h"
#include "support/texts.h"

enum { KEY = 0x5ec2e7 };

struct side {
	struct sim *sim;
	uint32_t port;
	struct sim_client *client;
	struct requester *requester;
	struct documents *documents;
	struct replication *replication;
	bool disk_stalled;
	uint64_t disk_serial;
};

struct pair {
	struct scenario *scenario;
	struct side sides[2];
	struct rng rng;
	unsigned runs;
	bool lossy, text_seen;
};

static void receive(void *context, const struct packet *packet)
{
	struct side *side = context;

	if (!requester_receive(side->requester, packet, sim_now(side->sim)))
		replication_receive(side->replication, packet);
}

static void start(struct pair *pair, unsigned index, uint64_t key, bool trusts)
{
	struct side *side = &pair->sides[index];
	const struct sim_port *other = sim_port(side->sim, pair->sides[!index].port);

	side->client = sim_attach_manager(side->sim, side->port, receive, side);
	side->requester = requester_new(sim_transport(side->client));
	side->documents = documents_new(++pair->runs);
	side->disk_serial = 0;
	side->replication = replication_new(side->requester, side->documents,
					    sim_port(side->sim, side->port)->guid);
	replication_set_targets(
		side->replication,
		&(struct replica_target){ other->guid, { other->info.lid, 1 }, trusts }, 1, key);
}

static void stop(struct side *side)
{
	replication_free(side->replication);
	requester_free(side->requester);
	documents_free(side->documents);
	sim_detach(side->client);
}

static struct sim_fault watch(void *context, const struct sim_transit *transit)
{
	struct pair *pair = context;
	unsigned draw = pair->lossy ? rng_below(&pair->rng, 20) : 19;

	pair->text_seen |= memmem(transit->mad, MAD_SIZE, "secret", strlen("secret")) != NULL;
	return (struct sim_fault){ .lose = draw == 0, .duplicate = draw == 1 };
}

static void run_for(struct pair *pair, uint64_t duration_us)
{
	struct sim *sim = pair->scenario->sim;

	for (uint64_t end_us = sim_now(sim) + duration_us; sim_now(sim) < end_us;) {
		uint64_t next_us = end_us;

		for (struct side *side = pair->sides; side < pair->sides + 2; side++) {
			requester_run(side->requester, sim_now(sim));
			if (!side->disk_stalled)
				side->disk_serial = documents_serial(side->documents);
			next_us =
				earliest(next_us, replication_run(side->replication,
								  side->disk_serial, sim_now(sim)));
			next_us = earliest(next_us, requester_deadline(side->requester));
		}
		if (!sim_step(sim, next_us))
			sim_run_until(sim, next_us);
	}
}

static int set_up(void **state)
{
	struct pair *pair = *state = g_new0(struct pair, 1);

	pair->scenario = scenario_new("fattree2 4");

	struct manager *manager = scenario_start(pair->scenario, "H0", NULL, NULL);

	assert_settles(pair->scenario);
	manager_kill(manager);
	for (unsigned i = 0; i < 2; i++)
		pair->sides[i] = (struct side){ pair->scenario->sim,
						scenario_port(pair->scenario, i ? "H5" : "H1") };
	sim_set_fault_hook(pair->scenario->sim, watch, pair);
	return 0;
}

static int tear_down(void **state)
{
	struct pair *pair = *state;

	stop(&pair->sides[0]);
	stop(&pair->sides[1]);
	scenario_free(pair->scenario);
	g_free(pair);
	return 0;
}

static bool is_acknowledged(const struct side *side)
{
	struct replica replica = replication_replica(side->replication, 0);

	return replica_holds(&replica, documents_serial(side->documents));
}

static void a_change_is_acknowledged_only_from_the_others_disk(void **state)
{
	struct pair *pair = *state;
	struct side *master = &pair->sides[0], *standby = &pair->sides[1];

	start(pair, 0, KEY, true);
	start(pair, 1, KEY, true);
	run_for(pair, MS(10));
	standby->disk_stalled = true;
	documents_put(master->documents, "d", "k", "secret");
	run_for(pair, SECONDS(3));
	assert_string_equal(documents_get(standby->documents, "d", "k"), "secret");
	assert_true(pair->text_seen);
	assert_false(is_acknowledged(master));
	standby->disk_stalled = false;
	run_for(pair, MS(1));
	assert_true(is_acknowledged(master));
}

static void both_sides_get_everything_over_a_bad_link_and_after_a_restart(void **state)
{
	struct pair *pair = *state;

	pair->lossy = true;
	start(pair, 0, KEY, true);
	start(pair, 1, KEY, true);
	for (unsigned i = 0; i < 300; i++) {
		g_autofree char *key = g_strdup_printf("%u", i);

		documents_put(pair->sides[i % 2].documents, "d", key, key);
		run_for(pair, i < 200 ? 0 : MS(20));
	}
	run_for(pair, SECONDS(30));
	stop(&pair->sides[0]);
	start(pair, 0, KEY, true);
	run_for(pair, SECONDS(30));
	for (unsigned i = 0; i < 600; i++) {
		g_autofree char *key = g_strdup_printf("%u", i / 2);
		const char *value = documents_get(pair->sides[i % 2].documents, "d", key);

		assert_non_null(value);
		assert_string_equal(value, key);
	}
	assert_true(is_acknowledged(&pair->sides[0]) && is_acknowledged(&pair->sides[1]));
}

static void assert_nothing_passes(struct pair *pair, enum replica_state expected)
{
	documents_put(pair->sides[0].documents, "d", "a", "secret");
	documents_put(pair->sides[1].documents, "d", "b", "secret");
	run_for(pair, SECONDS(5));
	assert_false(pair->text_seen);
	assert_null(documents_get(pair->sides[0].documents, "d", "b"));
	assert_false(is_acknowledged(&pair->sides[0]));
	assert_int_equal(replication_replica(pair->sides[0].replication, 0).state, expected);
}

static void a_manager_with_another_key_is_sent_nothing(void **state)
{
	start(*state, 0, KEY, true);
	start(*state, 1, KEY + 1, true);
	assert_nothing_passes(*state, REPLICA_SILENT);
}

static void an_untrusted_manager_is_neither_told_nor_heard(void **state)
{
	start(*state, 0, KEY, false);
	start(*state, 1, KEY, true);
	assert_nothing_passes(*state, REPLICA_UNTRUSTED);
}

#define ON_A_PAIR(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_PAIR(a_change_is_acknowledged_only_from_the_others_disk),
		ON_A_PAIR(both_sides_get_everything_over_a_bad_link_and_after_a_restart),
		ON_A_PAIR(a_manager_with_another_key_is_sent_nothing),
		ON_A_PAIR(an_untrusted_manager_is_neither_told_nor_heard),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
