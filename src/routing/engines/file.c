/* file: tables from a dump of forwarding tables, of LID matrices, or of both. */
#include "config/routing/tables.h"
#include "routing/engine.h"
#include "routing/engines/balance.h"
#include "routing/verify/survey.h"

struct loader {
	const struct net *net;
	GHashTable *endpoint_by_guid;
	uint64_t
		*towards; /* from a LID matrix: for each destination node, a bit for each channel */
	size_t words;	  /* for each destination */
};

/* Where a dumped LID is now: it follows its port, if the dump names one. 0 if nowhere. */
static unsigned present_lid(const struct loader *loader, const struct table_file *table,
			    unsigned lid)
{
	const struct graph *graph = loader->net->graph;

	if (!table->guid_of_lid[lid])
		return lid <= graph->lid_top && graph->endpoint_of_lid[lid] != NO_INDEX ? lid : 0;

	uint32_t index = guid_map_get(loader->endpoint_by_guid, table->guid_of_lid[lid]);

	if (index == NO_INDEX)
		return 0;
	return graph->endpoints[index].lid + lid % (1U << graph->endpoints[index].lmc);
}

static uint32_t node_of_lid(const struct net *net, unsigned lid)
{
	uint32_t sw = net->graph->endpoints[net->graph->endpoint_of_lid[lid]].sw;

	return sw == NO_INDEX ? NO_INDEX : net->node_of_switch[sw];
}

/* Enters a row of the LID matrix in `towards`, or else one of a table in the routes. */
static void load_row(struct loader *loader, uint32_t node, unsigned lid,
		     const struct table_row *row, struct routes *routes)
{
	uint32_t destination = node_of_lid(loader->net, lid);

	if (destination == node || destination == NO_INDEX)
		return;
	for (unsigned i = 0; i < row->port_count; i++) {
		uint32_t channel = net_channel(loader->net, node, row->ports[i]);

		if (!loader->towards)
			net_row(loader->net, routes, node)[lid] = row->ports[i];
		else if (channel != NO_INDEX)
			loader->towards[destination * loader->words + channel / 64] |=
				BIT(channel % 64);
	}
}

/* Returns how many of the fabric's switches the file holds. */
static uint32_t load_rows(struct loader *loader, const struct table_file *table,
			  struct routes *routes)
{
	const struct net *net = loader->net;
	uint32_t known = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		const GByteArray *rows = table_file_rows(table, net_switch(net, node)->guid);
		struct table_row row;

		known += rows != NULL;
		for (size_t offset = 0; rows && table_row_next(rows, &offset, &row);) {
			unsigned lid = present_lid(loader, table, row.lid);

			if (lid)
				load_row(loader, node, lid, &row, routes);
		}
	}
	return known;
}

static void list_matrix_ways(void *context, uint32_t destination, struct ways *ways)
{
	const struct loader *loader = context;
	const uint64_t *towards = loader->towards + destination * loader->words;
	uint32_t hop_count = 0;

	ways->node_count = loader->net->node_count;
	for (uint32_t node = 0; node < ways->node_count; node++) {
		ways->nodes[node] = node;
		ways->first_hop[node] = hop_count;
		FOR_CHANNELS(channel, loader->net, node)
			if (towards[channel / 64] & BIT(channel % 64))
				ways->hops[hop_count++] = channel;
	}
	ways->first_hop[ways->node_count] = hop_count;
}

static uint32_t load_matrix(const struct engine_input *input, struct loader *loader,
			    struct routes *routes)
{
	struct balance balance = { .list_ways = list_matrix_ways, .context = loader };

	loader->words = input->net->channel_count / 64 + 1;
	loader->towards = g_new0(uint64_t, loader->words * input->net->node_count);

	uint32_t known = load_rows(loader, input->settings->lid_matrix, routes);

	balance_ports(input, input->hints, &balance, routes);
	g_clear_pointer(&loader->towards, g_free);
	return known;
}

/* Blanks the entries that lead into a dead port or a circle, and returns their number. */
static uint64_t blank_lost_entries(const struct engine_input *input, struct routes *routes)
{
	const struct net *net = input->net;
	struct survey survey;
	uint64_t lost = 0;

	survey_take(&survey, net, &routes->lfts,
		    (struct survey_options){ .threads = input->threads });
	for (uint32_t node = 0; node < net->node_count; node++) {
		uint8_t *row = net_row(net, routes, node);

		for (unsigned lid = 1; lid <= net->graph->lid_top; lid++) {
			if (row[lid] != LFT_DROP && !survey_arrives(&survey, node, lid)) {
				row[lid] = LFT_DROP;
				lost++;
			}
		}
	}
	survey_clear(&survey);
	return lost;
}

bool file_route(const struct engine_input *input, struct routes *routes, GError **error)
{
	const struct routing_settings *settings = input->settings;
	const struct net *net = input->net;
	g_autoptr(GHashTable) endpoint_by_guid = guid_map_new();
	struct loader loader = { net, endpoint_by_guid };
	uint64_t known = 0;

	if (!settings->lfts && !settings->lid_matrix)
		return error_set(error, "it needs lfts_file (-U) or lid_matrix_dump_file (-M)");
	for (uint32_t target = 0; target < net->target_count; target++)
		guid_map_set(endpoint_by_guid, net_target(net, target)->guid, net->targets[target]);
	if (settings->lid_matrix)
		known += load_matrix(input, &loader, routes);
	if (settings->lfts)
		known += load_rows(&loader, settings->lfts, routes);
	if (!known)
		return error_set(error, "its file holds no switch of this fabric");

	uint64_t lost = blank_lost_entries(input, routes);

	if (lost)
		g_ptr_array_add(input->warnings,
				g_strdup_printf("%" PRIu64
						" entries of the file engine's tables do "
						"not reach their LID and were routed afresh",
						lost));
	return true;
}
