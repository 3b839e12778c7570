/*
 * A safe way from the installed tables to new ones. While blocks are being written, a switch may
 * forward each LID the old way or the new, so the union of both must hold no loop. Old entries that
 * would close one are blanked in a step before. Any thread.
 */
#pragma once

#include "routing/request.h"
#include "routing/turns.h"

/*
 * Sets the interim steps, clear_multicast and moved_entries for result->routes. `turns` are their
 * dependencies, as the verifier gave them.
 */
void transition_plan(const struct routing_request *request, const struct net *net,
		     const struct turns *turns, struct routing_result *result);
