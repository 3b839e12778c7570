/*
 * The keyring holds every M_Key that may still be on the fabric, so that a restart is not locked
 * out by a key that was changed. One thread at a time.
 */
#pragma once

#include "base/base.h"

#define KEYRING_FILE "weft-keyring" /* secret */

struct keyring {
	GArray *keys;	 /* uint64_t, newest first, each once */
	GArray *secrets; /* likewise: those from which a key for each port was derived */
	bool dirty;
};

/* As in state/cache.h, but a version that this program does not know is an error. */
struct keyring *keyring_parse(const char *text, GPtrArray *notices, GError **error);
void keyring_free(struct keyring *keyring);
char *keyring_format(const struct keyring *keyring);

bool keyring_has(const struct keyring *keyring, uint64_t key);

/* Makes `key` the newest. */
void keyring_add(struct keyring *keyring, uint64_t key);

/* The same two for a secret. */
bool keyring_has_secret(const struct keyring *keyring, uint64_t secret);
void keyring_add_secret(struct keyring *keyring, uint64_t secret);

/* Keeps only the two newest keys and secrets, once the whole fabric is known to hold the newest. */
void keyring_trim(struct keyring *keyring);
bool keyring_has_surplus(const struct keyring *keyring);
