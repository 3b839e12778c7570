#include "rpc/unix_socket.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 128 };

static int open_socket(const char *path, int flags, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (g_strlcpy(address->sun_path, path, sizeof(address->sun_path)) >=
	    sizeof(address->sun_path))
		return -ENAMETOOLONG;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

	return fd < 0 ? -errno : fd;
}

static int close_failed(int fd)
{
	int failure = errno;

	close(fd);
	return -failure;
}

static int connect_with(const char *path, int flags)
{
	struct sockaddr_un address;
	int fd = open_socket(path, flags, &address);

	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return close_failed(fd);
	return fd;
}

int unix_socket_connect(const char *path)
{
	return connect_with(path, 0);
}

bool unix_socket_in_use(const char *path)
{
	int fd = connect_with(path, SOCK_NONBLOCK);

	if (fd >= 0)
		close(fd);
	return fd >= 0 || fd == -EACCES || fd == -EAGAIN;
}

int unix_socket_listen(const char *path)
{
	struct sockaddr_un address;
	struct stat status;

	if (lstat(path, &status) == 0) {
		if (!S_ISSOCK(status.st_mode))
			return -ENOTSOCK;
		if (unix_socket_in_use(path))
			return -EADDRINUSE;
		unlink(path);
	}

	int fd = open_socket(path, SOCK_NONBLOCK, &address);

	/* Nobody can connect before listen, so the mode is in force from the first. */
	if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
			chmod(path, 0660) != 0 || listen(fd, BACKLOG) != 0))
		return close_failed(fd);
	return fd;
}
