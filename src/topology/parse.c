/*
 * Reads ibnetdiscover's output and ibsim's looser dialect of it. Lines that are not part of a
 * record (banners, prompts, warnings, chassis headings) are skipped. That cannot lose a node in
 * silence, because the cables of its neighbours still name it.
 */
#include "topology/topology.h"

#include <errno.h>

#include "base/text.h"

/* One end's account of a cable, kept until every node is known. */
struct cable {
	uint32_t port;
	unsigned line;
	const char *peer_id;
	unsigned peer_number;
	uint64_t peer_guid;
	uint8_t width, speed; /* 0 if not given */
};

/* The "key=value" lines ahead of a node. */
struct preamble {
	uint64_t vendor_id, device_id, system_guid, guid, port_guid;
	unsigned line; /* of the last one; 0 if there was none */
};

struct parser {
	struct lines lines;
	struct topology *topology;
	GHashTable *node_by_id; /* index + 1 */
	GArray *cables;
	GStringChunk *peer_ids;
	struct preamble preamble;
	uint32_t node; /* the one whose ports may follow */
	uint64_t origin_guid;
	GError **error;
};

#define FAIL(parser, ...) \
	error_at((parser)->error, (parser)->lines.file, (parser)->lines.number, __VA_ARGS__)

static void skip_space(char **at)
{
	while (g_ascii_isspace(**at))
		++*at;
}

/* Each take_ function skips leading space, and moves on only if it matches. */
static bool take_text(char **at, const char *text)
{
	skip_space(at);
	if (g_ascii_strncasecmp(*at, text, strlen(text)) != 0)
		return false;
	*at += strlen(text);
	return true;
}

static bool take_number(char **at, unsigned base, uint64_t max, uint64_t *value)
{
	char *end;

	skip_space(at);
	if (!g_ascii_isxdigit(**at))
		return false;
	errno = 0;
	*value = g_ascii_strtoull(*at, &end, base);
	if (end == *at || errno || *value > max)
		return false;
	*at = end;
	return true;
}

/* Ends the string in place. */
static char *take_quoted(char **at)
{
	if (!take_text(at, "\""))
		return NULL;

	char *start = *at;
	char *end = strchr(start, '"');

	if (!end)
		return NULL;
	*end = '\0';
	*at = end + 1;
	return start;
}

/* "[N]", then optionally a chassis's "[ext N]" and "(GUID)". */
static bool take_port(char **at, uint64_t *number, uint64_t *guid)
{
	uint64_t external;

	*guid = 0;
	if (!take_text(at, "[") || !take_number(at, 10, UINT16_MAX, number) || !take_text(at, "]"))
		return false;
	if (take_text(at, "[ext") &&
	    !(take_number(at, 10, UINT16_MAX, &external) && take_text(at, "]")))
		return false;
	return !take_text(at, "(") || (take_number(at, 16, UINT64_MAX, guid) && take_text(at, ")"));
}

static void take_address(char **at, struct topology_port *port)
{
	uint64_t value;

	if (take_text(at, "lid") && take_number(at, 10, UINT16_MAX, &value))
		port->lid = lid_is_unicast(value) ? value : 0;
	if (take_text(at, "lmc") && take_number(at, 10, 7, &value))
		port->lmc = value;
}

static uint8_t width_of_lanes(uint64_t lanes)
{
	for (unsigned width = WIDTH_1X; width <= WIDTH_2X; width <<= 1)
		if (link_width_lanes(width) == lanes)
			return width;
	return 0;
}

/* A word such as 4xEDR, or ibsim's w=4. Other words say nothing about the rate. */
static bool read_rate_word(struct parser *parser, char *word, struct cable *cable)
{
	uint64_t lanes;

	if (take_text(&word, "w=") && !cable->width && take_number(&word, 10, 12, &lanes))
		cable->width = width_of_lanes(lanes);
	if (!take_number(&word, 10, UINT32_MAX, &lanes) || !lanes || !take_text(&word, "x"))
		return true;
	cable->width = width_of_lanes(lanes);
	if (!cable->width)
		return FAIL(parser, "a link has 1, 2, 4, 8 or 12 lanes, not %" PRIu64, lanes);
	for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		if (g_ascii_strcasecmp(word, link_speed_name(speed)) == 0)
			cable->speed = speed;
	/* An ibnetdiscover older than the link prints one of these. */
	if (cable->speed || take_text(&word, "?") || take_text(&word, "undefined"))
		return true;
	return FAIL(parser, "unknown link speed; expected SDR to XDR, or FDR10");
}

static bool read_rate(struct parser *parser, char *rest, struct cable *cable)
{
	char *quote = strrchr(rest, '"');
	char *state;

	for (char *word = strtok_r(quote ? quote + 1 : rest, " \t#", &state); word;
	     word = strtok_r(NULL, " \t#", &state))
		if (!read_rate_word(parser, word, cable))
			return false;
	return true;
}

static bool read_port(struct parser *parser, char *at)
{
	struct cable cable = { .line = parser->lines.number };
	uint64_t number, guid, peer_number;
	const char *peer_id;

	if (parser->node == NO_INDEX)
		return FAIL(parser, "a port with no Switch, Ca or Rt line above it");
	if (!take_port(&at, &number, &guid) || !(peer_id = take_quoted(&at)) ||
	    !take_port(&at, &peer_number, &cable.peer_guid))
		return FAIL(parser, "expected [PORT] \"NODE\"[PORT]");

	const struct topology_node *node = &parser->topology->nodes[parser->node];

	if (number < 1 || number > node->port_count)
		return FAIL(parser, "port %" PRIu64 " on a node with ports 1 to %u", number,
			    node->port_count);
	cable.port = node->first_port + number;
	cable.peer_id = g_string_chunk_insert_const(parser->peer_ids, peer_id);
	cable.peer_number = peer_number;
	if (node->type != NODE_SWITCH) {
		if (guid)
			parser->topology->ports[cable.port].guid = guid;
		if (take_text(&at, "#"))
			take_address(&at, &parser->topology->ports[cable.port]);
	}
	if (!read_rate(parser, at, &cable))
		return false;
	g_array_append_val(parser->cables, cable);
	return true;
}

/* The comment of a node's line: its description, which may hold quotes, then a switch's port 0. */
static void read_node_comment(struct topology *topology, struct topology_node *node, char *at)
{
	char *open = strchr(at, '"');
	char *close = strrchr(at, '"');

	if (open != close) {
		*close = '\0';
		g_strlcpy(node->description, open + 1, sizeof(node->description));
		at = close + 1;
	}
	if (node->type != NODE_SWITCH)
		return;
	take_text(&at, "#");
	node->enhanced_port0 = take_text(&at, "enhanced");
	if ((node->enhanced_port0 || take_text(&at, "base")) && take_text(&at, "port") &&
	    take_text(&at, "0"))
		take_address(&at, &topology->ports[node->first_port]);
}

/* ibnetdiscover names a node by a letter and its GUID. */
static uint64_t guid_in_id(char *id)
{
	uint64_t guid;

	if (strlen(id) != 18 || id[1] != '-')
		return 0;
	id += 2;
	return take_number(&id, 16, UINT64_MAX, &guid) && !*id ? guid : 0;
}

static void apply_preamble(struct parser *parser, struct topology_node *node)
{
	const struct preamble *preamble = &parser->preamble;

	node->device_id = preamble->device_id;
	if (preamble->vendor_id)
		node->vendor_id = preamble->vendor_id;
	if (preamble->system_guid)
		node->system_guid = preamble->system_guid;
	if (node->type == NODE_SWITCH && preamble->port_guid)
		for (unsigned number = 0; number <= node->port_count; number++)
			parser->topology->ports[node->first_port + number].guid =
				preamble->port_guid;
	parser->preamble = (struct preamble){ 0 };
}

static bool read_node(struct parser *parser, enum node_type type, char *at)
{
	struct topology *topology = parser->topology;
	uint64_t ports;
	char *id;

	if (!take_number(&at, 10, TOPOLOGY_NODE_PORTS_MAX, &ports) || !ports)
		return FAIL(parser, "a node has 1 to %d ports", TOPOLOGY_NODE_PORTS_MAX);
	id = take_quoted(&at);
	if (!id)
		return FAIL(parser, "expected the node's name in quotes after its number of ports");
	if (g_hash_table_contains(parser->node_by_id, id))
		return FAIL(parser, "a second node of this name; does the file hold two captures?");
	if (topology->node_count == TOPOLOGY_NODES_MAX || topology->port_count > TOPOLOGY_PORTS_MAX)
		return FAIL(parser, "more than %d nodes or %d ports", TOPOLOGY_NODES_MAX,
			    TOPOLOGY_PORTS_MAX);

	uint64_t guid = parser->preamble.guid ? parser->preamble.guid : guid_in_id(id);

	parser->node = topology_add_node(topology, type, ports, guid, id);

	struct topology_node *node = &topology->nodes[parser->node];

	node->id = g_strdup(id);
	g_hash_table_insert(parser->node_by_id, node->id, GUINT_TO_POINTER(parser->node + 1));
	apply_preamble(parser, node);
	read_node_comment(topology, node, at);
	return true;
}

static bool read_preamble(struct parser *parser, char *line)
{
	struct preamble *preamble = &parser->preamble;
	const struct {
		const char *name;
		uint64_t *value, max;
	} keys[] = {
		{ "vendid", &preamble->vendor_id, 0xffffff },
		{ "devid", &preamble->device_id, UINT16_MAX },
		{ "sysimgguid", &preamble->system_guid, UINT64_MAX },
		{ "switchguid", &preamble->guid, UINT64_MAX },
		{ "caguid", &preamble->guid, UINT64_MAX },
		{ "hcaguid", &preamble->guid, UINT64_MAX },
		{ "rtguid", &preamble->guid, UINT64_MAX },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		char *at = line;

		if (!take_text(&at, keys[i].name) || !take_text(&at, "="))
			continue;
		parser->node = NO_INDEX;
		preamble->line = parser->lines.number;
		if (!take_number(&at, 16, keys[i].max, keys[i].value) ||
		    (take_text(&at, "(") &&
		     !(take_number(&at, 16, UINT64_MAX, &preamble->port_guid) &&
		       take_text(&at, ")"))) ||
		    !(take_text(&at, "#") || !*at))
			return FAIL(parser, "%s needs a hexadecimal number up to 0x%" PRIx64,
				    keys[i].name, keys[i].max);
	}
	return true;
}

static bool read_line(struct parser *parser, char *line)
{
	static const struct {
		const char *word;
		enum node_type type;
	} keywords[] = { { "Switch", NODE_SWITCH },
			 { "Ca", NODE_ADAPTER },
			 { "Hca", NODE_ADAPTER },
			 { "Rt", NODE_ROUTER } };
	char *at = line;
	uint64_t number;

	if (take_text(&at, "["))
		return take_number(&at, 10, UINT64_MAX, &number) && (take_text(&at, "]") || !*at)
			       ? read_port(parser, line)
			       : true;
	if (take_text(&at, "#")) {
		if (take_text(&at, "Initiated from node") &&
		    take_number(&at, 16, UINT64_MAX, &number) && take_text(&at, "port"))
			take_number(&at, 16, UINT64_MAX, &parser->origin_guid);
		return true;
	}
	if (take_text(&at, "include") && take_text(&at, "\""))
		return FAIL(parser, "include is not supported; join the files into one");
	for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
		at = line;
		if (take_text(&at, keywords[i].word) && g_ascii_isspace(*at) && strchr(at, '"'))
			return read_node(parser, keywords[i].type, at);
	}
	return read_preamble(parser, line);
}

static bool join_cable(struct parser *parser, const struct cable *cable)
{
	struct topology *topology = parser->topology;
	uint32_t far =
		GPOINTER_TO_UINT(g_hash_table_lookup(parser->node_by_id, cable->peer_id)) - 1;

	parser->lines.number = cable->line;
	if (far == NO_INDEX) {
		g_autofree char *name = text_printable(cable->peer_id, TOPOLOGY_DESCRIPTION_MAX);

		return FAIL(parser, "the file does not describe \"%s\"; is it cut short?", name);
	}
	if (cable->peer_number < 1 || cable->peer_number > topology->nodes[far].port_count)
		return FAIL(parser, "the far node has no port %u", cable->peer_number);

	uint32_t peer = topology_port(topology, far, cable->peer_number);
	struct topology_port *ends[] = { &topology->ports[cable->port], &topology->ports[peer] };

	if (ends[0]->peer != peer) {
		if (peer == cable->port || ends[0]->peer != NO_INDEX || ends[1]->peer != NO_INDEX)
			return FAIL(parser,
				    "one end of this cable is already plugged in elsewhere");
		topology_connect(topology, cable->port, peer);
		ends[0]->speed = ends[1]->speed = SPEED_SDR;
	}
	if (cable->peer_guid && topology->nodes[far].type != NODE_SWITCH)
		ends[1]->guid = cable->peer_guid;
	if (cable->width)
		ends[0]->width = ends[1]->width = cable->width;
	if (cable->speed)
		ends[0]->speed = ends[1]->speed = cable->speed;
	return true;
}

static void choose_origin(struct topology *topology, uint64_t guid)
{
	topology->origin = topology_home_port(topology, 0);
	for (uint32_t index = 0; guid && index < topology->port_count; index++) {
		const struct topology_port *port = &topology->ports[index];
		bool is_switch = topology->nodes[port->node].type == NODE_SWITCH;

		if (port->guid == guid && (is_switch || port->peer != NO_INDEX)) {
			topology->origin = index;
			return;
		}
	}
}

static bool read_all(struct parser *parser)
{
	for (char *line; (line = lines_next(&parser->lines));)
		if (!read_line(parser, line))
			return false;
	if (parser->preamble.line)
		return error_at(parser->error, parser->lines.file, parser->preamble.line,
				"no Switch, Ca or Rt line follows; is the file cut short?");
	if (!parser->topology->node_count)
		return error_set(
			parser->error,
			"%s: no Switch, Ca or Rt line; expected the output of ibnetdiscover",
			parser->lines.file);
	for (guint i = 0; i < parser->cables->len; i++)
		if (!join_cable(parser, &g_array_index(parser->cables, struct cable, i)))
			return false;
	choose_origin(parser->topology, parser->origin_guid);
	return true;
}

struct topology *topology_parse(const char *file, const char *text, GError **error)
{
	struct parser parser = { .topology = topology_new(),
				 .node_by_id = g_hash_table_new(g_str_hash, g_str_equal),
				 .cables = g_array_new(FALSE, FALSE, sizeof(struct cable)),
				 .peer_ids = g_string_chunk_new(4096),
				 .node = NO_INDEX,
				 .error = error };

	lines_init(&parser.lines, file, text);
	if (!read_all(&parser))
		g_clear_pointer(&parser.topology, topology_free);
	lines_clear(&parser.lines);
	g_hash_table_unref(parser.node_by_id);
	g_array_unref(parser.cables);
	g_string_chunk_free(parser.peer_ids);
	return parser.topology;
}
