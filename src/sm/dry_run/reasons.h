/* Why a new master makes each kind of change, in words for the operator. */
#pragma once

#include "base/base.h"

/* `field` is one of PortInfo's or SwitchInfo's, or NULL for a table. The text follows "because". */
const char *reason_for_change(uint16_t attribute, const char *field);
