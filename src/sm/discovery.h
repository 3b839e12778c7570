/*
 * Discovery reads whatever is marked stale, all the time and beside any other work. The first
 * survey, a trap and a periodic check differ only in what they mark.
 */
#pragma once

#include "sm/walker.h"
#include "wire/attributes.h"

extern const struct source *const discovery_sources[];

/* Reads SwitchInfo now; for the check that follows arming. */
extern const struct step_kind switch_info_read;

void discovery_visit(struct sm *sm, uint32_t node);
void discovery_reread_port(struct sm *sm, uint32_t port);
void discovery_reread_node(struct sm *sm, uint32_t node);

/* Asks a switch whether any of its links changed, and if so reads its ports. */
void discovery_check_switch(struct sm *sm, uint32_t node);

/* Nothing is being read, and no first try or quick retry is outstanding. */
bool discovery_is_complete(const struct sm *sm);

void discovery_name_node(struct sm *sm, uint32_t node);

uint32_t port_info_modifier(const struct sm *sm, uint32_t port, uint8_t method);

/* For the kinds that set PortInfo and SwitchInfo. */
void port_info_take(const struct sm *sm, uint32_t port, const uint8_t *data,
		    struct port_info *info);
void port_info_forget(struct sm *sm, const struct step *step);
void switch_info_forget(struct sm *sm, const struct step *step);
bool switch_info_record(struct sm *sm, const struct step *step, const uint8_t *data);

/* A Set of the switch's SwitchInfo that changes nothing, for the caller to amend. */
struct switch_info switch_info_unchanged(const struct sm *sm, uint32_t node);

/* For sources: 1 on a switch, else 0. */
uint32_t once_for_switch(const struct sm *sm, uint32_t node);

/* Its change bit was clear when last read, and no later reading is owed. */
bool switch_is_calm(const struct sm *sm, uint32_t node);
