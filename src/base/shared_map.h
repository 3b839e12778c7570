/*
 * An ordered map whose copies share their nodes. Copying costs nothing, and a change costs the
 * logarithm of the size and leaves other copies as they were, so a copy can go to another thread.
 * Values are GLib's atomically counted boxes.
 */
#pragma once

#include "base/base.h"

struct shared_key {
	uint64_t major, minor;
};

/* Start with only `clear_value`, which may be NULL. */
struct shared_map {
	GDestroyNotify clear_value;
	struct shared_node *root;
	unsigned count;
};

struct shared_map shared_map_copy(const struct shared_map *map);
void shared_map_clear(struct shared_map *map);

/* Takes a reference of its own to the value. NULL removes the key. */
void shared_map_set(struct shared_map *map, struct shared_key key, void *value);

/* The value with the lowest key that is at least `key`, or NULL. */
const void *shared_map_from(const struct shared_map *map, struct shared_key key);
const void *shared_map_get(const struct shared_map *map, struct shared_key key);
