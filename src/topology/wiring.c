/*
 * The shapes. Random draws follow Python's `random` module, which has the same Mersenne Twister,
 * so that a script can rebuild a fabric from its seed.
 */
#include "topology/wiring.h"

#include <math.h>

static uint32_t draw_below(GRand *random, uint32_t bound)
{
	uint32_t value;

	do
		value = g_rand_int(random) >> (32 - g_bit_storage(bound));
	while (value >= bound);
	return value;
}

/* False if the fabric would be too large to wire. */
static bool reserve(struct wiring *wiring, uint64_t switches, uint64_t edges, uint64_t hosts_each,
		    double isls)
{
	wiring->too_large = switches > TOPOLOGY_NODES_MAX ||
			    switches + edges * hosts_each > TOPOLOGY_NODES_MAX ||
			    2 * isls > TOPOLOGY_PORTS_MAX;
	wiring->switch_count = switches;
	wiring->edge_count = edges;
	wiring->hosts_each = hosts_each;
	return !wiring->too_large;
}

static void lay(struct wiring *wiring, uint32_t from, uint32_t to)
{
	struct isl isl = { { from, to } };

	g_array_append_val(wiring->isls, isl);
}

/* Every switch of one run to every switch of another. */
static void lay_all_pairs(struct wiring *wiring, uint32_t lower, uint32_t lower_count,
			  uint32_t upper, uint32_t upper_count)
{
	for (uint32_t i = 0; i < lower_count; i++)
		for (uint32_t j = 0; j < upper_count; j++)
			lay(wiring, lower + i, upper + j);
}

static const char *wire_fattree2(struct wiring *wiring, const uint32_t *sizes)
{
	uint64_t half = sizes[0] / 2;
	uint64_t leaves = sizes[1] ? sizes[1] : sizes[0];

	if (!half)
		return "RADIX must be at least 2";
	if (reserve(wiring, leaves + half, leaves, half, leaves * half))
		lay_all_pairs(wiring, 0, leaves, leaves, half);
	return NULL;
}

static const char *wire_fattree3(struct wiring *wiring, const uint32_t *sizes)
{
	uint64_t half = sizes[0] / 2;
	uint64_t pods = sizes[1] ? sizes[1] : sizes[0];
	uint64_t level = pods * half;

	if (!half)
		return "RADIX must be at least 2";
	if (!reserve(wiring, 2 * level + half * half, level, half, 2 * level * half))
		return NULL;
	for (uint32_t pod = 0; pod < pods; pod++)
		lay_all_pairs(wiring, pod * half, half, level + pod * half, half);
	for (uint32_t middle = 0; middle < level; middle++)
		lay_all_pairs(wiring, level + middle, 1, 2 * level + middle % half * half, half);
	return NULL;
}

static const char *wire_torus(struct wiring *wiring, const uint32_t *sizes)
{
	uint64_t count = (uint64_t)sizes[0] * sizes[1] * sizes[2];
	uint32_t stride = count;

	if (!count)
		return "X, Y and Z must be at least 1";
	if (!reserve(wiring, count, count, sizes[3], 3 * count))
		return NULL;
	for (unsigned axis = 0; axis < 3; axis++) {
		stride /= sizes[axis];
		for (uint32_t at = 0; sizes[axis] > 1 && at < count; at++) {
			uint32_t place = at / stride % sizes[axis];

			lay(wiring, at, at - place * stride + (place + 1) % sizes[axis] * stride);
		}
	}
	return NULL;
}

static const char *wire_dragonfly(struct wiring *wiring, const uint32_t *sizes)
{
	uint64_t members = sizes[0], globals = sizes[1];
	uint64_t groups = members * globals + 1;
	uint64_t count = groups * members;

	if (!members || !globals)
		return "A and H must be at least 1";
	if (!reserve(wiring, count, count, sizes[2], (double)count * (members + globals) / 2))
		return NULL;
	for (uint32_t at = 0; at < count; at++)
		lay_all_pairs(wiring, at, 1, at + 1, members - 1 - at % members);
	for (uint32_t i = 0; i < groups; i++)
		for (uint32_t j = i + 1; j < groups; j++)
			lay(wiring, i * members + (j - 1) / globals, j * members + i / globals);
	return NULL;
}

static const char *wire_dragonflyplus(struct wiring *wiring, const uint32_t *sizes)
{
	uint64_t groups = sizes[0], width = sizes[1];
	uint64_t level = groups * width;

	if (groups < 2 || !width)
		return "GROUPS must be at least 2 and WIDTH at least 1";

	uint32_t parallel = MAX(1, width / (groups - 1));

	if (!reserve(wiring, 2 * level, level, width,
		     (double)level * (width + (groups - 1) * parallel / 2.0)))
		return NULL;
	for (uint32_t group = 0; group < groups; group++)
		lay_all_pairs(wiring, group * width, width, level + group * width, width);
	for (uint32_t i = 0; i < groups; i++)
		for (uint32_t j = i + 1; j < groups; j++)
			for (uint32_t k = 0; k < width * parallel; k++)
				lay(wiring, level + i * width + k / parallel,
				    level + j * width + k / parallel);
	return NULL;
}

static const char *wire_random(struct wiring *wiring, const uint32_t *sizes)
{
	uint64_t count = sizes[0];

	if (!count || sizes[1] < 2)
		return "SWITCHES must be at least 1 and DEGREE at least 2";
	if (!reserve(wiring, count, count, sizes[2], (double)count * sizes[1] / 2))
		return NULL;
	for (uint32_t at = 0; at < count; at++)
		lay(wiring, at, (at + 1) % count);

	uint32_t end_count = count * (sizes[1] - 2);
	g_autofree uint32_t *ends = g_new(uint32_t, end_count);

	for (uint32_t i = 0; i < end_count; i++)
		ends[i] = i % count;
	for (uint32_t left = end_count; left > 1; left--) {
		uint32_t other = draw_below(wiring->random, left);
		uint32_t last = ends[left - 1];

		ends[left - 1] = ends[other];
		ends[other] = last;
	}
	for (uint32_t i = 0; i + 1 < end_count; i += 2)
		if (ends[i] != ends[i + 1])
			lay(wiring, ends[i], ends[i + 1]);
	return NULL;
}

const struct shape *shape_find(const char *name)
{
	static const struct shape shapes[] = {
		{ "fattree2", 1, 2, wire_fattree2 },
		{ "fattree3", 1, 2, wire_fattree3 },
		{ "torus", 4, 4, wire_torus },
		{ "dragonfly", 3, 3, wire_dragonfly },
		{ "dragonflyplus", 2, 2, wire_dragonflyplus },
		{ "dragonfly+", 2, 2, wire_dragonflyplus },
		{ "random", 3, 3, wire_random },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		if (g_ascii_strcasecmp(name, shapes[i].name) == 0)
			return &shapes[i];
	return NULL;
}

/* For a large share: draws from a shrinking pool. */
static void cut_from_pool(struct wiring *wiring, uint32_t cuts)
{
	uint32_t count = wiring->isls->len;
	g_autofree uint32_t *pool = g_new(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		pool[i] = i;
	for (; cuts && count; cuts--, count--) {
		uint32_t drawn = draw_below(wiring->random, count);

		g_array_index(wiring->isls, struct isl, pool[drawn]).cut = true;
		pool[drawn] = pool[count - 1];
	}
}

void wiring_cut(struct wiring *wiring, double percent)
{
	uint32_t count = wiring->isls->len;
	uint32_t cuts = nearbyint(count * percent / 100);
	double pool_limit = 21 + (cuts > 5 ? pow(4, ceil(log(3.0 * cuts) / log(4))) : 0);

	if (count <= pool_limit) {
		cut_from_pool(wiring, cuts);
		return;
	}
	while (cuts) {
		struct isl *isl =
			&g_array_index(wiring->isls, struct isl, draw_below(wiring->random, count));

		cuts -= !isl->cut;
		isl->cut = true;
	}
}
