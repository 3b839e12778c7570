/*
 * This module brings virtual ports up: first the keys of the switch port, then the guest's own
 * keys, its LID once that is routed, and last Active. It works outside passes, on a walker that
 * goes after theirs, and takes the adapter ports in batches. Only a LID needs a pass.
 */
#pragma once

#include "apply/rekeying.h"
#include "discovery/vports.h"

struct guests {
	struct ledger *ledger;
	struct service *service;
	struct rekeying *rekeying;
	struct walker *walker;
	struct guest_marks {
		bool confirmed; /* it has shown its GUID in this visit, with its keys in */
		bool ours;	/* our SA holds all that it has registered, or it was asked again */
		uint16_t routed_lid; /* its planned LID, once every switch forwards that */
	} * endpoints;
	struct guest_port {
		bool queued, unfinished;
	} * ports;
	GQueue queue;
	GArray *batch, *unfinished; /* of adapter ports */
	bool switches_visited;	    /* the batch's hosts are yet to be */
};

/* Puts the guests that are Active already in service. Its owner is the struct guests. */
extern const struct source_kind guest_service_source;

/* Makes sure that the keys just read are those of the guests that another manager left Active. */
extern const struct source_kind guest_check_source;

void guests_init(struct guests *guests, struct rekeying *rekeying, struct walker *walker);
void guests_clear(struct guests *guests);

/* Every switch holds the guests' LIDs as lft_follow_guests last laid them out. */
void guests_note_routed(struct guests *guests);

/* Starts the next batch, if `may_write`. */
void guests_run(struct guests *guests, bool may_write);
bool guests_are_settled(const struct guests *guests);
