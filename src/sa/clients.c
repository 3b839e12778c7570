#include "sa/clients.h"

#include "base/guid_map.h"
#include "wire/sa_values.h"

enum { NS_PER_US = 1000, NS_PER_S = 1000000000 };

struct sa_client *sa_client_find(const struct sa *sa, uint32_t endpoint)
{
	return endpoint < sa->clients->len ? sa->clients->pdata[endpoint] : NULL;
}

struct sa_client *sa_client_of(struct sa *sa, uint32_t endpoint)
{
	uint64_t guid = sa->view->fabric->endpoints[endpoint].guid;
	struct sa_client *client = sa_client_find(sa, endpoint);

	if (!client) {
		if (endpoint >= sa->clients->len)
			g_ptr_array_set_size(sa->clients, (int)sa->view->fabric->endpoint_count);
		client = sa->clients->pdata[endpoint] = g_new0(struct sa_client, 1);
	}

	/* What an earlier owner of the index left stays in its name until the SA ends it. */
	if (client->guid != guid && !client->services.head && !client->subscriptions.head) {
		client->guid = guid;
		client->alias_blocks = 0;
		client->busy_until_ns = 0;
	}
	return client;
}

void sa_client_charge(struct sa *sa, uint32_t endpoint, uint64_t queries)
{
	struct sa_client *client = sa_client_of(sa, endpoint);
	uint32_t rate = sa_config(sa)->sa_port_max_rate;
	uint64_t now_ns = sa->now_us * NS_PER_US;

	if (rate)
		client->busy_until_ns =
			MAX(client->busy_until_ns, now_ns) + queries * NS_PER_S / rate;
}

/* A port may run one second ahead of its rate. */
bool sa_client_is_over_rate(struct sa *sa, uint32_t endpoint)
{
	return sa_config(sa)->sa_port_max_rate &&
	       sa_client_of(sa, endpoint)->busy_until_ns >= sa->now_us * NS_PER_US + NS_PER_S;
}

uint32_t sa_endpoint_of_alias(const struct sa *sa, uint64_t guid)
{
	return guid_map_get(sa->endpoint_of_alias, guid);
}

uint32_t sa_endpoint_of_guid(const struct sa *sa, uint64_t guid)
{
	uint32_t endpoint = fabric_find_endpoint(sa->view->fabric, guid);

	if (endpoint == NO_INDEX)
		endpoint = sa_endpoint_of_alias(sa, guid);
	return endpoint_is_addressed(sa, endpoint) ? endpoint : NO_INDEX;
}

bool sa_prefix_is_local(const struct sa *sa, uint64_t prefix)
{
	return prefix == sa_config(sa)->subnet_prefix || prefix == GID_LINK_LOCAL_PREFIX;
}

uint32_t sa_endpoint_of_gid(const struct sa *sa, const uint8_t *gid)
{
	return sa_prefix_is_local(sa, gid_prefix(gid)) ? sa_endpoint_of_guid(sa, gid_guid(gid))
						       : NO_INDEX;
}
