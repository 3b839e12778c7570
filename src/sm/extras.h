/* Settings that only some ports have: FDR10 through Mellanox's attribute, and alias GUIDs. */
#pragma once

#include "sm/walker.h"

extern const struct source fdr10_read_source, fdr10_write_source, alias_source;

/* Takes the SA's changes to alias GUIDs as work. */
void aliases_run(struct sm *sm);
