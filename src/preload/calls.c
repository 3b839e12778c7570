#include "preload/calls.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int calls_connect(void)
{
	const char *path = getenv(SIM_SOCKET_VARIABLE);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!path || strlen(path) >= sizeof(address.sun_path))
		return -ENODEV;
	memcpy(address.sun_path, path, strlen(path) + 1);

	int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (connection < 0)
		return -errno;
	if (connect(connection, (struct sockaddr *)&address, sizeof(address)) == 0)
		return connection;
	close(connection);
	return -ENODEV;
}

int calls_receive(int socket, void *buffer, size_t length, int flags)
{
	for (size_t done = 0; done < length;) {
		ssize_t got =
			recv(socket, (char *)buffer + done, length - done, flags | MSG_WAITALL);

		if (got == 0 || (got < 0 && errno != EINTR))
			return -EIO;
		if (got > 0)
			done = flags & MSG_PEEK && (size_t)got < length ? 0 : done + got;
	}
	return 0;
}

static int send_all(int socket, struct iovec parts[2])
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };

	while (parts[0].iov_len || parts[1].iov_len) {
		ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return -EIO;
		for (struct iovec *part = parts; sent > 0; part++) {
			size_t taken = (size_t)sent < part->iov_len ? (size_t)sent : part->iov_len;

			part->iov_base = (char *)part->iov_base + taken;
			part->iov_len -= taken;
			sent -= taken;
		}
	}
	return 0;
}

int calls_ask(int socket, struct sim_message request, const void *payload, void *answer,
	      size_t room)
{
	struct iovec parts[] = { { &request, sizeof(request) },
				 { (void *)payload, request.length } };
	struct sim_message reply;

	request.version = SIM_PROTOCOL_VERSION;
	if (request.length > SIM_PAYLOAD_MAX)
		return -EINVAL;
	if (send_all(socket, parts) || calls_receive(socket, &reply, sizeof(reply), 0) ||
	    reply.length > room || calls_receive(socket, answer, reply.length, 0))
		return -EIO;
	return reply.value;
}

int calls_ask_about_port(int socket, enum sim_verb verb, const char *device, int number,
			 struct sim_port_report *report)
{
	const char *host = getenv(SIM_HOST_VARIABLE);
	union {
		struct sim_port_report report;
		char text[1024];
	} answer = { .text = "" };

	if (device && *device && strcmp(device, CALLS_DEVICE_NAME) != 0)
		return -ENODEV;

	struct sim_message request = { .verb = verb,
				       .value = number ? number : SIM_ANY_PORT,
				       .length = host ? strlen(host) : 0 };
	int value = calls_ask(socket, request, host, &answer, sizeof(answer) - 1);

	if (value < 0 && answer.text[0])
		fprintf(stderr, "weft sim: %s\n", answer.text);
	if (value >= 0 && report)
		*report = answer.report;
	return value;
}
