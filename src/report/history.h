/* What the reports on the history share. The history's thread. */
#pragma once

#include "history/counters.h"
#include "report/snapshot.h"

/* Reads --since and --until. Without --since, the window's start is left alone. Any thread. */
bool window_read(const json_t *arguments, int64_t now_ms, struct history_window *window,
		 GError **error);

/* Within a transaction. Without `with_names` it gives no text, user or node's name. */
json_t *report_events(struct database *database, const struct history_filter *filter,
		      bool with_names);

/* Finds a snapshot's ports by the GUID and number that the history knows them by. */
GHashTable *port_finder_new(const struct fabric *fabric);
uint32_t port_finder_find(GHashTable *finder, const struct fabric *fabric,
			  const struct history_port *port);

json_t *describe_amounts(const struct sample_amounts *amounts);
