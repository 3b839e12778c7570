/*
 * The subnet administrator, as the reconciler sees it. It runs on the core's thread, does no I/O
 * but sending, and never waits: routes are computed elsewhere and replace the view's when
 * installed.
 */
#pragma once

#include "fabric/findings.h"
#include "plan/published.h"
#include "sa/registrations.h"
#include "transport/transport.h"

struct sa;

struct sa *sa_new(const struct published *view, struct transport *transport, struct log *log,
		  struct findings *findings);
void sa_free(struct sa *sa);

/* Any packet of the SA class, timeouts of its own sends included. */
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
 * Ends the groups on SLs that the view's routes do not keep free of credit loops, and appends their
 * members' ports to `ports` (uint32_t). Those that the policy defines are made again, on SL 0.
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

enum sa_drop {
	SA_DROP_NOT_SERVING,
	SA_DROP_MALFORMED,
	SA_DROP_UNKNOWN_PORT,
	SA_DROP_WRONG_KEY,
	SA_DROP_RATE_LIMIT,
	SA_DROP_OVERLOAD,
	SA_DROP_REASONS,
};

/* Such as "rate_limit". Stable: it appears in JSON and metrics. */
const char *sa_drop_name(enum sa_drop reason);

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

const struct sa_counters *sa_counters(const struct sa *sa);
