/* Short ways to change tenants in a scenario, and to see what the simulator's ports hold. */
#pragma once

#include "support/scenario.h"

#define CLOSED_DEFAULT "Default=0x7fff : ALL=limited, SELF=full;\n"

/* `hosts` are names with spaces between them. Returns the refusal, to be freed, or NULL. */
char *tenancy_try(struct manager *manager, enum tenant_action action, uint16_t pkey,
		  const char *hosts);

/* The same, which must succeed, and then runs until ports, disk and standbys have the change. */
void tenancy_do(struct manager *manager, enum tenant_action action, uint16_t pkey,
		const char *hosts);

/* The names of the adapters whose tables hold this key, in the simulator's order. Free it. */
char *tenancy_holders(const struct scenario *scenario, uint16_t key);

#define assert_holders(scenario, key, expected)                            \
	do {                                                               \
		g_autofree char *holders = tenancy_holders(scenario, key); \
		assert_string_equal(holders, expected);                    \
	} while (0)
