/* The routes that only read: the daemon's `tenants`, in the words and the spelling of UFM. */
#pragma once

#include "api/exchange.h"

struct reply api_get_version(const struct exchange *exchange);
struct reply api_get_sm_config(const struct exchange *exchange);
struct reply api_get_ports(const struct exchange *exchange);
struct reply api_get_partitions(const struct exchange *exchange);

/* An absent partition is an empty object, as from UFM. */
struct reply api_get_partition(const struct exchange *exchange);
