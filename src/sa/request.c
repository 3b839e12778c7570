#include "sa/request.h"

#include "sa/values.h"

#include <errno.h>

uint32_t request_sender(struct sa *sa, const struct mad_address *address, uint32_t lid_owner)
{
	const struct fabric *fabric = sa->view->fabric;
	const struct fabric_endpoint *owner = &fabric->endpoints[lid_owner];
	uint64_t guid = gid_guid(address->gid);

	if (!address->has_grh || guid == owner->guid ||
	    fabric_endpoint_type(fabric, lid_owner) == NODE_ROUTER)
		return lid_owner;

	uint32_t named = fabric_find_endpoint(fabric, guid);

	if (named == NO_INDEX)
		named = sa_endpoint_of_alias(sa, guid);

	/* A port's own LID serves all that hang on it; a guest's, only those that share it. */
	if (named != NO_INDEX && (owner->vport ? fabric_lid_owner(fabric, named) == lid_owner
					       : fabric->endpoints[named].port == owner->port))
		return named;
	if (!sa_config(sa)->sa_check_sgid_spoofing)
		return lid_owner;
	sa_warn(sa, WARNING_DENIED,
		"SA: dropped a request from %s, whose source GID %s is not of that port; see "
		"sa_check_sgid_spoofing",
		fabric_endpoint_label(fabric, lid_owner).text, gid_format(address->gid).text);
	return NO_INDEX;
}

/* A guest owns only itself, and no host owns one. */
static bool owns(const struct sa_request *request, uint32_t endpoint)
{
	const struct fabric *fabric = request->sa->view->fabric;

	if (endpoint == NO_INDEX || fabric->endpoints[endpoint].vport ||
	    fabric->endpoints[request->endpoint].vport)
		return endpoint == request->endpoint;
	return fabric_port_under(fabric, endpoint)->node ==
	       fabric_port_under(fabric, request->endpoint)->node;
}

static bool shares_partition(const struct sa_request *request, uint32_t endpoint)
{
	const struct fabric_endpoint *endpoints = request->sa->view->fabric->endpoints;

	return endpoint == request->endpoint ||
	       pkeys_shared(&endpoints[request->endpoint].pkeys, &endpoints[endpoint].pkeys);
}

bool request_sees(const struct sa_request *request, uint32_t endpoint)
{
	return request->trusted || shares_partition(request, endpoint);
}

bool request_sees_partition(const struct sa_request *request, uint16_t pkey)
{
	const struct fabric_endpoint *requester =
		&request->sa->view->fabric->endpoints[request->endpoint];

	return request->trusted || pkeys_lookup(&requester->pkeys, pkey);
}

bool request_could_be_proxy(const struct sa_request *request, uint32_t endpoint)
{
	return endpoint != NO_INDEX &&
	       !fabric_is_guest(request->sa->view->fabric, request->endpoint) &&
	       shares_partition(request, endpoint);
}

bool request_speaks_for(const struct sa_request *request, uint32_t endpoint)
{
	return request->trusted || owns(request, endpoint) ||
	       (config_allows_proxy(sa_config(request->sa)) &&
		request_could_be_proxy(request, endpoint));
}

bool request_may_act_for(const struct sa_request *request, uint32_t endpoint)
{
	struct sa *sa = request->sa;
	const struct fabric *fabric = sa->view->fabric;

	if (request_speaks_for(request, endpoint))
		return true;
	sa_warn(sa, WARNING_DENIED, "SA: %s may not change the %s of %s without the SA key%s",
		fabric_endpoint_label(fabric, request->endpoint).text,
		sa_attribute_name(request->header.attribute),
		endpoint == NO_INDEX ? "an unknown port"
				     : fabric_endpoint_label(fabric, endpoint).text,
		fabric_is_guest(fabric, request->endpoint) ? "" : " or sa_allow_proxy");
	return false;
}

bool request_has_room(const struct sa_request *request, uint32_t held, uint32_t limit,
		      const char *things, const char *remedy)
{
	struct sa *sa = request->sa;

	if (!limit || held < limit)
		return true;
	sa->counters.limits_reached++;
	sa_warn(sa, WARNING_LIMIT, "SA: refused %s: the limit is %u %s; %s",
		fabric_endpoint_label(sa->view->fabric, request->endpoint).text, limit, things,
		remedy);
	return false;
}

void sa_note_send(struct sa *sa, uint16_t lid, int failure)
{
	if (!failure)
		return;
	sa->counters.failed_sends++;

	/* Linux refuses the answer to a retry while the first answer is still on its way. */
	if (failure != EINVAL)
		sa_warn(sa, WARNING_SEND, "SA: cannot send to LID %u: %s", lid,
			g_strerror(failure));
}

struct sa_header sa_reply_header(const struct sa_request *request, uint16_t status)
{
	const struct sa_header *asked = &request->header;

	return (struct sa_header){
		.base_version = MAD_BASE_VERSION,
		.mgmt_class = MAD_CLASS_SA,
		.class_version = asked->class_version,
		.method =
			asked->method == MAD_SET ? MAD_GET_RESPONSE : asked->method | MAD_RESPONSE,
		.status = status,
		.tid = asked->tid,
		.attribute =
			asked->attribute == SA_MULTIPATH_RECORD ? SA_PATH_RECORD : asked->attribute,
		.modifier = asked->modifier,
		.mask = asked->mask,
	};
}

static void send_single(const struct sa_request *request, uint16_t status, const uint8_t *data,
			size_t size)
{
	struct sa_header header = sa_reply_header(request, status);
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = { request->address, .length = MAD_SIZE, .mad = mad };

	if (!status)
		header.record_words = sa_record_size(header.attribute) / 8;
	sa_header_encode(&header, mad);
	memcpy(mad + SA_HEADER_SIZE, data, size);
	sa_note_send(request->sa, request->address.lid,
		     requester_post(request->sa->requester, &packet));
}

void sa_reply_status(const struct sa_request *request, uint16_t status)
{
	unsigned attribute = request->header.attribute;

	if (status)
		request->sa->counters.errors[sa_attribute_name(attribute) ? attribute : 0]++;
	send_single(request, status, request->data, SA_DATA_SIZE);
}

void sa_reply_record(const struct sa_request *request, const uint8_t *record)
{
	send_single(request, SA_OK, record, sa_record_size(request->header.attribute));
}
