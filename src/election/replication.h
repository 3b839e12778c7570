/*
 * Copies the documents between this manager and the others, in band, on the core's thread. A master
 * has a session with each standby, and a standby with its master. Both ends do the same: each sends
 * everything once, then what changes, and says how much of the other's it has merged and has on its
 * disk. So a standby that knows newer changes than its master hands them over too.
 *
 * Only a trusted manager is sent anything or listened to, and each message is signed with the
 * shared key, which itself is never sent.
 */
#pragma once

#include "mad/requester.h"
#include "state/documents.h"

enum { REPLICAS_MAX = 64 };

/* Another manager, as the election knows it. */
struct replica_target {
	uint64_t guid;
	struct mad_address address;
	bool trusted;
};

enum replica_state {
	REPLICA_UNTRUSTED,
	REPLICA_STARTING, /* its documents have not arrived yet */
	REPLICA_CURRENT,
	REPLICA_SILENT, /* it is gone, has another key, or does not know this protocol */
};

struct replica {
	uint64_t guid;
	enum replica_state state;
	bool has_stored; /* anything at all */
	uint64_t stored; /* the serial of our documents that it has on its disk */
	uint64_t silent_since_us;
};

struct replication;

/* The requester and the documents outlive it. */
struct replication *replication_new(struct requester *requester, struct documents *documents,
				    uint64_t own_guid);
void replication_free(struct replication *replication);

/* Replaces the list of other managers. Sessions with those that stay go on. */
void replication_set_targets(struct replication *replication, const struct replica_target *targets,
			     unsigned count, uint64_t key);

/* Takes a request of this protocol. False for any other packet; replies go to the requester. */
bool replication_receive(struct replication *replication, const struct packet *packet);

/* Sends what is due, given the serial that our own disk holds. Returns when it next has work. */
uint64_t replication_run(struct replication *replication, uint64_t disk_serial, uint64_t now_us);

/* In the order of the targets. */
unsigned replication_count(const struct replication *replication);
struct replica replication_replica(const struct replication *replication, unsigned index);

static inline bool replica_holds(const struct replica *replica, uint64_t serial)
{
	return replica->has_stored && replica->stored >= serial;
}
