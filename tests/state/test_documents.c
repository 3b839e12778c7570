#include "base/rng.h"
#include "base/text.h"
#include "state/document_file.h"
#include "support/texts.h"

static void copy(const struct documents *from, struct documents *to, uint64_t since)
{
	g_autoptr(GString) text = g_string_new(NULL);
	AUTO_LINES lines;

	documents_write_batch(from, since, documents_run(to), text);
	lines_init(&lines, "batch", text->str);
	assert_int_equal(documents_merge_batch(to, &lines, documents_run(from), NULL),
			 BATCH_MERGED);
}

static void list_entry(void *text, const char *key, const char *value,
		       G_GNUC_UNUSED uint64_t time_us)
{
	g_string_append_printf(text, "%s=%s;", key, value);
}

static void assert_holds(const struct documents *documents, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);

	documents_visit(documents, "d", list_entry, text);
	assert_string_equal(text->str, expected);
}

TEST(any_text_survives_a_copy_and_documents_stay_apart)
{
	struct documents *a = documents_new(1), *b = documents_new(2);

	documents_put(a, "d", "k", " two\nlines, 100% \xc2\xa0\xff end ");
	documents_put(a, "d", "empty", "");
	documents_put(a, "dd", "k", "other");
	copy(a, b, 0);
	assert_holds(b, "empty=;k=two\nlines, 100% \xc2\xa0\xff end;");
	assert_int_equal(documents_merge_count(b, "dd"), 1);
	copy(a, b, 0);
	assert_int_equal(documents_merge_count(b, "dd"), 1);
	documents_free(a);
	documents_free(b);
}

TEST(a_removal_defeats_an_older_entry_that_it_never_saw)
{
	struct documents *a = documents_new(1), *b = documents_new(2);

	documents_set_time(a, 100);
	documents_put(a, "d", "k", "granted");
	documents_set_time(b, 200);
	documents_remove(b, "d", "k");
	copy(a, b, 0);
	copy(b, a, 0);
	assert_holds(a, "");
	assert_holds(b, "");
	documents_free(a);
	documents_free(b);
}

TEST(a_clock_that_is_behind_does_not_lose_a_later_change)
{
	struct documents *a = documents_new(1), *b = documents_new(2);

	documents_set_time(a, SECONDS(1000));
	documents_put(a, "d", "k", "first");
	copy(a, b, 0);
	documents_put(b, "d", "k", "second");
	copy(b, a, 0);
	assert_holds(a, "k=second;");
	documents_free(a);
	documents_free(b);
}

TEST(a_very_old_copy_brings_no_removed_entry_back)
{
	struct documents *a = documents_new(1), *old = documents_new(2);

	documents_put(a, "d", "gone", "x");
	documents_put(a, "d", "kept", "y");
	copy(a, old, 0);

	uint64_t copied = documents_serial(a);

	documents_remove(a, "d", "gone");
	for (unsigned i = 0; i <= DOCUMENT_REMOVALS_MAX; i++) {
		char key[16];

		g_snprintf(key, sizeof(key), "%u", i);
		documents_remove(a, "other", key);
	}
	copy(old, a, 0);
	assert_holds(a, "kept=y;");
	copy(a, old, copied);
	assert_holds(old, "kept=y;");
	documents_free(a);
	documents_free(old);
}

TEST(copies_that_meet_in_any_order_end_with_the_last_change_of_each_entry)
{
	enum { COPIES = 3, KEYS = 6 };

	for (unsigned seed = 0; seed < 100; seed++) {
		struct rng rng = { seed };
		struct documents *copies[] = { documents_new(1), documents_new(2),
					       documents_new(3) };
		uint64_t sent[COPIES][COPIES] = { 0 };
		unsigned last[KEYS] = { 0 };
		g_autoptr(GString) expected = g_string_new(NULL);

		for (unsigned step = 1; step <= 60; step++) {
			unsigned at = rng_below(&rng, COPIES), to = (at + 1 + step % 2) % COPIES;
			unsigned key = rng_below(&rng, KEYS), action = rng_below(&rng, 4);
			g_autofree char *value = g_strdup_printf("%u", step);

			documents_set_time(copies[at], SECONDS(step));
			if (action == 0)
				documents_remove(copies[at], "d", (char[]){ (char)('a' + key), 0 });
			else if (action < 3)
				documents_put(copies[at], "d", (char[]){ (char)('a' + key), 0 },
					      value);
			if (action < 3) {
				last[key] = action ? step : 0;
				continue;
			}
			copy(copies[at], copies[to], sent[at][to]);
			sent[at][to] = documents_serial(copies[at]);
		}
		for (unsigned key = 0; key < KEYS; key++)
			if (last[key])
				g_string_append_printf(expected, "%c=%u;", 'a' + key, last[key]);
		for (unsigned at = 0; at < 2 * COPIES; at++)
			copy(copies[at % COPIES], copies[(at + 1) % COPIES],
			     sent[at % COPIES][(at + 1) % COPIES]);
		for (unsigned at = 0; at < COPIES; at++) {
			assert_holds(copies[at], expected->str);
			documents_free(copies[at]);
		}
	}
}

/* A disk whose one job waits until the test lets it run. */
struct disk {
	struct job_runner runner;
	struct job *job;
	struct storage *storage;
	struct documents *documents;
	struct document_file *file;
};

static void submit(struct job_runner *runner, G_GNUC_UNUSED enum job_queue queue, struct job *job)
{
	assert_null(((struct disk *)runner)->job);
	((struct disk *)runner)->job = job;
}

static void finish(struct disk *disk)
{
	struct job *job = g_steal_pointer(&disk->job);

	assert_non_null(job);
	job->run(job);
	job->finish(job);
	job->free(job);
}

static void save(struct disk *disk, const char *key, uint64_t now_us)
{
	documents_put(disk->documents, "d", key, "1");
	document_file_run(disk->file, now_us);
	finish(disk);
}

static void disk_open(struct disk *disk, struct storage *storage)
{
	*disk = (struct disk){ { submit }, .storage = storage, .documents = documents_new(7) };
	disk->file = document_file_open(disk->documents, storage, &disk->runner, NULL, NULL);
}

static void disk_close(struct disk *disk)
{
	document_file_free(disk->file);
	documents_free(disk->documents);
	storage_free(disk->storage);
}

static char *disk_text(struct disk *disk)
{
	return disk->storage->read(disk->storage, DOCUMENT_FILE, NULL);
}

static void assert_disk_holds(struct disk *disk, const char *expected)
{
	g_autofree char *text = disk_text(disk);
	struct documents *documents = documents_new(8);

	assert_true(document_file_parse(documents, text, NULL, NULL));
	assert_holds(documents, expected);
	documents_free(documents);
}

TEST(changes_made_during_a_write_share_the_next_append)
{
	char *folder = scratch_new();
	struct disk disk;

	disk_open(&disk, storage_open_folder(folder, 1, false, NULL));
	documents_put(disk.documents, "d", "a", "1");
	document_file_run(disk.file, 0);
	documents_put(disk.documents, "d", "b", "1");
	document_file_run(disk.file, 0);
	documents_put(disk.documents, "d", "c", "1");
	finish(&disk);
	assert_true(document_file_serial(disk.file) < documents_serial(disk.documents));

	g_autofree char *before = disk_text(&disk);

	document_file_run(disk.file, 0);
	finish(&disk);
	assert_int_equal(document_file_serial(disk.file), documents_serial(disk.documents));
	assert_disk_holds(&disk, "a=1;b=1;c=1;");

	g_autofree char *after = disk_text(&disk);

	assert_true(g_str_has_prefix(after, before));
	assert_null(strstr(after + strlen(before), "d/a"));
	disk_close(&disk);
	scratch_remove(folder);
}

TEST(a_full_disk_is_tried_again_and_spoils_nothing)
{
	struct disk disk;

	disk_open(&disk, storage_new_memory());
	save(&disk, "a", 0);
	storage_memory_set_full(disk.storage, true);
	save(&disk, "b", 0);
	assert_contains(document_file_failure(disk.file), "No space");
	assert_disk_holds(&disk, "a=1;");
	assert_int_equal(document_file_run(disk.file, 1), SECONDS(1));
	storage_memory_set_full(disk.storage, false);
	save(&disk, "c", SECONDS(1));
	assert_null(document_file_failure(disk.file));
	assert_disk_holds(&disk, "a=1;b=1;c=1;");
	disk_close(&disk);
}

TEST(a_file_cut_anywhere_gives_whole_batches_and_damage_is_refused)
{
	struct disk disk;

	disk_open(&disk, storage_new_memory());
	save(&disk, "a", 0);

	g_autofree char *first = disk_text(&disk);

	save(&disk, "b", 0);

	g_autofree char *text = disk_text(&disk);

	for (size_t length = 0; length < strlen(text) - 1; length++) {
		g_autofree char *cut = g_strndup(text, length);
		struct documents *documents = documents_new(8);
		bool read = document_file_parse(documents, cut, NULL, NULL);

		assert_int_equal(read, length >= strlen(first) - 1);
		assert_holds(documents, read ? "a=1;" : "");
		documents_free(documents);
	}

	g_autoptr(GError) error = NULL;

	strstr(text, "d/b")[2] = 'x';
	assert_false(document_file_parse(disk.documents, text, NULL, &error));
	assert_contains(error->message, "weft-documents:9: the lines from 6 on");
	disk_close(&disk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_text_survives_a_copy_and_documents_stay_apart),
		cmocka_unit_test(a_removal_defeats_an_older_entry_that_it_never_saw),
		cmocka_unit_test(a_clock_that_is_behind_does_not_lose_a_later_change),
		cmocka_unit_test(a_very_old_copy_brings_no_removed_entry_back),
		cmocka_unit_test(
			copies_that_meet_in_any_order_end_with_the_last_change_of_each_entry),
		cmocka_unit_test(changes_made_during_a_write_share_the_next_append),
		cmocka_unit_test(a_full_disk_is_tried_again_and_spoils_nothing),
		cmocka_unit_test(a_file_cut_anywhere_gives_whole_batches_and_damage_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
