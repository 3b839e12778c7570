/* Says why the guests of a node do not work, and what to do about it. Any thread. */
#pragma once

#include "report/snapshot.h"

/* What is wrong with a port or a guest, in a word, in a sentence, and its remedy; or three NULLs.
 */
struct diagnosis {
	const char *name, *text, *remedy;
};

/* Sets "problem", "reason" and "remedy" in `object`, and returns it. */
json_t *diagnosis_add(json_t *object, struct diagnosis diagnosis);

struct guest_inquiry {
	const struct snapshot *snapshot;
	GHashTable *named;		  /* the GUIDs of the guests that the operator named */
	GHashTable *holders, *duplicates; /* by GUID: its endpoint, and one that waits for it */
	bool has_misfits, lacks_lids;
};

/* The snapshot needs SNAPSHOT_PKEYS. */
struct guest_inquiry guest_inquiry_new(const struct snapshot *snapshot);
void guest_inquiry_clear(struct guest_inquiry *inquiry);

/*
 * Sets "guests" and "unread_guests" in `node`, for these ports (uint32_t) of it. If some of their
 * guests were named, the others are left out. False if anything is wrong with those that it lists.
 */
bool guest_inquiry_explain(const struct guest_inquiry *inquiry, const GArray *ports, json_t *node);
