/*
 * Shortest paths with little variety, which take fewer VLs to keep from deadlocking than the
 * best balanced ones. All LIDs on a switch are reached in the same way. Any thread.
 */
#pragma once

#include "routing/auto/levels.h"

/* Balanced by load, switch by switch. */
struct routes *shortest_by_switch(const struct levels *levels);

/* Always by the lowest port: dimension order, on a torus or mesh that is cabled alike throughout.
 */
struct routes *shortest_by_port(const struct net *net);
