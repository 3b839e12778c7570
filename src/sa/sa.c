#include "sa/sa.h"

#include "base/guid_map.h"
#include "sa/aliases.h"
#include "sa/group_policy.h"
#include "sa/join.h"
#include "sa/member_query.h"
#include "sa/path_query.h"
#include "sa/records.h"
#include "sa/services.h"
#include "sa/subscriptions.h"
#include "sa/trust.h"

enum {
	SA_CAP_MULTICAST = 1 << 9,
	SA_CAP_MULTIPATH = 1 << 10,
	SA_CAP_MASK_MATCH = 1 << 13,
};

enum {
	SA_CAP2_QOS = 1 << 1,
	SA_CAP2_MULTICAST_TOP = 1 << 3,
	SA_CAP2_ALIAS_GUIDS = 1 << 5,
	SA_CAP2_FULL_PORT_INFO = 1 << 6,
	SA_CAP2_EXTENDED_SPEEDS = 1 << 7,
	SA_CAP2_MASK2_MATCH = 1 << 10,
	SA_CAP2_SEND_ONLY_FULL = 1 << 12,
	SA_CAP2_WIDTH_2X = 1 << 13,
	SA_CAP2_HDR = 1 << 15,
	SA_CAP2_NDR = 1 << 17,
};

/* 4.096 us x 2^16, about a quarter of a second. */
enum { RESPONSE_TIME = 16 };

const char *sa_drop_name(enum sa_drop reason)
{
	static const char *const names[SA_DROP_REASONS] = {
		[SA_DROP_NOT_SERVING] = "not_serving",	 [SA_DROP_MALFORMED] = "malformed",
		[SA_DROP_UNKNOWN_PORT] = "unknown_port", [SA_DROP_WRONG_KEY] = "wrong_key",
		[SA_DROP_RATE_LIMIT] = "rate_limit",	 [SA_DROP_OVERLOAD] = "overload",
		[SA_DROP_FALSE_GID] = "false_gid",
	};

	return names[reason];
}

static void free_client(void *data)
{
	struct sa_client *client = data;

	if (client)
		g_free(client->aliases);
	g_free(client);
}

struct sa *sa_new(const struct published *view, struct requester *requester, struct log *log,
		  struct findings *findings)
{
	struct sa *sa = g_new0(struct sa, 1);

	sa->view = view;
	sa->requester = requester;
	sa->log = log;
	sa->findings = findings;
	sa->clients = g_ptr_array_new_with_free_func(free_client);
	sa->groups = groups_new();
	sa->services = services_new();
	sa->subscriptions = subscriptions_new(sa);
	sa->endpoint_of_alias = guid_map_new();
	return sa;
}

void sa_free(struct sa *sa)
{
	sa_tables_drop(sa);
	path_floor_update(&sa->floor, NULL);
	groups_free(sa->groups);
	services_free(sa->services);
	subscriptions_free(sa->subscriptions);
	g_hash_table_unref(sa->endpoint_of_alias);
	g_queue_clear(&sa->changed_aliases);
	g_ptr_array_unref(sa->clients);
	g_free(sa);
}

static void describe_class(const struct sa_request *request)
{
	const struct config *config = sa_config(request->sa);
	struct class_info info = {
		.base_version = MAD_BASE_VERSION,
		.class_version = SA_CLASS_VERSION,
		.capabilities = SA_CAP_MULTIPATH | SA_CAP_MASK_MATCH,
		.capabilities2 = SA_CAP2_ALIAS_GUIDS | SA_CAP2_FULL_PORT_INFO |
				 SA_CAP2_EXTENDED_SPEEDS | SA_CAP2_MASK2_MATCH |
				 SA_CAP2_SEND_ONLY_FULL | SA_CAP2_WIDTH_2X | SA_CAP2_HDR |
				 SA_CAP2_NDR,
		.response_time = RESPONSE_TIME,
		.redirect_qp = 1,
		.redirect_q_key = GSI_Q_KEY,
	};
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!config->disable_multicast)
		info.capabilities |= SA_CAP_MULTICAST;
	if (config->qos)
		info.capabilities2 |= SA_CAP2_QOS;
	if (config->use_mfttop)
		info.capabilities2 |= SA_CAP2_MULTICAST_TOP;
	class_info_encode(&info, record);
	sa_reply_record(request, record);
}

typedef void request_handler(const struct sa_request *request);

static const struct handlers {
	request_handler *query; /* Get and GetTable */
	request_handler *get, *set, *remove, *get_multi;
} handlers[SA_ATTRIBUTE_END] = {
	[SA_CLASS_PORT_INFO] = { .get = describe_class },
	[SA_INFORM_INFO] = { .set = subscriptions_set },
	[SA_NODE_RECORD] = { records_query },
	[SA_PORT_INFO_RECORD] = { records_query },
	[SA_SL2VL_RECORD] = { records_query },
	[SA_SWITCH_INFO_RECORD] = { records_query },
	[SA_LFT_RECORD] = { records_query },
	[SA_MFT_RECORD] = { records_query },
	[SA_SM_INFO_RECORD] = { records_query },
	[SA_LINK_RECORD] = { records_query },
	[SA_PKEY_RECORD] = { records_query },
	[SA_VLARB_RECORD] = { records_query },
	[SA_GUID_INFO_RECORD] = { aliases_query, .set = aliases_change, .remove = aliases_change },
	[SA_SERVICE_RECORD] = { services_query, .set = services_register,
				.remove = services_delete },
	[SA_PATH_RECORD] = { paths_query },
	[SA_MEMBER_RECORD] = { members_query, .set = members_join, .remove = members_leave },
	[SA_MULTIPATH_RECORD] = { .get_multi = paths_query_multi },
	[SA_INFORM_RECORD] = { subscriptions_query },
};

static request_handler *find_handler(unsigned attribute, unsigned method)
{
	const struct handlers *row = &handlers[attribute];

	switch (method) {
	case MAD_GET:
		return row->get ? row->get : row->query;
	case MAD_GET_TABLE:
		return row->query;
	case MAD_SET:
		return row->set;
	case MAD_DELETE:
		return row->remove;
	case MAD_GET_MULTI:
		return row->get_multi;
	default:
		return NULL;
	}
}

/* Ends the endpoint's memberships and aliases; with `everything`, also what outlasts an absence. */
static void release(struct sa *sa, uint32_t endpoint, bool everything)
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

/* Drops what an earlier owner of the endpoint's index left. */
static void claim(struct sa *sa, uint32_t endpoint)
{
	struct sa_client *client = sa_client_find(sa, endpoint);

	if (!client || client->guid == sa->view->fabric->endpoints[endpoint].guid)
		return;
	release(sa, endpoint, true);
	sa_client_of(sa, endpoint);
}

/* Finds the requester. Gives SA_DROP_REASONS if the request is to be answered. */
static enum sa_drop admit(struct sa_request *request)
{
	struct sa *sa = request->sa;
	const struct fabric *fabric = sa->view->fabric;

	if (!sa->view->serving || !sa->view->routes)
		return SA_DROP_NOT_SERVING;

	uint32_t lid_owner = fabric_endpoint_of_lid(fabric, request->address.lid);

	if (!endpoint_is_addressed(sa, lid_owner))
		return SA_DROP_UNKNOWN_PORT;
	request->endpoint = request_sender(sa, &request->address, lid_owner);
	if (request->endpoint == NO_INDEX)
		return SA_DROP_FALSE_GID;
	if (!endpoint_is_addressed(sa, request->endpoint))
		return SA_DROP_UNKNOWN_PORT;
	claim(sa, request->endpoint);
	if (sa_client_is_over_rate(sa, request->endpoint)) {
		sa_warn(sa, WARNING_DROPPED,
			"SA: %s sends more than %u queries a second, and the excess is dropped; "
			"see sa_port_max_rate",
			fabric_endpoint_label(fabric, request->endpoint).text,
			sa_config(sa)->sa_port_max_rate);
		return SA_DROP_RATE_LIMIT;
	}
	sa_client_charge(sa, request->endpoint, 1);
	request->trusted = request->header.sm_key != 0;
	if (request->trusted && request->header.sm_key != sa_config(sa)->sa_key) {
		sa_warn(sa, WARNING_DENIED,
			"SA: dropped a request from %s, whose key is not sa_key",
			fabric_endpoint_label(fabric, request->endpoint).text);
		return SA_DROP_WRONG_KEY;
	}
	return SA_DROP_REASONS;
}

static void serve(struct sa *sa, const struct packet *packet)
{
	struct sa_request request = { .sa = sa,
				      .address = packet->address,
				      .data = packet->mad + SA_HEADER_SIZE,
				      .data_size = packet->length - SA_HEADER_SIZE };

	sa_header_decode(&request.header, packet->mad);
	if (request.header.attribute == SA_PATH_RECORD)
		paths_prefetch(&request);

	enum sa_drop drop = admit(&request);
	unsigned attribute =
		sa_attribute_name(request.header.attribute) ? request.header.attribute : 0;
	request_handler *handler = find_handler(attribute, request.header.method);

	if (drop != SA_DROP_REASONS) {
		sa->counters.drops[drop]++;
		return;
	}
	sa->counters.requests[attribute]++;
	if (request.header.base_version != MAD_BASE_VERSION ||
	    request.header.class_version != SA_CLASS_VERSION)
		sa_reply_status(&request, MAD_STATUS_BAD_VERSION);
	else if (!handler)
		sa_reply_status(&request, MAD_STATUS_BAD_ATTRIBUTE);
	else if (!trust_admits(&request))
		sa_reply_status(&request, SA_DENIED);
	else
		handler(&request);
}

void sa_receive(struct sa *sa, const struct packet *packet, uint64_t now_us)
{
	enum { METHOD_BIT = 24 };
	unsigned method = wire_get(packet->mad, METHOD_BIT, 8);

	sa->now_us = now_us;
	if (method == (packet->timed_out ? MAD_REPORT : MAD_REPORT | MAD_RESPONSE))
		return; /* about a Report that is no longer awaited */
	if (packet->timed_out) {
		sa->counters.failed_sends++;
	} else if (method & MAD_RESPONSE || method == MAD_REPORT ||
		   packet->length < SA_HEADER_SIZE) {
		sa->counters.drops[SA_DROP_MALFORMED]++;
	} else if (packet->length >= MAD_SIZE) {
		serve(sa, packet);
	} else {
		/* An RMPP request arrives without its padding. */
		uint8_t padded[MAD_SIZE] = { 0 };
		struct packet whole = { packet->address, .length = MAD_SIZE, .mad = padded };

		memcpy(padded, packet->mad, packet->length);
		serve(sa, &whole);
	}
}

uint64_t sa_run(struct sa *sa, uint64_t now_us)
{
	sa->now_us = now_us;

	/* The next path query makes a new floor; this only lets go of the old graph. */
	if (!sa->view->routes || sa->floor.graph != sa->view->routes->graph)
		path_floor_update(&sa->floor, NULL);
	groups_report_outdated(sa);
	if (!sa->view->serving || !sa->view->routes)
		return NEVER;
	sa_tables_run(sa);

	uint64_t leases_due_us = services_run(sa);

	return reports_run(sa) || sa->tables.head ? now_us : leases_due_us;
}

static void forget_everything(struct sa *sa)
{
	sa_tables_drop(sa);
	for (uint32_t endpoint = 0; endpoint < sa->clients->len; endpoint++)
		release(sa, endpoint, true);
	groups_drop_empty(sa);
}

void sa_refresh(struct sa *sa, uint64_t now_us)
{
	sa->now_us = now_us;
	if (sa->view->serving)
		groups_follow_policy(sa);
	else
		forget_everything(sa);
}

void sa_endpoint_arrived(struct sa *sa, uint32_t endpoint, uint64_t now_us)
{
	sa->now_us = now_us;
	sa->groups->floor_known &= fabric_is_guest(sa->view->fabric, endpoint);
	claim(sa, endpoint);
	aliases_evict(sa, sa->view->fabric->endpoints[endpoint].guid);
	reports_publish_endpoint(sa, TRAP_GID_IN_SERVICE, endpoint,
				 sa->view->fabric->endpoints[endpoint].guid);
}

void sa_endpoint_leaving(struct sa *sa, uint32_t endpoint, uint64_t now_us)
{
	sa->now_us = now_us;
	sa->groups->floor_known &= fabric_is_guest(sa->view->fabric, endpoint);
	if (published_in_service(sa->view, endpoint))
		reports_publish_endpoint(sa, TRAP_GID_OUT_OF_SERVICE, endpoint,
					 sa->view->fabric->endpoints[endpoint].guid);
	if (fabric_is_guest(sa->view->fabric, endpoint))
		sa_tables_cancel(sa, endpoint);
	release(sa, endpoint,
		sa_config(sa)->drop_event_subscriptions ||
			fabric_is_guest(sa->view->fabric, endpoint));
}

void sa_endpoint_rekeyed(struct sa *sa, uint32_t endpoint, uint64_t now_us)
{
	sa->now_us = now_us;
	groups_expel(sa, endpoint);
}

void sa_refresh_partition(struct sa *sa, uint16_t pkey, uint64_t now_us)
{
	sa->now_us = now_us;
	if (sa->view->serving)
		groups_follow_partition(sa, pkey);
}

void sa_end_unsafe_groups(struct sa *sa, GArray *ports, uint64_t now_us)
{
	sa->now_us = now_us;
	groups_end_unsafe(sa, ports);
}

uint16_t sa_highest_mlid(const struct sa *sa)
{
	return groups_highest_mlid(sa);
}

bool sa_take_changed_group(struct sa *sa, uint16_t *mlid)
{
	*mlid = GPOINTER_TO_UINT(g_queue_pop_head(&sa->groups->changed_mlids));
	if (*mlid)
		sa->groups->changed[*mlid - LID_MULTICAST_MIN] = false;
	return *mlid;
}

void sa_group_members(const struct sa *sa, uint16_t mlid, GArray *members)
{
	if (mlid < LID_MULTICAST_MIN || mlid > LID_MULTICAST_MAX)
		return;
	for (GList *in = sa->groups->by_mlid[mlid - LID_MULTICAST_MIN].head; in; in = in->next) {
		for (GList *link = ((struct group *)in->data)->members.head; link;
		     link = link->next) {
			const struct member *member = link->data;
			struct sa_member listed = { fabric_port_of(sa->view->fabric,
								   member->endpoint),
						    join_state_receives(member->join_state) };

			g_array_append_val(members, listed);
		}
	}
}

bool sa_take_changed_aliases(struct sa *sa, uint32_t *port)
{
	if (!sa->changed_aliases.head)
		return false;

	uint32_t endpoint = GPOINTER_TO_UINT(g_queue_pop_head(&sa->changed_aliases));

	sa_client_find(sa, endpoint)->aliases_changed = false;
	*port = fabric_port_of(sa->view->fabric, endpoint);
	return true;
}

bool sa_alias_block(const struct sa *sa, uint32_t port, unsigned block,
		    uint64_t guids[GUID_BLOCK_GUIDS])
{
	return aliases_block(sa, sa->view->fabric->ports[port].endpoint, block, guids);
}

void sa_forward_trap(struct sa *sa, const struct notice *notice, uint64_t now_us)
{
	sa->now_us = now_us;
	reports_publish_trap(sa, notice);
}

uint64_t sa_change_count(const struct sa *sa)
{
	return sa->change_count;
}

const struct sa_counters *sa_counters(const struct sa *sa)
{
	return &sa->counters;
}

struct registrations *sa_registrations(const struct sa *sa)
{
	struct registrations *registrations = registrations_new();

	groups_list(sa, registrations);
	services_list(sa, registrations->services);
	subscriptions_list(sa, registrations->subscriptions);
	aliases_list(sa, registrations->aliases);
	return registrations;
}

/* Aliases come first, since the rest may name them; subscriptions last, to hear none of this. */
void sa_adopt(struct sa *sa, const struct registrations *registrations, uint64_t now_us)
{
	const GArray *aliases = registrations->aliases, *services = registrations->services;
	const GArray *subscriptions = registrations->subscriptions;
	unsigned left_out = 0;

	sa->now_us = now_us;
	for (guint i = 0; i < aliases->len; i++)
		left_out +=
			!aliases_adopt(sa, &g_array_index(aliases, struct registered_aliases, i));
	left_out += groups_adopt(sa, registrations);
	for (guint i = 0; i < services->len; i++)
		left_out += !services_adopt(sa, &g_array_index(services, struct service_record, i));
	for (guint i = 0; i < subscriptions->len; i++)
		left_out += !subscriptions_adopt(
			sa, &g_array_index(subscriptions, struct registered_subscription, i));

	log_info(sa->log,
		 "SA: took over %u groups, %u memberships, %u services, %u subscriptions and "
		 "%u alias GUIDs; left out %u records that do not fit this fabric",
		 sa->counters.groups, sa->counters.members, sa->counters.services,
		 sa->counters.subscriptions, sa->counters.aliases, left_out);
}

char *sa_dump(const struct sa *sa)
{
	struct registrations *registrations = sa_registrations(sa);
	char *text = registrations_format(registrations);

	registrations_free(registrations);
	return text;
}

bool sa_restore(struct sa *sa, const char *file, const char *text, uint64_t now_us, GError **error)
{
	struct registrations *registrations = registrations_parse(file, text, error);

	if (!registrations)
		return false;
	sa_adopt(sa, registrations, now_us);
	registrations_free(registrations);
	return true;
}
