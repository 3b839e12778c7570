/*
 * Answers that may take many records. They are built a slice at a time, so that a large one holds
 * up neither the manager nor other queries.
 */
#pragma once

#include "sa/request.h"

/* An answer in the making. Its step is called for each item from `next` up to `end`. */
struct sa_table {
	struct sa_request request;
	void (*step)(struct sa_table *table, uint64_t item);
	uint64_t next, end;
	struct record_filter filter;
	void *plan; /* the step's own; freed with g_free */

	uint8_t query[SA_DATA_SIZE];
	GByteArray *reply;
	size_t record_size;
	uint32_t count;
	uint64_t work; /* in items and records looked at */
	uint64_t started_us;
	enum sa_status status;
};

/* Filters by the components of `mask`, which is the request's or a part of it. */
struct sa_table *sa_table_new(const struct sa_request *request, uint64_t mask,
			      void (*step)(struct sa_table *table, uint64_t item), uint64_t end);

/* Adds a record; sa_table_offer does so only if it passes the filter. */
void sa_table_add(struct sa_table *table, const uint8_t *record);
void sa_table_offer(struct sa_table *table, const uint8_t *record);

/* Whether that many records fit in a reply. Logs a refusal. */
bool request_fits(const struct sa_request *request, uint64_t records);

/* Takes the table over, and answers now or, if there is much to do, from sa_tables_run. */
void sa_table_answer(struct sa_table *table);
void sa_tables_run(struct sa *sa);
void sa_tables_drop(struct sa *sa);

/* Drops one requester's unfinished answers. */
void sa_tables_cancel(struct sa *sa, uint32_t endpoint);
