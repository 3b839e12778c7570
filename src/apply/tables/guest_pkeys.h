/*
 * The P_Key tables of virtual ports. Whether virtual port 0 has a table of its own is not public,
 * so it is given a copy of its physical port's, which changes nothing if the two are one.
 */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind guest_pkeys_table;

/* Reads only the tables of guests that are Active. Its owner is the table. */
extern const struct source_kind active_guest_pkeys_source;

/* Whether every block of the virtual port's table has been read; whether it is as planned. */
bool guest_pkeys_are_read(struct ledger *ledger, uint32_t endpoint);
bool guest_pkeys_are_installed(struct ledger *ledger, uint32_t endpoint);

/*
 * A partition that the plan has taken from the guest, and that it still holds; or 0. What another
 * manager left does not count, since a device that refuses to change it may only be misunderstood.
 */
uint16_t guest_pkeys_find_revoked(struct ledger *ledger, uint32_t endpoint);

/* The virtual port's keys are to be planned again. */
void guest_pkeys_reconsider(struct ledger *ledger, uint32_t endpoint);
