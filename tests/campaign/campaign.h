/*
 * The fault campaign. A seed decides a small fabric, its managers and policies, and a storm of
 * faults. Safety is checked after every write; once the storm ends the fabric must come right.
 */
#pragma once

#include "base/base.h"

/* Lies told to the managers, each of which the campaign must find out. */
enum sabotage {
	SABOTAGE_NONE,
	SABOTAGE_HIDE_RESETS,  /* a port that was once Active is shown as Active when in Init */
	SABOTAGE_SWALLOW_SETS, /* one Set in four of `attribute` does nothing, and seems to work */
	SABOTAGE_FORGE_STATUS, /* a refused Set seems to have worked */
};

struct campaign_options {
	enum sabotage sabotage;
	uint16_t attribute;
	bool verbose; /* tell the story on standard error */
};

struct campaign_result {
	char *failure;	 /* NULL if the seed passed; else for the caller to free */
	uint64_t digest; /* of every write and its time */
	uint64_t writes, faults;
	uint64_t rivalries; /* episodes in which two masters wrote to one fabric */
};

struct campaign_result campaign_run(uint64_t seed, const struct campaign_options *options);
