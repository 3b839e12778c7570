/*
 * Reads ibnetdiscover's output and ibsim's looser dialect of it. Lines that are not part of a
 * record (banners, prompts, warnings, chassis headings) are skipped. That cannot lose a node in
 * silence, because the cables of its neighbours still name it.
 */
#include "topology/readers.h"

enum { INCLUDE_DEPTH_MAX = 8, INCLUDES_MAX = 20000 };

/* One end's account of a cable, kept until every node is known. */
struct cable {
	uint32_t port;
	const char *file;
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
	GStringChunk *strings;
	struct preamble preamble;
	uint32_t node; /* the one whose ports may follow */
	uint64_t origin_guid;
	GError **error;

	/* ibsim's ways of building a fabric from parts. */
	const char *module;	   /* goes before each name, with a '#'; may be empty */
	GHashTable *port_by_alias; /* from "MODULE@NAME" to the port's index + 1 */
	GArray *including; /* struct open_file, outermost first; NULL if include is refused */
	unsigned include_count;
	size_t included_bytes;
};

/* A file whose reading goes on once the one that it includes has ended. */
struct open_file {
	struct lines lines;
	char *included_text;
};

#define PORT_SYNTAX "expected [PORT] \"NODE\"[PORT]"

#define FAIL(parser, ...) \
	error_at((parser)->error, (parser)->lines.file, (parser)->lines.number, __VA_ARGS__)

/*
 * What may follow a port's number, in any order: a chassis's "[ext N]", a front panel's label such
 * as "(1/2/1)", and "(GUID)". A label can look like a GUID, but then the GUID comes after it.
 */
static bool take_port_notes(char **at, uint64_t *guid)
{
	*guid = 0;
	for (;;) {
		bool round = scan_text(at, "(");

		if (!round && !scan_text(at, "[ext"))
			return true;

		char *end = strpbrk(*at, round ? ")\"" : "]\"");
		uint64_t number;

		if (!end || *end == '"')
			return false;
		if (round && scan_number(at, 16, UINT64_MAX, &number) && scan_text(at, ")"))
			*guid = number;
		*at = end + 1;
	}
}

static bool take_port(char **at, uint64_t *number, uint64_t *guid)
{
	return scan_text(at, "[") && scan_number(at, 10, UINT16_MAX, number) &&
	       scan_text(at, "]") && take_port_notes(at, guid);
}

/* A node's or an alias's name as the whole fabric knows it. */
static const char *full_name(struct parser *parser, const char *name)
{
	bool is_local = *parser->module && (*name == '@' || !strpbrk(name, "#@"));
	g_autofree char *full = g_strconcat(is_local ? parser->module : "",
					    is_local && *name != '@' ? "#" : "", name, NULL);

	return g_string_chunk_insert_const(parser->strings, full);
}

static void take_address(char **at, struct topology_port *port)
{
	uint64_t value;

	if (scan_text(at, "lid") && scan_number(at, 10, UINT16_MAX, &value))
		port->lid = lid_is_unicast(value) ? value : 0;
	if (scan_text(at, "lmc") && scan_number(at, 10, 7, &value))
		port->lmc = value;
}

/* A rate such as 4xEDR, or ibsim's w=4. Other words say nothing about it. */
static bool read_rate_word(struct parser *parser, char *word, struct cable *cable)
{
	uint64_t lanes;

	if (scan_text(&word, "w=") && !cable->width && scan_number(&word, 10, 12, &lanes))
		cable->width = scan_width_of_lanes(lanes);
	if (!g_ascii_isdigit(*word) || !scan_number(&word, 10, UINT32_MAX, &lanes) || !lanes ||
	    g_ascii_tolower(*word++) != 'x')
		return true;
	cable->width = scan_width_of_lanes(lanes);
	if (!cable->width)
		return FAIL(parser, "a link has 1, 2, 4, 8 or 12 lanes, not %" PRIu64, lanes);
	cable->speed = scan_speed(&word);
	/* An ibnetdiscover older than the link prints one of these. */
	if (cable->speed || scan_text(&word, "?") || scan_text(&word, "undefined") ||
	    scan_text(&word, "unknown"))
		return true;
	return FAIL(parser, "unknown link speed; expected SDR to XDR, or FDR10");
}

static bool read_rate(struct parser *parser, char *rest, struct cable *cable)
{
	static const char between_words[] = " \t#";
	char *quote = strrchr(rest, '"');

	for (char *word = quote ? quote + 1 : rest; *word; word += strcspn(word, between_words)) {
		word += strspn(word, between_words);
		if (!read_rate_word(parser, word, cable))
			return false;
	}
	return true;
}

/* A port of the current node. NO_INDEX on an error. */
static uint32_t take_own_port(struct parser *parser, char **at, uint64_t *guid)
{
	uint64_t number;

	if (parser->node == NO_INDEX) {
		FAIL(parser, "a port with no Switch, Ca or Rt line above it");
		return NO_INDEX;
	}

	const struct topology_node *node = &parser->topology->nodes[parser->node];

	if (!take_port(at, &number, guid))
		FAIL(parser, PORT_SYNTAX);
	else if (number < 1 || number > node->port_count)
		FAIL(parser, "port %" PRIu64 " on a node with ports 1 to %u", number,
		     node->port_count);
	else
		return node->first_port + number;
	return NO_INDEX;
}

static bool read_port(struct parser *parser, char *at)
{
	struct cable cable = { .file = parser->lines.file, .line = parser->lines.number };
	uint64_t guid, peer_number = 1; /* which ibsim takes where none is given */

	cable.port = take_own_port(parser, &at, &guid);
	if (cable.port == NO_INDEX)
		return false;

	const char *peer_id = scan_quoted(&at);
	char *ahead = at;

	if (!peer_id || (scan_text(&ahead, "[") && !take_port(&at, &peer_number, &cable.peer_guid)))
		return FAIL(parser, PORT_SYNTAX);
	cable.peer_id = full_name(parser, peer_id);
	cable.peer_number = peer_number;
	if (parser->topology->nodes[parser->node].type != NODE_SWITCH) {
		if (guid)
			parser->topology->ports[cable.port].guid = guid;
		scan_text(&at, "#");
		take_address(&at, &parser->topology->ports[cable.port]);
	}
	if (!read_rate(parser, at, &cable))
		return false;
	if (parser->cables->len == TOPOLOGY_PORTS_MAX)
		return FAIL(parser, "more than %d ports", TOPOLOGY_PORTS_MAX);
	g_array_append_val(parser->cables, cable);
	return true;
}

/* ibsim's @[PORT] "NAME", which lets other modules cable the port as "MODULE@NAME". */
static bool read_alias(struct parser *parser, char *at)
{
	uint64_t guid;
	uint32_t port = take_own_port(parser, &at, &guid);
	const char *name = port == NO_INDEX ? NULL : scan_quoted(&at);

	if (!name)
		return port != NO_INDEX && FAIL(parser, "expected @[PORT] \"NAME\"");
	return g_hash_table_insert(parser->port_by_alias,
				   g_strconcat(parser->module, "@", name, NULL),
				   GUINT_TO_POINTER(port + 1)) ||
	       FAIL(parser, "a second port of this name");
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
	scan_text(&at, "#");
	node->enhanced_port0 = scan_text(&at, "enhanced");
	if ((node->enhanced_port0 || scan_text(&at, "base")) && scan_text(&at, "port") &&
	    scan_text(&at, "0"))
		take_address(&at, &topology->ports[node->first_port]);
}

/* ibnetdiscover names a node by a letter and its GUID. */
static uint64_t guid_in_id(char *id)
{
	uint64_t guid;

	if (strlen(id) != 18 || id[1] != '-')
		return 0;
	id += 2;
	return scan_number(&id, 16, UINT64_MAX, &guid) && !*id ? guid : 0;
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

	if (!scan_number(&at, 10, TOPOLOGY_NODE_PORTS_MAX, &ports) || !ports)
		return FAIL(parser, "a node has 1 to %d ports", TOPOLOGY_NODE_PORTS_MAX);

	char *name = scan_quoted(&at);
	const char *id = name ? full_name(parser, name) : NULL;

	if (!id)
		return FAIL(parser, "expected the node's name in quotes after its number of ports");
	if (g_hash_table_contains(parser->node_by_id, id))
		return FAIL(parser, "a second node of this name; does the file hold two captures?");
	if (topology->node_count == TOPOLOGY_NODES_MAX || topology->port_count > TOPOLOGY_PORTS_MAX)
		return FAIL(parser, "more than %d nodes or %d ports", TOPOLOGY_NODES_MAX,
			    TOPOLOGY_PORTS_MAX);

	uint64_t guid = parser->preamble.guid ? parser->preamble.guid : guid_in_id(name);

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

		if (!scan_text(&at, keys[i].name) || !scan_text(&at, "="))
			continue;
		parser->node = NO_INDEX;
		preamble->line = parser->lines.number;
		if (!scan_number(&at, 16, keys[i].max, keys[i].value) ||
		    (scan_text(&at, "(") &&
		     !(scan_number(&at, 16, UINT64_MAX, &preamble->port_guid) &&
		       scan_text(&at, ")"))) ||
		    !(scan_text(&at, "#") || !*at))
			return FAIL(parser, "%s needs a hexadecimal number up to 0x%" PRIx64,
				    keys[i].name, keys[i].max);
	}
	return true;
}

/* The type that the line's first word names, if a node is described there; else 0. */
static enum node_type take_node_keyword(char **line)
{
	static const struct {
		const char *word;
		enum node_type type;
	} keywords[] = { { "Switch", NODE_SWITCH },
			 { "Ca", NODE_ADAPTER },
			 { "Hca", NODE_ADAPTER },
			 { "Rt", NODE_ROUTER } };

	for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
		char *at = *line;

		if (scan_text(&at, keywords[i].word) && at[strspn(at, " \t0123456789")] == '"') {
			*line = at;
			return keywords[i].type;
		}
	}
	return 0;
}

bool ibnetdiscover_recognises(char *line)
{
	return take_node_keyword(&line);
}

/* A shell's "[1] 4711" and "[1]+ Done", and a prompt's "[12:03:01]", start alike. */
static bool is_port_line(char *at)
{
	uint64_t number;

	if (!scan_text(&at, "[") || !scan_number(&at, 10, UINT64_MAX, &number))
		return false;
	return !*at || (scan_text(&at, "]") && (!*at || strchr("\"([", at[strspn(at, " \t")])));
}

/* As in ibsim a name counts from the working folder, but a file beside this one will do too. */
static bool begin_include(struct parser *parser, const char *name)
{
	if (!parser->including)
		return FAIL(parser, "include works only in a file");
	if (parser->including->len == INCLUDE_DEPTH_MAX || ++parser->include_count > INCLUDES_MAX)
		return FAIL(parser,
			    "includes may go %d deep and number %d; does a file include itself?",
			    INCLUDE_DEPTH_MAX, INCLUDES_MAX);

	g_autofree char *folder = g_path_get_dirname(parser->lines.file);
	g_autofree char *beside = g_build_filename(folder, name, NULL);
	const char *path =
		g_path_is_absolute(name) || g_file_test(name, G_FILE_TEST_EXISTS) ? name : beside;
	g_autoptr(GError) cause = NULL;
	struct open_file outer = {
		parser->lines,
		text_read_file(path, TOPOLOGY_FILE_BYTES_MAX - parser->included_bytes, &cause)
	};

	if (!outer.included_text) {
		g_autofree char *shown = text_printable(cause->message, PATH_MAX);

		return FAIL(parser, "%s", shown);
	}
	parser->included_bytes += strlen(outer.included_text);
	g_array_append_val(parser->including, outer);
	lines_init(&parser->lines, g_string_chunk_insert_const(parser->strings, path),
		   outer.included_text);
	return true;
}

/* False if the file that has ended is the outermost one. */
static bool end_include(struct parser *parser)
{
	GArray *including = parser->including;

	if (!including || !including->len)
		return false;

	const struct open_file *outer =
		&g_array_index(including, struct open_file, including->len - 1);

	lines_clear(&parser->lines);
	g_free(outer->included_text);
	parser->lines = outer->lines;
	g_array_set_size(including, including->len - 1);
	return true;
}

static bool read_line(struct parser *parser, char *line)
{
	enum node_type type = take_node_keyword(&line);
	char *at = line, *quoted;
	uint64_t number;

	if (type)
		return read_node(parser, type, line);
	if (is_port_line(line))
		return read_port(parser, line);
	if (*line == '@' && is_port_line(line + 1))
		return read_alias(parser, line + 1);
	if (scan_text(&at, "#")) {
		if (scan_text(&at, "Initiated") && scan_text(&at, "from") &&
		    scan_text(&at, "node") && scan_number(&at, 16, UINT64_MAX, &number) &&
		    scan_text(&at, "port"))
			scan_number(&at, 16, UINT64_MAX, &parser->origin_guid);
		return true;
	}
	if (scan_text(&at, "include") && (quoted = scan_quoted(&at)))
		return begin_include(parser, quoted);
	if (scan_text(&at, "module") && scan_text(&at, "=") && (quoted = scan_quoted(&at)))
		parser->module = g_string_chunk_insert_const(parser->strings, quoted);
	return read_preamble(parser, line);
}

/* NO_INDEX on an error. */
static uint32_t find_peer(struct parser *parser, const struct cable *cable)
{
	uint32_t alias =
		GPOINTER_TO_UINT(g_hash_table_lookup(parser->port_by_alias, cable->peer_id));
	uint32_t far =
		GPOINTER_TO_UINT(g_hash_table_lookup(parser->node_by_id, cable->peer_id)) - 1;

	if (alias)
		return alias - 1;
	if (far == NO_INDEX) {
		g_autofree char *name = text_printable(cable->peer_id, TOPOLOGY_DESCRIPTION_MAX);

		FAIL(parser, "the file does not describe \"%s\"; is it cut short?", name);
	} else if (cable->peer_number < 1 ||
		   cable->peer_number > parser->topology->nodes[far].port_count) {
		FAIL(parser, "the far node has no port %u", cable->peer_number);
	} else {
		return topology_port(parser->topology, far, cable->peer_number);
	}
	return NO_INDEX;
}

static bool join_cable(struct parser *parser, const struct cable *cable)
{
	struct topology *topology = parser->topology;

	parser->lines.file = cable->file;
	parser->lines.number = cable->line;

	uint32_t peer = find_peer(parser, cable);

	if (peer == NO_INDEX)
		return false;

	struct topology_port *ends[] = { &topology->ports[cable->port], &topology->ports[peer] };

	if (ends[0]->peer != peer) {
		if (peer == cable->port || ends[0]->peer != NO_INDEX || ends[1]->peer != NO_INDEX)
			return FAIL(parser,
				    "one end of this cable is already plugged in elsewhere");
		topology_connect(topology, cable->port, peer);
		ends[0]->speed = ends[1]->speed = SPEED_SDR;
	}
	if (cable->peer_guid && topology->nodes[ends[1]->node].type != NODE_SWITCH)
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
	do {
		for (char *line; (line = scan_next_line(&parser->lines));)
			if (!read_line(parser, line))
				return false;
	} while (end_include(parser));
	if (parser->preamble.line)
		return error_at(parser->error, parser->lines.file, parser->preamble.line,
				"no Switch, Ca or Rt line follows; is the file cut short?");
	if (!parser->topology->node_count)
		return error_set(
			parser->error,
			"%s: no Switch, Ca or Rt line; expected the output of ibnetdiscover "
			"(also with -p), a .lst file or a db_csv",
			parser->lines.file);
	for (guint i = 0; i < parser->cables->len; i++)
		if (!join_cable(parser, &g_array_index(parser->cables, struct cable, i)))
			return false;
	choose_origin(parser->topology, parser->origin_guid);
	return true;
}

struct topology *ibnetdiscover_read(const char *file, const char *text, bool may_include,
				    GError **error)
{
	g_autoptr(GHashTable) node_by_id = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) port_by_alias =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) cables = g_array_new(FALSE, FALSE, sizeof(struct cable));
	g_autoptr(GArray) including = g_array_new(FALSE, FALSE, sizeof(struct open_file));
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	struct parser parser = { .topology = topology_new(),
				 .node_by_id = node_by_id,
				 .cables = cables,
				 .strings = strings,
				 .node = NO_INDEX,
				 .error = error,
				 .module = "",
				 .port_by_alias = port_by_alias,
				 .including = may_include ? including : NULL };

	lines_init(&parser.lines, file, text);
	if (!read_all(&parser))
		g_clear_pointer(&parser.topology, topology_free);
	while (end_include(&parser))
		continue;
	lines_clear(&parser.lines);
	return parser.topology;
}
