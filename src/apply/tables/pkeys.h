/* The P_Key tables of end ports, and of the switch ports that face them. */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind end_pkeys_table, facing_pkeys_table;

/* Whether every block of the port's table has been read; whether it holds the planned keys. */
bool pkeys_are_read(struct ledger *ledger, uint32_t port);
bool pkeys_are_installed(struct ledger *ledger, uint32_t port);

/* The port's keys are to be planned again. */
void pkeys_reconsider(struct ledger *ledger, uint32_t port);

/* Whether the table, as it was last read, has a key that the plan does not grant. */
bool pkeys_exceed_plan(struct ledger *ledger, uint32_t port);

/*
 * Whether this is a switch port with a live link to an end port. It is given its keys and enforces
 * them without waiting for that end, which could otherwise keep a partition by not answering.
 */
bool pkeys_guard_live_end(const struct ledger *ledger, uint32_t port);

/* Puts a reply into a table of this many entries. False if the table has no such block. */
bool pkey_list_record(struct pkey_list *list, unsigned capacity, unsigned block,
		      const uint8_t *reply);
