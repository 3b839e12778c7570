#include "support/check.h"

#include "topology/topology.h"

static const char capture[] =
	"#\n# Initiated from node 00000000000000a0 port 00000000000000a2\n\n"
	"vendid=0x2c9\ndevid=0xd2f2\nsysimgguid=0x99\nswitchguid=0x10(11)\n"
	"Switch\t8 \"S-0000000000000010\"\t\t# \"leaf \"one\"\" enhanced port 0 lid 7 lmc 0\n"
	"[1]\t\"H-00000000000000a0\"[2](a2) \t\t# \"host 4xSDR\" lid 4 2xNDR\n"
	"[2][ext 9]\t\"R-00000000000000b0\"[1](b1) \t\t# \"router\" lid 9 4xFDR10 s=4 w=2 v=4\n"
	"[3]\t\"S-0000000000000010\"[4]\t\t# \"leaf\" lid 7 4xXDR\n"
	"[4]\t\"S-0000000000000010\"[3]\t\t# \"leaf\" lid 7 4xXDR\n\n"
	"caguid=0xa0\nCa\t2 \"H-00000000000000a0\"\t\t# \"host 4xSDR\"\n"
	"[2](a2) \t\"S-0000000000000010\"[1]\t\t# lid 4 lmc 2 \"leaf\" lid 7 2xNDR\n\n"
	"rtguid=0xb0\nRt\t1 \"R-00000000000000b0\"\t\t# \"router\"\n"
	"[1](b1) \t\"S-0000000000000010\"[2][ext 9]\t\t# lid 9 lmc 0 \"leaf\" lid 7 4xFDR10\n";

/* As text, which holds all that a topology does. */
static char *format_and_free(struct topology *topology)
{
	assert_non_null(topology);

	char *text = topology_format(topology);

	topology_free(topology);
	return text;
}

static char *capture_with(const char *old, const char *new)
{
	GString *text = g_string_new(capture);

	assert_true(g_string_replace(text, old, new, 0));
	return g_string_free(text, FALSE);
}

TEST(a_capture_is_read_in_full)
{
	struct topology *topology = topology_parse("f", capture, NULL);
	const struct topology_node *leaf = &topology->nodes[0];
	const struct topology_port *host = &topology->ports[topology_port(topology, 1, 2)];

	assert_int_equal(topology->node_count, 3);
	assert_string_equal(leaf->description, "leaf \"one\"");
	assert_true(leaf->enhanced_port0 && leaf->device_id == 0xd2f2 && leaf->system_guid == 0x99);
	assert_true(leaf->guid == 0x10 && topology->ports[0].guid == 0x11);
	assert_int_equal(topology->ports[0].lid, 7);
	assert_true(host->guid == 0xa2 && host->lid == 4 && host->lmc == 2 && host->peer == 1);
	assert_true(host->width == WIDTH_2X && host->speed == SPEED_NDR);
	assert_int_equal(topology->ports[2].speed, SPEED_FDR10);
	assert_true(topology->ports[3].peer == 4 && topology->ports[3].speed == SPEED_XDR);
	assert_int_equal(topology->nodes[2].type, NODE_ROUTER);
	assert_ptr_equal(&topology->ports[topology->origin], host);
	topology_free(topology);
}

TEST(the_way_a_capture_was_saved_changes_nothing)
{
	static const char *const changes[][2] = {
		{ "\n", "\r\n" },
		{ "\t", "  " },
		{ "\n", " \n\n  " },
		{ "Switch", "SWITCH" },
		{ "xNDR", "xndr" },
		{ "\t", "" },
		{ "2xNDR", "2X NDR" },
		{ "[1]\t", "[1](1/1/1)" },
		{ "[2](a2)", "[2](2)(a2)" },
		{ "caguid", "[1] 4711\n[1]+ Done \"sleep\"\nSwitch to \"admin\"\ncaguid" },
		{ "\nSwitch", "\n\033]0;root@login\a\033[01;31m\033[KSwitch\033[m" },
		{ "#\n#", "\xef\xbb\xbf[root@login ~]# ibnetdiscover\nSwitch to admin first\n#" },
		{ "caguid", "ibwarn: [12] mad_rpc: failed\nNon-Chassis Nodes\ncaguid" },
	};
	g_autofree char *clean = format_and_free(topology_parse("f", capture, NULL));

	for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
		g_autofree char *text = capture_with(changes[i][0], changes[i][1]);
		g_autofree char *read = format_and_free(topology_parse("f", text, NULL));

		assert_string_equal(read, clean);
	}
}

TEST(damage_is_named_by_line_and_cause)
{
	static const char *const cases[][3] = {
		{ "Rt\t1", "Rtr\t1", "f:20: a port with no Switch" },
		{ "\"R-00000000000000b0\"[1]", "\"gone\"[1]", "f:10: the file does not describe" },
		{ "[3]\t", "[9]\t", "f:11: port 9 on a node with ports 1 to 8" },
		{ "\"[3]", "\"[1]", "f:12: one end of this cable is already plugged in" },
		{ "\"[4]", "\"[44]", "f:11: the far node has no port 44" },
		{ "\"[4]", "\"[", "f:11: expected [PORT]" },
		{ "4xXDR", "4xZDR", "f:11: unknown link speed" },
		{ "4xXDR", "3xXDR", "f:11: a link has 1, 2, 4, 8 or 12 lanes" },
		{ "caguid=0xa0", "caguid=0xag", "f:14: caguid needs a hexadecimal number" },
		{ "Switch\t8", "Switch\t255", "f:8: a node has 1 to 254 ports" },
		{ "1 \"R-00000000000000b0", "1 \"H-00000000000000a0", "f:19: a second node" },
		{ capture, "hello\n", "f: no Switch, Ca or Rt line" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = capture_with(cases[i][0], cases[i][1]);
		g_autoptr(GError) error = NULL;

		assert_null(topology_parse("f", text, &error));
		if (!g_str_has_prefix(error->message, cases[i][2]))
			fail_msg("%s", error->message);
	}
}

TEST(ibsims_dialect_needs_no_guids)
{
	struct topology *topology = topology_parse(
		"f", "Hca 1 \"a\"\n[1] \"s\"[2] w=1\n\nSwitch 4 \"s\"\n[2] \"a\"[1]\n", NULL);

	assert_int_equal(topology_find(topology, "s"), 1);
	assert_true(topology->nodes[0].guid && topology->nodes[0].guid != topology->nodes[1].guid);
	assert_int_equal(topology->ports[topology->origin].width, WIDTH_1X);
	topology_free(topology);
}

TEST(shapes_have_their_sizes_and_survive_being_written)
{
	static const struct {
		const char *shape;
		unsigned switches, hosts, trunks;
	} cases[] = {
		{ "fattree2 8", 12, 32, 32 },
		{ "fattree3 8 3", 40, 48, 96 },
		{ "FatTree3:8,3,cut=25%,seed=9", 40, 48, 72 },
		{ "torus 4 1 3 2", 12, 24, 24 },
		{ "dragonfly 4 2 1", 36, 36, 90 },
		{ "dragonflyplus 3 4", 24, 48, 72 },
		{ "random 10 2 1 --spare 1", 10, 10, 10 },
		{ "fattree2 8 --lids 40", 12, 28, 32 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct topology *topology = topology_load(cases[i].shape, NULL);
		unsigned ends = 0;

		for (uint32_t port = 0; port < topology->port_count; port++)
			ends += topology->ports[port].peer != NO_INDEX;
		assert_int_equal(topology_find(topology, "H0"), cases[i].switches);
		assert_int_equal(topology->node_count, cases[i].switches + cases[i].hosts);
		assert_int_equal(ends / 2, cases[i].hosts + cases[i].trunks);

		g_autofree char *text = format_and_free(topology);
		g_autofree char *again = format_and_free(topology_parse("f", text, NULL));

		assert_string_equal(again, text);
	}
}

TEST(a_seed_decides_the_fabric)
{
	g_autofree char *one = format_and_free(topology_generate("random 12 5 1 --seed 3", NULL));
	g_autofree char *same = format_and_free(topology_generate("random:12,5,1,seed=3", NULL));
	g_autofree char *other = format_and_free(topology_generate("random 12 5 1", NULL));

	assert_string_equal(one, same);
	assert_string_not_equal(one, other);
}

TEST(bad_shapes_are_refused)
{
	static const char *const shapes[] = {
		"",
		"fatree2 8",
		"fattree2",
		"fattree2 1",
		"fattree2 600",
		"fattree2 8 8 8",
		"fattree2 8 --cut 101",
		"fattree2 8 --cut",
		"fattree2 8 --lids 45",
		"fattree2 -8",
		"fattree3 50000 50000",
		"torus 50000 50000 50000 50000",
		"dragonfly 50000 50000 1",
		"dragonflyplus 1 4",
		"random 50000 50000 1",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(topology_load(shapes[i], &error));
		assert_true(g_str_has_prefix(error->message, shapes[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_capture_is_read_in_full),
		cmocka_unit_test(the_way_a_capture_was_saved_changes_nothing),
		cmocka_unit_test(damage_is_named_by_line_and_cause),
		cmocka_unit_test(ibsims_dialect_needs_no_guids),
		cmocka_unit_test(shapes_have_their_sizes_and_survive_being_written),
		cmocka_unit_test(a_seed_decides_the_fabric),
		cmocka_unit_test(bad_shapes_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
