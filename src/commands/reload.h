/* Reads all files again, for `weft reload` and for SIGHUP. The core's thread only. */
#pragma once

#include "commands/call.h"

/* Goes on by itself, and logs how it went. */
void reload_in_background(struct control_host *host);
