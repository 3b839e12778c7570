/*
 * One SMP of the reconciler, from sending to its recorded result. Every attribute passes through
 * here, so the rules for failure stand once: only a reply with status 0 is recorded, and anything
 * else leaves its subject unknown and has the node tried again.
 */
#pragma once

#include "transport/smp_window.h"

struct sm;
struct step;

struct step_kind {
	uint8_t method;
	uint16_t attribute;
	/* Records a good reply. False if its content is unacceptable, which counts as a refusal. */
	bool (*record)(struct sm *sm, const struct step *step, const uint8_t *data);
	/* Makes unknown whatever the step was about. May be NULL. */
	void (*forget)(struct sm *sm, const struct step *step);
	/* Returns true if it dealt with the failure, so that the node is not blamed. May be NULL.
	 */
	bool (*excuse)(struct sm *sm, const struct step *step, enum smp_outcome outcome);
	bool goes_beyond; /* it is for whatever is behind the port */
	bool slow;	  /* devices need the long timeout */
};

struct step {
	const struct step_kind *kind;
	uint32_t port;	/* its subject; any reachable port for a whole node; NO_INDEX for our own */
	uint32_t index; /* a block, or whatever else the kind needs */
	struct smp_request request; /* the sender fills in only modifier and data */
	bool in_background;	    /* no walker waits for it */

	uint8_t walker, key_attempt;
	bool lands_beyond; /* it counts against `target`, or if that is NO_INDEX holds a blind slot
			    */
	uint32_t target;
	bool overdue;
	uint32_t epoch;
	uint64_t first_key, started_us;
};

struct steps *steps_new(struct transport *transport);
void steps_configure(struct sm *sm);
bool steps_have_room(const struct sm *sm);

/* A failure to send is dealt with before this returns. */
void step_send(struct sm *sm, struct step *step);

/* Takes a directed reply or timeout. */
void steps_receive(struct sm *sm, const struct packet *packet);
void steps_expire(struct sm *sm);
uint64_t steps_deadline(const struct sm *sm);

/* Stops waiting for the SMPs whose route is broken, or for all. */
void steps_abandon(struct sm *sm, bool all);

/* Sends an SMP that expects no reply. A failure is logged; the other side will ask again. */
void smp_send_unanswered(struct sm *sm, const struct smp *smp, const struct mad_address *address);
