/*
 * Every file includes this. It brings the fixed-width types and GLib, and defines how Weft counts
 * indices and time, checks invariants and reports errors.
 */
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Entities refer to each other by index; this one refers to nothing. */
#define NO_INDEX UINT32_MAX

/* Time is microseconds on a monotonic clock, real or simulated. */
#define NEVER UINT64_MAX
#define MS(count) ((uint64_t)(count)*1000)
#define SECONDS(count) ((uint64_t)(count)*1000000)

static inline uint64_t earliest(uint64_t a_us, uint64_t b_us)
{
	return a_us < b_us ? a_us : b_us;
}

#define BIT(n) (UINT64_C(1) << (n))
#define GUID_FORMAT "0x%016" PRIx64

/* For our own bugs only, and on in every build. Outside input gets an error instead. */
#define INVARIANT(condition) \
	(G_LIKELY(condition) ? (void)0 : invariant_failed(#condition, __FILE__, __LINE__))

_Noreturn void invariant_failed(const char *condition, const char *file, int line);

/* Sets *error to a message fit for the operator, and returns false. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, prefixed with "FILE:LINE: ". */
bool error_at(GError **error, const char *file, unsigned line, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
