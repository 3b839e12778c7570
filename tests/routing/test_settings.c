/* Engine lists, and the files that routing reads. */
#include "config/routing/lists.h"
#include "config/routing/tables.h"
#include "config/routing/torus.h"
#include "support/engine_run.h"
#include "support/texts.h"

#define GUID_A UINT64_C(0x0002c90200000010)
#define GUID_B UINT64_C(0x0002c902000000b0)
#define FILE_ENGINE "routing_engine file"
#define TORUS_ENGINE "routing_engine torus-2QoS"
#define TABLE_HEADER "Unicast lids [0-9] of switch Lid 2 guid 0x0002c90200000010 ('S0'):\n"

/* Loads settings that must be accepted, with `notice` among the notices, or none if it is NULL. */
static struct routing_settings *load(const char *config, const struct keyed_file *files,
				     const char *notice)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct routing_settings *settings = engine_settings(config, files, notices, NULL);
	g_autofree char *said = texts_join(notices);

	assert_non_null(settings);
	if (notice)
		assert_contains(said, notice);
	else
		assert_string_equal(said, "");
	return settings;
}

static void assert_refused(const char *config, const struct keyed_file *files, const char *message)
{
	g_autoptr(GError) error = NULL;

	assert_null(engine_settings(config, files, NULL, &error));
	assert_contains(error->message, message);
}

static bool load_equal(const char *config_a, const struct keyed_file *files_a, const char *config_b,
		       const struct keyed_file *files_b)
{
	struct routing_settings *a = load(config_a, files_a, NULL),
				*b = load(config_b, files_b, NULL);
	bool equal = routing_settings_equal(a, b);

	routing_settings_unref(a);
	routing_settings_unref(b);
	return equal;
}

TEST(engine_lists_are_read_in_order)
{
	struct routing_settings *settings =
		load("routing_engine FTree, no_fallback,updn,ftree", NULL, NULL);

	assert_int_equal(settings->engine_count, 2);
	assert_int_equal(settings->engines[0], ENGINE_FTREE);
	assert_int_equal(settings->engines[1], ENGINE_UPDN);
	assert_true(settings->no_fallback);
	routing_settings_unref(settings);

	assert_true(load_equal("", NULL, "routing_engine auto", NULL));
	assert_refused("routing_engine ftree,updown", NULL,
		       "unknown routing engine \"updown\"; allowed: auto, minhop, updn");
}

TEST(adaptive_engines_mean_auto)
{
	struct routing_settings *settings =
		load("routing_engine ar_updn,ar_ftree,dfp,dfp2", NULL, "dfp2 means auto");

	assert_int_equal(settings->engine_count, 1);
	assert_int_equal(settings->engines[0], ENGINE_AUTO);
	routing_settings_unref(settings);
}

TEST(settings_differ_by_meaning_and_not_by_layout)
{
	const struct keyed_file *clean =
		FILES({ "root_guid_file", "0x0002c90200000010\n0x0002c902000000b0\n" });

	assert_true(load_equal("", clean, "",
			       FILES({ "root_guid_file", "\xef\xbb\xbf# spines\r\n 0X2C90200000010 "
							 "#spine1\r\n\r\n0002C902000000B0#2" })));
	assert_false(load_equal("", clean, "", FILES({ "root_guid_file", "0x0002c90200000010" })));
	assert_false(load_equal("", clean, "", FILES({ "cn_guid_file", clean->text })));
	assert_false(load_equal("", clean, "port_shifting TRUE", clean));
	assert_false(load_equal("", FILES({ "hop_weights_file", "0x10 1 2" }), "",
				FILES({ "hop_weights_file", "0x10 1 3" })));
}

TEST(bad_lines_of_lists_are_named_and_left_out)
{
	static const struct {
		const char *key, *text, *notice;
	} cases[] = {
		{ "root_guid_file", "0x10\nspine2\n", "root_guid_file:2: expected a GUID such" },
		{ "root_guid_file", "0x10 0x20", ":1: expected one GUID a line" },
		{ "root_guid_file", "# none yet", "root_guid_file: holds no GUID" },
		{ "io_guid_file", "0200", ":1: expected a GUID such" },
		{ "cn_guid_file", "a\nb\nc\nd\ne\nf\ng\n", "2 more bad lines" },
		{ "ids_guid_file", "0x10", ":1: expected a GUID and a number" },
		{ "hop_weights_file", "0x10 3 0", ":1: expected a GUID, a port" },
		{ "hop_weights_file", "0x10 255 1", ":1: expected a GUID, a port" },
		{ "port_prof_ignore_file", "0x10 one", ":1: expected a GUID and a port" },
		{ "port_search_ordering_file", "0x10 2 1 2", ":1: a port is listed twice" },
		{ "port_search_ordering_file", "0x10 0", ":1: expected ports from 1" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		routing_settings_unref(
			load("", FILES({ cases[i].key, cases[i].text }), cases[i].notice));
}

TEST(a_missing_file_is_a_notice_and_an_unreadable_one_an_error)
{
	struct routing_settings *settings =
		load("root_guid_file /nonexistent/roots", NULL, "goes on without it");

	assert_null(settings->roots);
	routing_settings_unref(settings);
	routing_settings_unref(
		load(FILE_ENGINE "\nlfts_file /nonexistent/lfts", NULL, "lfts_file"));
	assert_refused("root_guid_file /", NULL, "root_guid_file: /: ");
	assert_refused(FILE_ENGINE "\nlfts_file /dev/zero", NULL, ":1: the line is too long");
}

TEST(tables_are_read_as_opensm_and_ibroute_print_them)
{
	const struct keyed_file *dump =
		FILES({ "lfts_file", TABLE_HEADER
			"0x0001 008 # Channel Adapter portguid 0x0002c902000000b0: 'H0'\n"
			"0x0009 010\n9 lids dumped\n" });
	const struct keyed_file *capture =
		FILES({ "lfts_file",
			"[root@head ~]# ibroute 2\r\n"
			"Unicast lids [0x0-0x9] of switch DR path slid 0; dlid 0; 0,1 guid "
			"0x0002C90200000010 (S0):\r\n"
			"  Lid  Out   Destination\r\n       Port     Info \r\n"
			"0x0001 008 : (Channel Adapter portguid 0x0002c902000000b0: 'H0')\r\n"
			"0x0009 010 \r\n2 valid lids dumped \r\n"
			"Multicast mlids [0xc000-0xc3ff] of switch Lid 2 guid 0x0002c90200000010 "
			"(S0):\r\n"
			"0xc000      x   x\r\n[root@head ~]# " });
	struct routing_settings *settings = load(FILE_ENGINE, dump, NULL);
	const GByteArray *rows = table_file_rows(settings->lfts, GUID_A);
	struct table_row row;
	size_t offset = 0;

	assert_true(table_row_next(rows, &offset, &row) && row.lid == 1 && row.ports[0] == 8);
	assert_true(table_row_next(rows, &offset, &row) && row.lid == 9 && row.ports[0] == 10);
	assert_false(table_row_next(rows, &offset, &row));
	assert_int_equal(settings->lfts->guid_of_lid[1], GUID_B);
	routing_settings_unref(settings);
	assert_true(load_equal(FILE_ENGINE, dump, FILE_ENGINE, capture));
}

TEST(faulty_tables_are_refused_with_the_line)
{
	static const char *const cases[][2] = {
		{ "hello", "holds no table" },
		{ "0x0001 001", ":1: a row comes before" },
		{ "Unicast lids [0-9] of switch Lid 2", ":1: the switch's GUID is missing" },
		{ TABLE_HEADER TABLE_HEADER, ":2: this switch has a table already" },
		{ TABLE_HEADER "0x0001 256", ":2: expected a LID and a port" },
		{ TABLE_HEADER "\033[1m0x0001 001", ":2: remove the terminal's colour codes" },
		{ TABLE_HEADER "0xc000 001", ":2: expected a unicast LID" },
		{ TABLE_HEADER "0x0001 001\n0x0001 002", ":3: this switch has a row for this LID" },
		{ TABLE_HEADER "1 001 # Switch portguid 0x10", ":2: expected a LID such as" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(FILE_ENGINE, FILES({ "lfts_file", cases[i][0] }), cases[i][1]);
	assert_refused(FILE_ENGINE,
		       FILES({ "lid_matrix_dump_file", "Switch: guid 0x10\n0x0001: 00 zz" }),
		       ":2: expected hop counts");
}

TEST(torus_config_is_read)
{
	struct routing_settings *settings =
		load(TORUS_ENGINE,
		     FILES({ "torus_config",
			     "# two seeds\nMesh 1 4T 5\nyp_link 0x1 0x2 # sw 1\nym_link 0x1 0x3\n"
			     "zp_link 0x1 0x4\nnext_seed\nyp_link 0x5 0x6\nym_link 0x5 0x7\n"
			     "zm_link 0x5 0x8\ny_dateline -2 # back\nz_dateline +1\n"
			     "portgroup_max_ports 17\nmax_changes 8\nport_order 7 10 7 8\n" }),
		     NULL);
	const struct torus_config *torus = settings->torus;

	assert_memory_equal(torus->radix, ((uint32_t[]){ 1, 4, 5 }), sizeof(torus->radix));
	assert_true(!torus->open[1] && torus->open[2]);
	assert_int_equal(torus->seed_count, 2);
	assert_int_equal(torus->seeds[1].neighbour[5], 8);
	assert_true(torus->seeds[1].dateline[1] == -2 && torus->seeds[1].dateline[2] == 1);
	assert_string_equal((const char *)torus->port_order, "\x07\x0a\x08");
	routing_settings_unref(settings);
}

TEST(faulty_torus_configs_are_refused_with_the_line)
{
	static const char *const cases[][2] = {
		{ "", ":1: the torus or mesh line is missing" },
		{ "xp_link 0x1 0x2", ":1: the first keyword must be" },
		{ "torus 5 5", ":1: expected three sizes" },
		{ "torus 5 0 5", ":1: expected three sizes" },
		{ "torus 100 100 100", ":1: more switches than" },
		{ "torus 5 5 1\nxp_link 0x1 0x2\nyp_link 0x2 0x3",
		  ":3: every link of a seed must" },
		{ "torus 5 5 1\nxp_link 0x1 0x2\nnext_seed",
		  ":3: the seed that ends here needs a link" },
		{ "torus 4 1 1\nxp_link 0x1 0x2", "both links of each ring of 4" },
		{ "torus 5 1 1\nxp_link 0x1 0x2\nyp_link 0x1 0x3", "a dimension of size 1" },
		{ "torus 5 1 1\nxp_lnk 0x1 0x2", ":2: unknown keyword" },
		{ "torus 5 1 1\nx_dateline left", ":2: expected a position" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(TORUS_ENGINE, FILES({ "torus_config", cases[i][0] }), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(engine_lists_are_read_in_order),
		cmocka_unit_test(adaptive_engines_mean_auto),
		cmocka_unit_test(settings_differ_by_meaning_and_not_by_layout),
		cmocka_unit_test(bad_lines_of_lists_are_named_and_left_out),
		cmocka_unit_test(a_missing_file_is_a_notice_and_an_unreadable_one_an_error),
		cmocka_unit_test(tables_are_read_as_opensm_and_ibroute_print_them),
		cmocka_unit_test(faulty_tables_are_refused_with_the_line),
		cmocka_unit_test(torus_config_is_read),
		cmocka_unit_test(faulty_torus_configs_are_refused_with_the_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
