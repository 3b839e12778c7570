/* What one routing hands to the repair that follows it. Owned by its routes, and as immutable. */
#pragma once

#include "routing/routes.h"

struct lineage {
	uint32_t *rank;
};

void lineage_free(struct lineage *lineage); /* accepts NULL */
