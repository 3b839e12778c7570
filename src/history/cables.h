/*
 * Each cable's record: how often its link fell, and the errors that it made. A cable is known by
 * the two ports that it joins, and its record lasts for as long as the history knows both nodes.
 */
#pragma once

#include "history/ports.h"

struct history_cable {
	struct history_port ends[2];
	uint64_t falls, errors;
	int64_t first_ms, last_ms; /* of the first and the last fall or error */
};

/* Adds to the record of the cable between two ports, given by their ids. */
void history_cables_add(struct database *database, uint32_t port, uint32_t peer, uint64_t falls,
			uint64_t errors, int64_t now_ms);

/* Starts the record of every cable at this port afresh. */
void history_cables_forget(struct database *database, const struct history_port *port);

/* All cables that have a record, as struct history_cable. */
GArray *history_cables_read(struct database *database);
