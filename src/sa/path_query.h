/*
 * PathRecord and MultiPathRecord queries. They lead from the ends that a query names to pairs of
 * LIDs, whose parameters path.h finds.
 */
#pragma once

#include "sa/table.h"

void paths_prefetch(const struct sa_request *request); /* before the requester is known */
void paths_query(const struct sa_request *request);
void paths_query_multi(const struct sa_request *request);
