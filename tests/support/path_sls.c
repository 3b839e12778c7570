#include "support/path_sls.h"

struct path_sls {
	const struct scenario *scenario;
	struct routes *latest;
	uint32_t port_count;
	struct routes *of_port[];
};

struct path_sls *path_sls_new(const struct scenario *scenario)
{
	uint32_t port_count = sim_port_count(scenario->sim);
	struct path_sls *sls = g_malloc0(sizeof(*sls) + port_count * sizeof(struct routes *));

	sls->scenario = scenario;
	sls->port_count = port_count;
	return sls;
}

void path_sls_free(struct path_sls *sls)
{
	for (uint32_t port = 0; port < sls->port_count; port++)
		g_clear_pointer(&sls->of_port[port], routes_unref);
	g_clear_pointer(&sls->latest, routes_unref);
	g_free(sls);
}

static void replace(struct routes **held, const struct routes *routes)
{
	g_clear_pointer(held, routes_unref);
	*held = routes_ref(routes);
}

/* The master of one part of a split fabric gives no SLs to the hosts of another. */
static void give(struct path_sls *sls, const struct routes *routes)
{
	replace(&sls->latest, routes);
	for (uint32_t port = 0; port < sls->port_count; port++) {
		uint64_t guid = sim_port(sls->scenario->sim, port)->guid;

		for (uint32_t i = 0; i < routes->graph->endpoint_count; i++)
			if (routes->graph->endpoints[i].guid == guid)
				replace(&sls->of_port[port], routes);
	}
}

void path_sls_refresh(struct path_sls *sls, uint32_t manager_port)
{
	for (guint i = 0; i < sls->scenario->managers->len; i++) {
		const struct manager *manager = sls->scenario->managers->pdata[i];
		const struct routes *routes = manager->sm && manager->port == manager_port
						      ? sm_routes(manager->sm)
						      : NULL;

		if (routes && routes != sls->latest)
			give(sls, routes);
	}
}

static unsigned path_sl(void *context, uint32_t source, uint16_t lid)
{
	const struct path_sls *sls = context;
	const struct routes *routes = source < sls->port_count ? sls->of_port[source] : NULL;

	return routes ? scenario_path_sl(sls->scenario->sim, routes, source, lid) : 0;
}

struct audit path_sls_audit(struct path_sls *sls)
{
	return (struct audit){ .sim = sls->scenario->sim, .context = sls, .path_sl = path_sl };
}
