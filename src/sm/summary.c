#include "sm/summary.h"

#include "fabric/ports.h"

struct census {
	unsigned switches, ends, links, inactive_ports, lids;
};

static struct census take_census(const struct fabric *fabric)
{
	struct census census = { 0 };

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct fabric_port *observed = &fabric->ports[port];
		const struct fabric_endpoint *end = fabric_endpoint_at(fabric, port);

		if (!port_is_up(fabric, port))
			continue;
		census.lids += end->lid ? 1U << end->lmc : 0;
		census.switches += !observed->number;
		census.ends += !fabric_on_switch(fabric, port);
		census.links += observed->peer != NO_INDEX && observed->peer > port;
		census.inactive_ports += observed->number && observed->info.state != LINK_ACTIVE;
	}
	return census;
}

/* Each finding has had its own line, so only their kinds are named here, worst first. */
static void append_findings(const struct context *context, GString *text)
{
	g_autoptr(GPtrArray) findings = findings_list(context->findings);
	g_autoptr(GPtrArray) kinds = g_ptr_array_new();

	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding_kind *kind = ((struct finding *)findings->pdata[i])->kind;
		unsigned count = 0;

		if (kind->severity == SEVERITY_NOTICE || g_ptr_array_find(kinds, kind, NULL))
			continue;
		g_ptr_array_add(kinds, (gpointer)kind);
		for (unsigned other = i; other < findings->len; other++)
			count += ((struct finding *)findings->pdata[other])->kind == kind;
		g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", count, kind->name);
	}
}

void summary_log(const struct context *context, const char *engine)
{
	struct census census = take_census(context->fabric);
	g_autoptr(GString) degraded = g_string_new(NULL);

	if (census.inactive_ports)
		g_string_printf(degraded, "%u ports not Active", census.inactive_ports);
	append_findings(context, degraded);
	log_system(context->log,
		   "SUBNET UP: %u switches, %u end ports, %u links, %u LIDs, routed by %s%s%s",
		   census.switches, census.ends, census.links, census.lids, engine,
		   degraded->len ? "; degraded: " : "", degraded->str);
}
