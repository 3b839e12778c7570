/*
 * How the history names ports. Outside the file a port is a node's GUID and a number, since the
 * fabric's indices do not outlive the daemon; inside, it is a small id. The last name of each node
 * is kept, so that one which is long gone can still be asked for.
 */
#pragma once

#include "history/database.h"

struct history_port {
	uint64_t guid;	/* of the node; 0 for no port at all */
	char *name;	/* a GRefString, or NULL where it is not needed */
	uint8_t number; /* 0 stands for the whole node */
};

enum { HISTORY_PORTS_MAX = 1 << 24 };

/* A GArray of struct history_port that releases the names. */
GArray *history_ports_new(void);
void history_port_clear(struct history_port *port);

/* The port's id, which it gets now if it has none; 0 on failure. Notes the name, if one is given.
 */
uint32_t history_port_id(struct database *database, const struct history_port *port,
			 int64_t now_ms);

/* For a query that gives a GUID, a number and a name from `column` on. */
struct history_port history_port_from_row(sqlite3_stmt *query, int column);

/* Appends the nodes whose GUID, name or its first word this is, in any letter case. */
void history_ports_named(struct database *database, const char *name, GArray *ports);

/* Drops the nodes that nothing has mentioned since then. */
void history_ports_expire(struct database *database, int64_t before_ms);
