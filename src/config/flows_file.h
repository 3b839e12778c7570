/*
 * A flows file says who sends to whom in a job: "SOURCE TARGET [WEIGHT]" on each line. The reader
 * keeps each name once and looks none up, so `weft` can read the file, and hand the daemon a packed
 * form of a tenth the size. Any thread.
 */
#pragma once

#include "base/base.h"

enum { FLOWS_MAX = 1000000, FLOW_NAMES_MAX = UINT16_MAX };

struct named_flow {
	uint16_t source, target; /* indices of names */
	float weight;
};

struct flows_file {
	char *file;
	GPtrArray *names; /* in the order in which they first appear */
	GArray *lines;	  /* uint32_t: where each did */
	GArray *flows;	  /* struct named_flow; at least one */
};

struct flows_file *flows_file_load(const char *path, GError **error);

/* Reads the text of a file, or the packed form. */
struct flows_file *flows_file_parse(const char *file, const char *text, GError **error);
char *flows_file_pack(const struct flows_file *flows);
void flows_file_free(struct flows_file *flows);

/* Flows as one word of base64, and back. Decoding appends, and refuses indices from `count` up. */
char *flows_encode(const struct named_flow *flows, size_t count);
bool flows_decode(const char *word, unsigned count, GArray *flows);

/* A weight, with a decimal point or comma. */
bool flows_read_weight(const char *word, double *weight);
#define FLOW_WEIGHT_RANGE "a number from 0.000001 to 1000000"
