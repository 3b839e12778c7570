/* minhop and dor: shortest paths, with no care for credit loops. */
#include "routing/engine.h"
#include "routing/engines/balance.h"

bool minhop_route(const struct engine_input *input, struct routes *routes,
		  G_GNUC_UNUSED GError **error)
{
	balance_ports(input, input->hints, &(struct balance){ BALANCE_EACH_LID }, routes);
	return true;
}

bool dor_route(const struct engine_input *input, struct routes *routes,
	       G_GNUC_UNUSED GError **error)
{
	balance_ports(input, input->hints, &(struct balance){ BALANCE_FIRST_IN_ORDER }, routes);
	return true;
}
