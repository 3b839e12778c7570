/*
 * Brings a simulated fabric to the state that a bundle recorded: what its devices can do, their
 * addresses, link states, P_Keys and forwarding tables, their firmware and their errors.
 */
#pragma once

#include "sim/sim.h"
#include "topology/bundle.h"

/*
 * For a simulator just made from `path`. Unless that is a bundle, it does nothing. After a failure
 * the simulator is only good to free.
 */
bool sim_restore_from(struct sim *sim, const char *path, GError **error);
