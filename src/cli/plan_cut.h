/* `weft plan --cut`: finds a cable, named as an operator would, in a topology. */
#pragma once

#include "fabric/fabric.h"
#include "topology/topology.h"

/*
 * Takes the cable out of its offline fabric. `link` is NODE:PORT, NODE/PORT or NODE[PORT]; NODE is
 * a description, an id or a GUID.
 */
bool plan_cut(const struct topology *topology, const char *link, struct fabric *fabric,
	      GError **error);
