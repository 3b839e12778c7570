/*
 * A dry run. The real passes run on the real fabric's answers, but each Set is only counted and
 * taken to have worked, so the report is what a start would do and not a second opinion.
 */
#pragma once

#include "routing/routing.h"
#include "sm/mastership/peers.h"

/* What is counted; for PortInfo and SwitchInfo, one of these for each field. */
struct effect {
	uint16_t attribute;
	const char *field; /* NULL for a table */
	unsigned writes;
	GHashTable *ports; /* those it concerns, as a set */
	GString *examples;
};

struct rehearsal {
	char *role;	     /* what Weft would be, and why */
	GArray *effects;     /* struct effect, in the order in which they would begin */
	GHashTable *shadows; /* the PortInfo and SwitchInfo that were pretended, by port */
	GPtrArray *ratings;  /* lines */
	uint64_t patience_us;
	bool rated, rating;
};

struct rehearsal *rehearsal_new(void);
void rehearsal_free(struct rehearsal *rehearsal);

/* The survey is over. `leader` is whom a real start would first stand by for, or NULL. */
void rehearsal_begin(struct sm *sm, const struct peer *leader);

/*
 * Gives the reply of a device that obeyed every Set so far. False for a Get that the real device
 * can answer.
 */
bool rehearsal_answer(struct sm *sm, const struct step *step, uint8_t *reply);

/* NULL if nothing of the kind would be written. */
const struct effect *rehearsal_effect(const struct rehearsal *rehearsal, uint16_t attribute,
				      const char *field);

/* Starts a job that rates the installed routes beside fresh ones. Only the first call counts. */
void rehearsal_rate(struct sm *sm, const struct routing_request *request);

/* Whether the report would lack the rating, or the finding about a device that fails. */
bool rehearsal_is_busy(const struct sm *sm);
