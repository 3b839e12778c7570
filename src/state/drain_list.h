/*
 * The drain list holds the switches and links that the operator took out of use, and the routing
 * engine that was last used. No device can tell the manager these after a restart. One thread at a
 * time.
 */
#pragma once

#include "state/cache.h"

#define DRAIN_LIST_FILE "weft-memory"

struct drain_list {
	char *engine;	 /* the routing setting last used, or NULL */
	GArray *drained; /* struct link_end by node GUID, sorted; port 0 is the whole switch */
	bool dirty;
};

/* As in state/cache.h, but a version that this program does not know is an error. */
struct drain_list *drain_list_parse(const char *text, GPtrArray *notices, GError **error);
void drain_list_free(struct drain_list *list);
char *drain_list_format(const struct drain_list *list);

void drain_list_set_engine(struct drain_list *list, const char *engine);
bool drain_list_is_drained(const struct drain_list *list, struct link_end end);
void drain_list_set_drained(struct drain_list *list, struct link_end end, bool drained);
