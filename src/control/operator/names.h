/*
 * From what an operator types to ports. A node is named by its description, the first word of that,
 * a GUID or a LID, with ":PORT" for one of its ports. The core's thread.
 */
#pragma once

#include "control/call.h"
#include "fabric/fabric.h"

#define NAME_HELP "a description, GUID or LID, with :PORT for one port"

struct target {
	uint32_t node;
	uint32_t port; /* NO_INDEX if the whole node is meant */
};

enum naming {
	NAMING_EXACT, /* for commands that change something */
	NAMING_LOOSE, /* part of a description will do, if nothing fits better */
};

/* One struct target or more. Nodes that have left count only if no present one fits. */
GArray *names_find(const struct fabric *fabric, const char *text, enum naming naming,
		   GError **error);

/* The one thing that a call's argument names; otherwise fails the call and returns false. */
bool names_find_one(struct call *call, const char *argument, enum naming naming,
		    struct target *target);

/* The port that stands for a target: itself, a switch's port 0, or an adapter's best port. */
uint32_t names_port(const struct fabric *fabric, const struct target *target);

/* Appends to `ports` (uint32_t) the target's port, or all the external ports of its node. */
void names_list_ports(const struct fabric *fabric, const struct target *target, GArray *ports);
