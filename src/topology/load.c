/* Tells the name of a file from that of a shape, and loads either. */
#include "base/text.h"
#include "topology/topology.h"

#define FILE_BYTES_MAX ((size_t)256 << 20)

struct topology *topology_load(const char *file_or_shape, GError **error)
{
	if (!g_file_test(file_or_shape, G_FILE_TEST_EXISTS) && !strchr(file_or_shape, '/'))
		return topology_generate(file_or_shape, error);

	g_autofree char *text = text_read_file(file_or_shape, FILE_BYTES_MAX, error);

	return text ? topology_parse(file_or_shape, text, error) : NULL;
}
