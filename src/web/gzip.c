#include "web/gzip.h"

#include <zlib.h>

enum { GZIP_FRAME = 16, MEMORY_LEVEL = 8, INPUT_BYTES = 64 << 10 };

struct gzip {
	z_stream stream;
	gzip_source *source;
	void *context;
	bool drained, finished;
	char input[INPUT_BYTES];
};

struct gzip *gzip_new(gzip_source *source, void *context)
{
	struct gzip *gzip = g_new0(struct gzip, 1);
	int outcome = deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_FRAME,
				   MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	INVARIANT(outcome == Z_OK);
	gzip->source = source;
	gzip->context = context;
	return gzip;
}

void gzip_free(struct gzip *gzip)
{
	deflateEnd(&gzip->stream);
	g_free(gzip);
}

size_t gzip_read(struct gzip *gzip, char *buffer, size_t room)
{
	z_stream *stream = &gzip->stream;

	stream->next_out = (Bytef *)buffer;
	stream->avail_out = room;
	while (stream->avail_out && !gzip->finished) {
		if (!stream->avail_in && !gzip->drained) {
			stream->next_in = (Bytef *)gzip->input;
			stream->avail_in = gzip->source(gzip->context, gzip->input, INPUT_BYTES);
			gzip->drained = !stream->avail_in;
		}
		gzip->finished = deflate(stream, gzip->drained ? Z_FINISH : Z_NO_FLUSH) != Z_OK;
	}
	return room - stream->avail_out;
}

bool gzip_is_accepted(const char *header)
{
	return header && g_regex_match_simple("(^|,)\\s*gzip\\s*(;\\s*q=(1|0\\.0*[1-9])|,|$)",
					      header, G_REGEX_CASELESS, 0);
}
