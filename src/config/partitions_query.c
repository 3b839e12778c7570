/* Answers what one port is granted, and what a reload changed in the partitions. */
#include "base/guid_map.h"
#include "base/rng.h"
#include "config/partitions.h"
#include "config/words.h"

enum { CHANGES_SHOWN = 40 };

struct cursor {
	const struct partition_grant *grants;
	unsigned next, end;
};

static struct cursor cursor_over(const GArray *array, unsigned first, unsigned end)
{
	return (struct cursor){ (const void *)array->data, first, end };
}

static struct cursor grants_by_guid(const struct partitions *partitions, uint64_t guid)
{
	const GArray *array = partitions->by_guid;
	unsigned first = MIN(guid_map_get(partitions->first_by_guid, guid), array->len);
	unsigned end = first;

	while (end < array->len && g_array_index(array, struct partition_grant, end).guid == guid)
		end++;
	return cursor_over(array, first, end);
}

/* Takes the grant of the lowest rank; of several for one partition, the earliest first. */
static const struct partition_grant *take_next(struct cursor *cursors, unsigned count)
{
	struct cursor *best = NULL;
	uint64_t best_place = UINT64_MAX;

	for (struct cursor *cursor = cursors; cursor < cursors + count; cursor++) {
		if (cursor->next == cursor->end)
			continue;

		const struct partition_grant *grant = &cursor->grants[cursor->next];
		uint64_t place = (uint64_t)partition_rank(grant->pkey) << 32 | grant->order;

		if (place < best_place) {
			best_place = place;
			best = cursor;
		}
	}
	return best ? &best->grants[best->next++] : NULL;
}

void partitions_of_port(const struct partitions *partitions, const struct policy_port *port,
			GArray *grants)
{
	bool known_type = port->type >= NODE_ADAPTER && port->type <= NODE_GUEST;
	const GArray *by_type = partitions->by_type[known_type ? port->type : NODE_ADAPTER];
	struct cursor cursors[] = {
		cursor_over(by_type, 0, by_type->len),
		cursor_over(partitions->by_self, 0, port->is_sm ? partitions->by_self->len : 0),
		grants_by_guid(partitions, port->guid),
	};
	unsigned count = 0;

	g_array_set_size(grants, by_type->len + cursors[1].end + cursors[2].end - cursors[2].next);

	struct partition_grant *result = (void *)grants->data;

	for (const struct partition_grant *grant;
	     (grant = take_next(cursors, G_N_ELEMENTS(cursors)));) {
		if (count && result[count - 1].pkey == grant->pkey)
			count--;
		result[count++] = *grant;
	}

	/* Limited members can reach the SA only if its port is a full one. */
	INVARIANT(count && result[count - 1].pkey == PKEY_DEFAULT);
	if (port->is_sm && result[count - 1].membership == MEMBER_LIMITED)
		result[count - 1].membership = MEMBER_FULL;
	g_array_set_size(grants, count);
}

bool partitions_default_is_open(const struct partitions *partitions)
{
	const GArray *grants = partitions->by_type[NODE_ADAPTER];

	return g_array_index(grants, struct partition_grant, grants->len - 1).membership !=
	       MEMBER_LIMITED;
}

static int compare_ranks(const void *first, const void *second)
{
	const struct partition_grant *a = first, *b = second;

	return (int)partition_rank(a->pkey) - (int)partition_rank(b->pkey);
}

void partitions_add_tenants(const struct partitions *partitions, const struct tenants *tenants,
			    uint64_t guid, GArray *grants)
{
	unsigned from_file = grants->len;
	uint64_t latest_us = 0;
	uint32_t order = UINT32_MAX / 2; /* after every mention in the file */

	for (const struct tenant_member *member = tenants_next_of_port(tenants, guid, 0); member;
	     member = tenants_next_of_port(tenants, guid, member->pkey)) {
		if (partitions_find(partitions, member->pkey))
			continue;

		struct partition_grant grant = { guid, order++, member->pkey,
						 member->limited ? MEMBER_LIMITED : MEMBER_FULL,
						 member->index0 && member->time_us >= latest_us };

		if (grant.index0)
			latest_us = member->time_us;
		g_array_append_val(grants, grant);
	}
	if (grants->len > from_file)
		g_array_sort(grants, compare_ranks);
}

/* Stands for a partition's members, whatever their order and spelling in the file. */
struct digest {
	uint64_t members;
	unsigned listed;
	uint32_t keyword_order[NODE_GUEST + 1];
};

static uint64_t grant_hash(const struct partition_grant *grant, uint64_t kind)
{
	return rng_mix(rng_mix(grant->guid) ^ (kind << 8 | grant->membership << 1 | grant->index0));
}

/* `slot` is a node type, 0 for SELF, or beyond both for GUIDs. */
static void digest_grants(struct digest *digests, const GArray *grants, unsigned slot)
{
	for (unsigned i = 0; i < grants->len; i++) {
		const struct partition_grant *grant =
			&g_array_index(grants, struct partition_grant, i);
		struct digest *digest = &digests[grant->pkey];
		uint64_t kind = slot;

		if (slot <= NODE_GUEST)
			digest->keyword_order[slot] = grant->order;
		else
			digest->listed++;
		for (unsigned other = 0; other <= NODE_GUEST; other++)
			kind = kind << 1 | (digest->keyword_order[other] > grant->order);
		digest->members += grant_hash(grant, kind);
	}
}

/* Indexed by P_Key. */
static struct digest *digest_partitions(const struct partitions *partitions)
{
	struct digest *digests = g_new0(struct digest, PKEY_DEFAULT + 1);

	for (unsigned type = NODE_ADAPTER; type <= NODE_GUEST; type++)
		digest_grants(digests, partitions->by_type[type], type);
	digest_grants(digests, partitions->by_self, 0);
	digest_grants(digests, partitions->by_guid, NODE_GUEST + 1);
	return digests;
}

static bool same_groups(const GArray *first, const GArray *second)
{
	for (unsigned i = 0; i < MIN(first->len, second->len); i++) {
		const struct partition_group *a = &g_array_index(first, struct partition_group, i);
		const struct partition_group *b = &g_array_index(second, struct partition_group, i);

		if (memcmp(a->mgid, b->mgid, sizeof(a->mgid)) != 0 || a->qkey != b->qkey ||
		    a->flow_label != b->flow_label || a->mtu != b->mtu || a->rate != b->rate ||
		    a->sl != b->sl || a->tclass != b->tclass)
			return false;
	}
	return first->len == second->len;
}

/* Each part starts with ", ". */
static void describe(GString *text, const struct partition *was, const struct partition *is,
		     const struct digest *before, const struct digest *after)
{
	if (!was || !is) {
		g_string_append(text, is ? ", added" : ", removed");
		return;
	}
	if (strcmp(was->name, is->name) != 0)
		g_string_append_printf(text, ", renamed from '%s'", was->name);
	if (before->members != after->members)
		g_string_append(text, ", members changed");
	if (before->listed != after->listed)
		g_string_append_printf(text, " (listed ports %u -> %u)", before->listed,
				       after->listed);
	if (was->sl != is->sl)
		g_string_append_printf(text, ", SL %u -> %u", was->sl, is->sl);
	if (!same_groups(was->groups, is->groups))
		g_string_append(text, ", multicast groups changed");
}

void partitions_describe_changes(const struct partitions *before, const struct partitions *after,
				 GPtrArray *changes)
{
	g_autofree struct digest *old_digests = digest_partitions(before);
	g_autofree struct digest *new_digests = digest_partitions(after);
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned count = 0;

	for (unsigned pkey = 1; pkey <= PKEY_DEFAULT; pkey++) {
		const struct partition *was = partitions_find(before, pkey);
		const struct partition *is = partitions_find(after, pkey);

		if (!was && !is)
			continue;
		g_string_truncate(text, 0);
		describe(text, was, is, &old_digests[pkey], &new_digests[pkey]);
		if (text->len && count++ < CHANGES_SHOWN)
			notices_add(changes, "partition '%s' (0x%04x): %s", (is ? is : was)->name,
				    pkey, text->str + strlen(", "));
	}
	if (count > CHANGES_SHOWN)
		notices_add(changes, "%u more partitions changed", count - CHANGES_SHOWN);
}
