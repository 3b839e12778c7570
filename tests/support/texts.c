#include "support/texts.h"

#include <ftw.h>
#include <stdio.h>

char *texts_join(const GPtrArray *strings)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < strings->len; i++)
		g_string_append_printf(text, "%s\n", (char *)strings->pdata[i]);
	return g_string_free(text, FALSE);
}

char *scratch_new(void)
{
	char *folder = g_dir_make_tmp("weft-XXXXXX", NULL);

	INVARIANT(folder);
	return folder;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
			G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
	return remove(path);
}

void scratch_remove(char *folder)
{
	assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
	g_free(folder);
}

void scratch_write(const char *folder, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	remove(path);
	if (text)
		assert_true(g_file_set_contents(path, text, -1, NULL));
}

char *scratch_read(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}
