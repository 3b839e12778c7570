#include "routing/dumps/dump.h"

#include "base/replace.h"
#include "routing/engines/torus.h"

#include <fcntl.h>
#include <glib/gstdio.h>

static bool has_host_order(const struct dump_input *input)
{
	return input->routes->host_order;
}

static bool has_roots(const struct dump_input *input)
{
	return input->routes->roots;
}

static bool has_vls(const struct dump_input *input)
{
	return input->routes->vls;
}

static bool has_sl2vl(const struct dump_input *input)
{
	return input->qos || input->routes->vls;
}

static bool has_torus(const struct dump_input *input)
{
	return torus_vls_point(input->routes->vls, 0);
}

static const struct dump_file {
	const char *name;
	void (*write)(FILE *out, const struct dump_input *input);
	enum dump_scope scope;
	bool (*applies)(const struct dump_input *input); /* NULL for always */
} files[] = {
	{ "opensm-subnet.lst", dump_subnet, DUMP_BASIC },
	{ "opensm-ftree-ca-order.dump", dump_host_order, DUMP_BASIC, has_host_order },
	{ "opensm-updn-roots.dump", dump_roots, DUMP_TABLES, has_roots },
	{ "opensm-torus.dump", dump_torus, DUMP_TABLES, has_torus },
	{ "opensm.fdbs", dump_fdbs, DUMP_TABLES },
	{ "opensm.mcfdbs", dump_mcfdbs, DUMP_GROUPS },
	{ "opensm-lfts.dump", dump_lfts, DUMP_TABLES },
	{ "opensm-lid-matrix.dump", dump_lid_matrix, DUMP_TABLES },
	{ "opensm-sl2vl.dump", dump_sl2vl, DUMP_TABLES, has_sl2vl },
	{ "opensm-path-sl.dump", dump_path_sls, DUMP_TABLES, has_vls },
	{ "opensm-slvl.dump", dump_vl_maps, DUMP_TABLES, has_vls },
};

/* Streams into a file beside the old one: a table dump can be far too large to build in memory. */
static bool replace_file(const char *path, const struct dump_file *file,
			 const struct dump_input *input, GError **error)
{
	struct replacement next;

	if (!replace_begin(&next, path, 0644, error))
		return false;
	file->write(next.file, input);
	return replace_finish(&next, false, error);
}

bool dump_write_files(const char *directory, const struct dump_input *input, enum dump_scope scope,
		      GError **error)
{
	for (const struct dump_file *file = files; file < files + G_N_ELEMENTS(files); file++) {
		g_autofree char *path = g_build_filename(directory, file->name, NULL);

		if (!(file->scope & scope))
			continue;
		if (file->applies && !file->applies(input))
			g_unlink(path);
		else if (!replace_file(path, file, input, error))
			return false;
	}
	return true;
}
