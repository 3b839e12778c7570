#include "sm/summary.h"

#include "sm/core.h"

struct census {
	unsigned switches, ends, links, inactive_ports, lids;
};

static struct census take_census(const struct sm *sm)
{
	struct census census = { 0 };

	for (uint32_t port = 0; port < sm->fabric->port_count; port++) {
		const struct fabric_port *observed = port_at(sm, port);

		if (!port_is_up(sm, port))
			continue;
		census.lids += observed->lid ? 1U << observed->lmc : 0;
		census.switches += !observed->number;
		census.ends += !fabric_on_switch(sm->fabric, port);
		census.links += observed->peer != NO_INDEX && observed->peer > port;
		census.inactive_ports += observed->number && observed->info.state != LINK_ACTIVE;
	}
	return census;
}

void summary_log(const struct sm *sm)
{
	struct census census = take_census(sm);
	g_autoptr(GPtrArray) findings = findings_list(sm->findings);
	g_autoptr(GString) degraded = g_string_new(NULL);
	unsigned serious = 0;

	if (sm->host.dry_run)
		return;
	for (unsigned i = 0; i < findings->len; i++)
		serious += ((struct finding *)findings->pdata[i])->kind->severity > SEVERITY_NOTICE;
	if (census.inactive_ports || serious)
		g_string_printf(degraded, "; degraded: %u ports not Active, %u findings",
				census.inactive_ports, serious);
	if (serious)
		g_string_append_printf(degraded, ", the worst being that %s",
				       ((struct finding *)findings->pdata[0])->text);
	log_system(sm->host.log,
		   "SUBNET UP: %u switches, %u end ports, %u links, %u LIDs, routed by %s%s",
		   census.switches, census.ends, census.links, census.lids,
		   sm->sa_view.routes->engine, degraded->str);
}
