/*
 * A rule matches only if all its criteria do, so it is filed under just one: the one that the
 * fewest other rules share. A query looks up each of its own values and tries the rules filed
 * there.
 */
#include "config/qos_index.h"

enum criterion { BY_PKEY, BY_SERVICE_ID, BY_CLASS, BY_SOURCE, BY_DESTINATION, CRITERIA };
enum { NUMBER_CRITERIA = BY_SOURCE };

/* A range of numbers that leads to a rule or a group. */
struct span {
	struct range range;
	uint64_t reach; /* the highest number in its subtree of the sorted array */
	uint32_t target;
};

struct qos_index {
	const GPtrArray *rules, *groups;
	uint32_t first_unconditional;
	bool *has_one_criterion; /* by rule */
	GArray *rules_by_number[NUMBER_CRITERIA];
	GArray *groups_by_guid, *groups_by_pkey, *groups_by_type; /* type 0 is the manager's port */
	GHashTable *groups_by_name;				  /* arrays of indices */
	GArray **rules_of_group[2]; /* as sources and as destinations; ascending, or NULL */
	bool end_matters[2];	    /* some rule is filed under a group at that end */
};

static GArray *spans_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct span));
}

static void add_spans(GArray *spans, const GArray *ranges, uint32_t target)
{
	for (unsigned i = 0; i < ranges->len; i++) {
		struct span span = { g_array_index(ranges, struct range, i), .target = target };

		g_array_append_val(spans, span);
	}
}

static int compare_spans(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	return (a->range.first > b->range.first) - (a->range.first < b->range.first);
}

/* NOLINTBEGIN(misc-no-recursion): each step halves the array. */
static uint64_t set_reach(struct span *spans, unsigned count)
{
	if (!count)
		return 0;

	struct span *middle = spans + count / 2;
	uint64_t left = set_reach(spans, count / 2), right = set_reach(middle + 1, (count - 1) / 2);

	return middle->reach = MAX(middle->range.last, MAX(left, right));
}

typedef void target_visitor(void *context, uint32_t target);

static void visit_part(const struct span *spans, unsigned count, uint64_t value,
		       target_visitor *visit, void *context)
{
	if (!count || spans[count / 2].reach < value)
		return;

	const struct span *middle = spans + count / 2;

	visit_part(spans, count / 2, value, visit, context);
	if (middle->range.first > value)
		return;
	if (middle->range.last >= value)
		visit(context, middle->target);
	visit_part(middle + 1, (count - 1) / 2, value, visit, context);
}
/* NOLINTEND(misc-no-recursion) */

static void settle_spans(GArray *spans)
{
	g_array_sort(spans, compare_spans);
	set_reach((void *)spans->data, spans->len);
}

static void visit_spans(const GArray *spans, uint64_t value, target_visitor *visit, void *context)
{
	visit_part((const void *)spans->data, spans->len, value, visit, context);
}

static void add_index(GArray **list, uint32_t index)
{
	if (!*list)
		*list = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_array_append_val(*list, index);
}

static const GArray *numbers_of(const struct qos_rule *rule, enum criterion criterion)
{
	const GArray *const all[NUMBER_CRITERIA] = { rule->pkeys, rule->service_ids,
						     rule->classes };

	return all[criterion];
}

static const GPtrArray *groups_of(const struct qos_rule *rule, enum criterion criterion)
{
	return criterion == BY_SOURCE ? rule->sources : rule->destinations;
}

/* Adds `step` to the count of each of the criterion's values, and sums them; 0 if it is unused. */
static uint64_t count_sharers(GHashTable *counts, const struct qos_rule *rule,
			      enum criterion criterion, unsigned step)
{
	enum { WIDE = 1 << 20 };
	bool numeric = (int)criterion < NUMBER_CRITERIA;
	unsigned values =
		numeric ? numbers_of(rule, criterion)->len : groups_of(rule, criterion)->len;
	uint64_t sum = 0;

	for (unsigned i = 0; i < values; i++) {
		const struct qos_group *group =
			numeric ? NULL : groups_of(rule, criterion)->pdata[i];
		void *key = group ? (void *)group
				  : GSIZE_TO_POINTER(g_array_index(numbers_of(rule, criterion),
								   struct range, i)
							     .first);
		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key)) + step;

		g_hash_table_insert(counts, key, GSIZE_TO_POINTER(count));
		sum += count + (group && group->node_types ? WIDE : 0);
	}
	return sum;
}

static void file_rule(struct qos_index *index, GHashTable *const *counts, uint32_t number)
{
	const struct qos_rule *rule = index->rules->pdata[number];
	enum criterion best = CRITERIA;
	uint64_t fewest = UINT64_MAX;
	unsigned used = 0;

	for (enum criterion criterion = 0; criterion < CRITERIA; criterion++) {
		uint64_t sharers = count_sharers(counts[criterion], rule, criterion, 0);

		used += sharers != 0;
		if (sharers && sharers < fewest) {
			fewest = sharers;
			best = criterion;
		}
	}
	index->has_one_criterion[number] = used == 1;
	if (best == CRITERIA) {
		index->first_unconditional = MIN(index->first_unconditional, number);
		return;
	}
	if ((int)best < NUMBER_CRITERIA) {
		add_spans(index->rules_by_number[best], numbers_of(rule, best), number);
		return;
	}
	index->end_matters[false] |= best == BY_SOURCE;
	index->end_matters[true] |= best == BY_DESTINATION || rule->either_end;
	for (unsigned i = 0; i < groups_of(rule, best)->len; i++) {
		const struct qos_group *group = groups_of(rule, best)->pdata[i];

		add_index(&index->rules_of_group[best == BY_DESTINATION][group->index], number);
		if (best == BY_SOURCE && rule->either_end)
			add_index(&index->rules_of_group[true][group->index], number);
	}
}

static void file_group(struct qos_index *index, const struct qos_group *group)
{
	GHashTableIter names;
	void *name;

	add_spans(index->groups_by_guid, group->guids, group->index);
	add_spans(index->groups_by_pkey, group->pkeys, group->index);
	for (unsigned type = 0; type < QOS_NODE_TYPES; type++) {
		struct span span = { { type, type }, .target = group->index };

		if (type ? group->node_types & 1U << type : group->self)
			g_array_append_val(index->groups_by_type, span);
	}
	g_hash_table_iter_init(&names, group->port_names);
	while (g_hash_table_iter_next(&names, &name, NULL)) {
		GArray *list = g_hash_table_lookup(index->groups_by_name, name);
		bool is_new = !list;

		add_index(&list, group->index);
		if (is_new)
			g_hash_table_insert(index->groups_by_name, name, list);
	}
}

struct qos_index *qos_index_new(const GPtrArray *groups, const GPtrArray *rules)
{
	struct qos_index *index = g_new(struct qos_index, 1);
	GHashTable *counts[CRITERIA];

	*index = (struct qos_index){
		rules,
		groups,
		rules->len,
		g_new0(bool, rules->len),
		{ spans_new(), spans_new(), spans_new() },
		spans_new(),
		spans_new(),
		spans_new(),
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
		{ g_new0(GArray *, groups->len), g_new0(GArray *, groups->len) },
	};
	for (enum criterion criterion = 0; criterion < CRITERIA; criterion++) {
		counts[criterion] = g_hash_table_new(NULL, NULL);
		for (unsigned i = 0; i < rules->len; i++)
			count_sharers(counts[criterion], rules->pdata[i], criterion, 1);
	}
	for (unsigned i = 0; i < rules->len; i++)
		file_rule(index, counts, i);
	for (unsigned i = 0; i < groups->len; i++)
		if (index->rules_of_group[false][i] || index->rules_of_group[true][i])
			file_group(index, groups->pdata[i]);
	for (enum criterion criterion = 0; criterion < CRITERIA; criterion++)
		g_hash_table_unref(counts[criterion]);
	for (unsigned i = 0; i < NUMBER_CRITERIA; i++)
		settle_spans(index->rules_by_number[i]);
	settle_spans(index->groups_by_guid);
	settle_spans(index->groups_by_pkey);
	settle_spans(index->groups_by_type);
	return index;
}

void qos_index_free(struct qos_index *index)
{
	if (!index)
		return;
	for (unsigned i = 0; i < NUMBER_CRITERIA; i++)
		g_array_unref(index->rules_by_number[i]);
	g_array_unref(index->groups_by_guid);
	g_array_unref(index->groups_by_pkey);
	g_array_unref(index->groups_by_type);
	g_hash_table_unref(index->groups_by_name);
	for (unsigned end = 0; end < G_N_ELEMENTS(index->rules_of_group); end++) {
		for (unsigned i = 0; i < index->groups->len; i++)
			g_clear_pointer(&index->rules_of_group[end][i], g_array_unref);
		g_free(index->rules_of_group[end]);
	}
	g_free(index->has_one_criterion);
	g_free(index);
}

struct search {
	const struct qos_index *index;
	struct qos_trial trial;
	unsigned end; /* the one whose groups are being visited */
	uint32_t best;
};

static void try_rule(void *context, uint32_t number)
{
	struct search *search = context;

	if (number < search->best &&
	    qos_rule_matches(search->index->rules->pdata[number], &search->trial))
		search->best = number;
}

/* The port is known to be in the group, which may be all that a rule asks. */
static void try_group(void *context, uint32_t group)
{
	struct search *search = context;
	const GArray *rules = search->index->rules_of_group[search->end][group];

	for (unsigned i = 0;
	     rules && i < rules->len && g_array_index(rules, uint32_t, i) < search->best; i++)
		if (search->index->has_one_criterion[g_array_index(rules, uint32_t, i)])
			search->best = g_array_index(rules, uint32_t, i);
		else
			try_rule(search, g_array_index(rules, uint32_t, i));
}

static void try_end(struct search *search, unsigned end)
{
	const struct qos_index *index = search->index;
	struct qos_end *port = &search->trial.ends[end];

	search->end = end;
	visit_spans(index->groups_by_guid, port->port->guid, try_group, search);
	visit_spans(index->groups_by_type, port->port->type, try_group, search);
	if (port->port->is_sm)
		visit_spans(index->groups_by_type, 0, try_group, search);
	for (unsigned i = 0; index->groups_by_pkey->len && i < qos_end_grants(port)->len; i++)
		visit_spans(index->groups_by_pkey,
			    g_array_index(qos_end_grants(port), struct partition_grant, i).pkey,
			    try_group, search);
	if (!g_hash_table_size(index->groups_by_name))
		return;

	const GArray *named = g_hash_table_lookup(index->groups_by_name, qos_end_name(port));

	for (unsigned i = 0; named && i < named->len; i++)
		try_group(search, g_array_index(named, uint32_t, i));
}

const struct qos_rule *qos_index_find(const struct qos_index *index,
				      const struct partitions *partitions,
				      const struct qos_query *query)
{
	struct search search = { index, qos_trial_begin(partitions, query),
				 .best = index->first_unconditional };

	if (query->has_pkey)
		visit_spans(index->rules_by_number[BY_PKEY], query->pkey & PKEY_DEFAULT, try_rule,
			    &search);
	if (query->has_service_id)
		visit_spans(index->rules_by_number[BY_SERVICE_ID], query->service_id, try_rule,
			    &search);
	if (query->has_qos_class)
		visit_spans(index->rules_by_number[BY_CLASS], query->qos_class, try_rule, &search);
	for (unsigned end = 0; end < G_N_ELEMENTS(index->end_matters); end++)
		if (index->end_matters[end])
			try_end(&search, end);
	qos_trial_end(&search.trial);
	return search.best < index->rules->len ? index->rules->pdata[search.best] : NULL;
}
