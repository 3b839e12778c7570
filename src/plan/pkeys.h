/* Which P_Keys a port gets, and at which index. Pure; planning from a result changes nothing. */
#pragma once

#include "settings/settings.h"

struct pkey_set {
	GArray *keys;	 /* uint16_t with the membership bit, in the order that fills a new table */
	uint16_t index0; /* the key that an indx0 flag asks to have first, or 0 */
	GArray *grants;	 /* working space */
};

/* Fills `set`, which starts as all zeros and may be used again for the next port. */
void pkeys_granted(const struct settings *settings, uint64_t port_guid, enum node_type type,
		   bool is_sm, struct pkey_set *set);
bool pkey_set_has(const struct pkey_set *set, uint16_t key);
void pkey_set_clear(struct pkey_set *set);

/* A table as a device holds it. An entry whose low 15 bits are 0 is free. */
struct pkey_table {
	const uint16_t *keys; /* NULL for an empty table */
	unsigned capacity;
	bool live; /* the port is Active, so that its host may be using the indexes */
};

/*
 * Writes the `held->capacity` entries that an end port should hold to `table`, and appends to
 * `left_out` (uint16_t; may be NULL) the keys that found no room.
 */
void pkeys_plan(const struct config *config, const struct pkey_set *set,
		const struct pkey_table *held, uint16_t *table, GArray *left_out);

/*
 * The same for the switch port that faces an end port. `end_port` has the keys planned for that
 * port, and after them those of its guests.
 */
void pkeys_plan_facing(const struct pkey_table *end_port, const struct pkey_table *held,
		       uint16_t *table, GArray *left_out);
