/*
 * Brings a simulated fabric to the state that a bundle recorded: what its devices can do, their
 * addresses, link states, P_Keys and forwarding tables, their firmware and their errors.
 */
#pragma once

#include "sim/sim.h"
#include "topology/bundle.h"

/* For a simulator just made from the bundle's topology. After a failure it is only good to free. */
bool sim_restore_bundle(struct sim *sim, const struct bundle *bundle, GError **error);

/* The same if `path` names a bundle. For any other file, or a shape, it does nothing. */
bool sim_restore_from(struct sim *sim, const char *path, GError **error);
