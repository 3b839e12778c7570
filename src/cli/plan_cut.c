#include "cli/plan_cut.h"

#include "fabric/names.h"

/* Beside the usual NODE:PORT, this takes "NODE"[PORT] and NODE/PORT, and a node's id in the file.
 */
static char *usual_form(const struct topology *topology, const char *word)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^\\s*\"?(.+?)\"?\\s*(?:[:/[]\\s*([0-9]+)\\s*]?)?\\s*$", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(form, word, 0, &match))
		return g_strdup(word);

	g_autofree char *name = g_match_info_fetch(match, 1), *port = g_match_info_fetch(match, 2);

	for (uint32_t node = 0; node < topology->node_count; node++) {
		if (g_strcmp0(topology->nodes[node].id, name) == 0) {
			g_free(name);
			name = g_strdup_printf(GUID_FORMAT, topology->nodes[node].guid);
		}
	}
	return g_strconcat(name, port && *port ? ":" : NULL, port, NULL);
}

bool plan_cut(const struct topology *topology, const char *word, struct fabric *fabric,
	      GError **error)
{
	g_autofree char *usual = usual_form(topology, word);
	g_autoptr(GArray) targets =
		names_find(fabric, (const char *[]){ word, NULL }, NAMING_STRICT, NULL);
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	bool cabled = false;

	if (!targets &&
	    !(targets = names_find(fabric, (const char *[]){ usual, NULL }, NAMING_STRICT, error)))
		return false;
	for (unsigned i = 0; i < targets->len; i++)
		names_list_ports(fabric, &g_array_index(targets, struct target, i), ports);
	for (unsigned i = 0; i < ports->len; i++) {
		cabled |= fabric->ports[g_array_index(ports, uint32_t, i)].peer != NO_INDEX;
		fabric_unlink(fabric, g_array_index(ports, uint32_t, i));
	}
	return cabled || error_set(error, "that port has no cable");
}
