/* Mesh analysis: which dimension each cable of a mesh, torus or hypercube runs in. Any thread. */
#pragma once

#include "routing/net.h"

/*
 * A dimension for each channel, whatever ports the cables are in; the caller frees it. NULL if the
 * fabric does not look like a mesh of at least two dimensions.
 */
uint8_t *mesh_dimensions(const struct net *net, unsigned *count);
