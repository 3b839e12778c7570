/*
 * What guid2lid, guid2mkey and neighbors hold, in memory, and their text in OpenSM's formats.
 * One thread at a time. Parsing takes NULL for no file, and skips damaged lines with a message in
 * `notices` (strings). A change sets `dirty`, which the owner clears when it saves. Text is sorted.
 */
#pragma once

#include "state/records.h"

#define GUID2LID_FILE "guid2lid"
#define GUID2MKEY_FILE "guid2mkey" /* secret */
#define NEIGHBORS_FILE "neighbors" /* secret */

struct lid_record {
	uint64_t guid;
	uint16_t first, last;
};

struct guid2lid {
	GArray *records; /* struct lid_record, in an order that depends only on the calls made */
	GHashTable *index;
	bool dirty;
};

/* No two records of the result overlap: of those that do in the text, the first is kept. */
struct guid2lid *guid2lid_parse(const char *text, GPtrArray *notices);
void guid2lid_free(struct guid2lid *map);
char *guid2lid_format(const struct guid2lid *map);

/* NULL if there is none. Valid until the next change. */
const struct lid_record *guid2lid_find(const struct guid2lid *map, uint64_t guid);

/* The caller removes any other record that had these LIDs. */
void guid2lid_set(struct guid2lid *map, uint64_t guid, uint16_t first, uint16_t last);

/* Moves the last record into the gap. */
void guid2lid_remove(struct guid2lid *map, uint64_t guid);

struct guid2mkey {
	GHashTable *keys;
	bool dirty;
};

struct guid2mkey *guid2mkey_parse(const char *text, GPtrArray *notices);
void guid2mkey_free(struct guid2mkey *map);
char *guid2mkey_format(const struct guid2mkey *map);
bool guid2mkey_find(const struct guid2mkey *map, uint64_t guid, uint64_t *key);
void guid2mkey_set(struct guid2mkey *map, uint64_t guid, uint64_t key);

/* Each key but 0, once and in rising order: a new array of uint64_t. */
GArray *guid2mkey_distinct(const struct guid2mkey *map);

struct neighbors {
	GHashTable *links;
	bool dirty;
};

struct neighbors *neighbors_parse(const char *text, GPtrArray *notices);
void neighbors_free(struct neighbors *map);
char *neighbors_format(const struct neighbors *map);
bool neighbors_find(const struct neighbors *map, struct link_end from, struct link_end *to);

/* Records both directions, and forgets what either end was cabled to before. */
void neighbors_set(struct neighbors *map, struct link_end a, struct link_end b);
void neighbors_remove(struct neighbors *map, struct link_end end);

int link_end_compare(const struct link_end *a, const struct link_end *b);
