/* `weft plan --cut`: finds a cable, named as an operator would, in a topology. */
#pragma once

#include "topology/topology.h"

/*
 * Sets the flags in `cut` of both its ports. `link` is NODE:PORT, NODE/PORT or NODE[PORT]; NODE is
 * a description, an id or a GUID.
 */
bool plan_cut(const struct topology *topology, const char *link, bool *cut, GError **error);
