/*
 * The stand-in lies between the core and the world during a dry run. Its transport lets only
 * directed Gets through. It counts each Set and answers it as a device that obeys, and keeps giving
 * that answer to later Gets. Its storage writes nothing, and its log announces nothing.
 */
#pragma once

#include "mad/requester.h"
#include "sm/dry_run/effects.h"
#include "state/storage.h"

struct stand_in {
	struct transport transport;
	struct storage storage;
	struct log log;

	struct transport *real_transport;
	struct storage *real_storage;
	struct log *real_log;
	const struct context *context;
	struct effects effects;
	GHashTable *pretended; /* the PortInfo and SwitchInfo that Sets would have left, by port */
	GQueue replies;
};

/* The context need not be ready until the first packet is sent. */
struct stand_in *stand_in_new(struct transport *transport, struct storage *storage, struct log *log,
			      const struct context *context);
void stand_in_free(struct stand_in *stand_in);

/* Hands its replies to the requester. False if there were none. */
bool stand_in_answer(struct stand_in *stand_in, struct requester *requester);
