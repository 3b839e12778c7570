/* The core never waits for the disk, and never touches it. */
#include "support/rivals.h"
#include "support/stage.h"

#define FABRIC "fattree2 4"

enum { CACHE_FILES = 10 };

TEST(saves_do_not_pile_up_on_a_stalled_disk)
{
	struct stage *stage = stage_new(FABRIC " --spare 1");
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);

	manager->job_us[JOB_DISK] = SECONDS(3600);
	for (unsigned i = 0; i < 100; i++) {
		scenario_do(stage->scenario, "add new%u S1:5", i);
		scenario_run_for(stage->scenario, SECONDS(1));
		assert_int_equal(stage_port(stage, "S1:5")->info.state, LINK_ACTIVE);
		sim_disconnect(stage->sim, scenario_port(stage->scenario, "S1:5"));
		scenario_run_for(stage->scenario, SECONDS(61));
	}
	assert_in_range(manager->jobs[JOB_DISK].length, 0, CACHE_FILES);
	stage_free(stage);
}

TEST(requests_are_served_while_the_disk_is_stalled)
{
	struct stage *stage = stage_new(FABRIC " --spare 1");
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);

	manager->job_us[JOB_DISK] = SECONDS(3600);
	scenario_do(stage->scenario, "add new S1:5");
	scenario_run_for(stage->scenario, SECONDS(1));
	assert_int_not_equal(manager->jobs[JOB_DISK].length, 0);

	uint64_t ticket = sm_reroute(manager->sm);

	scenario_run_for(stage->scenario, SECONDS(10));
	assert_true(sm_status(manager->sm).served >= ticket);
	stage_free(stage);
}

struct watched_disk {
	struct storage storage;
	struct storage *below;
	const struct manager *manager;
	unsigned reads_by_core, reads_by_jobs;
};

static char *read_watched(struct storage *storage, const char *name, GError **error)
{
	struct watched_disk *disk = (struct watched_disk *)storage;

	if (disk->manager->sm)
		++*(disk->manager->in_job ? &disk->reads_by_jobs : &disk->reads_by_core);
	return disk->below->read(disk->below, name, error);
}

static bool write_watched(struct storage *storage, const char *name, const char *text, bool secret,
			  GError **error)
{
	struct watched_disk *disk = (struct watched_disk *)storage;

	assert_true(disk->manager->in_job);
	return disk->below->write(disk->below, name, text, secret, error);
}

TEST(a_takeover_reads_guid2lid_in_a_job)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = stage_bring_up(stage, "H0", NULL, NULL);
	struct manager *standby = scenario_add(
		stage->scenario, "H7", &(struct settings_texts){ "honor_guid2lid_file TRUE" });
	struct watched_disk disk = { { .read = read_watched, .write = write_watched },
				     standby->host.storage,
				     standby };

	standby->host.storage = &disk.storage;
	manager_start(standby);
	scenario_run_for(stage->scenario, SECONDS(2));
	manager_kill(master);
	assert_rules(standby);
	manager_kill(standby);
	standby->host.storage = disk.below;
	assert_int_equal(disk.reads_by_core, 0);
	assert_int_not_equal(disk.reads_by_jobs, 0);
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saves_do_not_pile_up_on_a_stalled_disk),
		cmocka_unit_test(requests_are_served_while_the_disk_is_stalled),
		cmocka_unit_test(a_takeover_reads_guid2lid_in_a_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
