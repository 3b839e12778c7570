#include "state/drain_list.h"
#include "state/keyring.h"
#include "support/texts.h"

TEST(guid2lid_skips_damage_and_comes_out_sorted)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct guid2lid *map = guid2lid_parse("0x0002c90300000009 0x0004 0x0007\r\n\r\n"
					      "0x3 0x0006 0x0006\n" /* inside another's range */
					      "0x4 0xc000 0xc000\n0x5 0x0009 0x0008\n0x6 0x00\n"
					      "0x1\t0x002A  0x002a",
					      notices);
	g_autofree char *text = guid2lid_format(map), *said = texts_join(notices);

	assert_string_equal(text, "0x0000000000000001 0x002a 0x002a\n\n"
				  "0x0002c90300000009 0x0004 0x0007\n\n");
	assert_contains(said, "guid2lid:3: skipped this and 3 more");
	guid2lid_free(map);
}

TEST(guid2lid_is_dirty_only_after_a_real_change)
{
	struct guid2lid *map = guid2lid_parse("0x1 1 1\n0x2 2 2\n0x3 3 3", NULL);

	guid2lid_set(map, 2, 2, 2);
	guid2lid_remove(map, 9);
	assert_false(map->dirty);
	guid2lid_remove(map, 1);
	assert_true(map->dirty);
	assert_null(guid2lid_find(map, 1));
	assert_int_equal(guid2lid_find(map, 3)->first, 3);
	guid2lid_remove(map, 2);
	assert_null(guid2lid_find(map, 2));
	guid2lid_free(map);
}

TEST(guid2mkey_holds_key_0_and_quotes_no_damaged_line)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct guid2mkey *map =
		guid2mkey_parse("0x2 0x0000000000000000\n\n0x3 0x5ec2e7 x\n", notices);
	uint64_t key = 1;

	assert_true(guid2mkey_find(map, 2, &key) && key == 0);
	assert_false(guid2mkey_find(map, 3, &key));
	assert_null(strstr(notices->pdata[0], "5ec2e7"));
	guid2mkey_set(map, 2, 0);
	assert_false(map->dirty);
	guid2mkey_set(map, 1, UINT64_MAX);

	g_autofree char *text = guid2mkey_format(map);

	assert_true(map->dirty);
	assert_string_equal(text, "0x0000000000000001 0xffffffffffffffff\n\n"
				  "0x0000000000000002 0x0000000000000000\n\n");
	guid2mkey_free(map);
}

TEST(a_moved_cable_replaces_both_old_neighbors)
{
	struct neighbors *map = neighbors_parse("0x1:1 0x2:12\n\n0x2:12 0x1:1\n", NULL);

	neighbors_set(map, (struct link_end){ 2, 12 }, (struct link_end){ 1, 1 });
	assert_false(map->dirty);
	neighbors_set(map, (struct link_end){ 3, 1 }, (struct link_end){ 2, 12 });

	g_autofree char *text = neighbors_format(map);

	assert_true(map->dirty);
	assert_string_equal(text, "0x0000000000000002:12 0x0000000000000003:1\n\n"
				  "0x0000000000000003:1 0x0000000000000002:12\n\n");
	neighbors_free(map);
}

TEST(the_keyring_has_the_newest_key_first)
{
	struct keyring *keyring = keyring_parse("weft-keyring 1\n0x1\n0x0\n", NULL, NULL);

	keyring_add(keyring, 1);
	assert_false(keyring->dirty);
	keyring_add(keyring, 2);
	keyring_add(keyring, 0);

	g_autofree char *text = keyring_format(keyring);

	assert_string_equal(text, "weft-keyring 1\n0x0000000000000000\n0x0000000000000002\n"
				  "0x0000000000000001\n");
	keyring->dirty = false;
	keyring_trim(keyring);
	assert_true(keyring->dirty && keyring_has(keyring, 0) && keyring_has(keyring, 2));
	assert_false(keyring_has(keyring, 1));
	keyring_free(keyring);
}

TEST(the_memory_reads_back)
{
	struct drain_list *memory = drain_list_parse(NULL, NULL, NULL);

	drain_list_set_engine(memory, "ftree,updn #\n");
	for (unsigned port = 3; port--;)
		drain_list_set_drained(memory, (struct link_end){ 7, port }, true);
	drain_list_set_drained(memory, (struct link_end){ 7, 1 }, false);

	g_autofree char *text = drain_list_format(memory);
	struct drain_list *again = drain_list_parse(text, NULL, NULL);

	assert_true(memory->dirty && !again->dirty);
	assert_string_equal(again->engine, memory->engine);
	for (unsigned port = 0; port < 4; port++)
		assert_int_equal(drain_list_is_drained(again, (struct link_end){ 7, port }),
				 port % 2 == 0);
	drain_list_free(memory);
	drain_list_free(again);
}

TEST(a_later_version_is_refused)
{
	g_autoptr(GError) error = NULL;

	assert_null(drain_list_parse("weft-memory 2\n", NULL, NULL));
	assert_null(keyring_parse("weft-keyring 2\n0x1\n", NULL, &error));
	assert_contains(error->message, "later version");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(guid2lid_skips_damage_and_comes_out_sorted),
		cmocka_unit_test(guid2lid_is_dirty_only_after_a_real_change),
		cmocka_unit_test(guid2mkey_holds_key_0_and_quotes_no_damaged_line),
		cmocka_unit_test(a_moved_cable_replaces_both_old_neighbors),
		cmocka_unit_test(the_keyring_has_the_newest_key_first),
		cmocka_unit_test(the_memory_reads_back),
		cmocka_unit_test(a_later_version_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
