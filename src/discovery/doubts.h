/*
 * Some writes leave no trace in a port's state: another manager's, and our own when they stray over
 * a cable that was moved. This module works out which nodes such writes can have reached, says that
 * their tables are in doubt, and has those nodes read again.
 */
#pragma once

#include "discovery/survey.h"

/* Anything may have been written anywhere, but no link was reset. */
void doubt_all_tables(struct survey *survey);

/* The same after another master's work, with whose SA hosts may also have registered. */
void doubt_other_master(struct survey *survey);

/*
 * The port's recorded link turned out to lead to `found`, a node or NO_INDEX. Call this while the
 * link is still recorded.
 */
void doubt_moved_cable(struct survey *survey, uint32_t port, uint32_t found);
