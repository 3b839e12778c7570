/* Port metrics go by the names of infiniband_exporter, so that its dashboards work. */
#include "web/metrics.h"

#include "web/ask.h"
#include "web/exposition.h"
#include "web/guest_metrics.h"
#include "web/job_metrics.h"
#include "web/manager_metrics.h"
#include "web/tenant_metrics.h"
#include "wire/perf.h"

/* The families after those of the counters. */
enum { FAMILY_INFO = COUNTER_COUNT, FAMILY_UPLINK, FAMILY_RATE, FAMILY_HCA_RATE, FAMILIES };

/* The text goes through all samples once for each family of switches, of adapters, and of links. */
enum { PASS_LINKS = 2 * FAMILIES, PASSES };

static const char *const suffixes[FAMILIES] = {
	[COUNTER_SYMBOL_ERRORS] = "port_symbol_error_total",
	[COUNTER_LINK_RECOVERIES] = "port_link_error_recovery_total",
	[COUNTER_LINK_DOWNED] = "port_link_downed_total",
	[COUNTER_RCV_ERRORS] = "port_receive_errors_total",
	[COUNTER_RCV_REMOTE_ERRORS] = "port_receive_remote_physical_errors_total",
	[COUNTER_RCV_RELAY_ERRORS] = "port_receive_switch_relay_errors_total",
	[COUNTER_XMIT_DISCARDS] = "port_transmit_discards_total",
	[COUNTER_XMIT_CONSTRAINT_ERRORS] = "port_transmit_constraint_errors_total",
	[COUNTER_RCV_CONSTRAINT_ERRORS] = "port_receive_constraint_errors_total",
	[COUNTER_LINK_INTEGRITY_ERRORS] = "port_local_link_integrity_errors_total",
	[COUNTER_BUFFER_OVERRUNS] = "port_excessive_buffer_overrun_errors_total",
	[COUNTER_VL15_DROPPED] = "port_vl15_dropped_total",
	[COUNTER_XMIT_DATA] = "port_transmit_data_bytes_total",
	[COUNTER_RCV_DATA] = "port_receive_data_bytes_total",
	[COUNTER_XMIT_PACKETS] = "port_transmit_packets_total",
	[COUNTER_RCV_PACKETS] = "port_receive_packets_total",
	[COUNTER_XMIT_WAIT] = "port_transmit_wait_total",
	[COUNTER_UNICAST_XMIT_PACKETS] = "port_unicast_transmit_packets_total",
	[COUNTER_UNICAST_RCV_PACKETS] = "port_unicast_receive_packets_total",
	[COUNTER_MULTICAST_XMIT_PACKETS] = "port_multicast_transmit_packets_total",
	[COUNTER_MULTICAST_RCV_PACKETS] = "port_multicast_receive_packets_total",
	[FAMILY_INFO] = "info",
	[FAMILY_UPLINK] = "uplink_info",
	[FAMILY_RATE] = "port_rate_bytes_per_second",
	[FAMILY_HCA_RATE] = "rate_bytes_per_second",
};

static const char *const helps[FAMILIES] = {
	[COUNTER_XMIT_DATA] = "PortXmitData, in bytes",
	[COUNTER_RCV_DATA] = "PortRcvData, in bytes",
	[FAMILY_INFO] = "The name and LID that belong to a GUID",
	[FAMILY_UPLINK] = "What is at the other end of a port's cable",
	[FAMILY_RATE] = "What the link can carry",
	[FAMILY_HCA_RATE] = "What the adapter's first link can carry",
};

struct end {
	const char *name, *guid; /* in metrics->strings */
	uint16_t lid;
	uint8_t port;
	bool on_switch;
};

struct sample {
	struct end near, far;
	double capacity;
	uint64_t totals[COUNTER_COUNT];
	uint32_t counters;
	bool lost; /* then it has only its ends, and its link has no other sample */
};

struct metrics {
	GArray *samples; /* a node's are adjacent */
	GStringChunk *strings;
	GString *text; /* written and not yet read */
	unsigned pass, next;
	const char *last_guid; /* of the last series in this pass, or NULL */
};

static struct end read_end(struct metrics *metrics, const json_t *end)
{
	const char *name = json_string_value(json_array_get(end, 0));
	const char *guid = json_string_value(json_array_get(end, 1));

	return (struct end){
		.name = g_string_chunk_insert_const(metrics->strings, name ? name : ""),
		.guid = g_string_chunk_insert_const(metrics->strings, guid ? guid : ""),
		.on_switch = g_strcmp0(json_string_value(json_array_get(end, 2)), "switch") == 0,
		.lid = json_integer_value(json_array_get(end, 3)),
		.port = json_integer_value(json_array_get(end, 4)),
	};
}

static void add_sample(struct metrics *metrics, const json_t *row, bool lost)
{
	struct sample sample = {
		.near = read_end(metrics, json_array_get(row, 0)),
		.far = read_end(metrics, json_array_get(row, 1)),
		.capacity = json_number_value(json_array_get(row, 2)),
		.lost = lost,
	};

	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		const json_t *total = json_array_get(json_array_get(row, 3), i);

		sample.totals[i] = json_integer_value(total);
		sample.counters |= json_is_integer(total) ? BIT(i) : 0;
	}
	g_array_append_val(metrics->samples, sample);
}

static bool collect_ports(struct metrics *metrics, const char *socket, json_t *arguments)
{
	for (;;) {
		json_auto_t *page = NULL;

		if (ask_daemon(socket, "samples", arguments, &page, NULL) != OUTCOME_OK)
			return false;

		const json_t *rows = json_object_get(page, "samples"),
			     *lost = json_object_get(page, "lost");

		FOR_ITEMS(row, rows)
			add_sample(metrics, row, false);
		FOR_ITEMS(row, lost)
			add_sample(metrics, row, true);
		if (!*member_text(page, "next"))
			return true;
		json_object_set(arguments, "from", json_object_get(page, "next"));
	}
}

/* What only the master reports, since a standby's figures would count twice beside it. */
static bool collect_fabric(struct metrics *metrics, const char *socket, enum metrics_ports ports,
			   bool port_guids)
{
	json_auto_t *arguments = json_pack("{sb sb}", "problems", ports == METRICS_PROBLEM_PORTS,
					   "port-guids", port_guids);
	json_auto_t *partitions = NULL, *jobs = NULL;

	if (ask_daemon(socket, "partitions", NULL, &partitions, NULL) != OUTCOME_OK ||
	    ask_daemon(socket, "jobs", NULL, &jobs, NULL) != OUTCOME_OK)
		return false;
	job_metrics_write(jobs, metrics->text);
	tenant_metrics_write(partitions, metrics->text);
	if (ports == METRICS_NO_PORTS)
		return true;
	guest_metrics_write(partitions, ports == METRICS_PROBLEM_PORTS, metrics->text);
	return collect_ports(metrics, socket, arguments);
}

struct metrics *metrics_collect(const char *socket, enum metrics_ports ports, bool port_guids)
{
	struct metrics *metrics = g_new0(struct metrics, 1);
	json_auto_t *status = NULL;

	metrics->samples = g_array_new(FALSE, FALSE, sizeof(struct sample));
	metrics->strings = g_string_chunk_new(1 << 16);
	metrics->text = g_string_new(NULL);
	ask_daemon(socket, "status", NULL, &status, NULL);

	bool whole = !member_flag(status, "subnet_up") ||
		     collect_fabric(metrics, socket, ports, port_guids);

	if (!whole) {
		g_array_set_size(metrics->samples, 0);
		g_string_truncate(metrics->text, 0);
	}
	manager_metrics_write(whole ? status : NULL, metrics->text);
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	g_array_unref(metrics->samples);
	g_string_chunk_free(metrics->strings);
	g_string_free(metrics->text, TRUE);
	g_free(metrics);
}

/* The labels after "guid", and the value. */
static void write_rest(GString *out, unsigned family, const char *kind, const struct sample *sample)
{
	const struct end *near = &sample->near, *far = &sample->far;
	bool in_words = family == COUNTER_XMIT_DATA || family == COUNTER_RCV_DATA;

	if (family == FAMILY_HCA_RATE) {
		g_string_append_printf(out, "} %.0f\n", sample->capacity);
		return;
	}
	g_string_append_c(out, ',');
	if (family < COUNTER_COUNT) {
		g_string_append_printf(out, "port=\"%u\"} %" PRIu64 "\n", near->port,
				       sample->totals[family] * (in_words ? 4 : 1));
		return;
	}
	if (family == FAMILY_RATE) {
		g_string_append_printf(out, "port=\"%u\"} %.0f\n", near->port, sample->capacity);
		return;
	}
	g_string_append_printf(out, "%s=", kind);
	exposition_quote(out, near->name);
	if (family == FAMILY_INFO) {
		g_string_append_printf(out, ",lid=\"%u\"} 1\n", near->lid);
		return;
	}
	g_string_append_printf(out, ",port=\"%u\",uplink=", near->port);
	exposition_quote(out, far->name);
	g_string_append_printf(out,
			       ",uplink_guid=\"%s\",uplink_lid=\"%u\",uplink_port=\"%u\","
			       "uplink_type=\"%s\"} 1\n",
			       far->guid, far->lid, far->port, far->on_switch ? "SW" : "CA");
}

static void write_sample(struct metrics *metrics, unsigned index)
{
	const struct sample *sample = &g_array_index(metrics->samples, struct sample, index);
	unsigned family = metrics->pass % FAMILIES;
	const char *kind = sample->near.on_switch ? "switch" : "hca";
	bool once_a_node = family == FAMILY_INFO || family == FAMILY_HCA_RATE;
	char name[96];

	if (sample->lost || sample->near.on_switch != (metrics->pass < FAMILIES) ||
	    (family < COUNTER_COUNT && !(sample->counters & BIT(family))) ||
	    (family == FAMILY_HCA_RATE && sample->near.on_switch) ||
	    (once_a_node && sample->near.guid == metrics->last_guid))
		return;
	g_snprintf(name, sizeof(name), "infiniband_%s_%s", kind, suffixes[family]);
	if (!metrics->last_guid)
		exposition_family(metrics->text, name,
				  helps[family] ? helps[family] : counter_fields[family].name);
	metrics->last_guid = sample->near.guid;
	g_string_append_printf(metrics->text, "%s{guid=\"%s\"", name, sample->near.guid);
	write_rest(metrics->text, family, kind, sample);
}

/* A link's labels must not depend on which end reports it. A switch's end goes first. */
static bool goes_first(const struct end *a, const struct end *b)
{
	if (a->on_switch != b->on_switch)
		return a->on_switch;
	return a->guid == b->guid ? a->port < b->port : strcmp(a->guid, b->guid) < 0;
}

static void write_link(struct metrics *metrics, unsigned index)
{
	const struct sample *sample = &g_array_index(metrics->samples, struct sample, index);
	bool in_order = goes_first(&sample->near, &sample->far);
	const struct end *first = in_order ? &sample->near : &sample->far;
	const struct end *second = in_order ? &sample->far : &sample->near;
	GString *out = metrics->text;

	if (!in_order && !sample->lost)
		return;
	if (!metrics->last_guid)
		exposition_family(out, "weft_link_up",
				  "1 for a link that is up, and 0 for one that is lost.");
	metrics->last_guid = first->guid;
	g_string_append_printf(out, "weft_link_up{guid=\"%s\",node=", first->guid);
	exposition_quote(out, first->name);
	g_string_append_printf(out, ",port=\"%u\",peer_guid=\"%s\",peer=", first->port,
			       second->guid);
	exposition_quote(out, second->name);
	g_string_append_printf(out, ",peer_port=\"%u\"} %d\n", second->port, !sample->lost);
}

size_t metrics_read(struct metrics *metrics, char *buffer, size_t room)
{
	while (metrics->text->len < room && metrics->pass < PASSES) {
		if (metrics->next < metrics->samples->len) {
			(metrics->pass == PASS_LINKS ? write_link : write_sample)(metrics,
										  metrics->next++);
		} else {
			metrics->pass++;
			metrics->next = 0;
			metrics->last_guid = NULL;
		}
	}

	size_t length = MIN(room, metrics->text->len);

	memcpy(buffer, metrics->text->str, length);
	g_string_erase(metrics->text, 0, (gssize)length);
	return length;
}
