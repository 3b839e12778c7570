/*
 * The file of a bundle that holds what each device said. A line is a node's GUID, a port's number,
 * the name of a fact, and its value: an attribute's bytes in hexadecimal, or one or two numbers.
 * Any thread.
 */
#pragma once

#include "wire/perf.h"

enum capture_kind {
	CAPTURE_NODE_INFO,
	CAPTURE_DESCRIPTION,
	CAPTURE_SWITCH_INFO,
	CAPTURE_PORT_INFO,
	CAPTURE_PKEYS,	  /* the whole table */
	CAPTURE_FIRMWARE, /* GeneralInfo of the vendor class */
	CAPTURE_GENERAL_INFO,
	CAPTURE_BIT_ERROR_RATE, /* before correction */
	CAPTURE_COUNTER,	/* the first of COUNTER_COUNT: a total, and its rise a second */
};

enum { CAPTURE_BYTES_MAX = 4096 };

struct capture {
	uint64_t guid;
	uint8_t port;
	unsigned kind;
	size_t size;
	const uint8_t *bytes; /* from the reader, CAPTURE_BYTES_MAX of them, padded with zeros */
	uint64_t total;
	double rate;
};

void capture_append(GString *text, const struct capture *capture);

/* Returns what is wrong with the fact, or NULL. */
typedef const char *capture_taker(void *context, const struct capture *capture);

/* Facts of a name that this release does not know are skipped. */
bool capture_read(const char *file, const char *text, capture_taker *take, void *context,
		  GError **error);
