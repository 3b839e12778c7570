/* The records that only describe the fabric, such as NodeRecords and LinkRecords. */
#pragma once

#include "sa/table.h"

void records_query(const struct sa_request *request);
/* For records that start with a LID: steps over all LIDs, or the base of the one asked for. */
struct sa_table *sa_table_over_lids(const struct sa_request *request, uint64_t mask,
				    void (*step)(struct sa_table *table, uint64_t lid));

/* The end port with this base LID, if the requester may know of it; else NO_INDEX. */
uint32_t sa_table_endpoint_at(const struct sa_table *table, uint64_t lid);
