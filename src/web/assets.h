/* The page's files, which the build puts into the program. Constant, so safe on any thread. */
#pragma once

struct asset {
	const char *name;
	const unsigned char *text; /* ends with a NUL */
};

/* Ends with a row of zeros. */
extern const struct asset assets[];
