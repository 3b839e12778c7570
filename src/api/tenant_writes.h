/*
 * The routes that change a tenant. Each checks its body in full, and then makes one call of the
 * daemon's `partition`. Members are passed on as GUIDs, so that no text can pass for a host's name.
 */
#pragma once

#include "api/exchange.h"

struct reply api_create(const struct exchange *exchange);
struct reply api_add_members(const struct exchange *exchange);
struct reply api_replace_members(const struct exchange *exchange);
struct reply api_set_qos(const struct exchange *exchange);

/* The first takes the GUIDs from the body, and the second from the path. */
struct reply api_remove_members(const struct exchange *exchange);
struct reply api_delete_members(const struct exchange *exchange);

struct reply api_delete(const struct exchange *exchange);
