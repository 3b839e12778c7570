#include "sm/store.h"

#include "sm/core.h"
#include "sm/pass.h"

enum { RETRY_S = 5, ADOPTED_KEYS_MAX = 4 };

static const struct finding_kind cannot_save = {
	"cannot_save", SEVERITY_ERROR,
	"Make room in the cache folder; until then no new M_Key is installed, and a restart may "
	"change the LIDs of hosts that are off"
};

struct save_job {
	struct job job;
	struct sm *sm;
	struct storage *storage;
	const char *name;
	char *text;
	bool secret;
	GError *error;
};

static void log_notices(struct sm *sm, const GPtrArray *notices)
{
	for (unsigned i = 0; i < notices->len; i++)
		log_error(sm->host.log, "%s", (const char *)notices->pdata[i]);
}

/*
 * Another manager's files come with no keyring, yet a port whose cable has moved needs its key
 * before it tells who it is. Many different keys are one for each port, and not worth trying.
 */
static void adopt_m_keys(struct store *store)
{
	g_autoptr(GArray) keys = guid2mkey_distinct(store->m_keys);

	for (unsigned i = 0; keys->len <= ADOPTED_KEYS_MAX && i < keys->len; i++)
		if (!keyring_has(store->keyring, g_array_index(keys, uint64_t, i)))
			keyring_add(store->keyring, g_array_index(keys, uint64_t, i));
}

bool store_load(struct sm *sm, GError **error)
{
	static const char *const names[] = { GUID2LID_FILE, GUID2MKEY_FILE,  NEIGHBORS_FILE,
					     KEYRING_FILE,  DRAIN_LIST_FILE, INHERITED_PKEYS_FILE };
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct store *store = sm->store = g_new0(struct store, 1);

	store->retry_us = NEVER;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		GError *failure = NULL;

		g_ptr_array_add(texts,
				sm->host.storage->read(sm->host.storage, names[i], &failure));
		if (failure) {
			g_propagate_error(error, failure);
			return false;
		}
	}
	store->lids = guid2lid_parse(texts->pdata[0], notices);
	store->m_keys = guid2mkey_parse(texts->pdata[1], notices);
	store->neighbors = neighbors_parse(texts->pdata[2], notices);
	store->keyring = keyring_parse(texts->pdata[3], notices, error);
	store->memory = store->keyring ? drain_list_parse(texts->pdata[4], notices, error) : NULL;
	store->holdings =
		store->memory ? inherited_pkeys_parse(texts->pdata[5], notices, error) : NULL;
	log_notices(sm, notices);
	if (store->memory && sm->config->m_key_lookup)
		adopt_m_keys(store);
	return store->holdings;
}

void store_free(struct store *store)
{
	g_clear_pointer(&store->lids, guid2lid_free);
	g_clear_pointer(&store->m_keys, guid2mkey_free);
	g_clear_pointer(&store->neighbors, neighbors_free);
	g_clear_pointer(&store->keyring, keyring_free);
	g_clear_pointer(&store->memory, drain_list_free);
	g_clear_pointer(&store->holdings, inherited_pkeys_free);
	g_free(store);
}

void store_reload_lids(struct sm *sm)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *text = sm->host.storage->read(sm->host.storage, GUID2LID_FILE, NULL);

	if (!text)
		return;
	guid2lid_free(sm->store->lids);
	sm->store->lids = guid2lid_parse(text, notices);
	log_notices(sm, notices);
}

static void run_save(struct job *job)
{
	struct save_job *save = (struct save_job *)job;

	save->storage->write(save->storage, save->name, save->text, save->secret, &save->error);
}

static bool *dirty_flag(struct store *store, const char *name)
{
	if (strcmp(name, GUID2LID_FILE) == 0)
		return &store->lids->dirty;
	if (strcmp(name, GUID2MKEY_FILE) == 0)
		return &store->m_keys->dirty;
	if (strcmp(name, NEIGHBORS_FILE) == 0)
		return &store->neighbors->dirty;
	if (strcmp(name, INHERITED_PKEYS_FILE) == 0)
		return &store->holdings->dirty;
	return strcmp(name, KEYRING_FILE) == 0 ? &store->keyring->dirty : &store->memory->dirty;
}

static void finish_save(struct job *job)
{
	struct save_job *save = (struct save_job *)job;
	struct sm *sm = save->sm;
	struct store *store = sm->store;
	bool is_keyring = strcmp(save->name, KEYRING_FILE) == 0;
	bool was_failing = findings_find(sm->findings, &cannot_save, NO_INDEX);

	store->jobs--;
	store->keyring_jobs -= is_keyring;
	if (save->error) {
		*dirty_flag(store, save->name) = store->failed = true;
		store->retry_us = sm->now_us + SECONDS(RETRY_S);
		if (!was_failing)
			findings_raise(sm->findings, &cannot_save, NO_INDEX, sm->now_us,
				       "cannot save %s: %s", save->name, save->error->message);
		return;
	}
	if (is_keyring && was_failing)
		pass_want_all(sm);
	if (!store->jobs && !store->failed)
		findings_close(sm->findings, &cannot_save, NO_INDEX);
}

static void free_save(struct job *job)
{
	struct save_job *save = (struct save_job *)job;

	g_clear_error(&save->error);
	g_free(save->text);
	g_free(save);
}

static void submit(struct sm *sm, const char *name, char *text, bool secret)
{
	struct save_job *save = g_new(struct save_job, 1);

	*save = (struct save_job){
		{ run_save, finish_save, free_save }, sm, sm->host.storage, name, text, secret
	};
	*dirty_flag(sm->store, name) = false;
	sm->store->jobs++;
	sm->store->keyring_jobs += strcmp(name, KEYRING_FILE) == 0;
	sm->host.jobs->submit(sm->host.jobs, JOB_DISK, &save->job);
}

void store_save(struct sm *sm)
{
	struct store *store = sm->store;

	/* After a failure, only the timer tries again. */
	if (sm->host.dry_run || store->retry_us != NEVER)
		return;
	store->failed = false;
	if (store->keyring->dirty)
		submit(sm, KEYRING_FILE, keyring_format(store->keyring), true);
	if (store->holdings->dirty)
		submit(sm, INHERITED_PKEYS_FILE, inherited_pkeys_format(store->holdings), true);
	if (store->lids->dirty)
		submit(sm, GUID2LID_FILE, guid2lid_format(store->lids), false);
	if (store->memory->dirty)
		submit(sm, DRAIN_LIST_FILE, drain_list_format(store->memory), false);
	if (store->m_keys->dirty)
		submit(sm, GUID2MKEY_FILE, guid2mkey_format(store->m_keys), true);
	if (store->neighbors->dirty)
		submit(sm, NEIGHBORS_FILE, neighbors_format(store->neighbors), true);
}

void store_run(struct sm *sm)
{
	if (sm->now_us < sm->store->retry_us)
		return;
	sm->store->retry_us = NEVER;
	store_save(sm);
}

bool store_holds_m_key(const struct sm *sm)
{
	const struct store *store = sm->store;

	return !sm->config->m_key || sm->host.dry_run ||
	       (keyring_has(store->keyring, sm->config->m_key) && !store->keyring->dirty &&
		!store->keyring_jobs);
}

void store_retire_m_keys(struct sm *sm)
{
	struct store *store = sm->store;
	uint64_t key;

	if (store->keyring->keys->len < 2 || store->m_keys->dirty || store->jobs)
		return;
	for (unsigned i = 0; i < store->lids->records->len; i++) {
		uint64_t guid = g_array_index(store->lids->records, struct lid_record, i).guid;
		uint32_t port = fabric_find_port(sm->fabric, guid);

		/* A port that is away may have left in the middle of a change. */
		if (port == NO_INDEX || !published_port_in_service(&sm->published, port) ||
		    !guid2mkey_find(store->m_keys, guid, &key) || key != sm->config->m_key)
			return;
	}
	keyring_keep_only(store->keyring, sm->config->m_key);
}

struct link_end store_link_end(const struct sm *sm, uint32_t port)
{
	return (struct link_end){ endpoint_at(sm, fabric_end_port(sm->fabric, port))->guid,
				  port_at(sm, port)->number };
}
