/*
 * A machine is the adapters that share a host name. By custom a description is that name and then
 * the device's, as in "gpu017 mlx5_3". A host may call itself anything, so never grant a right by
 * these names alone. The result does not change once made, and refers to the fabric by index only.
 *
 * Machines are of one family if their names differ only in digits, and so do their devices' names.
 * A rail is the same device in each machine of a family. Rails are numbered in the order of the
 * devices' names, so a machine that lacks one keeps the numbers of the others.
 */
#pragma once

#include "fabric/fabric.h"

#define HOST_NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."

struct machine_adapter {
	uint32_t node, machine;
	const char *device;    /* the rest of the description, which may be empty */
	uint32_t family, rail; /* each from 0 */
};

struct machine {
	const char *name;
	const struct machine_adapter *adapters; /* in the order of their devices' names */
	uint32_t adapter_count;
};

struct machines {
	struct machine *list; /* in the natural order of names: gpu9 comes before gpu10 */
	struct machine_adapter *adapters;
	uint32_t count, adapter_count;
	uint32_t *adapter_of_node; /* NO_INDEX for a node that is in no machine */
	GStringChunk *strings;
};

/* Includes the adapters that are absent, unless another has taken their name or their cable. */
struct machines *machines_new(const struct fabric *fabric);
void machines_free(struct machines *machines);

/* The length of the host name at the start of node->name; 0 if the node is in no machine. */
size_t machine_name_length(const struct fabric_node *node);

/* NULL if the node is in no machine. */
static inline const struct machine_adapter *machines_adapter(const struct machines *machines,
							     uint32_t node)
{
	uint32_t adapter = machines->adapter_of_node[node];

	return adapter == NO_INDEX ? NULL : &machines->adapters[adapter];
}
