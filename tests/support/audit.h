/*
 * Judges the simulator's own state, sharing no code with the manager's verifier. Each function
 * returns its first complaint, to be freed, or NULL. Meant for small fabrics: it walks every pair.
 */
#pragma once

#include "sim/sim.h"

struct audit {
	const struct sim *sim;
	uint32_t origin; /* the master's port; only what is linked to it counts */
	void *context;

	/* The SL of a path between end ports. NULL for SL 0 throughout. */
	unsigned (*path_sl)(void *context, uint32_t source, uint16_t lid);
	/* The SL of a multicast group. NULL for SL 0. */
	unsigned (*group_sl)(void *context, uint16_t mlid);
	/* Whether the link of this port may be left out of service. May be NULL. */
	bool (*excused)(void *context, uint32_t port);
	/* By node: loops through these switches are not looked for. May be NULL. */
	const bool *ignored_nodes;
	bool manages_guests; /* so those on devices that fit some reading must be Active */
};

/* Links Active with both ends agreeing, LIDs valid and unique, MasterSMLID right. */
char *audit_ports(const struct audit *audit);

/* Every adapter reaches every LID, and every switch reaches every adapter. */
char *audit_reachability(const struct audit *audit);

/* These hold at every moment, in the whole fabric, over the links that are Active. */
char *audit_forwarding_loops(const struct audit *audit);
char *audit_credit_loops(const struct audit *audit);

/* Each end port has the default partition, and its switch port enforces no more than it and its
 * guests hold. */
char *audit_pkeys(const struct audit *audit);

/* Guests are Active, and each LID of their own is unique and reached from every adapter. */
char *audit_guests(const struct audit *audit);

/* All of the above. */
char *audit_all(const struct audit *audit);

/* The end ports that a multicast packet from `source` reaches (uint32_t, once for each copy). */
GArray *audit_multicast_receivers(const struct sim *sim, uint32_t source, uint16_t mlid);

/* A complaint that starts with the port's name. */
char *audit_complain(const struct sim *sim, uint32_t index, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
