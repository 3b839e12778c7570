/*
 * Every MAD that expects a reply is sent through the requester, whatever its class. It gives out
 * transaction IDs, which do not repeat, matches replies to requests, repeats what goes unanswered
 * and ends every request, even one that Linux loses without a word.
 *
 * Each user opens a channel, which has its own window and its own handler for replies. All of it
 * belongs to the core's thread.
 */
#pragma once

#include "transport/transport.h"

enum reply_outcome {
	REPLY_OK,
	REPLY_REFUSED, /* with a status other than 0, or about another attribute */
	REPLY_TIMEOUT,
};

struct reply {
	enum reply_outcome outcome;
	uint16_t status;
	const struct packet
		*packet; /* NULL after a timeout; at least MAD_SIZE long but for the SA */
	uint64_t now_us;
};

struct request {
	struct mad_address address;
	unsigned timeout_ms, retries;
	uint8_t mad[MAD_SIZE]; /* whole but for its transaction ID */
};

struct channel_kind {
	/* The size of the note that is copied with each request and given back with its reply. */
	size_t note_size;
	/* How many requests may be out, counting those that are overdue and have left the window.
	 */
	unsigned outstanding_max;
	/* Whether a reply counts only if it comes from the LID that was asked. */
	bool checks_source;
	/* Ends a request, which has already left the channel. It may send and cancel others. */
	void (*done)(void *owner, void *note, const struct reply *reply);
	/* Says that the first try went unanswered. It may neither send nor cancel. May be NULL. */
	void (*overdue)(void *owner, void *note);
};

struct requester;
struct channel;

struct requester *requester_new(struct transport *transport);

/* Frees its channels too, and ends their requests in silence. */
void requester_free(struct requester *requester);

/* Takes a reply, or a request of ours that timed out. False if it ends none that is awaited. */
bool requester_receive(struct requester *requester, const struct packet *packet, uint64_t now_us);

/* Deals with the requests whose time has passed. */
void requester_run(struct requester *requester, uint64_t now_us);
uint64_t requester_deadline(const struct requester *requester);

/* Sends a MAD that expects no reply. Returns 0 or an errno value. */
int requester_post(struct requester *requester, const struct packet *packet);

/* The same for an RMPP message, whose segments Linux repeats until they are acknowledged. */
int requester_post_rmpp(struct requester *requester, const struct packet *packet);

/* The channel lives as long as the requester. Its window starts at outstanding_max. */
struct channel *channel_open(struct requester *requester, const struct channel_kind *kind,
			     void *owner);

/*
 * The window moves between these sizes, and equal ones fix it. It grows by one for each windowful
 * of prompt replies, and halves when a reply needed a second try.
 */
void channel_set_window(struct channel *channel, unsigned size_min, unsigned size_max);
unsigned channel_window(const struct channel *channel);

/* Whether bulk work may send. An urgent request may be sent without asking. */
bool channel_has_room(const struct channel *channel);
unsigned channel_outstanding(const struct channel *channel);

/* Returns 0 or an errno value. After a failure `done` is not called. */
int channel_send(struct channel *channel, const struct request *request, const void *note,
		 uint64_t now_us);

/*
 * Stops waiting for the requests that `chosen` picks, or for all if it is NULL. `done` is not
 * called for them, and a reply that still comes is ignored. `chosen` may neither send nor cancel.
 */
void channel_cancel(struct channel *channel, bool (*chosen)(void *note, void *argument),
		    void *argument);
