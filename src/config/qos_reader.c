/* Reads qos-policy.conf: nested sections of "keyword: value" lines. */
#include "config/qos_index.h"
#include "config/qos_rules.h"
#include "config/words.h"

enum { ENTRIES_MAX = 10000, QOS_CLASS_MAX = 0xfff, PACKET_LIFE_MAX = 63, NAME_BYTES = 256 };

enum section { TOP, GROUPS, GROUP, LEVELS, LEVEL, RULES, RULE, ULPS, SETUP, SECTIONS };

static const struct {
	const char *name;
	enum section parent;
	const char *allowed;
} sections[SECTIONS] = {
	[TOP] = { "", SECTIONS, "port-groups, qos-levels, qos-match-rules, qos-ulps, qos-setup" },
	[GROUPS] = { "port-groups", TOP, "port-group, end-port-groups" },
	[GROUP] = { "port-group", GROUPS,
		    "name:, use:, port-guid:, port-name:, partition:, pkey:, node-type:, "
		    "end-port-group" },
	[LEVELS] = { "qos-levels", TOP, "qos-level, end-qos-levels" },
	[LEVEL] = { "qos-level", LEVELS,
		    "name:, use:, sl:, mtu-limit:, rate-limit:, packet-life:, pkey:, path-bits:, "
		    "end-qos-level" },
	[RULES] = { "qos-match-rules", TOP, "qos-match-rule, end-qos-match-rules" },
	[RULE] = { "qos-match-rule", RULES,
		   "use:, source:, destination:, pkey:, service-id:, qos-class:, qos-level-name:, "
		   "end-qos-match-rule" },
	[ULPS] = { "qos-ulps", TOP },
	[SETUP] = { "qos-setup", TOP },
};

struct reader {
	struct qos_policy *policy;
	enum section section;
	unsigned opened_at[SECTIONS];
	struct qos_group *group;
	struct qos_level *level;
	struct qos_rule *rule;
	bool has_sl;
	GHashTable *groups, *levels, *pkeys; /* by name; the first two in lower case */

	/* The first line of each thing that has no effect. */
	unsigned setup_line, path_bits_line, unknown_partition_line;
};

static void note_line(unsigned *first, unsigned line)
{
	if (!*first)
		*first = line;
}

static char *unquoted(char *text)
{
	size_t length = strlen(g_strstrip(text));

	if (length < 2 || text[0] != '"' || text[length - 1] != '"')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

static void *find_named(GHashTable *table, const char *name)
{
	g_autofree char *key = g_ascii_strdown(name, -1);

	return g_hash_table_lookup(table, key);
}

/*
 * The functions that read a field return NULL, or what is allowed instead of the value; UNKNOWN
 * if it is the keyword that is wrong.
 */
#define UNKNOWN ""
#define NUMBERS "numbers and ranges such as 1, 5-9"
#define PKEYS "P_Keys and ranges such as 0x1, 0x10-0x1f"

static const char *read_name(GHashTable *table, void *owner, char **name, char *value)
{
	value = unquoted(value);
	if (*name || !*value || find_named(table, value))
		return "one name, which no other has";
	*name = text_printable(value, NAME_BYTES);
	g_hash_table_insert(table, g_ascii_strdown(value, -1), owner);
	return NULL;
}

/* The next item of a list with commas, or NULL. */
static char *next_item(char **list)
{
	for (char *item; (item = strsep(list, ","));)
		if (*(item = unquoted(item)))
			return item;
	return NULL;
}

static const char *read_port_names(struct qos_group *group, char *list)
{
	for (char *item; (item = next_item(&list));) {
		char *slash = strrchr(item, '/');
		uint64_t number;

		if (!slash || g_ascii_toupper(slash[1]) != 'P' ||
		    !text_to_number(slash + 2, 255, &number))
			return "a node description and a port, such as node7 HCA-1/P1";
		g_hash_table_add(group->port_names, g_strdup_printf("%.*s/P%u", (int)(slash - item),
								    item, (unsigned)number));
	}
	return NULL;
}

static const char *read_node_types(struct qos_group *group, char *list)
{
	for (char *item; (item = next_item(&list));) {
		bool all = words_equal(item, "ALL"), self = words_equal(item, "SELF");
		unsigned types =
			(all || words_equal(item, "CA")) * (1 << NODE_ADAPTER | 1 << NODE_GUEST) |
			(all || words_equal(item, "SWITCH")) << NODE_SWITCH |
			(all || words_equal(item, "ROUTER")) << NODE_ROUTER;

		if (!types && !self)
			return "CA, SWITCH, ROUTER, ALL, SELF";
		group->node_types |= types;
		group->self |= self;
	}
	return NULL;
}

static void read_partition_names(struct reader *reader, char *list, unsigned line)
{
	for (char *item; (item = next_item(&list));) {
		unsigned pkey = GPOINTER_TO_UINT(g_hash_table_lookup(reader->pkeys, item));

		if (pkey)
			ranges_add(reader->group->pkeys, pkey, pkey);
		else
			note_line(&reader->unknown_partition_line, line);
	}
}

static const char *read_group_field(struct reader *reader, const char *key, char *value,
				    unsigned line)
{
	struct qos_group *group = reader->group;

	if (words_equal(key, "name"))
		return read_name(reader->groups, group, &group->name, value);
	if (words_equal(key, "port-guid"))
		return ranges_parse(group->guids, value, UINT64_MAX, 0) ? NULL : NUMBERS;
	if (words_equal(key, "pkey"))
		return ranges_parse_pkeys(group->pkeys, value) ? NULL : PKEYS;
	if (words_equal(key, "port-name"))
		return read_port_names(group, value);
	if (words_equal(key, "node-type"))
		return read_node_types(group, value);
	if (!words_equal(key, "partition"))
		return UNKNOWN;
	read_partition_names(reader, value, line);
	return NULL;
}

static const char *read_once(bool *given, uint8_t *field, const char *value, unsigned max,
			     const char *allowed)
{
	uint64_t number;

	if (*given || !words_to_number(value, 0, max, &number))
		return allowed;
	*given = true;
	*field = number;
	return NULL;
}

static const char *read_level_field(struct reader *reader, const char *key, char *value,
				    unsigned line)
{
	struct qos_level *level = reader->level;

	if (words_equal(key, "name"))
		return read_name(reader->levels, level, &level->name, value);
	if (words_equal(key, "sl"))
		return read_once(&reader->has_sl, &level->sl, value, SL_COUNT - 1, "0 to 15, once");
	if (words_equal(key, "packet-life"))
		return read_once(&level->has_packet_life, &level->packet_life, value,
				 PACKET_LIFE_MAX, "0 to 63, once");
	if (words_equal(key, "mtu-limit"))
		return words_to_mtu(value, &level->mtu_limit) ? NULL : WORDS_MTU_ALLOWED;
	if (words_equal(key, "rate-limit"))
		return words_to_rate(value, &level->rate_limit) ? NULL : WORDS_RATE_ALLOWED;
	if (words_equal(key, "pkey"))
		return ranges_parse_pkeys(level->pkeys, value) ? NULL : PKEYS;
	if (!words_equal(key, "path-bits"))
		return UNKNOWN;

	g_autoptr(GArray) unused = ranges_new();

	note_line(&reader->path_bits_line, line);
	return ranges_parse(unused, value, 127, 0) ? NULL : NUMBERS ", up to 127";
}

static const char *read_group_names(GPtrArray *names, char *list)
{
	for (char *item; (item = next_item(&list));)
		g_ptr_array_add(names, g_strdup(item));
	return names->len ? NULL : "names of port groups";
}

static const char *read_rule_field(struct qos_rule *rule, const char *key, char *value)
{
	if (words_equal(key, "source"))
		return read_group_names(rule->source_names, value);
	if (words_equal(key, "destination"))
		return read_group_names(rule->destination_names, value);
	if (words_equal(key, "pkey"))
		return ranges_parse_pkeys(rule->pkeys, value) ? NULL : PKEYS;
	if (words_equal(key, "service-id"))
		return ranges_parse(rule->service_ids, value, UINT64_MAX, 0) ? NULL : NUMBERS;
	if (words_equal(key, "qos-class"))
		return ranges_parse(rule->classes, value, QOS_CLASS_MAX, 0) ? NULL
									    : NUMBERS
			       ", up to 4095";
	if (!words_equal(key, "qos-level-name"))
		return UNKNOWN;
	if (rule->level_name)
		return "one level for each rule";
	rule->level_name = g_strdup(unquoted(value));
	return NULL;
}

static bool read_field(struct reader *reader, char *line, unsigned number, GError **error)
{
	char *value = line;
	const char *key = g_strstrip(strsep(&value, ":")), *allowed = UNKNOWN;
	enum section section = reader->section;
	struct shown written = words_show(value ? g_strstrip(value) : "");

	if (value && (section == GROUP || section == LEVEL || section == RULE)) {
		if (words_equal(key, "use"))
			allowed = NULL;
		else if (section == GROUP)
			allowed = read_group_field(reader, key, value, number);
		else if (section == LEVEL)
			allowed = read_level_field(reader, key, value, number);
		else
			allowed = read_rule_field(reader->rule, key, value);
	}
	if (!allowed)
		return true;
	if (*allowed)
		return error_set(error, "'%s' is not valid for %s; allowed: %s", written.text, key,
				 allowed);
	return error_set(error, "unexpected '%s'; allowed here: %s", SHOWN(key),
			 sections[section].allowed);
}

static void open_section(struct reader *reader, enum section section, unsigned line)
{
	reader->section = section;
	reader->opened_at[section] = line;
	reader->has_sl = false;
	if (section == GROUP)
		reader->group = qos_policy_add_group(reader->policy);
	else if (section == LEVEL)
		reader->level = qos_policy_add_level(reader->policy);
	else if (section == RULE)
		reader->rule = qos_policy_add_rule(reader->policy, line);
}

static bool close_section(struct reader *reader, GError **error)
{
	enum section section = reader->section;
	const char *missing = NULL;

	if ((section == GROUP && !reader->group->name) ||
	    (section == LEVEL && !reader->level->name))
		missing = "name";
	else if (section == LEVEL && !reader->has_sl)
		missing = "sl";
	else if (section == RULE && !reader->rule->level_name)
		missing = "qos-level-name";
	reader->section = sections[section].parent;
	return !missing || error_set(error, "the %s that begins on line %u has no %s",
				     sections[section].name, reader->opened_at[section], missing);
}

static bool read_line(struct reader *reader, char *line, unsigned number, GError **error)
{
	const struct qos_policy *policy = reader->policy;

	if (MAX(MAX(policy->groups->len, policy->levels->len), policy->rules->len) > ENTRIES_MAX)
		return error_set(error, "more than %d groups, levels or rules", ENTRIES_MAX);
	if (reader->section != TOP && g_ascii_strncasecmp(line, "end-", 4) == 0 &&
	    words_equal(line + 4, sections[reader->section].name))
		return close_section(reader, error);
	if (reader->section == ULPS)
		return qos_policy_read_ulp(reader->policy, line, number, error);
	if (reader->section == SETUP) {
		note_line(&reader->setup_line, number);
		return true;
	}
	for (unsigned i = 0; i < SECTIONS; i++) {
		if (sections[i].parent == reader->section && words_equal(line, sections[i].name)) {
			open_section(reader, i, number);
			return true;
		}
	}
	return read_field(reader, line, number, error);
}

/* Returns a name that no group has, or NULL. */
static const char *link_groups(const struct reader *reader, const GPtrArray *names,
			       GPtrArray *groups)
{
	for (unsigned i = 0; i < names->len; i++) {
		struct qos_group *group = find_named(reader->groups, names->pdata[i]);

		if (!group)
			return names->pdata[i];
		g_ptr_array_add(groups, group);
	}
	return NULL;
}

static bool link_rule(const struct reader *reader, struct qos_rule *rule, const char *file,
		      GError **error)
{
	const char *unknown = link_groups(reader, rule->source_names, rule->sources);

	if (!unknown)
		unknown = link_groups(reader, rule->destination_names, rule->destinations);
	if (unknown)
		return error_at(error, file, rule->line,
				"the rule names the port group '%s', which is not defined",
				SHOWN(unknown));
	if (!rule->level && !(rule->level = find_named(reader->levels, rule->level_name)))
		return error_at(error, file, rule->line,
				"the rule names the level '%s', which is not defined",
				SHOWN(rule->level_name));
	ranges_settle(rule->pkeys);
	ranges_settle(rule->service_ids);
	ranges_settle(rule->classes);
	return true;
}

/* The rules of qos-ulps, which name no level, come after all others. The sort is stable. */
static int compare_rules(const void *a, const void *b)
{
	return !(*(struct qos_rule *const *)a)->level_name -
	       !(*(struct qos_rule *const *)b)->level_name;
}

static bool link_policy(const struct reader *reader, const struct lines *lines, GPtrArray *notices,
			GError **error)
{
	struct qos_policy *policy = reader->policy;
	const struct qos_level *named_default = find_named(reader->levels, "DEFAULT");

	for (unsigned i = 0; i < policy->rules->len; i++)
		if (!link_rule(reader, policy->rules->pdata[i], lines->file, error))
			return false;
	g_ptr_array_sort(policy->rules, compare_rules);
	for (unsigned i = 0; i < policy->groups->len; i++) {
		ranges_settle(((struct qos_group *)policy->groups->pdata[i])->guids);
		ranges_settle(((struct qos_group *)policy->groups->pdata[i])->pkeys);
	}
	for (unsigned i = 0; i < policy->levels->len; i++)
		ranges_settle(((struct qos_level *)policy->levels->pdata[i])->pkeys);
	if (named_default && policy->default_level &&
	    named_default->sl != policy->default_level->sl)
		notices_add(notices, "%s: the level DEFAULT overrides the default of qos-ulps",
			    lines->file);
	if (named_default)
		policy->default_level = named_default;
	return policy->default_level || (!policy->levels->len && !policy->groups->len) ||
	       error_at(error, lines->file, lines->number,
			"there is neither a qos-level named DEFAULT nor a default in qos-ulps");
}

static void report_unused(const struct reader *reader, const char *file, GPtrArray *notices)
{
	if (reader->setup_line)
		notices_add(notices,
			    "%s:%u: qos-setup has no effect, as in OpenSM; use the qos_* keys",
			    file, reader->setup_line);
	if (reader->path_bits_line)
		notices_add(notices, "%s:%u: path-bits has no effect, as in OpenSM", file,
			    reader->path_bits_line);
	if (reader->unknown_partition_line)
		notices_add(notices, "%s:%u: no partition has this name, so it adds no port", file,
			    reader->unknown_partition_line);
}

static bool read_text(struct reader *reader, const char *file, const char *text, GPtrArray *notices,
		      GError **error)
{
	AUTO_LINES lines;

	lines_init(&lines, file, text);
	for (char *line; (line = lines_next(&lines));) {
		if (*words_uncomment(line) && !read_line(reader, line, lines.number, error)) {
			g_prefix_error(error, "%s:%u: ", file, lines.number);
			return false;
		}
	}
	if (reader->section != TOP)
		return error_at(error, file, reader->opened_at[reader->section],
				"end-%s is missing", sections[reader->section].name);
	report_unused(reader, file, notices);
	return link_policy(reader, &lines, notices, error);
}

struct qos_policy *qos_policy_parse(const char *file, const char *text,
				    const struct partitions *partitions, GPtrArray *notices,
				    GError **error)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) levels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) pkeys = g_hash_table_new(g_str_hash, g_str_equal);
	struct reader reader = { .policy = qos_policy_new(partitions),
				 .groups = groups,
				 .levels = levels,
				 .pkeys = pkeys };

	/* Of partitions that share a name, the lowest P_Key is meant. */
	for (unsigned i = partitions->list->len; i--;) {
		const struct partition *partition =
			&g_array_index(partitions->list, struct partition, i);

		g_hash_table_insert(pkeys, partition->name, GUINT_TO_POINTER(partition->pkey));
	}
	if (!read_text(&reader, file, text, notices, error))
		g_clear_pointer(&reader.policy, qos_policy_free);
	else
		reader.policy->index = qos_index_new(reader.policy->groups, reader.policy->rules);
	return reader.policy;
}
