/*
 * With an M_Key for each port, a device does not tell its GUID without the key that follows from
 * that GUID. The neighbors file usually says who is behind a cable. Once a cable has moved, the
 * manager has to guess among the ports that it has given keys and now misses.
 *
 * A guess shows a key to whatever is there. So the key of an adapter that is in the fabric is never
 * guessed, and that of a switch never where an adapter was. The core's thread only.
 */
#pragma once

#include "fabric/ports.h"
#include "state/cache.h"
#include "state/documents.h"

/* Records, for every manager, that this end port may be given a key of its own. True if that is
 * new. */
bool m_key_guesses_note(struct documents *documents, const struct fabric *fabric,
			uint32_t end_port);

/*
 * A few GUIDs that may be behind this port, where `former_guid` (or 0) was before. If there are
 * more, `seed` picks among them. Of uint64_t.
 */
GArray *m_key_guesses(const struct documents *documents, const struct fabric *fabric, uint32_t port,
		      uint64_t former_guid, uint64_t seed);
