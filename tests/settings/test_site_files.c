/* Files as sites really have them: those of tests/cases, Red Hat's folder, and NVIDIA's keys. */
#include "config/routing/lists.h"
#include "config/security.h"
#include "settings/hardening.h"
#include "settings/routing.h"
#include "settings/settings.h"
#include "support/texts.h"

struct loaded {
	struct settings *settings; /* NULL if it was refused */
	char *said;		   /* the notices and warnings, or the error */
};

static void loaded_clear(struct loaded *loaded)
{
	settings_unref(loaded->settings);
	g_free(loaded->said);
}

#define AUTO_LOADED __attribute__((cleanup(loaded_clear))) struct loaded

static struct loaded outcome(struct settings *settings, GPtrArray *notices, const GError *error)
{
	if (!settings)
		return (struct loaded){ NULL, g_strdup(error->message) };
	for (unsigned i = 0; i < settings->warnings->len; i++)
		g_ptr_array_add(notices, g_strdup(settings->warnings->pdata[i]));
	return (struct loaded){ settings, texts_join(notices) };
}

static struct loaded load_from(const char *etc_dir, const char *flags)
{
	g_autofree char *variable = g_strconcat("WEFT_ETC_DIR=", etc_dir, NULL);
	g_auto(GStrv) arguments = g_strsplit(flags, " ", -1);
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct config *config =
		config_load(arguments, (char *[]){ variable, NULL }, notices, &error);
	struct settings *settings = config ? settings_load(config, NULL, notices, &error) : NULL;

	return outcome(settings, notices, error);
}

static struct loaded load(const char *flags)
{
	return load_from("/nonexistent", flags);
}

static struct loaded load_texts(const char *config, const char *partitions)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct settings *settings = settings_from_texts(
		&(struct settings_texts){ config, partitions }, notices, &error);

	return outcome(settings, notices, error);
}

static const struct settings *accepted(const struct loaded *loaded)
{
	if (!loaded->settings)
		g_error("%s", loaded->said);
	return loaded->settings;
}

/* An enum membership, or 0. */
static unsigned membership(const struct loaded *loaded, uint64_t guid, uint16_t pkey)
{
	g_autoptr(GArray) grants = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));

	partitions_of_port(accepted(loaded)->policy->partitions,
			   &(struct policy_port){ guid, NODE_ADAPTER }, grants);
	for (unsigned i = 0; i < grants->len; i++)
		if (g_array_index(grants, struct partition_grant, i).pkey == pkey)
			return g_array_index(grants, struct partition_grant, i).membership;
	return 0;
}

#define H1 UINT64_C(0x0002c90300000021)
#define H3 UINT64_C(0x0002c90300000041)

TEST(red_hats_folder_is_found)
{
	char *etc = scratch_new();
	g_autofree char *rdma = g_build_filename(etc, "rdma", NULL);
	g_autofree char *opensm = g_build_filename(etc, "opensm", NULL);

	g_mkdir_with_parents(rdma, 0755);
	g_mkdir_with_parents(opensm, 0755);
	scratch_write(rdma, "opensm.conf", "subnet_prefix 0xfe80000000000007\n");
	scratch_write(rdma, "partitions.conf", "blue=5 : ALL=full ;\n");

	AUTO_LOADED alone = load_from(etc, "");

	assert_int_equal(membership(&alone, H1, 5), MEMBER_FULL);
	assert_int_equal(alone.settings->config->subnet_prefix, 0xfe80000000000007);
	assert_string_equal(alone.said, "");

	scratch_write(opensm, "partitions.conf", "red=6 : ALL=full ;\n");

	AUTO_LOADED both = load_from(etc, "");
	AUTO_LOADED named = load_from(etc, "-F /dev/null -P cases/none-member.partitions");

	assert_int_equal(membership(&both, H1, 5), 0);
	assert_int_equal(membership(&both, H1, 6), MEMBER_FULL);
	assert_contains(both.said, "rdma/opensm.conf is not read, because");
	assert_string_equal(named.said, "");
	scratch_remove(etc);
}

TEST(values_that_nvidias_manager_takes_give_a_notice)
{
	AUTO_LOADED vls = load("-F cases/op-vls-8.conf");
	AUTO_LOADED guids = load("-F cases/two-guids.conf");
	AUTO_LOADED flag = load("-g 2c90300000011,2c90300000012");
	AUTO_LOADED engine = load("-F cases/nvidia-engine.conf");

	assert_contains(vls.said, "op-vls-8.conf:1: max_op_vls 8 is taken as 5");
	assert_int_equal(vls.settings->config->max_op_vls, 5);
	assert_contains(guids.said, "uses only the first");
	assert_int_equal(guids.settings->config->guid, 0x0002c90300000011);
	assert_contains(flag.said, "uses only the first");
	assert_int_equal(flag.settings->config->guid, 0x0002c90300000011);
	assert_contains(engine.said, "ar_torus means auto");
	assert_int_equal(engine.settings->routing->engines[0], ENGINE_AUTO);
	assert_int_equal(engine.settings->routing->engines[1], ENGINE_UPDN);
}

TEST(ranges_and_none_are_members)
{
	AUTO_LOADED range = load("-P cases/guid-range.partitions");
	AUTO_LOADED none = load("-P cases/none-member.partitions");
	AUTO_LOADED backwards = load_texts(NULL, "a=1 : 0x20-0x10 ;");
	AUTO_LOADED huge = load_texts(NULL, "a=1 : 0x1-0xffffffffffffffff ;");

	for (uint64_t guid = H1 - 1; guid <= H3 + 1; guid++)
		assert_int_equal(membership(&range, guid, 0x10),
				 guid >= H1 && guid <= H3 ? MEMBER_FULL : 0);
	assert_int_equal(membership(&none, H1, 5), 0);
	assert_non_null(partitions_find(none.settings->policy->partitions, 5));
	assert_contains(backwards.said, "ends before it begins");
	assert_contains(huge.said, "may hold 1048576 GUIDs");
}

TEST(the_last_semicolon_may_be_missing_from_a_whole_line)
{
	static const char *const cut_short[] = { "a=1 : ALL=f", "a=1 : 0x10,\n", "a=1, ipoib\n" };
	AUTO_LOADED ended = load("-P cases/no-last-semicolon.partitions");

	assert_int_equal(membership(&ended, H1, PKEY_DEFAULT), MEMBER_FULL);
	assert_contains(ended.said, "partitions:1: the last partition lacks its ';'");
	for (unsigned i = 0; i < G_N_ELEMENTS(cut_short); i++) {
		AUTO_LOADED cut = load_texts(NULL, cut_short[i]);

		assert_null(cut.settings);
	}
}

TEST(a_name_never_widens_a_partition_in_silence)
{
	AUTO_LOADED keyless = load("-P cases/keyless-default.partitions");
	AUTO_LOADED merged = load_texts(NULL, "blue=0x200 : 0x10;\nred=0x200 : 0x20;\nred : 0x30;");
	AUTO_LOADED repeated =
		load_texts(NULL, "all=0x7fff : 0x10;\nall=0xffff : 0x20;\n0x7fff : 0x30;");

	assert_int_equal(membership(&keyless, H1, PKEY_DEFAULT), MEMBER_LIMITED);
	assert_int_equal(membership(&keyless, H1, 1), MEMBER_FULL);
	assert_int_equal(keyless.settings->warnings->len, 1);
	assert_contains(keyless.said, "'default' is a partition of its own");
	assert_int_equal(membership(&merged, 0x20, 0x200), MEMBER_LIMITED);
	assert_int_equal(membership(&merged, 0x30, 0x200), 0);
	assert_contains(merged.said, "conf:2: 'red' has the P_Key 0x0200 of 'blue' on line 1");
	assert_string_equal(repeated.said, "");
}

TEST(only_rank_0_is_a_root_and_no_word_is_dropped_in_silence)
{
	char *folder = scratch_new();
	g_autofree char *flags = g_strdup_printf(
		"-u %s/hosts -R torus-2QoS --torus_config %s/torus", folder, folder);

	scratch_write(folder, "hosts", "0x10 # one\n0x20 node two\n0x30 3\n");
	scratch_write(folder, "torus", "torus 3 1 1 5\nxp_link 0x10 0x20\n");

	AUTO_LOADED ranked = load("-a cases/ranked.roots");
	AUTO_LOADED wordy = load(flags);

	assert_int_equal(g_hash_table_size(ranked.settings->routing->roots), 2);
	assert_int_equal(guid_map_get(ranked.settings->routing->roots, 0x0002c90200000060), 1);
	assert_int_equal(g_hash_table_size(wordy.settings->routing->compute_nodes), 3);
	assert_contains(wordy.said, "hosts:2: what follows the GUID is ignored");
	assert_contains(wordy.said, "torus:1: the line's words after the first 4 are ignored");
	scratch_remove(folder);
}

TEST(a_guard_that_weft_lacks_stops_the_start_only_while_it_is_on)
{
	static const char *const cases[][2] = {
		{ "tenants_policy_enabled TRUE", "tenants_policy_enabled FALSE" },
		{ "Topo-Config-Enabled = yes", "topo_config_enabled 0 # TRUE" },
		{ "vs_key_enable 2", "vs_key_enable 1" },
		{ "service_name2key_map_file /x", "service_name2key_map_file (null)" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		AUTO_LOADED on = load_texts(cases[i][0], NULL);
		AUTO_LOADED off = load_texts(cases[i][1], NULL);

		assert_null(on.settings);
		assert_contains(on.said, "is switched on, but Weft does not implement it");
		assert_non_null(off.settings);
		assert_contains(off.said, "(off)");
	}
}

TEST(a_ports_key_never_changes_between_versions)
{
	/* From Python's hmac module. */
	assert_int_equal(m_key_derive(0x0123456789abcdef, H1), 0x0ce2bd46cb36981d);
}

TEST(a_manager_is_trusted_by_the_list_or_else_by_a_secret_key)
{
	AUTO_LOADED plain = load_texts(NULL, NULL);
	AUTO_LOADED keyed = load_texts("sm_key 0x77", NULL);
	AUTO_LOADED listed = load_texts("sm_key 0x77\nallowed_sm_guids 0x10, 0x20", NULL);
	AUTO_LOADED nobody = load_texts("allowed_sm_guids 0", NULL);

	assert_true(config_allows_sm(plain.settings->config, 0x10));
	assert_false(config_trusts_sm(plain.settings->config, 0x10, 1));
	assert_true(config_trusts_sm(keyed.settings->config, 0x10, 0x77));
	assert_false(config_trusts_sm(keyed.settings->config, 0x10, 0));
	assert_true(config_trusts_sm(listed.settings->config, 0x20, 0));
	assert_false(config_trusts_sm(listed.settings->config, 0x30, 0x77));
	assert_false(config_allows_sm(nobody.settings->config, 0x10));
}

/* Appends a gap's lines, with a value of its own for each word that stands for a choice. */
static void close_gap(const struct hardening_gap *gap, GString *config, GString *partitions)
{
	g_autofree char *key = g_strdup_printf("0x12345678%08x", g_str_hash(gap->id));

	if (gap->in_partitions)
		g_string_assign(partitions, gap->lines);
	else
		g_string_append_printf(config, "%s\n", gap->lines);
	g_string_replace(config, "0xRANDOM_16_DIGITS", key, 0);
	g_string_replace(config, "PORT_GUID_OF_EACH_MANAGER", "0x11,0x21", 0);
}

TEST(the_lines_of_each_gap_close_it)
{
	g_autoptr(GString) partitions = g_string_new("");
	g_autoptr(GString) config =
		g_string_new("m_key_lease_period 60\nno_partition_enforcement "
			     "TRUE\nsa_check_sgid_spoofing FALSE\n"
			     "sa_allow_proxy TRUE\nsa_port_max_services 0\nsa_port_max_rate 0\n");
	AUTO_LOADED open = load_texts(config->str, partitions->str);
	g_autoptr(GPtrArray) gaps = hardening_gaps(accepted(&open)->config, open.settings->policy);

	assert_int_equal(gaps->len, 15);
	for (unsigned i = 0; i < gaps->len; i++) {
		close_gap(gaps->pdata[i], config, partitions);

		AUTO_LOADED next = load_texts(config->str, partitions->str);
		g_autoptr(GPtrArray) left =
			hardening_gaps(accepted(&next)->config, next.settings->policy);

		assert_false(g_ptr_array_find(left, gaps->pdata[i], NULL));
		assert_true(left->len < gaps->len - i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(red_hats_folder_is_found),
		cmocka_unit_test(values_that_nvidias_manager_takes_give_a_notice),
		cmocka_unit_test(ranges_and_none_are_members),
		cmocka_unit_test(the_last_semicolon_may_be_missing_from_a_whole_line),
		cmocka_unit_test(a_name_never_widens_a_partition_in_silence),
		cmocka_unit_test(only_rank_0_is_a_root_and_no_word_is_dropped_in_silence),
		cmocka_unit_test(a_guard_that_weft_lacks_stops_the_start_only_while_it_is_on),
		cmocka_unit_test(a_ports_key_never_changes_between_versions),
		cmocka_unit_test(a_manager_is_trusted_by_the_list_or_else_by_a_secret_key),
		cmocka_unit_test(the_lines_of_each_gap_close_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
