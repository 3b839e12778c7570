/* The count of what a dry run would have written, and how it is told to the operator. */
#pragma once

#include "fabric/context.h"

#include <jansson.h>

/* For PortInfo and SwitchInfo there is one of these for each field. */
struct effect {
	uint16_t attribute;
	const char *field; /* NULL for a table */
	unsigned writes;
	GHashTable *ports; /* those it concerns, as a set */
	GString *examples;
};

struct effects {
	const struct context *context;
	GArray *list; /* struct effect, in the order in which they would begin */
};

void effects_init(struct effects *effects, const struct context *context);
void effects_clear(struct effects *effects);

/* `field` is a static string, or NULL. `detail` follows the port's name in an example. */
void effects_count(struct effects *effects, uint32_t port, uint16_t attribute, const char *field,
		   const char *detail);

/* Counts each field that differs between two encodings of an attribute. */
void effects_count_fields(struct effects *effects, uint32_t port, uint16_t attribute,
			  const struct layout *layout, const uint8_t *before, const uint8_t *after);

/* NULL if nothing of the kind would be written. */
const struct effect *effects_find(const struct effects *effects, uint16_t attribute,
				  const char *field);

/* An array with an object for each kind of change. The caller knows why routes would change. */
json_t *effects_describe(const struct effects *effects, const char *reason_for_routes);
