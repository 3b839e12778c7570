#include "config/folders.h"

#include "config/options.h"

static char *default_path(const struct option_row *row, const char *folder)
{
	return g_build_filename(folder, strrchr(row->initial, '/') + 1, NULL);
}

/* The first of OpenSM's files in the folder, leaving out those that `config` names; or NULL. */
static char *first_file(const char *folder, const struct config *config)
{
	for (unsigned i = 0; i < option_count; i++) {
		if (!(option_rows[i].traits & OPTION_IN_ETC) || (config && config->given[i]))
			continue;

		g_autofree char *path = default_path(&option_rows[i], folder);

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
	return NULL;
}

char *folders_choose(const char *etc_dir, char **passed_over)
{
	g_autofree char *opensm = g_build_filename(etc_dir, "opensm", NULL);
	g_autofree char *rdma = g_build_filename(etc_dir, "rdma", NULL);
	g_autofree char *in_opensm = first_file(opensm, NULL);
	g_autofree char *in_rdma = first_file(rdma, NULL);

	*passed_over = in_opensm && in_rdma ? g_strdup(rdma) : NULL;
	return g_strdup(in_rdma && !in_opensm ? rdma : opensm);
}

void folders_set_defaults(struct config *config, const char *folder)
{
	for (unsigned i = 0; i < option_count; i++) {
		if (!(option_rows[i].traits & OPTION_IN_ETC))
			continue;

		g_autofree char *path = default_path(&option_rows[i], folder);

		option_set(&option_rows[i], config, path, NULL);
		config->given[i] = false;
	}
}

char *folders_warning(const struct config *config, const char *folder, const char *passed_over)
{
	g_autofree char *unread = passed_over ? first_file(passed_over, config) : NULL;

	if (!unread)
		return NULL;
	return g_strdup_printf(
		"%s is not read, because %s holds OpenSM's files too and comes first; "
		"keep them all in one of the two folders",
		unread, folder);
}
