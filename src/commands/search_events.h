/* The part of `weft events` that searches the history. */
#pragma once

#include "commands/call.h"

call_step search_events;
