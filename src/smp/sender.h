/*
 * The sender puts steps on the wire. Every directed SMP passes through here, so the rules for
 * failure stand once: only a reply with status 0 is recorded, and anything else leaves its subject
 * unknown and has the node tried again. While our own adapter takes no SMP at all, no device is
 * blamed and all work waits.
 */
#pragma once

#include "mad/requester.h"
#include "smp/failing.h"
#include "smp/m_keys.h"
#include "smp/trail.h"

/* Whoever paces the steps hears when one is late, and when it ends. */
struct pacer {
	void (*overdue)(struct step *step);
	void (*ended)(struct step *step);
};

struct sender {
	struct context *context;
	struct requester *requester;
	struct channel *channel;
	struct pacer pacer;
	struct dr_paths paths;
	struct trail trail;
	struct m_keys keys;
	struct failing failing;
	uint32_t *epochs;   /* by port; rises whenever the steps in flight for it become void */
	int outage;	    /* the errno with which the adapter refuses everything, or 0 */
	char *outage_cause; /* the first SMP that it refused, which is logged when that ends */
	unsigned outage_tries;
	uint64_t outage_retry_us;
	struct log_limit send_failures, other_failures;
};

struct sender *sender_new(struct context *context, struct requester *requester,
			  struct store *store);
void sender_free(struct sender *sender);

/* Call when the settings have changed. */
void sender_configure(struct sender *sender);

bool sender_has_room(const struct sender *sender);

/* A failure to send is dealt with before this returns. */
void sender_send(struct sender *sender, struct step *step);

/* Sends an SMP that expects no reply. A failure is logged, and the other side will ask again. */
void sender_post(struct sender *sender, const struct smp *smp, const struct mad_address *address);

/* If links changed, finds directed routes again and gives up on the steps whose way is broken. */
void sender_refresh(struct sender *sender);
void sender_abandon_all(struct sender *sender);

/* Starts the retries that are due. */
void sender_run(struct sender *sender);
uint64_t sender_deadline(const struct sender *sender);
