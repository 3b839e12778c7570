#include "base/tarball.h"

#include <archive.h>
#include <archive_entry.h>

enum { TAR_MAGIC_OFFSET = 257, TAR_HEADER_SIZE = 512 };

struct tarball_writer {
	struct archive *archive;
	GByteArray *bytes;
	char *folder;
	int64_t time_s;
};

static la_ssize_t take_output(G_GNUC_UNUSED struct archive *archive, void *bytes, const void *data,
			      size_t size)
{
	g_byte_array_append(bytes, data, size);
	return (la_ssize_t)size;
}

/* Writing to memory cannot fail, so the library's results are invariants. */
struct tarball_writer *tarball_begin(const char *folder, int64_t time_s)
{
	struct tarball_writer *writer = g_new(struct tarball_writer, 1);

	*writer = (struct tarball_writer){ archive_write_new(), g_byte_array_new(),
					   g_strdup(folder), time_s };
	archive_write_set_format_ustar(writer->archive);
	archive_write_add_filter_gzip(writer->archive);
	archive_write_set_bytes_in_last_block(writer->archive, 1);
	INVARIANT(archive_write_open(writer->archive, writer->bytes, NULL, take_output, NULL) ==
		  ARCHIVE_OK);
	return writer;
}

void tarball_add(struct tarball_writer *writer, const char *name, const void *data, size_t size)
{
	struct archive_entry *entry = archive_entry_new();
	g_autofree char *path = g_strconcat(writer->folder, "/", name, NULL);

	archive_entry_set_pathname(entry, path);
	archive_entry_set_mode(entry, AE_IFREG | 0644);
	archive_entry_set_size(entry, (la_int64_t)size);
	archive_entry_set_mtime(entry, writer->time_s, 0);
	INVARIANT(archive_write_header(writer->archive, entry) == ARCHIVE_OK);
	INVARIANT(!size || archive_write_data(writer->archive, data, size) == (la_ssize_t)size);
	archive_entry_free(entry);
}

void tarball_add_text(struct tarball_writer *writer, const char *name, const char *text)
{
	tarball_add(writer, name, text, strlen(text));
}

GBytes *tarball_finish(struct tarball_writer *writer)
{
	INVARIANT(archive_write_free(writer->archive) == ARCHIVE_OK);

	GBytes *bytes = g_byte_array_free_to_bytes(writer->bytes);

	g_free(writer->folder);
	g_free(writer);
	return bytes;
}

bool tarball_save(const char *path, const void *bytes, size_t size, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
	    (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)))
		return error_set(error, "%s is not a regular file", path);
	return g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
					0600, error);
}

bool tarball_recognise(const uint8_t *head, size_t size)
{
	return (size >= 2 && head[0] == 0x1f && head[1] == 0x8b) ||
	       (size >= TAR_HEADER_SIZE && memcmp(head + TAR_MAGIC_OFFSET, "ustar", 5) == 0 &&
		memchr(head, 0, TAR_MAGIC_OFFSET));
}

static bool unreadable(struct archive *archive, GError **error)
{
	const char *cause = archive_error_string(archive);

	return error_set(error, "the archive is damaged or cut short (%s)",
			 cause ? cause : "no data");
}

/* Memory grows with what is really there, not with the size that a header claims. */
static bool read_file(struct archive *archive, GByteArray *data, size_t *room, GError **error)
{
	uint8_t block[16384];

	for (la_ssize_t size; (size = archive_read_data(archive, block, sizeof(block)));) {
		if (size < 0)
			return unreadable(archive, error);
		if ((size_t)size > *room)
			return error_set(error, "the archive unpacks to more than can be read");
		*room -= size;
		g_byte_array_append(data, block, size);
	}
	return true;
}

static bool read_files(struct archive *archive, size_t room, GHashTable *files, GError **error)
{
	struct archive_entry *entry;

	for (int status; (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
		g_autoptr(GByteArray) data = g_byte_array_new();

		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return unreadable(archive, error);
		if (room < TAR_HEADER_SIZE)
			return error_set(error, "the archive holds more files than can be read");
		room -= TAR_HEADER_SIZE;
		if (!read_file(archive, data, &room, error))
			return false;
		if (archive_entry_filetype(entry) != AE_IFREG || !archive_entry_pathname(entry))
			continue;

		size_t size = data->len;

		g_byte_array_append(data, (const uint8_t *)"", 1);
		g_hash_table_insert(files, g_path_get_basename(archive_entry_pathname(entry)),
				    g_bytes_new_take(g_byte_array_steal(data, NULL), size));
	}
	return true;
}

GHashTable *tarball_unpack(GBytes *bytes, size_t max_bytes, GError **error)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							    (GDestroyNotify)g_bytes_unref);
	struct archive *archive = archive_read_new();

	archive_read_support_format_tar(archive);
	archive_read_support_filter_gzip(archive);

	bool whole = archive_read_open_memory(archive, g_bytes_get_data(bytes, NULL),
					      g_bytes_get_size(bytes)) == ARCHIVE_OK
			     ? read_files(archive, max_bytes, files, error)
			     : unreadable(archive, error);

	archive_read_free(archive);
	return whole ? g_steal_pointer(&files) : NULL;
}
