/* The order in which a subnet is configured. Each phase has all its answers before the next. */
#pragma once

#include "sm/walker.h"

enum phase_scope { ON_CHANGED_NODES, ON_OWN_NODE, ON_SWITCHES };

enum phase_verdict {
	PHASE_GO,
	PHASE_SKIP,
	PHASE_REPEAT,
	PHASE_ABORT, /* the pass ends here; whoever says so arranges the next */
};

/* Any member but the name may be NULL. */
struct phase {
	const char *name;
	const struct source *const *sources;
	enum phase_scope scope;
	enum phase_verdict (*begin)(struct sm *sm);
	bool (*waits)(const struct sm *sm);
	enum phase_verdict (*end)(struct sm *sm);
};

/* Ends with a phase that has no name. */
extern const struct phase phases[];
