/* What the files of the SA share. The core's thread only. */
#pragma once

#include "sa/path.h"

/* What the SA holds for one endpoint. Made on first use. */
struct sa_client {
	uint64_t guid;		/* tells when the fabric gave the endpoint's index to another */
	uint64_t busy_until_ns; /* when its queries so far are paid for, at the allowed rate */
	GQueue memberships;	/* struct member */
	GQueue services;
	GQueue subscriptions;
	GQueue held_back;  /* subscriptions that wait until no Report to the port is under way */
	uint64_t *aliases; /* by GUIDInfo index, in whole blocks */
	uint32_t groups_charged;
	uint8_t alias_blocks;
	uint8_t tables_waiting;
	uint8_t reports_under_way;
	bool aliases_changed;
};

/* Items that keep their place, so that a long answer can go on where it stopped. Owns them. */
struct slots {
	GPtrArray *items; /* NULL where free */
	GArray *unused;	  /* uint32_t */
};

void slots_init(struct slots *slots);
void slots_clear(struct slots *slots);
uint32_t slots_add(struct slots *slots, void *item);
void slots_remove(struct slots *slots, uint32_t slot);

static inline void *slots_get(const struct slots *slots, uint64_t slot)
{
	return slot < slots->items->len ? slots->items->pdata[slot] : NULL;
}

/* Each kind of message has its own bound, so that a flood of one hides no other. */
enum complaint {
	COMPLAINT_DROPPED,
	COMPLAINT_DENIED,
	COMPLAINT_LIMIT,
	COMPLAINT_JOIN,
	COMPLAINT_NO_GROUP,
	COMPLAINT_POLICY,
	COMPLAINT_SEND,
	COMPLAINT_KINDS,
};

struct sa {
	const struct published *view;
	struct transport *transport;
	struct log *log;
	struct findings *findings;
	struct sa_counters counters;
	uint64_t change_count;
	uint64_t now_us; /* of the latest call */
	struct log_limit complaints[COMPLAINT_KINDS];

	GPtrArray *clients; /* by endpoint; NULL where there is none yet */
	struct path_floor floor;
	GQueue tables; /* unfinished answers, oldest first */
	struct groups *groups;
	struct services *services;
	struct subscriptions *subscriptions;
	struct aliases *aliases;
};

struct request {
	struct sa *sa;
	struct sa_header header;
	struct mad_address address;
	uint32_t endpoint; /* the requester */
	bool trusted;
	const uint8_t *data; /* at least SA_DATA_SIZE bytes */
	size_t data_size;
};

static inline const struct config *sa_config(const struct sa *sa)
{
	return sa->view->settings->config;
}

static inline bool request_has(const struct request *request, uint64_t mask)
{
	return (request->header.mask & mask) == mask;
}

#define sa_complain(sa, kind, ...) \
	log_limited((sa)->log, &(sa)->complaints[kind], (sa)->now_us, LOG_LEVEL_ERROR, __VA_ARGS__)

/* clients.c: who a port is, and what it may see and do. */

struct sa_client *sa_client_of(struct sa *sa, uint32_t endpoint);
struct sa_client *sa_client_find(const struct sa *sa, uint32_t endpoint); /* may give NULL */

/* Ends the port's memberships and aliases; with `everything`, also what outlasts an absence. */
void sa_client_release(struct sa *sa, uint32_t endpoint, bool everything);

static inline bool endpoint_is_addressed(const struct fabric *fabric, uint32_t endpoint)
{
	return endpoint != NO_INDEX && fabric_port_under(fabric, endpoint)->known &&
	       fabric->endpoints[endpoint].lid;
}

/* The addressed endpoint with this GUID or alias, or NO_INDEX. */
uint32_t sa_endpoint_of_guid(const struct sa *sa, uint64_t guid);
uint32_t sa_endpoint_of_gid(const struct sa *sa, const uint8_t *gid);
bool sa_prefix_is_local(const struct sa *sa, uint64_t prefix);

/* Whether the requester may know of this endpoint. */
bool request_sees(const struct request *request, uint32_t endpoint);
bool request_sees_partition(const struct request *request, uint16_t pkey);

/* Whether the requester may register things in this endpoint's name. Logs a refusal. */
bool request_may_act_for(const struct request *request, uint32_t endpoint);

/* Whether the requester, holding `held` of these `things`, may have one more. Logs a refusal. */
bool request_has_room(const struct request *request, uint32_t held, uint32_t limit,
		      const char *things, const char *remedy);

/* This many items or records looked at cost as much as a query. */
enum { WORK_PER_QUERY = 16 };

/* Counts queries against the port's rate. */
void sa_client_charge(struct sa *sa, uint32_t endpoint, uint64_t queries);
bool sa_client_is_over_rate(struct sa *sa, uint32_t endpoint);

/* reply.c: sending, and answers that may take many records. */

void sa_send(struct sa *sa, const struct packet *packet, unsigned timeout_ms, unsigned retries);

/* With the request's own data, which a failure and some Sets return. */
void sa_reply_status(const struct request *request, uint16_t status);

/* `record` has the size of the request's attribute. */
void sa_reply_record(const struct request *request, const uint8_t *record);

/* An answer in the making. Its step is called for each item from `next` up to `end`. */
struct sa_table {
	struct request request;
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
struct sa_table *sa_table_new(const struct request *request, uint64_t mask,
			      void (*step)(struct sa_table *table, uint64_t item), uint64_t end);

/* Adds a record; sa_table_offer does so only if it passes the filter. */
void sa_table_add(struct sa_table *table, const uint8_t *record);
void sa_table_offer(struct sa_table *table, const uint8_t *record);

/* Whether that many records fit in a reply. Logs a refusal. */
bool request_fits(const struct request *request, uint64_t records);

/* Takes the table over, and answers now or, if there is much to do, from sa_tables_run. */
void sa_table_answer(struct sa_table *table);
void sa_tables_run(struct sa *sa);
void sa_tables_drop(struct sa *sa);

/* records.c and path_query.c */

void records_query(const struct request *request);
void paths_prefetch(const struct request *request); /* before the requester is known */
void paths_query(const struct request *request);
void paths_query_multi(const struct request *request);

/* For records that start with a LID: steps over all LIDs, or the base of the one asked for. */
struct sa_table *sa_table_over_lids(const struct request *request, uint64_t mask,
				    void (*step)(struct sa_table *table, uint64_t lid));

/* The end port with this base LID, if the requester may know of it; else NO_INDEX. */
uint32_t sa_table_endpoint_at(const struct sa_table *table, uint64_t lid);

/* services.c */

struct services *services_new(void);
void services_free(struct services *services);
void services_query(const struct request *request);
void services_register(const struct request *request);
void services_delete(const struct request *request);
void services_release(struct sa *sa, struct sa_client *client);
uint64_t services_run(struct sa *sa);
void services_list(const struct sa *sa, GArray *list);
bool services_adopt(struct sa *sa, const struct service_record *record);

/* subscriptions.c and reports.c */

struct subscriptions *subscriptions_new(void);
void subscriptions_free(struct subscriptions *subscriptions);
void subscriptions_query(const struct request *request);
void subscriptions_set(const struct request *request);
void subscriptions_release(struct sa *sa, struct sa_client *client);
void subscriptions_list(const struct sa *sa, GArray *list);
bool subscriptions_adopt(struct sa *sa, const struct registered_subscription *registered);

/* Traps 64 and 65 for a GUID of an end port; 66 and 67 for a group. */
void reports_publish_endpoint(struct sa *sa, enum trap_number trap, uint32_t endpoint,
			      uint64_t guid);
void reports_publish_group(struct sa *sa, enum trap_number trap, const struct member_record *group);
void reports_publish_trap(struct sa *sa, const struct notice *notice);
void reports_settle(struct sa *sa, uint32_t tid, bool answered);
uint64_t reports_run(struct sa *sa);

/* aliases.c */

struct aliases *aliases_new(void);
void aliases_free(struct aliases *aliases);
uint32_t aliases_find(const struct sa *sa, uint64_t guid);
void aliases_query(const struct request *request);
void aliases_change(const struct request *request);
void aliases_release(struct sa *sa, uint32_t endpoint);
void aliases_evict(struct sa *sa, uint64_t guid); /* if it is an alias */
void aliases_list(const struct sa *sa, GArray *list);
bool aliases_adopt(struct sa *sa, const struct registered_aliases *block);
