/*
 * The opposite sides of a square of cables are parallel, which sorts the cables into slices. Two
 * slices that meet at a switch but never in a square follow each other in one dimension. Asking
 * that of whole slices, rather than of single cables, keeps a missing cable from misleading.
 */
#include "routing/engines/mesh.h"

#include "base/guid_map.h"
#include "routing/sets.h"

enum { NEIGHBOURS_MAX = 24, DIMENSIONS_MAX = 12 };

struct mesh {
	const struct net *net;
	uint32_t *slice; /* disjoint sets of channels */
	GArray *corners; /* pairs of channels that meet in a square */
};

/* The first channel from one node to another, or NO_INDEX. */
static uint32_t channel_between(const struct net *net, uint32_t from, uint32_t to)
{
	FOR_CHANNELS(channel, net, from)
		if (net->channels[channel].to == to)
			return channel;
	return NO_INDEX;
}

static bool is_first(const struct net *net, uint32_t channel)
{
	return channel_between(net, net->channels[channel].from, net->channels[channel].to) ==
	       channel;
}

/* Both directions of every cable between two switches are one thing. False if there are many. */
static bool join_bundles(struct mesh *mesh)
{
	const struct net *net = mesh->net;

	for (uint32_t node = 0; node < net->node_count; node++) {
		unsigned neighbours = 0;

		FOR_CHANNELS(channel, net, node) {
			neighbours += is_first(net, channel);
			sets_join(mesh->slice, channel, net->channels[channel].reverse);
			sets_join(mesh->slice, channel,
				  channel_between(net, node, net->channels[channel].to));
		}
		if (neighbours > NEIGHBOURS_MAX)
			return false;
	}
	return true;
}

/* Looks for squares with these two sides, which leave the same node. */
static void join_squares(struct mesh *mesh, uint32_t a, uint32_t b)
{
	const struct net *net = mesh->net;
	uint32_t left = net->channels[a].to, right = net->channels[b].to;
	uint32_t corner[] = { a, b };

	/* A triangle is a ring of three. */
	if (channel_between(net, left, right) != NO_INDEX)
		return;
	FOR_CHANNELS(across, net, left) {
		uint32_t far = net->channels[across].to;
		uint32_t closing = channel_between(net, right, far);

		if (far == net->channels[a].from || closing == NO_INDEX)
			continue;
		sets_join(mesh->slice, b, across);
		sets_join(mesh->slice, a, closing);
		g_array_append_vals(mesh->corners, corner, 2);
		return;
	}
}

static uint64_t crossing_key(uint32_t a, uint32_t b)
{
	return (uint64_t)MAX(a, b) << 32 | MIN(a, b);
}

static void join_slices(const struct mesh *mesh, uint32_t *dimension)
{
	const struct net *net = mesh->net;
	const uint32_t *corners = (const uint32_t *)mesh->corners->data;
	g_autoptr(GHashTable) crossings = guid_map_new();
	g_autofree bool *crossed = g_new0(bool, net->channel_count + 1);

	for (unsigned i = 0; i < mesh->corners->len; i += 2) {
		uint32_t a = sets_find(mesh->slice, corners[i]);
		uint32_t b = sets_find(mesh->slice, corners[i + 1]);

		guid_map_set(crossings, crossing_key(a, b), 0);
		crossed[a] = crossed[b] = true;
	}
	for (uint32_t channel = 0; channel < net->channel_count; channel++) {
		uint32_t a = sets_find(mesh->slice, channel);

		sets_join(dimension, channel, a);
		FOR_CHANNELS(other, net, net->channels[channel].from) {
			uint32_t b = sets_find(mesh->slice, other);

			if (crossed[a] && crossed[b] &&
			    guid_map_get(crossings, crossing_key(a, b)) == NO_INDEX)
				sets_join(dimension, a, b);
		}
	}
}

uint8_t *mesh_dimensions(const struct net *net, unsigned *count)
{
	g_autofree uint32_t *slice = sets_new(net->channel_count);
	g_autofree uint32_t *dimension = sets_new(net->channel_count);
	g_autofree uint8_t *numbers = g_new0(uint8_t, net->channel_count + 1);
	g_autoptr(GArray) corners = g_array_new(false, false, sizeof(uint32_t));
	struct mesh mesh = { net, slice, corners };

	if (!join_bundles(&mesh))
		return NULL;
	for (uint32_t a = 0; a < net->channel_count; a++)
		for (uint32_t b = a + 1; b < net->nodes[net->channels[a].from].end_channel; b++)
			if (is_first(net, a) && is_first(net, b))
				join_squares(&mesh, a, b);
	join_slices(&mesh, dimension);

	*count = 0;
	for (uint32_t channel = 0; channel < net->channel_count; channel++) {
		uint32_t first = sets_find(dimension, channel);

		numbers[channel] = first == channel ? (*count)++ : numbers[first];
	}
	return *count >= 2 && *count <= DIMENSIONS_MAX ? g_steal_pointer(&numbers) : NULL;
}
