/* Finds what a tenant with root on its host could still do under these settings. Pure. */
#pragma once

#include "config/config.h"
#include "config/policy.h"

struct hardening_gap {
	const char *id;
	const char *risk; /* "take over", "read" or "disturb" */
	const char *text;
	bool in_partitions; /* its lines belong in the partition file, not the config file */
	const char *lines;  /* that close it; capitals stand for a choice */
};

/* Pointers to static gaps, the gravest first. */
GPtrArray *hardening_gaps(const struct config *config, const struct policy *policy);
