/* Finds nodes and ports by the names that people type. */
#include "base/error.h"
#include "base/text.h"
#include "sim/internal.h"

static bool is_called(const struct sim *sim, const struct sim_node *node, const char *name,
		      uint64_t guid)
{
	const char *managed = g_str_has_prefix(node->description, "MF0;")
				      ? node->description + strlen("MF0;")
				      : "";

	/* A managed switch's description is MF0;NAME:MODEL. */
	if (*managed && g_str_has_prefix(managed, name) && managed[strlen(name)] == ':')
		return true;
	if (g_str_equal(node->description, name) || (guid && node->info.node_guid == guid))
		return true;
	for (unsigned number = 1; guid && number <= node->info.port_count; number++)
		if (sim->ports[node->first_port + number].guid == guid)
			return true;
	return false;
}

/* Returns how many nodes have the name, and the first of them. */
static unsigned find_node(const struct sim *sim, const char *name, uint32_t *found)
{
	uint64_t guid = 0;
	unsigned count = 0;

	if (g_ascii_strncasecmp(name, "0x", 2) == 0)
		text_to_number(name, UINT64_MAX, &guid);
	for (uint32_t node = 0; node < sim->node_count; node++)
		if (is_called(sim, &sim->nodes[node], name, guid) && !count++)
			*found = node;
	return count;
}

static uint32_t home_port(const struct sim *sim, const struct sim_node *node, const char *name)
{
	uint32_t home = NO_INDEX;
	uint64_t guid = 0;

	if (is_switch(node))
		return node->first_port;
	text_to_number(name, UINT64_MAX, &guid);
	for (uint32_t port = node->first_port + node->info.port_count; port > node->first_port;
	     port--) {
		if (sim->ports[port].guid == guid)
			return port;
		if (sim->ports[port].peer != NO_INDEX)
			home = port;
	}
	return home == NO_INDEX ? node->first_port + 1 : home;
}

/* Takes ":PORT" or "[PORT]" off the end of a name. */
static bool split_port(char *name, uint64_t *number)
{
	bool bracketed = g_str_has_suffix(name, "]");
	char *mark = strrchr(name, bracketed ? '[' : ':');

	if (!mark)
		return false;
	if (bracketed)
		name[strlen(name) - 1] = '\0';
	*mark = '\0';
	return text_to_number(mark + 1, UINT32_MAX, number);
}

uint32_t sim_find_port(const struct sim *sim, const char *name, GError **error)
{
	g_autofree char *shown = text_printable(name, 2 * TOPOLOGY_DESCRIPTION_MAX);
	g_autofree char *node_name = g_strdup(name);
	uint64_t number = 0;
	uint32_t index = 0;
	unsigned count = find_node(sim, name, &index);

	if (count == 1)
		return home_port(sim, &sim->nodes[index], name);
	if (!count && split_port(node_name, &number))
		count = find_node(sim, node_name, &index);
	if (!count)
		error_set_code(error, ERROR_NOT_FOUND, "no simulated node is called \"%s\"", shown);
	else if (count > 1)
		error_set_code(error, ERROR_AMBIGUOUS, "\"%s\" fits %u nodes; give a GUID", shown,
			       count);
	else if (number > sim->nodes[index].info.port_count ||
		 (!number && !is_switch(&sim->nodes[index])))
		error_set(error, "\"%s\": the node has ports 1 to %u", shown,
			  sim->nodes[index].info.port_count);
	else
		return sim->nodes[index].first_port + number;
	return NO_INDEX;
}
