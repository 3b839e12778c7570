/* What `weft web` answers. Requests come on many threads, and share only this, unchanged. */
#pragma once

#include <microhttpd.h>

#include "base/base.h"

struct site {
	const char *socket;    /* as --socket gave it, or NULL */
	const char *host_name; /* a name that requests may use besides localhost, or NULL */
	bool on_loopback;
};

/* libmicrohttpd's access handler; `context` is the site. */
enum MHD_Result site_answer(void *context, struct MHD_Connection *connection, const char *url,
			    const char *method, const char *version, const char *upload,
			    size_t *upload_size, void **request_state);
