/* Who ordered each drain, and why. It is a document, so standbys know it too. The core's thread. */
#pragma once

#include "rpc/json.h"
#include "sm/sm.h"

/* A `who` of NULL removes the note of the port's link, or of its switch for port 0. */
void drain_notes_set(struct sm *sm, uint32_t port, const char *who, const char *reason);

/* Adds "who" and "reason" to an object, if they are known. */
void drain_notes_describe(const struct sm *sm, uint32_t port, json_t *object);
