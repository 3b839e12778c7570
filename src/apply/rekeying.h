/*
 * Rekeying changes the P_Keys of a few ports at once, outside any pass, so that a tenant's change
 * waits for no routing and visits no other node. It also enforces the limit on a revocation: a port
 * that has not given up a key after pkey_revoke_timeout_s loses its link, and a link does not
 * become Active again before both its ends hold their keys. The core's thread only.
 */
#pragma once

#include "apply/service.h"

struct rekeying {
	struct ledger *ledger;
	struct service *service;
	struct walker *walker;
	GHashTable *revocations; /* struct revocation, by GUID */
	uint64_t review_us;
	GArray *visited; /* the ports that the walker is dealing with */
	bool is_waiting; /* for some revocation of a port that is there */
	/* A link carries traffic to a device that has not said who it is, and may be any GUID. */
	bool has_hidden_device;
};

void rekeying_init(struct rekeying *rekeying, struct service *service, struct walker *walker);
void rekeying_clear(struct rekeying *rekeying);

/*
 * The plan grants this GUID other keys than before, and `lost_pkey`, unless 0, less than before.
 * Without `at_once` the port is left to the next pass.
 */
void rekeying_touch(struct rekeying *rekeying, uint64_t guid, uint16_t lost_pkey, bool at_once);

/* Returns when it next has work. */
uint64_t rekeying_run(struct rekeying *rekeying);

enum keys_state {
	KEYS_INSTALLED,
	KEYS_ABSENT,
	KEYS_OUT_OF_SERVICE, /* its link carries no traffic until it holds its keys */
	KEYS_PENDING,
	KEYS_NO_ROOM, /* it holds what was planned, but its table or the switch's is too small */
};

/* How a port stands with its keys, and with this tenant's in particular. */
enum keys_state rekeying_state(const struct rekeying *rekeying, uint64_t guid, uint16_t pkey);

/* Appends the GUIDs that may not have given up this key yet, unless they are in the array. */
void rekeying_list_leavers(const struct rekeying *rekeying, uint16_t pkey, GArray *guids);
