/*
 * Reads a .lst file, as OpenSM, ibdiagnet and Weft write it. A line is one direction of a cable:
 *
 *	{ END } { END } PHY=4x LOG=ACT SPD=25
 *
 * where END is a type, fields such as NodeGUID:HEX, the description in braces, then LID and PN.
 */
#include "topology/readers.h"

enum field_name { PORTS, SYSTEM_GUID, NODE_GUID, PORT_GUID, VENDOR, DEVICE, REVISION, FIELDS };

static const char *const field_names[FIELDS] = { "Ports:", "SystemGUID:", "NodeGUID:", "PortGUID:",
						 "VenID:", "DevID:",	  "Rev:" };

static enum node_type scan_type(char **at)
{
	if (scan_text(at, "SW"))
		return NODE_SWITCH;
	if (scan_text(at, "CA"))
		return NODE_ADAPTER;
	return scan_text(at, "RT") ? NODE_ROUTER : 0;
}

bool subnet_list_recognises(char *line)
{
	return scan_text(&line, "{") && scan_type(&line) && strcasestr(line, "Ports:");
}

/* The description may hold braces itself, so it ends only where the LID follows. */
static bool scan_description(char **at, struct listed_node *node)
{
	if (!scan_text(at, "{"))
		return false;
	for (char *close = *at; (close = strchr(close, '}')); close++) {
		char *rest = close + 1;

		if (scan_text(&rest, "LID:")) {
			*close = '\0';
			g_strlcpy(node->description, *at, sizeof(node->description));
			*at = rest;
			return true;
		}
	}
	return false;
}

static bool scan_end(struct listing *listing, char **at, struct listed_node *node,
		     struct listed_port *port)
{
	uint64_t values[FIELDS], lid, number;

	*node = (struct listed_node){ .type = scan_text(at, "{") ? scan_type(at) : 0 };

	bool is_manager = scan_text(at, "-SM");

	for (unsigned i = 0; i < FIELDS; i++)
		if (!scan_text(at, field_names[i]) || !scan_number(at, 16, UINT64_MAX, &values[i]))
			return false;
	if (!node->type || values[PORTS] > TOPOLOGY_NODE_PORTS_MAX || !scan_description(at, node) ||
	    !scan_number(at, 16, UINT16_MAX, &lid) || !scan_text(at, "PN:") ||
	    !scan_number(at, 16, TOPOLOGY_NODE_PORTS_MAX, &number) || !scan_text(at, "}"))
		return false;
	node->port_count = values[PORTS];
	node->system_guid = values[SYSTEM_GUID];
	node->guid = values[NODE_GUID];
	node->vendor_id = values[VENDOR] & 0xffffff;
	/* Some writers put the device ID in the upper half of eight digits. */
	node->device_id = values[DEVICE] > UINT16_MAX ? values[DEVICE] >> 16 : values[DEVICE];
	*port = (struct listed_port){
		.node_guid = node->guid, .guid = values[PORT_GUID], .lid = lid, .number = number
	};
	if (is_manager)
		listing->origin_guid = port->guid;
	return true;
}

/* A lane's rate in Gb/s, or the speed's name. */
static enum link_speed speed_of(char *word)
{
	static const char *const rates[SPEED_COUNT] = {
		[SPEED_SDR] = "2.5", [SPEED_DDR] = "5",	 [SPEED_QDR] = "10",  [SPEED_FDR] = "14",
		[SPEED_EDR] = "25",  [SPEED_HDR] = "50", [SPEED_NDR] = "100", [SPEED_XDR] = "200",
	};

	for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++) {
		char *rest = word;

		if (rates[speed] && scan_text(&rest, rates[speed]) && !g_ascii_isdigit(*rest))
			return speed;
	}
	return scan_speed(&word);
}

static bool read_line(struct listing *listing, char *at)
{
	struct listed_node nodes[2];
	struct listed_port ports[2];

	if (!scan_end(listing, &at, &nodes[0], &ports[0]) ||
	    !scan_end(listing, &at, &nodes[1], &ports[1]))
		return LISTING_FAIL(
			listing, "expected two ends, each as { TYPE Ports: SystemGUID: NodeGUID: "
				 "PortGUID: VenID: DevID: Rev: {NAME} LID: PN: }");

	char *speed = strcasestr(at, "SPD=");

	if (!scan_text(&at, "PHY=") || !speed)
		return LISTING_FAIL(listing, "expected PHY= and SPD= after the cable's two ends");
	ports[0].width = scan_width(&at);
	ports[0].speed = speed_of(speed + strlen("SPD="));
	for (unsigned end = 0; end < 2; end++)
		if (!listing_add_node(listing, &nodes[end]) ||
		    !listing_add_port(listing, &ports[end]))
			return false;
	return listing_add_cable(listing, &ports[0], &ports[1]);
}

bool subnet_list_read(struct listing *listing)
{
	for (char *line; (line = scan_next_line(&listing->lines));)
		if (*line == '{' && !read_line(listing, line))
			return false;
	return true;
}
