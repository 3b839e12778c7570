/* The default engine, declared in engine.h, and the half of it that suits fat trees. */
#pragma once

#include "routing/engine.h"

/* Routes by levels and modulo, and sets the host order. Refuses a fabric that is no tree. */
bool fat_tree_route(const struct engine_input *input, struct routes *routes, GError **error);
