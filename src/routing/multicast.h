/*
 * Finds the ports that forward one multicast group. They are the part of a verified spanning tree
 * that joins the group's members, so no join needs the verifier. It runs on any thread.
 */
#pragma once

#include "routing/routes.h"

struct multicast_member {
	uint32_t sw;
	uint8_t port;
	bool receives; /* false for a send-only member */
};

struct multicast_exit {
	uint32_t sw;
	uint8_t port;
};

/* Appends to `exits` every switch port that must forward the group. */
void multicast_tree(const struct routes *routes, uint16_t mlid,
		    const struct multicast_member *members, size_t count, GArray *exits);
