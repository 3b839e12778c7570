#include "cli/plan_cut.h"

#include "base/text.h"
#include "config/routing/words.h"

static bool is_named(const struct topology *topology, uint32_t index, const char *name,
		     uint64_t guid)
{
	const struct topology_node *node = &topology->nodes[index];

	for (unsigned port = 0; guid && port <= node->port_count; port++)
		if (topology->ports[node->first_port + port].guid == guid)
			return true;
	return node->guid == guid || g_str_equal(node->description, name) ||
	       g_strcmp0(node->id, name) == 0;
}

static bool find_node(const struct topology *topology, const char *name, uint32_t *found,
		      GError **error)
{
	unsigned matches = 0;
	uint64_t guid;

	if (!word_to_guid(name, &guid))
		guid = 0;
	for (uint32_t node = 0; node < topology->node_count; node++) {
		if (is_named(topology, node, name, guid)) {
			*found = node;
			matches++;
		}
	}
	if (!matches)
		return error_set(error, "no node is called \"%s\"", name);
	return matches == 1 ||
	       error_set(error, "%u nodes are called \"%s\"; give the GUID", matches, name);
}

bool plan_cut(const struct topology *topology, const char *link, struct fabric *fabric,
	      GError **error)
{
	g_autoptr(GRegex) form = g_regex_new("^\\s*\"?(.+?)\"?\\s*[:/[]\\s*([0-9]+)\\s*]?\\s*$",
					     G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(form, link, 0, &match))
		return error_set(error, "expected NODE:PORT, such as leaf3:17");

	g_autofree char *name = g_match_info_fetch(match, 1),
			*digits = g_match_info_fetch(match, 2);
	uint32_t node = 0;
	uint64_t number;

	if (!find_node(topology, name, &node, error))
		return false;
	if (!text_to_number(digits, topology->nodes[node].port_count, &number) || !number)
		return error_set(error, "its ports are 1 to %u", topology->nodes[node].port_count);

	uint32_t port = topology_port(topology, node, number);

	if (fabric->ports[port].peer == NO_INDEX)
		return error_set(error, "that port has no cable");
	fabric_unlink(fabric, port);
	return true;
}
