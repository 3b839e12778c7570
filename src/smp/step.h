/*
 * A step is one directed SMP, from the moment that some part wants it to its recorded result. The
 * part says what to send and how to record the reply, and the sender does the rest.
 */
#pragma once

#include "wire/attributes.h"

struct dr_path {
	uint8_t hops;
	uint8_t ports[SMP_HOPS_MAX + 1]; /* from index 1 */
};

enum step_failure {
	STEP_REFUSED,	  /* with a status, or with contents that cannot be right */
	STEP_UNSUPPORTED, /* refused as unknown; only classes that a device may lack say so */
	STEP_TIMEOUT,
	STEP_NOT_SENT,
	STEP_VOID, /* its subject was reset, or its way broke, so the device is not to blame */
};

struct step;

struct step_kind {
	uint8_t method;
	uint16_t attribute;
	/* Records a reply with status 0. False if its content is unacceptable, which is a refusal.
	 */
	bool (*record)(void *owner, const struct step *step, const uint8_t *data);
	/*
	 * Makes unknown whatever the step was about. Returns true if it has dealt with the failure.
	 * Otherwise the node counts as failing, and is tried again with back-off.
	 */
	bool (*fail)(void *owner, const struct step *step, enum step_failure failure);
	bool goes_beyond; /* it is for whatever is behind the port */
};

struct step {
	const struct step_kind *kind;
	void *owner;
	uint32_t port; /* its subject; any reachable port for a whole node; NO_INDEX for our own */
	uint32_t modifier;
	uint8_t data[SMP_DATA_SIZE];
	uint32_t index; /* these two are the owner's */
	uint64_t detail;
	bool slow;	    /* devices need the long timeout for it */
	bool in_background; /* no walker waits for it */

	/* The walker's. */
	struct walker *walker;
	bool overdue;
	bool lands_beyond; /* it counts against `target`, or against a blind slot for NO_INDEX */
	uint32_t target;

	/* The sender's. */
	struct dr_path path;
	uint32_t epoch;
	uint64_t started_us;
	uint64_t m_key, first_key;
	unsigned keys_passed;
};

/* For a kind whose failure changes nothing, and blames no device. */
static inline bool step_ignore_failure(G_GNUC_UNUSED void *owner,
				       G_GNUC_UNUSED const struct step *step,
				       G_GNUC_UNUSED enum step_failure failure)
{
	return true;
}
