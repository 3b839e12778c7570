#include "report/bundle.h"

#include <math.h>

#include "base/tarball.h"
#include "fabric/machines.h"
#include "report/describe.h"
#include "report/export.h"
#include "report/history.h"
#include "settings/settings.h"
#include "topology/bundle.h"
#include "topology/capture.h"

enum { EVENTS_MAX = 20000 };

static char *hidden_name(const struct fabric *fabric, const struct machines *machines,
			 uint32_t index)
{
	const struct machine_adapter *adapter = machines_adapter(machines, index);

	if (node_kind(&fabric->nodes[index]) == ENDPOINT_AGGREGATION)
		return g_strdup("Aggregation Node");
	if (node_kind(&fabric->nodes[index]) != ENDPOINT_HOST)
		return g_strdup_printf("%s%u", node_kind_name(&fabric->nodes[index]), index);
	if (!adapter)
		return g_strdup("localhost");

	/* The letters keep each family of machines apart. */
	GString *name = g_string_new("host-");

	for (uint32_t rest = adapter->family + 1; rest; rest /= 26)
		g_string_append_c(name, (char)('a' + rest % 26));
	g_string_append_printf(name, "%u rail%u", adapter->machine, adapter->rail);
	return g_string_free(name, FALSE);
}

static void hide(struct fabric *fabric)
{
	struct machines *machines = machines_new(fabric);

	for (uint32_t index = 0; index < fabric->node_count; index++) {
		g_autofree char *name = hidden_name(fabric, machines, index);

		memset(fabric->nodes[index].description, 0, SMP_DATA_SIZE);
		g_strlcpy((char *)fabric->nodes[index].description, name, SMP_DATA_SIZE);
		fabric_set_name(fabric, index, NULL);
	}
	machines_free(machines);
}

static void capture_bytes(GString *text, struct capture at, unsigned kind, const uint8_t *bytes,
			  size_t size)
{
	capture_append(text, &(struct capture){ at.guid, at.port, kind, size, bytes });
}

static void capture_counters(GString *text, struct capture at, const struct perf_reading *reading)
{
	double rate = ber_rates(&reading->ber).raw;

	if (rate > 0)
		capture_append(text, &(struct capture){ at.guid, at.port, CAPTURE_BIT_ERROR_RATE,
							.rate = rate });
	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		/* Only the sum of the errors' rates is known, so those that rise share it. */
		rate = i == COUNTER_XMIT_DATA	? reading->transmit_bytes / 4
		       : i == COUNTER_RCV_DATA	? reading->receive_bytes / 4
		       : i == COUNTER_XMIT_WAIT ? reading->wait_ticks
		       : reading->rising & BIT(i)
			       ? reading->errors / __builtin_popcount(reading->rising)
			       : 0;
		if (reading->totals[i])
			capture_append(text,
				       &(struct capture){ at.guid, at.port, CAPTURE_COUNTER + i,
							  .total = reading->totals[i],
							  .rate = fmax(rate, 0) });
	}
}

static void capture_port(GString *text, const struct snapshot *snapshot, uint32_t index)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct capture at = { fabric_node_of(fabric, index)->info.node_guid,
			      fabric->ports[index].number };
	const struct pkey_list *pkeys = fabric_port_pkeys(fabric, index);
	struct port_info info = fabric->ports[index].info;
	uint8_t bytes[CAPTURE_BYTES_MAX] = { 0 };
	size_t count = MIN(pkeys->count, sizeof(bytes) / 2);

	info.m_key = 0;
	port_info_encode(&info, bytes);
	capture_bytes(text, at, CAPTURE_PORT_INFO, bytes, SMP_DATA_SIZE);
	for (unsigned i = 0; i < count; i++)
		wire_put(bytes, 16 * i, 16, pkeys->keys[i]);
	if (count)
		capture_bytes(text, at, CAPTURE_PKEYS, bytes, 2 * count);
	if (snapshot_reading(snapshot, index))
		capture_counters(text, at, snapshot_reading(snapshot, index));
}

static void capture_node(GString *text, const struct snapshot *snapshot,
			 const struct fabric_node *node)
{
	struct capture at = { node->info.node_guid };
	uint8_t bytes[SMP_DATA_SIZE] = { 0 };

	node_info_encode(&node->info, bytes);
	capture_bytes(text, at, CAPTURE_NODE_INFO, bytes, sizeof(bytes));
	capture_bytes(text, at, CAPTURE_DESCRIPTION, node->description, SMP_DATA_SIZE);
	if (node->sw != NO_INDEX) {
		memset(bytes, 0, sizeof(bytes));
		switch_info_encode(&snapshot->fabric.switches[node->sw].info, bytes);
		capture_bytes(text, at, CAPTURE_SWITCH_INFO, bytes, sizeof(bytes));
	}
	for (uint32_t port = node->first_port; port <= node->first_port + node->info.port_count;
	     port++)
		if (snapshot->fabric.ports[port].known)
			capture_port(text, snapshot, port);
}

static void add_devices(struct tarball_writer *writer, const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GString) text = g_string_new(NULL);

	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (fabric->nodes[node].present)
			capture_node(text, snapshot, &fabric->nodes[node]);
	for (unsigned i = 0; i < snapshot->firmware->len; i++) {
		const struct perf_firmware *device =
			&g_array_index(snapshot->firmware, struct perf_firmware, i);
		struct firmware_info info = firmware_as_info(&device->firmware, device->device_id);
		uint8_t bytes[MAD_SIZE] = { 0 };

		firmware_info_encode(&info, bytes);
		capture_bytes(text, (struct capture){ fabric->nodes[device->node].info.node_guid },
			      CAPTURE_FIRMWARE, bytes, sizeof(bytes));
	}
	tarball_add_text(writer, BUNDLE_DEVICES, text->str);
}

static void add_tables(struct tarball_writer *writer, const struct fabric *fabric,
		       const struct lft_set *tables)
{
	for (uint32_t sw = 0; tables && sw < fabric->switch_count; sw++) {
		const struct lft_row *row = lft_set_row(tables, sw);
		g_autofree char *name = g_strdup_printf(
			BUNDLE_LFT_FORMAT, fabric->nodes[fabric->switches[sw].node].info.node_guid);

		if (row)
			tarball_add(writer, name, row->ports, (size_t)row->blocks * LFT_BLOCK_LIDS);
	}
}

/* They are the operator's own text, in which any word may be a name. */
static void add_policy(struct tarball_writer *writer, const struct policy_source *source)
{
	static const char *const names[POLICY_FILES] = {
		[POLICY_PARTITIONS] = "partitions.conf",
		[POLICY_QOS] = "qos-policy.conf",
		[POLICY_PREFIX_ROUTES] = "prefix-routes.conf",
		[POLICY_NAMES] = "ib-node-name-map",
	};

	for (unsigned file = 0; file < POLICY_FILES; file++)
		if (*source->texts[file])
			tarball_add_text(writer, names[file], source->texts[file]);
}

static void add_json(struct tarball_writer *writer, const char *name, json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(6));

	tarball_add_text(writer, name, text ? text : "null");
	free(text);
	json_decref(value);
}

static void add_findings(struct tarball_writer *writer, const struct snapshot *snapshot,
			 bool hide_names)
{
	json_t *findings = json_array(), *drained = json_array();

	for (unsigned i = 0; i < snapshot->findings->len; i++) {
		json_t *finding = describe_finding(
			&snapshot->fabric, &g_array_index(snapshot->findings, struct finding, i),
			snapshot->now_us, snapshot->wall_offset_us);

		if (hide_names)
			json_object_del(finding, "text");
		json_array_append_new(findings, finding);
	}
	for (uint32_t port = 0; port < snapshot->fabric.port_count; port++)
		if (snapshot->drained[port])
			json_array_append_new(drained, describe_port(&snapshot->fabric, port));
	add_json(writer, "findings.json",
		 json_pack("{so so}", "findings", findings, "drained", drained));
}

/* Of the counters, the sums of the ports that erred or were congested. */
static json_t *read_history(struct database *history, bool hide_names)
{
	struct history_filter filter = { { 0, INT64_MAX }, .limit = EVENTS_MAX };
	g_autoptr(GError) error = NULL;
	json_t *counters = json_array();

	database_begin(history, DATABASE_READ);

	json_t *result = report_events(history, &filter, !hide_names);
	g_autoptr(GArray) totals = history_counters_totals(history, filter.window, &filter.window);

	for (unsigned i = 0; i < totals->len; i++) {
		const struct history_sample *total =
			&g_array_index(totals, struct history_sample, i);

		if (sample_cable_errors(&total->amounts) || total->amounts.of[AMOUNT_ERRING_MS] ||
		    total->amounts.of[AMOUNT_CONGESTED_MS])
			json_array_append_new(counters,
					      json_pack("{so si so}", "guid",
							describe_guid(total->port.guid), "port",
							total->port.number, "sums",
							describe_amounts(&total->amounts)));
	}
	json_object_update_new(result, json_pack("{so sb}", "counters", counters, "complete",
						 database_end(history, &error)));
	return result;
}

GBytes *bundle_write(struct snapshot *snapshot, const struct lft_set *tables, bool hide_names)
{
	struct tarball_writer *writer =
		tarball_begin(BUNDLE_FORMAT, snapshot_wall_ms(snapshot) / 1000);

	if (hide_names)
		hide(&snapshot->fabric);

	g_autofree char *manifest =
		g_strdup_printf(BUNDLE_FORMAT " %d\nweft " WEFT_VERSION "\nnames %s\n",
				BUNDLE_VERSION, hide_names ? "hidden" : "shown");
	g_autofree char *topology = export_ibnetdiscover(snapshot);
	g_autofree char *config = config_format_public(snapshot->settings->config, !hide_names);

	tarball_add_text(writer, BUNDLE_MANIFEST, manifest);
	tarball_add_text(writer, BUNDLE_TOPOLOGY, topology);
	tarball_add_text(writer, BUNDLE_CONFIG, config);
	if (!hide_names)
		add_policy(writer, &snapshot->settings->policy->source);
	add_devices(writer, snapshot);
	add_tables(writer, &snapshot->fabric, tables);
	add_findings(writer, snapshot, hide_names);
	if (snapshot->history)
		add_json(writer, "history.json", read_history(snapshot->history, hide_names));
	return tarball_finish(writer);
}

json_t *report_archive(struct snapshot *snapshot)
{
	g_autoptr(GBytes) archive =
		bundle_write(snapshot, snapshot->routes ? &snapshot->routes->lfts : NULL,
			     argument_flag(snapshot->arguments, "hide-names"));
	g_autofree char *text =
		g_base64_encode(g_bytes_get_data(archive, NULL), g_bytes_get_size(archive));

	return json_pack("{ss}", "archive", text);
}
