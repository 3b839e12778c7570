#include <sys/stat.h>

#include "state/cache.h"
#include "state/storage.h"
#include "support/texts.h"

static void assert_holds(struct storage *storage, const char *name, const char *expected)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = storage->read(storage, name, &error);

	assert_null(error);
	assert_string_equal(text ? text : "(absent)", expected);
}

static void put(struct storage *storage, const char *name, const char *text)
{
	assert_true(storage->write(storage, name, text, false, NULL));
}

TEST(a_secret_file_gets_mode_0600_even_over_a_readable_one)
{
	char *folder = scratch_new();
	g_autofree char *path = g_build_filename(folder, GUID2MKEY_FILE, NULL);
	struct storage *storage = storage_open_folder(folder, 1, false, NULL);
	struct stat status;

	scratch_write(folder, GUID2MKEY_FILE, "old");
	assert_true(storage->write(storage, GUID2MKEY_FILE, "new", true, NULL));
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_holds(storage, GUID2MKEY_FILE, "new");
	storage_free(storage);
	scratch_remove(folder);
}

TEST(keys_that_opensm_left_readable_are_hidden_at_once)
{
	char *folder = scratch_new();
	g_autofree char *path = g_build_filename(folder, NEIGHBORS_FILE, NULL);
	struct stat status;

	scratch_write(folder, NEIGHBORS_FILE, "");
	assert_int_equal(chmod(path, 0644), 0);
	storage_free(storage_open_folder(folder, 1, false, NULL));
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	scratch_remove(folder);
}

TEST(two_ports_share_a_folder_in_any_order_of_starting)
{
	char *folder = scratch_new();
	struct storage *first = storage_open_folder(folder, 1, false, NULL);
	struct storage *second = storage_open_folder(folder, 2, false, NULL);

	put(first, GUID2LID_FILE, "rail 1");
	assert_holds(second, GUID2LID_FILE, "(absent)");
	put(second, GUID2LID_FILE, "rail 2");
	storage_free(first);
	storage_free(second);

	second = storage_open_folder(folder, 2, false, NULL);
	first = storage_open_folder(folder, 1, false, NULL);
	assert_holds(first, GUID2LID_FILE, "rail 1");
	assert_holds(second, GUID2LID_FILE, "rail 2");
	assert_string_equal(storage_folder_path(first), folder);
	storage_free(first);
	storage_free(second);
	scratch_remove(folder);
}

TEST(a_new_adapter_starts_from_the_files_of_the_old_one)
{
	char *folder = scratch_new();
	struct storage *storage = storage_open_folder(folder, 1, false, NULL);

	put(storage, GUID2LID_FILE, "old");
	storage_free(storage);
	storage = storage_open_folder(folder, 2, false, NULL);
	assert_holds(storage, GUID2LID_FILE, "old");
	put(storage, GUID2LID_FILE, "new");
	assert_holds(storage, GUID2LID_FILE, "new");

	g_autofree char *top = scratch_read(folder, GUID2LID_FILE);

	assert_string_equal(top, "old");
	storage_free(storage);
	scratch_remove(folder);
}

TEST(read_only_creates_nothing)
{
	char *folder = scratch_new();
	g_autofree char *cache = g_build_filename(folder, "cache", NULL);
	struct storage *storage = storage_open_folder(cache, 1, true, NULL);

	assert_holds(storage, GUID2LID_FILE, "(absent)");
	assert_false(storage->write(storage, GUID2LID_FILE, "x", false, NULL));
	assert_false(g_file_test(cache, G_FILE_TEST_EXISTS));
	storage_free(storage);
	scratch_remove(folder);
}

TEST(a_file_that_cannot_be_read_is_not_an_absent_one)
{
	char *folder = scratch_new();
	g_autofree char *path = g_build_filename(folder, GUID2LID_FILE, NULL);
	g_autoptr(GError) error = NULL;
	struct storage *storage = storage_open_folder(folder, 1, false, NULL);

	assert_int_equal(mkdir(path, 0700), 0);
	assert_null(storage->read(storage, GUID2LID_FILE, &error));
	assert_non_null(error);
	assert_false(storage->write(storage, GUID2LID_FILE, "x", false, NULL));
	storage_free(storage);
	scratch_remove(folder);
}

TEST(a_full_memory_keeps_the_old_text)
{
	struct storage *storage = storage_new_memory();

	put(storage, "name", "old");
	storage_memory_set_full(storage, true);
	assert_false(storage->write(storage, "name", "new", false, NULL));
	assert_holds(storage, "name", "old");
	storage_free(storage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_secret_file_gets_mode_0600_even_over_a_readable_one),
		cmocka_unit_test(keys_that_opensm_left_readable_are_hidden_at_once),
		cmocka_unit_test(two_ports_share_a_folder_in_any_order_of_starting),
		cmocka_unit_test(a_new_adapter_starts_from_the_files_of_the_old_one),
		cmocka_unit_test(read_only_creates_nothing),
		cmocka_unit_test(a_file_that_cannot_be_read_is_not_an_absent_one),
		cmocka_unit_test(a_full_memory_keeps_the_old_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
