/* The engines by name. Each is described in docs/engines.md. */
#pragma once

#include "routing/engine.h"
#include "routing/settings.h"

const struct engine *engine_get(enum engine_id engine);

/* As struct engine's `route`. */
bool minhop_route(const struct engine_input *input, struct routes *routes, GError **error);
bool dor_route(const struct engine_input *input, struct routes *routes, GError **error);
bool updn_route(const struct engine_input *input, struct routes *routes, GError **error);
bool dnup_route(const struct engine_input *input, struct routes *routes, GError **error);
bool lash_route(const struct engine_input *input, struct routes *routes, GError **error);
bool sssp_route(const struct engine_input *input, struct routes *routes, GError **error);
bool dfsssp_route(const struct engine_input *input, struct routes *routes, GError **error);
bool nue_route(const struct engine_input *input, struct routes *routes, GError **error);
bool torus_route(const struct engine_input *input, struct routes *routes, GError **error);
bool file_route(const struct engine_input *input, struct routes *routes, GError **error);
