/*
 * GUIDInfoRecords: the extra GUIDs that a port's virtual functions go by on adapters up to
 * ConnectX-3.
 */
#pragma once

#include "sa/registrations.h"
#include "sa/table.h"

void aliases_query(const struct sa_request *request);
void aliases_change(const struct sa_request *request);
void aliases_release(struct sa *sa, uint32_t endpoint);
void aliases_evict(struct sa *sa, uint64_t guid); /* if it is an alias */
void aliases_list(const struct sa *sa, GArray *list);
bool aliases_adopt(struct sa *sa, const struct registered_aliases *block);

/* Fills a GUIDInfo block; false if the endpoint never had an alias there. */
bool aliases_block(const struct sa *sa, uint32_t endpoint, unsigned block,
		   uint64_t guids[GUID_BLOCK_GUIDS]);
