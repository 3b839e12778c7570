#include "fabric/names.h"

#include "base/error.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "fabric/machines.h"
#include "fabric/name_index.h"
#include "fabric/vports.h"

/* The search runs on the core's thread. Whole names need a few comparisons each. */
enum { COMPARISONS_MAX = 2000000, CANDIDATES_SHOWN = 6 };

struct search {
	struct name_index index;
	enum naming naming;
	bool *listed; /* by port; a node's port 0 stands for all of it */
	GArray *targets;
	GArray *guests;	   /* NULL unless they are wanted */
	GPtrArray *unseen; /* NULL if a name that fits nothing is an error */
};

/* ibnetdiscover prints GUIDs as 16 digits with no prefix. */
static bool read_number(const char *text, uint64_t *number)
{
	g_autofree char *as_hex = g_strconcat("0x", text, NULL);

	return text_to_number(strlen(text) == 16 && text[1] != 'x' ? as_hex : text, UINT64_MAX,
			      number);
}

/* A LID goes before a node's GUID, and that before a port's. */
static uint32_t endpoint_of_number(const struct fabric *fabric, uint64_t number)
{
	uint32_t endpoint =
		number <= LID_UNICAST_MAX ? fabric_endpoint_of_lid(fabric, number) : NO_INDEX;

	if (endpoint == NO_INDEX && fabric_find_node(fabric, number) == NO_INDEX)
		return fabric_find_endpoint(fabric, number);
	return endpoint;
}

uint32_t names_guest(const struct fabric *fabric, const char *word)
{
	g_autofree char *name = g_strstrip(g_strndup(word, strcspn(word, ":")));
	uint64_t number;
	uint32_t endpoint =
		read_number(name, &number) ? endpoint_of_number(fabric, number) : NO_INDEX;

	return fabric_is_guest(fabric, endpoint) ? endpoint : NO_INDEX;
}

static bool find_by_number(const struct fabric *fabric, const char *text, struct target *target)
{
	uint64_t number;

	if (!read_number(text, &number))
		return false;

	uint32_t node = fabric_find_node(fabric, number);
	uint32_t port = fabric_port_of(fabric, endpoint_of_number(fabric, number));

	if (port == NO_INDEX)
		*target = (struct target){ node, NO_INDEX };
	else
		*target = (struct target){ fabric->ports[port].node,
					   fabric_on_switch(fabric, port) ? NO_INDEX : port };
	return target->node != NO_INDEX;
}

/* The targets of a name with no port. A node may well be called "42" beside the one at LID 42. */
static GArray *find_nodes(struct search *search, const char *text, enum fit least)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct target));
	struct target numbered = { NO_INDEX, NO_INDEX };

	if (find_by_number(search->index.fabric, text, &numbered))
		g_array_append_val(found, numbered);

	g_autoptr(GArray) nodes =
		name_index_find(&search->index, text, found->len ? FIT_EXACT : least);

	for (unsigned i = 0; i < nodes->len; i++) {
		struct target target = { g_array_index(nodes, uint32_t, i), NO_INDEX };

		if (target.node != numbered.node)
			g_array_append_val(found, target);
	}
	return found;
}

static bool choose_port(const struct fabric *fabric, GArray *found, uint64_t number, GError **error)
{
	for (unsigned i = 0; i < found->len; i++) {
		struct target *target = &g_array_index(found, struct target, i);
		const struct fabric_node *node = &fabric->nodes[target->node];

		if (number > node->info.port_count || (number == 0 && node->sw == NO_INDEX))
			return error_set_code(error, ERROR_NOT_FOUND,
					      "\"%s\" has ports 1 to %u, and no port %" PRIu64,
					      node->name, node->info.port_count, number);
		target->port = number ? node->first_port + number : NO_INDEX;
	}
	return true;
}

/* The targets of NAME or NAME:PORT, which may be none; NULL if the port does not exist. */
static GArray *find_name(struct search *search, const char *text, enum fit least, GError **error)
{
	g_autofree char *name = g_strstrip(g_strdup(text));
	char *colon = strrchr(name, ':');
	uint64_t number;
	bool may_have_port = colon && text_to_number(colon + 1, UINT32_MAX, &number);
	/* Switches' descriptions have colons of their own, so the whole text goes first. */
	g_autoptr(GArray) whole = find_nodes(search, name, may_have_port ? FIT_ANY_CASE : least);

	if (whole->len || !may_have_port)
		return g_steal_pointer(&whole);
	*colon = '\0';

	g_autoptr(GArray) found = find_nodes(search, name, least);

	return choose_port(search->index.fabric, found, number, error) ? g_steal_pointer(&found)
								       : NULL;
}

static char *list_candidates(const struct fabric *fabric, const GArray *found)
{
	GString *list = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(found->len, CANDIDATES_SHOWN); i++) {
		const struct fabric_node *node =
			&fabric->nodes[g_array_index(found, struct target, i).node];

		g_string_append_printf(list, "%s\"%s\" (" GUID_FORMAT ")", i ? ", " : "",
				       node->name, node->info.node_guid);
	}
	return g_string_free(g_string_append(list, found->len > CANDIDATES_SHOWN ? ", ..." : ""),
			     FALSE);
}

static bool refuse_several(const struct fabric *fabric, const char *name, const GArray *found,
			   GError **error)
{
	g_autofree char *list = list_candidates(fabric, found);

	return error_set_code(error, ERROR_AMBIGUOUS,
			      "'%s' fits %u nodes; give one in full or by GUID: %s", name,
			      found->len, list);
}

static bool refuse_unknown(struct search *search, const char *name, GError **error)
{
	g_autoptr(GArray) parts = find_name(search, name, FIT_PART, NULL);
	g_autofree char *list = parts ? list_candidates(search->index.fabric, parts) : NULL;

	if (parts && parts->len)
		return error_set_code(error, ERROR_NOT_FOUND,
				      "'%s' is only part of a name; give it in full or by GUID: %s",
				      name, list);
	return error_set_code(error, ERROR_NOT_FOUND, "no node '%s' has been seen", name);
}

/* Two adapters with one description are two hosts that were given the same name. */
static bool is_one_machine(const struct fabric *fabric, const GArray *found)
{
	const struct target *targets = (struct target *)found->data;

	for (unsigned i = 1; i < found->len; i++) {
		const struct fabric_node *a = &fabric->nodes[targets[i - 1].node];
		const struct fabric_node *b = &fabric->nodes[targets[i].node];
		size_t length = machine_name_length(a);

		if (!length || length != machine_name_length(b) ||
		    g_ascii_strncasecmp(a->name, b->name, length) != 0 ||
		    strcmp(a->name, b->name) == 0)
			return false;
	}
	return true;
}

static bool add_name(struct search *search, const char *name, enum fit least, GError **error)
{
	const struct fabric *fabric = search->index.fabric;
	g_autoptr(GArray) found = find_name(search, name, least, error);

	if (!found)
		return false;
	if (!found->len && !search->unseen)
		return refuse_unknown(search, name, error);
	if (!found->len)
		g_ptr_array_add(search->unseen, g_strdup(name));
	if (search->naming == NAMING_STRICT && !is_one_machine(fabric, found))
		return refuse_several(fabric, name, found, error);

	uint32_t guest = search->guests ? names_guest(fabric, name) : NO_INDEX;

	if (guest != NO_INDEX)
		g_array_append_val(search->guests, fabric->endpoints[guest].guid);
	for (unsigned i = 0; i < found->len; i++) {
		const struct target *target = &g_array_index(found, struct target, i);
		uint32_t whole = fabric->nodes[target->node].first_port;
		uint32_t port = target->port == NO_INDEX ? whole : target->port;

		if (!search->listed[port] && !search->listed[whole])
			g_array_append_vals(search->targets, target, 1);
		search->listed[port] = true;
	}
	return ++search->index.comparisons <= COMPARISONS_MAX ||
	       error_set_code(error, ERROR_USAGE, "too many names; give each once, and in full");
}

static bool is_whole_name(struct search *search, const char *text)
{
	g_autoptr(GArray) found = find_name(search, text, FIT_FIRST_WORD, NULL);

	return !found || found->len;
}

static bool add_word(struct search *search, const char *word, GError **error)
{
	if (!strpbrk(word, ",[") || is_whole_name(search, word))
		return add_name(search, word,
				search->naming == NAMING_LOOSE ? FIT_PART : FIT_FIRST_WORD, error);

	g_autoptr(GPtrArray) names = hostlist_expand(word, error);

	/* If gpu1 of gpu[1-9] is unknown, it must not turn into gpu10 to gpu19. */
	for (unsigned i = 0; names && i < names->len; i++)
		if (!add_name(search, names->pdata[i], FIT_FIRST_WORD, error))
			return false;
	return names != NULL;
}

static GArray *find_words(const struct fabric *fabric, const char *const *words, enum naming naming,
			  GArray *guests, GPtrArray *unseen, GError **error)
{
	g_autofree bool *listed = g_new0(bool, fabric->port_count);
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct target));
	struct search search = { name_index_new(fabric), naming, listed, targets, guests, unseen };
	bool found = *words || error_set_code(error, ERROR_USAGE, "no node is named");

	for (; found && *words; words++) {
		/* Left without quotes, "gpu017 mlx5_0" is not a machine and every mlx5_0. */
		g_autofree char *pair = words[1] ? g_strjoin(" ", words[0], words[1], NULL) : NULL;
		bool joined = pair && is_whole_name(&search, pair);

		found = add_word(&search, joined ? pair : *words, error);
		words += joined;
	}
	name_index_clear(&search.index);
	return found ? g_steal_pointer(&targets) : NULL;
}

GArray *names_find(const struct fabric *fabric, const char *const *words, enum naming naming,
		   GError **error)
{
	return find_words(fabric, words, naming, NULL, NULL, error);
}

GArray *names_find_seen(const struct fabric *fabric, const char *const *words, enum naming naming,
			GPtrArray *unseen, GError **error)
{
	return find_words(fabric, words, naming, NULL, unseen, error);
}

GArray *names_find_guests(const struct fabric *fabric, const char *const *words, enum naming naming)
{
	GArray *guests = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	GArray *targets = find_words(fabric, words, naming, guests, NULL, NULL);

	g_clear_pointer(&targets, g_array_unref);
	return guests;
}

GPtrArray *names_find_each(const struct fabric *fabric, const GPtrArray *names, enum naming naming,
			   unsigned *failed, GError **error)
{
	g_autofree bool *listed = g_new0(bool, fabric->port_count);
	GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	struct search search = { name_index_new(fabric), naming, listed };

	for (unsigned i = 0; lists && i < names->len; i++) {
		search.targets = g_array_new(FALSE, FALSE, sizeof(struct target));
		g_ptr_array_add(lists, search.targets);
		*failed = i;
		if (!add_name(&search, names->pdata[i], FIT_FIRST_WORD, error))
			g_clear_pointer(&lists, g_ptr_array_unref);
		for (unsigned k = 0; lists && k < search.targets->len; k++) {
			const struct target *target =
				&g_array_index(search.targets, struct target, k);

			listed[target->port == NO_INDEX ? fabric->nodes[target->node].first_port
							: target->port] = false;
		}
	}
	name_index_clear(&search.index);
	return lists;
}

bool names_find_one(const struct fabric *fabric, const char *word, enum naming naming,
		    struct target *target, GError **error)
{
	g_autoptr(GArray) found = names_find(fabric, (const char *[]){ word, NULL }, naming, error);

	if (!found)
		return false;
	*target = g_array_index(found, struct target, 0);
	return found->len == 1 || refuse_several(fabric, word, found, error);
}

static bool is_active(const struct fabric *fabric, uint32_t port)
{
	return fabric_endpoint_at(fabric, port)->lid &&
	       fabric->ports[port].info.state == LINK_ACTIVE;
}

uint32_t names_port(const struct fabric *fabric, const struct target *target)
{
	const struct fabric_node *node = &fabric->nodes[target->node];
	uint32_t best = node->first_port + 1;

	if (target->port != NO_INDEX)
		return target->port;
	if (node->sw != NO_INDEX)
		return node->first_port;
	for (uint32_t port = node->first_port + node->info.port_count; port > node->first_port;
	     port--)
		if (is_active(fabric, port) ||
		    (fabric_endpoint_at(fabric, port)->guid && !is_active(fabric, best)))
			best = port;
	return best;
}

void names_list_ports(const struct fabric *fabric, const struct target *target, GArray *ports)
{
	const struct fabric_node *node = &fabric->nodes[target->node];

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->info.port_count;
	     port++)
		if (target->port == NO_INDEX || target->port == port)
			g_array_append_val(ports, port);
}
