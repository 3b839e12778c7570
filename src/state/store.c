#include "state/store.h"

#include "settings/settings.h"
#include "settings/stored.h"

enum { RETRY_S = 5, PATIENCE_S = 2, STALLED_AFTER_S = 10 };

/* In the order in which they are saved. */
enum store_file { KEYRING, POLICY, INHERITED, LIDS, DRAINS, M_KEYS, NEIGHBORS, FILES };

static const struct {
	const char *name;
	bool secret;
} files[FILES] = {
	{ KEYRING_FILE, true },	  { STORED_POLICY_FILE, true }, { INHERITED_PKEYS_FILE, true },
	{ GUID2LID_FILE, false }, { DRAIN_LIST_FILE, false },	{ GUID2MKEY_FILE, true },
	{ NEIGHBORS_FILE, true },
};

static const struct finding_kind cannot_save = {
	"cannot_save", SEVERITY_ERROR,
	"Make room in the cache folder; until then no new M_Key is installed, and a restart may "
	"change the LIDs of hosts that are off, or fall back on an older policy"
};

struct file_job {
	struct job job;
	struct store *store;
	struct storage *storage;
	enum store_file file;
	char *text;
	GError *error;
};

static void log_notices(struct store *store, const GPtrArray *notices)
{
	for (unsigned i = 0; i < notices->len; i++)
		log_error(store->context->log, "%s", (const char *)notices->pdata[i]);
}

static bool parse(struct store *store, char **texts, GError **error)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);

	store->lids = guid2lid_parse(texts[LIDS], notices);
	store->m_keys = guid2mkey_parse(texts[M_KEYS], notices);
	store->neighbors = neighbors_parse(texts[NEIGHBORS], notices);
	store->keyring = keyring_parse(texts[KEYRING], notices, error);
	if (store->keyring)
		store->drains = drain_list_parse(texts[DRAINS], notices, error);
	if (store->drains)
		store->inherited = inherited_pkeys_parse(texts[INHERITED], error);
	log_notices(store, notices);
	return store->inherited;
}

struct store *store_load(struct context *context, struct storage *storage, struct job_runner *jobs,
			 GError **error)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	GError *failure = NULL;

	for (enum store_file file = 0; file < FILES && !failure; file++)
		g_ptr_array_add(
			texts,
			file == POLICY ? NULL : storage->read(storage, files[file].name, &failure));
	if (failure) {
		g_propagate_error(error, failure);
		return NULL;
	}

	struct store *store = g_new(struct store, 1);

	*store = (struct store){
		.context = context, .storage = storage, .jobs = jobs, .retry_us = NEVER
	};
	if (!parse(store, (char **)texts->pdata, error))
		g_clear_pointer(&store, store_free);
	return store;
}

void store_free(struct store *store)
{
	g_clear_pointer(&store->lids, guid2lid_free);
	g_clear_pointer(&store->m_keys, guid2mkey_free);
	g_clear_pointer(&store->neighbors, neighbors_free);
	g_clear_pointer(&store->keyring, keyring_free);
	g_clear_pointer(&store->drains, drain_list_free);
	g_clear_pointer(&store->inherited, inherited_pkeys_free);
	g_free(store);
}

static bool *dirty_flag(struct store *store, enum store_file file)
{
	bool *const flags[FILES] = { &store->keyring->dirty,   &store->policy_dirty,
				     &store->inherited->dirty, &store->lids->dirty,
				     &store->drains->dirty,    &store->m_keys->dirty,
				     &store->neighbors->dirty };

	return flags[file];
}

static char *format(const struct store *store, enum store_file file)
{
	switch (file) {
	case KEYRING:
		return keyring_format(store->keyring);
	case POLICY:
		return stored_policy_format(&store->context->settings->policy->source);
	case INHERITED:
		return inherited_pkeys_format(store->inherited);
	case LIDS:
		return guid2lid_format(store->lids);
	case DRAINS:
		return drain_list_format(store->drains);
	case M_KEYS:
		return guid2mkey_format(store->m_keys);
	default:
		return neighbors_format(store->neighbors);
	}
}

static void free_job(struct job *job)
{
	struct file_job *file_job = (struct file_job *)job;

	g_clear_error(&file_job->error);
	g_free(file_job->text);
	g_free(file_job);
}

static bool has_jobs(const struct store *store)
{
	return store->saving || store->reloading;
}

/* Takes `text`. */
static void submit(struct store *store, struct job job, enum store_file file, char *text)
{
	struct file_job *file_job = g_new(struct file_job, 1);

	*file_job = (struct file_job){ job, store, store->storage, file, text };
	if (!has_jobs(store))
		store->progress_us = store->context->now_us;
	store->jobs->submit(store->jobs, JOB_DISK, &file_job->job);
}

static void run_reload(struct job *job)
{
	struct file_job *reload = (struct file_job *)job;

	reload->text = reload->storage->read(reload->storage, files[reload->file].name, NULL);
}

/* A file that comes after planning has stopped waiting for it would undo the plan's record. */
static void finish_reload(struct job *job)
{
	struct file_job *reload = (struct file_job *)job;
	struct store *store = reload->store;
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);

	if (reload->text && store_is_busy(store)) {
		guid2lid_free(store->lids);
		store->lids = guid2lid_parse(reload->text, notices);
		log_notices(store, notices);
	}
	store->reloading = false;
}

void store_reload_lids(struct store *store)
{
	if (!store->reloading)
		submit(store, (struct job){ run_reload, finish_reload, free_job }, LIDS, NULL);
	store->reloading = true;
}

static void run_save(struct job *job)
{
	struct file_job *save = (struct file_job *)job;

	save->storage->write(save->storage, files[save->file].name, save->text,
			     files[save->file].secret, &save->error);
}

static void finish_save(struct job *job)
{
	struct file_job *save = (struct file_job *)job;
	struct store *store = save->store;
	struct context *context = store->context;

	store->saving &= ~BIT(save->file);
	if (!store->reloading)
		store->progress_us = context->now_us;
	if (save->error) {
		*dirty_flag(store, save->file) = store->failed = true;
		store->retry_us = context->now_us + SECONDS(RETRY_S);
		if (!findings_find(context->findings, &cannot_save, NO_INDEX))
			findings_raise(context->findings, &cannot_save, NO_INDEX, context->now_us,
				       "cannot save %s: %s", files[save->file].name,
				       save->error->message);
	} else if (store->postponed & BIT(save->file)) {
		store_save(store);
	}
	if (!store->saving && !store->failed)
		findings_close(context->findings, &cannot_save, NO_INDEX);
}

void store_save(struct store *store)
{
	/* After a failure, only the timer tries again. */
	if (store->retry_us != NEVER)
		return;
	store->failed = false;
	store->postponed = 0;
	for (enum store_file file = 0; file < FILES; file++) {
		if (!*dirty_flag(store, file))
			continue;
		if (store->saving & BIT(file)) {
			store->postponed |= BIT(file);
			continue;
		}
		submit(store, (struct job){ run_save, finish_save, free_job }, file,
		       format(store, file));
		*dirty_flag(store, file) = false;
		store->saving |= BIT(file);
	}
}

void store_follow_policy(struct store *store)
{
	const struct settings *settings = store->context->settings;

	/* A retry that was already queued may have written the former policy over this one. */
	store->policy_dirty = settings->unstored || store->policy_was_retried;
	store->policy_was_retried |= settings->unstored;
	if (store->policy_dirty)
		store_save(store);
}

uint64_t store_run(struct store *store)
{
	struct context *context = store->context;

	if (context->now_us >= store->retry_us) {
		store->retry_us = NEVER;
		store_save(store);
	}

	uint64_t stalled_us = store->progress_us + SECONDS(STALLED_AFTER_S);

	if (!has_jobs(store))
		return store->retry_us;
	if (store->saving && context->now_us >= stalled_us)
		findings_raise(context->findings, &cannot_save, NO_INDEX, context->now_us,
			       "the disk has ended no write to the cache folder for %d s",
			       STALLED_AFTER_S);
	return earliest(store->retry_us, store_is_busy(store)
						 ? store->progress_us + SECONDS(PATIENCE_S)
						 : if_ahead(context, stalled_us));
}

bool store_is_busy(const struct store *store)
{
	return has_jobs(store) && store->context->now_us < store->progress_us + SECONDS(PATIENCE_S);
}

/* What is needed to come back to a port once it has a key: with one for each, the cabling too. */
static unsigned key_files(const struct store *store)
{
	return BIT(KEYRING) | (store->context->config->m_key_per_port ? BIT(NEIGHBORS) : 0);
}

bool store_holds_planning(const struct store *store)
{
	return (store->saving & key_files(store) || store->reloading) && store_is_busy(store);
}

bool store_is_saved(const struct store *store)
{
	return !store->saving && store->retry_us == NEVER;
}

bool store_keyring_is_saved(const struct store *store)
{
	unsigned dirty = (store->keyring->dirty ? BIT(KEYRING) : 0) |
			 (store->neighbors->dirty ? BIT(NEIGHBORS) : 0);

	return !((dirty | store->saving) & key_files(store));
}
