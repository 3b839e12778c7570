#include "base/base.h"

#include <stdio.h>
#include <stdlib.h>

void invariant_failed(const char *condition, const char *file, int line)
{
	fprintf(stderr, "weft: bug at %s:%d: expected %s\n", file, line, condition);
	abort();
}
