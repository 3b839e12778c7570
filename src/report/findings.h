/*
 * Lists all that the operator should know is wrong. That is the core's findings, and also the
 * switches and inter-switch links that the fabric has lost, which the core has routed around and so
 * has no more to say about.
 */
#pragma once

#include "sm/sm.h"

/* Copies (struct finding), worst first. The core's thread; the result may go to any. */
GArray *findings_report(const struct sm *sm);

/* Whether either end of the port's link is drained, or its switch is. */
bool findings_link_is_drained(const struct sm *sm, uint32_t port);
