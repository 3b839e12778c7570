/*
 * The subnet administrator answers hosts' queries from the published view, and holds what they
 * register: multicast groups, services, subscriptions and alias GUIDs. It knows each requester as
 * an endpoint.
 *
 * It runs on the core's thread, does no I/O but sending, and never waits. This is the only header
 * that the manager needs.
 */
#pragma once

#include "fabric/findings.h"
#include "mad/requester.h"
#include "plan/published.h"
#include "sa/counters.h"
#include "sa/registrations.h"

struct sa;

struct sa *sa_new(const struct published *view, struct requester *requester, struct log *log,
		  struct findings *findings);
void sa_free(struct sa *sa);

/* Any packet of the SA class that ends none of the requester's requests. */
void sa_receive(struct sa *sa, const struct packet *packet, uint64_t now_us);

/* Does what is due, such as ending leases; returns when it next has work. */
uint64_t sa_run(struct sa *sa, uint64_t now_us);

/*
 * The view began serving, or its settings or the ports' P_Keys changed while it serves. Or it
 * stopped serving, which drops every registration.
 */
void sa_refresh(struct sa *sa, uint64_t now_us);

/* An endpoint is now in service; or is about to leave it, and still has its LID. */
void sa_endpoint_arrived(struct sa *sa, uint32_t endpoint, uint64_t now_us);
void sa_endpoint_leaving(struct sa *sa, uint32_t endpoint, uint64_t now_us);

/* The endpoint's P_Keys changed: it leaves the groups of the partitions that it has lost. */
void sa_endpoint_rekeyed(struct sa *sa, uint32_t endpoint, uint64_t now_us);

/* The policy gained, changed or lost this one partition: its predefined groups follow. */
void sa_refresh_partition(struct sa *sa, uint16_t pkey, uint64_t now_us);

/* Passes a device's trap on to subscribers. */
void sa_forward_trap(struct sa *sa, const struct notice *notice, uint64_t now_us);

struct sa_member {
	uint32_t port;
	bool receives;
};

/* Takes one MLID whose members changed since it was last taken. */
bool sa_take_changed_group(struct sa *sa, uint16_t *mlid);

/*
 * Appends to `members` (struct sa_member) the ports of all groups that use this MLID. A port comes
 * once for each of its memberships, and receives if any of them does.
 */
void sa_group_members(const struct sa *sa, uint16_t mlid, GArray *members);

/*
 * Ends the groups on SLs that the view's routes do not keep free of credit loops, and adopted ones
 * that differ from the policy, and appends their members' ports to `ports` (uint32_t). Those that
 * the policy defines are made again, on SL 0 if need be.
 */
void sa_end_unsafe_groups(struct sa *sa, GArray *ports, uint64_t now_us);

/* The highest MLID in use, or 0. */
uint16_t sa_highest_mlid(const struct sa *sa);

/* Takes one end port whose alias GUIDs changed since it was last taken. */
bool sa_take_changed_aliases(struct sa *sa, uint32_t *port);

/* Fills a GUIDInfo block as the port should hold it; false if it never had an alias there. */
bool sa_alias_block(const struct sa *sa, uint32_t port, unsigned block,
		    uint64_t guids[GUID_BLOCK_GUIDS]);

/* Registrations in the format of opensm-sa.dump. The count rises whenever they change. */
uint64_t sa_change_count(const struct sa *sa);
char *sa_dump(const struct sa *sa);

/* Once the view is serving. Registrations of ports that are not there are left out. */
bool sa_restore(struct sa *sa, const char *file, const char *text, uint64_t now_us, GError **error);

/*
 * The two halves of sa_dump and sa_restore. The copy is quick; registrations_format can then run on
 * another thread.
 */
struct registrations *sa_registrations(const struct sa *sa);
void sa_adopt(struct sa *sa, const struct registrations *registrations, uint64_t now_us);

/* Such as "rate_limit". Stable: it appears in JSON and metrics. */
const char *sa_drop_name(enum sa_drop reason);

const struct sa_counters *sa_counters(const struct sa *sa);
