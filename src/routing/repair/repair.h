/* Routes that keep what works: of the last result, or of what another manager left. Any thread. */
#pragma once

#include "routing/auto/levels.h"
#include "routing/routing.h"

/* Each returns routes that are yet to be verified, or NULL if the fabric is to be routed afresh. */
struct routes *repair_previous(const struct routing_request *request, const struct levels *levels,
			       GPtrArray *notices);
struct routes *repair_installed(const struct routing_request *request, const struct levels *levels,
				GPtrArray *notices);
