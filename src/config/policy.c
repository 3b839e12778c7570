/* Parses the policy files as a whole, and the two small ones itself. */
#include "config/policy.h"

#include "config/words.h"

enum { PREFIX_ROUTES_MAX = 65536, NODE_NAME_BYTES = 256 };

static bool read_hex_or_star(const char *word, uint64_t *value)
{
	*value = 0;
	return strcmp(word, "*") == 0 || words_to_hex(word, value);
}

static bool parse_prefix_routes(GArray *routes, const char *file, const char *text, GError **error)
{
	AUTO_LINES lines;

	lines_init(&lines, file, text);
	for (char *rest; (rest = lines_next(&lines));) {
		struct prefix_route route;

		if (!*words_uncomment(rest))
			continue;
		if (!read_hex_or_star(words_take(&rest), &route.prefix) ||
		    !read_hex_or_star(rest, &route.router_guid))
			return error_at(error, file, lines.number,
					"expected a prefix and a router's port GUID, each as up to "
					"16 hexadecimal digits or *");
		if (routes->len == PREFIX_ROUTES_MAX)
			return error_at(error, file, lines.number, "more than %d routes",
					PREFIX_ROUTES_MAX);
		g_array_append_val(routes, route);
	}
	return true;
}

static bool read_node_name(GHashTable *names, char *rest)
{
	uint64_t guid;

	if (!words_to_number(words_take(&rest), 1, UINT64_MAX, &guid))
		return false;
	if (*rest == '"') {
		char *closing = strchr(++rest, '"');

		if (!closing || *words_uncomment(closing + 1))
			return false;
		*closing = '\0';
	} else {
		words_uncomment(rest);
	}
	if (*rest && !g_hash_table_contains(names, GSIZE_TO_POINTER(guid)))
		g_hash_table_insert(names, GSIZE_TO_POINTER(guid),
				    text_printable(rest, NODE_NAME_BYTES));
	return *rest;
}

/* Names only decorate messages, so a bad line is no reason to refuse a policy. */
static void parse_node_names(GHashTable *names, const char *file, const char *text,
			     GPtrArray *notices)
{
	AUTO_LINES lines;
	unsigned skipped = 0, first_skipped = 0;

	lines_init(&lines, file, text);
	for (char *line; (line = lines_next(&lines));)
		if (*line && *line != '#' && !read_node_name(names, line) && !skipped++)
			first_skipped = lines.number;
	if (skipped)
		notices_add(notices, "%s:%u: expected 0xGUID \"name\"; lines skipped: %u", file,
			    first_skipped, skipped);
}

static bool parse_files(struct policy *policy, GPtrArray *notices, GError **error)
{
	char *const *paths = policy->source.paths, *const *texts = policy->source.texts;
	bool qos = policy->source.qos;

	policy->partitions = partitions_parse(paths[POLICY_PARTITIONS], texts[POLICY_PARTITIONS],
					      qos, notices, error);
	if (!policy->partitions)
		return false;
	policy->qos = qos_policy_parse(paths[POLICY_QOS], qos ? texts[POLICY_QOS] : "",
				       policy->partitions, notices, error);
	if (!policy->qos)
		return false;
	parse_node_names(policy->node_names, paths[POLICY_NAMES], texts[POLICY_NAMES], notices);
	return parse_prefix_routes(policy->prefix_routes, paths[POLICY_PREFIX_ROUTES],
				   texts[POLICY_PREFIX_ROUTES], error);
}

struct policy *policy_parse(const struct policy_source *source, GPtrArray *notices, GError **error)
{
	struct policy *policy = g_new0(struct policy, 1);

	policy->prefix_routes = g_array_new(FALSE, FALSE, sizeof(struct prefix_route));
	policy->node_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	policy->source.qos = source->qos;
	for (unsigned file = 0; file < POLICY_FILES; file++) {
		policy->source.paths[file] = g_strdup(source->paths[file]);
		policy->source.texts[file] = g_strdup(source->texts[file]);
	}
	if (!parse_files(policy, notices, error))
		g_clear_pointer(&policy, policy_free);
	return policy;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	qos_policy_free(policy->qos);
	partitions_free(policy->partitions);
	g_array_unref(policy->prefix_routes);
	g_hash_table_unref(policy->node_names);
	policy_source_clear(&policy->source);
	g_free(policy);
}

const char *policy_node_name(const struct policy *policy, uint64_t node_guid)
{
	return g_hash_table_lookup(policy->node_names, GSIZE_TO_POINTER(node_guid));
}

bool policy_text_has_rules(const char *text)
{
	AUTO_LINES lines;

	lines_init(&lines, "", text);
	for (char *line; (line = lines_next(&lines));)
		if (line[strspn(words_uncomment(line), "; \t\v\f")])
			return true;
	return false;
}

void policy_source_clear(struct policy_source *source)
{
	for (unsigned file = 0; file < POLICY_FILES; file++) {
		g_clear_pointer(&source->paths[file], g_free);
		g_clear_pointer(&source->texts[file], g_free);
	}
}
