/* What the manager remembers across a restart that no device can tell it. One thread. */
#pragma once

#include "state/cache.h"

#define MEMORY_FILE "weft-memory"

struct memory {
	char *engine;	 /* the routing setting last used, or NULL */
	GArray *drained; /* struct link_end by node GUID, sorted; port 0 is the whole switch */
	bool dirty;
};

/* As in state/cache.h, but a version that this program does not know is an error. */
struct memory *memory_parse(const char *text, GPtrArray *notices, GError **error);
void memory_free(struct memory *memory);
char *memory_format(const struct memory *memory);

void memory_set_engine(struct memory *memory, const char *engine);
bool memory_is_drained(const struct memory *memory, struct link_end end);
void memory_set_drained(struct memory *memory, struct link_end end, bool drained);
