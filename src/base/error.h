/*
 * An error that reaches a program as JSON has a code beside its message. Messages may be reworded,
 * but the names of the codes are stable. An error from error_set or from GLib has the code
 * ERROR_FAILED.
 */
#pragma once

#include "base/base.h"

enum error_code {
	ERROR_FAILED,	   /* any other cause */
	ERROR_USAGE,	   /* the request itself is malformed */
	ERROR_DENIED,	   /* the caller lacks the right */
	ERROR_NOT_FOUND,   /* nothing has that name */
	ERROR_AMBIGUOUS,   /* several things have that name */
	ERROR_NOT_MASTER,  /* only the master can do that */
	ERROR_NOT_READY,   /* the subnet is not up yet */
	ERROR_REFUSED,	   /* it would do harm or break a rule, so nothing was changed */
	ERROR_TIMEOUT,	   /* what was waited for did not happen in time */
	ERROR_BUSY,	   /* a limit was reached, and a later try may work */
	ERROR_UNREACHABLE, /* no daemon answered */
	ERROR_CODES,
};

/* As error_set, with a code. */
bool error_set_code(GError **error, enum error_code code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
enum error_code error_code_of(const GError *error);

const char *error_code_name(enum error_code code);
