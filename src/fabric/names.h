/*
 * The one way from what an operator types to nodes and ports. A node is named by its description,
 * a managed switch's own name, a GUID or a LID. A host name stands for all of a machine's adapters,
 * ":PORT" picks one port, and a Slurm host list stands for each of its names. A guest's GUID
 * or own LID stands for the port that it runs on. It only reads.
 */
#pragma once

#include "fabric/fabric.h"

struct target {
	uint32_t node;
	uint32_t port; /* NO_INDEX if the whole node is meant */
};

enum naming {
	NAMING_LOOSE,  /* part of a description will do, if nothing fits better */
	NAMING_WHOLE,  /* every node that has the name in full */
	NAMING_STRICT, /* the same, but it must be one node or one machine: for making changes */
};

/*
 * One struct target or more, without repeats, in the order of `words`, which ends with NULL. The
 * adapters of a machine come in the order of their rails, and include those that are absent. Any
 * other node that has left counts only if no present one has its name. The error has a code.
 */
GArray *names_find(const struct fabric *fabric, const char *const *words, enum naming naming,
		   GError **error);

/* The same, but each name that fits nothing is copied to `unseen`, so there may be no target. */
GArray *names_find_seen(const struct fabric *fabric, const char *const *words, enum naming naming,
			GPtrArray *unseen, GError **error);

/* As names_find, for a word that must fit one node. */
bool names_find_one(const struct fabric *fabric, const char *word, enum naming naming,
		    struct target *target, GError **error);

/* The endpoint of the guest that a word names by its GUID or its own LID, or NO_INDEX. */
uint32_t names_guest(const struct fabric *fabric, const char *word);

/* The GUIDs (uint64_t) of the guests among the names that names_find would look up. */
GArray *names_find_guests(const struct fabric *fabric, const char *const *words,
			  enum naming naming);

/* The port that stands for a target: itself, a switch's port 0, or an adapter's best port. */
uint32_t names_port(const struct fabric *fabric, const struct target *target);

/* Appends to `ports` (uint32_t) the target's port, or all the external ports of its node. */
void names_list_ports(const struct fabric *fabric, const struct target *target, GArray *ports);

/*
 * Finds many names, none of them a host list, and keeps their targets apart: an array of arrays of
 * struct target. On failure *failed is the index of the name to blame.
 */
GPtrArray *names_find_each(const struct fabric *fabric, const GPtrArray *names, enum naming naming,
			   unsigned *failed, GError **error);
