/*
 * Multicast forwarding tables, block by block and sparse. Two trees of one group can form a circle
 * when mixed, so every switch first loses the ports that go, and only then gains the new ones.
 */
#pragma once

#include "sm/walker.h"

extern const struct source mft_prune_source, mft_grow_source, mft_top_source;

/* Changes what a switch should hold. */
void mft_want(struct sm *sm, uint32_t node, uint16_t mlid, unsigned port, bool forwards);

/* Whether every block in use is known; whether any ports that should go may still be there. */
bool mft_is_known(const struct sm *sm, uint32_t node);
bool mft_needs_pruning(const struct sm *sm, uint32_t node);

/* Whether, even after failed Sets, the switch cannot be copying a group into an unwanted trunk. */
bool mft_is_harmless(const struct sm *sm, uint32_t node);
bool mft_needs_work(const struct sm *sm, uint32_t node);

/* Forgets what the switch holds; and also what it should hold. */
void mft_forget(struct sm *sm, uint32_t node);
void mft_free(struct sm *sm, uint32_t node);
