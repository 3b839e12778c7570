#include "routing/engines/engines.h"

#include "routing/auto/auto.h"

static const struct engine engines[ENGINE_COUNT] = {
	[ENGINE_MINHOP] = { "minhop", minhop_route },
	[ENGINE_UPDN] = { "updn", updn_route },
	[ENGINE_DNUP] = { "dnup", dnup_route },
	[ENGINE_FTREE] = { "ftree", fat_tree_route },
	[ENGINE_DOR] = { "dor", dor_route },
	[ENGINE_LASH] = { "lash", lash_route },
	[ENGINE_TORUS] = { "torus-2QoS", torus_route, .rerun = true },
	[ENGINE_SSSP] = { "sssp", sssp_route },
	[ENGINE_DFSSSP] = { "dfsssp", dfsssp_route },
	[ENGINE_NUE] = { "nue", nue_route },
	[ENGINE_FILE] = { "file", file_route, .rerun = true },
};

const struct engine *engine_get(enum engine_id engine)
{
	return engine == ENGINE_AUTO ? &engine_auto : &engines[engine];
}
