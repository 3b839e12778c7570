/*
 * This module records nodes and links as they come, go or reset, and tells the news. Here stands
 * the rule that a port which is seen for the first time, or is found in Init again, has lost its
 * tables, whatever is remembered of them.
 */
#pragma once

#include "discovery/flaps.h"
#include "discovery/survey.h"

struct presence {
	struct context *context;
	struct fabric *fabric;
	struct survey *survey;
	struct flaps *flaps;
	struct departure {
		uint64_t left_us;
		GList *place; /* in `departed` */
	} * departures;	      /* by node */
	GQueue departed;      /* the absent nodes, oldest first */
	bool links_lost;
};

void presence_init(struct presence *presence, struct survey *survey, struct flaps *flaps);
void presence_clear(struct presence *presence);

/* Adds a node or brings an absent one back. NO_INDEX if the fabric is too large. */
uint32_t presence_add_node(struct presence *presence, const struct node_info *info);

/* Adds a node that only the past knows of, as one that has left. */
void presence_remember_node(struct presence *presence, const struct node_info *info,
			    const uint8_t *description);

/* Gives the node its name from the settings or from its description. */
void presence_name_node(struct presence *presence, uint32_t node);

void presence_link(struct presence *presence, uint32_t port, uint32_t peer);
void presence_unlink(struct presence *presence, uint32_t port);

/* Records a PortInfo from any good reply. */
void presence_port_seen(struct presence *presence, uint32_t port, const struct port_info *info);

/* The switch has restarted. */
void presence_switch_reset(struct presence *presence, uint32_t node);

/* Call only when discovery is complete: what cannot be reached then has left. */
void presence_remove_unreachable(struct presence *presence);
void presence_remove_all(struct presence *presence);
