/*
 * All that the operator should know is wrong: the core's findings, and the switches and trunks that
 * the fabric has lost, which the core has routed around and so has no more to say about.
 */
#pragma once

#include "sm/sm.h"

/* Copies (struct finding), worst first. The core's thread; the result may go to any. */
GArray *concerns_list(const struct sm *sm);
