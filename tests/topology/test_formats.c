/* One small fabric in each format of topology file. The samples are those of the fuzz corpus. */
#include "support/texts.h"
#include "topology/topology.h"

static const char *const samples[] = { "db_csv", "lst", "port_list" };

/* The sample, with `old` replaced unless it is NULL. */
static struct topology *read_sample(const char *name, const char *old, const char *new,
				    GError **error)
{
	g_autofree char *clean = scratch_read("fuzz/corpus/topology", name);
	g_autoptr(GString) text = g_string_new(clean);

	assert_true(!old || g_string_replace(text, old, new, 0));
	return topology_parse("f", text->str, error);
}

static const struct topology_port *port_of(const struct topology *topology, const char *name,
					   unsigned number)
{
	assert_int_not_equal(topology_find(topology, name), NO_INDEX);
	return &topology->ports[topology_port(topology, topology_find(topology, name), number)];
}

static void assert_is_the_fabric(struct topology *topology)
{
	assert_non_null(topology);

	const struct topology_port *leaf = port_of(topology, "leaf, \"one\"", 0);
	const struct topology_port *alpha = port_of(topology, "alpha mlx5_0", 1);
	const struct topology_port *beta = port_of(topology, "beta {0}", 2);

	assert_true(leaf->guid == 0xaa0000 && leaf->lid == 1);
	assert_int_equal(topology->nodes[leaf->node].port_count, 65);
	assert_ptr_equal(&topology->ports[alpha->peer], leaf + 1);
	assert_ptr_equal(&topology->ports[beta->peer], leaf + 2);
	assert_true(alpha->guid == 0xbb0010 && alpha->lid == 2);
	assert_true(alpha->width == WIDTH_4X && alpha->speed == SPEED_NDR);
	assert_true(beta->guid == 0xbb0022 && beta->lid == 26);
	assert_true(beta->width == WIDTH_2X && leaf[2].speed == SPEED_FDR10);
	assert_ptr_equal(&topology->ports[topology->origin], beta);
	topology_free(topology);
}

TEST(each_format_gives_the_same_fabric_however_it_was_saved)
{
	static const char *const changes[][2] = { { NULL }, { "\n", "\r\n" }, { "\n", " \n\n  " } };

	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
		for (size_t k = 0; k < G_N_ELEMENTS(changes); k++)
			assert_is_the_fabric(
				read_sample(samples[i], changes[k][0], changes[k][1], NULL));
	assert_is_the_fabric(read_sample("db_csv", "_LINKS\n", "_LINKS,,,\n,,,\n", NULL));
	assert_is_the_fabric(read_sample("db_csv", " LinkSpeedActv", "\" LinkSpeedActv\"", NULL));
	assert_is_the_fabric(read_sample("db_csv", "\"one\"", "\"\"one\"\"", NULL));
}

TEST(device_ids_are_kept)
{
	for (size_t i = 0; i < 2; i++) {
		struct topology *topology = read_sample(samples[i], NULL, NULL, NULL);

		assert_int_equal(
			topology->nodes[topology_find(topology, "leaf, \"one\"")].device_id,
			0xd2f2);
		assert_int_equal(topology->nodes[topology_find(topology, "alpha mlx5_0")].device_id,
				 0x1021);
		topology_free(topology);
	}
}

TEST(damage_is_named_and_no_key_is_shown)
{
	static const char *const cases[][4] = {
		{ "db_csv", "END_LINKS", "END", "f:32: NodeGuid1 must be a number" },
		{ "db_csv", "START_LINKS", "START_X", "the section LINKS is missing" },
		{ "db_csv", "PortNum,MKey", "MKey,PortNum", "f:13: PortNum must be a number" },
		{ "db_csv", "PortNum,MKey", "Port,MKey",
		  "f:12: the section PORTS has no column PortNum" },
		{ "db_csv", "NodeGuid,PortGuid,PortNum,MKey", "MKey,PortGuid,PortNum,NodeGuid",
		  "f:13: this line names a node that the file does not describe" },
		{ "db_csv", "aa0000,65,0x0000000000aa0008,1", "aa0000,66,0x0000000000aa0008,1",
		  "f:31: port 66 on a node with 65 ports" },
		{ "db_csv", "START_AR_INFO", "START_NODES", "f:39: a second section NODES" },
		{ "lst", "PN:02 } {", "PN:01 } {",
		  "f:3: one end of this cable is already plugged" },
		{ "lst", " LOG=ACT SPD=FDR10", "", "f:3: expected PHY= and SPD=" },
		{ "lst", "LID:001A", "", "f:3: expected two ends" },
		{ "port_list", "SW     1  1 0x0000000000aa0000 4x", "# ",
		  "f:5: the far end of this cable" },
		{ "port_list", " - 'beta {0}' )", " - 'be", "f:2: expected TYPE LID" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(read_sample(cases[i][0], cases[i][1], cases[i][2], &error));
		assert_contains(error->message, cases[i][3]);
		assert_null(strstr(error->message, "5ec2e7"));
	}
}

TEST(front_panel_labels_are_not_taken_for_guids)
{
	struct topology *topology = topology_load("cases/port-labels.topo", NULL);

	assert_non_null(topology);
	assert_int_equal(port_of(topology, "alpha mlx5_0", 1)->guid, 0xbb0010);
	assert_int_equal(port_of(topology, "beta mlx5_0", 1)->guid, 0xbb0020);
	assert_int_equal(port_of(topology, "beta mlx5_0", 1)->peer, 2);
	assert_int_equal(port_of(topology, "beta mlx5_0", 1)->lid, 3);
	topology_free(topology);
}

TEST(ibsims_modules_can_be_included_and_cabled)
{
	char *folder = scratch_new();
	g_autofree char *path = g_build_filename(folder, "net", NULL);
	g_autoptr(GError) error = NULL;

	scratch_write(folder, "rack", "Switch 4 \"s\"\n[1] \"h\"\n@[4] \"up\"\n\nHca 1 \"h\"\n");
	scratch_write(
		folder, "net",
		"module=\"a\"\ninclude \"rack\"\nmodule=\"b\"\ninclude \"rack\"\nmodule=\"\"\n"
		"Switch 2 \"top\"\n[1] \"a@up\"\n[2] \"b@up\"\n");

	struct topology *topology = topology_load(path, NULL);

	assert_non_null(topology);
	assert_ptr_equal(&topology->ports[port_of(topology, "top", 2)->peer],
			 port_of(topology, "b#s", 4));
	assert_ptr_equal(&topology->ports[port_of(topology, "a#h", 1)->peer],
			 port_of(topology, "a#s", 1));
	topology_free(topology);

	scratch_write(folder, "rack", "include \"rack\"\n");
	assert_null(topology_load(path, &error));
	assert_contains(error->message, "rack:1: includes may go 8 deep");
	scratch_remove(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_format_gives_the_same_fabric_however_it_was_saved),
		cmocka_unit_test(device_ids_are_kept),
		cmocka_unit_test(damage_is_named_and_no_key_is_shown),
		cmocka_unit_test(front_panel_labels_are_not_taken_for_guids),
		cmocka_unit_test(ibsims_modules_can_be_included_and_cabled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
