/* Hosts that talk to the SA of a scenario, as Linux would. Each call runs the clock to the reply.
 */
#pragma once

#include "sa/sa.h"
#include "support/scenario.h"

enum { UNANSWERED = -1, DEFAULT_SA_KEY = 1 };

/* The component masks that Linux sends. */
enum { IPOIB_BROADCAST_JOIN = 0x10083, IPOIB_JOIN = 0x173f7, IPOIB_LEAVE = 0x10003 };

#define BROADCAST_MGID "ff12:401b:ffff::ffff:ffff"

/* A scenario with one manager, at H0, and the hosts made so far. */
struct site {
	struct scenario *scenario;
	struct manager *manager;
	GHashTable *hosts;
};

struct host {
	struct site *site;
	uint32_t port;	/* in the simulator */
	uint64_t guest; /* its GUID, or 0 on the physical port */
	struct sim_client *client;
	uint8_t gid[GID_SIZE];

	/* For the next requests. */
	uint64_t key;
	uint32_t modifier;
	bool ignores_reports;

	uint32_t tid;
	bool waiting;
	struct sa_header reply;
	GByteArray *records; /* of the last reply */
	GArray *notices;     /* struct notice, from Reports */
};

/* Brought up. In the texts, @NAME stands for that port's GUID. Either may be NULL. */
struct site *site_new(const char *fabric, const char *config, const char *partitions);

/* The same in two steps, with any texts; the fabric may be changed between them. */
struct site *site_prepare(const char *fabric);
void site_start(struct site *site, struct settings_texts texts);
void site_reload(struct site *site, struct settings_texts texts);
void site_free(struct site *site);

struct host *site_host(struct site *site, const char *name);
struct host *site_guest(struct site *site, uint64_t guid); /* its requests carry a GRH */
const struct sa_counters *site_counters(const struct site *site);

/* The names of the ports that get a packet from `sender`, sorted and joined by spaces. */
char *site_receivers(struct site *site, const char *sender, uint16_t mlid);

#define assert_receivers(site, sender, mlid, expected)                         \
	do {                                                                   \
		g_autofree char *reached = site_receivers(site, sender, mlid); \
		assert_string_equal(reached, expected);                        \
	} while (0)

uint16_t host_lid(const struct host *host);
void host_send(struct host *host, unsigned method, unsigned attribute, uint64_t mask,
	       const uint8_t *data, size_t size);

/* These give the reply's status, or UNANSWERED. `record` may be NULL for all zeros. */
int host_wait(struct host *host);
int host_ask(struct host *host, unsigned method, unsigned attribute, uint64_t mask,
	     const uint8_t *record);
unsigned host_count(const struct host *host);
const uint8_t *host_record(const struct host *host, unsigned index);

/* How many records a GetTable gives; it must succeed. */
unsigned host_table(struct host *host, unsigned attribute, uint64_t mask, const uint8_t *record);

/* Each sends its record, and replaces it with the first of a successful reply. */
int host_ask_path(struct host *host, unsigned method, uint64_t mask, struct path_record *path);
int host_ask_member(struct host *host, unsigned method, uint64_t mask,
		    struct member_record *member);
int host_ask_service(struct host *host, unsigned method, uint64_t mask,
		     struct service_record *service);

/* From this host to that one, with both GIDs and both LIDs filled in. */
struct path_record path_between(const struct host *from, const struct host *to);

/* What IPoIB sends for a group of the default partition. */
struct member_record ipoib_member(const struct host *host, const char *mgid, unsigned join_state);

/* Joins or creates the group in that way, which must succeed; returns the MLID. */
uint16_t host_join(struct host *host, const char *mgid, unsigned join_state);
int host_leave(struct host *host, const char *mgid, unsigned join_state);

int host_subscribe(struct host *host, unsigned trap, bool subscribe);
unsigned host_notices(const struct host *host, unsigned trap);

/* Sets or deletes the host's alias at this GUIDInfo index; gives what the reply holds there. */
uint64_t host_alias(struct host *host, unsigned method, unsigned index, uint64_t guid);

void gid_parse(uint8_t *gid, const char *text);
