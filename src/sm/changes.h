/*
 * What follows when nodes and links come, go or reset. Here stands the rule that a port seen for
 * the first time, or found in Init again, has lost its tables whatever is remembered of them.
 */
#pragma once

#include "wire/attributes.h"

struct sm;

struct changes *changes_new(void);
void changes_free(struct sm *sm);

/* Adds a node or brings an absent one back. NO_INDEX if the fabric is too large. */
uint32_t changes_add_node(struct sm *sm, const struct node_info *info);

void changes_link(struct sm *sm, uint32_t port, uint32_t peer);
void changes_unlink(struct sm *sm, uint32_t port);

/* Whether a PortInfo says anything new, counters aside. */
bool changes_port_differs(const struct sm *sm, uint32_t port, const struct port_info *info);

/* Records a PortInfo from any good reply. */
void changes_port_seen(struct sm *sm, uint32_t port, const struct port_info *info);

/* Everything that was written to a port, or to a switch as a whole, is unknown. */
void changes_port_reset(struct sm *sm, uint32_t port);
void changes_switch_reset(struct sm *sm, uint32_t node);

/* Anything may have been written anywhere: every table is unknown, but no link was reset. */
void changes_distrust_tables(struct sm *sm);

/* The same after another manager's work, with which hosts may also have registered. */
void changes_distrust_all(struct sm *sm);

/* Call only when discovery is complete: what cannot be reached then has left. */
void changes_remove_unreachable(struct sm *sm);
void changes_remove_all(struct sm *sm);
