/* What the fuzz targets share. */
#pragma once

#include "base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input up to its first NUL byte, which no text file gets past. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	return g_strndup(size ? (const char *)data : "", size);
}
