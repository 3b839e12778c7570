/*
 * Where a run of the daemon keeps its files. A simulation or a dry run may share the machine with
 * the real manager, so it stays out of the default places and uses only those it is given.
 */
#pragma once

#include "config/config.h"
#include "daemon/journal.h"
#include "history/database.h"
#include "state/storage.h"

/* The strings belong to the config. */
struct journal_options places_journal(const struct config *config);

/* NULL if no dumps are to be written. */
const char *places_dump_folder(const struct config *config);

struct storage *places_open_storage(const struct config *config, uint64_t port_guid,
				    GError **error);

/* The control socket's path, or NULL for none. `chosen` tells whether the operator gave it. */
char *places_socket(const struct config *config, uint64_t port_guid, bool *chosen);

/* Beside the cache files, or in memory if they are. NULL if no history is kept. */
struct database *places_open_history(const struct config *config, const struct storage *storage);
