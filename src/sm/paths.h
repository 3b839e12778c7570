/*
 * Directed routes. Each switch remembers the port it is entered by, so a route is read backwards
 * from its target; an adapter's port is always reached over its own cable.
 */
#pragma once

#include "transport/smp_window.h"

struct sm;

/* To a port, or one hop `beyond` it. NO_INDEX stands for the manager's own port. */
bool paths_route(const struct sm *sm, uint32_t port, bool beyond, struct smp_route *route);

bool paths_reach(const struct sm *sm, uint32_t port);

/* A port through which the node as a whole can be asked, or NO_INDEX. */
uint32_t paths_port_of_node(const struct sm *sm, uint32_t node);

/* The port that SMPs for this one leave by on their last hop; NO_INDEX for our own node. */
uint32_t paths_last_exit(const struct sm *sm, uint32_t port);

/* Of a link's two ends, the one that can be asked without crossing it. */
uint32_t paths_near_end(const struct sm *sm, uint32_t port);

/* Whether every link on a route is still recorded. */
bool paths_intact(const struct sm *sm, const struct smp_route *route, bool beyond);

/* The first port on a route whose cable, by a reply's return path, leads elsewhere; or NO_INDEX. */
uint32_t paths_find_stray(const struct sm *sm, const struct smp_route *route, bool beyond,
			  const uint8_t *entries);

/* If links changed, finds shortest routes again and gives up on SMPs sent over broken ones. */
void paths_refresh(struct sm *sm);

/* Something did not get through to this port: checks every switch on the way. */
void paths_suspect(struct sm *sm, uint32_t port);
