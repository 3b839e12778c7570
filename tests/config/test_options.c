#include "config/options.h"
#include "support/texts.h"

static struct config *parsed(const char *text, char **said)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct config *config = config_new();

	if (!config_parse(config, "conf", text, notices, &error))
		fail_msg("%s", error->message);
	config_note_meaningless(config, notices);
	if (said)
		*said = texts_join(notices);
	return config;
}

static char *refusal(const char *text)
{
	g_autoptr(GError) error = NULL;
	struct config *config = config_new();
	bool accepted = config_parse(config, "conf", text, NULL, &error);

	config_free(config);
	return g_strdup(accepted ? "accepted" : error->message);
}

/* The machine's own config file stays out unless the words name another. */
static struct config *from_flags(const char *words, char *const *environment, GError **error)
{
	g_autofree char *line = g_strconcat("-F /dev/null ", words, NULL);
	g_auto(GStrv) arguments = g_strsplit(g_strstrip(line), " ", -1);

	return config_load(arguments, environment, NULL, error);
}

static char *changes_from_defaults(const struct config *config)
{
	g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(g_free);
	struct config *defaults = config_new();

	config_describe_changes(defaults, config, changes);
	config_free(defaults);
	return texts_join(changes);
}

TEST(typed_forms_mean_the_same)
{
	static const char *const forms[] = {
		"qos TRUE\nsm_priority 12\nlog_prefix a b\n",
		"\xef\xbb\xbfqos TRUE\r\n\r\nsm_priority 12\r\nlog_prefix a b",
		"  QOS\tyes # on\nSM-Priority = 0xC\nlog_prefix: \"a b\" # rail",
		"me@host:~$ cat opensm.conf\nqos=1\nsm_priority\u00a012\nlog_prefix 'a b'\n$ ",
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(forms); i++) {
		struct config *config = parsed(forms[i], NULL);
		g_autofree char *changes = changes_from_defaults(config);

		assert_string_equal(changes, "log_prefix: (null) -> a b\nsm_priority: 0 -> 12\n"
					     "qos: FALSE -> TRUE\n");
		config_free(config);
	}
}

TEST(bad_values_are_refused_with_line_and_allowed_values)
{
	static const char *const cases[][2] = {
		{ "\nsm_priority 99", "conf:2: sm_priority: '99' is not valid; allowed: 0 to 15" },
		{ "qos maybe", "TRUE or FALSE" },
		{ "lmc", "the value is missing" },
		{ "lmc -1", "0 to 7" },
		{ "sweep_interval 10s", "'10s' is not valid" },
		{ "sweep_interval 010", "leading 0" },
		{ "max_op_vls 0", "1 to 5" },
		{ "guid 0x11,all", "is not valid" },
		{ "allowed_sm_guids", "the value is missing" },
		{ "allowed_sm_guids 0x11,host", "up to 64 port GUIDs" },
		{ "\nm_key_per_port TRUE", "conf:2: m_key_per_port needs a secret" },
		{ "force_link_width 32", "0 to 31, or 255" },
		{ "part_enforce none", "both, in, out, off" },
		{ "partition_config_file", "the value is missing" },
		{ "qos_sl2vl 0,1,16", "up to 16 VLs" },
		{ "qos_sl2vl 0,,1", "up to 16 VLs" },
		{ "qos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0", "up to 16 VLs" },
		{ "qos_ca_vlarb_low 0:256", "weight 0 to 255" },
		{ "qos_vlarb_high 4", "pairs VL:weight" },
		{ "cc_cct 4:1", "3:16383" },
		{ "cc_ca_cong_setting_ccti_min 16 1", "an SL from 0 to 15" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *message = refusal(cases[i][0]);

		assert_contains(message, cases[i][1]);
	}
}

TEST(lists_and_masks_are_parsed)
{
	struct config *config = parsed("qos_swe_vlarb_low 1:64, 2:0x80,\nqos_sl2vl 3,15\n"
				       "cc_sw_cong_setting_victim_mask 0x1fe\ncc_cct 0:0,3:900\n"
				       "cc_ca_cong_setting_ccti_timer 2 700\nfdr10 255\n"
				       "no_partition_enforcement TRUE\npart_enforce both",
				       NULL);

	assert_int_equal(config->qos_options[QOS_SWE].vlarb_low.count, 2);
	assert_int_equal(config->qos_options[QOS_SWE].vlarb_low.entries[1].weight, 128);
	assert_int_equal(config->qos_options[QOS_ANY].sl2vl.vls[1], 15);
	assert_memory_equal(config->cc_sw_cong_setting_victim_mask + 29, "\x00\x01\xfe", 3);
	assert_int_equal(config->cc_cct.entries[1].multiplier, 900);
	assert_int_equal(config->cc_ca_cong_setting_ccti_timer[2], 700);
	assert_int_equal(config->fdr10, 1);
	assert_int_equal(config->part_enforce, PART_ENFORCE_OFF);
	config_free(config);
}

TEST(a_slip_in_a_guarding_key_stops_the_start)
{
	static const char *const slips[] = {
		"partition_config_fiel x", "partitions_config_file x",
		"partition_file x",	   "Pconfig x",
		"part_enforc both",	   "mkey 0x1",
		"m_key_protection 2",	   "sm_kye 0x1",
		"allow_both_pkey TRUE",	   "allowed_sm_guid 0x1",
		"sa_enhanced_trust TRUE",  "\xe2\x80\x8bm_key 0x1",
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(slips); i++) {
		g_autofree char *message = refusal(slips[i]);

		assert_contains(message, "guards isolation or access");
	}
}

TEST(other_unknown_keys_give_one_summary)
{
	g_autoptr(GString) text = g_string_new("vs_key_lease_period 60\nsharp_enabled 0\n"
					       "ar_mode 3\nsweep_intervall 5\n");
	g_autofree char *said = NULL;

	for (unsigned i = 0; i < 196; i++)
		g_string_append_printf(text, "hm_setting_%u 1\n", i);
	config_free(parsed(text->str, &said));
	assert_contains(said,
			"200 unknown keys have no effect: sweep_intervall (line 4; did you "
			"mean sweep_interval?), vs_key_lease_period (in use), ar_mode (in use)");
	assert_contains(said, "adaptive routing");
	assert_null(strstr(said, "SHARP"));
	assert_true(strlen(said) < 500);
}

TEST(meaningless_keys_are_mentioned_only_when_changed)
{
	g_autofree char *quiet = NULL, *said = NULL;

	config_free(parsed("event_plugin_name (null)", &quiet));
	config_free(parsed("event_plugin_name x\nlmc 1\nlmc 2", &said));
	assert_string_equal(quiet, "");
	assert_contains(said, "event_plugin_name has no effect");
	assert_contains(said, "conf:3: lmc was also set on line 2");
}

TEST(secrets_reach_no_message)
{
	static const char *const texts[] = { "m_key 0x5ec2e7z", "m_key0x5ec2e7", "0x5ec2e7",
					     "lmc 1 sa_key 0x5ec2e7", "cc_key 0x5ec2e7" };
	static const char *const flags[] = { "--smkey 5ec2e7z", "--smkeyy=0x5ec2e7", "0x5ec2e7" };

	for (unsigned i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autofree char *message = refusal(texts[i]);
		g_autofree char *said = NULL, *changes = NULL;

		if (strcmp(message, "accepted") == 0) {
			struct config *config = parsed(texts[i], &said);

			changes = changes_from_defaults(config);
			config_free(config);
		}

		g_autofree char *all = g_strconcat(message, said, changes, NULL);

		assert_null(strstr(all, "ec2e7"));
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(flags); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(from_flags(flags[i], NULL, &error));
		assert_null(strstr(error->message, "ec2e7"));
	}
}

TEST(flags_have_opensms_spellings)
{
	static const char *const cases[][2] = {
		{ "-g 2c90300000010", "guid: 0x0000000000000000 -> 0x0002c90300000010\n" },
		{ "-l2", "lmc: 0 -> 2\n" },
		{ "-priority 3", "sm_priority: 0 -> 3\n" },
		{ "--prio=3", "sm_priority: 0 -> 3\n" },
		{ "-d2", "force_log_flush: FALSE -> TRUE\n" },
		{ "-d 0 -d10", "ignore_other_sm: FALSE -> TRUE\n" },
		{ "-v -v", "log_flags: 0x03 -> 0x0f\n" },
		{ "-D 0x43", "log_flags: 0x03 -> 0x43\n" },
		{ "-V", "log_flags: 0x03 -> 0xff\nforce_log_flush: FALSE -> TRUE\n" },
		{ "-e", "accum_log_file: TRUE -> FALSE\n" },
		{ "-WQ", "allow_both_pkeys: FALSE -> TRUE\nqos: FALSE -> TRUE\n" },
		{ "-N -Z in", "part_enforce: both -> in\n" },
		{ "--dimn_ports_file x", "port_search_ordering_file: (null) -> x\n" },
		{ "-n 4", "max_wire_smps: (not set) -> 4\n" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct config *config = from_flags(cases[i][0], NULL, NULL);

		assert_non_null(config);

		g_autofree char *changes = changes_from_defaults(config);

		assert_string_equal(changes, cases[i][1]);
		config_free(config);
	}
}

TEST(bad_flags_are_usage_errors)
{
	static const char *const cases[][2] = {
		{ "-l 9", "--lmc: '9' is not valid; allowed: 0 to 7" },
		{ "--frobnicate", "unknown or ambiguous option '--frobnicate'" },
		{ "-o -l", "a value must follow '-l'" },
		{ "start", "unexpected argument 'start'" },
		{ "-d7", "0 to 3" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(from_flags(cases[i][0], NULL, &error));
		assert_true(g_error_matches(error, CONFIG_USAGE_ERROR, 0));
		assert_contains(error->message, cases[i][1]);
	}
}

TEST(flags_override_the_environment_which_overrides_the_file)
{
	char *const environment[] = { "OSM_TMP_DIR=/env", "OSM_CACHE_DIR=/cache", NULL };
	char *folder = scratch_new();
	g_autofree char *first = g_strdup_printf("-l 2 -F %s/conf", folder);
	g_autofree char *second = g_strconcat("--dump_files_dir /flag ", first, NULL);
	g_autoptr(GError) error = NULL;

	assert_null(from_flags(first, environment, &error));
	assert_contains(error->message, "No such file");
	scratch_write(folder, "conf", "lmc 1\nsm_sl 3\ndump_files_dir /file\n");

	struct config *plain = from_flags(first, environment, NULL);
	struct config *flagged = from_flags(second, environment, NULL);

	assert_int_equal(plain->lmc, 2);
	assert_int_equal(plain->sm_sl, 3);
	assert_string_equal(plain->cache_dir, "/cache");
	assert_string_equal(plain->dump_files_dir, "/env");
	assert_string_equal(flagged->dump_files_dir, "/flag");
	config_free(plain);
	config_free(flagged);
	scratch_remove(folder);
}

TEST(a_written_file_behaves_like_the_original)
{
	struct config *original = parsed("polling_retry_number 4\nm_key 0x77\nlog_prefix \"a #1\"\n"
					 "qos_rtr_sl2vl 1,2\ncc_ca_cong_setting_ccti_min 5 9\n"
					 "max_smps_per_device 7\nallowed_sm_guids 0",
					 NULL);
	g_autofree char *written = config_format(original);
	g_autofree char *said = NULL;
	struct config *again = parsed(written, &said);

	for (unsigned i = 0; i < option_count; i++)
		assert_true(option_equal(&option_rows[i], original, again));
	assert_string_equal(said, "");
	assert_true(config_is_set(again, "polling_retry_number"));
	assert_false(config_is_set(again, "sminfo_polling_timeout"));
	assert_false(config_is_set(again, "max_wire_smps"));
	config_free(original);
	config_free(again);

	again = parsed("max_wire_smps 8 # not set", NULL);
	assert_true(config_is_set(again, "max_wire_smps"));
	config_free(again);
}

TEST(defaults_that_turn_the_quick_failover_off_are_pointed_out)
{
	g_autofree char *pinned = NULL, *chosen = NULL;

	config_free(parsed("max_wire_smps 32\nsminfo_polling_timeout 10000\npolling_retry_number 4",
			   &pinned));
	assert_non_null(strstr(pinned, "sets sminfo_polling_timeout, polling_retry_number to"));
	config_free(parsed("sminfo_polling_timeout 2000\npolling_retry_number 4", &chosen));
	assert_string_equal(chosen, "");
}

TEST(every_row_fits_its_member_and_is_documented)
{
	g_autofree char *manual = scratch_read("../docs", "configuration.md");
	unsigned opensm_keys = 0;

	for (const struct option_row *row = option_rows; row < option_rows + option_count; row++) {
		g_autofree char *quoted = g_strdup_printf("`%s`", row->key);

		if (row->kind == OPTION_NUMBER && row->size < sizeof(uint64_t))
			assert_true(row->max < BIT(8 * row->size));
		if (row->traits & OPTION_FLAG_ONLY)
			continue;
		opensm_keys += !(row->traits & (OPTION_OWN | OPTION_NVIDIA));
		if (!strstr(manual, quoted))
			fail_msg("docs/configuration.md lacks %s", quoted);
	}
	assert_int_equal(opensm_keys, 160);
}

TEST(a_text_with_both_kinds_of_quote_is_written_so_that_it_reads_back)
{
	struct config *config = config_new(), *again = config_new();

	assert_true(config_parse(config, "typed", "log_prefix \"rail A's\n", NULL, NULL));

	g_autofree char *written = config_format(config);

	assert_true(config_parse(again, "written", written, NULL, NULL));
	assert_string_equal(again->log_prefix, "\"rail A's");
	config_free(config);
	config_free(again);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(typed_forms_mean_the_same),
		cmocka_unit_test(bad_values_are_refused_with_line_and_allowed_values),
		cmocka_unit_test(lists_and_masks_are_parsed),
		cmocka_unit_test(a_slip_in_a_guarding_key_stops_the_start),
		cmocka_unit_test(other_unknown_keys_give_one_summary),
		cmocka_unit_test(meaningless_keys_are_mentioned_only_when_changed),
		cmocka_unit_test(secrets_reach_no_message),
		cmocka_unit_test(flags_have_opensms_spellings),
		cmocka_unit_test(bad_flags_are_usage_errors),
		cmocka_unit_test(flags_override_the_environment_which_overrides_the_file),
		cmocka_unit_test(a_written_file_behaves_like_the_original),
		cmocka_unit_test(defaults_that_turn_the_quick_failover_off_are_pointed_out),
		cmocka_unit_test(every_row_fits_its_member_and_is_documented),
		cmocka_unit_test(a_text_with_both_kinds_of_quote_is_written_so_that_it_reads_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
