/*
 * One table describes every key of the config file and every flag: its type, default, limits and
 * help. Reading, writing and comparing values all go by that table. Any thread.
 */
#pragma once

#include "config/config.h"

enum option_kind {
	OPTION_BOOL,
	OPTION_NUMBER,
	OPTION_CHOICE,
	OPTION_TEXT,
	OPTION_HIGH_LIMIT,
	OPTION_VLARB,
	OPTION_SL2VL,
	OPTION_PORT_MASK,
	OPTION_CC_ENTRY,
	OPTION_CC_TABLE,
	OPTION_PER_SL, /* "SL value", once for each SL */
	OPTION_GUID_LIST,
	OPTION_ACTION, /* a flag that changes other options */
};

enum option_trait {
	OPTION_RESTART = 1 << 0,   /* a reload cannot change it */
	OPTION_SECRET = 1 << 1,	   /* its value appears in no message */
	OPTION_GUARD = 1 << 2,	   /* guards isolation or access: a misspelling stops the start */
	OPTION_HEX = 1 << 3,	   /* written in hexadecimal */
	OPTION_HEX_FLAG = 1 << 4,  /* its flag reads hexadecimal even without 0x */
	OPTION_OR_255 = 1 << 5,	   /* 255 is allowed too, and means the default */
	OPTION_AUTOMATIC = 1 << 6, /* while it is not set, Weft chooses better than the default */
	OPTION_FLAG_ONLY = 1 << 7, /* not a key of the config file */
	OPTION_REQUIRED = 1 << 8,  /* a text that is never NULL: (null) means the default */
	OPTION_OWN = 1 << 9,	   /* OpenSM does not have it */
	OPTION_NVIDIA = 1 << 10,   /* only NVIDIA's manager has it too */
	OPTION_IN_ETC = 1 << 11,   /* its default is a file in OpenSM's folder; see folders.h */
};

struct option_row {
	const char *key;
	enum option_kind kind;
	size_t offset, size;
	const char *initial; /* the default, as a file would give it */
	uint64_t min, max;
	const char *choices; /* in the enum's order, separated by ", " */
	const char *help;
	unsigned traits;

	const char *flag, *old_flag; /* long names */
	char letter;
	const char *argument; /* its name in --help; NULL if the flag takes none */
	const char *variable; /* of the environment */

	const char *meaningless; /* why the key does nothing in Weft, or NULL */
};

extern const struct option_row option_rows[];
extern const unsigned option_count;

/* NULL if there is none. Finds flag-only rows too. */
const struct option_row *option_find(const char *key);

/* Sets the member and marks it as given. The error names the allowed values but not the key. */
bool option_set(const struct option_row *row, struct config *config, const char *value,
		GError **error);

/* The value as a file would give it; for OPTION_PER_SL, a line for each SL. */
char *option_format(const struct option_row *row, const struct config *config);

/* The allowed values, in words. */
char *option_allowed(const struct option_row *row);

bool option_equal(const struct option_row *row, const struct config *a, const struct config *b);
void option_copy(const struct option_row *row, struct config *to, const struct config *from);
