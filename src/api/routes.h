/* UFM's routes for partitions, as packaging/openapi.yaml describes them. Any thread. */
#pragma once

#include "api/exchange.h"

/* For a caller who has logged in. */
struct reply routes_answer(const struct exchange *exchange);
