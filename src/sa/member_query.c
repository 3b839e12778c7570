#include "sa/member_query.h"

#include "sa/groups.h"

enum { MASK_OF_MEMBER = MEMBER_MASK_PORT_GID | MEMBER_MASK_JOIN_STATE | MEMBER_MASK_PROXY };

static bool is_wanted(const struct sa_table *table, const struct group *group)
{
	const struct member_record *wanted = table->plan;
	const struct sa_request *request = &table->request;

	return (!request_has(request, MEMBER_MASK_MGID) ||
		gid_equal(wanted->mgid, group->record.mgid)) &&
	       !group_mismatch(&group->record, wanted, request->header.mask) &&
	       request_sees_partition(request, group->record.pkey);
}

/* `member` is NULL for the group alone. */
static void offer(struct sa_table *table, const struct group *group, const struct member *member)
{
	const struct sa_request *request = &table->request;
	const struct member_record *wanted = table->plan;
	struct member_record result = group->record;
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (member && request_has(request, MEMBER_MASK_JOIN_STATE) &&
	    (member->join_state & wanted->join_state) != wanted->join_state)
		return;
	if (member && request_has(request, MEMBER_MASK_PROXY) && member->proxy != wanted->proxy)
		return;
	if (member && request->trusted) {
		gid_make(result.port_gid, sa_config(request->sa)->subnet_prefix, member->guid);
		result.join_state = member->join_state;
		result.proxy = member->proxy;
	}
	member_record_encode(&result, record);
	sa_table_add(table, record);
}

static void visit_group(struct sa_table *table, uint64_t slot)
{
	const struct group *group = slots_get(&table->request.sa->groups->slots, slot);

	if (!group || !is_wanted(table, group))
		return;
	if (!table->request.trusted ||
	    (!group->members.head && !(table->request.header.mask & MASK_OF_MEMBER))) {
		offer(table, group, NULL);
		return;
	}
	for (GList *link = group->members.head; link && !table->status; link = link->next)
		offer(table, group, link->data);
}

static void visit_endpoint(struct sa_table *table, uint64_t endpoint)
{
	const struct member_record *wanted = table->plan;
	const struct sa_client *client = sa_client_find(table->request.sa, endpoint);

	for (GList *link = client ? client->memberships.head : NULL; link; link = link->next) {
		const struct member *member = link->data;

		table->work++;
		if (member->guid == gid_guid(wanted->port_gid) && is_wanted(table, member->group))
			offer(table, member->group, member);
	}
}

void members_query(const struct sa_request *request)
{
	struct sa *sa = request->sa;
	struct member_record *wanted = g_new(struct member_record, 1);
	struct sa_table *table =
		sa_table_new(request, 0, visit_group, sa->groups->slots.items->len);

	member_record_decode(wanted, request->data);
	table->plan = wanted;
	if (request_has(request, MEMBER_MASK_PORT_GID)) {
		uint32_t endpoint = sa_endpoint_of_gid(sa, wanted->port_gid);

		/* Which groups answer to a PortGID tells who their members are. */
		table->step = visit_endpoint;
		table->next = endpoint;
		table->end = endpoint != NO_INDEX && request_speaks_for(request, endpoint)
				     ? endpoint + 1
				     : 0;
	} else if (request_has(request, MEMBER_MASK_MGID)) {
		const struct group *group = groups_find(sa, wanted->mgid);

		table->next = group ? group->slot : 0;
		table->end = group ? group->slot + 1 : 0;
	}
	sa_table_answer(table);
}
