/* MCMemberRecord queries. A trusted requester gets each member; any other gets each group once. */
#pragma once

#include "sa/table.h"

void members_query(const struct sa_request *request);
