/* Tells the name of a file from that of a shape, and one format of file from another. */
#include "topology/bundle.h"
#include "topology/readers.h"

static struct topology *read_text(const char *file, const char *text, bool may_include,
				  GError **error)
{
	AUTO_LINES lines;

	lines_init(&lines, file, text);
	for (char *line; (line = scan_next_line(&lines)) && !ibnetdiscover_recognises(line);) {
		if (port_list_recognises(line))
			return listing_read(file, text, port_list_read, error);
		if (subnet_list_recognises(line))
			return listing_read(file, text, subnet_list_read, error);
		if (db_csv_recognises(line))
			return listing_read(file, text, db_csv_read, error);
	}
	return ibnetdiscover_read(file, text, may_include, error);
}

struct topology *topology_parse(const char *file, const char *text, GError **error)
{
	return read_text(file, text, false, error);
}

static struct topology *load_bundle(const char *path, GError **error)
{
	struct bundle *bundle = bundle_load(path, error);
	g_autofree char *file = g_strconcat(path, "/" BUNDLE_TOPOLOGY, NULL);
	struct topology *topology =
		bundle ? topology_parse(file, bundle_file(bundle, BUNDLE_TOPOLOGY, NULL), error)
		       : NULL;

	bundle_free(bundle);
	return topology;
}

struct topology *topology_load(const char *file_or_shape, GError **error)
{
	if (!g_file_test(file_or_shape, G_FILE_TEST_EXISTS) && !strchr(file_or_shape, '/'))
		return topology_generate(file_or_shape, error);
	if (bundle_is_at(file_or_shape))
		return load_bundle(file_or_shape, error);

	g_autofree char *text = text_read_file(file_or_shape, TOPOLOGY_FILE_BYTES_MAX, error);

	return text ? read_text(file_or_shape, text, true, error) : NULL;
}
