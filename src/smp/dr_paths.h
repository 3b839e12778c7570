/*
 * Directed routes. Each switch remembers the port that it is entered by, so a route is read
 * backwards from its target. An adapter's port is always reached over its own cable.
 */
#pragma once

#include "fabric/context.h"
#include "fabric/ports.h"
#include "smp/step.h"

struct dr_paths {
	struct context *context;
	struct fabric *fabric;
	struct dr_node {
		uint32_t via; /* a switch's port that routes enter by; NO_INDEX if none does */
		bool silent;  /* it stopped answering, and only probes are sent to it */
	} * nodes;
	bool stale; /* links changed since the routes were found */
	bool cut;   /* a link went that SMPs in flight may need */
};

void dr_paths_init(struct dr_paths *paths, struct context *context);

/* To a port, or one hop `beyond` it. NO_INDEX stands for the manager's own port. */
bool dr_paths_find(const struct dr_paths *paths, uint32_t port, bool beyond, struct dr_path *path);

bool dr_paths_reach(const struct dr_paths *paths, uint32_t port);

/* A port through which the node as a whole can be asked, or NO_INDEX. */
uint32_t dr_paths_port_of_node(const struct dr_paths *paths, uint32_t node);

static inline bool dr_paths_reach_node(const struct dr_paths *paths, uint32_t node)
{
	return dr_paths_port_of_node(paths, node) != NO_INDEX;
}

/* The port that SMPs for this one leave by on their last hop; NO_INDEX for our own node. */
uint32_t dr_paths_last_exit(const struct dr_paths *paths, uint32_t port);

/* Of a link's two ends, the one that can be asked without crossing it. */
uint32_t dr_paths_near_end(const struct dr_paths *paths, uint32_t port);

/*
 * Gives the port that a step leaves by at each hop, from index 1. False if a link on its way is no
 * longer recorded.
 */
bool dr_paths_exits(const struct dr_paths *paths, const struct step *step,
		    uint32_t exits[SMP_HOPS_MAX + 1]);

/* Call just before the fabric records that a link has come or gone. */
void dr_paths_link_found(struct dr_paths *paths, uint32_t peer);
void dr_paths_link_lost(struct dr_paths *paths, uint32_t port);

/* Routes lead through a silent switch only where there is no other way. */
void dr_paths_silence(struct dr_paths *paths, uint32_t node);

/* Finds shortest routes again, if links changed. */
void dr_paths_refresh(struct dr_paths *paths);
