#include "daemon/connection.h"

#include <errno.h>
#include <glib-unix.h>
#include <limits.h>
#include <sys/socket.h>

#include "rpc/protocol.h"

/* How far a reader may fall behind a stream. */
enum { BACKLOG_MAX = 8 << 20 };

/* A descriptor's place in the main loop. */
struct watch {
	unsigned source;
	GIOCondition condition;
};

struct connection {
	struct client client;
	struct connection_setup setup;
	struct watch reading, writing;
	GString *input;
	size_t sent; /* of client.caller.output */
	struct call *call;
	uint64_t busy_us; /* when a call was last under way; 0 before the first turn */
	bool input_ended, broken;
};

struct connection *connection_new(const struct connection_setup *setup)
{
	struct connection *connection = g_new0(struct connection, 1);
	const struct dialect *dialect = setup->dialect;

	connection->client.caller = (struct caller){
		.may_change = setup->may_change,
		.may_run_jobs = setup->may_run_jobs,
		.tenants_only = setup->tenants_only,
		.output = g_string_new(dialect->greeting),
		.write_item = dialect->write_item,
		.write_answer = dialect->write_answer,
	};
	g_strlcpy(connection->client.caller.who, setup->who, sizeof(connection->client.caller.who));
	connection->setup = *setup;
	connection->input = g_string_new(NULL);
	return connection;
}

static bool is_socket(const struct connection *connection)
{
	return connection->setup.input == connection->setup.output;
}

static size_t request_max(const struct connection *connection)
{
	return connection->setup.may_change || connection->setup.may_run_jobs
		       ? PROTOCOL_CHANGE_MAX
		       : PROTOCOL_REQUEST_MAX;
}

static size_t unsent(const struct connection *connection)
{
	return connection->client.caller.output->len - connection->sent;
}

/* A terminal may block, so it gets only what poll has promised room for. */
static void write_some(struct connection *connection)
{
	GString **output = &connection->client.caller.output;
	const char *text = (*output)->str + connection->sent;
	int fd = connection->setup.output;
	ssize_t count = is_socket(connection)
				? send(fd, text, unsent(connection), MSG_NOSIGNAL | MSG_DONTWAIT)
				: write(fd, text, MIN(unsent(connection), _POSIX_PIPE_BUF));

	if (count < 0) {
		connection->broken |= errno != EAGAIN && errno != EINTR;
		return;
	}
	connection->sent += count;
	if (connection->sent >= unsent(connection)) {
		GString *rest = g_string_new_len(text + count, (gssize)unsent(connection));

		g_string_free(*output, TRUE);
		*output = rest;
		connection->sent = 0;
	}
}

void connection_free(struct connection *connection)
{
	g_clear_handle_id(&connection->reading.source, g_source_remove);
	g_clear_handle_id(&connection->writing.source, g_source_remove);
	g_clear_pointer(&connection->call, call_free);
	if (is_socket(connection)) {
		if (unsent(connection))
			write_some(connection);
		close(connection->setup.input);
	}
	g_string_free(connection->input, TRUE);
	g_string_free(connection->client.caller.output, TRUE);
	g_free(connection);
}

static gboolean on_readable(int fd, GIOCondition condition, void *data)
{
	struct connection *connection = data;
	char chunk[65536];

	if (connection->reading.condition & G_IO_IN) {
		ssize_t count = read(fd, chunk, sizeof(chunk));

		if (count > 0)
			g_string_append_len(connection->input, chunk, count);
		else if (count == 0 || (errno != EAGAIN && errno != EINTR))
			connection->input_ended = true;
	} else if (condition) {
		connection->broken = true;
	}
	connection->setup.wake(connection->setup.context);
	return G_SOURCE_CONTINUE;
}

static gboolean on_writable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	struct connection *connection = data;

	write_some(connection);
	connection->setup.wake(connection->setup.context);
	return G_SOURCE_CONTINUE;
}

static void set_watch(struct connection *connection, struct watch *watch, int fd,
		      GIOCondition condition, GUnixFDSourceFunc callback)
{
	if (condition == watch->condition)
		return;
	g_clear_handle_id(&watch->source, g_source_remove);
	watch->condition = condition;
	if (condition)
		watch->source = g_unix_fd_add(fd, condition, callback, connection);
}

static void update_watches(struct connection *connection)
{
	GIOCondition reading = 0;

	/* A socket that is only shut for writing still gets its answers; one that is closed not. */
	if (!connection->input_ended && connection->input->len <= request_max(connection))
		reading = G_IO_IN | G_IO_HUP | G_IO_ERR;
	else if (is_socket(connection))
		reading = G_IO_HUP | G_IO_ERR;
	set_watch(connection, &connection->reading, connection->setup.input, reading, on_readable);
	set_watch(connection, &connection->writing, connection->setup.output,
		  unsent(connection) ? G_IO_OUT | G_IO_HUP | G_IO_ERR : 0, on_writable);
}

void connection_refuse(struct connection *connection, enum error_code code, const char *reason)
{
	g_autoptr(GError) error = NULL;

	error_set_code(&error, code, "%s", reason);
	connection->client.leaving = true;
	connection->setup.dialect->write_answer(connection->client.caller.output, NULL,
						OUTCOME_FAILED, NULL, error);
}

/* The length of the next request with its line end, or 0 if there is none yet. */
static size_t next_line(const struct connection *connection)
{
	const GString *input = connection->input;
	const char *end = memchr(input->str, '\n', input->len);

	if (end)
		return end - input->str + 1;
	return connection->input_ended ? input->len : 0;
}

static void start_call(struct connection *connection, struct control_host *host, size_t length)
{
	struct invocation request = connection->setup.dialect->read(&connection->client,
								    connection->input->str, length);

	g_string_erase(connection->input, 0, (gssize)length);
	if (request.arguments)
		connection->call = call_start(host, &connection->client.caller, request.command,
					      request.handle, request.arguments);
	json_decref(request.arguments);
}

static uint64_t continue_call(struct connection *connection)
{
	const struct dialect *dialect = connection->setup.dialect;
	struct call *call = connection->call;
	uint64_t wake_us = call_advance(call);

	if (!call->answered && dialect->input_ends_stream && call->command->streams &&
	    (connection->input_ended || next_line(connection))) {
		g_string_erase(connection->input, 0, (gssize)next_line(connection));
		call_reply(call, json_null());
	}
	if (call_is_over(call))
		g_clear_pointer(&connection->call, call_free);
	else if (unsent(connection) > BACKLOG_MAX)
		connection->broken = true;
	return wake_us;
}

uint64_t connection_run(struct connection *connection, struct control_host *host)
{
	if (connection->call || !connection->busy_us)
		connection->busy_us = host->now_us;

	uint64_t wake_us = connection->call ? continue_call(connection) : NEVER;

	/* One request a turn, and only once the last answer has gone: that bounds time and memory.
	 */
	if (!connection->call && !connection->client.leaving && !unsent(connection)) {
		size_t length = next_line(connection);

		if ((length ? length : connection->input->len) > request_max(connection)) {
			connection_refuse(connection, ERROR_REFUSED,
					  request_max(connection) == PROTOCOL_CHANGE_MAX
						  ? "the request is longer than 24 MiB"
						  : "the request is longer than 1 MiB");
		} else if (length) {
			start_call(connection, host, length);
			wake_us = host->now_us;
		} else if (connection->input_ended) {
			connection->client.leaving = true;
		}
	}
	update_watches(connection);
	return wake_us;
}

bool connection_is_over(const struct connection *connection)
{
	return connection->broken || (connection->client.leaving && !unsent(connection));
}

size_t connection_backlog(const struct connection *connection)
{
	return unsent(connection);
}

uint64_t connection_idle_since(const struct connection *connection)
{
	bool idle = is_socket(connection) && !connection->call && connection->busy_us;

	return idle ? connection->busy_us : NEVER;
}
