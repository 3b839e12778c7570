/* One reading of a master's records, as the mirror collects it. Every record is untrusted. */
#pragma once

#include "sa/registrations.h"

struct mirror_port {
	uint64_t guid;
	uint16_t lid; /* the base LID */
	bool present; /* in the last reading; a port that left stays until its LID is reused */
	uint16_t pkey_count; /* up to the last key in use; 0 if they could not be read */
	uint16_t *pkeys;
	uint16_t pkey_capacity,
		pkeys_shown; /* entries: in its table, and from the first in the replies */
};

struct reading {
	GArray *ports;	 /* struct mirror_port */
	GArray *numbers; /* uint8_t: each port's number on its node */
	GHashTable *port_of_lid, *port_of_guid;
	GArray *memberships; /* struct member_record, until they are sorted into groups */
	struct registrations *registrations;
	uint16_t lid_top; /* the highest that a switch forwards */
};

struct reading *reading_new(void);
void reading_free(struct reading *reading);

/* Each takes one record. Those of blocks return its number if it holds anything, else -1. */
int reading_take_switch(struct reading *reading, const uint8_t *record);
int reading_take_node(struct reading *reading, const uint8_t *record);
int reading_take_pkeys(struct reading *reading, const uint8_t *record);
int reading_take_aliases(struct reading *reading, const uint8_t *record);
int reading_take_member(struct reading *reading, const uint8_t *record);
int reading_take_service(struct reading *reading, const uint8_t *record);
int reading_take_subscription(struct reading *reading, const uint8_t *record);

/* Leaves only `ports` and `registrations` valid. Ports that left are copied from `previous`. */
void reading_finish(struct reading *reading, const struct reading *previous);
