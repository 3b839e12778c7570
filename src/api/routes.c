#include "api/routes.h"

#include <microhttpd.h>

#include "api/listings.h"
#include "api/tenant_writes.h"

static const struct route {
	const char *method, *path;
	struct reply (*answer)(const struct exchange *exchange);
} routes[] = {
	{ "GET", "app/ufm_version", api_get_version },
	{ "GET", "app/smconf", api_get_sm_config },
	{ "GET", "resources/ports", api_get_ports },
	{ "GET", "resources/pkeys", api_get_partitions },
	{ "POST", "resources/pkeys", api_add_members },
	{ "PUT", "resources/pkeys", api_replace_members },
	{ "POST", "resources/pkeys/add", api_create },
	{ "PUT", "resources/pkeys/qos_conf", api_set_qos },
	{ "GET", "resources/pkeys/{pkey}", api_get_partition },
	{ "DELETE", "resources/pkeys/{pkey}", api_delete },
	{ "DELETE", "resources/pkeys/{pkey}/guids/{guids}", api_delete_members },
	{ "POST", "actions/remove_guids_from_pkey", api_remove_members },
};

/* One slash may end the path, since some clients add it and none follows a redirection. */
static bool fits(const struct route *route, char *const *parts, struct exchange *exchange)
{
	g_auto(GStrv) pattern = g_strsplit(route->path, "/", 0);

	for (char **wanted = pattern; *wanted; wanted++, parts++) {
		if (!*parts)
			return false;
		if (strcmp(*wanted, "{pkey}") == 0 && **parts)
			exchange->key = *parts;
		else if (strcmp(*wanted, "{guids}") == 0)
			exchange->guids = *parts;
		else if (strcmp(*wanted, *parts) != 0)
			return false;
	}
	return !*parts || (!**parts && !parts[1]);
}

struct reply routes_answer(const struct exchange *exchange)
{
	enum { PARTS_MAX = 10 };
	g_auto(GStrv) parts = g_strsplit(exchange->path, "/", PARTS_MAX);
	bool under_root = g_str_has_prefix(exchange->path, "/ufmRest/") ||
			  g_str_has_prefix(exchange->path, "/ufmRestV3/");
	bool path_exists = false;

	for (unsigned i = 0; under_root && i < G_N_ELEMENTS(routes); i++) {
		struct exchange routed = *exchange;

		if (!fits(&routes[i], parts + 2, &routed))
			continue;
		if (strcmp(routes[i].method, exchange->method) == 0)
			return routes[i].answer(&routed);
		path_exists = true;
	}
	if (path_exists)
		return reply_refusal(MHD_HTTP_METHOD_NOT_ALLOWED, ERROR_USAGE,
				     "this route does not have that method");
	return reply_refusal(MHD_HTTP_NOT_FOUND, ERROR_NOT_FOUND,
			     "there is no such route; Weft serves only those for partitions");
}
