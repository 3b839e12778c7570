/* This function makes text from outside safe to show. Any thread may call it. */
#pragma once

#include "base/base.h"

/*
 * A copy of at most `length` bytes, up to the first NUL, that is valid UTF-8 and holds no control
 * or direction-changing character: those, and invalid bytes, become \xNN.
 */
char *text_printable(const char *raw, size_t length);
