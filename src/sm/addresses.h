/* LIDs: planning them for the whole fabric, and giving them to the end ports. */
#pragma once

#include "sm/walker.h"

/* Sets an end port's PortInfo, and counts its LID as confirmed once the port holds it. */
extern const struct source address_source;

void addresses_plan(struct sm *sm);

uint8_t addresses_lmc(const struct sm *sm, uint32_t port);

/* Whether traffic may be using what an end port holds now. */
bool addresses_in_use(const struct sm *sm, uint32_t port);
