#include "topology/bundle.h"

#include <stdio.h>

#include "base/tarball.h"
#include "base/text.h"

/* The forwarding tables of the largest subnet take 200 MB. */
#define UNPACKED_BYTES_MAX ((size_t)1 << 30)

bool bundle_is_at(const char *path)
{
	FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
	uint8_t head[512];

	if (!file)
		return false;

	size_t size = fread(head, 1, sizeof(head), file);

	fclose(file);
	return tarball_recognise(head, size);
}

const char *bundle_file(const struct bundle *bundle, const char *name, size_t *size)
{
	GBytes *bytes = g_hash_table_lookup(bundle->files, name);
	const char *data = bytes ? g_bytes_get_data(bytes, size) : NULL;

	return bytes && !data ? "" : data;
}

static bool check_manifest(const struct bundle *bundle, GError **error)
{
	const char *manifest = bundle_file(bundle, BUNDLE_MANIFEST, NULL);
	AUTO_LINES lines;
	uint64_t version;

	lines_init(&lines, BUNDLE_MANIFEST, manifest ? manifest : "");

	char *first = lines_next(&lines);

	if (!first || !g_str_has_prefix(first, BUNDLE_FORMAT " ") ||
	    !text_to_number(g_strchug(first + strlen(BUNDLE_FORMAT)), UINT32_MAX, &version))
		return error_set(error,
				 "this archive is no bundle, since it has no " BUNDLE_MANIFEST
				 " that begins with \"" BUNDLE_FORMAT " 1\"");
	if (version != BUNDLE_VERSION)
		return error_set(error,
				 "this bundle has version %" PRIu64 ", and needs a later Weft",
				 version);
	return bundle_file(bundle, BUNDLE_TOPOLOGY, NULL) ||
	       error_set(error, "this bundle lacks " BUNDLE_TOPOLOGY);
}

struct bundle *bundle_unpack(const char *path, GBytes *archive, GError **error)
{
	struct bundle *bundle = g_new(struct bundle, 1);

	*bundle = (struct bundle){ g_strdup(path),
				   tarball_unpack(archive, UNPACKED_BYTES_MAX, error) };
	if (bundle->files && check_manifest(bundle, error))
		return bundle;
	g_prefix_error(error, "%s: ", path);
	bundle_free(bundle);
	return NULL;
}

struct bundle *bundle_load(const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
	g_autoptr(GBytes) archive = file ? g_mapped_file_get_bytes(file) : NULL;

	return archive ? bundle_unpack(path, archive, error) : NULL;
}

void bundle_free(struct bundle *bundle)
{
	if (!bundle)
		return;
	g_clear_pointer(&bundle->files, g_hash_table_unref);
	g_free(bundle->path);
	g_free(bundle);
}
