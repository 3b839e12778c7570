/*
 * Decides whether the previous routes, or those that another manager left in the switches, can be
 * kept, and repairs them with as few moves as will do. It runs on any thread.
 */
#pragma once

#include "routing/auto/levels.h"
#include "routing/request.h"

/* Each returns routes that are yet to be verified, or NULL if the fabric is to be routed afresh. */
struct routes *repair_previous(const struct routing_request *request, const struct routes *previous,
			       const struct levels *levels, GPtrArray *notices);
struct routes *repair_installed(const struct routing_request *request, const struct levels *levels,
				GPtrArray *notices);

/* Gives routes that were made from `previous` all but their tables, tree and VLs. */
void repair_inherit(const struct routes *previous, const struct levels *levels,
		    const uint32_t *rank, struct routes *routes);
