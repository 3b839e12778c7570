/*
 * A list whose items keep their place, so that a long answer can go on where it stopped. It owns
 * the items.
 */
#pragma once

#include "base/base.h"

struct slots {
	GPtrArray *items; /* NULL where free */
	GArray *unused;	  /* uint32_t */
};

void slots_init(struct slots *slots);
void slots_clear(struct slots *slots);
uint32_t slots_add(struct slots *slots, void *item);
void slots_remove(struct slots *slots, uint32_t slot);

static inline void *slots_get(const struct slots *slots, uint64_t slot)
{
	return slot < slots->items->len ? slots->items->pdata[slot] : NULL;
}
