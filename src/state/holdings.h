/* The P_Keys that another master installed, port by port. The owner frees it. One thread. */
#pragma once

#include "state/cache.h"

#define HOLDINGS_FILE "weft-inherited"

struct holding {
	uint64_t guid;
	bool present; /* when last looked for, so its keys show what that master intends */
	GArray *keys; /* uint16_t */
};

struct holdings {
	GArray *records; /* struct holding */
	GHashTable *index;
	GArray *masters; /* uint64_t: the ports of former masters */
	bool kept;	 /* they differ from our policy; otherwise the file is left empty */
	bool dirty;
};

/* As in state/cache.h, but a version that this program does not know is an error. */
struct holdings *holdings_parse(const char *text, GPtrArray *notices, GError **error);
void holdings_free(struct holdings *holdings);
char *holdings_format(const struct holdings *holdings);

/* Valid until the next port is noted. */
const struct holding *holdings_find(const struct holdings *holdings, uint64_t guid);

/* Takes a P_Key table, and skips its empty slots. */
void holdings_note(struct holdings *holdings, uint64_t guid, const uint16_t *table, unsigned count,
		   bool present);

void holdings_note_master(struct holdings *holdings, uint64_t guid);
bool holdings_has_master(const struct holdings *holdings, uint64_t guid);

void holdings_keep(struct holdings *holdings, bool kept);
void holdings_clear(struct holdings *holdings);
