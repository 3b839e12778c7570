/* Merges the definitions of partitions.conf into partitions, groups and grants. */
#include "config/partitions.h"
#include "base/guid_map.h"
#include "config/partitions_syntax.h"
#include "config/words.h"

enum {
	GROUPS_MAX = 16383, /* as many as there are multicast LIDs */
	NOTICES_MAX = 20,
};

static const uint8_t broadcast_mgid[16] = PARTITION_BROADCAST_MGID;

struct builder {
	struct partitions *result;
	const char *file;
	bool qos;
	GPtrArray *notices;
	unsigned notice_count, warning_count;
	GHashTable *first_named; /* from a P_Key to the first definition that gives it a name */
	GHashTable *index_by_pkey, *pkey_by_name, *groups_by_mgid;
	bool taken[PKEY_DEFAULT + 1];
	uint16_t last_generated;
	uint32_t order;
};

/* The array for the next notice, or NULL once there have been enough. */
static GPtrArray *notices_of(struct builder *builder)
{
	return builder->notice_count++ < NOTICES_MAX ? builder->notices : NULL;
}

static GPtrArray *warnings_of(struct builder *builder)
{
	return builder->warning_count++ < NOTICES_MAX ? builder->result->warnings : NULL;
}

/* As under OpenSM, a partition is known only by the first name that it was given. */
static struct partition *partition_for(struct builder *builder, uint16_t pkey, const char *name)
{
	GArray *list = builder->result->list;
	uint32_t index = guid_map_get(builder->index_by_pkey, pkey);

	if (index == NO_INDEX) {
		struct partition partition = {
			.name = g_strdup(name),
			.pkey = pkey,
			.groups = g_array_new(FALSE, FALSE, sizeof(struct partition_group)),
		};

		index = list->len;
		guid_map_set(builder->index_by_pkey, pkey, index);
		g_array_append_val(list, partition);
		if (*name && !g_hash_table_contains(builder->pkey_by_name, name))
			g_hash_table_insert(builder->pkey_by_name, g_strdup(name),
					    GUINT_TO_POINTER(pkey));
	}
	return &g_array_index(list, struct partition, index);
}

/* 0 if all are taken. A generated key avoids those further down too, lest two tenants merge. */
static uint16_t pkey_for(struct builder *builder, const struct definition *definition)
{
	gpointer named = g_hash_table_lookup(builder->pkey_by_name, definition->name);

	if (definition->pkey)
		return definition->pkey;
	if (named)
		return GPOINTER_TO_UINT(named);
	while (++builder->last_generated < PKEY_DEFAULT) {
		if (builder->taken[builder->last_generated])
			continue;
		notices_add(notices_of(builder),
			    "%s:%u: partition '%s' gets P_Key 0x%04x, which may change when the "
			    "file does; write the key there to keep it",
			    builder->file, definition->line, definition->name,
			    builder->last_generated);
		return builder->last_generated;
	}
	return 0;
}

static void add_member(struct builder *builder, const struct written_member *member, uint16_t pkey,
		       bool index0)
{
	struct partitions *result = builder->result;
	struct partition_grant grant = { member->guid, builder->order++, pkey, member->membership,
					 index0 };

	result->has_both |= member->membership == MEMBER_BOTH;
	if (!member->ports)
		g_array_append_val(result->by_guid, grant);
	if (member->ports & PORTS_SELF)
		g_array_append_val(result->by_self, grant);
	for (unsigned type = NODE_ADAPTER; type <= NODE_GUEST; type++)
		if (member->ports & 1U << type)
			g_array_append_val(result->by_type[type], grant);
}

static bool is_ip_group(const uint8_t *mgid)
{
	return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

/* A partition's broadcast groups come before its others. */
static const struct partition_group *broadcast_of(const struct partition *partition)
{
	const struct partition_group *first = (void *)partition->groups->data;

	return partition->groups->len && first->broadcast ? first : NULL;
}

/* Gives an IP group what its partition's hosts will ask for. Returns why it cannot be, or NULL. */
static const char *fit_ip_group(struct partition_group *group, const struct group_flags *flags,
				const struct partition *partition)
{
	const struct partition_group *broadcast = broadcast_of(partition);
	unsigned written_pkey = group->mgid[4] << 8 | group->mgid[5];

	if (written_pkey && (written_pkey & PKEY_DEFAULT) != partition->pkey)
		return "the P_Key in its MGID is not the partition's";
	group->mgid[4] = (partition->pkey | PKEY_FULL) >> 8;
	group->mgid[5] = partition->pkey & 0xff;
	group->broadcast =
		group->mgid[2] == 0x40 && !memcmp(group->mgid + 6, broadcast_mgid + 6, 10);
	if (!flags->has_qkey)
		group->qkey = broadcast ? broadcast->qkey : PARTITION_IPOIB_QKEY;
	if (!broadcast)
		return NULL;
	if ((flags->mtu && flags->mtu != broadcast->mtu) ||
	    (flags->rate && flags->rate != broadcast->rate))
		return "its mtu or rate is not that of the partition's IPoIB broadcast group";
	group->mtu = broadcast->mtu;
	group->rate = broadcast->rate;
	return NULL;
}

static void insert_group(struct builder *builder, struct partition *partition,
			 const struct partition_group *group, unsigned line)
{
	g_autoptr(GBytes) mgid = g_bytes_new(group->mgid, sizeof(group->mgid));
	unsigned owner = GPOINTER_TO_UINT(g_hash_table_lookup(builder->groups_by_mgid, mgid));

	if (!owner) {
		g_hash_table_insert(builder->groups_by_mgid, g_bytes_ref(mgid),
				    GUINT_TO_POINTER(partition->pkey));
		g_array_insert_vals(partition->groups,
				    group->broadcast ? 0 : partition->groups->len, group, 1);
	} else if (owner != partition->pkey) {
		notices_add(notices_of(builder),
			    "%s:%u: the group is left out: partition 0x%04x has its MGID already",
			    builder->file, line, owner);
	}
}

static void add_group(struct builder *builder, struct partition *partition,
		      const struct written_group *written, uint16_t inherited_scopes)
{
	const struct group_flags *flags = &written->flags;
	unsigned scopes = flags->scopes ? flags->scopes : inherited_scopes;
	unsigned own_scope = written->mgid[1] & 0xf;
	struct partition_group group = {
		.qkey = flags->qkey,
		.flow_label = flags->flow_label,
		.mtu = flags->mtu ? flags->mtu : PARTITION_DEFAULT_MTU,
		.rate = flags->rate ? flags->rate : PARTITION_DEFAULT_RATE,
		.sl = builder->qos ? flags->sl : 0,
		.tclass = flags->tclass,
	};

	memcpy(group.mgid, written->mgid, sizeof(group.mgid));
	builder->result->written_sls |= 1U << flags->sl;

	const char *unfit = is_ip_group(group.mgid) ? fit_ip_group(&group, flags, partition) : NULL;

	if (unfit) {
		notices_add(notices_of(builder), "%s:%u: the group is left out: %s", builder->file,
			    written->line, unfit);
		return;
	}
	if (!scopes)
		scopes = 1U << (own_scope ? own_scope : PARTITION_DEFAULT_SCOPE);
	for (group.scope = 1; group.scope < 16; group.scope++) {
		group.mgid[1] = (group.mgid[1] & 0xf0) | group.scope;
		if (scopes & 1U << group.scope)
			insert_group(builder, partition, &group, written->line);
	}
}

static void warn_of_name(struct builder *builder, const struct definition *definition,
			 uint16_t pkey)
{
	const struct definition *first =
		g_hash_table_lookup(builder->first_named, GUINT_TO_POINTER(pkey));

	if (!*definition->name)
		return;
	if (first && !words_equal(first->name, definition->name))
		notices_add(
			warnings_of(builder),
			"%s:%u: '%s' has the P_Key 0x%04x of '%s' on line %u, so the two are one "
			"partition and their members can talk; give each a key of its own",
			builder->file, definition->line, definition->name, pkey, first->name,
			first->line);
	if (first)
		return;
	g_hash_table_insert(builder->first_named, GUINT_TO_POINTER(pkey), (void *)definition);
	if (!definition->pkey && pkey != PKEY_DEFAULT && words_equal(definition->name, "Default"))
		notices_add(
			warnings_of(builder),
			"%s:%u: '%s' is a partition of its own with P_Key 0x%04x, as under OpenSM; "
			"for the default partition write Default=0x7fff",
			builder->file, definition->line, definition->name, pkey);
}

static bool add_definition(struct builder *builder, const struct definition *definition,
			   GError **error)
{
	uint16_t pkey = pkey_for(builder, definition);

	if (!pkey)
		return error_at(error, builder->file, definition->line, "no P_Key is left");

	struct partition *partition = partition_for(builder, pkey, definition->name);
	struct written_group broadcast = { .flags = definition->flags, .line = definition->line };

	if (!partition->line)
		partition->line = definition->line;
	warn_of_name(builder, definition, pkey);
	builder->result->written_sls |= 1U << definition->flags.sl;
	if (definition->flags.has_sl && builder->qos)
		partition->sl = definition->flags.sl;
	memcpy(broadcast.mgid, broadcast_mgid, sizeof(broadcast_mgid));
	if (definition->ipoib)
		add_group(builder, partition, &broadcast, 0);
	for (unsigned i = 0; i < definition->groups->len; i++) {
		if (g_hash_table_size(builder->groups_by_mgid) <= GROUPS_MAX)
			add_group(builder, partition,
				  &g_array_index(definition->groups, struct written_group, i),
				  definition->flags.scopes);
	}
	for (unsigned i = 0; i < definition->members->len; i++)
		add_member(builder, &g_array_index(definition->members, struct written_member, i),
			   pkey, definition->index0);
	return g_hash_table_size(builder->groups_by_mgid) <= GROUPS_MAX ||
	       error_at(error, builder->file, definition->line, "more than %d multicast groups",
			GROUPS_MAX);
}

static int compare_grants(const void *first, const void *second)
{
	const struct partition_grant *a = first, *b = second;

	if (a->guid != b->guid)
		return a->guid < b->guid ? -1 : 1;
	return (int)partition_rank(a->pkey) - (int)partition_rank(b->pkey);
}

/* Sorts, and keeps of each port's mentions in a partition only the last. The sort is stable. */
static void settle_grants(GArray *array)
{
	struct partition_grant *grants = (void *)array->data;
	unsigned kept = 0;

	g_array_sort(array, compare_grants);
	for (unsigned i = 0; i < array->len; i++)
		if (i + 1 == array->len || compare_grants(&grants[i], &grants[i + 1]))
			grants[kept++] = grants[i];
	g_array_set_size(array, kept);
}

static int compare_partitions(const void *a, const void *b)
{
	return ((const struct partition *)a)->pkey - ((const struct partition *)b)->pkey;
}

static void finish(struct partitions *result)
{
	g_array_sort(result->list, compare_partitions);
	for (unsigned type = NODE_ADAPTER; type <= NODE_GUEST; type++)
		settle_grants(result->by_type[type]);
	settle_grants(result->by_self);
	settle_grants(result->by_guid);
	for (unsigned i = result->by_guid->len; i--;)
		guid_map_set(result->first_by_guid,
			     g_array_index(result->by_guid, struct partition_grant, i).guid, i);
}

static bool build(struct builder *builder, const GArray *definitions, GError **error)
{
	static const struct written_member everybody = {
		.ports = 1 << NODE_ADAPTER | 1 << NODE_SWITCH | 1 << NODE_ROUTER | 1 << NODE_GUEST,
		.membership = MEMBER_LIMITED,
	};

	for (unsigned i = 0; i < definitions->len; i++)
		builder->taken[g_array_index(definitions, struct definition, i).pkey] = true;
	partition_for(builder, PKEY_DEFAULT, "Default");
	add_member(builder, &everybody, PKEY_DEFAULT, false);
	for (unsigned i = 0; i < definitions->len; i++)
		if (!add_definition(builder, &g_array_index(definitions, struct definition, i),
				    error))
			return false;
	finish(builder->result);
	return true;
}

static void clear_partition(void *data)
{
	struct partition *partition = data;

	g_free(partition->name);
	g_array_unref(partition->groups);
}

static struct partitions *partitions_new(void)
{
	struct partitions *result = g_new0(struct partitions, 1);

	result->list = g_array_new(FALSE, FALSE, sizeof(struct partition));
	g_array_set_clear_func(result->list, clear_partition);
	for (unsigned type = 0; type <= NODE_GUEST; type++)
		result->by_type[type] = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));
	result->by_self = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));
	result->by_guid = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));
	result->first_by_guid = guid_map_new();
	result->warnings = g_ptr_array_new_with_free_func(g_free);
	return result;
}

struct partitions *partitions_parse(const char *file, const char *text, bool qos,
				    GPtrArray *notices, GError **error)
{
	g_autoptr(GArray) written = partitions_read_definitions(file, text, notices, error);

	if (!written)
		return NULL;

	g_autoptr(GArray) open =
		partitions_read_definitions(file, PARTITIONS_OPEN_RULE, NULL, NULL);
	g_autoptr(GHashTable) first_named = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) index_by_pkey = guid_map_new();
	g_autoptr(GHashTable) pkey_by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) groups_by_mgid = g_hash_table_new_full(
		g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
	struct builder builder = {
		.result = partitions_new(),
		.file = file,
		.qos = qos,
		.notices = notices,
		.first_named = first_named,
		.index_by_pkey = index_by_pkey,
		.pkey_by_name = pkey_by_name,
		.groups_by_mgid = groups_by_mgid,
	};

	builder.result->rule_count = written->len;
	if (!build(&builder, written->len ? written : open, error))
		g_clear_pointer(&builder.result, partitions_free);
	else if (builder.notice_count > NOTICES_MAX)
		notices_add(notices, "%s: %u more notices like these", file,
			    builder.notice_count - NOTICES_MAX);
	return builder.result;
}

void partitions_free(struct partitions *partitions)
{
	if (!partitions)
		return;
	g_array_unref(partitions->list);
	for (unsigned type = 0; type <= NODE_GUEST; type++)
		g_array_unref(partitions->by_type[type]);
	g_array_unref(partitions->by_self);
	g_array_unref(partitions->by_guid);
	g_hash_table_unref(partitions->first_by_guid);
	g_ptr_array_unref(partitions->warnings);
	g_free(partitions);
}

const struct partition *partitions_find(const struct partitions *partitions, uint16_t pkey)
{
	struct partition wanted = { .pkey = pkey & PKEY_DEFAULT };

	return bsearch(&wanted, partitions->list->data, partitions->list->len, sizeof(wanted),
		       compare_partitions);
}

const struct partition *partitions_find_in_file(const struct partitions *partitions, uint16_t pkey)
{
	const struct partition *partition = partitions_find(partitions, pkey);

	return partition && partitions->rule_count && partition->line ? partition : NULL;
}
