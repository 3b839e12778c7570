/*
 * One request to the SA: who sent it, what the sender may see and do, and the sending of its reply.
 */
#pragma once

#include "sa/clients.h"

struct sa_request {
	struct sa *sa;
	struct sa_header header;
	struct mad_address address;
	uint32_t endpoint; /* the requester */
	bool trusted;
	const uint8_t *data; /* at least SA_DATA_SIZE bytes */
	size_t data_size;
};

static inline bool request_has(const struct sa_request *request, uint64_t mask)
{
	return (request->header.mask & mask) == mask;
}

/*
 * The endpoint that sent a packet from this address, whose LID is `lid_owner`'s. Gives NO_INDEX,
 * and logs it, if the packet's source GID cannot be true.
 */
uint32_t request_sender(struct sa *sa, const struct mad_address *address, uint32_t lid_owner);

/* Whether the requester may know of this endpoint. */
bool request_sees(const struct sa_request *request, uint32_t endpoint);
bool request_sees_partition(const struct sa_request *request, uint16_t pkey);

/* Whether the requester may act for the endpoint where proxies are allowed. A guest never may. */
bool request_could_be_proxy(const struct sa_request *request, uint32_t endpoint);

/* Whether the requester may register things in this endpoint's name. The second logs a refusal. */
bool request_speaks_for(const struct sa_request *request, uint32_t endpoint);
bool request_may_act_for(const struct sa_request *request, uint32_t endpoint);

/* Whether the requester, holding `held` of these `things`, may have one more. Logs a refusal. */
bool request_has_room(const struct sa_request *request, uint32_t held, uint32_t limit,
		      const char *things, const char *remedy);

/* With the request's own data, which a failure and some Sets return. */
void sa_reply_status(const struct sa_request *request, uint16_t status);

/* `record` has the size of the request's attribute. */
void sa_reply_record(const struct sa_request *request, const uint8_t *record);

struct sa_header sa_reply_header(const struct sa_request *request, uint16_t status);

/* Counts and logs the errno value of a send, if it is not 0. */
void sa_note_send(struct sa *sa, uint16_t lid, int failure);
