/* This module takes down, or disables, the links that must not carry traffic as they are. */
#pragma once

#include "apply/agenda.h"
#include "apply/port_order.h"
#include "discovery/reads.h"

struct takedown {
	struct reads *reads;
	struct agenda *agenda;
	struct takedown_port {
		bool retrain;
		uint8_t order; /* enum port_order */
	} * ports;
	uint64_t *next_isolation_us; /* by switch */
};

/* Its owner is the struct takedown. */
extern const struct source_kind takedown_source;

void takedown_init(struct takedown *takedown, struct reads *reads, struct agenda *agenda);

/* The order stands in `ports` until the switch has taken it. */
void takedown_order(struct takedown *takedown, uint32_t port, enum port_order order);

/* Has a link trained again, so that it starts from Init. */
void takedown_retrain(struct takedown *takedown, uint32_t port);

/*
 * A switch that will not take its tables holds up every other, and without links it cannot. This
 * takes them down if it has been refusing for some seconds.
 */
void takedown_if_stuck(struct takedown *takedown, uint32_t node);
bool takedown_is_stuck(const struct takedown *takedown, uint32_t node);
