#include "sa/join.h"

#include "sa/group_policy.h"
#include "sa/values.h"

enum {
	MASK_TO_JOIN = MEMBER_MASK_PORT_GID | MEMBER_MASK_JOIN_STATE,
	MASK_TO_CREATE = MEMBER_MASK_Q_KEY | MEMBER_MASK_TRAFFIC_CLASS | MEMBER_MASK_PKEY |
			 MEMBER_MASK_SL | MEMBER_MASK_FLOW_LABEL,
};

/* An MGID's second 16 bits say what it is for. */
enum { SIGNATURE_SA = 0xa01b, SIGNATURE_IPV4 = 0x401b, SIGNATURE_IPV6 = 0x601b };

struct join {
	const struct sa_request *request;
	struct sa *sa;
	struct member_record asked;
	uint64_t mask;
	uint32_t endpoint; /* the one that the PortGID names */
};

G_GNUC_PRINTF(3, 4)
static enum sa_status refuse(const struct join *join, enum sa_status status, const char *format,
			     ...)
{
	const struct fabric *fabric = join->sa->view->fabric;
	g_autofree char *reason = NULL;
	va_list arguments;

	va_start(arguments, format);
	reason = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	sa_warn(join->sa, WARNING_JOIN, "SA: %s cannot join group %s: %s",
		fabric_endpoint_label(fabric, join->endpoint == NO_INDEX ? join->request->endpoint
									 : join->endpoint)
			.text,
		gid_format(join->asked.mgid).text, reason);
	return status;
}

static unsigned mgid_signature(const uint8_t *mgid)
{
	return gid_prefix(mgid) >> 32 & 0xffff;
}

static unsigned mgid_scope(const uint8_t *mgid)
{
	return mgid[1] & 0xf;
}

/* A switch's port 0 may report no MTU or rate, and then has no bound. */
static unsigned port_mtu(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_port *end = fabric_port_under(fabric, endpoint);
	unsigned mtu = end->info.mtu_cap ? end->info.mtu_cap : MTU_4096;

	if (end->peer != NO_INDEX && fabric->ports[end->peer].info.mtu_cap)
		mtu = MIN(mtu, fabric->ports[end->peer].info.mtu_cap);
	return MIN(mtu, MTU_4096);
}

static uint32_t port_mbps(const struct fabric *fabric, uint32_t endpoint)
{
	uint32_t mbps = fabric_port_rate_mbps(fabric, fabric_port_of(fabric, endpoint));

	return mbps ? mbps : UINT32_MAX;
}

static void find_floor(struct sa *sa)
{
	const struct fabric *fabric = sa->view->fabric;
	const struct graph *graph = sa->view->routes->graph;
	struct groups *groups = sa->groups;

	if (groups->floor_known)
		return;
	groups->floor_known = true;
	groups->floor_mtu = MTU_4096;
	groups->floor_mbps = UINT32_MAX;
	for (uint32_t e = 0; e < graph->endpoint_count; e++) {
		uint32_t endpoint = fabric_endpoint_of_lid(fabric, graph->endpoints[e].lid);

		if (graph->endpoints[e].kind != ENDPOINT_HOST || endpoint == NO_INDEX)
			continue;
		groups->floor_mtu = MIN(groups->floor_mtu, port_mtu(fabric, endpoint));
		groups->floor_mbps = MIN(groups->floor_mbps, port_mbps(fabric, endpoint));
	}
}

/* What every host can use if the selection allows that, else the best that the creator can. */
static int64_t choose(struct selection selection, int64_t floor, int64_t creator)
{
	int64_t value = selection_highest(selection, MIN(floor, creator));

	return value >= 0 ? value : selection_highest(selection, creator);
}

static enum sa_status choose_values(const struct join *join, struct member_record *record)
{
	struct sa *sa = join->sa;
	const struct fabric *fabric = sa->view->fabric;
	struct selection mtu =
		selection_of(join->mask, MEMBER_MASK_MTU, record->mtu_selector, record->mtu);
	struct selection rate = selection_of(join->mask, MEMBER_MASK_RATE, record->rate_selector,
					     sa_rate_mbps(record->rate));
	struct selection life =
		selection_of(join->mask, MEMBER_MASK_LIFE, record->life_selector, record->life);

	if (mtu.selector != SELECT_EXACTLY || rate.selector != SELECT_EXACTLY)
		find_floor(sa);

	int64_t chosen_mtu = choose(mtu, sa->groups->floor_mtu, port_mtu(fabric, join->endpoint));
	int64_t mbps = choose(rate, sa->groups->floor_mbps, port_mbps(fabric, join->endpoint));

	if (chosen_mtu < MTU_256)
		return refuse(join, SA_INVALID, "its link carries %u bytes, not the MTU asked for",
			      mtu_code_bytes(port_mtu(fabric, join->endpoint)));
	record->mtu = chosen_mtu;

	/* Any port may join later, so an unnamed rate gets a code that all of them know. */
	if (rate.selector != SELECT_EXACTLY)
		record->rate = sa_rate_code(MAX(mbps, 0), 0);
	if (mbps <= 0 || !record->rate || !selection_allows(rate, sa_rate_mbps(record->rate)))
		return refuse(join, SA_INVALID, "its link runs at %g Gb/s, not the rate asked for",
			      port_mbps(fabric, join->endpoint) / 1e3);
	if (life.selector != SELECT_EXACTLY)
		record->life = sa_config(sa)->subnet_timeout;
	if (!(join->mask & MEMBER_MASK_HOP_LIMIT))
		record->hop_limit = 0;
	return SA_OK;
}

/* An IPoIB group must belong to the partition in its MGID, and be like its broadcast group. */
static enum sa_status check_ipoib(struct join *join, struct member_record *record)
{
	enum {
		INHERITED = MEMBER_MASK_Q_KEY | MEMBER_MASK_MTU | MEMBER_MASK_TRAFFIC_CLASS |
			    MEMBER_MASK_RATE | MEMBER_MASK_SL | MEMBER_MASK_FLOW_LABEL,
	};
	uint64_t prefix = gid_prefix(record->mgid);
	uint16_t pkey = prefix >> 16 & 0xffff;
	uint8_t broadcast_mgid[GID_SIZE];

	if (pkey_partition(pkey ^ record->pkey))
		return refuse(join, SA_INVALID,
			      "the MGID is of another partition than P_Key 0x%04x", record->pkey);
	gid_make(broadcast_mgid,
		 (prefix & UINT64_C(0xffff0000ffff0000)) | (uint64_t)SIGNATURE_IPV4 << 32,
		 UINT32_MAX);

	const struct group *broadcast = groups_find(join->sa, broadcast_mgid);

	if (!broadcast || !sa_config(join->sa)->ipoib_mcgroup_creation_validation)
		return SA_OK;

	const char *differing = group_mismatch(&broadcast->record, record, join->mask & INHERITED);

	if (differing)
		return refuse(join, SA_INVALID,
			      "its %s differs from the broadcast group's; see "
			      "ipoib_mcgroup_creation_validation",
			      differing);
	record->mtu = broadcast->record.mtu;
	record->rate = broadcast->record.rate;
	record->mtu_selector = record->rate_selector = SELECT_EXACTLY;
	join->mask |= MEMBER_MASK_MTU | MEMBER_MASK_RATE;
	return SA_OK;
}

static void choose_mgid(const struct join *join, struct member_record *record)
{
	struct sa *sa = join->sa;
	uint64_t subnet = sa_config(sa)->subnet_prefix;

	if (!(join->mask & MEMBER_MASK_SCOPE))
		record->scope = GID_SCOPE_LINK;
	do
		gid_make(record->mgid,
			 (uint64_t)(0xff10 | record->scope) << 48 | (uint64_t)SIGNATURE_SA << 32 |
				 subnet >> 32,
			 subnet << 32 | ++sa->groups->last_chosen_mgid);
	while (groups_find(sa, record->mgid));
}

static enum sa_status check_mgid(struct join *join, struct member_record *record)
{
	const uint8_t *mgid = record->mgid;
	unsigned signature = mgid_signature(mgid);

	if (!gid_is_multicast(mgid) || mgid[1] >> 4 > 1)
		return refuse(join, SA_INVALID, "that is not a valid MGID");
	if (signature == SIGNATURE_SA && mgid_scope(mgid) == GID_SCOPE_LINK)
		return refuse(join, SA_INVALID, "only the SA may choose such an MGID");
	record->scope = mgid_scope(mgid);
	return signature == SIGNATURE_IPV4 || signature == SIGNATURE_IPV6
		       ? check_ipoib(join, record)
		       : SA_OK;
}

/* Turns the record asked for into that of a new group, which has no MLID yet. */
static enum sa_status design_group(struct join *join, struct member_record *record)
{
	struct sa *sa = join->sa;
	enum sa_status status;

	/* Linux probes so for each multicast address that it sends to. */
	if ((join->mask & MASK_TO_CREATE) != MASK_TO_CREATE) {
		log_limited(sa->log, &sa->warnings[WARNING_NO_GROUP], sa->now_us,
			    join->asked.join_state & JOIN_FULL ? LOG_LEVEL_INFO : LOG_LEVEL_VERBOSE,
			    "SA: %s cannot join group %s: it does not exist, and the request has "
			    "too few components to create it",
			    fabric_endpoint_label(sa->view->fabric, join->endpoint).text,
			    gid_format(join->asked.mgid).text);
		return SA_MISSING_COMPONENTS;
	}
	if (!(join->asked.join_state & JOIN_OWNING))
		return refuse(join, SA_INVALID,
			      "it does not exist, and only a full member creates");
	if (!groups_sl_is_safe(sa, join->asked.sl))
		return refuse(join, SA_INVALID, "multicast on SL %u could deadlock these routes",
			      join->asked.sl);

	record->mlid = 0;
	if (!gid_is_zero(record->mgid) && (status = check_mgid(join, record)))
		return status;
	return choose_values(join, record);
}

static enum sa_status check_port(const struct join *join, const struct member_record *group)
{
	const struct fabric *fabric = join->sa->view->fabric;
	const struct fabric_endpoint *endpoint = &fabric->endpoints[join->endpoint];

	if (!pkeys_lookup(&endpoint->pkeys, group->pkey) ||
	    !request_sees_partition(join->request, group->pkey))
		return refuse(join, SA_INVALID, "the port is not in the group's partition 0x%04x",
			      pkey_partition(group->pkey));
	if (port_mtu(fabric, join->endpoint) < group->mtu)
		return refuse(join, SA_INVALID,
			      "its link carries %u bytes, and the group's MTU is %u",
			      mtu_code_bytes(port_mtu(fabric, join->endpoint)),
			      mtu_code_bytes(group->mtu));
	if (port_mbps(fabric, join->endpoint) < sa_rate_mbps(group->rate))
		return refuse(join, SA_INVALID,
			      "its link runs at %g Gb/s (%ux %s), and the group's rate is %g Gb/s",
			      port_mbps(fabric, join->endpoint) / 1e3,
			      link_width_lanes(fabric->ports[endpoint->port].info.width_active),
			      link_speed_name(fabric_port_speed(fabric, endpoint->port)),
			      sa_rate_mbps(group->rate) / 1e3);
	return SA_OK;
}

static uint64_t requester_guid(const struct join *join)
{
	return join->sa->view->fabric->endpoints[join->request->endpoint].guid;
}

/* Whoever had the SA choose a group's MGID may manage its members, which touches no other group. */
static bool may_manage(const struct join *join, const struct group *group)
{
	const struct sa_request *request = join->request;
	bool is_private =
		group ? group->private_to == requester_guid(join) : gid_is_zero(join->asked.mgid);

	return (is_private && request_could_be_proxy(request, join->endpoint)) ||
	       request_may_act_for(request, join->endpoint);
}

static uint32_t payer_of(const struct join *join)
{
	return join->request->trusted ? join->endpoint : join->request->endpoint;
}

static bool has_room(const struct join *join, bool creates)
{
	const struct sa_request *request = join->request;
	struct sa *sa = join->sa;
	uint32_t held = sa_client_of(sa, payer_of(join))->groups_charged;

	if (!request_has_room(request, held, config_port_max_groups(sa_config(sa)),
			      "groups for a port",
			      "see sa_port_max_groups and sa_etm_max_num_mcgs") ||
	    !request_has_room(request, sa->counters.members, MEMBERS_MAX, "memberships in all",
			      "see `weft groups`"))
		return false;
	return !creates ||
	       (request_has_room(request, sa->counters.groups, GROUPS_MAX, "groups in all",
				 "see `weft groups`") &&
		(!config_port_max_groups(sa_config(sa)) ||
		 request_has_room(request, held, (groups_mlid_room(sa) + 1) / 2,
				  "groups for a port, which is half of the switches' MLIDs",
				  "sa_port_max_groups 0 lifts it")));
}

static enum sa_status create(struct join *join, struct group **group)
{
	struct member_record record = join->asked;
	enum sa_status status = design_group(join, &record);

	if (status || (status = check_port(join, &record)))
		return status;
	if (!has_room(join, true))
		return SA_NO_RESOURCES;
	if (gid_is_zero(record.mgid))
		choose_mgid(join, &record);
	*group = groups_create(join->sa, &record);
	if (!*group)
		return SA_NO_RESOURCES;
	if (gid_is_zero(join->asked.mgid))
		(*group)->private_to = requester_guid(join);
	return SA_OK;
}

static enum sa_status check_existing(const struct join *join, struct group *group)
{
	/* Hosts fill in the MLID, lifetime and scope from other groups, or leave them 0. */
	enum {
		COMPARED =
			MASK_TO_CREATE | MEMBER_MASK_MTU | MEMBER_MASK_RATE | MEMBER_MASK_HOP_LIMIT,
	};
	enum sa_status status = check_port(join, &group->record);
	const char *differing = group_mismatch(&group->record, &join->asked, join->mask & COMPARED);

	if (status)
		return status;
	if (differing && sa_config(join->sa)->mcgroup_join_validation)
		return refuse(join, SA_INVALID,
			      "the %s asked for is not the group's; see mcgroup_join_validation",
			      differing);
	if (!groups_find_member(join->sa, group, gid_guid(join->asked.port_gid)) &&
	    !has_room(join, false))
		return SA_NO_RESOURCES;
	return SA_OK;
}

static enum sa_status read_request(struct join *join, const struct sa_request *request)
{
	*join = (struct join){ .request = request,
			       .sa = request->sa,
			       .mask = request->header.mask };
	member_record_decode(&join->asked, request->data);
	if (!(join->mask & MEMBER_MASK_MGID))
		memset(join->asked.mgid, 0, GID_SIZE);
	if (!pkey_partition(join->asked.pkey))
		join->asked.pkey = PKEY_DEFAULT | PKEY_FULL;
	join->endpoint = sa_endpoint_of_gid(request->sa, join->asked.port_gid);

	if (sa_config(request->sa)->disable_multicast)
		return SA_INVALID;
	if (!request_has(request, MASK_TO_JOIN))
		return SA_MISSING_COMPONENTS;
	return join->endpoint == NO_INDEX ? SA_INVALID : SA_OK;
}

static void reply_membership(const struct join *join, const struct member *member,
			     unsigned join_state)
{
	struct member_record result = member->group->record;
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	memcpy(result.port_gid, join->asked.port_gid, GID_SIZE);
	result.join_state = join_state;
	result.proxy = member->proxy;
	member_record_encode(&result, record);
	sa_reply_record(join->request, record);
}

static enum sa_status admit(struct join *join, struct group **group)
{
	*group = groups_find(join->sa, join->asked.mgid);
	if (*group && (*group)->outdated && !(*group)->members.head) {
		groups_redefine(join->sa, (*group)->record.pkey);
		*group = groups_find(join->sa, join->asked.mgid);
	}
	if (!may_manage(join, *group))
		return SA_DENIED;
	if (!*group)
		return create(join, group);
	if (!join->asked.join_state)
		return refuse(join, SA_INVALID, "the request names no join state");
	return check_existing(join, *group);
}

void members_join(const struct sa_request *request)
{
	struct join join;
	struct group *group;
	enum sa_status status = read_request(&join, request);

	if (status || (status = admit(&join, &group))) {
		sa_reply_status(request, status);
		return;
	}

	uint64_t guid = gid_guid(join.asked.port_gid);
	struct member *member = groups_find_member(join.sa, group, guid);

	if (!member) {
		member = groups_add_member(join.sa, group, guid, join.endpoint, payer_of(&join));
		member->proxy = true;
	}
	member->proxy &= join.endpoint != request->endpoint;
	groups_set_join_state(join.sa, member, member->join_state | join.asked.join_state);
	reply_membership(&join, member, member->join_state);
}

void members_leave(const struct sa_request *request)
{
	struct join join;
	enum sa_status status = read_request(&join, request);
	struct group *group = status ? NULL : groups_find(join.sa, join.asked.mgid);
	struct member *member =
		group ? groups_find_member(join.sa, group, gid_guid(join.asked.port_gid)) : NULL;

	if (!status && !may_manage(&join, group))
		status = SA_DENIED;
	if (status || !member || !join.asked.join_state ||
	    join.asked.join_state & ~member->join_state) {
		sa_reply_status(request, status ? status : SA_INVALID);
		return;
	}

	/* What a port joined itself, no proxy may undo. */
	if (!member->proxy && join.endpoint != request->endpoint && !request->trusted) {
		sa_reply_status(request, SA_DENIED);
		return;
	}

	unsigned remaining = member->join_state & ~join.asked.join_state;

	reply_membership(&join, member, remaining);
	groups_set_join_state(join.sa, member, remaining);
}
