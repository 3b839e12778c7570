/*
 * A switch's PortStateChange does not say which port changed. Where the switch has a
 * SwitchPortStateTable, one Get of that spares reading the ports that are as they were. Its layout
 * is inferred, so it is believed only while it explains the change and PortInfo bears it out.
 */
#pragma once

#include "discovery/survey.h"

/* Runs between the clearing of the bit and the reading of ports. Its owner is the survey. */
extern const struct source_kind port_states_source;

/* Call with each PortInfo that is read, before it is recorded. */
void port_states_compare(struct survey *survey, uint32_t port, enum link_state state);
