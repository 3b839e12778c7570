/* What a power cut or a kill leaves in the cache folder. */
#include "base/replace.h"
#include "settings/stored.h"
#include "state/cache.h"
#include "state/inherited_pkeys.h"
#include "state/keyring.h"
#include "state/storage.h"
#include "support/texts.h"

/* The text of a file that held `text` and then zeros, as a manager reads it. */
static char *read_with_zeros(const char *name, const char *text)
{
	char *folder = scratch_new();
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *bytes = g_malloc0(strlen(text) + 100);

	g_stpcpy(bytes, text);
	assert_true(g_file_set_contents(path, bytes, (gssize)strlen(text) + 100, NULL));

	struct storage *storage = storage_open_folder(folder, 0x11, false, NULL);
	char *read = storage->read(storage, name, NULL);

	assert_non_null(read);
	assert_string_equal(storage_folder_path(storage), folder);
	storage_free(storage);
	scratch_remove(folder);
	return read;
}

TEST(zeros_cost_only_the_line_that_they_touch)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *keys = read_with_zeros(GUID2MKEY_FILE, "0x10 0x1234\n\n0x20 0x12");
	g_autofree char *ring = read_with_zeros(KEYRING_FILE, "");
	struct guid2mkey *map = guid2mkey_parse(keys, notices);
	struct keyring *keyring = keyring_parse(ring, notices, NULL);
	uint64_t key = 0;

	assert_true(guid2mkey_find(map, 0x10, &key));
	assert_int_equal(key, 0x1234);
	assert_false(guid2mkey_find(map, 0x20, &key));
	assert_non_null(keyring);
	assert_int_equal(notices->len, 2);
	assert_contains(notices->pdata[0], "guid2mkey:3: skipped");
	guid2mkey_free(map);
	keyring_free(keyring);
}

TEST(a_damaged_owner_file_does_not_move_the_manager_to_another_folder)
{
	g_autofree char *whole =
		read_with_zeros("weft-owner", "weft-owner 1\n0x0000000000000011\n");
	g_autofree char *spoilt = read_with_zeros("weft-owner", "weft-owner 1\n0x00");

	assert_true(g_str_has_prefix(whole, "weft-owner 1\n0x0000000000000011\n"));
	assert_string_equal(spoilt, "weft-owner 1\n0x0000000000000011\n");
}

TEST(damaged_policy_fails_closed)
{
	g_autofree char *inherited = read_with_zeros("weft-inherited", "weft-inherited 1\n");
	g_autofree char *cut =
		read_with_zeros(STORED_POLICY_FILE, "weft-policy 1\npartitions 9 p\na=1:");
	g_autofree char *whole = read_with_zeros(
		STORED_POLICY_FILE,
		"weft-policy 1\npartitions 8 p\na=1:ALL;\nqos-policy 0 q\n\nprefix-routes 0 r\n\n");
	struct policy_source source = { 0 };

	assert_null(inherited_pkeys_parse(inherited, NULL));
	assert_null(inherited_pkeys_parse("weft-inherited 1\npresent 0x11 0x80z5\n", NULL));
	assert_false(stored_policy_parse(cut, &source, NULL));
	policy_source_clear(&source);
	assert_true(stored_policy_parse(whole, &source, NULL));
	assert_string_equal(source.texts[POLICY_PARTITIONS], "a=1:ALL;");
	policy_source_clear(&source);
}

TEST(leftovers_go_but_copies_and_files_in_work_stay)
{
	char *folder = scratch_new();
	g_autofree char *path = g_build_filename(folder, "neighbors", NULL);
	struct replacement running;

	scratch_write(folder, "guid2lid.weft-partial-K7Q2ZP", "0x10 0x");
	scratch_write(folder, "guid2lid.backup", "mine");
	assert_true(replace_begin(&running, path, 0600, NULL));
	storage_free(storage_open_folder(folder, 0x11, false, NULL));

	g_autofree char *leftover = scratch_read(folder, "guid2lid.weft-partial-K7Q2ZP");
	g_autofree char *copy = scratch_read(folder, "guid2lid.backup");

	assert_null(leftover);
	assert_non_null(copy);
	assert_true(replace_finish(&running, false, NULL));
	scratch_remove(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(zeros_cost_only_the_line_that_they_touch),
		cmocka_unit_test(a_damaged_owner_file_does_not_move_the_manager_to_another_folder),
		cmocka_unit_test(damaged_policy_fails_closed),
		cmocka_unit_test(leftovers_go_but_copies_and_files_in_work_stay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
