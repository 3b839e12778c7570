#include "wire/replica.h"

LAYOUT_DEFINE(replica_message, REPLICA_MESSAGE_FIELDS, 200);
