/*
 * The last policy that loaded without a fault is kept as one file in the cache folder, so that a
 * restart with a broken file does not open the fabric. Any thread.
 */
#pragma once

#include "config/policy.h"

#define STORED_POLICY_FILE "weft-policy"

/* Leaves out the node names, which are no policy. */
char *stored_policy_format(const struct policy_source *source);

/* Fills all but the node names of an empty `source`, which the caller clears even on failure. */
bool stored_policy_parse(const char *text, struct policy_source *source, GError **error);
