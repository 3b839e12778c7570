/*
 * The routing files that hold one GUID a line, with or without values. As OpenSM documents, a bad
 * line is left out; a notice names it. The caller owns the result. Any thread.
 */
#pragma once

#include "base/guid_map.h"

/* What follows the GUID, and what the table maps each GUID to. */
enum list_kind {
	LIST_GUIDS,	  /* nothing; a guid_map to the place in the file */
	LIST_ROOTS,	  /* nothing or a rank; the same, of those with no rank or rank 0 */
	LIST_IDS,	  /* a number; see list_id */
	LIST_HOP_WEIGHTS, /* a port and a weight; list_ports gives each port's weight, or 0 */
	LIST_IGNORED,	  /* a port, or nothing for all; list_ports is nonzero at those */
	LIST_PORT_ORDERS, /* ports; list_ports gives them in order, ended by 0 */
	LIST_KINDS,
};

enum { LIST_PORTS = 256, LIST_GUIDS_MAX = 100000 };

/* Adds what the file means, but not its layout or comments, to `digest`. */
GHashTable *list_parse(enum list_kind kind, const char *file, const char *text, GChecksum *digest,
		       GPtrArray *notices);

/* These accept a NULL list. A GUID that is not listed is its own ID, and has no ports (NULL). */
uint64_t list_id(GHashTable *list, uint64_t guid);
const uint8_t *list_ports(GHashTable *list, uint64_t guid);
