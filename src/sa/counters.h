/* What the SA has done and what it holds, for `weft status` and the metrics. */
#pragma once

#include "wire/sa_records.h"

enum sa_drop {
	SA_DROP_NOT_SERVING,
	SA_DROP_MALFORMED,
	SA_DROP_UNKNOWN_PORT,
	SA_DROP_WRONG_KEY,
	SA_DROP_RATE_LIMIT,
	SA_DROP_OVERLOAD,
	SA_DROP_FALSE_GID,
	SA_DROP_REASONS,
};

struct sa_counters {
	/* By attribute; those that sa_attribute_name does not know are counted at 0. */
	uint64_t requests[SA_ATTRIBUTE_END];
	uint64_t errors[SA_ATTRIBUTE_END]; /* replies with a status other than 0 */
	uint64_t drops[SA_DROP_REASONS];   /* requests left unanswered */
	uint64_t limits_reached, failed_sends;
	uint64_t reports, reports_unanswered, reports_lost;

	/* What is held now. */
	uint32_t mlids, groups, members, services, subscriptions, aliases;
};
