/*
 * Everything the operator configured, loaded as a whole. Immutable and reference-counted, so safe
 * on any thread; a reload replaces it.
 */
#pragma once

#include "base/base.h"

struct settings {
	struct config *config;
	struct policy *policy; /* partitions, QoS policy, prefix routes and node names */
	struct routing_settings *routing;
};

struct settings *settings_ref(const struct settings *settings);
void settings_unref(struct settings *settings);
