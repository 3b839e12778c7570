/* Loading as a whole, from real files: what a start and a reload do with each kind of fault. */
#include "settings/settings.h"
#include "settings/stored.h"
#include "state/storage.h"
#include "support/texts.h"

#define TENANTS "Default=0x7fff, ipoib: ALL, SELF=full;\nblue=5: 0x10=full;\n"
#define QOS_POLICY "qos-ulps\ndefault: 1\nend-qos-ulps\n"

struct site {
	char *folder;
	struct storage *storage;
	struct settings *running;
	char *said; /* the notices of the last start or reload, and its error */
};

static void configure(const struct site *site, const char *more)
{
	g_autofree char *text =
		g_strdup_printf("partition_config_file %s/p.conf\nqos_policy_file %s/q.conf\n"
				"prefix_routes_file (null)\n%s\n",
				site->folder, site->folder, more);

	scratch_write(site->folder, "opensm.conf", text);
}

static int open_site(void **state)
{
	struct site *site = *state = g_new0(struct site, 1);

	site->folder = scratch_new();
	site->storage = storage_new_memory();
	configure(site, "");
	return 0;
}

static int close_site(void **state)
{
	struct site *site = *state;

	settings_unref(site->running);
	storage_free(site->storage);
	scratch_remove(site->folder);
	g_free(site->said);
	g_free(site);
	return 0;
}

static bool adopt(struct site *site, struct settings *settings, GPtrArray *notices, GError *error)
{
	assert_true(!settings != !error);
	if (error)
		g_ptr_array_add(notices, g_strdup(error->message));
	g_free(site->said);
	site->said = texts_join(notices);
	if (settings) {
		settings_unref(site->running);
		site->running = settings;
	}
	return settings;
}

static bool start_with(struct site *site, char *flag)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *path = g_build_filename(site->folder, "opensm.conf", NULL);
	g_autoptr(GError) error = NULL;
	struct config *config =
		config_load((char *[]){ "-F", path, flag, NULL }, NULL, notices, &error);
	struct settings *settings =
		config ? settings_load(config, site->storage, notices, &error) : NULL;

	return adopt(site, settings, notices, error);
}

static bool start(struct site *site)
{
	return start_with(site, NULL);
}

static bool reload(struct site *site)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct settings *settings = settings_reload(site->running, site->storage, notices, &error);

	return adopt(site, settings, notices, error);
}

static bool has_blue(const struct site *site)
{
	return partitions_find(site->running->policy->partitions, 5);
}

static void a_first_start_with_no_rule_is_open_with_one_notice(void **state)
{
	struct site *site = *state;

	for (unsigned i = 0; i < 2; i++) {
		assert_true(start(site));
		assert_null(site->running->fallback);
		assert_contains(site->said, "all ports are full members");
		assert_string_equal(strchr(site->said, '\n'), "\n");
		scratch_write(site->folder, "p.conf", "# to do\n");
	}
}

static void a_broken_file_stops_a_start_that_has_no_rules_to_go_back_to(void **state)
{
	struct site *site = *state;

	scratch_write(site->folder, "p.conf", "blue=5: 0x10");
	assert_false(start(site));
	assert_contains(site->said, "p.conf:1: missing ';'");
	scratch_write(site->folder, "p.conf", NULL);
	assert_true(start(site));
	scratch_write(site->folder, "p.conf", "blue=5: 0x10");
	assert_false(start(site));
}

static void the_last_good_policy_outlives_every_fault(void **state)
{
	static const char *const faults[][2] = {
		{ "Default=0x7fff: ALL\nblue=5: 0x10;", "p.conf:1: missing ';'" },
		{ "\nblue=5: 0x1O;", "p.conf:2: '0x1O' is not valid" },
		{ "", "p.conf holds no rule" },
		{ "# blue=5: 0x10;\n;", "p.conf holds no rule" },
		{ NULL, "p.conf does not exist" },
	};
	struct site *site = *state;

	scratch_write(site->folder, "p.conf", TENANTS);
	assert_true(start(site));
	for (unsigned i = 0; i < G_N_ELEMENTS(faults); i++) {
		scratch_write(site->folder, "p.conf", faults[i][0]);
		assert_false(reload(site));
		assert_contains(site->said, faults[i][1]);
		assert_contains(site->said, PARTITIONS_OPEN_RULE);
		assert_true(start(site));
		assert_true(has_blue(site));
		assert_contains(site->running->fallback, faults[i][1]);
		assert_contains(site->running->fallback, PARTITIONS_OPEN_RULE);
	}

	scratch_write(site->folder, "p.conf", PARTITIONS_OPEN_RULE);
	assert_true(reload(site));
	assert_null(site->running->fallback);
	assert_false(has_blue(site));
}

static void losing_the_key_or_the_config_file_opens_nothing(void **state)
{
	struct site *site = *state;

	scratch_write(site->folder, "p.conf", TENANTS);
	assert_true(start(site));
	scratch_write(site->folder, "opensm.conf", NULL);
	assert_false(reload(site));
	configure(site, "partition_config_file (null)");
	assert_false(reload(site));
	assert_true(start(site));
	assert_true(has_blue(site));
}

static void a_fault_in_one_file_holds_back_all(void **state)
{
	struct site *site = *state;

	configure(site, "qos TRUE");
	scratch_write(site->folder, "p.conf", TENANTS);
	scratch_write(site->folder, "q.conf", QOS_POLICY);
	assert_true(start(site));
	scratch_write(site->folder, "p.conf", PARTITIONS_OPEN_RULE);
	scratch_write(site->folder, "q.conf", NULL);
	assert_false(reload(site));
	assert_contains(site->said, "set qos_policy_file (null)");
	assert_true(start(site));
	assert_true(has_blue(site));
	assert_int_equal(qos_policy_sls(site->running->policy->qos), BIT(1));

	configure(site, "qos TRUE\nqos_policy_file (null)\nrouting_engine ftre");
	assert_false(reload(site));
	assert_contains(site->said, "ftre");
	scratch_write(site->folder, "p.conf", NULL);
	configure(site, "");
	assert_true(start(site));
	assert_true(has_blue(site));
}

static void a_damaged_store_never_opens_the_fabric(void **state)
{
	struct site *site = *state;

	scratch_write(site->folder, "p.conf", TENANTS);
	assert_true(start(site));

	g_autofree char *stored = site->storage->read(site->storage, STORED_POLICY_FILE, NULL);

	scratch_write(site->folder, "p.conf", "");
	for (size_t length = strlen(stored); length--;) {
		stored[length] = '\0';
		site->storage->write(site->storage, STORED_POLICY_FILE, stored, true, NULL);
		assert_false(start(site));
	}
	scratch_write(site->folder, "p.conf", TENANTS);
	assert_true(start(site));
}

static void a_dry_run_stores_nothing_and_a_full_disk_is_a_warning(void **state)
{
	struct site *site = *state;

	scratch_write(site->folder, "p.conf", TENANTS);
	assert_true(start_with(site, "--dry-run"));
	assert_true(reload(site));
	assert_null(site->storage->read(site->storage, STORED_POLICY_FILE, NULL));
	storage_memory_set_full(site->storage, true);
	assert_true(start(site));
	assert_contains(site->said, "could not be stored");
	assert_true(site->running->unstored);
	storage_memory_set_full(site->storage, false);
	assert_true(reload(site));
	assert_false(site->running->unstored);
	assert_true(storage_memory_is_secret(site->storage, STORED_POLICY_FILE));
}

static void a_reload_says_what_changed_and_what_must_wait(void **state)
{
	struct site *site = *state;

	configure(site, "frobnicate 1");
	assert_true(start_with(site, "-p7"));

	struct settings *before = settings_ref(site->running);

	configure(site, "frobnicate 1\nguid 0x9\nsweep_interval 3\nm_key 0x5ec\nsm_priority 1");
	scratch_write(site->folder, "p.conf", "Default=0x7fff, ipoib: ALL=full; blue=5:;");
	assert_true(reload(site));

	g_autoptr(GPtrArray) changes = settings_changes(before, site->running);
	g_autofree char *changed = texts_join(changes);

	settings_unref(before);
	assert_string_equal(site->said, "guid changed, but needs a restart to take effect\n");
	assert_string_equal(changed, "m_key changed\nsweep_interval: 10 -> 3\n"
				     "partition 'blue' (0x0005): added\n");
}

TEST(settings_that_cancel_each_other_give_a_warning)
{
	static const struct {
		struct settings_texts texts;
		const char *warning;
	} cases[] = {
		{ { "qos TRUE\nqos_sl2vl 0,1,15", "a=1, sl=1: ALL;", QOS_POLICY }, NULL },
		{ { "", "", QOS_POLICY }, "qos-policy.conf has no effect while qos is FALSE" },
		{ { "qos_ca_sl2vl 0" }, "qos_ca_sl2vl and the other" },
		{ { "", "a=1, sl=2: ALL;" }, "sl= has no effect" },
		{ { "qos TRUE\nqos_swe_sl2vl 0,15", "", QOS_POLICY },
		  "SL 1 is in use but mapped to VL15, which drops it, on switch ports" },
		{ { "qos TRUE\nqos_ca_vlarb_low 1:4", "a=1, sl=2: ALL;" },
		  "SL 2 is in use but its" },
		{ { "", "a=1: ALL=both;" }, "allow_both_pkeys is FALSE" },
		{ { "part_enforce off", "a=1: ALL;" }, "part_enforce is off" },
		{ { "m_key_protection_level 2" }, "m_key is 0" },
		{ { "m_key 1\nm_key_lease_period 10" }, "can run out" },
		{ { "cc_cct 0:1" }, "congestion_control is FALSE" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct settings *settings = settings_from_texts(&cases[i].texts, NULL, NULL);

		assert_int_equal(settings->warnings->len, cases[i].warning != NULL);
		if (cases[i].warning)
			assert_contains(settings->warnings->pdata[0], cases[i].warning);
		settings_unref(settings);
	}
}

#define SITE_TEST(name) cmocka_unit_test_setup_teardown(name, open_site, close_site)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(a_first_start_with_no_rule_is_open_with_one_notice),
		SITE_TEST(a_broken_file_stops_a_start_that_has_no_rules_to_go_back_to),
		SITE_TEST(the_last_good_policy_outlives_every_fault),
		SITE_TEST(losing_the_key_or_the_config_file_opens_nothing),
		SITE_TEST(a_fault_in_one_file_holds_back_all),
		SITE_TEST(a_damaged_store_never_opens_the_fabric),
		SITE_TEST(a_dry_run_stores_nothing_and_a_full_disk_is_a_warning),
		SITE_TEST(a_reload_says_what_changed_and_what_must_wait),
		cmocka_unit_test(settings_that_cancel_each_other_give_a_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
