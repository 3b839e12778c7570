/* `weft plan --cut`: takes a cable, named as an operator would, out of a topology. */
#pragma once

#include "topology/topology.h"

/* `link` is NODE:PORT, NODE/PORT or NODE[PORT]; NODE is a description, an id or a GUID. */
bool plan_cut(struct topology *topology, const char *link, GError **error);
