/*
 * The parameters in PortInfo: an end port's address and M_Key, a link's MTU, VLs and speeds, and a
 * switch port's enforcement of partitions. A Set writes them all, so none is sent from a reading
 * that could undo any of them.
 */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind port_info_table;

/*
 * The first writes end ports, and counts a LID as confirmed once the port holds it. The second
 * writes every port but those whose LID is not confirmed. Their owner is the table.
 */
extern const struct source_kind address_source, parameter_source;

/* Whether both ends of the link are fresh, and the port has an address if it needs one. */
bool port_info_can_plan(const struct table *table, uint32_t port);

/* An end port is asked to register with the SA again after a reset, or under a new master. */
bool port_info_owes_reregister(const struct table *table, uint32_t port);
void port_info_set_reregister(struct table *table, uint32_t port, bool owed);
