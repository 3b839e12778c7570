#include "report/counters.h"

#include <math.h>

#include "report/describe.h"
#include "report/links.h"
#include "sm/sm.h"

enum { PORTS_MAX = 20000, PAGE_PORTS = 512 };

static bool has_errors(const struct perf_reading *reading)
{
	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		if (COUNTERS_ERRORS & BIT(i) && reading->totals[i])
			return true;
	return false;
}

/* JSON's integers end at 2^63, which a device that lies can pass. */
static json_t *describe_total(uint64_t total)
{
	return json_integer((json_int_t)MIN(total, INT64_MAX));
}

static json_t *describe_reading(const struct snapshot *snapshot, uint32_t port)
{
	const struct perf_reading *reading = snapshot_reading(snapshot, port);
	json_t *totals = json_object(), *rising = json_array();

	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		if (reading->counters & BIT(i))
			json_object_set_new(totals, counter_fields[i].key,
					    describe_total(reading->totals[i]));
		if (reading->rising & BIT(i))
			json_array_append_new(rising, json_string(counter_fields[i].key));
	}
	return json_pack(
		"{so so so so so so so so so}", "port", describe_port(&snapshot->fabric, port),
		"peer", describe_port(&snapshot->fabric, port_far_end(&snapshot->fabric, port)),
		"read", describe_time((int64_t)reading->read_us + snapshot->wall_offset_us),
		"transmit_bytes_per_s", describe_number(reading->transmit_bytes),
		"receive_bytes_per_s", describe_number(reading->receive_bytes), "wait_ticks_per_s",
		describe_number(reading->wait_ticks), "errors_per_s",
		describe_number(reading->errors), "rising", rising, "totals", totals);
}

static int compare_error_rates(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct perf_reading *readings = context;
	double a = fmax(readings[*(const uint32_t *)left].errors, 0);
	double b = fmax(readings[*(const uint32_t *)right].errors, 0);

	return (a < b) - (a > b);
}

json_t *counters_report(const struct snapshot *snapshot, bool only_errors)
{
	g_autoptr(GArray) order = snapshot_ports(snapshot);
	json_t *ports = json_array();
	json_int_t read = 0, left_out = 0;

	/* What goes wrong in one direction of a cable shows at its other end. */
	if (snapshot->targets && order->len <= 2)
		for (unsigned i = 0, count = order->len; i < count; i++)
			g_array_append_vals(
				order,
				&snapshot->fabric.ports[g_array_index(order, uint32_t, i)].peer, 1);
	else if (only_errors)
		g_array_sort_with_data(order, compare_error_rates, snapshot->readings);
	for (unsigned i = 0; i < order->len; i++) {
		uint32_t port = g_array_index(order, uint32_t, i);
		const struct perf_reading *reading = snapshot_reading(snapshot, port);

		read += reading != NULL;
		if (!reading || (only_errors && !has_errors(reading)))
			continue;
		if (json_array_size(ports) < PORTS_MAX)
			json_array_append_new(ports, describe_reading(snapshot, port));
		else
			left_out++;
	}
	return json_pack("{sI sI so}", "ports_read", read, "left_out", left_out, "ports", ports);
}

json_t *report_counters(struct snapshot *snapshot)
{
	bool only_errors = argument_flag(snapshot->arguments, "errors");
	json_auto_t *result = counters_report(snapshot, only_errors);
	const json_t *ports = json_object_get(result, "ports");

	if (!member_integer(result, "ports_read")) {
		error_set(&snapshot->error,
			  "no counters have been read there; add --fresh, or turn "
			  "polling on with 'weft perfmgr enable' or 'perfmgr TRUE'");
		return NULL;
	}
	FOR_ITEMS(port, ports)
		snapshot->bad_news |=
			only_errors && json_array_size(json_object_get(port, "rising"));
	return json_incref(result);
}

static json_t *describe_end(const struct fabric *fabric, uint32_t port)
{
	if (port == NO_INDEX)
		return json_null();

	const struct fabric_node *node = fabric_node_of(fabric, port);

	return json_pack("[s o s i i]", node->name, describe_guid(node->info.node_guid),
			 node_kind_name(node),
			 fabric_endpoint_at(fabric, fabric_end_port(fabric, port))->lid,
			 fabric->ports[port].number);
}

static json_t *describe_sample(const struct sm *sm, uint32_t port)
{
	const struct fabric *fabric = sm_fabric(sm);
	struct perf_reading reading = { 0 };
	json_t *totals = json_array();

	perf_reading(sm_perf(sm), port, &reading);
	for (unsigned i = 0; reading.counters && i < COUNTER_COUNT; i++)
		json_array_append_new(totals, reading.counters & BIT(i)
						      ? describe_total(reading.totals[i])
						      : json_null());
	return json_pack("[o o o o]", describe_end(fabric, port),
			 describe_end(fabric, fabric->ports[port].peer),
			 describe_number(links_capacity(fabric, port)), totals);
}

json_t *report_samples(const struct sm *sm, uint64_t port)
{
	const struct fabric *fabric = sm_fabric(sm);
	json_t *samples = json_array(), *names = json_array();

	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		json_array_append_new(names, json_string(counter_fields[i].key));
	for (; port < fabric->port_count && json_array_size(samples) < PAGE_PORTS; port++)
		if (fabric->ports[port].peer != NO_INDEX)
			json_array_append_new(samples, describe_sample(sm, port));
	return json_pack("{so so so}", "counters", names, "samples", samples, "next",
			 port < fabric->port_count ? json_sprintf("%" PRIu64, port) : json_null());
}
