/*
 * One request to the API and its reply, apart from HTTP's framing and from the way to the daemon,
 * so that the routes can be driven without a socket. An exchange belongs to one thread.
 */
#pragma once

#include "base/error.h"
#include "rpc/json.h"

struct exchange {
	const char *method, *path;
	const char *user; /* who has logged in, and from where */
	const char *body;
	size_t body_size;
	bool wants_guids, wants_qos; /* the query's guids_data and qos_conf */

	/* Runs a command of the daemon. Even bad news is a result, and not an error. */
	json_t *(*ask)(const struct exchange *exchange, const char *command,
		       const json_t *arguments, GError **error);
	const void *context;

	/* The parts of the path that a route leaves open. */
	const char *key, *guids;
};

struct reply {
	unsigned status; /* of HTTP */
	json_t *body;
};

/* The status that fits the error's code, with {"error", "code"}. */
struct reply reply_error(const GError *error);
struct reply reply_refusal(unsigned status, enum error_code code, const char *message);

/* A P_Key as UFM writes it: 0x and hexadecimal digits, from 0x1 to 0x7fff. */
bool exchange_read_pkey(const char *text, uint16_t *pkey, GError **error);
