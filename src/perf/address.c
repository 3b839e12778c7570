#include "perf/address.h"

int perf_own_pkey_index(const struct published *view, uint16_t pkey)
{
	const struct pkey_list *own = &published_own(view)->pkeys;
	int found = -1;

	for (int i = 0; i < own->count; i++) {
		if (own->keys[i] == (pkey | PKEY_FULL))
			return i;
		if (own->keys[i] == (pkey & PKEY_DEFAULT))
			found = i;
	}
	return found;
}

struct mad_address perf_agent_address(const struct published *view, uint32_t port)
{
	const struct routes *routes = view->routes;
	int pkey_index = perf_own_pkey_index(view, PKEY_DEFAULT);
	struct mad_address address = {
		.lid = fabric_endpoint_at(view->fabric, port)->lid,
		.qp = 1,
		.q_key = GSI_Q_KEY,
		.pkey_index = MAX(pkey_index, 0),
	};

	if (routes && routes->graph->sm_endpoint != NO_INDEX &&
	    address.lid <= routes->graph->lid_top &&
	    routes->graph->endpoint_of_lid[address.lid] != NO_INDEX)
		address.sl = routes_path_sl(routes, routes->graph->sm_endpoint, address.lid, 0);
	return address;
}
