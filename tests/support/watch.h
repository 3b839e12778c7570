/* Short ways to look at a scenario with one manager. */
#pragma once

#include "support/scenario.h"
#include "support/texts.h"

/* A scenario whose manager, at the origin, has brought the fabric up without a refused MAD. */
struct scenario *watch_up(const char *fabric, const char *config, const char *partitions);

struct manager *watch_manager(const struct scenario *scenario);
struct port_info *watch_info(const struct scenario *scenario, const char *port);
struct sim_node *watch_node(const struct scenario *scenario, const char *node);

/* Zeroes the simulator's counts. */
void watch_from_now(struct scenario *scenario);

/* The text of the first open finding of this kind, or NULL. */
const char *watch_finding(const struct scenario *scenario, const char *kind);

unsigned watch_lines(const struct scenario *scenario, const char *text);

/* Every switch's forwarding table, one after the other; and how many entries differ from that. */
GByteArray *watch_tables(const struct scenario *scenario);
unsigned watch_moved(const struct scenario *scenario, const GByteArray *before);

/* How many entries of a switch lead out of this port. */
unsigned watch_routes_by(const struct scenario *scenario, const char *port);

/* Fails the test if, after any Set from now on, the fabric holds a loop of either kind. */
void watch_for_loops(struct scenario *scenario);

/* Two checks' time passes, with no Set. */
void assert_at_rest(struct scenario *scenario);
