/* The other subnet managers: which ports have one, and what its SMInfo last said. */
#pragma once

#include "election/role.h"

struct remote_sm {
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
	bool offered_at_stop;
	uint64_t heard_us, due_us, offer_us;
};

struct remote_sms {
	struct role *role;
	struct context *context;
	GArray *list; /* struct remote_sm */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name. */
#define FOR_REMOTE_SMS(remote, sms)                                                               \
	for (struct remote_sm *remote = (void *)(sms)->list->data;                                \
	     remote && remote < (struct remote_sm *)(void *)(sms)->list->data + (sms)->list->len; \
	     remote++)
/* NOLINTEND(bugprone-macro-parentheses) */

void remote_sms_init(struct remote_sms *sms, struct role *role);
void remote_sms_clear(struct remote_sms *sms);

/* NULL if there is none. Valid until a port comes or goes. */
struct remote_sm *remote_sms_find(const struct remote_sms *sms, uint32_t port);
struct remote_sm *remote_sms_leader(const struct remote_sms *sms);

/* The master while we stand by for it, else NULL. */
struct remote_sm *remote_sms_master(const struct remote_sms *sms);

/* The best one that answers and is in one of these states (a bit for each), or NULL. */
struct remote_sm *remote_sms_best(const struct remote_sms *sms, unsigned states);

/* Has the SMInfo on a port read again, or on all for NO_INDEX. */
void remote_sms_poll(struct remote_sms *sms, uint32_t port);

/* Sends the polls that are due. */
void remote_sms_run(struct remote_sms *sms);
uint64_t remote_sms_deadline(const struct remote_sms *sms);

/* Whether each has answered or has been given up on. */
bool remote_sms_are_known(const struct remote_sms *sms);

/* Whether one that was given up on may yet be a master, so that we should not become one. */
bool remote_sms_are_in_doubt(const struct remote_sms *sms);

/* False for NULL. */
bool remote_sm_outranks_us(const struct remote_sms *sms, const struct remote_sm *remote);

/* Whether a manager that we stand by for has been silent too long. */
bool remote_sm_is_lost(const struct remote_sms *sms, const struct remote_sm *remote);

/* Whether the operator set either polling key. */
bool remote_sms_have_set_pace(const struct remote_sms *sms);

/* The next ActCount to answer with. It bears the mark by which another Weft knows us. */
uint32_t remote_sms_next_activity(uint32_t activity_count);
