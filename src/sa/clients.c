#include "sa/groups.h"
#include "sa/values.h"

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
	} else if (client->guid != guid) {
		sa_client_release(sa, endpoint, true);
		client->alias_blocks = 0;
	}
	client->guid = guid;
	return client;
}

void sa_client_release(struct sa *sa, uint32_t endpoint, bool everything)
{
	struct sa_client *client = sa_client_find(sa, endpoint);

	if (!client)
		return;
	if (everything) {
		subscriptions_release(sa, client);
		services_release(sa, client);
	}
	while (client->memberships.head)
		groups_remove_member(sa, client->memberships.head->data);
	aliases_release(sa, endpoint);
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

uint32_t sa_endpoint_of_guid(const struct sa *sa, uint64_t guid)
{
	uint32_t endpoint = fabric_find_endpoint(sa->view->fabric, guid);

	if (endpoint == NO_INDEX)
		endpoint = aliases_find(sa, guid);
	return endpoint_is_addressed(sa->view->fabric, endpoint) ? endpoint : NO_INDEX;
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

static bool shares_partition(const struct request *request, uint32_t endpoint)
{
	const struct fabric_endpoint *endpoints = request->sa->view->fabric->endpoints;

	return endpoint == request->endpoint ||
	       pkeys_shared(&endpoints[request->endpoint].pkeys, &endpoints[endpoint].pkeys);
}

bool request_sees(const struct request *request, uint32_t endpoint)
{
	return request->trusted || shares_partition(request, endpoint);
}

bool request_sees_partition(const struct request *request, uint16_t pkey)
{
	const struct fabric_endpoint *requester =
		&request->sa->view->fabric->endpoints[request->endpoint];

	return request->trusted || pkeys_lookup(&requester->pkeys, pkey);
}

bool request_may_act_for(const struct request *request, uint32_t endpoint)
{
	struct sa *sa = request->sa;
	const struct fabric *fabric = sa->view->fabric;

	if (request->trusted)
		return true;
	if (endpoint != NO_INDEX && fabric_port_under(fabric, endpoint)->node ==
					    fabric_port_under(fabric, request->endpoint)->node)
		return true;
	if (endpoint != NO_INDEX && sa_config(sa)->sa_allow_proxy &&
	    shares_partition(request, endpoint))
		return true;
	sa_complain(sa, COMPLAINT_DENIED,
		    "SA: %s may not change the %s of %s without the SA key or sa_allow_proxy",
		    fabric_endpoint_label(fabric, request->endpoint).text,
		    sa_attribute_name(request->header.attribute),
		    endpoint == NO_INDEX ? "an unknown port"
					 : fabric_endpoint_label(fabric, endpoint).text);
	return false;
}

bool request_has_room(const struct request *request, uint32_t held, uint32_t limit,
		      const char *things, const char *remedy)
{
	struct sa *sa = request->sa;

	if (!limit || held < limit)
		return true;
	sa->counters.limits_reached++;
	sa_complain(sa, COMPLAINT_LIMIT, "SA: refused %s: the limit is %u %s; %s",
		    fabric_endpoint_label(sa->view->fabric, request->endpoint).text, limit, things,
		    remedy);
	return false;
}
