/* A link as reports show it, seen from one of its ports. Needs a snapshot with readings. */
#pragma once

#include "report/snapshot.h"

/* One port (uint32_t) for each link of the snapshot's targets that is up, or was and is not now. */
GArray *links_list(const struct snapshot *snapshot);

/* The gravest finding at either end, or NULL. */
const struct finding *links_worst_finding(const struct snapshot *snapshot, uint32_t port);
bool links_has_problem(const struct snapshot *snapshot, uint32_t port);

/* What the link carries after its line code, in bytes a second. */
double links_capacity(const struct fabric *fabric, uint32_t port);

/* The busier direction's share of the link's rate; both ends' errors a second. NAN if unknown. */
double links_load(const struct snapshot *snapshot, uint32_t port);
double links_error_rate(const struct snapshot *snapshot, uint32_t port);

json_t *links_describe(const struct snapshot *snapshot, uint32_t port);
