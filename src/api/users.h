/*
 * The users of the API, from a file in htpasswd form, and the limit on failed logins. Passwords are
 * kept only as hashes. Safe on any thread.
 */
#pragma once

#include "base/base.h"

struct users;

/* Refuses a file with no user, and any line whose hash the system's crypt cannot check. */
struct users *users_parse(const char *file, const char *text, GError **error);
void users_free(struct users *users);

enum login { LOGIN_ACCEPTED, LOGIN_REFUSED, LOGIN_BLOCKED };

enum { LOGIN_FAILURES_MAX = 10, LOGIN_WINDOW_S = 60 };

/*
 * Checks an Authorization header, which may be NULL, and sets *name, which lasts as long as the
 * users. An address that has failed too often in one window is blocked until the window ends.
 */
enum login users_login(struct users *users, const char *authorization, const char *address,
		       uint64_t now_us, const char **name);
