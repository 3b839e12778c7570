/*
 * The cache folder. Its top belongs for good to the port named in the owner file, whose manager
 * locks that file while it runs. Another port starts from the top's files only while that lock is
 * free: then it is likely the same fabric through a new adapter, rather than a second rail.
 */
#include "base/replace.h"
#include "base/text.h"
#include "state/cache.h"
#include "state/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_FILE "weft-owner"
#define OWNER_FORMAT OWNER_FILE " 1\n" GUID_FORMAT "\n"

enum { FILE_BYTES_MAX = 128 << 20, OWNER_BYTES = sizeof(OWNER_FILE " 1\n0x\n") - 1 + 16 };

static const char *const key_files[] = { GUID2MKEY_FILE, NEIGHBORS_FILE };

struct folder {
	struct storage storage;
	char *top, *own, *owner_path;
	bool read_only;
	int owner_lock; /* or -1 */
};

static bool system_error(GError **error, const char *path)
{
	return error_set(error, "%s: %s", path, g_strerror(errno));
}

static char *read_from(const char *folder, const char *name, bool *absent, GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autoptr(GError) cause = NULL;
	char *text = text_read_damaged_file(path, FILE_BYTES_MAX, &cause);

	*absent = g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT);
	if (!text && !*absent)
		g_propagate_error(error, g_steal_pointer(&cause));
	return text;
}

static bool owner_is_running(const struct folder *folder)
{
	int file = open(folder->owner_path, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return false;

	bool running = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;

	close(file);
	return running;
}

static char *folder_read(struct storage *storage, const char *name, GError **error)
{
	const struct folder *folder = (struct folder *)storage;
	bool absent;
	char *text = read_from(folder->own, name, &absent, error);

	if (!absent || strcmp(folder->own, folder->top) == 0)
		return text;

	/* These two hold only facts about single ports, and may prevent a lock-out. */
	bool harmless = strcmp(name, GUID2MKEY_FILE) == 0 || strcmp(name, NEIGHBORS_FILE) == 0;

	return harmless || !owner_is_running(folder) ? read_from(folder->top, name, &absent, error)
						     : NULL;
}

static bool sync_folder(const char *path, GError **error)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool synced = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);

	if (!synced)
		system_error(error, path);
	if (folder >= 0)
		close(folder);
	return synced;
}

static bool folder_write(struct storage *storage, const char *name, const char *text, bool secret,
			 GError **error)
{
	const struct folder *folder = (struct folder *)storage;
	g_autofree char *path = g_build_filename(folder->own, name, NULL);

	if (folder->read_only)
		return error_set(error, "%s: opened for reading only", path);
	return replace_with_text(path, text, secret ? 0600 : 0644, error) &&
	       sync_folder(folder->own, error);
}

static bool folder_append(struct storage *storage, const char *name, const char *text,
			  GError **error)
{
	const struct folder *folder = (struct folder *)storage;
	g_autofree char *path = g_build_filename(folder->own, name, NULL);

	if (folder->read_only)
		return error_set(error, "%s: opened for reading only", path);

	/* Not "a", which would make a file that someone has deleted anew, without its start. */
	FILE *file = fopen(path, "r+e");
	bool written = (file && fseek(file, 0, SEEK_END) == 0 && fputs(text, file) >= 0 &&
			fflush(file) == 0 && fdatasync(fileno(file)) == 0) ||
		       system_error(error, path);

	if (file)
		fclose(file);
	return written;
}

static void folder_free(struct storage *storage)
{
	struct folder *folder = (struct folder *)storage;

	if (folder->owner_lock >= 0)
		close(folder->owner_lock);
	g_free(folder->top);
	g_free(folder->own);
	g_free(folder->owner_path);
	g_free(folder);
}

static bool make_folder(const char *path, GError **error)
{
	return g_mkdir_with_parents(path, 0755) == 0 || system_error(error, path);
}

/* What the owner file says. NULL if there is none, or if a power cut has spoilt its one record. */
static char *read_owner(const struct folder *folder)
{
	bool absent;
	g_autofree char *text = read_from(folder->top, OWNER_FILE, &absent, NULL);
	char *damage = text ? strstr(text, TEXT_DAMAGE) : NULL;

	if (!damage)
		return g_steal_pointer(&text);
	*damage = '\0';
	if (strlen(text) == OWNER_BYTES)
		return g_steal_pointer(&text);
	if (!folder->read_only)
		unlink(folder->owner_path);
	return NULL;
}

/* A link cannot replace a file, so of two that start together one wins, and whole. */
static void claim_top(struct folder *folder, const char *claim)
{
	g_autofree char *owner = read_owner(folder);
	struct replacement next;

	if (owner || !replace_begin(&next, folder->owner_path, 0644, NULL))
		return;

	/* Its lock is taken before anyone can see it, so the loser knows the winner to be running.
	 */
	if (fputs(claim, next.file) >= 0 && fflush(next.file) == 0 &&
	    fsync(fileno(next.file)) == 0 && link(next.temporary, folder->owner_path) == 0)
		folder->owner_lock = fcntl(fileno(next.file), F_DUPFD_CLOEXEC, 0);
	replace_abandon(&next);
}

/* OpenSM leaves them readable by all, and they are rewritten only when they change. */
static void hide_keys(const char *path)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(key_files); i++) {
		g_autofree char *file = g_build_filename(path, key_files[i], NULL);

		chmod(file, 0600);
	}
}

static bool choose_place(struct folder *folder, uint64_t port_guid, GError **error)
{
	g_autofree char *claim = g_strdup_printf(OWNER_FORMAT, port_guid);
	g_autofree char *inner = g_strdup_printf("%s/port-" GUID_FORMAT, folder->top, port_guid);

	if (!folder->read_only && !make_folder(folder->top, error))
		return false;
	/* A full disk must not keep the fabric down: the writes that matter will report it. */
	if (!folder->read_only && !g_file_test(inner, G_FILE_TEST_IS_DIR))
		claim_top(folder, claim);

	g_autofree char *owner = read_owner(folder);
	bool owns_top = owner ? strcmp(owner, claim) == 0 || (folder->read_only && !port_guid)
			      : !g_file_test(inner, G_FILE_TEST_IS_DIR);

	folder->own = g_strdup(owns_top ? folder->top : inner);
	if (folder->read_only)
		return true;
	hide_keys(folder->own);
	replace_remove_leftovers(folder->own);
	if (!owns_top)
		return make_folder(inner, error) && sync_folder(folder->top, error);
	if (folder->owner_lock < 0)
		folder->owner_lock = open(folder->owner_path, O_RDONLY | O_CLOEXEC);
	if (folder->owner_lock >= 0)
		flock(folder->owner_lock, LOCK_SH | LOCK_NB);
	return true;
}

struct storage *storage_open_folder(const char *path, uint64_t port_guid, bool read_only,
				    GError **error)
{
	struct folder *folder = g_new0(struct folder, 1);

	folder->storage = (struct storage){ folder_read, folder_write, folder_free, folder_append };
	folder->top = g_canonicalize_filename(path, NULL);
	folder->owner_path = g_build_filename(folder->top, OWNER_FILE, NULL);
	folder->read_only = read_only;
	folder->owner_lock = -1;
	if (choose_place(folder, port_guid, error))
		return &folder->storage;
	folder_free(&folder->storage);
	return NULL;
}

const char *storage_folder_path(const struct storage *storage)
{
	INVARIANT(storage->read == folder_read);
	return ((const struct folder *)storage)->own;
}
