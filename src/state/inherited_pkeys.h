/*
 * These are the P_Keys that another master installed, port by port. They are stored so that a
 * restart does not replace them with a wider policy of our own. One thread at a time.
 */
#pragma once

#include "state/cache.h"

#define INHERITED_PKEYS_FILE "weft-inherited"

struct inherited_port {
	uint64_t guid;
	bool present; /* when last looked for, so its keys show what that master intends */
	GArray *keys; /* uint16_t */
};

struct inherited_pkeys {
	GArray *records; /* struct inherited_port */
	GHashTable *index;
	GArray *masters;     /* uint64_t: the ports of former masters */
	bool kept;	     /* they differ from our policy; otherwise the file is left empty */
	bool except_tenants; /* our tenant store was up to date, so it decides about its own keys */
	bool dirty;
};

/* `text` may be NULL. A damaged line is an error, as is an unknown version. */
struct inherited_pkeys *inherited_pkeys_parse(const char *text, GError **error);
void inherited_pkeys_free(struct inherited_pkeys *inherited);
char *inherited_pkeys_format(const struct inherited_pkeys *inherited);

/* Valid until the next port is noted. */
const struct inherited_port *inherited_pkeys_find(const struct inherited_pkeys *inherited,
						  uint64_t guid);

/* Takes a P_Key table, and skips its empty slots. */
void inherited_pkeys_note(struct inherited_pkeys *inherited, uint64_t guid, const uint16_t *table,
			  unsigned count, bool present);

void inherited_pkeys_note_master(struct inherited_pkeys *inherited, uint64_t guid);
bool inherited_pkeys_has_master(const struct inherited_pkeys *inherited, uint64_t guid);

void inherited_pkeys_keep(struct inherited_pkeys *inherited, bool kept);
void inherited_pkeys_clear(struct inherited_pkeys *inherited);
