#include "routing/lineage.h"

void lineage_free(struct lineage *lineage)
{
	g_free(lineage);
}
