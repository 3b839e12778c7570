#include "sa/group_policy.h"

#include "plan/pkeys.h"
#include "sa/values.h"

static const struct finding_kind group_outdated = {
	"group_outdated", SEVERITY_WARNING,
	"It applies when the last member leaves; restart weftd to make all members join again now"
};

bool groups_sl_is_safe(const struct sa *sa, unsigned sl)
{
	const struct routes *routes = sa->view->routes;

	return !routes || routes_multicast_sls(routes) & BIT(sl);
}

static struct member_record predefined_record(const struct sa *sa, uint16_t pkey,
					      const struct partition_group *defined)
{
	const struct config *config = sa_config(sa);
	struct member_record record = {
		.q_key = defined->qkey,
		.mtu = defined->mtu,
		.traffic_class = defined->tclass,
		.pkey = pkey | PKEY_FULL,
		.rate = defined->rate,
		.life = config->subnet_timeout,
		.sl = groups_sl_is_safe(sa, defined->sl) ? defined->sl : 0,
		.flow_label = defined->flow_label,
		.scope = defined->scope,
	};

	memcpy(record.mgid, defined->mgid, GID_SIZE);
	return record;
}

/* Members hold the old values, and nothing can tell them new ones; so a group in use keeps them. */
static void define_group(struct sa *sa, struct member_record record)
{
	enum {
		DEFINED = MEMBER_MASK_Q_KEY | MEMBER_MASK_MTU | MEMBER_MASK_TRAFFIC_CLASS |
			  MEMBER_MASK_PKEY | MEMBER_MASK_RATE | MEMBER_MASK_SL |
			  MEMBER_MASK_FLOW_LABEL,
	};
	struct group *group = groups_find(sa, record.mgid);

	record.mtu_selector = record.rate_selector = SELECT_EXACTLY;

	const char *changed = group ? group_mismatch(&group->record, &record, DEFINED) : NULL;

	if (changed && (!group->members.head || pkey_partition(group->record.pkey ^ record.pkey))) {
		record.mlid = group->record.mlid;
		groups_delete(sa, group);
		group = NULL;
	}
	if (!group)
		group = groups_create(sa, &record);
	if (group) {
		group->predefined = true;
		group->outdated = group->members.head ? changed : NULL;
		sa->groups->outdated_changed |= group->outdated != NULL;
	}
}

void groups_report_outdated(struct sa *sa)
{
	const struct slots *slots = &sa->groups->slots;
	const struct group *example = NULL;
	unsigned count = 0;

	if (!sa->groups->outdated_changed)
		return;
	sa->groups->outdated_changed = false;
	for (guint slot = 0; slot < slots->items->len; slot++) {
		const struct group *group = slots_get(slots, slot);

		if (group && group->outdated && group->members.head && !count++)
			example = group;
	}
	if (example)
		findings_raise(
			sa->findings, &group_outdated, NO_INDEX, sa->now_us,
			"multicast groups in use that are not as the policy says: %u, such as %s, "
			"which keeps its %s",
			count, gid_format(example->record.mgid).text, example->outdated);
	else
		findings_close(sa->findings, &group_outdated, NO_INDEX);
}

static void define_partition_groups(struct sa *sa, const struct partition *partition)
{
	for (guint i = 0; i < partition->groups->len; i++)
		define_group(sa, predefined_record(sa, partition->pkey,
						   &g_array_index(partition->groups,
								  struct partition_group, i)));
}

void groups_redefine(struct sa *sa, uint16_t pkey)
{
	const struct partition *partition = settings_find_partition(sa->view->settings, pkey);

	if (partition)
		define_partition_groups(sa, partition);
}

static bool is_granted(const struct sa *sa, uint32_t endpoint, uint16_t pkey)
{
	const struct fabric *fabric = sa->view->fabric;
	struct pkey_set set = { 0 };

	pkeys_granted(sa->view->settings, fabric->endpoints[endpoint].guid,
		      fabric_endpoint_type(fabric, endpoint),
		      endpoint == fabric->ports[sa->view->own_port].endpoint, &set);

	bool granted =
		pkey_set_has(&set, pkey | PKEY_FULL) || pkey_set_has(&set, pkey & PKEY_DEFAULT);

	pkey_set_clear(&set);
	return granted;
}

/* A key that moves to another block of the table is missing between the two Sets. */
static bool may_stay(const struct sa *sa, const struct group *group, uint32_t endpoint)
{
	const struct fabric *fabric = sa->view->fabric;

	return endpoint_is_addressed(sa, endpoint) &&
	       (pkeys_lookup(&fabric->endpoints[endpoint].pkeys, group->record.pkey) ||
		is_granted(sa, endpoint, group->record.pkey));
}

/* IPoIB cannot create its broadcast group, so one that came with inherited keys has to stay. */
static bool is_inherited(const struct sa *sa, const struct group *group)
{
	static const uint8_t ipv4[] = { 0x40, 0x1b };
	static const uint8_t broadcast[] = { 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff };
	const uint8_t *mgid = group->record.mgid;

	return sa->view->keys_inherited && memcmp(mgid + 2, ipv4, sizeof(ipv4)) == 0 &&
	       memcmp(mgid + GID_SIZE - sizeof(broadcast), broadcast, sizeof(broadcast)) == 0;
}

/* Leaves the group itself, even without members. */
static void expel_outsiders(struct sa *sa, struct group *group)
{
	group->predefined = true;
	for (GList *link = group->members.head, *next; link; link = next) {
		struct member *member = link->data;

		next = link->next;
		if (!may_stay(sa, group, member->endpoint))
			groups_remove_member(sa, member);
	}
	group->predefined = is_inherited(sa, group);
	sa->groups->outdated_changed |= group->outdated != NULL;
	group->outdated = NULL;
}

void groups_follow_policy(struct sa *sa)
{
	const struct slots *slots = &sa->groups->slots;
	const GArray *partitions = sa->view->settings->policy->partitions->list;
	const struct tenants *tenants = sa->view->settings->tenants;
	bool disabled = sa_config(sa)->disable_multicast;

	sa->groups->floor_known = false;
	for (guint slot = 0; slot < slots->items->len; slot++)
		if (slots_get(slots, slot))
			expel_outsiders(sa, slots_get(slots, slot));

	/* The default partition is the last, and by custom has the first MLID. */
	for (guint i = 0; !disabled && i < partitions->len; i++)
		define_partition_groups(sa, &g_array_index(partitions, struct partition,
							   (i ? i : partitions->len) - 1));
	for (const struct tenant *tenant = tenants_next(tenants, 0); tenant && !disabled;
	     tenant = tenants_next(tenants, tenant->pkey))
		groups_redefine(sa, tenant->pkey);

	for (guint slot = 0; slot < slots->items->len; slot++) {
		struct group *group = slots_get(slots, slot);

		if (group && (disabled || (!group->predefined && !group->owner_count)))
			groups_delete(sa, group);
	}
}

void groups_follow_partition(struct sa *sa, uint16_t pkey)
{
	const GQueue *groups = groups_of_partition(sa, pkey);

	for (GList *link = groups ? groups->head : NULL; link; link = link->next)
		((struct group *)link->data)->predefined = is_inherited(sa, link->data);
	if (!sa_config(sa)->disable_multicast)
		groups_redefine(sa, pkey);
	for (GList *link = groups ? groups->head : NULL; link;) {
		struct group *group = link->data;

		link = link->next;
		if (!group->predefined && !group->owner_count)
			groups_delete(sa, group);
	}
}

void groups_expel(struct sa *sa, uint32_t endpoint)
{
	const struct sa_client *client = sa_client_find(sa, endpoint);

	/* Ending a membership can end one of an alias with its group, so start over after each. */
	for (GList *link = client ? client->memberships.head : NULL; link;) {
		struct member *member = link->data;

		link = link->next;
		if (!may_stay(sa, member->group, endpoint)) {
			groups_remove_member(sa, member);
			link = client->memberships.head;
		}
	}
}

void groups_end_unsafe(struct sa *sa, GArray *ports)
{
	bool ended = false;

	for (guint slot = 0; slot < sa->groups->slots.items->len; slot++) {
		struct group *group = slots_get(&sa->groups->slots, slot);

		if (!group || (groups_sl_is_safe(sa, group->record.sl) && !group->superseded))
			continue;
		if (group->superseded)
			log_limited(sa->log, &sa->warnings[WARNING_POLICY], sa->now_us,
				    LOG_LEVEL_INFO,
				    "SA: group %s is made anew as this manager's policy says; its "
				    "members "
				    "are asked to join again",
				    gid_format(group->record.mgid).text);
		else
			log_limited(sa->log, &sa->warnings[WARNING_POLICY], sa->now_us,
				    LOG_LEVEL_INFO,
				    "SA: group %s could deadlock on SL %u with the routes of %s; "
				    "its members "
				    "are asked to join again",
				    gid_format(group->record.mgid).text, group->record.sl,
				    sa->view->routes->engine);
		for (GList *link = group->members.head; link; link = link->next)
			g_array_append_val(
				ports,
				sa->view->fabric->endpoints[((struct member *)link->data)->endpoint]
					.port);
		groups_delete(sa, group);
		ended = true;
	}
	if (ended)
		groups_follow_policy(sa);
}

void groups_drop_empty(struct sa *sa)
{
	for (guint slot = 0; slot < sa->groups->slots.items->len; slot++) {
		struct group *group = slots_get(&sa->groups->slots, slot);

		if (group && !group->members.head)
			groups_delete(sa, group);
	}
}

static bool adopt_member(struct sa *sa, struct group *group, const struct registered_member *listed)
{
	uint64_t guid = gid_guid(listed->gid);
	uint32_t endpoint = sa_endpoint_of_guid(sa, guid);
	struct member *member = groups_find_member(sa, group, guid);

	if (!listed->join_state || !may_stay(sa, group, endpoint) ||
	    sa->counters.members >= MEMBERS_MAX)
		return false;
	if (!member) {
		member = groups_add_member(sa, group, guid, endpoint, endpoint);
		member->proxy = listed->proxy;
	}
	groups_set_join_state(sa, member, member->join_state | listed->join_state);
	return true;
}

static struct group *adopt_group(struct sa *sa, const struct member_record *record)
{
	struct group *group = groups_find(sa, record->mgid);
	struct member_record adopted = *record;

	if (group)
		return group;
	if (!gid_is_multicast(record->mgid) || !sa_rate_mbps(record->rate) ||
	    record->mtu < MTU_256 || record->mtu > MTU_4096 || sa->counters.groups >= GROUPS_MAX)
		return NULL;
	if (!pkey_partition(adopted.pkey))
		adopted.pkey = PKEY_DEFAULT | PKEY_FULL;
	return groups_create(sa, &adopted);
}

/* Hosts still use the old MLIDs, so the predefined groups make way and are then made again. */
unsigned groups_adopt(struct sa *sa, const struct registrations *registrations)
{
	unsigned left_out = 0;

	groups_drop_empty(sa);
	for (guint g = 0; g < registrations->groups->len; g++) {
		const struct registered_group *listed =
			&g_array_index(registrations->groups, struct registered_group, g);
		struct group *group = adopt_group(sa, &listed->record);

		left_out += !group;
		for (uint32_t m = 0; group && m < listed->member_count; m++)
			left_out += !adopt_member(sa, group,
						  &g_array_index(registrations->members,
								 struct registered_member,
								 listed->first_member + m));
	}
	groups_follow_policy(sa);

	/* A manager that starts on a new policy applies it, unless it keeps a former master's keys.
	 */
	for (guint slot = 0; slot < sa->groups->slots.items->len; slot++) {
		struct group *group = slots_get(&sa->groups->slots, slot);

		if (group)
			group->superseded = group->outdated && !sa->view->keys_inherited;
	}
	return left_out;
}
