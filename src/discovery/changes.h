/*
 * This module records nodes and links as they come, go or reset, and tells the news. Here stands
 * the rule that a port which is seen for the first time, or is found in Init again, has lost its
 * tables, whatever is remembered of them.
 */
#pragma once

#include "discovery/flaps.h"
#include "discovery/survey.h"

struct changes {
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

void changes_init(struct changes *changes, struct survey *survey, struct flaps *flaps);
void changes_clear(struct changes *changes);

/* Adds a node or brings an absent one back. NO_INDEX if the fabric is too large. */
uint32_t changes_add_node(struct changes *changes, const struct node_info *info);

/* Adds a node that only the past knows of, as one that has left. */
void changes_remember_node(struct changes *changes, const struct node_info *info,
			   const uint8_t *description);

/* Gives the node its name from the settings or from its description. */
void changes_name_node(struct changes *changes, uint32_t node);

void changes_link(struct changes *changes, uint32_t port, uint32_t peer);
void changes_unlink(struct changes *changes, uint32_t port);

/* Records a PortInfo from any good reply. */
void changes_port_seen(struct changes *changes, uint32_t port, const struct port_info *info);

/* The switch has restarted. */
void changes_switch_reset(struct changes *changes, uint32_t node);

/* Call only when discovery is complete: what cannot be reached then has left. */
void changes_remove_unreachable(struct changes *changes);
void changes_remove_all(struct changes *changes);
