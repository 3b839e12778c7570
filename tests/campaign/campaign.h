/*
 * The fault campaign. A seed decides a small fabric, its managers and policies, and a storm of
 * faults. Safety is checked after every write; once the storm ends the fabric must come right.
 */
#pragma once

#include "base/base.h"

struct campaign_options {
	unsigned disabled_rules; /* of enum sm_rule */
	bool verbose;		 /* tell the story on standard error */
};

struct campaign_result {
	char *failure;	 /* NULL if the seed passed; else for the caller to free */
	uint64_t digest; /* of every write and its time */
	uint64_t writes, faults;
};

struct campaign_result campaign_run(uint64_t seed, const struct campaign_options *options);
