/* The SUBNET UP line, which says how large the subnet is and what is wrong with it. */
#pragma once

#include "fabric/context.h"

void summary_log(const struct context *context, const char *engine);
