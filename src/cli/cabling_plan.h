/* Reads a cabling plan: a spreadsheet's CSV with a name and a port for each end of each cable. */
#pragma once

#include "fabric/fabric.h"
#include "topology/topology.h"

/*
 * The plan as a topology, with its names looked up in `live`. A node that is not there has GUID 0,
 * and no link has a speed.
 */
struct topology *cabling_plan_read(const char *file, const struct fabric *live, GError **error);
