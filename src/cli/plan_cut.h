/* `weft plan --cut`: finds cables, named as an operator would, in a topology. */
#pragma once

#include "fabric/fabric.h"
#include "topology/topology.h"

/* Takes one port's cable, or all those of a switch or a machine, out of the offline fabric. */
bool plan_cut(const struct topology *topology, const char *word, struct fabric *fabric,
	      GError **error);
