/* Opens either end of a stream socket in the file system. Gives a descriptor, or minus errno. */
#pragma once

#include <sys/socket.h>

#include "base/base.h"

int unix_socket_connect(const char *path);

/* Does not block, and has mode 0660. Replaces a socket that nobody listens on, and nothing else. */
int unix_socket_listen(const char *path);

/* Whether something listens there, as far as we are allowed to tell. */
bool unix_socket_in_use(const char *path);
