/* Joining, creating and leaving multicast groups: the Set and Delete of an MCMemberRecord. */
#pragma once

#include "sa/request.h"

void members_join(const struct sa_request *request);
void members_leave(const struct sa_request *request);
