/*
 * One reader for each format of topology file. Each has a function that tells whether a line can
 * only be of its format; the first such line of a file decides. Any thread.
 */
#pragma once

#include "topology/listing.h"

enum { TOPOLOGY_FILE_BYTES_MAX = 256 << 20 };

/* ibnetdiscover's output, and ibsim's dialect of it. */
bool ibnetdiscover_recognises(char *line);
struct topology *ibnetdiscover_read(const char *file, const char *text, bool may_include,
				    GError **error);

/* The output of `ibnetdiscover -p`. */
bool port_list_recognises(char *line);
bool port_list_read(struct listing *listing);

/* opensm-subnet.lst and ibdiagnet's .lst. */
bool subnet_list_recognises(char *line);
bool subnet_list_read(struct listing *listing);

/* ibdiagnet's db_csv. */
bool db_csv_recognises(char *line);
bool db_csv_read(struct listing *listing);
