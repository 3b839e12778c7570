/*
 * This module takes a port from Init through Armed to Active, once everything that its traffic
 * needs is in place. The owner of each source is the struct activation.
 */
#pragma once

#include "apply/router.h"

struct activation {
	struct ledger *ledger;
	struct router *router;
	struct table *port_info, *mft;
};

/* A reset just before arming shows only in PortStateChange, so the switch then owes a check. */
extern const struct source_kind arm_source;

extern const struct source_kind isl_activation_source, end_activation_source;

/* Asks hosts that were Active all along to join their groups again. */
extern const struct source_kind reregister_source;

void activation_init(struct activation *activation, struct router *router);
