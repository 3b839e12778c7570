/* The other subnet managers: which ports have one, and what its SMInfo last said. */
#pragma once

#include "sm/step.h"
#include "wire/attributes.h"

struct peer {
	uint32_t port;
	struct sm_info info; /* valid if `heard` */
	bool heard, asking;
	bool foreign;		    /* its SM_Key is not ours, so it takes no part */
	bool timed_out;		    /* the last failure was silence rather than a refusal */
	unsigned answers, failures; /* failures since the last answer */
	unsigned weft_answers;	    /* in a row, that bore Weft's mark */
	unsigned idle_answers;	    /* in a row, as neither master nor discovering */
	unsigned refusals;	    /* offers of mastership in a row that it did not take */
	unsigned offer_gap_ms;	    /* which doubles with each of them */
	bool took_over;		    /* it took one */
	bool bequeathed;	    /* it was offered mastership as we stopped */
	uint64_t heard_us, due_us, offer_us;
};

/* Valid until a port comes or goes. */
struct peer *peers_find(const struct sm *sm, uint32_t port);

/* Sends the polls that are due; returns when a peer next needs attention. */
uint64_t peers_run(struct sm *sm);

/* Whether each peer has answered or has been given up on. */
bool peers_are_known(const struct sm *sm);

/* Whether one that was given up on may yet be a master, so that we should not become one. */
bool peers_are_in_doubt(const struct sm *sm);

/* The best peer that answers and is in one of these states (a bit for each), or NULL. */
struct peer *peers_best(const struct sm *sm, unsigned states);

/* Higher priority wins, then lower GUID. */
bool sm_info_outranks(const struct sm_info *a, const struct sm_info *b);
bool peer_outranks_us(const struct sm *sm, const struct peer *peer); /* false for NULL */

/* Whether the operator set either polling key. */
bool peers_have_set_pace(const struct sm *sm);

/* Whether a manager that we stand by for has been silent too long. */
bool peer_is_lost(const struct sm *sm, const struct peer *peer);

/* The next ActCount to answer with. */
uint32_t peers_next_activity(uint32_t activity_count);
