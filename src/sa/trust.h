/*
 * A request is trusted if it carries sa_key. This module says what the others may ask. Ordinarily
 * that is anything about their own partitions. Under sa_enhanced_trust_model it is only what a
 * host needs to run, since the tables of switches and links tell of everybody.
 */
#pragma once

#include "sa/request.h"

/* Whether this kind of request is answered at all. Logs a refusal. */
bool trust_admits(const struct sa_request *request);

/* Whether an endpoint outside the requester's partitions must look just like one that is absent. */
bool trust_hides(const struct sa_request *request, uint32_t endpoint);
