#include "plan/pkeys.h"

static uint16_t base_of(uint16_t key)
{
	return key & PKEY_DEFAULT;
}

static void add_key(GArray *keys, unsigned key)
{
	uint16_t entry = key;

	g_array_append_val(keys, entry);
}

/* The grant whose key belongs at index 0: the last with indx0, else the default partition's. */
static const struct partition_grant *first_grant(const GArray *grants)
{
	const struct partition_grant *all = (const void *)grants->data;
	const struct partition_grant *first = &all[grants->len - 1];

	for (unsigned i = 0; i < grants->len; i++)
		if (all[i].index0 && (!first->index0 || all[i].order > first->order))
			first = &all[i];
	return first;
}

void pkeys_granted(const struct settings *settings, uint64_t port_guid, enum node_type type,
		   bool is_sm, struct pkey_set *set)
{
	struct policy_port port = { .guid = port_guid, .type = type, .is_sm = is_sm };
	bool allow_both = settings->config->allow_both_pkeys;

	if (!set->keys) {
		set->keys = g_array_new(FALSE, FALSE, sizeof(uint16_t));
		set->grants = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));
	}
	partitions_of_port(settings->policy->partitions, &port, set->grants);
	partitions_add_tenants(settings->policy->partitions, settings->tenants, port_guid,
			       set->grants);

	/* Of a pair, OpenSM has the limited key first, except in the default partition. */
	const struct partition_grant *first = first_grant(set->grants);
	bool limited_first =
		first->membership == MEMBER_LIMITED ||
		(first->membership == MEMBER_BOTH && allow_both && first->pkey != PKEY_DEFAULT);
	uint16_t first_key = first->pkey | (limited_first ? 0 : PKEY_FULL);

	g_array_set_size(set->keys, 0);
	add_key(set->keys, first_key);
	set->index0 = first->index0 ? first_key : 0;
	for (unsigned i = 0; i < set->grants->len; i++) {
		const struct partition_grant *grant =
			&g_array_index(set->grants, struct partition_grant, i);
		bool full = grant->membership & MEMBER_FULL;
		bool limited = (grant->membership & MEMBER_LIMITED) && (allow_both || !full);

		if (limited && grant->pkey != first_key)
			add_key(set->keys, grant->pkey);
		if (full && (grant->pkey | PKEY_FULL) != first_key)
			add_key(set->keys, grant->pkey | PKEY_FULL);
	}
}

bool pkey_set_has(const struct pkey_set *set, uint16_t key)
{
	for (unsigned i = 0; i < set->keys->len; i++)
		if (g_array_index(set->keys, uint16_t, i) == key)
			return true;
	return false;
}

void pkey_set_clear(struct pkey_set *set)
{
	g_clear_pointer(&set->keys, g_array_unref);
	g_clear_pointer(&set->grants, g_array_unref);
}

/* A table being filled. */
struct filling {
	uint16_t *table;
	unsigned capacity;
	uint64_t waiting[(UINT16_MAX + 1) / 64]; /* a bit for each key that has no place yet */
};

static bool is_waiting(const struct filling *filling, uint16_t key)
{
	return filling->waiting[key / 64] & BIT(key % 64);
}

static void set_waiting(struct filling *filling, uint16_t key, bool waiting)
{
	filling->waiting[key / 64] &= ~BIT(key % 64);
	filling->waiting[key / 64] |= waiting ? BIT(key % 64) : 0;
}

static void place(struct filling *filling, unsigned index, uint16_t key)
{
	filling->table[index] = key;
	set_waiting(filling, key, false);
}

static unsigned end_of_keys(const struct pkey_table *held)
{
	unsigned end = held->keys ? held->capacity : 0;

	while (end && !base_of(held->keys[end - 1]))
		end--;
	return end;
}

/* Keys stay where they are; then a key whose membership changed takes its own old place. */
static void keep_held(struct filling *filling, const struct pkey_table *held)
{
	unsigned end = end_of_keys(held);

	for (unsigned flip = 0; flip <= PKEY_FULL; flip += PKEY_FULL)
		for (unsigned i = 0; i < end; i++)
			if (!filling->table[i] && is_waiting(filling, held->keys[i] ^ flip))
				place(filling, i, held->keys[i] ^ flip);
}

/* The first free index from `*cursor`, going round once from `start`; else the capacity. */
static unsigned next_free(const struct filling *filling, unsigned start, unsigned *cursor)
{
	for (; *cursor < filling->capacity; ++*cursor)
		if (!filling->table[(start + *cursor) % filling->capacity])
			return (start + *cursor) % filling->capacity;
	return filling->capacity;
}

static unsigned count_free(const struct filling *filling)
{
	unsigned count = 0;

	for (unsigned i = 0; i < filling->capacity; i++)
		count += !filling->table[i];
	return count;
}

static bool has_default(const struct filling *filling)
{
	for (unsigned i = 0; i < filling->capacity; i++)
		if (base_of(filling->table[i]) == PKEY_DEFAULT)
			return true;
	return false;
}

/* A port without the default key cannot reach the SA, so that key always gets a place. */
static void place_rest(struct filling *filling, const GArray *keys, unsigned start,
		       GArray *left_out)
{
	unsigned cursor = 0, room = count_free(filling);
	bool default_waits =
		!has_default(filling) && (is_waiting(filling, PKEY_DEFAULT) ||
					  is_waiting(filling, PKEY_DEFAULT | PKEY_FULL));

	if (default_waits && !room && filling->capacity) {
		set_waiting(filling, filling->table[filling->capacity - 1], true);
		filling->table[filling->capacity - 1] = 0;
		room = 1;
	}
	for (unsigned i = 0; i < keys->len; i++) {
		uint16_t key = g_array_index(keys, uint16_t, i);
		bool is_default = base_of(key) == PKEY_DEFAULT;
		bool yields = default_waits &&
			      (!is_default ||
			       (key == PKEY_DEFAULT && is_waiting(filling, key | PKEY_FULL)));

		if (!is_waiting(filling, key))
			continue;
		if (room > (yields ? 1 : 0)) {
			place(filling, next_free(filling, start, &cursor), key);
			room--;
			default_waits &= !is_default;
		} else if (left_out) {
			add_key(left_out, key);
			set_waiting(filling, key, false);
		}
	}
}

static void begin(struct filling *filling, const GArray *keys, uint16_t *table, unsigned capacity)
{
	*filling = (struct filling){ .table = table, .capacity = capacity };
	for (unsigned i = 0; i < capacity; i++)
		table[i] = 0;
	for (unsigned i = 0; i < keys->len; i++)
		set_waiting(filling, g_array_index(keys, uint16_t, i), true);
}

/* Most programs use index 0 without looking, so it is the one index that a live key moves to. */
static void move_to_front(struct filling *filling, uint16_t key)
{
	if (filling->table[0])
		set_waiting(filling, filling->table[0], true);
	for (unsigned i = 1; i < filling->capacity; i++)
		if (filling->table[i] == key)
			filling->table[i] = 0;
	place(filling, 0, key);
}

void pkeys_plan(const struct config *config, const struct pkey_set *set,
		const struct pkey_table *held, uint16_t *table, GArray *left_out)
{
	bool keep = config->keep_pkey_indexes;
	struct filling filling;

	begin(&filling, set->keys, table, held->capacity);
	if (!set->keys->len || !held->capacity) {
		place_rest(&filling, set->keys, 0, left_out);
		return;
	}

	uint16_t first_key = g_array_index(set->keys, uint16_t, 0);

	if (!held->live)
		place(&filling, 0, first_key);
	if (held->live || keep)
		keep_held(&filling, held);
	if (!table[0] || (set->index0 && base_of(table[0]) != base_of(set->index0)))
		move_to_front(&filling, first_key);

	/* A queue pair may still use the index of a removed key: it must not find another there. */
	place_rest(&filling, set->keys, keep ? end_of_keys(held) : 0, left_out);
}

void pkeys_plan_facing(const struct pkey_table *end_port, const struct pkey_table *held,
		       uint16_t *table, GArray *left_out)
{
	g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(uint16_t));
	unsigned end = end_of_keys(end_port);
	struct filling filling;

	for (unsigned i = 0; i < end; i++)
		if (base_of(end_port->keys[i]))
			add_key(keys, end_port->keys[i]);
	begin(&filling, keys, table, held->capacity);

	/* A switch's full key lets the limited one pass too. */
	for (unsigned i = 0; i < keys->len; i++) {
		uint16_t key = g_array_index(keys, uint16_t, i);

		if (key & PKEY_FULL)
			set_waiting(&filling, base_of(key), false);
	}
	if (held->live)
		keep_held(&filling, held);
	place_rest(&filling, keys, 0, left_out);
}
