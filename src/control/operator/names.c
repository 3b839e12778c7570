#include "control/operator/names.h"

#include "base/text.h"
#include "control/operator/describe.h"
#include "sm/sm.h"

enum fit { FIT_NONE, FIT_PART, FIT_FIRST_WORD, FIT_ANY_CASE, FIT_EXACT };
enum { CANDIDATES_SHOWN = 6 };

static enum fit fit_of(const char *name, const char *text, size_t length)
{
	size_t given_length;
	const char *given = node_given_name(name, &given_length);

	if (given != name && given_length == length &&
	    g_ascii_strncasecmp(given, text, length) == 0)
		return FIT_FIRST_WORD;
	if (g_ascii_strncasecmp(name, text, length) != 0)
		return strcasestr(name, text) ? FIT_PART : FIT_NONE;
	if (name[length])
		return name[length] == ' ' ? FIT_FIRST_WORD : FIT_PART;
	return strcmp(name, text) == 0 ? FIT_EXACT : FIT_ANY_CASE;
}

/* The name map may have replaced the description. */
static enum fit node_fit(const struct fabric_node *node, const char *text, size_t length)
{
	char description[sizeof(node->description) + 1] = { 0 };
	enum fit by_name = fit_of(node->name, text, length);

	memcpy(description, node->description, sizeof(node->description));

	enum fit by_description =
		strcmp(description, node->name) == 0 ? by_name : fit_of(description, text, length);

	return MAX(by_name, by_description);
}

static bool find_by_number(const struct fabric *fabric, const char *text, struct target *target)
{
	g_autofree char *as_hex = g_strconcat("0x", text, NULL);
	uint64_t number;

	/* ibnetdiscover prints GUIDs as 16 digits with no prefix. */
	if (!text_to_number(strlen(text) == 16 && text[1] != 'x' ? as_hex : text, UINT64_MAX,
			    &number))
		return false;

	uint32_t node = fabric_find_node(fabric, number);
	uint32_t port = number <= LID_UNICAST_MAX ? fabric_port_of_lid(fabric, number) : NO_INDEX;

	if (port == NO_INDEX && node == NO_INDEX)
		port = fabric_find_port(fabric, number);
	if (port == NO_INDEX)
		*target = (struct target){ node, NO_INDEX };
	else
		*target = (struct target){ fabric->ports[port].node,
					   fabric_on_switch(fabric, port) ? NO_INDEX : port };
	return target->node != NO_INDEX;
}

static void find_nodes(const struct fabric *fabric, const char *text, enum fit least, GArray *found)
{
	size_t length = strlen(text);
	struct target numbered = { NO_INDEX, NO_INDEX };
	unsigned best = 0;

	if (find_by_number(fabric, text, &numbered))
		least = FIT_EXACT;
	for (uint32_t node = 0; length && node < fabric->node_count; node++) {
		enum fit fit = node_fit(&fabric->nodes[node], text, length);
		unsigned rank = 2 * fit + fabric->nodes[node].present;

		if (fit < least || rank < best || node == numbered.node)
			continue;
		if (rank > best)
			g_array_set_size(found, 0);
		best = rank;
		g_array_append_vals(found, &(struct target){ node, NO_INDEX }, 1);
	}
	if (numbered.node != NO_INDEX)
		g_array_prepend_val(found, numbered);
}

static bool choose_port(const struct fabric *fabric, GArray *found, uint64_t number, GError **error)
{
	for (unsigned i = 0; i < found->len; i++) {
		struct target *target = &g_array_index(found, struct target, i);
		const struct fabric_node *node = &fabric->nodes[target->node];

		if (number > node->info.port_count || (number == 0 && node->sw == NO_INDEX))
			return error_set(error, "\"%s\" has ports 1 to %u, and no port %" PRIu64,
					 node->name, node->info.port_count, number);
		target->port = number ? node->first_port + number : NO_INDEX;
	}
	return true;
}

GArray *names_find(const struct fabric *fabric, const char *text, enum naming naming,
		   GError **error)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct target));
	g_autofree char *name = g_strstrip(g_strdup(text));
	enum fit least = naming == NAMING_LOOSE ? FIT_PART : FIT_FIRST_WORD;
	char *colon = strrchr(name, ':');
	uint64_t number;
	bool may_have_port = colon && text_to_number(colon + 1, UINT32_MAX, &number);

	/* Switches' descriptions have colons of their own, so the whole text goes first. */
	find_nodes(fabric, name, may_have_port ? FIT_ANY_CASE : least, found);
	if (!found->len && may_have_port) {
		*colon = '\0';
		find_nodes(fabric, name, least, found);
		if (!choose_port(fabric, found, number, error))
			return NULL;
	}
	if (found->len)
		return g_steal_pointer(&found);
	error_set(error,
		  "no node '%s' has been seen since weftd started; 'weft nodes' lists them, and "
		  "'weft why SWITCH' shows a switch's dead ports",
		  name);
	return NULL;
}

bool names_find_one(struct call *call, const char *argument, enum naming naming,
		    struct target *target)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	const char *text = argument_text(call->arguments, argument);
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) found = names_find(fabric, text, naming, &error);

	if (!found) {
		call_fail(call, "%s", error->message);
		return false;
	}
	*target = g_array_index(found, struct target, 0);
	if (found->len == 1)
		return true;

	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(found->len, CANDIDATES_SHOWN); i++) {
		const struct fabric_node *node =
			&fabric->nodes[g_array_index(found, struct target, i).node];

		g_string_append_printf(list, "%s\"%s\" (" GUID_FORMAT ")", i ? ", " : "",
				       node->name, node->info.node_guid);
	}
	call_fail(call, "'%s' fits %u nodes; give one in full or by GUID: %s%s", text, found->len,
		  list->str, found->len > CANDIDATES_SHOWN ? ", ..." : "");
	return false;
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
