#include "report/counters.h"

#include <math.h>

#include "report/describe.h"

enum { PORTS_MAX = 20000 };

static bool has_errors(const struct perf_reading *reading)
{
	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		if (COUNTERS_ERRORS & BIT(i) && reading->totals[i])
			return true;
	return false;
}

json_t *describe_total(uint64_t total)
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
	uint64_t read_us = 0;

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
		read_us = MAX(read_us, reading ? reading->read_us : 0);
		if (!reading || (only_errors && !has_errors(reading)))
			continue;
		if (json_array_size(ports) < PORTS_MAX)
			json_array_append_new(ports, describe_reading(snapshot, port));
		else
			left_out++;
	}
	return json_pack(
		"{sI sI sI so}", "ports_read", read, "age_s",
		(json_int_t)(read ? (snapshot->now_us - MIN(read_us, snapshot->now_us)) / SECONDS(1)
				  : 0),
		"left_out", left_out, "ports", ports);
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
