/*
 * Conclusions about a node or a cable that follow from the observed fabric alone: what kind it is,
 * and what has become of it. They only read, so any thread may use them on its own copy.
 */
#pragma once

#include "fabric/endpoint_kind.h"
#include "fabric/fabric.h"

struct description {
	char text[SMP_DATA_SIZE + 1]; /* terminated, but not yet printable */
};

struct description node_description(const struct fabric_node *node);
enum endpoint_kind node_kind(const struct fabric_node *node);

/* NAME of a managed switch's "MF0;NAME:MODEL/U1"; else the whole name. Not terminated. */
const char *node_given_name(const char *name, size_t *length);

/* Down for a port that is absent or unread. */
enum link_state port_state(const struct fabric *fabric, uint32_t port);

/* The port's peer; of a dead link, the last one, unless that has found another; or NO_INDEX. */
uint32_t port_far_end(const struct fabric *fabric, uint32_t port);

/* Absent, and every port that it was cabled to leads to something else now. */
bool node_is_replaced(const struct fabric *fabric, uint32_t node);
