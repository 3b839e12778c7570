/* Counts the devices of each model by firmware version, and names those that differ from most. */
#include "report/describe.h"
#include "report/reports.h"

static bool are_alike(const struct perf_firmware *a, const struct perf_firmware *b)
{
	return a->device_id == b->device_id && !firmware_compare(&a->firmware, &b->firmware) &&
	       g_str_equal(a->firmware.board_id, b->firmware.board_id);
}

static json_t *describe_version(const struct firmware *firmware)
{
	return firmware_is_known(firmware)
		       ? json_sprintf(FIRMWARE_FORMAT, FIRMWARE_NUMBERS(firmware))
		       : json_null();
}

json_t *report_firmware(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) nodes = snapshot_nodes(snapshot);
	g_autofree bool *wanted = g_new0(bool, fabric->node_count);
	const struct perf_firmware *last = NULL;
	json_t *versions = json_array(), *members = NULL;
	int unread = 0;

	for (unsigned i = 0; i < nodes->len; i++) {
		const struct fabric_node *node = &fabric->nodes[g_array_index(nodes, uint32_t, i)];

		wanted[node - fabric->nodes] =
			node->present && node_kind(node) != ENDPOINT_AGGREGATION;
		unread += wanted[node - fabric->nodes];
	}
	for (unsigned i = 0; i < snapshot->firmware->len; i++) {
		const struct perf_firmware *device =
			&g_array_index(snapshot->firmware, struct perf_firmware, i);
		const struct fabric_node *node = &fabric->nodes[device->node];

		if (!wanted[device->node])
			continue;
		if (!last || !are_alike(last, device)) {
			members = json_array();
			json_array_append_new(
				versions,
				json_pack("{ss si ss so sb so so}", "kind", node_kind_name(node),
					  "device_id", device->device_id, "board_id",
					  device->firmware.board_id, "version",
					  describe_version(&device->firmware), "odd", device->odd,
					  "usual", describe_version(&device->usual), "nodes",
					  members));
		}
		json_array_append_new(members, describe_port(fabric, node->first_port));
		snapshot->bad_news |= device->odd;
		last = device;
		unread--;
	}
	if (!last)
		error_set(&snapshot->error,
			  "no firmware version has been read there; a sweep of the "
			  "counters reads them, as 'weft counters --fresh' does");
	return json_pack("{si so}", "unread", unread, "versions", versions);
}
