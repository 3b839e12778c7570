/*
 * The M_Key in each SMP's header. A wrong key shows only as silence, or on our own port as a send
 * that the driver refuses, so the other keys that the port may hold are then tried in turn. A key
 * goes into the keyring on disk before any Set installs it. A change of key can therefore stop
 * anywhere and lock nobody out.
 *
 * Under m_key_per_port, m_key is a secret that is never sent. A port's key follows from its GUID,
 * so the cabling too is on disk before a key is installed.
 */
#pragma once

#include "fabric/ports.h"
#include "plan/published.h"
#include "smp/step.h"
#include "state/document_file.h"
#include "state/store.h"

struct m_keys {
	struct context *context;
	struct fabric *fabric;
	struct store *store;
	struct documents *documents; /* the owner sets these two */
	const struct document_file *document_file;
	uint64_t listed_serial,
		listed_us;   /* of the documents, when a port was last added to them */
	uint64_t arrival_us; /* of the latest node */
	struct learnt_key {
		uint64_t key;
		bool known;
	} * endpoints;
	/* The last surprise: a port that was thought to hold the first key held the second. */
	uint64_t outdated_key, its_successor;
};

void m_keys_init(struct m_keys *keys, struct context *context, struct store *store);

/* The key that an end port most likely holds. */
uint64_t m_keys_of_port(const struct m_keys *keys, uint32_t end_port);

/* Put the likeliest key in a step, and then each other one. False when none is left. */
void m_keys_choose(const struct m_keys *keys, struct step *step);
bool m_keys_try_next(const struct m_keys *keys, struct step *step);

/* Whether the reply is from a port that answers a wrong key, but hides its own. */
bool m_keys_were_wrong(const struct m_keys *keys, const struct step *step, const uint8_t *data);

/* Notes which key a good reply shows the port to hold. */
void m_keys_learn(struct m_keys *keys, const struct step *step, const uint8_t *data);

/* Has the configured key saved, by a standby too, whose master may install it meanwhile. */
void m_keys_store(struct m_keys *keys);
bool m_keys_are_stored(const struct m_keys *keys);

/* Lists an end port that may get a key of its own. Planning waits a moment for that to be saved. */
void m_keys_list_port(struct m_keys *keys, uint32_t end_port);
bool m_keys_hold_planning(const struct m_keys *keys);

/* Forgets the older of the former keys if no port, present or not, is known to hold one. */
void m_keys_retire(struct m_keys *keys, const struct published *published);
