/* What `weft job` does before it asks the daemon. */
#pragma once

#include "rpc/command.h"

/*
 * Puts the packed flows in place of their file's name, since the daemon reads no file for a client.
 * Returns the command to send: `job show` changes nothing, and goes as `jobs`, which anyone may
 * ask.
 */
const struct command *job_prepare(json_t *arguments, GError **error);
