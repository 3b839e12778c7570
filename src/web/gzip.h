/* Compresses a text while it is read, so that neither form is ever held whole. One thread's. */
#pragma once

#include "base/base.h"

/* Gives the next part of a text, and 0 at its end. */
typedef size_t gzip_source(void *context, char *buffer, size_t room);

struct gzip;

struct gzip *gzip_new(gzip_source *source, void *context);
void gzip_free(struct gzip *gzip);

/* The next part of the compressed text; 0 at its end. */
size_t gzip_read(struct gzip *gzip, char *buffer, size_t room);

/* Whether an Accept-Encoding header, which may be NULL, names gzip without refusing it. */
bool gzip_is_accepted(const char *header);
