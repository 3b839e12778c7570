/*
 * Some settings have no effect, or do harm, because of others. This pure function words a warning
 * for each such case.
 */
#pragma once

#include "config/config.h"
#include "config/policy.h"

/* Appends a string to `warnings` for each. */
void settings_find_conflicts(const struct config *config, const struct policy *policy,
			     GPtrArray *warnings);
