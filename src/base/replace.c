#include "base/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define TEMPORARY_MARK ".weft-partial-"

bool replace_begin(struct replacement *next, const char *path, int mode, GError **error)
{
	g_autofree char *temporary = g_strconcat(path, TEMPORARY_MARK "XXXXXX", NULL);
	int descriptor = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, mode);

	if (descriptor < 0) {
		error_set(error, "%s: %s", path, g_strerror(errno));
		return false;
	}
	flock(descriptor, LOCK_SH);
	*next = (struct replacement){ fdopen(descriptor, "w"), g_strdup(path),
				      g_steal_pointer(&temporary) };
	INVARIANT(next->file);
	return true;
}

static void release(struct replacement *next)
{
	fclose(next->file);
	g_free(next->path);
	g_free(next->temporary);
}

void replace_abandon(struct replacement *next)
{
	unlink(next->temporary);
	release(next);
}

bool replace_finish(struct replacement *next, bool flush, GError **error)
{
	if (fflush(next->file) == 0 && !ferror(next->file) &&
	    (!flush || fsync(fileno(next->file)) == 0) &&
	    rename(next->temporary, next->path) == 0) {
		release(next);
		return true;
	}
	error_set(error, "%s: %s", next->path, g_strerror(errno));
	replace_abandon(next);
	return false;
}

bool replace_with_text(const char *path, const char *text, int mode, GError **error)
{
	struct replacement next;

	if (!replace_begin(&next, path, mode, error))
		return false;
	fputs(text, next.file);
	return replace_finish(&next, true, error);
}

static void remove_if_unlocked(const char *path)
{
	int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (descriptor < 0)
		return;
	if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
		unlink(path);
	close(descriptor);
}

void replace_remove_leftovers(const char *folder)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		if (!g_pattern_match_simple("*" TEMPORARY_MARK "??????", name))
			continue;

		g_autofree char *path = g_build_filename(folder, name, NULL);

		remove_if_unlocked(path);
	}
}
