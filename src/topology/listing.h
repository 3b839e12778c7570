/*
 * Turns a list of nodes, ports and cables that name each other by GUID into a topology. The readers
 * of db_csv, .lst and `ibnetdiscover -p` all end here. Things may be listed in any order, and more
 * than once. Messages name a line and never quote it, since such files can hold keys. Any thread.
 */
#pragma once

#include "topology/scan.h"
#include "topology/topology.h"

/* Zero stands for "not given". A node has at least as many ports as the highest one listed. */
struct listed_node {
	uint64_t guid, system_guid;
	enum node_type type;
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t port_count;
	bool enhanced_port0;
	char description[TOPOLOGY_DESCRIPTION_MAX + 1];
};

/* On a switch, the GUID, LID and LMC are those of port 0. */
struct listed_port {
	uint64_t node_guid, guid;
	uint16_t lid;
	uint8_t number, lmc;
	uint8_t width, speed; /* of its cable */
};

struct listing {
	struct lines lines; /* the reader's place, for messages */
	GError **error;
	uint64_t origin_guid; /* of the manager's port, if the file tells */
	GArray *nodes, *ports, *cables;
	GHashTable *node_by_guid;
};

#define LISTING_FAIL(listing, ...) \
	error_at((listing)->error, (listing)->lines.file, (listing)->lines.number, __VA_ARGS__)

/* Runs `read` over the text, and builds what it listed. NULL on an error. */
struct topology *listing_read(const char *file, const char *text,
			      bool (*read)(struct listing *listing), GError **error);

bool listing_add_node(struct listing *listing, const struct listed_node *node);
bool listing_add_port(struct listing *listing, const struct listed_port *port);

/* Only the node's GUID and the number of each end count. */
bool listing_add_cable(struct listing *listing, const struct listed_port *near,
		       const struct listed_port *far);

/* NULL if it is not listed yet. Valid until the next node is added. */
struct listed_node *listing_find_node(const struct listing *listing, uint64_t guid);
