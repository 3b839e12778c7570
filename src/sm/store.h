/* What outlives a restart. It is changed in memory, and saved by jobs on the disk queue. */
#pragma once

#include "state/drain_list.h"
#include "state/inherited_pkeys.h"
#include "state/keyring.h"

struct sm;

struct store {
	struct guid2lid *lids;
	struct guid2mkey *m_keys;
	struct neighbors *neighbors;
	struct keyring *keyring;
	struct drain_list *memory;
	struct inherited_pkeys *holdings;
	unsigned jobs, keyring_jobs;
	bool failed; /* since the last save began */
	uint64_t retry_us;
};

bool store_load(struct sm *sm, GError **error);
void store_free(struct store *store);

/* Takes the LIDs from disk again, for an operator who keeps that file up to date. */
void store_reload_lids(struct sm *sm);

/* Starts writing whatever changed. */
void store_save(struct sm *sm);
void store_run(struct sm *sm);

/* Whether the configured M_Key is on disk, and so may be installed. */
bool store_holds_m_key(const struct sm *sm);

/* Forgets former M_Keys if no port, present or not, is known to hold one. */
void store_retire_m_keys(struct sm *sm);

/* A port as the neighbors file names it. */
struct link_end store_link_end(const struct sm *sm, uint32_t port);
