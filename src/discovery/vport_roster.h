/*
 * The roster enters virtual ports in the fabric, takes them out, and tells of each change. It also
 * decides which of them holds a GUID that shows in two places: the one that had it first keeps it
 * until its own port has been read again and no longer shows it. One that is Active counts as
 * older than one that is not.
 */
#pragma once

#include "fabric/context.h"
#include "fabric/vports.h"
#include "smp/step.h"

struct roster {
	struct context *context;
	bool *doubted;	    /* by endpoint: the next scan is to read it again */
	GArray *duplicates; /* endpoints whose GUID is in use elsewhere */
	GArray *to_reread;  /* ports that show such a GUID, for the owner to scan */
	bool changed;	    /* the owner clears it */
};

void roster_init(struct roster *roster, struct context *context);
void roster_clear(struct roster *roster);

/* Adds the virtual port, or brings the one at its index up to date. */
void roster_put(struct roster *roster, uint32_t port, const struct fabric_vport *found);

/* Takes a later VPortInfo. False, with nothing changed, if it is another guest's or a restart. */
bool roster_update(struct roster *roster, uint32_t endpoint, const struct vport_info *info);

/* It is still there. If it was doubted, it may have lost what was written to it. */
void roster_end_doubt(struct roster *roster, uint32_t endpoint);

/* The guest becomes a duplicate, and its GUID is free for the caller to give to another. */
void roster_take_guid_from(struct roster *roster, uint32_t endpoint);

void roster_remove(struct roster *roster, uint32_t endpoint);

/* Removes the port's virtual ports from this index on. */
void roster_remove_from(struct roster *roster, uint32_t port, unsigned index);

void roster_set_managed(struct roster *roster, uint32_t port, bool managed);
