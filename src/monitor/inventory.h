/*
 * The inventory is the fabric as it should be: every node and cable that was seen and has been
 * neither replaced nor forgotten. It is a document with an entry for each node, so it outlives a
 * restart and reaches the standbys. A master puts what is missing into its fabric as absent, after
 * which it is told of like anything else that has left. The core's thread.
 */
#pragma once

#include "sm/sm.h"

struct inventory {
	struct sm *sm;
	GArray *stored; /* by node: what its entry was made from */
};

struct inventory inventory_new(struct sm *sm);
void inventory_clear(struct inventory *inventory);

/* Makes the fabric's lost nodes and cables those of the document. Once discovery has ended. */
void inventory_restore(struct inventory *inventory);

/* Brings the document up to date with the fabric. */
void inventory_store(struct inventory *inventory);
