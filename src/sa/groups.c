#include "sa/groups.h"

#include "base/guid_map.h"
#include "base/rng.h"
#include "sa/reports.h"
#include "sa/values.h"

static const struct finding_kind mlids_exhausted = {
	"mlids_exhausted", SEVERITY_WARNING,
	"See `weft groups`. With IPv6, consolidate_ipv6_snm_req saves one MLID for each host"
};

static guint hash_mgid(gconstpointer mgid)
{
	return (guint)rng_mix(rng_mix(gid_prefix(mgid)) ^ gid_guid(mgid));
}

static gboolean mgids_equal(gconstpointer a, gconstpointer b)
{
	return gid_equal(a, b);
}

static guint hash_member(gconstpointer data)
{
	const struct member *member = data;

	return (guint)rng_mix(rng_mix(member->guid) + member->group->slot);
}

static gboolean members_equal(gconstpointer first, gconstpointer second)
{
	const struct member *a = first, *b = second;

	return a->group == b->group && a->guid == b->guid;
}

struct groups *groups_new(void)
{
	struct groups *groups = g_new0(struct groups, 1);

	slots_init(&groups->slots);
	groups->by_mgid = g_hash_table_new(hash_mgid, mgids_equal);
	groups->members = g_hash_table_new_full(hash_member, members_equal, g_free, NULL);
	groups->by_partition = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	groups->shared_mlids = guid_map_new();
	return groups;
}

void groups_free(struct groups *groups)
{
	g_hash_table_unref(groups->members);
	g_hash_table_unref(groups->by_mgid);
	g_hash_table_unref(groups->by_partition);
	g_hash_table_unref(groups->shared_mlids);
	g_queue_clear(&groups->changed_mlids);
	slots_clear(&groups->slots);
	g_free(groups);
}

struct group *groups_find(const struct sa *sa, const uint8_t *mgid)
{
	return g_hash_table_lookup(sa->groups->by_mgid, mgid);
}

struct member *groups_find_member(const struct sa *sa, struct group *group, uint64_t guid)
{
	return g_hash_table_lookup(sa->groups->members,
				   &(struct member){ .group = group, .guid = guid });
}

GQueue *groups_of_partition(const struct sa *sa, uint16_t pkey)
{
	return g_hash_table_lookup(sa->groups->by_partition,
				   GUINT_TO_POINTER(pkey_partition(pkey)));
}

static void mark_changed(struct groups *groups, uint16_t mlid)
{
	if (!groups->changed[mlid - LID_MULTICAST_MIN])
		g_queue_push_tail(&groups->changed_mlids, GUINT_TO_POINTER(mlid));
	groups->changed[mlid - LID_MULTICAST_MIN] = true;
}

uint16_t groups_highest_mlid(const struct sa *sa)
{
	return sa->groups->free_from ? LID_MULTICAST_MIN + sa->groups->free_from - 1 : 0;
}

unsigned groups_mlid_room(const struct sa *sa)
{
	unsigned top = MIN(sa->view->mlid_top, LID_MULTICAST_MAX);

	return top < LID_MULTICAST_MIN ? 0 : top - LID_MULTICAST_MIN + 1;
}

/* IPv6 has a solicited-node group for each address: ff1S:601b:PKEY::1:ffXX:XXXX. */
static bool is_solicited_node(const uint8_t *mgid)
{
	return (gid_prefix(mgid) & UINT64_C(0xfff0ffff0000ffff)) == UINT64_C(0xff10601b00000000) &&
	       gid_guid(mgid) >> 24 == 0x1ff;
}

/* An index, which is past the room if none is left. */
static unsigned choose_mlid(struct sa *sa, const struct member_record *record)
{
	struct groups *groups = sa->groups;
	unsigned wanted = record->mlid - LID_MULTICAST_MIN;

	if (wanted < groups_mlid_room(sa) && !groups->by_mlid[wanted].head)
		return wanted;
	if (is_solicited_node(record->mgid)) {
		uint32_t shared = guid_map_get(groups->shared_mlids, gid_prefix(record->mgid));

		if (shared != NO_INDEX &&
		    (sa_config(sa)->consolidate_ipv6_snm_req || shared == wanted))
			return shared;
	}
	while (groups->used_below < MLID_COUNT && groups->by_mlid[groups->used_below].head)
		groups->used_below++;
	return groups->used_below;
}

struct group *groups_create(struct sa *sa, const struct member_record *record)
{
	struct groups *groups = sa->groups;
	unsigned index = choose_mlid(sa, record);

	if (index >= groups_mlid_room(sa)) {
		sa->counters.limits_reached++;
		findings_raise(sa->findings, &mlids_exhausted, NO_INDEX, sa->now_us,
			       "all %u multicast LIDs that the switches can forward are in use, so "
			       "new groups are refused",
			       groups_mlid_room(sa));
		return NULL;
	}

	struct group *group = g_new0(struct group, 1);
	struct member_record *kept = &group->record;

	*kept = *record;
	memset(kept->port_gid, 0, GID_SIZE);
	kept->mlid = LID_MULTICAST_MIN + index;
	kept->mtu_selector = kept->rate_selector = kept->life_selector = SELECT_EXACTLY;
	kept->join_state = kept->proxy = 0;
	group->slot = slots_add(&groups->slots, group);
	group->mlid_link.data = group->partition_link.data = group;
	if (!groups_of_partition(sa, kept->pkey))
		g_hash_table_insert(groups->by_partition,
				    GUINT_TO_POINTER(pkey_partition(kept->pkey)),
				    g_new0(GQueue, 1));
	g_queue_push_tail_link(groups_of_partition(sa, kept->pkey), &group->partition_link);

	sa->counters.mlids += !groups->by_mlid[index].head;
	g_queue_push_tail_link(&groups->by_mlid[index], &group->mlid_link);
	g_hash_table_insert(groups->by_mgid, kept->mgid, group);
	if (is_solicited_node(kept->mgid))
		guid_map_set(groups->shared_mlids, gid_prefix(kept->mgid), index);
	groups->free_from = MAX(groups->free_from, index + 1);
	mark_changed(groups, kept->mlid);
	sa->counters.groups++;
	sa->change_count++;
	reports_publish_group(sa, TRAP_GROUP_CREATED, kept);
	return group;
}

static void unlink_member(struct sa *sa, struct member *member)
{
	g_queue_unlink(&member->group->members, &member->group_link);
	g_queue_unlink(&sa_client_find(sa, member->endpoint)->memberships, &member->client_link);
	sa_client_find(sa, member->payer)->groups_charged--;
	sa->counters.members--;
	sa->groups->outdated_changed |= member->group->outdated && !member->group->members.head;
	g_hash_table_remove(sa->groups->members, member);
}

static void release_mlid(struct sa *sa, const struct group *group, unsigned index)
{
	struct groups *groups = sa->groups;

	if (guid_map_get(groups->shared_mlids, gid_prefix(group->record.mgid)) == index)
		guid_map_remove(groups->shared_mlids, gid_prefix(group->record.mgid));
	groups->used_below = MIN(groups->used_below, index);
	while (groups->free_from && !groups->by_mlid[groups->free_from - 1].head)
		groups->free_from--;

	/* With a margin, so that a subnet at the limit does not log each group's end. */
	if (--sa->counters.mlids <= groups_mlid_room(sa) * 9 / 10)
		findings_close(sa->findings, &mlids_exhausted, NO_INDEX);
}

void groups_delete(struct sa *sa, struct group *group)
{
	struct groups *groups = sa->groups;
	unsigned index = group->record.mlid - LID_MULTICAST_MIN;

	while (group->members.head)
		unlink_member(sa, group->members.head->data);
	reports_publish_group(sa, TRAP_GROUP_DELETED, &group->record);
	mark_changed(groups, group->record.mlid);
	g_hash_table_remove(groups->by_mgid, group->record.mgid);
	g_queue_unlink(groups_of_partition(sa, group->record.pkey), &group->partition_link);
	g_queue_unlink(&groups->by_mlid[index], &group->mlid_link);
	if (!groups->by_mlid[index].head)
		release_mlid(sa, group, index);
	sa->counters.groups--;
	sa->change_count++;
	slots_remove(&groups->slots, group->slot);
}

struct member *groups_add_member(struct sa *sa, struct group *group, uint64_t guid,
				 uint32_t endpoint, uint32_t payer)
{
	struct member *member = g_new(struct member, 1);

	*member = (struct member){ .group = group,
				   .guid = guid,
				   .endpoint = endpoint,
				   .payer = payer,
				   .group_link.data = member,
				   .client_link.data = member };
	sa_client_of(sa, payer)->groups_charged++;
	g_queue_push_tail_link(&sa_client_of(sa, endpoint)->memberships, &member->client_link);
	g_queue_push_tail_link(&group->members, &member->group_link);
	g_hash_table_add(sa->groups->members, member);
	sa->counters.members++;
	return member;
}

void groups_set_join_state(struct sa *sa, struct member *member, unsigned join_state)
{
	struct group *group = member->group;
	unsigned before = member->join_state;

	if (join_state == before)
		return;
	member->join_state = join_state;
	group->owner_count += !!(join_state & JOIN_OWNING) - !!(before & JOIN_OWNING);
	sa->change_count++;
	if (!before || !join_state ||
	    join_state_receives(before) != join_state_receives(join_state))
		mark_changed(sa->groups, group->record.mlid);
	if (!join_state)
		unlink_member(sa, member);
	if (before & JOIN_OWNING && !group->owner_count && !group->predefined)
		groups_delete(sa, group);
}

void groups_remove_member(struct sa *sa, struct member *member)
{
	groups_set_join_state(sa, member, 0);
}

static void list_group(const struct sa *sa, const struct group *group,
		       struct registrations *registrations)
{
	struct registered_group listed = { group->record, group->predefined,
					   registrations->members->len, group->members.length };

	g_array_append_val(registrations->groups, listed);
	for (GList *link = group->members.head; link; link = link->next) {
		const struct member *member = link->data;
		struct registered_member entry = {
			.port_guid = sa_client_find(sa, member->endpoint)->guid,
			.join_state = member->join_state,
			.proxy = member->proxy
		};

		gid_make(entry.gid, sa_config(sa)->subnet_prefix, member->guid);
		g_array_append_val(registrations->members, entry);
	}
}

void groups_list(const struct sa *sa, struct registrations *registrations)
{
	for (unsigned index = 0; index < sa->groups->free_from; index++)
		for (GList *link = sa->groups->by_mlid[index].head; link; link = link->next)
			list_group(sa, link->data, registrations);
}

const char *group_mismatch(const struct member_record *group, const struct member_record *wanted,
			   uint64_t mask)
{
	const struct {
		const char *name;
		uint64_t components;
		unsigned selector;
		int64_t wanted, held;
	} checks[] = {
		{ "MLID", MEMBER_MASK_MLID, SELECT_EXACTLY, wanted->mlid, group->mlid },
		{ "Q_Key", MEMBER_MASK_Q_KEY, SELECT_EXACTLY, wanted->q_key, group->q_key },
		{ "P_Key", MEMBER_MASK_PKEY, SELECT_EXACTLY, pkey_partition(wanted->pkey),
		  pkey_partition(group->pkey) },
		{ "MTU", MEMBER_MASK_MTU, wanted->mtu_selector, wanted->mtu, group->mtu },
		{ "rate", MEMBER_MASK_RATE, wanted->rate_selector, sa_rate_mbps(wanted->rate),
		  sa_rate_mbps(group->rate) },
		{ "lifetime", MEMBER_MASK_LIFE, wanted->life_selector, wanted->life, group->life },
		{ "SL", MEMBER_MASK_SL, SELECT_EXACTLY, wanted->sl, group->sl },
		{ "traffic class", MEMBER_MASK_TRAFFIC_CLASS, SELECT_EXACTLY, wanted->traffic_class,
		  group->traffic_class },
		{ "flow label", MEMBER_MASK_FLOW_LABEL, SELECT_EXACTLY, wanted->flow_label,
		  group->flow_label },
		{ "hop limit", MEMBER_MASK_HOP_LIMIT, SELECT_EXACTLY, wanted->hop_limit,
		  group->hop_limit },
		{ "scope", MEMBER_MASK_SCOPE, SELECT_EXACTLY, wanted->scope, group->scope },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
		if (!selection_allows(selection_of(mask, checks[i].components, checks[i].selector,
						   checks[i].wanted),
				      checks[i].held))
			return checks[i].name;
	return NULL;
}
