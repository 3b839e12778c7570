/* M_Keys: installing, changing and keeping them, without ever being locked out. */
#include "state/cache.h"
#include "state/keyring.h"
#include "support/watch.h"

enum { OLD_KEY = 0x5ec1e701, NEW_KEY = 0x5ec1e702 };

static char *keyed(uint64_t key, unsigned level)
{
	return g_strdup_printf("m_key 0x%" PRIx64 "\nm_key_protection_level %u", key, level);
}

static void configure(struct scenario *scenario, uint64_t key, unsigned level)
{
	g_autofree char *config = keyed(key, level);

	manager_configure(watch_manager(scenario), &(struct settings_texts){ config });
}

static struct scenario *keyed_fabric(const char *fabric, unsigned level)
{
	g_autofree char *config = keyed(OLD_KEY, level);

	return watch_up(fabric, config, NULL);
}

static void assert_all_hold(struct scenario *scenario, uint64_t key, unsigned level)
{
	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++) {
		const struct port_info *info = &sim_port(scenario->sim, port)->info;

		if (info->lid && sim_end_port(scenario->sim, port) == port) {
			assert_int_equal(info->m_key, key);
			assert_int_equal(info->m_key_protection, level);
		}
	}
}

TEST(a_restart_at_any_level_causes_no_violation)
{
	for (unsigned level = 0; level <= 3; level++) {
		struct scenario *scenario = keyed_fabric("fattree2 4", level);
		struct storage *storage = watch_manager(scenario)->host.storage;

		assert_all_hold(scenario, OLD_KEY, level);
		manager_restart(watch_manager(scenario));
		assert_settles_within(scenario, MS(150));
		assert_int_equal(sim_stats(scenario->sim)->key_violations, 0);
		assert_true(storage_memory_is_secret(storage, GUID2MKEY_FILE) &&
			    storage_memory_is_secret(storage, NEIGHBORS_FILE) &&
			    storage_memory_is_secret(storage, KEYRING_FILE));
		assert_int_equal(watch_lines(scenario, "5ec1e70"), 0);
		scenario_free(scenario);
	}
}

TEST(a_restart_with_a_new_key_finds_the_old_ones_stored)
{
	struct scenario *scenario = keyed_fabric("fattree2 4", 2);

	manager_kill(watch_manager(scenario));
	configure(scenario, NEW_KEY, 2);
	manager_start(watch_manager(scenario));
	assert_settles(scenario);
	assert_all_hold(scenario, NEW_KEY, 2);
	assert_int_equal(sim_stats(scenario->sim)->key_violations, 0);
	configure(scenario, 0, 0);
	assert_settles(scenario);
	assert_all_hold(scenario, 0, 0);
	scenario_free(scenario);
}

static void assert_key_on_disk(void *context, const struct sim_write *write)
{
	struct storage *storage = watch_manager(context)->host.storage;
	struct port_info sent;

	port_info_decode(&sent, write->request->data);
	if (write->request->attribute != ATTR_PORT_INFO || sent.m_key != NEW_KEY)
		return;

	g_autofree char *keyring = storage->read(storage, KEYRING_FILE, NULL);

	assert_contains(keyring, "5ec1e702");
}

struct cue {
	struct scenario *scenario;
	unsigned steps_left;
	uint64_t progress;
};

/* A step is a Set sent, a key installed, or a file queued or written. */
static bool is_time(void *context)
{
	struct cue *cue = context;
	struct sim *sim = cue->scenario->sim;
	uint64_t progress = sim_stats(sim)->sets << 16 |
			    watch_manager(cue->scenario)->jobs[JOB_DISK].length << 8;

	for (uint32_t port = 0; port < sim_port_count(sim); port++)
		progress += sim_port(sim, port)->info.m_key == NEW_KEY;
	if (progress == cue->progress)
		return false;
	cue->progress = progress;
	return cue->steps_left-- == 0;
}

/* Returns false once the change was over before the kill. */
static bool kill_during_change(unsigned steps, unsigned level, uint64_t next_key)
{
	struct scenario *scenario = keyed_fabric("fattree2 4 2", level);
	struct manager *manager = watch_manager(scenario);

	sim_set_observer(scenario->sim, assert_key_on_disk, scenario);
	configure(scenario, NEW_KEY, level);

	bool interrupted =
		scenario_run_until(scenario, is_time, &(struct cue){ scenario, steps }, MS(100));

	manager_kill(manager);
	configure(scenario, next_key, level);
	manager_start(manager);
	assert_settles_within(scenario, SECONDS(60));
	assert_all_hold(scenario, next_key, level);
	scenario_free(scenario);
	return interrupted;
}

TEST(a_kill_at_every_step_of_a_key_change_locks_nobody_out)
{
	static const uint64_t next_keys[] = { NEW_KEY, OLD_KEY, 0x5ec1e703 };
	unsigned steps = 0;

	while (kill_during_change(steps, 2, next_keys[steps % 3]) &&
	       kill_during_change(steps, 1, next_keys[(steps + 1) % 3]))
		steps++;
	assert_true(steps > 10);
}

static struct sim_fault lose_key_change(G_GNUC_UNUSED void *context,
					const struct sim_transit *transit)
{
	struct smp smp;

	smp_decode(&smp, transit->mad);
	return (struct sim_fault){ .lose_reply = smp.method == MAD_SET && smp.m_key == OLD_KEY };
}

TEST(a_key_change_whose_reply_is_lost_is_finished_with_the_new_key)
{
	struct scenario *scenario = keyed_fabric("fattree2 4", 2);
	struct sim *sim = scenario->sim;

	sim_set_fault_hook(sim, lose_key_change, NULL);
	configure(scenario, NEW_KEY, 2);
	assert_settles_within(scenario, SECONDS(10));
	assert_all_hold(scenario, NEW_KEY, 2);
	assert_int_not_equal(sim_stats(sim)->key_violations, 0);
	assert_null(watch_finding(scenario, "failing_device"));
	scenario_free(scenario);
}

TEST(a_full_disk_keeps_the_old_key_until_there_is_room)
{
	struct scenario *scenario = keyed_fabric("fattree2 4", 2);
	struct storage *storage = watch_manager(scenario)->host.storage;

	storage_memory_set_full(storage, true);
	configure(scenario, NEW_KEY, 2);
	scenario_do(scenario, "cut S1:3");
	assert_settles(scenario);
	assert_all_hold(scenario, OLD_KEY, 2);
	assert_non_null(watch_finding(scenario, "cannot_save"));
	storage_memory_set_full(storage, false);
	scenario_run_for(scenario, SECONDS(6));
	assert_all_hold(scenario, NEW_KEY, 2);
	assert_null(watch_finding(scenario, "cannot_save"));
	scenario_free(scenario);
}

TEST(a_host_that_missed_a_key_change_is_caught_up)
{
	struct scenario *scenario = keyed_fabric("fattree2 4 --spare 1", 2);

	scenario_do(scenario, "cut H3");
	configure(scenario, NEW_KEY, 2);
	assert_settles(scenario);
	manager_restart(watch_manager(scenario));
	scenario_do(scenario, "connect H3 S3:5");
	assert_settles_within(scenario, SECONDS(10));
	assert_all_hold(scenario, NEW_KEY, 2);
	scenario_free(scenario);
}

/* OpenSM leaves guid2mkey and neighbors, but no keyring. */
TEST(a_key_that_only_guid2mkey_holds_is_tried_on_a_moved_cable)
{
	struct scenario *scenario = keyed_fabric("fattree2 4 --spare 1", 2);
	struct manager *manager = watch_manager(scenario);
	struct storage *storage = manager->host.storage;

	manager_kill(manager);
	assert_true(storage->write(storage, KEYRING_FILE, KEYRING_FILE " 1\n", true, NULL));
	scenario_do(scenario, "connect H3 S3:5");
	configure(scenario, NEW_KEY, 2);
	manager_start(manager);
	assert_settles_within(scenario, SECONDS(10));
	assert_all_hold(scenario, NEW_KEY, 2);
	scenario_free(scenario);
}

TEST(a_standby_that_meets_a_changed_key_once_tries_it_first_on_every_port)
{
	struct scenario *scenario = keyed_fabric("fattree2 8", 2);
	struct manager *master = watch_manager(scenario);
	g_autofree char *before = keyed(OLD_KEY, 2), *after = keyed(NEW_KEY, 2);
	struct manager *standby = scenario_add(scenario, "H7", &(struct settings_texts){ before });

	manager_start(standby);
	scenario_run_for(scenario, SECONDS(2));
	manager_configure(standby, &(struct settings_texts){ after });
	manager_configure(master, &(struct settings_texts){ after });
	scenario_run_for(scenario, SECONDS(5));
	assert_all_hold(scenario, NEW_KEY, 2);
	assert_int_equal(sm_status(standby->sm).state, SM_STANDBY);
	sim_stats(scenario->sim)->key_violations = 0;
	manager_kill(master);
	assert_settles_within(scenario, SECONDS(3));
	assert_ptr_equal(scenario_master(scenario), standby);
	assert_int_equal(sim_stats(scenario->sim)->key_violations, 0);
	scenario_free(scenario);
}

TEST(checks_outrun_the_lease)
{
	struct scenario *scenario = watch_up(
		"fattree2 12",
		"m_key 7\nm_key_protection_level 2\nm_key_lease_period 4\nsweep_interval 0", NULL);
	struct sim_port *host = sim_port(scenario->sim, scenario_port(scenario, "H50"));

	host->lease_end_us = sim_now(scenario->sim) + SECONDS(4);
	scenario_run_for(scenario, MS(3900));
	assert_int_equal(host->lease_end_us, 0);
	assert_int_equal(host->info.m_key_lease_s, 4);
	scenario_free(scenario);
}

/* Another manager gave H3 the old key, while this one could not see it. */
static void open_unseen_port(const char *next_config)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	struct port_info *unseen = &sim_port(scenario->sim, scenario_port(scenario, "H3"))->info;

	scenario_do(scenario, "cut H3");
	scenario_start(scenario, NULL, NULL, NULL);
	for (unsigned turn = 0; turn < 3; turn++) {
		configure(scenario, turn == 1 ? 0x5ec1e709 : OLD_KEY, 2);
		assert_settles(scenario);
	}
	manager_configure(watch_manager(scenario), &(struct settings_texts){ next_config });
	assert_settles(scenario);
	sm_check(watch_manager(scenario)->sm, true);
	scenario_run_for(scenario, SECONDS(12));
	unseen->m_key = OLD_KEY;
	unseen->m_key_protection = 2;
	scenario_do(scenario, "restore all");
	assert_settles_within(scenario, SECONDS(10));
	assert_int_not_equal(unseen->m_key, OLD_KEY);
	scenario_free(scenario);
}

TEST(the_key_before_the_last_change_opens_a_port_that_was_never_seen)
{
	open_unseen_port("m_key 0x5ec1e702\nm_key_protection_level 2");
	open_unseen_port("m_key 0x5ec1e702\nm_key_protection_level 2\nm_key_per_port TRUE");
}

TEST(no_key_is_forgotten_while_a_device_gives_no_answer)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	struct port_info *mute = &sim_port(scenario->sim, scenario_port(scenario, "H3"))->info;

	scenario_do(scenario, "mute H3");
	scenario_start(scenario, NULL, NULL, NULL);
	for (uint64_t key = OLD_KEY; key < OLD_KEY + 3; key++) {
		configure(scenario, key, 2);
		scenario_run_for(scenario, SECONDS(12));
		sm_check(watch_manager(scenario)->sm, true);
		scenario_run_for(scenario, SECONDS(12));
	}
	mute->m_key = OLD_KEY;
	mute->m_key_protection = 2;
	scenario_do(scenario, "unmute H3");
	assert_settles_within(scenario, SECONDS(20));
	assert_all_hold(scenario, OLD_KEY + 2, 2);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restart_at_any_level_causes_no_violation),
		cmocka_unit_test(a_restart_with_a_new_key_finds_the_old_ones_stored),
		cmocka_unit_test(a_kill_at_every_step_of_a_key_change_locks_nobody_out),
		cmocka_unit_test(a_key_change_whose_reply_is_lost_is_finished_with_the_new_key),
		cmocka_unit_test(a_full_disk_keeps_the_old_key_until_there_is_room),
		cmocka_unit_test(a_host_that_missed_a_key_change_is_caught_up),
		cmocka_unit_test(a_key_that_only_guid2mkey_holds_is_tried_on_a_moved_cable),
		cmocka_unit_test(
			a_standby_that_meets_a_changed_key_once_tries_it_first_on_every_port),
		cmocka_unit_test(checks_outrun_the_lease),
		cmocka_unit_test(the_key_before_the_last_change_opens_a_port_that_was_never_seen),
		cmocka_unit_test(no_key_is_forgotten_while_a_device_gives_no_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
