/*
 * An address plan gives every endpoint of the fabric its LIDs. It is immutable and
 * reference-counted. Making one is pure, apart from the record of LIDs that it keeps up to date.
 */
#pragma once

#include "config/config.h"
#include "fabric/ports.h"
#include "fabric/vports.h"
#include "plan/lids.h"

enum address_verdict {
	ADDRESS_ABSENT,
	ADDRESS_GIVEN,
	ADDRESS_NONE_LEFT,
	ADDRESS_SMALL_SWITCH, /* it cannot forward the LIDs in use */
};

struct planned_address {
	uint64_t guid;
	uint16_t lid; /* 0 unless one is given */
	uint8_t lmc;
	uint8_t verdict;
};

struct address_plan {
	uint16_t lid_top, mlid_top; /* the highest that every switch can forward */
	uint32_t count;
	struct planned_address endpoints[];
};

struct address_request {
	const struct fabric *fabric;
	const struct config *config;
	const struct address_plan *previous; /* may be NULL */
	const bool *live; /* by endpoint: traffic may be using the LID that it holds */
	bool renumber;
	struct guid2lid *stored;
};

struct address_plan *address_plan_new(const struct address_request *request);
struct address_plan *address_plan_ref(const struct address_plan *plan); /* passes NULL through */
void address_plan_unref(const struct address_plan *plan);		/* accepts NULL */

/* Blank if the plan is NULL, or was made before the endpoint came. */
struct planned_address address_plan_of(const struct address_plan *plan, const struct fabric *fabric,
				       uint32_t endpoint);

/* The LMC that the settings give an end port. */
uint8_t address_lmc(const struct fabric *fabric, const struct config *config, uint32_t port);
