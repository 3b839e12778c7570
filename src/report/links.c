#include "report/links.h"

#include <math.h>

#include "plan/links.h"
#include "report/describe.h"

/* A late reply can make a full link seem a little more than full. Beyond this, a counter jumped. */
#define LOAD_CREDIBLE 1.25

GArray *links_list(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) ports = snapshot_ports(snapshot);
	g_autofree bool *listed = g_new0(bool, fabric->port_count);
	GArray *links = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), far = port_far_end(fabric, port);

		if (far == NO_INDEX ? port_state(fabric, port) == LINK_DOWN : listed[far])
			continue;
		listed[port] = true;
		g_array_append_val(links, port);
	}
	return links;
}

const struct finding *links_worst_finding(const struct snapshot *snapshot, uint32_t port)
{
	uint32_t far = port_far_end(&snapshot->fabric, port);
	const struct finding *here = snapshot->worst[port];
	const struct finding *there = far == NO_INDEX ? NULL : snapshot->worst[far];

	return !here || (there && there->kind->severity > here->kind->severity) ? there : here;
}

bool links_has_problem(const struct snapshot *snapshot, uint32_t port)
{
	return strcmp(snapshot_link_state(snapshot, port), "active") != 0 ||
	       links_worst_finding(snapshot, port);
}

double links_capacity(const struct fabric *fabric, uint32_t port)
{
	enum link_speed speed = fabric_port_speed(fabric, port);
	double coding = speed <= SPEED_QDR ? 8 / 10.0 : speed == SPEED_FDR ? 64 / 66.0 : 1;

	return fabric_port_rate_mbps(fabric, port) * 1e6 / 8 * coding;
}

double links_load(const struct snapshot *snapshot, uint32_t port)
{
	const struct perf_reading *reading = snapshot_reading(snapshot, port);

	if (!reading)
		reading = snapshot_reading(snapshot, snapshot->fabric.ports[port].peer);
	if (!reading)
		return NAN;

	double load = fmax(reading->transmit_bytes, reading->receive_bytes) /
		      links_capacity(&snapshot->fabric, port);

	return load <= LOAD_CREDIBLE ? fmin(load, 1) : NAN;
}

double links_error_rate(const struct snapshot *snapshot, uint32_t port)
{
	const struct perf_reading *near = snapshot_reading(snapshot, port);
	const struct perf_reading *far =
		snapshot_reading(snapshot, snapshot->fabric.ports[port].peer);
	double here = near ? near->errors : NAN, there = far ? far->errors : NAN;

	return isnan(here) || isnan(there) ? fmax(here, there) : here + there;
}

json_t *links_describe(const struct snapshot *snapshot, uint32_t port)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct finding *finding = links_worst_finding(snapshot, port);
	uint32_t far = port_far_end(fabric, port);
	uint64_t since_us = MAX(fabric->ports[port].state_since_us,
				far == NO_INDEX ? 0 : fabric->ports[far].state_since_us);
	struct link_ability best;
	bool slow = link_is_slow(fabric, port, &best);

	return json_pack(
		"{so so ss so sI so so* so so ss?}", "from", describe_port(fabric, port), "to",
		describe_port(fabric, far), "state", snapshot_link_state(snapshot, port), "since",
		describe_time((int64_t)since_us + snapshot->wall_offset_us), "age_s",
		(json_int_t)((snapshot->now_us - since_us) / SECONDS(1)), "speed",
		describe_speed(fabric, port), "possible_speed",
		slow ? json_sprintf("%ux %s", best.lanes, link_speed_name(best.speed)) : NULL,
		"load", describe_number(links_load(snapshot, port)), "errors_per_s",
		describe_number(links_error_rate(snapshot, port)), "finding",
		finding ? finding->kind->name : NULL);
}
