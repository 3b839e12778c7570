/* What `weft web` answers. Requests come on many threads, and share only this, unchanged. */
#pragma once

#include <microhttpd.h>

#include "control/client.h"

struct site {
	const char *socket;    /* as --socket gave it, or NULL */
	const char *host_name; /* a name that requests may use besides localhost, or NULL */
	bool on_loopback;
};

/* libmicrohttpd's access handler; `context` is the site. */
enum MHD_Result site_answer(void *context, struct MHD_Connection *connection, const char *url,
			    const char *method, const char *version, const char *upload,
			    size_t *upload_size, void **request_state);

/* Calls the daemon, looking for it anew each time so that it may restart. As client_call. */
enum outcome site_ask(const struct site *site, const char *command, const json_t *arguments,
		      json_t **result, GError **error);
