/* A treap whose priorities are hashes of the keys. Nodes never change: a change copies its path. */
#include "base/shared_map.h"

#include "base/rng.h"

struct shared_node {
	struct shared_key key;
	void *value;
	struct shared_node *left, *right;
	GDestroyNotify clear_value;
};

static int compare(struct shared_key a, struct shared_key b)
{
	if (a.major != b.major)
		return a.major < b.major ? -1 : 1;
	return (a.minor > b.minor) - (a.minor < b.minor);
}

static uint64_t priority(const struct shared_node *node)
{
	return rng_mix(rng_mix(node->key.major) + node->key.minor);
}

static struct shared_node *hold(struct shared_node *node)
{
	return node ? g_atomic_rc_box_acquire(node) : NULL;
}

static void clear_node(void *data);

static void release(struct shared_node *node)
{
	if (node)
		g_atomic_rc_box_release_full(node, clear_node);
}

static void clear_node(void *data)
{
	struct shared_node *node = data;

	g_atomic_rc_box_release_full(node->value, node->clear_value);
	release(node->left);
	release(node->right);
}

/* Takes over the references to the children. */
static struct shared_node *copy_with(const struct shared_node *node, struct shared_node *left,
				     struct shared_node *right)
{
	struct shared_node *copy = g_atomic_rc_box_new(struct shared_node);

	*copy = (struct shared_node){ node->key, g_atomic_rc_box_acquire(node->value), left, right,
				      node->clear_value };
	return copy;
}

/* NOLINTBEGIN(misc-no-recursion): a treap is as deep as the logarithm of its size. */

/* The nodes below `key`, or those above it. */
static struct shared_node *part(struct shared_node *node, struct shared_key key, bool below)
{
	if (!node)
		return NULL;

	int order = compare(node->key, key);

	if (below)
		return order < 0 ? copy_with(node, hold(node->left), part(node->right, key, below))
				 : part(node->left, key, below);
	return order > 0 ? copy_with(node, part(node->left, key, below), hold(node->right))
			 : part(node->right, key, below);
}

/* All keys on the left are below those on the right. */
static struct shared_node *join(struct shared_node *left, struct shared_node *right)
{
	if (!left || !right)
		return hold(left ? left : right);
	if (priority(left) > priority(right))
		return copy_with(left, hold(left->left), join(left->right, right));
	return copy_with(right, join(left, right->left), hold(right->right));
}

static struct shared_node *with(struct shared_node *node, const struct shared_node *entry)
{
	int order = node ? compare(entry->key, node->key) : 0;

	if (!entry->value && !order)
		return node ? join(node->left, node->right) : NULL;
	if (node && !order)
		return copy_with(entry, hold(node->left), hold(node->right));
	if (!node || (entry->value && priority(entry) > priority(node)))
		return copy_with(entry, part(node, entry->key, true),
				 part(node, entry->key, false));
	if (order < 0)
		return copy_with(node, with(node->left, entry), hold(node->right));
	return copy_with(node, hold(node->left), with(node->right, entry));
}

/* NOLINTEND(misc-no-recursion) */

struct shared_map shared_map_copy(const struct shared_map *map)
{
	return (struct shared_map){ map->clear_value, hold(map->root), map->count };
}

void shared_map_clear(struct shared_map *map)
{
	release(g_steal_pointer(&map->root));
	map->count = 0;
}

void shared_map_set(struct shared_map *map, struct shared_key key, void *value)
{
	struct shared_node *before = map->root;

	map->count += (value != NULL) - (shared_map_get(map, key) != NULL);
	map->root =
		with(before, &(struct shared_node){ key, value, .clear_value = map->clear_value });
	release(before);
}

static const struct shared_node *first_from(const struct shared_map *map, struct shared_key key)
{
	const struct shared_node *found = NULL;

	for (const struct shared_node *node = map->root; node;) {
		bool fits = compare(node->key, key) >= 0;

		found = fits ? node : found;
		node = fits ? node->left : node->right;
	}
	return found;
}

const void *shared_map_from(const struct shared_map *map, struct shared_key key)
{
	const struct shared_node *node = first_from(map, key);

	return node ? node->value : NULL;
}

const void *shared_map_get(const struct shared_map *map, struct shared_key key)
{
	const struct shared_node *node = first_from(map, key);

	return node && !compare(node->key, key) ? node->value : NULL;
}
