#include "sa/groups.h"
#include "sa/values.h"

enum { NS_PER_US = 1000, NS_PER_S = 1000000000 };

struct sa_client *sa_client_find(const struct sa *sa, uint32_t port)
{
	return port < sa->clients->len ? sa->clients->pdata[port] : NULL;
}

struct sa_client *sa_client_of(struct sa *sa, uint32_t port)
{
	uint64_t guid = sa->view->fabric->ports[port].guid;
	struct sa_client *client = sa_client_find(sa, port);

	if (!client) {
		if (port >= sa->clients->len)
			g_ptr_array_set_size(sa->clients, (int)sa->view->fabric->port_count);
		client = sa->clients->pdata[port] = g_new0(struct sa_client, 1);
	} else if (client->guid != guid) {
		sa_client_release(sa, port, true);
		client->alias_blocks = 0;
	}
	client->guid = guid;
	return client;
}

void sa_client_release(struct sa *sa, uint32_t port, bool everything)
{
	struct sa_client *client = sa_client_find(sa, port);

	if (!client)
		return;
	if (everything) {
		subscriptions_release(sa, client);
		services_release(sa, client);
	}
	while (client->memberships.head)
		groups_remove_member(sa, client->memberships.head->data);
	aliases_release(sa, port);
}

void sa_client_charge(struct sa *sa, uint32_t port, uint64_t queries)
{
	struct sa_client *client = sa_client_of(sa, port);
	uint32_t rate = sa_config(sa)->sa_port_max_rate;
	uint64_t now_ns = sa->now_us * NS_PER_US;

	if (rate)
		client->busy_until_ns =
			MAX(client->busy_until_ns, now_ns) + queries * NS_PER_S / rate;
}

/* A port may run one second ahead of its rate. */
bool sa_client_is_over_rate(struct sa *sa, uint32_t port)
{
	return sa_config(sa)->sa_port_max_rate &&
	       sa_client_of(sa, port)->busy_until_ns >= sa->now_us * NS_PER_US + NS_PER_S;
}

uint32_t sa_port_of_guid(const struct sa *sa, uint64_t guid)
{
	uint32_t port = fabric_find_port(sa->view->fabric, guid);

	if (port == NO_INDEX)
		port = aliases_find(sa, guid);
	return port_is_addressed(sa->view->fabric, port) ? port : NO_INDEX;
}

bool sa_prefix_is_local(const struct sa *sa, uint64_t prefix)
{
	return prefix == sa_config(sa)->subnet_prefix || prefix == GID_LINK_LOCAL_PREFIX;
}

uint32_t sa_port_of_gid(const struct sa *sa, const uint8_t *gid)
{
	return sa_prefix_is_local(sa, gid_prefix(gid)) ? sa_port_of_guid(sa, gid_guid(gid))
						       : NO_INDEX;
}

static bool shares_partition(const struct request *request, uint32_t port)
{
	const struct fabric_port *ports = request->sa->view->fabric->ports;

	return port == request->port ||
	       pkeys_shared(&ports[request->port], ports[port].pkeys, ports[port].pkey_count);
}

bool request_sees(const struct request *request, uint32_t port)
{
	return request->trusted || shares_partition(request, port);
}

bool request_sees_partition(const struct request *request, uint16_t pkey)
{
	const struct fabric_port *requester = &request->sa->view->fabric->ports[request->port];

	return request->trusted || pkeys_lookup(requester->pkeys, requester->pkey_count, pkey);
}

bool request_may_act_for(const struct request *request, uint32_t port)
{
	struct sa *sa = request->sa;
	const struct fabric *fabric = sa->view->fabric;

	if (request->trusted)
		return true;
	if (port != NO_INDEX && fabric->ports[port].node == fabric->ports[request->port].node)
		return true;
	if (port != NO_INDEX && sa_config(sa)->sa_allow_proxy && shares_partition(request, port))
		return true;
	sa_complain(sa, COMPLAINT_DENIED,
		    "SA: %s may not change the %s of %s without the SA key or sa_allow_proxy",
		    fabric_port_label(fabric, request->port).text,
		    sa_attribute_name(request->header.attribute),
		    port == NO_INDEX ? "an unknown port" : fabric_port_label(fabric, port).text);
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
		    fabric_port_label(sa->view->fabric, request->port).text, limit, things, remedy);
	return false;
}
