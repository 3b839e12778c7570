/*
 * Holds each machine against the others of its family. It lacks a rail if most of them have an
 * adapter that it has not. An adapter is misplaced if it hangs on a leaf that serves another rail.
 * Any thread.
 */
#pragma once

#include "fabric/machines.h"

struct rails {
	struct machines *machines;
	GPtrArray **lacking;   /* by machine: the devices' names, or NULL */
	const char **leaf_for; /* by adapter, if it is misplaced: the device that its leaf serves */
};

struct rails rails_survey(const struct fabric *fabric);
void rails_clear(struct rails *rails);

/* The switch port that an adapter hangs on, or last did; or NO_INDEX. */
uint32_t rails_leaf_port(const struct fabric *fabric, uint32_t index);

/* Another adapter of the machine, if the two hang on each other's leaves; or NULL. */
const struct machine_adapter *rails_swapped_with(const struct rails *rails,
						 const struct machine_adapter *adapter);
