/* Turns the arguments of `weft partition` into a change of the tenant store. */
#pragma once

#include "commands/call.h"
#include "state/tenant_store.h"

/*
 * Appends to `members` (struct tenant_member), at which the change then points. *by_name says
 * whether any of them was given by a name.
 */
bool partition_read_change(const struct call *call, struct tenant_change *change, GArray *members,
			   bool *by_name, GError **error);

/* The argument "key" as a P_Key without its membership bit. */
bool partition_read_key(const json_t *arguments, uint16_t *pkey, GError **error);
