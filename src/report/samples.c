#include "report/samples.h"

#include "report/counters.h"
#include "report/describe.h"
#include "report/links.h"
#include "sm/sm.h"

enum { PAGE_PORTS = 512 };

struct page {
	const struct fabric *fabric;
	bool port_guids;
	json_t *samples, *lost;
};

static json_t *describe_end(const struct page *page, uint32_t port)
{
	const struct fabric *fabric = page->fabric;
	const struct fabric_node *node = fabric_node_of(fabric, port);
	const struct fabric_endpoint *end =
		fabric_endpoint_at(fabric, fabric_end_port(fabric, port));

	return json_pack("[s o s i i]", node->name,
			 describe_guid(page->port_guids ? end->guid : node->info.node_guid),
			 node_kind_name(node), end->lid, fabric->ports[port].number);
}

static json_t *describe_totals(const struct perf_reading *reading)
{
	json_t *totals = json_array();

	for (unsigned i = 0; reading->counters && i < COUNTER_COUNT; i++)
		json_array_append_new(totals, reading->counters & BIT(i)
						      ? describe_total(reading->totals[i])
						      : json_null());
	return totals;
}

/* A link that is up is given from each end, and one that is lost once. */
static void add_port(const struct page *page, uint32_t port, const struct perf_reading *reading)
{
	const struct fabric *fabric = page->fabric;
	uint32_t far = port_far_end(fabric, port);

	if (fabric->ports[port].peer != NO_INDEX)
		json_array_append_new(page->samples,
				      json_pack("[o o o o]", describe_end(page, port),
						describe_end(page, far),
						describe_number(links_capacity(fabric, port)),
						describe_totals(reading)));
	else if (far != NO_INDEX && port < far &&
		 !node_is_replaced(fabric, fabric->ports[port].node) &&
		 !node_is_replaced(fabric, fabric->ports[far].node))
		json_array_append_new(page->lost, json_pack("[o o]", describe_end(page, port),
							    describe_end(page, far)));
}

static json_t *finish(const struct page *page, uint64_t next)
{
	json_t *names = json_array();

	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		json_array_append_new(names, json_string(counter_fields[i].key));
	return json_pack("{so so so so}", "counters", names, "samples", page->samples, "lost",
			 page->lost, "next",
			 next < page->fabric->port_count ? json_sprintf("%" PRIu64, next)
							 : json_null());
}

json_t *report_samples(const struct sm *sm, uint64_t port, bool port_guids)
{
	struct page page = { sm_fabric(sm), port_guids, json_array(), json_array() };

	for (; port < page.fabric->port_count &&
	       json_array_size(page.samples) + json_array_size(page.lost) < PAGE_PORTS;
	     port++) {
		struct perf_reading reading = { 0 };

		perf_reading(sm_perf(sm), port, &reading);
		add_port(&page, port, &reading);
	}
	return finish(&page, port);
}

json_t *report_problem_samples(struct snapshot *snapshot)
{
	struct page page = { &snapshot->fabric, argument_flag(snapshot->arguments, "port-guids"),
			     json_array(), json_array() };

	for (uint32_t port = 0; port < page.fabric->port_count; port++)
		if (port_far_end(page.fabric, port) != NO_INDEX &&
		    (links_has_problem(snapshot, port) || links_error_rate(snapshot, port) > 0))
			add_port(&page, port, &snapshot->readings[port]);
	return finish(&page, page.fabric->port_count);
}
