/*
 * Reads the output of `ibnetdiscover -p`, which has a line for each port:
 *
 *	SW 1 3 0x0002c90200000010 4x EDR - CA 2 1 0x0002c90300000011 ( 'leaf' - 'host' )
 *	SW 1 4 0x0002c90200000010 4x SDR                               'leaf'
 *
 * It gives port GUIDs only, so each port of an adapter becomes a node of its own.
 */
#include "topology/readers.h"

struct end {
	struct listed_node node;
	struct listed_port port;
};

static bool scan_end(char **at, struct end *end)
{
	uint64_t lid, number, guid;

	*end = (struct end){ 0 };
	if (scan_text(at, "SW"))
		end->node.type = NODE_SWITCH;
	else if (scan_text(at, "CA"))
		end->node.type = NODE_ADAPTER;
	else if (scan_text(at, "RT"))
		end->node.type = NODE_ROUTER;
	if (!end->node.type || !scan_number(at, 10, UINT16_MAX, &lid) ||
	    !scan_number(at, 10, TOPOLOGY_NODE_PORTS_MAX, &number) || !scan_text(at, "0x") ||
	    !scan_number(at, 16, UINT64_MAX, &guid))
		return false;
	end->node.guid = guid;
	end->node.port_count = number;
	end->port = (struct listed_port){
		.node_guid = guid, .guid = guid, .lid = lid, .number = number
	};
	return true;
}

bool port_list_recognises(char *line)
{
	struct end end;

	return scan_end(&line, &end);
}

/* Whether the line starts like one of a port, be the rest sound or not. */
static bool starts_port(char *line)
{
	uint64_t lid;

	return (scan_text(&line, "SW") || scan_text(&line, "CA") || scan_text(&line, "RT")) &&
	       scan_number(&line, 10, UINT64_MAX, &lid);
}

/* "( 'NEAR' - 'FAR' )", or for a port with no cable "'NEAR'". */
static bool read_descriptions(char *text, struct end *near, struct end *far)
{
	char *open = strchr(text, '\''), *close = strrchr(text, '\'');

	if (open == close || (far && !strchr(close, ')')))
		return false;
	*close = '\0';
	for (char *quote = open; far;) {
		char *rest = (quote = strchr(quote + 1, '\''));

		if (!quote)
			return false;
		if (scan_text(&rest, "'") && scan_text(&rest, "-") && scan_text(&rest, "'")) {
			*quote = '\0';
			g_strlcpy(far->node.description, rest, sizeof(far->node.description));
			break;
		}
	}
	g_strlcpy(near->node.description, open + 1, sizeof(near->node.description));
	return true;
}

static bool add_end(struct listing *listing, const struct end *end)
{
	return listing_add_node(listing, &end->node) && listing_add_port(listing, &end->port);
}

/* A cable's end on a switch must have a line of its own, or the file has lost its tail. */
static void count_ends(GHashTable *unlisted, const struct end *near, const struct end *far,
		       unsigned line)
{
	g_hash_table_insert(unlisted,
			    g_strdup_printf(GUID_FORMAT ":%u", near->node.guid, near->port.number),
			    NULL);
	if (!far || far->node.type != NODE_SWITCH)
		return;

	g_autofree char *name =
		g_strdup_printf(GUID_FORMAT ":%u", far->node.guid, far->port.number);

	if (!g_hash_table_contains(unlisted, name))
		g_hash_table_insert(unlisted, g_steal_pointer(&name), GUINT_TO_POINTER(line));
}

static bool read_line(struct listing *listing, char *at, GHashTable *unlisted)
{
	struct end near, far;
	bool sound = scan_end(&at, &near);

	near.port.width = scan_width(&at);
	near.port.speed = scan_speed(&at);
	at += strcspn(at, "-'");

	bool cabled = scan_text(&at, "-");

	if (!sound || (cabled && !scan_end(&at, &far)) ||
	    !read_descriptions(at, &near, cabled ? &far : NULL))
		return LISTING_FAIL(
			listing, "expected TYPE LID PORT GUID WIDTH SPEED, then - TYPE LID PORT "
				 "GUID ( 'NAME' - 'NAME' ) if the port has a cable, else 'NAME'");
	count_ends(unlisted, &near, cabled ? &far : NULL, listing->lines.number);
	if (!cabled)
		return near.node.type != NODE_SWITCH || add_end(listing, &near);
	return add_end(listing, &near) && add_end(listing, &far) &&
	       listing_add_cable(listing, &near.port, &far.port);
}

bool port_list_read(struct listing *listing)
{
	/* From "GUID:PORT" to the line that names it, or to 0 once it has had its own line. */
	g_autoptr(GHashTable) unlisted =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GHashTableIter iterator;
	unsigned first = UINT_MAX;

	for (char *line; (line = scan_next_line(&listing->lines));)
		if (starts_port(line) && !read_line(listing, line, unlisted))
			return false;
	g_hash_table_iter_init(&iterator, unlisted);
	for (gpointer line; g_hash_table_iter_next(&iterator, NULL, &line);)
		if (line)
			first = MIN(first, GPOINTER_TO_UINT(line));
	return first == UINT_MAX ||
	       error_at(listing->error, listing->lines.file, first,
			"the far end of this cable has no line of its own; is the file cut short?");
}
