/* Holds a field table against libibmad's, so that the simulator cannot just share our mistakes. */
#pragma once

#include "wire/layout.h"

/* One of our fields and libibmad's (enum MAD_FIELDS). IB_NO_FIELD where libibmad has none. */
struct oracle_pair {
	const char *name;
	int theirs;
};

/*
 * Fails the test unless each pair covers exactly the same bits, every field not named "reserved..."
 * is in a pair, and no two fields overlap. `pairs` ends with a NULL name.
 */
void assert_layout_agrees(const struct layout *layout, const struct oracle_pair *pairs);
