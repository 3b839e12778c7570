/* SPDX-License-Identifier: GPL-2.0 */
/*
 * simib is a driver for InfiniBand adapters whose firmware and cable are Weft's simulator. It gives
 * Linux the datagram queue pairs that its MAD layer, IPoIB and rdma_cm need, and nothing more. It
 * is for the test suite's guest alone.
 *
 * /dev/simib is a stream of the simulator's raw messages, in which `value` names a slot. Each slot
 * holds an adapter with one port. A SIM_RAW_STATE plugs an empty slot in, and one of no bytes
 * unplugs it. The driver sends one of no bytes when it has done either.
 */
#pragma once

#include <rdma/ib_verbs.h>

#include "preload/raw_protocol.h"

enum { SLOT_COUNT = 16, SEGMENTS_MAX = 4, GROUPS_MAX = 64 };

struct adapter {
	struct ib_device device;
	unsigned slot;
};

static inline unsigned slot_of(struct ib_device *device)
{
	return container_of(device, struct adapter, device)->slot;
}

/* adapter.c. A NULL state unplugs the adapter. */
void adapters_init(void);
void adapter_update(unsigned slot, const struct sim_raw_state *state);
const uint16_t *adapter_pkeys(unsigned slot);

/* queues.c */
extern const struct ib_device_ops queue_operations;
void queues_receive(unsigned slot, const struct sim_raw_header *header, const void *data,
		    size_t length, const uint16_t *pkeys);

/* stream.c. A message is filled in and then sent; it is NULL if there is no memory. */
void *message_new(unsigned slot, enum sim_raw_verb verb, size_t length, gfp_t flags);
void message_send(void *payload);

/* Sleeps until the port's own agent has dealt with the SMP. False if it gave no reply. */
bool stream_ask_agent(unsigned slot, const void *smp, void *reply);
