/*
 * The store of multicast groups, their members and their MLIDs. It decides nothing about who may
 * join; it notes which MLIDs changed, so that the manager can follow with their trees.
 */
#pragma once

#include "sa/clients.h"
#include "sa/registrations.h"
#include "sa/slots.h"

enum { MLID_COUNT = LID_MULTICAST_MAX - LID_MULTICAST_MIN + 1 };

/* For the whole subnet, whatever the limit for a port is. */
enum { GROUPS_MAX = 1 << 18, MEMBERS_MAX = 1 << 21 };

/* The members that create a group and keep it alive. */
enum { JOIN_OWNING = JOIN_FULL | JOIN_SEND_ONLY_FULL };

struct group {
	struct member_record record; /* with no port GID or join state */
	GQueue members;
	GList mlid_link, partition_link;
	uint32_t slot;
	uint32_t owner_count;
	uint64_t private_to; /* the GUID of the endpoint that had the SA choose the MGID, or 0 */
	bool predefined;
	bool superseded;      /* it was adopted outdated, and is to be made anew */
	const char *outdated; /* what the policy changed while it had members, or NULL */
};

struct member {
	struct group *group;
	uint64_t guid; /* the port's, or one of its aliases */
	uint32_t endpoint;
	uint32_t payer; /* the port against whose limit it counts */
	uint8_t join_state;
	bool proxy; /* only other ports have joined in its name */
	GList group_link, client_link;
};

struct groups {
	struct slots slots;
	GHashTable *by_mgid;
	GHashTable *members;	  /* a set, by group and GUID */
	GHashTable *shared_mlids; /* of solicited-node groups, by the MGID's prefix */
	GHashTable *by_partition; /* GQueues of groups */
	GQueue by_mlid[MLID_COUNT];
	bool changed[MLID_COUNT];
	GQueue changed_mlids;
	unsigned used_below, free_from; /* indices of MLIDs; only those between are mixed */
	uint32_t last_chosen_mgid;
	bool outdated_changed; /* since it was last reported which groups are */

	/* What every adapter supports. */
	bool floor_known;
	uint8_t floor_mtu;
	uint32_t floor_mbps;
};

struct groups *groups_new(void);
void groups_free(struct groups *groups);
struct group *groups_find(const struct sa *sa, const uint8_t *mgid);
struct member *groups_find_member(const struct sa *sa, struct group *group, uint64_t guid);

/* How many MLIDs the switches can forward. */
unsigned groups_mlid_room(const struct sa *sa);

/* Keeps the record's MLID if it may; NULL if none is left. The group needs an owning member. */
struct group *groups_create(struct sa *sa, const struct member_record *record);
void groups_delete(struct sa *sa, struct group *group);

/* With no join state yet. */
struct member *groups_add_member(struct sa *sa, struct group *group, uint64_t guid,
				 uint32_t endpoint, uint32_t payer);

/* These may end the membership, and the group with it. */
void groups_set_join_state(struct sa *sa, struct member *member, unsigned join_state);
void groups_remove_member(struct sa *sa, struct member *member);

/* The groups of a P_Key's partition, or NULL. The list lasts as long as the SA. */
GQueue *groups_of_partition(const struct sa *sa, uint16_t pkey);

/* The highest MLID in use, or 0. */
uint16_t groups_highest_mlid(const struct sa *sa);

static inline bool join_state_receives(unsigned join_state)
{
	return join_state & (JOIN_FULL | JOIN_NON_MEMBER);
}

void groups_list(const struct sa *sa, struct registrations *registrations);

/* The first component of `mask` in which the group is not as wanted, by name; else NULL. */
const char *group_mismatch(const struct member_record *group, const struct member_record *wanted,
			   uint64_t mask);
